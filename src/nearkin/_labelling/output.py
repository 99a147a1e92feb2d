"""Rows of a table with results beside them, ready to look at or to write."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from nearkin._core.types import Index, Mask
from nearkin._core.wording import quoted
from nearkin._io.names import unique_names
from nearkin._io.table import Table
from nearkin._io.write import write_table
from nearkin._labelling.destinations import check_destination, same_file
from nearkin._labelling.replacing import (
    holds_work,
    is_untouched,
    keep_copy,
    mark_untouched,
)
from nearkin._persistence.atomic import atomic_path
from nearkin._targets.predictions import Predictions


class Output:
    """A table that a :class:`Labelling` made: the input's cells, and new columns.

    Attributes
    ----------
    results : polars.DataFrame
        The new columns alone.
    rows : ndarray or None
        The position in the input of each line, from 0. None is the whole input, whose
        new columns come last; in a list of rows they come first.
    notes, warnings : list of str
        What the user should know about this output.
    """

    def __init__(
        self, table: Table, results: pl.DataFrame, rows: Index | None = None
    ) -> None:
        self.table, self.results, self.rows = table, results, rows
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def __repr__(self) -> str:
        return repr(self.frame)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The cells as they were typed, with the new columns."""
        cells = self.table.cells
        added = [column.alias(name) for column, name in self._named()]
        if self.rows is None:
            return cells.hstack(added)
        return pl.DataFrame(added).hstack(cells[self.rows])

    def _named(self) -> list[tuple[pl.Series, str]]:
        """Pair each new column with a name that the input does not have."""
        taken = self.table.cells.columns
        names = unique_names([*taken, *self.results.columns])[len(taken) :]
        return list(zip(self.results, names, strict=True))

    def write(
        self, path: str | os.PathLike[str], *, overwrite: bool = False
    ) -> list[str]:
        """Write `frame`, completely or not at all.

        Parameters
        ----------
        path : str or path-like
            Ends in ``.csv``, ``.tsv``, ``.xlsx`` or ``.parquet``.
        overwrite : bool, default=False
            Whether the file may replace the input.

        Returns
        -------
        list of str
            Warnings, such as of a new column that had to take another name, or of a
            file in which someone had typed, and which is therefore kept beside the new.
        """
        check_destination(path := Path(path), [self.table.path], overwrite=overwrite)
        warnings = [
            f"The table has a column {quoted(column.name)} already, so the new one is "
            f"{quoted(name)}."
            for column, name in self._named()
            if column.name != name
        ]
        keep = None
        if self.table.path is not None and same_file(path, self.table.path):
            # A workbook also has formulas and formats, which are never read.
            partial = self.table.partial or self.table.format == "xlsx"
            keep = self.rows is not None or (partial and not is_untouched(path))
        text_file = self.table.format in ("csv", "arff")
        return warnings + write_frame(self.frame, path, text_file=text_file, keep=keep)


def write_frame(
    frame: pl.DataFrame,
    path: Path,
    *,
    text_file: bool = False,
    keep: bool | None = None,
) -> list[str]:
    """Write `frame`, and return a warning if the file that was there is kept beside it.

    `text_file` tells that the frame's numbers came from a file as text. `keep` says
    whether to keep the old file; None keeps it if someone has worked on it.
    """
    warnings = []
    with atomic_path(path) as draft:
        write_table(frame, draft, path.suffix, text_file=text_file)
        mark_untouched(draft)
        if holds_work(path, draft, frame.columns) if keep is None else keep:
            warnings.append(
                f"{path.name} held things that its replacement may lack, such as typed "
                f"labels, so it is kept as {keep_copy(path).name}."
            )
    return warnings


def prediction_columns(
    result: Predictions, target: str | None, *, details: bool
) -> Sequence[pl.Series]:
    """Return the columns that show `result` beside a table."""
    classes = result.classes.tolist()
    columns = [
        pl.Series(f"predicted_{target or 'label'}", classes).gather(result.codes),
        pl.Series("confidence", result.confidence),
    ]
    if details:
        columns.append(pl.Series("unfamiliar", result.unfamiliar))
        pairs = zip(classes, result.probabilities.T, strict=True)
        columns += [pl.Series(f"probability_{label}", p) for label, p in pairs]
    return columns


def labelled_table(
    table: Table,
    target: str | None,
    result: Predictions,
    *,
    details: bool,
    accepted: Mask | None = None,
) -> Output:
    """Return `table` with its predictions, rounded to what is worth reading."""
    added = prediction_columns(result, target, details=details)
    rounded = [
        pl.Series(c.name, c.to_numpy().round(4)) if c.dtype.is_float() else c
        for c in added[1:]
    ]
    if accepted is not None:
        rounded.insert(1, pl.Series("accepted", accepted))
    return Output(table, pl.DataFrame([added[0], *rounded]))
