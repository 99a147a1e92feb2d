"""The changes that the page may ask for, each one method of `Workbench`."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted
from nearkin._labelling.dataset import positions
from nearkin._labelling.job import Labelling
from nearkin._labelling.workbench import Workbench


def _is_number(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


_ARGUMENTS: dict[str, Callable[[Any], bool]] = {
    "row": _is_number,
    "rows": lambda value: isinstance(value, list) and all(map(_is_number, value)),
    "count": _is_number,
    "accept": lambda value: isinstance(value, float),
    "share": lambda value: isinstance(value, float),
    "name": _is_text,
    "names": lambda value: isinstance(value, list) and all(map(_is_text, value)),
    "description": _is_text,
    "text": _is_text,
    "old": _is_text,
    "new": _is_text,
}
_ACTIONS: dict[str, tuple[Callable[..., None], set[str]]] = {
    "label": (Workbench.label, {"rows", "name"}),
    "set_tags": (
        lambda bench, rows, names: bench.label(rows, names),
        {"rows", "names"},
    ),
    "add_tag": (Workbench.tag, {"rows", "name"}),
    "take_tag": (partial(Workbench.tag, present=False), {"rows", "name"}),
    "deny_late_tags": (Workbench.deny_late_tags, set()),
    "unlabel": (lambda bench, rows: bench.label(rows, None), {"rows"}),
    "confirm": (Workbench.confirm, {"row"}),
    "skip": (Workbench.skip, {"row"}),
    "restore_skipped": (Workbench.restore_skipped, set()),
    "undo": (Workbench.undo, set()),
    "redo": (Workbench.redo, set()),
    "note": (Workbench.note, {"row", "text"}),
    "add_class": (Workbench.add_class, {"name"}),
    "describe_class": (Workbench.describe_class, {"name", "description"}),
    "embed": (lambda bench: bench.embed(wait=False), set()),
    "rename_class": (Workbench.rename_class, {"old", "new"}),
    "remove_class": (Workbench.remove_class, {"name"}),
    "start_audit": (Workbench.start_audit, {"count", "accept"}),
    "enlarge_audit": (Workbench.enlarge_audit, {"count"}),
    "aim_at_accuracy": (lambda bench, share: bench.set_goal(share), {"share"}),
    "aim_at_recall": (
        lambda bench, name, share: bench.set_goal(find=name, recall=share),
        {"name", "share"},
    ),
    "drop_goal": (Workbench.drop_goal, set()),
    "answer": (Workbench.answer, {"row", "name"}),
    "end_audit": (Workbench.end_audit, set()),
}


def _check_seen(
    bench: Workbench[Labelling], action: str, arguments: dict[str, Any], seen: Any
) -> None:
    """Refuse a change unless things stand as its tab showed them.

    `seen` is the change to undo or redo, or else the label of the one row to change.
    """
    state = bench.state()
    if action in ("undo", "redo"):
        if seen != (state.last_change if action == "undo" else state.last_undone):
            raise InputError(f"Another tab has changed what there is to {action}.")
        return
    numbers = [arguments["row"]] if "row" in arguments else arguments.get("rows", [])
    for number, row in zip(
        numbers, positions(numbers, bench.dataset.table), strict=True
    ):
        if (label := state.ledger.label_of(row)) != seen:
            now = (
                "lost its label" if label is None else f"been labelled {quoted(label)}"
            )
            raise InputError(f"Row {number} has {now} in another tab.")


def apply_change(bench: Workbench[Labelling], body: bytes) -> None:
    """Make the change that a JSON object names as its ``action``."""
    try:
        arguments = json.loads(body)
        method, names = _ACTIONS[action := arguments.pop("action")]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"A change is a JSON object whose action is one of {listed(_ACTIONS, 30)}."
        ) from None
    # Another tab may have renamed the class, and its old name must not come back.
    must_exist = arguments.pop("existing", False)
    has_seen, seen = "seen" in arguments, arguments.pop("seen", None)
    if arguments.keys() != names:
        raise InputError(f"This action takes {listed(sorted(names)) or 'nothing'}.")
    for name, value in arguments.items():
        if not _ARGUMENTS[name](value):
            raise InputError(f"{quoted(value)} is not usable as {name}.")
    named = arguments.get("names", [arguments.get("name")])
    if must_exist and (gone := [name for name in named if name not in bench.classes]):
        noun = bench.dataset.labelled.noun
        raise InputError(f"There is no {noun} {quoted(gone[0])} any more.")
    if has_seen:
        _check_seen(bench, action, arguments, seen)
    method(bench, **arguments)
