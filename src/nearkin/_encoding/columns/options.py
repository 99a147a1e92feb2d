"""Columns in which a cell lists several options, as a form's check boxes do."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.types import Array, Mask
from nearkin._core.wording import listed, quoted
from nearkin._encoding.columns.base import Column, share_contrast
from nearkin._encoding.columns.levels import MAX_LEVELS, level_codes, stored_keys
from nearkin._encoding.gaps import follow_labels, is_common
from nearkin._encoding.parse import ColumnReader
from nearkin._io.cells import distinct_keys, spellings

#: In order of preference: a comma is the likeliest to occur inside an option.
_SEPARATORS = ";|,"
#: The common options make up this share of all ticks; the rest may be typed answers.
_COMMON_SHARE = 0.85


def _ticks(text: pl.Series, separator: str, match_case: bool) -> pl.DataFrame:
    """Return the `row`, `text`, `key` and `place` in its cell of each option listed."""
    lists = text.str.strip_chars("[]{}").str.split(separator)
    ticks = (
        pl.DataFrame({"text": lists})
        .with_row_index("row")
        .explode("text")
        .with_columns(
            pl.col("text").str.strip_chars(" '\""),
            place=pl.int_range(pl.len()).over("row"),
        )
        .filter(pl.col("text") != "")
    )
    return ticks.with_columns(key=distinct_keys(ticks["text"], match_case=match_case))


def _lists_options(sample: pl.Series, separator: str) -> bool:
    """Return whether a few parts, in varying company, make up many different cells."""
    if 20 * sample.str.contains(separator, literal=True).sum() <= len(sample):
        return False
    if sample.str.count_matches(separator, literal=True).gt(2 * MAX_LEVELS).any():
        return False
    ticks = _ticks(sample, separator, match_case=False)
    parts = ticks.group_by("key").agg(pl.len(), places=pl.col("place").n_unique())
    common = parts.filter(pl.col("len") > 1).top_k(MAX_LEVELS, by="len")
    return bool(
        1 < len(common) < sample.n_unique()
        and common["len"].sum() >= _COMMON_SHARE * len(ticks)
        # The parts of "Paris, France" keep their places.
        and 2 * (common["places"] > 1).sum() >= len(common) - 1
    )


def _separator(cells: ColumnReader) -> str | None:
    return next((s for s in _SEPARATORS if _lists_options(cells.sample, s)), None)


@dataclass(frozen=True, eq=False)
class OptionsColumn(Column):
    """Ticked options, as one indicator for each of the first `len(shown)` `keys`."""

    separator: str
    keys: tuple[str, ...]
    shown: tuple[str, ...]
    #: Whether an empty cell means that nothing was ticked, and is no gap.
    blank_is_value: bool

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Answer for cells that join a few recurring parts in many ways."""
        return "options" if not cells.declared and _separator(cells) else None

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self:
        """Choose the options that get an indicator."""
        used = (s for s in _SEPARATORS if cells.text.str.contains_any([s]).any())
        separator = _separator(cells) or next(used, _SEPARATORS[0])
        ticks = _ticks(cells.text, separator, cells.conventions.match_case)
        groups = spellings(ticks["text"], ticks["key"])
        n_common = int(is_common(groups["size"], len(cells.text)).sum())
        shown = groups["spellings"].list.first().head(min(n_common, MAX_LEVELS))
        blank_is_value = not follow_labels(cells.empty, cells.context.labeled)
        keys = stored_keys(groups["key"].to_list(), len(shown))
        return cls(cells.name, separator, keys, tuple(shown), blank_is_value)

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [f"{self.name}={option}" for option in self.shown]

    def encode(self, cells: ColumnReader) -> Array:
        """Return the indicators; an unseen option is passed over."""
        match_case = cells.conventions.match_case
        ticks = _ticks(cells.text, self.separator, match_case)
        codes = level_codes(ticks["text"], self.keys, match_case).fill_null(-1)
        if len(unseen := ticks["text"].filter(codes < 0)):
            cells.warnings.append(
                f"Column {quoted(cells.name)} has options that the model has not seen, "
                f"and passes over: {listed(unseen.unique(maintain_order=True), 3)}."
            )
        shown = (codes >= 0) & (codes < len(self.shown))
        block = np.zeros((len(cells.text), len(self.shown)))
        block[ticks["row"].filter(shown).to_numpy(), codes.filter(shown).to_numpy()] = 1
        if not self.blank_is_value:
            block[cells.empty] = np.nan
        return block

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """Name the option that is most in excess among the `members`."""
        return share_contrast(self.shown, block, members)
