"""Columns of measurements."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from nearkin._core.types import Array, Mask
from nearkin._core.wording import count, listed, quoted
from nearkin._encoding.columns.base import Column, readable, share_contrast
from nearkin._encoding.guesses import kind_of_numbers, mostly_read
from nearkin._encoding.parse import ColumnReader
from nearkin._io.numbers import ambiguous_number

#: What instruments and questionnaires write in place of a gap: 9, 99, -999.9, 98, 77.
_GAP_CODE = re.compile(r"-?(?:9+(?:\.9+)?|9+[78]|7{2,}|8{2,})")
#: These are taken for codes even if they occur only once.
_SURE_CODE = re.compile(r"-9{2,7}(?:\.9+)?|9{4,7}")
#: Counts up to this one have no unit that could have changed.
_SMALL_COUNT = 20
_SECONDS_A_DAY = 86_400


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _suspects(values: Array) -> Iterator[tuple[float, Array]]:
    """Yield the outermost values that look like codes, each with the other values."""
    values = values[np.isfinite(values)]
    ends = (values.min(), values.max()) if len(values) else ()
    if not any(_GAP_CODE.fullmatch(f"{end:.12g}") for end in ends):
        return
    distinct, sizes = np.unique(values, return_counts=True)
    outermost = {*distinct[:3], *distinct[-3:]}
    codes = [v for v in outermost if _GAP_CODE.fullmatch(f"{v:.12g}")]
    for code in sorted(codes):
        # Questionnaires have several codes of a length, such as 97, 98 and 99.
        alike = [c for c in codes if abs(c) > abs(code) / 2 or c <= -99]
        others = np.setdiff1d(distinct, alike)
        # A count may well be 99 once, and two kinds may be coded 1 and 9.
        recurs = sizes[distinct == code][0] >= 3
        if len(others) > 1 and (recurs or _SURE_CODE.fullmatch(f"{code:.12g}")):
            yield code, others


def _is_gap_code(value: float, least: float, most: float) -> bool:
    """Return whether `value` cannot be a measurement like those in this range."""
    text = f"{value:.12g}"
    if value < 0 and _SURE_CODE.fullmatch(text):
        return value < 2 * least
    is_far = abs(value) >= 77 and abs(value) > 5 * max(abs(least), abs(most))
    return is_far and _GAP_CODE.fullmatch(text) is not None


def gap_codes(cells: ColumnReader) -> list[float]:
    """Return the codes such as -999 that stand for gaps, unless the user names them."""
    if cells.conventions.missing is not None:
        return []
    suspects = _suspects(cells.numbers.values)
    return [c for c, others in suspects if _is_gap_code(c, others[0], others[-1])]


def _warn_of_gap_codes(cells: ColumnReader, values: Array) -> None:
    """Point out a value such as 9 on a scale of 1 to 5, which may also be real."""
    for code, others in _suspects(values):
        if np.abs(others).max() < 0.6 * abs(code):
            cells.warnings.append(
                f"Column {quoted(cells.name)} holds {code:g}. If that marks a gap, set "
                "`missing`."
            )


def _warn_of_thousands(cells: ColumnReader) -> None:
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
    #: Whether a second feature tells which cells are gaps.
    marks_gaps: bool = False

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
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
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self:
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
        values = numbers.values[np.isfinite(numbers.values)]
        if codes := gap_codes(cells):
            shown = listed((f"{code:g}" for code in codes), quote=False)
            cells.notes.append(f"In {name}, read {shown} as a gap (`missing`).")
            values = values[~np.isin(values, codes)]
        _warn_of_gap_codes(cells, values)
        values = np.sort(values[values != 0]) if values.any() else np.zeros(1)
        places = np.round((len(values) - 1) * np.array([0, 0.05, 0.5, 0.95, 1]))
        quantiles = values[places.astype(int)]
        return cls(
            cells.name, quantiles, numbers.unit, cells.name in cells.context.marked_gaps
        )

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [self.name, f"{self.name}=(blank)"] if self.marks_gaps else [self.name]

    def _in_other_form(self, cells: ColumnReader) -> Array:
        """Read cells that were numbers in the format which the model was fitted on."""
        if cells.series.dtype == pl.Date and 1e7 < self.quantiles[2] < 1e8:
            return cells.series.dt.strftime("%Y%m%d").cast(pl.Float64).to_numpy()
        text = cells.measured.str.to_lowercase()
        if text.str.contains(r"^-?[0-9]+:[0-9]{2}").all():
            return (cells.dates().values * _SECONDS_A_DAY).round(6)
        truth = {"false": 0.0, "true": 1.0}
        return text.replace_strict(
            truth, default=None, return_dtype=pl.Float64
        ).to_numpy()

    def _without_codes(self, cells: ColumnReader, values: Array) -> Array:
        """Return `values` with NaN for codes such as -999, far outside the fit's."""
        least, most = self.quantiles[[0, -1]]
        outside = values[(values < least) | (values > most)]
        if cells.conventions.missing is not None or not len(outside):
            return values
        codes = [v for v in np.unique(outside) if _is_gap_code(v, least, most)]
        return np.where(np.isin(values, codes), np.nan, values)

    def encode(self, cells: ColumnReader) -> Array:
        """Return the numbers, with NaN for gaps."""
        numbers = cells.numbers
        if numbers.ambiguous is not None:
            raise ambiguous_number(cells.name, numbers.ambiguous)
        values = numbers.values
        if cells.plain is None and np.isnan(values).all():
            values = self._in_other_form(cells)
        block = self._without_codes(cells, readable(cells, values, "number"))
        return np.hstack([block, np.isnan(block)]) if self.marks_gaps else block

    def n_known(self, block: Array) -> Array:
        """Count the measurement, and not the indicator of its gaps."""
        return super().n_known(block[:, :1])

    def compare(self, cells: ColumnReader) -> None:
        """Warn if these values are on another scale than those it was fitted on."""
        values = self._without_codes(cells, cells.numbers.values)
        unit = cells.numbers.unit
        values = values[np.isfinite(values) & (values != 0)]
        if not len(values):
            return
        least, low, usual, high, most = self.quantiles.tolist()
        seen = np.append(values, self.quantiles)
        if unit == self.unit and np.isin(seen, np.arange(1, _SMALL_COUNT + 1)).all():
            return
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

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """Give the medians or, where those are equal, the means."""
        values, distinct = block[:, 0], np.unique(block[:, 0])
        if len(distinct) == 2:
            names = [_short(value) for value in distinct]
            return share_contrast(names, values[:, None] == distinct, members)
        for word, average in (("", np.median), ("mean ", np.mean)):
            inside, outside = (
                _short(float(average(values[m]))) for m in (members, ~members)
            )
            if inside != outside:
                return f"{word}{inside} vs {outside}"
        return (
            share_contrast(["(blank)"], block[:, 1:], members)
            if self.marks_gaps
            else ""
        )
