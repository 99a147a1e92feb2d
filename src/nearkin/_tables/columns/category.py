"""Columns of categories."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.types import Array
from nearkin._core.wording import count, listed, quoted
from nearkin._tables.cells import merged_spellings, spellings, tidy
from nearkin._tables.columns.base import Column
from nearkin._tables.guesses import kind_of_words
from nearkin._tables.parse import Cells

#: At most so many values of a column get an indicator.
MAX_LEVELS = 50


@dataclass(frozen=True, eq=False)
class CategoryColumn(Column):
    """A category, as one indicator for each of its first `len(shown)` `keys`.

    The remaining keys are known, and have zero in every indicator.
    """

    keys: tuple[str, ...]
    shown: tuple[str, ...]

    @classmethod
    def recognize(cls, cells: Cells) -> str | None:
        """Answer for any column, so this class is asked last."""
        return kind_of_words(cells)

    @classmethod
    def fit(cls, cells: Cells, table_kinds: Collection[str]) -> Self:
        """Choose the values that get an indicator."""
        groups = spellings(cells.text, cells.keys)
        if merged := merged_spellings(groups):
            cells.notes.append(
                f"In {quoted(cells.name)}, read as one value: "
                f"{listed(merged, 3, quote=False)} (`match_case`)."
            )
        # Once standardised, a rare value's indicator would outweigh every measurement.
        sizes = groups["size"].to_numpy()
        n_common = int((sizes >= min(0.01 * sizes.sum(), 50)).sum())
        n_shown = min(max(n_common, 1), MAX_LEVELS, len(groups))
        if len(groups) - n_shown > 1:
            n_rare = len(groups) - n_shown
            cells.notes.append(
                f"In {quoted(cells.name)}, pooled {n_rare:,} rare values."
            )
        if n_shown == 2 and len(groups) == 2:
            n_shown = 1
        shown = groups["spellings"].list.first().head(n_shown)
        return cls(cells.name, tuple(groups["key"]), tuple(shown))

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [f"{self.name}={level}" for level in self.shown]

    def encode(self, cells: Cells) -> Array:
        """Return the indicators, with NaN for gaps and for unseen values."""
        codes = cells.keys.replace_strict(
            self.keys, range(len(self.keys)), default=None, return_dtype=pl.Int64
        )
        unseen = cells.text.filter(codes.is_null()).drop_nulls()
        if len(unseen):
            cells.warnings.append(
                f"Column {quoted(cells.name)} has values that the model has not seen, "
                f"read as missing in {count(len(unseen), 'row')}: "
                f"{listed(unseen.unique(maintain_order=True), 3)}."
            )
        places = codes.fill_null(-1).to_numpy()[:, None]
        return np.where(places < 0, np.nan, places == np.arange(len(self.shown)))

    def usual(self, cells: pl.Series, block: Array) -> str:
        """Return the commonest value."""
        return str(tidy(cells).drop_nulls().mode().min() or "")
