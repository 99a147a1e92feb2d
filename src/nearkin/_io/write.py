"""Write a table as CSV, TSV, xlsx or Parquet, with its cells as they were typed."""

import io
import math
import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted
from nearkin._io.cells import as_text, clock_text, unnamed
from nearkin._io.dates import plain_dates
from nearkin._io.numbers import table_decimal

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
#: pandas counts periods from 1970 as NumPy does; these are their names for the units.
_PERIOD_UNITS = {"Y-DEC": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}


def _plain(column: pl.Series) -> pl.Series:
    """Return a column without its extension type, and pandas' periods as text."""
    dtype, cells = column.dtype, unnamed(column)
    if isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == "pandas.period":
        frequency = re.search(r'"freq": *"(.*?)"', dtype.ext_metadata() or "")
        if unit := frequency and _PERIOD_UNITS.get(frequency[1]):
            moments = cells.fill_null(0).to_numpy().astype(f"M8[{unit}]")
            return pl.Series(moments.astype(str)).set(cells.is_null(), None)
    return cells


def _in_full(cells: pl.Series) -> pl.Series:
    """Return cells as text, with times to the last digit that they have."""
    if cells.dtype == pl.Duration:
        return clock_text(cells)
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%T%.f")
    return as_text(cells)


def _write_text(frame: pl.DataFrame, file: BinaryIO, separator: str) -> None:
    def writable(cells: pl.Series) -> pl.Series:
        plain = cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)
        return cells if plain else _in_full(cells)

    text = pl.DataFrame({c.name: writable(_plain(c)) for c in frame})
    text.write_csv(file, separator=separator)


def _typed(column: pl.Series) -> pl.Series:
    """Return text as numbers if they are written back as the very same text."""
    if column.dtype == pl.String and column.null_count() < len(column):
        for dtype in (pl.Int64, pl.Float64):
            numbers = column.cast(dtype, strict=False)
            same = column.eq_missing(as_text(numbers))
            if (same | column.eq_missing(numbers.cast(pl.String))).all():
                return numbers
    return column


def _write_parquet(frame: pl.DataFrame, file: BinaryIO, text_file: bool) -> None:
    if text_file:
        frame = pl.DataFrame({c.name: _typed(unnamed(c)) for c in frame})
    frame.write_parquet(file)


def _is_text(cells: pl.Series, text_file: bool) -> bool:
    """Return whether cells that look like numbers would lose something as such."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    text = as_text(cells).unique().str.replace(",", ".")
    padded = text.filter(text.str.contains(r"^-?[0-9]+\.[0-9]*0$"))
    # A file with types has such zeros only in text. Elsewhere 1.10 and 1.1 differ.
    bare = padded.str.replace(r"\.?0+$", "")
    collide = bare.is_in(text.implode()).any() or bare.is_duplicated().any()
    return len(padded) > 0 and (collide or not text_file)


def _workbook_values(cells: pl.Series) -> list[Any]:
    """Return Python's values, or text where those would have more or fewer digits."""
    has_nanoseconds = (
        cells.dtype == pl.Time or getattr(cells.dtype, "time_unit", None) == "ns"
    ) and (cells.to_physical() % 1000 != 0).any()
    inexact = has_nanoseconds or cells.dtype == pl.Float32
    return (_in_full(cells) if inexact else cells).to_list()


def _serial(value: date | time | timedelta) -> tuple[float, str] | None:
    """Return a workbook's number and format for `value`, or None if it has none."""
    if getattr(value, "tzinfo", None) or getattr(value, "year", 1900) < 1900:
        return None
    if isinstance(value, timedelta):
        span = value
    elif isinstance(value, time):
        span = datetime.combine(date.min, value) - datetime.min
    else:
        moment = (
            value if isinstance(value, datetime) else datetime.combine(value, time())
        )
        # Workbooks count a 29 February 1900 that never was.
        span = moment - datetime(1899, 12, 31 if moment < datetime(1900, 3, 1) else 30)
    if span.days < 0 or span.microseconds % 1000:
        return None
    fraction = ".000" if span.microseconds else ""
    return span / timedelta(1), _TIME_FORMATS[type(value)] + fraction


def write_string(sheet: Any, row: int, place: int, text: str, look: Any = None) -> None:
    """Write `text` to an XlsxWriter sheet as it is."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and not escape it.
        sheet.write_rich_string(row, place, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, place, text, look)


def _write_xlsx(frame: pl.DataFrame, file: BinaryIO, text_file: bool) -> None:
    """Write cell by cell, so that no text can turn into a formula, link or number."""
    import xlsxwriter

    mark = (text_file and table_decimal(frame)) or "."
    # A spreadsheet shows these as they were typed, and keeps 15 digits.
    exact = re.compile(
        rf"(?=.{{1,15}}$)(?!-0$)-?(?:0|[1-9][0-9]*)(?:[{mark}]([0-9]+))?"
    )
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        formats: dict[str, Any] = {}

        def style(pattern: str) -> Any:
            if pattern not in formats:
                formats[pattern] = book.add_format({"num_format": pattern})
            return formats[pattern]

        def write_text(row: int, place: int, text: str, look: Any = None) -> None:
            if len(text) > _XLSX_CHARACTERS:
                raise InputError(
                    f"A cell in column {quoted(frame.columns[place])} has more than "
                    f"the {_XLSX_CHARACTERS:,} characters that xlsx holds. Write CSV "
                    "instead."
                )
            write_string(sheet, row, place, text, look)

        def write(row: int, place: int, value: Any) -> None:
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif isinstance(value, float) and math.isfinite(value):
                sheet.write_number(row, place, value)
            elif isinstance(value, date | time | timedelta) and (day := _serial(value)):
                sheet.write_number(row, place, day[0], style(day[1]))
            elif isinstance(value, timedelta):
                write_text(row, place, clock_text(pl.Series([value])).item())
            elif match := exact.fullmatch(text := str(value)):
                zeros = match[1] and match[1].endswith("0")
                look = style("0." + "0" * len(match[1])) if zeros else None
                sheet.write_number(row, place, float(text.replace(",", ".")), look)
            else:
                write_text(row, place, text)

        bold = book.add_format({"bold": True})
        for place, column in enumerate(frame):
            write_text(0, place, column.name, bold)
            sheet.set_column(place, place, min(40, max(11, len(column.name) + 3)))
            cells = _plain(column)
            put = write_text if _is_text(cells, text_file) else write
            for row, value in enumerate(_workbook_values(cells), 1):
                if value is not None:
                    put(row, place, value)
        sheet.freeze_panes(1, 0)


def _check_dates(frame: pl.DataFrame) -> None:
    """Refuse dates that Python cannot hold, such as a database's "infinity"."""
    first, last = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
    for column in frame:
        days = None if column.dtype == pl.Duration else plain_dates(unnamed(column))
        if days is not None and ((days < first) | (days >= last + 1)).any():
            raise InputError(
                f"Column {quoted(column.name)} has a date outside the years 1 to 9999. "
                "Write Parquet instead."
            )


def check_output(suffix: str, n_rows: int = 0, n_columns: int = 0) -> None:
    """Raise unless a table of this shape can be written with this file extension."""
    if suffix.lower() not in SUFFIXES:
        raise InputError(
            f"The output's extension is {quoted(suffix)}; use one of "
            f"{listed(SUFFIXES)}."
        )
    if suffix.lower() == ".xlsx" and (n_rows > _XLSX_ROWS or n_columns > _XLSX_COLUMNS):
        raise InputError(
            f"An xlsx sheet holds {_XLSX_ROWS:,} rows and {_XLSX_COLUMNS:,} columns, "
            f"not {n_rows:,} and {n_columns:,}. Write CSV or Parquet instead."
        )


def write_table(
    frame: pl.DataFrame, path: Path, suffix: str, *, text_file: bool
) -> None:
    """Write `frame` in the format of `suffix`.

    `text_file` tells that the cells came from a file in which numbers are text too.
    """
    check_output(suffix, *frame.shape)
    if suffix.lower() != ".parquet":
        _check_dates(frame)
    # The libraries wrap a full disk's error in their own, so they write to memory.
    content = io.BytesIO()
    match suffix.lower():
        case ".xlsx":
            _write_xlsx(frame, content, text_file)
        case ".parquet":
            _write_parquet(frame, content, text_file)
        case text:
            _write_text(frame, content, "\t" if text == ".tsv" else ",")
    try:
        path.write_bytes(content.getbuffer())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
