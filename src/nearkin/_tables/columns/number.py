"""Columns of measurements."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from nearkin._core.types import Array
from nearkin._core.wording import count, quoted
from nearkin._tables.columns.base import Column, median_row, readable
from nearkin._tables.guesses import kind_of_numbers, mostly_read
from nearkin._tables.numbers import ambiguous_number
from nearkin._tables.parse import Cells

#: Numbers that instruments and questionnaires write in place of a gap.
_GAP_CODES = (-9999.0, -999.0, -99.0, 9999.0, 99999.0)


def _warn_of_thousands(cells: Cells) -> None:
    """Point out 1.200 beside 950, in a table that shows its decimal mark nowhere."""
    if (np.floor(cells.numbers.values) == cells.numbers.values).all():
        return
    dotted = cells.series.filter(cells.series.str.contains(r"^[1-9]\d{0,2}\.\d{3}$"))
    if len(dotted) and cells.series.str.contains(r"^\d{3}$").any():
        cells.warnings.append(
            f"In column {quoted(cells.name)}, the point in {quoted(dotted[0])} is read "
            "as a decimal point. If it marks thousands, set `decimal` to ','."
        )


@dataclass(frozen=True, eq=False)
class NumberColumn(Column):
    """A measurement.

    `quantiles` holds the minimum, 5%, median, 95% and maximum of the non-zero values
    it was fitted on; zero is zero in most units.
    """

    is_measurement: ClassVar[bool] = True

    quantiles: Array
    unit: str | None

    @classmethod
    def recognize(cls, cells: Cells) -> str | None:
        """Answer for numbers, and for text in which most cells are numbers."""
        dtype = cells.series.dtype
        if cells.plain is not None:
            return kind_of_numbers(cells)
        if dtype.is_temporal() or dtype in (pl.Categorical, pl.Enum):
            return None
        # Reading every cell is slow, so first see whether any starts with a digit.
        worth_reading = cells.sample.str.contains(r"^\W*[0-9]").any()
        if worth_reading and mostly_read(cells, cells.numbers.values):
            return kind_of_numbers(cells)
        return None

    @classmethod
    def fit(cls, cells: Cells, table_kinds: Collection[str]) -> Self:
        """Record the column's scale."""
        name, numbers = quoted(cells.name), cells.numbers
        if numbers.unit is not None:
            cells.notes.append(f"Read {name} without its unit {quoted(numbers.unit)}.")
        if numbers.n_bounds:
            cells.notes.append(
                f"In {name}, read {count(numbers.n_bounds, 'bound')} such as <5 as the "
                "number itself."
            )
        if cells.conventions.usual_decimal is None and cells.series.dtype == pl.String:
            _warn_of_thousands(cells)
        values = numbers.values[np.isfinite(numbers.values) & (numbers.values != 0)]
        values = np.sort(values) if len(values) else np.zeros(1)
        for end in {values[0], values[-1]}.intersection(_GAP_CODES):
            others = values[values != end]
            if len(others) and np.abs(others).max() < abs(end) / 2:
                cells.warnings.append(
                    f"Column {name} holds {end:g}. If that marks a gap, set `missing`."
                )
        places = np.round((len(values) - 1) * np.array([0, 0.05, 0.5, 0.95, 1]))
        return cls(cells.name, values[places.astype(int)], numbers.unit)

    def encode(self, cells: Cells) -> Array:
        """Return the numbers, with NaN for gaps."""
        numbers = cells.numbers
        if numbers.ambiguous is not None:
            raise ambiguous_number(cells.name, numbers.ambiguous)
        return readable(cells, numbers.values, "number")

    def compare(self, cells: Cells) -> None:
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
            cells.warnings.append(
                f"Column {quoted(cells.name)} may be in other units{shifted}: its "
                f"values are around {middle:.4g}{unit or ''}, but the model was fitted "
                f"on values around {usual:.4g}{self.unit or ''} ({least:.4g} to "
                f"{most:.4g})."
            )

    def usual(self, cells: pl.Series, block: Array) -> str:
        """Return the median."""
        value = block[median_row(block), 0]
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
