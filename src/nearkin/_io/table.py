"""A table as it was read from a file."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from nearkin._core.types import Index
from nearkin._io.labels import likely_typos, read_labels, seeming_lists
from nearkin._io.names import find_column


@dataclass(frozen=True, eq=False)
class Origin:
    """What it takes to give a table's cells back in the form that they came in."""

    #: The cells as they were read, which tell an unchanged cell from a new one.
    cells: pl.DataFrame = field(default_factory=pl.DataFrame)
    #: Columns of which `cells` holds less than the file did: a list of Python's values
    #: for one of mixed types, or else a PyArrow array.
    values: Mapping[str, Any] = field(default_factory=dict)
    #: Whether UTF-8 written from this text needs a byte-order mark.
    mark: bool = False
    #: A Parquet file's PyArrow schema, with its metadata.
    schema: Any = None
    #: The pandas frame that the table was made from.
    pandas: Any = None


@dataclass(frozen=True, eq=False)
class Table:
    """What :func:`read_table` found in a file.

    Attributes
    ----------
    cells : polars.DataFrame
        The rows and columns. Cells of a text file are strings, exactly as typed;
        other formats keep their own types. Empty cells are null.
    row_numbers : ndarray of shape (n_rows,)
        Each row's number in the file as a spreadsheet shows it, counting from 1.
    format : str
        The format that the file was read in, "pictures" for a folder of them, or
        "frame" for a data frame.
    notes : tuple of str
        What was guessed or skipped, each with the option that overrides it.
    path : pathlib.Path or None
        The file, if the table came from one.
    partial : bool
        Whether the file holds more than `cells` does, such as a title, a footer or
        another sheet. Writing `cells` over the file would lose that.
    annotations : tuple of str
        The columns that the file sets apart from its measurements, such as a saved
        index or AnnData's ``obs``. They are learned from only if they are given a kind.
    sheet : str or None
        The name of the workbook's sheet, or of AnnData's matrix, that was read.
    """

    cells: pl.DataFrame
    row_numbers: Index
    format: str
    notes: tuple[str, ...] = ()
    path: Path | None = None
    partial: bool = False
    annotations: tuple[str, ...] = ()
    sheet: str | None = None
    #: It is not public.
    origin: Origin = field(default_factory=Origin, repr=False)

    @property
    def folder(self) -> Path | None:
        """Where the relative paths of pictures start; None is the working directory."""
        return None if self.path is None or self.path.is_dir() else self.path.parent

    def split(
        self,
        target: str,
        *,
        unlabeled: Sequence[str] | None = None,
        match_case: bool = False,
    ) -> tuple[pl.DataFrame, pl.Series]:
        """Return the other columns, and the labels in column `target`.

        Parameters
        ----------
        target : str
            The column's name, or its number counting from 1.
        unlabeled : sequence of str, default=None
            What marks an unlabelled row, besides an empty cell. None means the usual
            markers such as ``?`` and ``NA``, and -1 where it cannot be a class.
        match_case : bool, default=False
            Whether labels that differ only in letter case are different classes.

        Returns
        -------
        X : polars.DataFrame
            Input for :class:`TableEncoder`, so without the `annotations`.
        y : polars.Series
            Each class in its commonest spelling, and null for unlabelled rows. If -1
            is one of several classes, give the estimator ``unlabeled=None``.
        """
        name = find_column(target, self.cells.columns)
        labels, doubts = read_labels(self.cells[name], unlabeled, match_case=match_case)
        for doubt in (*doubts, *seeming_lists(labels), *likely_typos(labels).values()):
            warnings.warn(doubt, stacklevel=2)
        features = self.cells.clone()
        for column in {name, *self.annotations}:
            features.drop_in_place(column)
        return features, labels
