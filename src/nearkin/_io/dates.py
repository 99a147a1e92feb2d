"""Read dates and times of day as days since 1970."""

from dataclasses import dataclass

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.wording import quoted

_DAY = 86_400
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?<m>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:[a-z]+,? )?"
_YEAR = r"(?<y>[0-9]{4}|[0-9]{2})"
#: A name such as "CET" tells no offset for sure, so such a time is taken as it stands.
_ZONE = (
    r"(?:z|utc|[a-z]{1,4}t)? ?(?:(?<sign>[+-])(?<zh>[0-9]{1,2}):?(?<zm>[0-9]{2})?)?"
    r"(?: \([a-z ]+\))?"
)
_CLOCK = (
    r"(?<hour>[0-9]{1,6}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    rf" ?(?:(?<half>[ap])\.?m\.?)? ?{_ZONE}$"
)
_CERTAIN = (
    r"^(?<y>[0-9]{4})[-/.](?<m>[0-9]{1,2})[-/.](?<d>[0-9]{1,2})$",
    rf"^{_WEEKDAY}(?<d>[0-9]{{1,2}})(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*{_YEAR}$",
    rf"^{_WEEKDAY}{_MONTH} (?<d>[0-9]{{1,2}})(?:st|nd|rd|th)?,? {_YEAR}$",
)
_DAY_FIRST = rf"^(?<d>[0-9]{{1,2}})[-/.] ?(?<m>[0-9]{{1,2}})[-/.] ?{_YEAR}$"
_MONTH_FIRST = rf"^(?<m>[0-9]{{1,2}})[-/.] ?(?<d>[0-9]{{1,2}})[-/.] ?{_YEAR}$"
_HINT = rf"(?i)[0-9][-/.] ?[0-9]+[-/.] ?[0-9]|[0-9]:[0-9]|{'|'.join(_MONTHS)}"


@dataclass(frozen=True, eq=False)
class Dates:
    """A column read as days since 1970, with NaN where it could not be."""

    values: Array
    #: "day-first" or "month-first", where the column needed one.
    order: str | None = None
    #: A cell such as "01/02/2024" that nothing settles.
    ambiguous: str | None = None


def plain_dates(cells: pl.Series) -> Array | None:
    """Return the days of a column whose type is a date or time, else None."""
    if cells.dtype == pl.Time:
        return (cells.cast(pl.Int64) / (1e9 * _DAY)).to_numpy()
    if cells.dtype == pl.Duration:
        return (cells.dt.total_microseconds() / (1e6 * _DAY)).to_numpy()
    if cells.dtype in (pl.Date, pl.Datetime):
        return (cells.dt.epoch("ms") / (1e3 * _DAY)).to_numpy()
    return None


def may_be_dates(text: pl.Series) -> bool:
    """Return whether `read_dates` is worth its cost on this tidy text."""
    sample = text.drop_nulls().head(200)
    return 2 * sample.str.contains(_HINT).sum() > len(sample)


def _days(text: pl.Series, pattern: str) -> pl.Series:
    year = pl.col("y").cast(pl.Int32)
    year = pl.when(year < 100).then((year + 31) % 100 + 1969).otherwise(year)
    month = pl.col("m").replace(_MONTHS, [str(i + 1) for i in range(12)])
    date = pl.format("{}-{}-{}", year, month, "d").str.to_date("%Y-%m-%d", strict=False)
    parts = text.str.extract_groups(pattern).struct.unnest()
    return parts.select(date.dt.epoch("d").cast(pl.Float64)).to_series()


def _day_fraction(text: pl.Series) -> pl.Series:
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Float64)
        for name in ("hour", "minute", "second", "zh", "zm")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = 60 * zone_hour.fill_null(0) + zone_minute.fill_null(0)
    zone = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    seconds = 60 * (60 * hour + minute - zone) + second.fill_null(0)
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(seconds / _DAY).to_series()


def read_dates(text: pl.Series, order: str | None, usual: str | None = None) -> Dates:
    """Read tidy text as dates.

    `order` is the one that the user gave. Without it the column is read in the order
    that fits more of its cells, else in the `usual` one.
    """
    distinct = text.drop_nulls().unique(maintain_order=True)
    lower = distinct.str.to_lowercase()
    date = lower.str.replace(rf"(?:t|,? (?:at )?|^-?){_CLOCK}", "")
    by_day, by_month = _days(date, _DAY_FIRST), _days(date, _MONTH_FIRST)
    unsure = distinct.filter(by_day != by_month)
    if order is None:
        if by_day.count() != by_month.count():
            order = "day-first" if by_day.count() > by_month.count() else "month-first"
        else:  # Nobody writes 12.31.2024.
            order = "day-first" if len(unsure) and "." in unsure[0][:3] else usual
    days = by_month if order == "month-first" else by_day
    order = order if days.count() else None
    for pattern in _CERTAIN:
        days = days.fill_null(_days(date, pattern))
    days = days.set(date == "", 0.0) + _day_fraction(lower).fill_null(0)
    days = (-days).zip_with(lower.str.starts_with("-"), days)  # A negative duration.
    values = text.replace_strict(distinct, days, default=None, return_dtype=pl.Float64)
    ambiguous = unsure[0] if order is None and len(unsure) else None
    return Dates(values.to_numpy(), order, ambiguous)


def ambiguous_date(column: str, cell: str) -> InputError:
    """Return the error for a date whose day and month may be swapped."""
    return InputError(
        f"In column {quoted(column)}, the date {quoted(cell)} may have its day or its "
        "month first. Set `date_order` to day-first or month-first, or leave the "
        "column out with `ignore`."
    )
