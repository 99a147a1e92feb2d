"""Find the columns that a fitted encoder needs in another table."""

from collections.abc import Collection, Sequence

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.wording import count, listed
from nearkin._encoding.columns.base import Column
from nearkin._encoding.parse import ColumnReader
from nearkin._io.names import find_column, match_names

#: In fewer rows than this, a column may well have nothing but gaps by chance.
_LEAST_ROWS = 10
_GO_ON = "To go on with less evidence, name such columns in `without`."


def _vector(name: str) -> str:
    """Return "v" for "v[3]", which is one place of a column of vectors."""
    return name.rpartition("[")[0] if name.endswith("]") else name


def left_out(without: Sequence[str], known: Collection[str]) -> set[str]:
    """Return the `known` columns that the user has named, alone or with commas."""
    names = list(dict.fromkeys([*known, *map(_vector, known)]))
    parts = (n for w in without for n in ([w] if w in names else w.split(",")))
    chosen = {find_column(part.strip(), names) for part in parts}
    return {name for name in known if {name, _vector(name)} & chosen}


def needed_cells(
    frame: pl.DataFrame,
    wanted: Sequence[str],
    omitted: Collection[str],
    known: Collection[str | None],
) -> list[pl.Series]:
    """Return the `wanted` columns; those that are `omitted` come empty."""
    found = match_names(wanted, frame.columns)
    if absent := [n for n in wanted if n not in found and n not in omitted]:
        spare = [name for name in frame.columns if name not in known]
        raise InputError(
            f"The model needs {count(len(absent), 'column')} that the table lacks: "
            f"{listed(absent)}. "
            + (f"Its other columns are {listed(spare)}. " if spare else "")
            + _GO_ON
        )
    empty = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    return [empty.alias(n) if n in omitted else frame[found[n]] for n in wanted]


def is_empty(column: Column, cells: ColumnReader, block: Array) -> bool:
    """Return whether a column has no value, though it has too many rows for chance."""
    if len(block) < _LEAST_ROWS or column.n_known(block).any():
        return False
    # A category such as the batch may be new in every row, and is warned of.
    return column.is_measurement or bool(cells.broken) or bool(cells.empty.all())


def check_not_empty(names: Sequence[str]) -> None:
    """Raise if there are such columns."""
    if empty := list(dict.fromkeys(map(_vector, names))):
        raise InputError(
            f"The model needs {count(len(empty), 'column')} with no usable value in "
            f"this table: {listed(empty)}. {_GO_ON}"
        )
