"""Find the row of a table that each line of a file of labels is about."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, listed, quoted
from nearkin._io.cells import as_text, tidy
from nearkin._io.folders import IMAGE
from nearkin._io.names import match_names, unique_names
from nearkin._io.table import Table
from nearkin._labelling.comparing import changed_cells, plain_text

#: A line that is about no row of the table gets this position.
UNKNOWN = -1


def row_column(table: Table) -> str:
    """Return what a list of rows of `table` calls its column of row numbers."""
    return unique_names([*table.cells.columns, "row"])[-1]


def _shared(table: Table, file: Table, apart: Collection[str]) -> dict[str, str]:
    """Map the table's columns, but for those `apart`, to the file's copies of them."""
    names = [
        c.name for c in table.cells if c.name not in apart and not c.dtype.is_nested()
    ]
    found = match_names(names, file.cells.columns)
    return {name: found[name] for name in names if name in found}


def _change(
    table: Table, rows: Index, file: Table, lines: Index, shared: dict[str, str]
) -> str | None:
    """Describe the first cell of `lines` that differs from its row's, if any does."""
    for name, copy in shared.items():
        ours, theirs = (
            as_text(table.cells[name])[rows],
            as_text(file.cells[copy])[lines],
        )
        if len(changed := changed_cells(ours, theirs)):
            first = int(changed[0])
            return (
                f"its row {file.row_numbers[lines[first]]} has {quoted(theirs[first])} "
                f"in column {quoted(name)}, but the table's row "
                f"{table.row_numbers[rows[first]]} has {quoted(ours[first] or '')}"
            )
    return None


def _table_changed(change: str) -> InputError:
    return InputError(
        f"The table has changed since this file was written: {change}. Use the table "
        "as it was, or set `key` to a column that identifies the rows."
    )


def by_number(table: Table, file: Table, lines: Index, apart: Collection[str]) -> Index:
    """Match `lines` by their row numbers, and check the cells that they repeat."""
    name = match_names([row_column(table)], file.cells.columns)[row_column(table)]
    text = plain_text(file.cells[name])[lines]
    numbers = text.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    known = table.row_numbers
    if len(strays := np.flatnonzero(~np.isin(numbers, known))):
        raise InputError(
            f"Column {quoted(name)} has {quoted(text[int(strays[0])] or '')}, but the "
            f"table's rows are numbered from {known[0]} to {known[-1]}. If the table "
            "has changed, use it as it was, or set `key`."
        )
    rows = np.searchsorted(known, numbers)
    if change := _change(table, rows, file, lines, _shared(table, file, apart)):
        raise _table_changed(change)
    return rows


def by_picture(table: Table, paths: pl.Series) -> Index:
    """Match paths to the pictures of a folder, wherever they were written from."""
    assert table.path is not None
    start, names = len(table.path.parts), (table.path.name, table.path.resolve().name)
    exact = {PurePosixPath(p).parts: row for row, p in enumerate(table.cells[IMAGE])}
    within = {parts[start:]: row for parts, row in exact.items()}

    def find(path: str) -> int:
        if (parts := PurePosixPath(path).parts) in exact:
            return exact[parts]
        for cut in range(len(parts)):
            if (not cut or parts[cut - 1] in names) and parts[cut:] in within:
                return within[parts[cut:]]
        raise InputError(
            f"The folder has no picture {quoted(path)} any more. Put it back, or "
            "correct or delete its line."
        )

    return np.array([find(path or "") for path in as_text(paths)], np.intp)


def _sorted_order(columns: Sequence[pl.Series]) -> Index:
    frame = pl.DataFrame({f"c{place}": cells for place, cells in enumerate(columns)})
    ordered = frame.with_row_index().sort(frame.columns, maintain_order=True)
    return ordered["index"].to_numpy()


def by_contents(table: Table, file: Table, apart: Collection[str]) -> Index:
    """Match each line of a copy of the whole table, which may have been sorted."""
    shared, lines = _shared(table, file, apart), np.arange(len(file.cells))
    if not shared or len(lines) != len(table.cells):
        raise InputError(
            f"The file has no column {quoted(row_column(table))}, and is not a copy of "
            "the whole table. Set `key` to a column that identifies the rows in both."
        )
    if (change := _change(table, lines, file, lines, shared)) is None:
        return lines
    # Sort both by the columns that hold the same values. Rows that tie there are
    # either alike in all their cells, or are caught by the check below.
    pairs = [
        (plain_text(table.cells[name]), plain_text(file.cells[copy]))
        for name, copy in shared.items()
    ]
    pairs = [(a, b) for a, b in pairs if a.sort().equals(b.sort())]
    if pairs:
        ours, theirs = (_sorted_order(side) for side in zip(*pairs, strict=True))
        rows = np.empty_like(lines)
        rows[theirs] = ours
        if (change := _change(table, rows, file, lines, shared)) is None:
            return rows
    raise _table_changed(change)


def by_key(keys: pl.Series, wanted: pl.Series, warnings: list[str]) -> Index:
    """Return where in `keys` each of `wanted` is, or `UNKNOWN`."""
    rows = np.full(len(wanted), UNKNOWN)
    # A key that is not there as it stands may have lost its zeros in a spreadsheet.
    for spell in (lambda cells: tidy(cells, ()), plain_text):
        ours, theirs = spell(keys), spell(wanted)
        lines = np.flatnonzero((rows == UNKNOWN) & theirs.is_not_null().to_numpy())
        theirs = theirs[lines]
        if len(
            twice := theirs.filter(
                theirs.is_in(ours.filter(ours.is_duplicated()).implode())
            )
        ):
            raise InputError(
                f"Several rows of the table have {quoted(twice[0])} in column "
                f"{quoted(keys.name)}, so it cannot be the `key`."
            )
        first = ours.arg_unique()
        rows[lines] = theirs.replace_strict(
            ours[first], first, default=UNKNOWN, return_dtype=pl.Int64
        ).to_numpy()
    if len(strays := as_text(wanted).filter(rows == UNKNOWN).fill_null("")):
        message = f"not in the table's column {quoted(keys.name)}: {listed(strays, 3)}."
        if len(strays) == len(wanted):
            raise InputError(f"Its keys are {message}")
        warnings.append(
            f"Left out {count(len(strays), 'label')} with a key that is {message}"
        )
    return rows
