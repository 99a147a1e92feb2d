"""Write a table as CSV, TSV, xlsx or Parquet, with its cells as they were typed."""

import math
import re
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted
from nearkin._tables.cells import as_text, unnamed
from nearkin._tables.dates import plain_dates
from nearkin._tables.numbers import table_decimal

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}


def _write_text(frame: pl.DataFrame, path: Path, separator: str) -> None:
    def writable(column: pl.Series) -> pl.Series:
        plain = column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean)
        return column if plain else as_text(column)

    with path.open("wb") as file:
        pl.DataFrame({c.name: writable(c) for c in frame}).write_csv(
            file, separator=separator
        )


def _typed(column: pl.Series) -> pl.Series:
    """Return text as numbers if they are written back as the very same text."""
    if column.dtype == pl.String and column.null_count() < len(column):
        for dtype in (pl.Int64, pl.Float64):
            numbers = column.cast(dtype, strict=False)
            same = column.eq_missing(as_text(numbers))
            if (same | column.eq_missing(numbers.cast(pl.String))).all():
                return numbers
    return column


def _write_parquet(frame: pl.DataFrame, path: Path, text_file: bool) -> None:
    with path.open("wb") as file:
        (
            pl.DataFrame({c.name: _typed(unnamed(c)) for c in frame})
            if text_file
            else frame
        ).write_parquet(file)


def _write_xlsx(frame: pl.DataFrame, path: Path, text_file: bool) -> None:
    """Write cell by cell, so that no text can turn into a formula, link or number."""
    import xlsxwriter

    mark = (text_file and table_decimal(frame)) or "."
    # A spreadsheet shows these as they were typed, and keeps 15 digits.
    exact = re.compile(
        rf"(?=.{{1,15}}$)(?!-0$)-?(?:0|[1-9][0-9]*)(?:[{mark}]([0-9]+))?"
    )
    with path.open("wb") as file, xlsxwriter.Workbook(file) as book:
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
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for its own markup, and not escape it.
                sheet.write_rich_string(row, place, text[:1], text[1:2], text[2:])
            else:
                sheet.write_string(row, place, text, look)

        def write(row: int, place: int, value: Any) -> None:
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif isinstance(value, float) and math.isfinite(value):
                sheet.write_number(row, place, value)
            elif isinstance(value, date | time) and _fits_a_workbook(value):
                sheet.write_datetime(
                    row, place, value, style(_TIME_FORMATS[type(value)])
                )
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
            values = as_text(column) if column.dtype == pl.Float32 else column
            for row, value in enumerate(values.to_list(), 1):
                if value is not None:
                    write(row, place, value)
        sheet.freeze_panes(1, 0)


def _fits_a_workbook(value: date | time) -> bool:
    return (
        getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    )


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
    match suffix.lower():
        case ".xlsx":
            _write_xlsx(frame, path, text_file)
        case ".parquet":
            _write_parquet(frame, path, text_file)
        case text:
            _write_text(frame, path, "\t" if text == ".tsv" else ",")
