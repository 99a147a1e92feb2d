"""Tell whether a column has several tags in a cell, and how it joins them."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from nearkin._targets.tag_sets import JOINER, NO_TAG

#: In order of preference. The last two also occur inside names, as in "Smith, J." and
#: "Room #2", so they need more evidence.
_SEPARATORS, _WEAK_SEPARATORS = ";|,#", ",#"
#: The separators that people type where a column does not show its own.
_USUAL_SEPARATORS = ";|,"
#: An amount with a decimal comma, or with commas between its thousands.
_AMOUNT = re.compile(r"[^\d,]*\d+(,\d+|(,\d{3})+(\.\d+)?)[^\d,]*")
_LITERAL = re.compile(r"""\[.*\]|[{(]\s*['"].*[})]""", re.DOTALL)
_LONGEST_LITERAL = 20_000
#: NumPy prints no commas between its items, and Python would read those as one text.
_BETWEEN_QUOTES = re.compile(r"""(?<=[^\s,\[]['"])\s+(?=['"])""")


def listed_items(cell: str) -> list[str] | None:
    """Return the items of a cell that is a list in JSON or Python, or else None."""
    if len(cell) > _LONGEST_LITERAL or not _LITERAL.fullmatch(cell):
        return None
    for read in (json.loads, lambda t: ast.literal_eval(_BETWEEN_QUOTES.sub(",", t))):
        try:
            items = read(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(items, list | set | tuple) and all(
            isinstance(item, str | int | float | None) for item in items
        ):
            return _tidy(str(item) for item in items if item is not None)
    return None


def _tidy(parts: Iterable[str]) -> list[str]:
    return [name for part in parts if (name := " ".join(part.split()))]


def _split(cell: str, separators: str) -> list[str]:
    is_enclosed = cell[:1] + cell[-1:] == "[]" and not re.search(r"[][]", cell[1:-1])
    return _tidy(re.split(f"[{separators}]", cell[1:-1] if is_enclosed else cell))


def known_halves(part: str, known: Collection[str]) -> list[str] | None:
    """Return the tags that any usual separator joins in `part`, if all are `known`."""
    halves = _split(part, _USUAL_SEPARATORS)
    are_known = len(halves) > 1 and all(half.lower() in known for half in halves)
    return halves if are_known else None


@dataclass(frozen=True)
class TagForm:
    """How a table writes a row's tags. A model file holds these fields.

    Attributes
    ----------
    style : str
        "joined", or for lists "json", "python", or "list" if they are not text.
    joiner, prefix : str
        What stands between joined tags, and before the first. Without a `joiner`, the
        table has not shown one.
    are_numbers : bool
        Whether a list holds whole numbers.
    """

    style: str = "joined"
    joiner: str = ""
    prefix: str = ""
    are_numbers: bool = False

    def own_parts(self, cell: str) -> list[str]:
        """Return the tags of a cell that is written in this form, or as a list."""
        if (items := listed_items(cell)) is not None:
            return items
        usual = _USUAL_SEPARATORS if self.style == "joined" else ";"
        return _split(cell, self.joiner.strip() or usual)

    def parts(self, cell: str, known: Collection[str]) -> list[str]:
        """Return the tags of a cell that someone has typed.

        A semicolon always separates them, and so does any other separator that stands
        between tags which are `known`, in lower case.
        """
        if (items := listed_items(cell)) is not None:
            return items
        found = []
        for part in [cell] if cell.lower() in known else self.own_parts(cell):
            if part.lower() in known:
                found.append(part)
            else:
                found += known_halves(part, known) or _split(part, ";")
        return found

    def write(self, items: Sequence[str]) -> Any:
        """Return the cell that holds these tags."""
        if self.style == "joined":
            joined = (self.joiner or JOINER).join(items)
            return self.prefix + joined if items else NO_TAG
        if self.style == "list":
            return list(items)
        values = [int(t) if self.are_numbers and t.isdecimal() else t for t in items]
        is_json = self.style == "json"
        return json.dumps(values, ensure_ascii=False) if is_json else repr(values)


def _list_form(cells: Sequence[str], *, is_text: bool) -> tuple[TagForm | None, bool]:
    """Return the form of cells that are mostly lists, and whether any has two items."""
    lists = {cell: items for cell in cells if (items := listed_items(cell))}
    if 2 * len(lists) <= len(cells) - ("[]" in cells) or not lists:
        return None, False
    is_python = any(cell[1:].lstrip().startswith("'") for cell in lists)
    style = "list" if not is_text else "python" if is_python else "json"
    are_numbers = all(re.fullmatch(r"[][\d\s,]*", cell) for cell in lists)
    return TagForm(style, are_numbers=are_numbers), max(map(len, lists.values())) > 1


def _join_tags(cells: Sequence[str], separator: str) -> bool:
    """Return whether `separator` joins parts that also occur in other company."""
    split = {tuple(_split(cell.lower(), separator)): cell for cell in cells}
    joined = [parts for parts in split if len(parts) > 1]
    if not joined or all(_AMOUNT.fullmatch(split[parts]) for parts in joined):
        return False
    places: dict[str, list[int | None]] = defaultdict(list)
    for parts in split:
        for place, part in enumerate(parts):
            places[part].append(place if len(parts) > 1 else None)
    mentions = [(place, places[part]) for p in joined for place, part in enumerate(p)]
    recurring = sum(len(seen) > 1 for _, seen in mentions) / len(mentions)
    # The parts of "Smith, J." and "Jones, J." recur too, but they keep their places.
    moving = [place for place, seen in mentions if len(set(seen)) > 1]
    if separator in _WEAK_SEPARATORS:
        return recurring > 0.5 and any(moving)
    return recurring == 1 or (recurring >= 0.5 and bool(moving))


def _joined_form(cells: Sequence[str], separator: str) -> TagForm:
    between = re.compile(rf"(?<=\S)\s?[{separator}]\s?(?=\S)")
    joiners = Counter(found for cell in cells for found in between.findall(cell))
    n_marked = sum(cell.startswith("#") for cell in cells)
    prefix = "#" if separator == "#" and 2 * n_marked > len(cells) else ""
    return TagForm("joined", max(sorted(joiners), key=joiners.__getitem__), prefix)


def find_form(cells: Sequence[str], *, is_text: bool) -> tuple[TagForm, bool]:
    """Return the form of some distinct cells, and whether they show that they are tags.

    If they do not, the form is that for someone who says so anyway.
    """
    form, has_several = _list_form(cells, is_text=is_text)
    if form is not None or not is_text:
        return form or TagForm("list"), has_several
    used = [
        separator
        for separator in _SEPARATORS
        if any(len(_split(cell, separator)) > 1 for cell in cells if separator in cell)
    ]
    for separator in used:
        if _join_tags(cells, separator):
            return _joined_form(cells, separator), True
    return (_joined_form(cells, used[0]) if used else TagForm()), False
