"""Rows of a table with results beside them, ready to look at or to write."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import quoted
from nearkin._io.folders import copy_into_classes
from nearkin._io.names import unique_names
from nearkin._io.restore import to_pandas
from nearkin._io.table import Table
from nearkin._io.write import write_table
from nearkin._labelling.dataset import Dataset, earlier_results, without_columns
from nearkin._labelling.events import LabelOrigin
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.replacing import (
    check_destination,
    check_picture_folder,
    same_file,
    write_result,
)
from nearkin._targets.base import Target
from nearkin._targets.predictions import Predictions

#: This column of an output says where each class came from, and repeats that class. So
#: the output shows by itself which results someone has since typed over.
SOURCE_COLUMN = "label_source"
#: The source of a label that takes the place of the table's own.
CORRECTED = "corrected"


class Aids(NamedTuple):
    """What writing an output may need besides its cells."""

    #: The column that is typed into, and what a workbook offers in its drop-down.
    choices: Mapping[str, Sequence[str]] = MappingProxyType({})
    #: The column of pictures, and a function that returns each line's file.
    picture_column: str | None = None
    pictures: Callable[[], list[Path | None]] = list
    #: A line for each class that has a description.
    legend: Sequence[str] = ()
    target: Target | None = None


def aids_for(
    dataset: Dataset, rows: Index | None, ledger: Ledger | None = None
) -> Aids:
    """Return the aids for an output of some rows, or of all."""
    table, encoder = dataset.table, dataset.encoder
    columns = [name for name, kind in encoder.kinds_.items() if kind == "image"]

    def pictures() -> list[Path | None]:
        cells = table.cells if rows is None else table.cells[rows]
        return encoder.pictures(cells, folder=table.folder)

    classes, described = (ledger.classes, ledger.descriptions) if ledger else ((), {})
    choices = dataset.labelled.choices(classes) if classes else {}
    legend = [f"{name}: {described[name]}" for name in classes if name in described]
    return Aids(choices, next(iter(columns), None), pictures, legend, dataset.target)


def _with_legend(frame: pl.DataFrame, legend: Sequence[str]) -> pl.DataFrame:
    """Return a list of rows with the classes' descriptions in a last column."""
    if not legend or frame.is_empty():
        return frame
    shares = np.array_split(np.array(legend, dtype=object), len(frame))
    name = unique_names([*frame.columns, "codebook"])[-1]
    cells = [" | ".join(share) or None for share in shares]
    return frame.hstack([pl.Series(name, cells, pl.String)])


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
        self,
        table: Table,
        results: pl.DataFrame,
        rows: Index | None = None,
        aids: Aids | None = None,
    ) -> None:
        self.table, self.results, self.rows = table, results, rows
        self._aids = aids or Aids()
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

    def to_pandas(self) -> Any:
        """Return `frame` as pandas, with the index and the types of a pandas input."""
        return to_pandas(self.frame, self.table, self.rows)

    def _copy_pictures(self, folder: Path) -> list[str]:
        if self.rows is not None or self._aids.picture_column is None:
            raise InputError(
                f"{folder} names a folder, and only labelled pictures can be sorted "
                "into one. Give the output an extension, such as .csv."
            )
        if self._aids.target is not None:
            self._aids.target.need_classes("Sorting pictures into folders")
        check_picture_folder(folder, self.table.path)
        copy_into_classes(self._aids.pictures(), self.results[:, 0].to_list(), folder)
        return []

    def _named(self) -> list[tuple[pl.Series, str]]:
        """Pair each new column with a name that the input does not have."""
        taken = self.table.cells.columns
        names = unique_names([*taken, *self.results.columns])[len(taken) :]
        return list(zip(self.results, names, strict=True))

    def renamed_columns(self) -> list[str]:
        """Return a warning for each new column that had to take another name."""
        return [
            f"The table has a column {quoted(column.name)} already, so the new one is "
            f"{quoted(name)}."
            for column, name in self._named()
            if column.name != name
        ]

    def write(
        self, path: str | os.PathLike[str], *, overwrite: bool = False
    ) -> list[str]:
        """Write `frame`, completely or not at all.

        Parameters
        ----------
        path : str or path-like
            Ends in ``.csv``, ``.tsv``, ``.xlsx``, ``.parquet``, ``.jsonl`` or, for
            AnnData, ``.h5ad``. With no extension it is a folder, into which labelled
            pictures are copied, a subfolder for each class.
        overwrite : bool, default=False
            Whether the file may replace the input.

        Returns
        -------
        list of str
            Warnings, such as of a new column that had to take another name, or of a
            file that nearkin did not leave there, and which is kept beside the new.
        """
        if not (path := Path(path)).suffix:
            return self._copy_pictures(path)
        check_destination(path, [self.table.path], overwrite=overwrite)
        warnings = self.renamed_columns()
        # An input that is a result of nearkin's may still hold more than this one.
        is_input = self.table.path is not None and same_file(path, self.table.path)
        keep = is_input and (self.rows is not None or self.table.partial)
        aids, is_list, links = self._aids, self.rows is not None, {}
        if is_list and aids.picture_column in self.frame.columns:
            links = {str(aids.picture_column): aids.pictures()}

        def write(draft: Path) -> None:
            is_text = path.suffix.lower() in (".csv", ".tsv")
            write_table(
                _with_legend(self.frame, aids.legend) if is_text else self.frame,
                draft,
                path.suffix,
                source=self.table,
                rows=self.rows,
                for_spreadsheet=is_list,
                choices=aids.choices,
                links=links,
                legend=aids.legend,
            )

        return warnings + write_result(path, write, self.table.path, keep=keep)


def write_frame(frame: pl.DataFrame, path: Path) -> list[str]:
    """Write a frame that holds nobody's cells, and warn of any copy that is kept."""
    return write_result(
        path, lambda draft: write_table(frame, draft, path.suffix), None
    )


def rows_to_answer(
    dataset: Dataset, rows: Index, ledger: Ledger | None, *columns: pl.Series
) -> Output:
    """Return some rows, after their numbers, `columns` and an empty target."""
    table, target = dataset.table, dataset.labelled
    numbers = pl.Series("row", table.row_numbers[rows])
    empty = [
        pl.Series(n, dtype=pl.String).clear(len(rows)) for n in target.column_names
    ]
    # Someone who sees a prediction tends to agree with it.
    hidden = [
        *target.column_names,
        dataset.guess or "",
        *earlier_results(table.cells.columns, target),
    ]
    leading = pl.DataFrame([numbers, *columns, *empty])
    return Output(
        without_columns(table, hidden), leading, rows, aids_for(dataset, rows, ledger)
    )


def origin_names(origins: Index) -> pl.Series:
    """Return the word for each `LabelOrigin`."""
    return pl.Series([origin.name.lower() for origin in LabelOrigin]).gather(origins)


def labelled_table(
    table: Table,
    target: Target,
    result: Predictions,
    *,
    details: bool,
    origins: pl.Series | None = None,
    claims: tuple[pl.Series, ...] = (),
    aids: Aids | None = None,
) -> Output:
    """Return `table` with its predictions, rounded to what is worth reading.

    `origins` says where each class came from, and `claims` what has been certified.
    """
    confidence, *rest = (
        pl.Series(c.name, c.to_numpy().round(4), nan_to_null=True)
        if c.dtype.is_float()
        else c
        for c in result.scores(details=details)
    )
    if origins is None:
        origins = origin_names(
            np.where(result.given, LabelOrigin.GIVEN, LabelOrigin.PREDICTED)
        )
    sources = (origins + ": " + result.texts).alias(SOURCE_COLUMN)
    return Output(
        table,
        pl.DataFrame([*target.predicted(result), confidence, *claims, *rest, sources]),
        None,
        aids,
    )
