"""Turn an old .xls workbook into xlsx, so that both are read in one way.

fastexcel reads xls too, but sets aside whatever memory the file's own counts ask for,
and so one damaged byte can end the process.
"""

import io
import math
import struct
from pathlib import Path
from typing import Any

import xlrd
import xlsxwriter

from nearkin._core.errors import InputError
from nearkin._core.wording import first_line
from nearkin._io.workbook_survey import Sheet, check_sheets
from nearkin._io.write import write_string

_DAMAGE = (
    *(xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError),
    *(LookupError, ValueError, TypeError, AttributeError, ArithmeticError),
    xlsxwriter.exceptions.XlsxInputError,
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


def _copy(grid: Any, n_rows: int, book: Any) -> None:
    copy, looks = book.add_worksheet(grid.name), {}
    if grid.visibility:
        copy.hide()
    else:
        copy.activate()
    for row in range(n_rows):
        for column, kind in enumerate(grid.row_types(row)):
            value = grid.cell_value(row, column)
            if kind == xlrd.XL_CELL_TEXT:
                write_string(copy, row, column, value)
            elif kind == xlrd.XL_CELL_BOOLEAN:
                copy.write_boolean(row, column, value)
            elif kind == xlrd.XL_CELL_NUMBER and math.isfinite(value):
                copy.write_number(row, column, value)
            elif kind == xlrd.XL_CELL_DATE:
                # Only its format tells a duration from a date.
                key = grid.book.xf_list[grid.cell_xf_index(row, column)].format_key
                if key not in looks:
                    pattern = grid.book.format_map[key].format_str or "yyyy-mm-dd"
                    looks[key] = book.add_format({"num_format": pattern})
                copy.write_number(row, column, value, looks[key])


def as_xlsx(path: Path) -> tuple[bytes, dict[str, Sheet]]:
    """Return the workbook's values as xlsx, and its sheets by name."""
    content, sheets = io.BytesIO(), {}
    try:
        old = xlrd.open_workbook(
            file_contents=path.read_bytes(),
            logfile=io.StringIO(),
            on_demand=True,
            ragged_rows=True,
            formatting_info=True,
        )
        options = {"in_memory": True, "date_1904": bool(old.datemode)}
        with old, xlsxwriter.Workbook(content, options) as book:
            for place in range(old.nsheets):
                grid = old.sheet_by_index(place)
                sheets[grid.name] = _surveyed(grid)
                check_sheets(list(sheets.values()), path.stat().st_size)
                _copy(grid, sheets[grid.name].n_rows, book)
                old.unload_sheet(place)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            "This is a workbook with a password, a damaged old .xls one, or another "
            f"kind of office file ({first_line(error)}). Save it as .xlsx or .csv "
            "without a password."
        ) from error
    return content.getvalue(), sheets
