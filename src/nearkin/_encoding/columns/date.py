"""Columns of dates and times of day."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.types import Array, Mask
from nearkin._core.wording import quoted
from nearkin._encoding.columns.base import Column, median_row, readable
from nearkin._encoding.guesses import mostly_read
from nearkin._encoding.parse import ColumnReader
from nearkin._io.cells import as_text
from nearkin._io.dates import ambiguous_date, may_be_dates

#: A spreadsheet's number for 1 January 1970.
_SERIAL_1970 = 25_569
#: Its numbers for the years 1927 to 2119; other numbers are likelier something else.
_SERIALS = 10_000, 80_000


def _from_serials(cells: ColumnReader, days: Array) -> Array:
    """Return `days`, or read a column that has lost its date format in a workbook."""
    if np.isfinite(days).sum() >= cells.unreadable(days).sum():
        return days
    numbers = cells.numbers.values
    if np.nanmax(np.abs(numbers), initial=0) < 1:  # Times of day are fractions.
        return np.where(np.isnan(days), numbers, days)
    serial = (_SERIALS[0] <= numbers) & (numbers <= _SERIALS[1])
    if serial.any():
        cells.warnings.append(
            f"Column {quoted(cells.name)} has numbers in place of dates, read as a "
            f"spreadsheet's days since 1900: {numbers[serial][0]:g}."
        )
    return np.where(serial, numbers - _SERIAL_1970, days)


@dataclass(frozen=True, eq=False)
class DateColumn(Column):
    """A date or a time of day, as days since 1970."""

    order: str | None
    #: The day on which times without a date fall. Models of nearkin 0.1.0 may have it
    #: where their workbook's calendar starts.
    first_day: float = 0.0

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Answer for dates, and for text in which most cells are dates."""
        if cells.series.dtype.is_temporal():
            values = cells.series
        elif (
            cells.series.dtype not in (pl.Categorical, pl.Enum)
            and may_be_dates(cells.sample)
            and mostly_read(cells, cells.dates().values)
        ):
            values = cells.measured
        else:
            return None
        return "date" if values.drop_nulls().n_unique() > 1 else "constant"

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self:
        """Record the order of day and month."""
        order = cells.dates().order
        if order is not None and cells.conventions.date_order is None:
            cells.notes.append(
                f"Dates in {quoted(cells.name)} are {order} (`date_order`)."
            )
        return cls(cells.name, order)

    def encode(self, cells: ColumnReader) -> Array:
        """Return the days, with NaN for gaps."""
        dates = cells.dates(self.order)
        if dates.ambiguous is not None:
            raise ambiguous_date(cells.name, dates.ambiguous)
        days = _from_serials(cells, dates.values)
        if self.first_day:
            days = np.where((days >= 0) & (days < 366), days + self.first_day, days)
        return readable(cells, days, "date")

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """Give the median dates as they were typed."""
        typed = as_text(cells).fill_null("(blank)")
        inside, outside = (
            typed.filter(side)[median_row(block[side])] for side in (members, ~members)
        )
        return "" if inside == outside else f"{inside} vs {outside}"
