"""Tell whether a typed name is a new class, another spelling of one, or unusable."""

import unicodedata
from collections.abc import Iterable, Sequence

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._labelling import seeding
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import ClassAdded, ClassRemoved, ClassRenamed
from nearkin._labelling.ledger import Ledger
from nearkin._targets.base import Target

MAX_NAME_LENGTH = 200


def check_name(name: str) -> None:
    """Raise unless a class can be called this."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A class's name has 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"The name {quoted(name)} has a control character.")


def class_called(target: Target, typed: object, classes: Sequence[str]) -> str:
    """Return the one of `classes` that `typed` means, or else the new class's name."""
    if (name := str(typed)) in classes:
        return name
    check_name(name := " ".join(name.split()))
    # One name can change how another is read, as a word does for -1.
    read = target.spelled(every := [*classes, name], [])
    if None in read:
        raise InputError(
            f"{quoted(every[read.index(None)])} would be read as no label. Choose "
            "another name, or set `unlabeled` to ''."
        )
    return every[read.index(read[-1])]


def added_classes(
    dataset: Dataset, ledger: Ledger, names: Iterable[str], *, must_seed: bool
) -> list[ClassAdded]:
    """Return the events that offer some classes, and start them from their names.

    A name that is like no text starts nothing, or makes the fit fail if `must_seed`.
    """
    classes, wanted = list(ledger.classes), []
    for typed in names:
        wanted.append(name := class_called(dataset.labelled, typed, classes))
        classes += [name] * (name not in classes)
    seeds = wanted if must_seed else seeding.like_some_text(wanted, dataset.encoded)
    return [ClassAdded(name, name if name in seeds else None, True) for name in wanted]


def offering(dataset: Dataset, ledger: Ledger, names: Sequence[str]) -> Ledger:
    """Return the ledger with some classes on offer, unless someone has changed those.

    The same command is run again and again, and must not undo a renaming.
    """
    changed = [
        e.old if isinstance(e, ClassRenamed) else e.name
        for e in ledger.events
        if isinstance(e, ClassRenamed | ClassRemoved)
    ]
    meant = dataset.labelled.spelled(names, list(dict.fromkeys(changed)))
    names = [name for name, old in zip(names, meant, strict=True) if old not in changed]
    added = added_classes(dataset, ledger, names, must_seed=False)
    return ledger.add(
        *(
            e
            for e in added
            if e.name not in ledger.classes or (e.seed and e.name not in ledger.seeds)
        )
    )
