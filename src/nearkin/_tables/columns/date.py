"""Columns of dates and times of day."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import polars as pl

from nearkin._core.types import Array
from nearkin._core.wording import quoted
from nearkin._tables.cells import as_text
from nearkin._tables.columns.base import Column, median_row, readable
from nearkin._tables.dates import ambiguous_date, may_be_dates
from nearkin._tables.guesses import mostly_read
from nearkin._tables.parse import Cells


@dataclass(frozen=True, eq=False)
class DateColumn(Column):
    """A date or a time of day, as days since 1970."""

    order: str | None

    @classmethod
    def recognize(cls, cells: Cells) -> str | None:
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
    def fit(cls, cells: Cells, table_kinds: Collection[str]) -> Self:
        """Record the order of day and month."""
        order = cells.dates().order
        if order is not None and cells.conventions.date_order is None:
            cells.notes.append(
                f"Dates in {quoted(cells.name)} are {order} (`date_order`)."
            )
        return cls(cells.name, order)

    def encode(self, cells: Cells) -> Array:
        """Return the days, with NaN for gaps."""
        dates = cells.dates(self.order)
        if dates.ambiguous is not None:
            raise ambiguous_date(cells.name, dates.ambiguous)
        return readable(cells, dates.values, "date")

    def usual(self, cells: pl.Series, block: Array) -> str:
        """Return the median date, as it was typed."""
        return as_text(cells[median_row(block) :][:1]).fill_null("").item()
