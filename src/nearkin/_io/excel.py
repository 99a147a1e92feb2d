"""Read one sheet of an xlsx, xls or ods workbook."""

from collections.abc import Collection
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, first_line, listed, quoted
from nearkin._io.cells import ErrorCell, column_of, mixed_columns, text_column
from nearkin._io.delimited import name_columns, named_span
from nearkin._io.formats import CHOICES_SHEET
from nearkin._io.layout import LayoutOptions, blank_rows, find_layout
from nearkin._io.names import match_names
from nearkin._io.table import Origin, Table
from nearkin._io.workbook_survey import Sheet, Workbook, survey_ods, survey_xlsx

_JOINT = "\x1f"


def _open(path: Path, format: str, stack: ExitStack) -> Workbook:
    if format == "xls":
        from nearkin._io.xls import open_xls

        return stack.enter_context(open_xls(path))
    surveyed = survey_ods(path) if format == "ods" else survey_xlsx(path)
    # Given a path, the library would go by its extension.
    with path.open("rb") as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    stack.enter_context(book)
    # The lists that nearkin's drop-downs offer are on a sheet that nobody sees.
    names = [name for name in book.sheet_names if name != CHOICES_SHEET]
    shown = calamine.SheetVisibleEnum.Visible
    return (
        {name: surveyed.get(name, Sheet()) for name in names},
        {sheet.name for sheet in book.sheets_metadata if sheet.visible == shown},
        lambda name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True, empty_as_none=True
        ),
    )


def _choose_sheet(
    sheets: dict[str, Sheet],
    visible: Collection[str],
    wanted: str | None,
    notes: list[str],
) -> str:
    names = list(sheets)
    if wanted is not None:
        if match := match_names([wanted], names):
            return match[wanted]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise InputError(
            f"There is no sheet {quoted(wanted)}, only {listed(names, 20)}."
        )
    if not names:
        raise InputError("The workbook has no sheet; it may be damaged.")

    def size(name: str) -> tuple[bool, int]:
        n_cells = sheets[name].n_rows * sheets[name].n_columns
        return name in visible and n_cells > 0, n_cells

    largest = max(names, key=size)
    if len(names) > 1:
        notes.append(
            f"Read sheet {quoted(largest)}, the largest of {listed(names)} (`sheet`)."
        )
    return largest


def _plain(value: Any) -> Any:
    """Undo the widening of a workbook, in which every number is a float."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if type(value) is calamine.CellError:
        return ErrorCell(value.value)
    return None if value == "" else value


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
    try:
        with ExitStack() as stack:
            sheets, visible, rows_of = _open(path, format, stack)
            sheet = _choose_sheet(sheets, visible, sheet, notes)
            grid = [list(map(_plain, cells)) for cells in zip_longest(*rows_of(sheet))]
    except calamine.CalamineError as error:
        raise InputError(
            f"The file is damaged or incomplete ({first_line(error)})."
        ) from error
    if not grid:
        raise InputError(f"Sheet {quoted(sheet)} is empty.")
    text = pl.DataFrame([text_column(c).alias(str(i)) for i, c in enumerate(grid)])
    cells = pl.all().fill_null("").str.replace_all(_JOINT, " ", literal=True)
    records = text.select(pl.concat_str(cells, separator=_JOINT)).to_series()
    layout = find_layout(records, _JOINT, blank_rows(records, _JOINT), options, notes)

    rows = layout.rows.tolist()
    grid = [[values[row] for row in rows] for values in grid]
    columns = list(map(column_of, grid))
    frame = name_columns(columns, layout.names, notes)
    mixed = mixed_columns(frame, grid[named_span(columns, layout.names)])
    _note_what_is_not_shown(sheets[sheet], layout.rows + 1, notes)
    return Table(
        frame,
        layout.rows + 1,
        format,
        tuple(notes),
        partial=layout.partial or len(sheets) > 1,
        sheet=sheet,
        origin=Origin(frame, mixed),
    )
