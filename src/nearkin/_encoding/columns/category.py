"""Columns of categories."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.types import Array, Mask
from nearkin._core.wording import count, listed, quoted
from nearkin._encoding.columns.base import Column, share_contrast
from nearkin._encoding.columns.levels import (
    MAX_LEVELS,
    find_codes,
    level_codes,
    stored_keys,
)
from nearkin._encoding.gaps import is_common
from nearkin._encoding.guesses import kind_of_words
from nearkin._encoding.parse import ColumnReader
from nearkin._io.cells import declared_keys, merged_spellings, spellings, tidy


@dataclass(frozen=True, eq=False)
class CategoryColumn(Column):
    """A category, as one indicator for each of its first `len(shown)` `keys`.

    The remaining keys are known, and have zero in every indicator.
    """

    keys: tuple[str, ...]
    shown: tuple[str, ...]
    #: Whether an empty cell is one more value, and no gap.
    blank_is_value: bool = False
    #: Whether the values were declared, so that "NA" is one and "Aa" is not "AA".
    exact: bool = False

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Answer for any column, so this class is asked last."""
        return kind_of_words(cells)

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self:
        """Choose the values that get an indicator."""
        exact = cells.declared and (
            declared_keys(cells.series).drop_nulls().n_unique()
            > cells.keys.drop_nulls().n_unique()
        )
        text = declared_keys(cells.series) if exact else cells.text
        keys = text if exact else cells.keys
        groups = spellings(text, keys)
        blank_is_value = cells.blank_is_value and keys.has_nulls()
        sizes = groups["size"].to_numpy()
        n_common = int(
            is_common(sizes, len(keys) if blank_is_value else sizes.sum()).sum()
        )
        n_shown = min(max(n_common, 1), MAX_LEVELS, len(groups))
        if merged := merged_spellings(groups.head(n_shown)):
            cells.notes.append(
                f"In {quoted(cells.name)}, read as one value: "
                f"{listed(merged, 3, quote=False)} (`match_case`)."
            )
        known = stored_keys(groups["key"].to_list(), n_shown)
        if len(groups) - n_shown > 1:
            n_rare = len(groups) - n_shown
            cells.notes.append(
                f"In {quoted(cells.name)}, pooled {n_rare:,} rare values."
            )
        if n_shown == 2 and len(groups) == 2 and not blank_is_value:
            n_shown = 1
        shown = groups["spellings"].list.first().head(n_shown)
        return cls(cells.name, known, tuple(shown), blank_is_value, exact)

    @property
    def _marks_blank(self) -> bool:
        """Whether blank has an indicator; beside a lone value it would mirror that."""
        return self.blank_is_value and len(self.keys) > 1

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        levels = (*self.shown, "(blank)") if self._marks_blank else self.shown
        return [f"{self.name}={level}" for level in levels]

    def encode(self, cells: ColumnReader) -> Array:
        """Return the indicators, with NaN for gaps and for unseen values."""
        if self.exact:
            codes = find_codes(text := declared_keys(cells.series), self.keys)
        else:
            text = cells.text
            codes = level_codes(text, self.keys, cells.conventions.match_case)
        unseen = text.filter(codes.is_null()).drop_nulls()
        if len(unseen):
            cells.warnings.append(
                f"Column {quoted(cells.name)} has values that the model has not seen, "
                f"read as missing in {count(len(unseen), 'row')}: "
                f"{listed(unseen.unique(maintain_order=True), 3)}."
            )
        places = codes.fill_null(-1).to_numpy()[:, None]
        blank = text.is_null().to_numpy()[:, None] & self.blank_is_value
        block = places == np.arange(len(self.shown))
        if self._marks_blank:
            block = np.hstack([block, blank])
        return np.where((places < 0) & ~blank, np.nan, block)

    def n_known(self, block: Array) -> Array:
        """Count nothing for a blank, unless that is an answer: a box left unticked."""
        known = super().n_known(block)
        return np.where(block[:, -1] == 1, 0, known) if self._marks_blank else known

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """Name the value that is most in excess among the `members`."""
        text = (declared_keys(cells) if self.exact else tidy(cells)).fill_null(
            "(blank)"
        )
        values = text.value_counts(sort=True).head(MAX_LEVELS).to_series().sort()
        indicators = text.to_numpy()[:, None] == values.to_numpy()
        return share_contrast(values.to_list(), indicators, members)
