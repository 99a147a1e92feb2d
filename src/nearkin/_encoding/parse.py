"""Read one column as numbers, dates or categories, under a table's conventions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Mask
from nearkin._encoding.gaps import are_informative
from nearkin._encoding.placeholders import find_placeholders
from nearkin._io.cells import PLACEHOLDERS, blank_out, distinct_keys, tidy, unnamed
from nearkin._io.dates import Dates, plain_dates, read_dates
from nearkin._io.numbers import Numbers, plain_numbers, read_numbers

#: An empty cell is a category of its own in a column that has this share of them.
_BLANK_CATEGORY_SHARE = 0.05


@dataclass(frozen=True)
class Conventions:
    """The user's settings, and the decimal mark that the table usually has."""

    decimal: str | None
    usual_decimal: str | None
    date_order: str | None
    missing: Sequence[str] | None
    match_case: bool


@dataclass(frozen=True, eq=False)
class TableContext:
    """What a column may know of the rest of the table that it is in."""

    #: Which rows have a label, if that is known.
    labeled: Mask | None = None
    #: Whether the first column is the odd one without a name.
    has_nameless_first: bool = False
    #: The columns of numbers whose gaps get an indicator.
    marked_gaps: set[str] = field(default_factory=set)
    #: Whether text is read by its meaning too, and the models that were asked for.
    embed: bool = False
    text_model: str | None = None
    image_model: str | None = None
    #: Where the relative paths of pictures start.
    folder: Path | None = None
    progress: TaskProgress = no_progress


class ColumnReader:
    """One column, with each reading of it made at most once.

    Whoever reads it leaves sentences for the user in `notes`, and in `warnings`,
    which the columns of a table share.
    """

    def __init__(
        self,
        series: pl.Series,
        conventions: Conventions,
        warnings: list[str],
        context: TableContext | None = None,
    ) -> None:
        self.series = unnamed(series)
        self.name = series.name
        self.conventions = conventions
        self.notes: list[str] = []
        self.warnings = warnings
        self.context = context or TableContext()
        #: The rows whose cell names a file that could not be read.
        self.broken: list[int] = []

    @property
    def declared(self) -> bool:
        """Whether the file or frame lists the column's values, as ARFF does."""
        return self.series.dtype == pl.Enum and self.conventions.missing is None

    @cached_property
    def empty(self) -> Mask:
        """Which cells are gaps."""
        return self.text.is_null().to_numpy()

    @cached_property
    def blank_is_value(self) -> bool:
        """Whether a gap is a category, such as "not ticked" or "not asked"."""
        return are_informative(self.empty, self.context.labeled, _BLANK_CATEGORY_SHARE)

    @cached_property
    def text(self) -> pl.Series:
        """Tidy text, with null for gaps."""
        return tidy(self.series, self.conventions.missing)

    @cached_property
    def placeholders(self) -> list[str]:
        """What stands for no text, unless the user has said what marks a gap."""
        return find_placeholders(self.text) if self.conventions.missing is None else []

    @cached_property
    def keys(self) -> pl.Series:
        """Text that is equal for all spellings of a value."""
        return distinct_keys(self.text, match_case=self.conventions.match_case)

    @cached_property
    def measured(self) -> pl.Series:
        """Tidy text without the dashes and words that stand for no measurement."""
        return blank_out(self.text, PLACEHOLDERS)

    @cached_property
    def sample(self) -> pl.Series:
        """The first of the `measured` cells, for a quick look."""
        return self.measured.drop_nulls().head(1000)

    @cached_property
    def plain(self) -> Array | None:
        """The values, if they are numbers as they stand."""
        settings = self.conventions
        return plain_numbers(self.series, settings.decimal or settings.usual_decimal)

    @cached_property
    def _as_written(self) -> Numbers:
        settings = self.conventions
        if self.plain is not None:
            numbers = Numbers(self.plain)
        else:
            numbers = read_numbers(
                self.measured, settings.decimal, settings.usual_decimal
            )
        # Instruments write the largest float for a reading that is out of range.
        huge = np.abs(numbers.values) > 1e300
        return (
            replace(numbers, values=np.where(huge, np.inf, numbers.values))
            if huge.any()
            else numbers
        )

    @cached_property
    def numbers(self) -> Numbers:
        """The cells as numbers; a marker such as -999 also hides -999.0."""
        if not self.conventions.missing:
            return self._as_written
        markers = pl.Series(self.conventions.missing).cast(pl.Float64, strict=False)
        values = self._as_written.values
        hidden = np.where(np.isin(values, markers.to_numpy()), np.nan, values)
        return replace(self._as_written, values=hidden)

    def dates(self, usual_order: str | None = None) -> Dates:
        """Return the cells as dates."""
        if (values := plain_dates(self.series)) is not None:
            return Dates(values)
        return read_dates(self.measured, self.conventions.date_order, usual_order)

    def unreadable(self, values: Array) -> Mask:
        """Return which cells hold something, yet gave none of these finite values."""
        lost = ~np.isfinite(values)
        if self.plain is not None:
            return lost & (~np.isnan(self.numbers.values))
        if lost.any():
            lost &= self.measured.is_not_null().to_numpy()
        if lost.any() and self.conventions.missing:
            lost &= np.isnan(self._as_written.values) == np.isnan(self.numbers.values)
        return lost
