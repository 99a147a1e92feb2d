"""Read one sheet of an xlsx, xls or ods workbook."""

import logging
from datetime import time, timedelta
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, listed, quoted
from nearkin._io.cells import as_text, clock_text
from nearkin._io.delimited import name_columns
from nearkin._io.layout import LayoutOptions, blank_rows, find_layout
from nearkin._io.names import match_names
from nearkin._io.table import Table
from nearkin._io.workbook_survey import Sheet, survey_ods, survey_xlsx

_JOINT = "\x1f"

# It would print a line about every empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def _choose_sheet(
    book: fastexcel.ExcelReader, sheet: str | None, notes: list[str]
) -> str:
    names = book.sheet_names
    if sheet is not None:
        if match := match_names([sheet], names):
            return match[sheet]
        if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
            return names[int(sheet) - 1]
        raise InputError(
            f"There is no sheet {quoted(sheet)}, only {listed(names, 20)}."
        )
    if not names:
        raise InputError("The workbook has no sheet; it may be damaged.")
    if len(names) == 1:
        return names[0]

    def size(name: str) -> tuple[bool, int]:
        loaded = book.load_sheet(name, header_row=None, dtypes="string")
        n_cells = loaded.total_height * loaded.width
        return loaded.visible == "visible" and n_cells > 0, n_cells

    largest = max(names, key=size)
    notes.append(
        f"Read sheet {quoted(largest)}, the largest of {listed(names)} (`sheet`)."
    )
    return largest


def _narrowed(column: pl.Series) -> pl.Series:
    """Undo the widening of a workbook, which has only floats and moments in time."""
    if column.dtype == pl.Float64:
        if ((column == column.floor()) & (column.abs() < 2**53)).all():
            return column.cast(pl.Int64)
    elif column.dtype == pl.Datetime and (column.dt.time() == time()).all():
        return column.dt.date()
    return column


def _unrounded(words: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that are dropped when numbers are read as text."""
    rounded = (words.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return as_text(numbers).zip_with(rounded, words)


def _column(
    typed: pl.Series, words: pl.Series, numbers: pl.Series, spans: pl.Series
) -> pl.Series:
    """Return a column from its readings as one type, text, numbers and durations."""
    # A typed column would lose cells such as "NA" among its numbers.
    is_whole = typed.dtype != pl.String and typed.null_count() == words.null_count()
    # Times have no date, but are read as moments in the calendar's first days.
    longest = timedelta(1 if typed.dtype == pl.Datetime else 366)
    are_times = spans.count() > 0 and (spans.abs() < longest).all()
    if is_whole and typed.dtype == pl.Datetime and are_times:
        return typed.dt.time()
    if is_whole:
        return _narrowed(typed)
    text = _unrounded(words, numbers)
    if are_times or typed.dtype == pl.Duration:
        return clock_text(spans).fill_null(text)
    return text


def _note_what_is_not_shown(sheet: Sheet, rows: Index, notes: list[str]) -> None:
    if len(merged := rows[np.isin(rows, sheet.merged)]):
        notes.append(
            f"Cells are merged in row {listed(merged, 3, quote=False)}. Only the first "
            "cell of each block holds the value; the others are read as empty."
        )
    if len(hidden := rows[np.isin(rows, sheet.hidden)]):
        notes.append(
            f"Read {count(len(hidden), 'hidden row')} too: "
            f"{listed(hidden, 3, quote=False)}."
        )


def read_excel(
    path: Path, format: str, sheet: str | None, options: LayoutOptions, notes: list[str]
) -> Table:
    """Return the table on one sheet. Columns of one type keep it; others are text."""
    if format == "xls":
        from nearkin._io.xls import as_xlsx

        content, sheets = as_xlsx(path)
    else:
        sheets = survey_ods(path) if format == "ods" else survey_xlsx(path)
        content = path.read_bytes()
    # Given a path, the library would go by its extension.
    book = fastexcel.read_excel(content)
    sheet = _choose_sheet(book, sheet, notes)
    grid = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
    text = grid.to_polars()
    if text.is_empty():
        raise InputError(f"Sheet {quoted(sheet)} is empty.")
    cells = pl.all().fill_null("").str.replace_all(_JOINT, " ", literal=True)
    records = text.select(pl.concat_str(cells, separator=_JOINT)).to_series()
    blank = blank_rows(records, _JOINT)
    layout = find_layout(records, _JOINT, blank, options, notes)

    first, last = int(layout.rows[0]), int(layout.rows[-1])

    def body(dtype: "fastexcel.DType | None") -> pl.DataFrame:
        rows = book.load_sheet(
            sheet,
            header_row=None,
            skip_rows=first,
            n_rows=last - first + 1,
            schema_sample_rows=None,
            dtypes=dtype,
        )
        return rows.to_polars()[layout.rows - first]

    readings = body(None), text[layout.rows], body("float"), body("duration")
    columns = [_column(*cells) for cells in zip(*readings, strict=True)]
    frame = name_columns(columns, layout.names, notes)
    _note_what_is_not_shown(sheets.get(sheet, Sheet()), layout.rows + 1, notes)
    partial = layout.partial or len(book.sheet_names) > 1
    return Table(frame, layout.rows + 1, format, tuple(notes), partial=partial)
