"""Column names: make them unique, and find them as people type them."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted


def name_key(name: str) -> str:
    """Return `name` without what varies between exports: case, spaces, underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def natural_order(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts "x2" before "x10"."""
    parts = re.split(r"([0-9]+)", name_key(name))
    return [(len(part) if i % 2 else 0, part) for i, part in enumerate(parts)]


def numbered(n_columns: int) -> list[str]:
    """Return the names of columns that have none."""
    return [f"column_{i + 1}" for i in range(n_columns)]


def has_nameless_first(names: Sequence[str]) -> bool:
    """Return whether "column_1" stands among real names, and is not one of a series."""
    is_series = "column_0" in names or "column_2" in names
    return not is_series and not all(name.startswith("column_") for name in names)


def unique_names(names: Iterable[str | None]) -> list[str]:
    """Name the nameless columns, and number the repeats from ``_2``."""
    given = [
        name if name and name.strip() else f"column_{i + 1}"
        for i, name in enumerate(names)
    ]
    taken, result = set(given), []
    repeats: dict[str, int] = {}
    for name in given:
        free = name
        if name in repeats:
            while free in taken:
                repeats[name] += 1
                free = f"{name}_{repeats[name]}"
            taken.add(free)
        repeats.setdefault(name, 1)
        result.append(free)
    return result


def match_names(wanted: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Map each wanted name to its column, exactly or else by `name_key`."""
    exact = set(columns).intersection(wanted)
    similar = defaultdict(list)
    for column in columns:
        if column not in exact:
            similar[name_key(column)].append(column)
    matches = {name: name for name in exact}
    for name in wanted:
        if name not in exact and len(similar[name_key(name)]) == 1:
            matches[name] = similar[name_key(name)][0]
    return matches


def find_column(name: str, columns: Sequence[str]) -> str:
    """Return the column with this name, or at this position counting from 1."""
    if match := match_names([name], columns):
        return match[name]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    keys = {name_key(column): column for column in columns}
    close = difflib.get_close_matches(name_key(name), keys, n=1)
    hint = f" Did you mean {quoted(keys[close[0]])}?" if close else ""
    if list(columns) == numbered(len(columns)):
        raise InputError(
            f"There is no column {quoted(name)}: the table has no header row. Give a "
            f"number from 1 to {len(columns):,}, or set `header_row`."
        )
    raise InputError(
        f"There is no column {quoted(name)}.{hint} The columns are "
        f"{listed(columns, 20)}."
    )
