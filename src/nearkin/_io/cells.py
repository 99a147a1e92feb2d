"""Text cells: which are gaps, and which are spellings of one value."""

from collections.abc import Callable, Sequence

import polars as pl

#: Cells that mean "no value", in any letter case.
MISSING = (
    *("?", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
#: These are gaps among numbers and dates, but may be real categories.
PLACEHOLDERS = ("-", "--", "---", "\u2013", "\u2014", ".", "none", "missing", "unknown")

_INVISIBLE = r"\x1b\[[0-9;]*m|[\x00\u200b\ufeff]"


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
