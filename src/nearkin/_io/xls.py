"""Open an old .xls workbook.

Calamine reads xls too, but sets aside whatever memory the file's own counts ask for,
and so one damaged byte can end the process.
"""

import io
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import time, timedelta
from pathlib import Path
from typing import Any

import xlrd

from nearkin._core.errors import InputError
from nearkin._core.wording import first_line
from nearkin._io.cells import ErrorCell
from nearkin._io.workbook_survey import Sheet, Workbook, check_sheets

_DAMAGE = (
    *(xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError),
)


def _surveyed(grid: Any) -> Sheet:
    sheet = Sheet(
        merged=[block[0] + 1 for block in grid.merged_cells],
        hidden=[i + 1 for i, row in grid.rowinfo_map.items() if row.hidden],
    )
    for row in range(grid.nrows):
        values = grid.row_values(row)
        if values.count("") < len(values):
            sheet.reach(row + 1, len(values))
            sheet.n_text_bytes += sum(len(v) for v in values if type(v) is str)
    return sheet


def _value(cell: Any, book: Any) -> Any:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return ErrorCell(xlrd.error_text_from_code[cell.value])
    if cell.ctype != xlrd.XL_CELL_DATE or not abs(cell.value) < 2_900_000:
        is_nan = cell.ctype != xlrd.XL_CELL_TEXT and math.isnan(cell.value or 0)
        return None if is_nan else cell.value
    # Only its format tells a duration from a date.
    pattern = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
    if cell.value < 0 or re.search(r"(?i)\[[hms]+\]", pattern or ""):
        return timedelta(milliseconds=round(cell.value * 86_400_000))
    moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
    if cell.value < 1:
        return moment.time()
    return moment.date() if moment.time() == time() else moment


@contextmanager
def open_xls(path: Path) -> Iterator[Workbook]:
    """Yield the workbook, once its sheets are known to be within the limits."""

    def rows_of(name: str) -> list[list[Any]]:
        grid = book.sheet_by_name(name)
        rows = map(grid.row, range(sheets[name].n_rows))
        width = sheets[name].n_columns
        return [[_value(cell, book) for cell in row[:width]] for row in rows]

    sheets, visible = dict[str, Sheet](), set[str]()
    try:
        with xlrd.open_workbook(
            file_contents=path.read_bytes(),
            logfile=io.StringIO(),
            on_demand=True,
            ragged_rows=True,
            formatting_info=True,
        ) as book:
            for grid in book:
                sheets[grid.name] = _surveyed(grid)
                check_sheets(list(sheets.values()), path.stat().st_size)
                if not grid.visibility:
                    visible.add(grid.name)
            yield sheets, visible, rows_of
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            "This is a workbook with a password, a damaged old .xls one, or another "
            f"kind of office file ({first_line(error)}). Save it as .xlsx or .csv "
            "without a password."
        ) from error
