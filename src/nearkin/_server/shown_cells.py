"""The cells of a table as someone who labels it should see them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._core.types import Index
from nearkin._io.cells import as_text, unnamed
from nearkin._labelling.dataset import Dataset
from nearkin._server.words import search_terms, whole_words

#: Of a wider table, only so many columns are shown and searched.
MAX_COLUMNS = 200


def _as_text(name: str, dtype: pl.DataType) -> pl.Expr | None:
    """Return `as_text` as an expression, or None for a type that needs Python."""
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
        return None
    text = pl.col(name).cast(pl.String)
    return text.str.strip_suffix(".0") if dtype.is_float() else text


class ShownCells:
    """Every column but the labels, predictions or guesses, and empty ones.

    Attributes
    ----------
    names, kinds : list of str
        The columns that are shown, and what the encoder took each for.
    n_left_out : int
        How many more there are.
    """

    def __init__(self, dataset: Dataset) -> None:
        cells = dataset.table.cells
        # Someone who sees a guess tends to agree with it, as with a prediction.
        names = [
            c.name for c in dataset.content if c.name != dataset.guess and c.count()
        ]
        self.names, self.n_left_out = names[:MAX_COLUMNS], len(names[MAX_COLUMNS:])
        self.kinds = [dataset.encoder.kinds_.get(name, "vector") for name in self.names]
        self._dataset = dataset
        self._frame = pl.DataFrame(
            {f"c{place}": unnamed(cells[name]) for place, name in enumerate(self.names)}
        )
        self._texts = {n: _as_text(n, dtype) for n, dtype in self._frame.schema.items()}

    def of(self, rows: Sequence[int] | Index, longest: int) -> list[list[str]]:
        """Return the cells of the rows at some positions, cut to `longest` letters."""
        if all(dtype == pl.String for dtype in self._frame.dtypes):
            # Unlike a selection, this does not wait for one of Polars's threads.
            found = [self._frame.row(int(row)) for row in rows]
        else:
            part = self._frame[np.asarray(rows, np.intp)]
            found = part.select(
                as_text(part[name]).alias(name) if text is None else text
                for name, text in self._texts.items()
            ).rows()
        return [
            [c[:longest] + "…" if c and len(c) > longest else c or "" for c in row]
            for row in found
        ]

    def picture(self, row: int) -> Path | None:
        """Return the file of the picture of the row at this position, if it has one."""
        if "image" not in self._dataset.encoder.kinds_.values():
            return None
        table = self._dataset.table
        return self._dataset.encoder.pictures(
            table.cells.slice(row, 1), folder=table.folder
        )[0]

    def search(self, text: str) -> Index:
        """Return the rows with each word or phrase in a cell, or as their number."""
        numbers = self._dataset.table.row_numbers
        # Of a picture's path, only the file's name is shown.
        texts = [
            cells.str.replace(r"^.*[\\/]", "") if kind == "image" else cells
            for cells, kind in zip(self._texts.values(), self.kinds, strict=True)
            if cells is not None
        ]
        rows = self._frame.with_columns(row=numbers).with_row_index().lazy()
        for term in search_terms(text):
            found = (cells.str.contains(whole_words(term)) for cells in texts)
            rows = rows.filter(
                pl.any_horizontal(pl.col("row").cast(pl.String) == term, *found)
            )
        return rows.select("index").collect().to_series().to_numpy().astype(np.intp)
