"""Text cells: which are gaps, and which are spellings of one value."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

#: Cells that mean "no value", in any letter case.
MISSING = (
    *("?", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("#spill!", "#calc!"),
)
#: These are gaps among numbers and dates, but may be real categories.
PLACEHOLDERS = ("-", "--", "---", "\u2013", "\u2014", ".", "none", "missing", "unknown")

#: A spelling is common if it has this share of its value's cells and so many of them,
#: or in a short column a tenth of all cells.
_COMMON_SHARE, _COMMON_ROWS = 0.05, 5

_INVISIBLE = r"\x1b\[[0-9;]*m|[\x00\u200b\ufeff]"


class ErrorCell(str):
    """A workbook's error, such as #N/A, as opposed to that text."""


def per_value(
    cells: pl.Series, function: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Apply `function` once to each distinct cell."""
    distinct = cells.unique()
    results = function(distinct)
    return cells.replace_strict(distinct, results, return_dtype=results.dtype)


def unnamed(cells: pl.Series) -> pl.Series:
    """Return cells without their name; Polars takes "*" or "^a$" for a pattern.

    Cells of an Arrow extension type, such as JSON or a tensor, come as they are stored.
    """
    cells = cells.alias("")
    return cells.ext.storage() if isinstance(cells.dtype, pl.BaseExtension) else cells


def declared_keys(cells: pl.Series) -> pl.Series:
    """Return the values of a column that declares them: only "?" is a gap."""
    return tidy(cells, ["?"])


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells of any type as unnamed text, with 5.0 as "5"."""
    cells = unnamed(cells)
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        texts = [None if value is None else str(value) for value in cells.to_list()]
        return pl.Series(texts, dtype=pl.String)
    return cells.cast(pl.String)


def clock_text(durations: pl.Series) -> pl.Series:
    """Return durations as a spreadsheet shows them, such as "26:04:00.5"."""
    nanoseconds = pl.col("").dt.total_nanoseconds() % 10**9
    seconds = pl.col("").dt.total_seconds()
    parts = (seconds // 3600, seconds // 60 % 60, seconds % 60)
    digits = (part.cast(pl.String).str.zfill(2) for part in parts)
    fraction = nanoseconds.cast(pl.String).str.zfill(9).str.strip_chars_end("0")
    clock = pl.format("{}:{}:{}.{}", *digits, fraction).str.strip_suffix(".")
    text = unnamed(durations).abs().to_frame().select(clock).to_series()
    return ("-" + text).zip_with(durations.to_physical() < 0, text).alias("")


def in_full(cells: pl.Series) -> pl.Series:
    """Return cells as text, with times to the last digit that they have."""
    if cells.dtype == pl.Duration:
        return clock_text(cells)
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%T%.f")
    return as_text(cells)


def text_of(value: Any) -> str:
    """Return one of Python's values as the text of a cell."""
    if isinstance(value, timedelta):
        return clock_text(pl.Series([value])).item()
    if isinstance(value, bool | dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def text_column(values: Sequence[Any]) -> pl.Series:
    """Return Python's values as text, with null for None."""
    return pl.Series([v if v is None else text_of(v) for v in values], dtype=pl.String)


def _shared_type(values: Iterable[Any]) -> Any:
    """Return the Polars type that holds all these values unchanged, or None."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds == {list}:
        items = [item for value in values for item in value]
        inner = None if list in map(type, items) else _shared_type(items)
        return inner and pl.List(inner)
    if int in kinds and kinds <= {int, float}:
        largest = max(abs(value) for value in values if type(value) is int)
        if largest >= (2**53 if float in kinds else 2**63):
            return None
    types = (
        *(({str}, pl.String), ({bool}, pl.Boolean), ({int}, pl.Int64)),
        *(({int, float}, pl.Float64), ({date}, pl.Date), ({time}, pl.Time)),
        *(({date, datetime}, pl.Datetime("ms")), ({timedelta}, pl.Duration("ms"))),
    )
    return next((dtype for held, dtype in types if kinds <= held), None)


def column_of(values: Sequence[Any]) -> pl.Series:
    """Return the values of a workbook or of JSON in their one type, or else as text."""
    dtype = _shared_type(values)
    if dtype is None or dtype == pl.String:
        return text_column(values)
    if dtype == pl.Datetime:
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    return pl.Series(values, dtype=dtype)


def mixed_columns(
    frame: pl.DataFrame, values: Iterable[list[Any]]
) -> dict[str, list[Any]]:
    """Return those of the `values` that the columns made of them do not give back."""
    return {
        column.name: own
        for column, own in zip(frame, values, strict=True)
        if {ErrorCell} <= (kinds := set(map(type, own)) - {type(None)})
        or len(kinds) > 1
        or column.to_list() != own
    }


def tidy(cells: pl.Series, missing: Sequence[str] | None = None) -> pl.Series:
    """Return text in one Unicode form with single spaces, and null for gaps."""
    markers = MISSING if missing is None else missing
    gaps = ["", *(marker.strip().lower() for marker in markers)]

    def clean(values: pl.Series) -> pl.Series:
        text = values.str.normalize("NFKC").str.replace_all(_INVISIBLE, "")
        text = text.str.replace_all(r"\s+", " ").str.strip_chars()
        return blank_out(text, gaps)

    return per_value(as_text(cells), clean)


def blank_out(text: pl.Series, gaps: Sequence[str]) -> pl.Series:
    """Return `text` with null where its lower case is one of `gaps`."""
    return text.set(text.str.to_lowercase().is_in(gaps).fill_null(False), None)


def value_keys(text: pl.Series, *, match_case: bool) -> pl.Series:
    """Return tidy text such that "Biscoe." equals "biscoe" and "+5.0" equals "5"."""

    def keys(values: pl.Series) -> pl.Series:
        values = values if match_case else values.str.to_lowercase()
        values = values.str.replace(r"^\+?(-?[0-9]+)(?:[.,]0+)?$", "${1}")
        return values.str.replace(r"(\w)\.$", "${1}")

    return per_value(text, keys)


def distinct_keys(text: pl.Series, *, match_case: bool) -> pl.Series:
    """Do as `value_keys`, but keep the letter case of AA, Aa and aa if each is common.

    A rare spelling beside a common one is a slip of the keys.
    """
    cased = value_keys(text, match_case=True)
    if match_case:
        return cased
    folded = value_keys(text, match_case=False)
    counts = pl.DataFrame({"cased": cased, "folded": folded}).drop_nulls()
    least = min(max(len(counts) / 10, 2), _COMMON_ROWS)
    common = (pl.col("len") >= least) & (pl.col("len") >= _COMMON_SHARE * pl.sum("len"))
    groups = counts.group_by("cased", "folded").len().group_by("folded")
    split = groups.agg(n=common.sum()).filter(pl.col("n") > 1)["folded"]
    return cased.zip_with(folded.is_in(split.implode()).fill_null(False), folded)


def spellings(text: pl.Series, keys: pl.Series) -> pl.DataFrame:
    """Return each `key`, its `size` and its `spellings`; the commonest come first."""
    pairs = pl.DataFrame({"key": keys, "text": text}).drop_nulls()
    counted = pairs.group_by("key", "text").len()
    return (
        counted.sort("len", "text", descending=[True, False])
        .group_by("key")
        .agg(size=pl.col("len").sum(), spellings=pl.col("text"))
        .sort("size", "key", descending=[True, False])
    )


def merged_spellings(groups: pl.DataFrame) -> list[str]:
    """Describe the groups from `spellings` that hold more than one."""
    merged = groups.filter(pl.col("spellings").list.len() > 1)["spellings"]
    return [" = ".join(map(repr, group[:4])) for group in merged.to_list()]
