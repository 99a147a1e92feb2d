"""Read labels that were typed into a list of rows, or into any table with keys."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Data, Index
from nearkin._core.wording import listed, quoted
from nearkin._io.cells import tidy, unnamed, value_keys
from nearkin._io.folders import FOLDER, IMAGE
from nearkin._io.names import match_names, unique_names
from nearkin._io.table import Table
from nearkin._labelling import matching
from nearkin._labelling.preparing import as_table, earlier_results

#: A drawn sample has this column, with cells such as "17 of 200".
DRAW_COLUMN = "audit_draw"


def replaced_column(table: Table) -> str:
    """Return what a file of labels calls the labels that its own take the place of."""
    return unique_names([*table.cells.columns, "replaced_label"])[-1]


@dataclass(frozen=True, eq=False)
class TypedLabels:
    """Labels as they were typed, for the rows of a table at some positions."""

    #: What messages call their origin.
    name: str
    rows: Index
    cells: pl.Series

    def without(self, rows: Index) -> "TypedLabels":
        """Return the labels of the other rows."""
        kept = ~np.isin(self.rows, rows)
        return TypedLabels(self.name, self.rows[kept], self.cells.filter(kept))

    def agreeing(self, other: "TypedLabels", match_case: bool) -> Index:
        """Return the rows to which both give the same class, in any spelling."""
        ours, theirs = (
            pl.DataFrame(
                {
                    "row": side.rows.astype(int),
                    "key": value_keys(tidy(side.cells, ()), match_case=match_case),
                }
            )
            for side in (self, other)
        )
        return ours.join(theirs, on=["row", "key"])["row"].to_numpy()


@dataclass(frozen=True, eq=False)
class LabelFile:
    """A file whose lines have been matched to the rows of a table."""

    name: str
    path: Path | None
    #: The lines that were matched, and the position in the table of each.
    lines: pl.DataFrame
    rows: Index
    #: The name of the column of labels.
    column: str
    #: The name of the column of labels that these replace, if the file has one.
    replaced_column: str | None
    #: The columns of predictions and of confidence, if the file is an earlier output.
    results: tuple[str, str] | None
    #: How many rows were drawn at random, or None if the file does not say so.
    n_drawn: int | None
    n_lines: int
    warnings: list[str]

    @property
    def typed(self) -> TypedLabels:
        """The cells of the column of labels, with null for empty ones."""
        return TypedLabels(self.name, self.rows, unnamed(self.lines[self.column]))

    @property
    def replaced(self) -> TypedLabels | None:
        """The labels from elsewhere that this file takes back."""
        if self.replaced_column is None:
            return None
        cells = unnamed(self.lines[self.replaced_column])
        return TypedLabels(self.name, self.rows, cells)


def _find(name: str | None, file: Table) -> str | None:
    return None if name is None else match_names([name], file.cells.columns).get(name)


def _label_and_key(file: Table, target: str, key: str | None) -> tuple[str, str | None]:
    """Return the file's names for both columns; in a file of two, one name will do."""
    label, found_key, columns = (
        _find(target, file),
        _find(key, file),
        file.cells.columns,
    )
    if key is not None and len(columns) == 2 and (label or found_key):
        other = next(name for name in columns if name != (label or found_key))
        label, found_key = label or other, found_key or other
    for wanted, found in ((target, label), (key, found_key)):
        if wanted is not None and found is None:
            raise InputError(
                f"There is no column {quoted(wanted)}. The columns are "
                f"{listed(columns, 20)}."
            )
    assert label is not None
    return label, found_key


def _latest_results(file: Table, target: str) -> tuple[str, str] | None:
    names = earlier_results(file.cells.columns, target)
    predicted = [name for name in names if name.startswith("predicted_")]
    confidence = [name for name in names if name.startswith("confidence")]
    return (predicted[-1], confidence[-1]) if predicted and confidence else None


def _n_drawn(file: Table) -> int | None:
    if (name := _find(DRAW_COLUMN, file)) is None:
        return None
    totals = tidy(file.cells[name]).str.extract(r" of (\d{1,9})$").cast(pl.Int64)
    return max(totals.drop_nulls(), default=None)


def _matched(
    name: str, file: Table, table: Table, target: str, key: str | None
) -> LabelFile:
    column, file_key = _label_and_key(file, target, key)
    results = _latest_results(file, target)
    lines, warnings = np.arange(len(file.cells)), list[str]()
    # Only a whole output's predictions can be checked for corrections.
    if len(lines) != len(table.cells):
        results = None
    replaced = _find(replaced_column(table), file)
    if results is None:
        filled = [
            tidy(file.cells[c], ()).is_not_null() for c in (column, replaced) if c
        ]
        lines = lines[np.any([cells.to_numpy() for cells in filled], axis=0)]
    apart = {target, *earlier_results(table.cells.columns, target)}
    if key is not None and file_key is not None:
        keys = unnamed(file.cells[file_key])[lines]
        rows = matching.by_key(table.cells[key], keys, warnings)
    elif table.format == FOLDER and (pictures := _find(IMAGE, file)):
        rows = matching.by_picture(table, file.cells[pictures].gather(lines))
    elif _find(matching.row_column(table), file):
        rows = matching.by_number(table, file, lines, apart)
    else:
        rows = matching.by_contents(table, file, apart)[lines]
    known = rows != matching.UNKNOWN
    warnings = [f"{name}: {warning}" for warning in warnings]
    return LabelFile(
        name,
        file.path,
        file.cells[lines[known]],
        rows[known],
        column,
        replaced,
        results,
        _n_drawn(file),
        len(file.cells),
        warnings,
    )


def read_label_file(
    source: Data, table: Table, target: str, key: str | None
) -> LabelFile:
    """Read a path, a table or a data frame of labels for `table`."""
    file = as_table(source)
    name = "the frame of labels" if file.path is None else file.path.name
    try:
        return _matched(name, file, table, target, key)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
