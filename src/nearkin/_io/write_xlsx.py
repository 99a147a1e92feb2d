"""Write a workbook cell by cell, so that no text turns into a formula or a number."""

import io
import math
import re
import zipfile
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._io.cells import ErrorCell, as_text, in_full, text_of, unnamed
from nearkin._io.formats import CHOICES_SHEET
from nearkin._io.numbers import table_decimal
from nearkin._io.restore import Restorer

#: Excel counts in UTF-16, where an emoji is two.
_MOST_CHARACTERS = 2**15 - 1
_MOST_LINKS = 65_530
#: A box of text is so many pixels wide, which is enough for so many letters.
_BOX_WIDTH, _LETTERS_A_LINE, _LINE_HEIGHT = 440, 60, 20
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class _EveryDigit(float):
    """XlsxWriter prints 16 digits, and some floats need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def _has_versions(cells: pl.Series) -> bool:
    """Return whether cells such as 1.10 and 1.1 would be equal as numbers."""
    text = as_text(cells).unique().str.replace(",", ".")
    padded = text.filter(text.str.contains(r"^-?[0-9]+\.[0-9]*0$"))
    bare = padded.str.replace(r"\.?0+$", "")
    return bare.is_in(text.implode()).any() or bare.is_duplicated().any()


def _values(cells: pl.Series) -> list[Any]:
    """Return Python's values, or text where those would have fewer digits."""
    if cells.dtype == pl.Float32:
        return as_text(cells).cast(pl.Float64).to_list()
    has_nanoseconds = (
        cells.dtype == pl.Time or getattr(cells.dtype, "time_unit", None) == "ns"
    ) and (cells.to_physical() % 1000 != 0).any()
    return (in_full(cells) if has_nanoseconds else cells).to_list()


def _time_format(value: Any) -> str | None:
    """Return a workbook's format for a date or a time, or None if it cannot hold it."""
    if type(value) not in _TIME_FORMATS or getattr(value, "tzinfo", None):
        return None
    fraction = getattr(value, "microsecond", getattr(value, "microseconds", 0))
    is_early = getattr(value, "year", 1900) < 1900 or getattr(value, "days", 0) < 0
    if is_early or fraction % 1000:
        return None
    return _TIME_FORMATS[type(value)] + (".000" if fraction else "")


class _Sheet:
    """Writes any value to a sheet as the kind of cell that shows it unchanged."""

    def __init__(
        self, book: Any, title: str | None, names: Sequence[str], decimal: str
    ) -> None:
        self.cells = book.add_worksheet(title)
        self.has_errors, self._names = False, names
        self._style = cache(lambda pattern: book.add_format({"num_format": pattern}))
        # A spreadsheet shows these as they were typed, and keeps 15 digits.
        self._exact = re.compile(
            rf"(?=.{{1,15}}$)(?!-0$)-?(?:0|[1-9][0-9]*)(?:[{decimal}]([0-9]+))?"
        )

    def text(self, row: int, place: int, text: str, look: Any = None) -> None:
        if len(text.encode("utf-16-le", "replace")) > 2 * _MOST_CHARACTERS:
            raise InputError(
                f"A cell in column {quoted(self._names[place])} has more than the "
                f"{_MOST_CHARACTERS:,} characters that xlsx holds, where an emoji "
                "counts twice. Write CSV instead."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and not escape it.
            self.cells.write_rich_string(row, place, text[:1], text[1:2], text[2:])
        else:
            self.cells.write_string(row, place, text, look)

    def value(self, row: int, place: int, value: Any, *, as_number: bool) -> None:
        """Write `value`; `as_number` tells that text such as "5" is a number."""
        if isinstance(value, bool):
            self.cells.write_boolean(row, place, value)
        elif isinstance(value, float) and not math.isinf(value):
            if not math.isnan(value):
                self.cells.write_number(row, place, _EveryDigit(value))
        elif isinstance(value, ErrorCell):
            self.cells.write_formula(row, place, "#N/A", None, str(value))
            self.has_errors = True
        elif isinstance(value, str) and not as_number:
            self.text(row, place, text_of(value))
        elif pattern := _time_format(value):
            if type(value) is datetime and value < datetime(1900, 1, 2):
                value -= datetime(1899, 12, 31)  # XlsxWriter would drop this one day.
            self.cells.write_datetime(row, place, value, self._style(pattern))
        elif match := self._exact.fullmatch(text := text_of(value)):
            zeros = match[1] and match[1].endswith("0")
            look = self._style("0." + "0" * len(match[1])) if zeros else None
            self.cells.write_number(row, place, float(text.replace(",", ".")), look)
        else:
            self.text(row, place, text)


def _offer(book: Any, sheet: _Sheet, choices: dict[int, Any], n_rows: int) -> None:
    """Give columns a drop-down list, which does not forbid other values."""
    # A list in the rule itself would be limited to 255 characters, with no commas.
    lists = _Sheet(book, CHOICES_SHEET, ["choices"] * len(choices), ".")
    lists.cells.very_hidden()
    for own, (place, values) in enumerate(choices.items()):
        for row, value in enumerate(values):
            lists.value(row, own, value, as_number=False)
        cells = xlsxwriter.utility.xl_range_abs(0, own, len(values) - 1, own)
        rule = {"validate": "list", "source": f"={CHOICES_SHEET}!{cells}"}
        sheet.cells.data_validation(1, place, n_rows, place, rule | {"show_error": 0})


def _explain(sheet: _Sheet, place: int, legend: Sequence[str]) -> None:
    """Put paragraphs in a box to the right, where no reader takes them for cells."""
    n_lines = sum(2 + len(paragraph) // _LETTERS_A_LINE for paragraph in legend)
    size = {"width": _BOX_WIDTH, "height": _LINE_HEIGHT * (n_lines + 1), "x_offset": 12}
    sheet.cells.insert_textbox(1, place, "\n\n".join(legend), size)


def _without_formulas(workbook: io.BytesIO, file: BinaryIO) -> None:
    """Leave only the value of error cells, which XlsxWriter gives a formula."""
    with (
        zipfile.ZipFile(workbook) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for member in old.infolist():
            new.writestr(member, old.read(member).replace(b"<f>#N/A</f>", b""))


def write_xlsx(
    frame: pl.DataFrame,
    file: BinaryIO,
    restorer: Restorer,
    text_file: bool,
    choices: Mapping[str, Sequence[Any]],
    links: Mapping[str, Sequence[Path | None]],
    legend: Sequence[str],
) -> None:
    """Write `frame` on one sheet; `write_table` describes the arguments."""
    names, content = frame.columns, io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = _Sheet(book, None, names, (text_file and table_decimal(frame)) or ".")
        bold, n_links = book.add_format({"bold": True}), 0
        for place, column in enumerate(frame):
            sheet.text(0, place, column.name, bold)
            sheet.cells.set_column(place, place, min(40, max(11, len(column.name) + 3)))
            as_number = text_file and not _has_versions(column)
            values = restorer.values(column, _values(unnamed(column)))
            targets = links.get(column.name) or [None] * len(values)
            for row, (value, target) in enumerate(zip(values, targets, strict=True), 1):
                if target is not None and n_links < _MOST_LINKS:
                    n_links += 1
                    address, text = Path(target).resolve().as_uri(), Path(target).name
                    sheet.cells.write_url(row, place, address)
                    text = text if value is None else text_of(value)
                    sheet.text(row, place, text, book.get_default_url_format())
                elif value is not None:
                    sheet.value(row, place, value, as_number=as_number)
        sheet.cells.freeze_panes(1, 0)
        offered = {
            names.index(k): values for k, values in choices.items() if len(values)
        }
        if offered and len(frame):
            _offer(book, sheet, offered, len(frame))
        if legend:
            _explain(sheet, len(names), legend)
    if sheet.has_errors:
        _without_formulas(content, file)
    else:
        file.write(content.getbuffer())
