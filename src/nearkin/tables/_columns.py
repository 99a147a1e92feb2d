"""Fitted encodings of single columns. Each applies to any chunk of rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.wording import count, listed, quoted
from nearkin.tables._cells import as_text
from nearkin.tables._dates import ambiguous_date
from nearkin.tables._numbers import ambiguous_number
from nearkin.tables._parse import Cells


def warn(message: str) -> None:
    """Warn about the user's data."""
    warnings.warn(message, UserWarning, stacklevel=2)


def _finite(cells: Cells, values: Array, kind: str) -> Array:
    """Return one column with NaN for what could not be read, and say so."""
    if (bad := cells.unreadable(values)).any():
        examples = listed(
            as_text(cells.series).filter(bad).unique(maintain_order=True), 3
        )
        if bad.sum() > max(1, np.isfinite(values).sum()):
            raise InputError(
                f"Column {quoted(cells.name)} should hold {kind}s, but most of its "
                f"cells are not: {examples}."
            )
        warn(
            f"Column {quoted(cells.name)} has {count(int(bad.sum()), 'cell')} with no "
            f"{kind} in it, read as missing: {examples}."
        )
        values = np.where(bad, np.nan, values)
    return values[:, None]


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A measurement.

    `quantiles` holds the minimum, 5%, median, 95% and maximum of the non-zero values
    it was fitted on; zero is zero in most units.
    """

    name: str
    quantiles: Array
    unit: str | None

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [self.name]

    def encode(self, cells: Cells) -> Array:
        """Return the numbers, with NaN for gaps."""
        numbers = cells.numbers
        if numbers.ambiguous is not None:
            raise ambiguous_number(cells.name, numbers.ambiguous)
        return _finite(cells, numbers.values, "number")

    def check_units(self, cells: Cells) -> None:
        """Warn if these values are on another scale than those it was fitted on."""
        values, unit = cells.numbers.values, cells.numbers.unit
        values = values[np.isfinite(values) & (values != 0)]
        if not len(values):
            return
        least, low, usual, high, most = self.quantiles.tolist()
        middle = float(np.median(values))
        small, large = sorted([abs(middle), abs(usual)])
        far = max(least - middle, middle - most) > most - least > 0
        if len(values) >= 10:
            rescaled = not low <= middle <= high and large > 2 * small
        else:
            rescaled = not least <= middle <= most and large > 5 * small
        renamed = unit is not None and self.unit is not None and unit != self.unit
        if far or rescaled or renamed:
            # A mere shift may be Celsius to Fahrenheit, but also a later year.
            shifted = "" if rescaled or renamed else ", or may have shifted"
            warn(
                f"Column {quoted(cells.name)} may be in other units{shifted}: its "
                f"values are around {middle:.4g}{unit or ''}, but the model was fitted "
                f"on values around {usual:.4g}{self.unit or ''} ({least:.4g} to "
                f"{most:.4g})."
            )


@dataclass(frozen=True, eq=False)
class DateColumn:
    """A date or a time of day, as days since 1970."""

    name: str
    order: str | None

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [self.name]

    def encode(self, cells: Cells) -> Array:
        """Return the days, with NaN for gaps."""
        dates = cells.dates(self.order)
        if dates.ambiguous is not None:
            raise ambiguous_date(cells.name, dates.ambiguous)
        return _finite(cells, dates.values, "date")


@dataclass(frozen=True, eq=False)
class CategoryColumn:
    """A category, as one indicator for each of its first `len(shown)` `keys`.

    The remaining keys are known, and have zero in every indicator.
    """

    name: str
    keys: tuple[str, ...]
    shown: tuple[str, ...]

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
            warn(
                f"Column {quoted(cells.name)} has values that the model has not seen, "
                f"read as missing in {count(len(unseen), 'row')}: "
                f"{listed(unseen.unique(maintain_order=True), 3)}."
            )
        places = codes.fill_null(-1).to_numpy()[:, None]
        return np.where(places < 0, np.nan, places == np.arange(len(self.shown)))


def word_counter(**options: Any) -> Any:
    """Return the vectoriser that both fits and applies a `TextColumn`."""
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(binary=True, dtype=np.float64, **options)


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Free text, as the leading components of its weighted words."""

    name: str
    words: tuple[str, ...]
    weights: Array
    components: Array

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [f"{self.name}:topic{i + 1}" for i in range(len(self.components))]

    def encode(self, cells: Cells) -> Array:
        """Return the components, with NaN for gaps."""
        from sklearn.preprocessing import normalize

        counts = word_counter(vocabulary=self.words).transform(cells.text.fill_null(""))
        scores = normalize(counts.multiply(self.weights)) @ self.components.T
        return np.where(cells.text.is_null().to_numpy()[:, None], np.nan, scores)


Column = NumberColumn | DateColumn | CategoryColumn | TextColumn
