"""Look through a workbook for what Calamine does not tell, before it is loaded.

A small file can be huge once read: the reader fills the space between cells that lie
far apart, and copies a shared string into every cell that refers to it. The XML is
searched with patterns, because a parser would take minutes over such a file. No
reader does these checks, nor tells which rows are hidden.
"""

import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._io.limits import check_bytes, check_shape, most_bytes

#: What Calamine sets aside for each cell of a sheet, filled or not.
_CELL_BYTES = 32

_PREFIX = rb"<(?:[\w.-]+:)?"
_CELL = re.compile(
    rb"""[<:]c\s(?:[^<>]*?\s)?r\s*=\s*["']([A-Za-z]{1,7})(\d{1,12})["'][^<>]*(?<!/)>"""
)
_ROW = re.compile(_PREFIX + rb"row(?=[\s/>])")
_ROW_NUMBER = re.compile(rb"""[<:]row\s(?:[^<>]*?\s)?r\s*=\s*["'](\d{1,12})""")
_SHARED = re.compile(
    rb"""\st\s*=\s*["']s["'][^<>]*>\s*(?:<f[^v]{0,200})?<(?:\w+:)?v>\s*(\d{1,9})"""
)
_STRING = re.compile(_PREFIX + rb"si[\s/>]")
_HIDDEN = re.compile(rb"""[<:]row(\s[^<>]*?hidden=["'](?:1|true)["'][^<>]*)""")
_MERGED = re.compile(rb"""[<:]mergeCell\s+ref=["'][A-Z]+(\d{1,9})""")
_ODS_TAG = re.compile(
    rb"<(?:table:(table|table-row|(?:covered-)?table-cell)|text:(s))(\s[^<>]*|/?)>"
)


@dataclass
class Sheet:
    """The extent of a sheet, and the rows, from 1, that do not show what they hold."""

    n_rows: int = 0
    n_columns: int = 0
    n_text_bytes: int = 0
    #: The first row of each block of merged cells.
    merged: list[int] = field(default_factory=list)
    hidden: list[int] = field(default_factory=list)

    def reach(self, row: int, column: int) -> None:
        """Extend the sheet to a filled cell."""
        self.n_rows, self.n_columns = max(self.n_rows, row), max(self.n_columns, column)


#: Each sheet's extent, the names of the visible ones, and a reader of a sheet's rows.
Workbook = tuple[dict[str, Sheet], Collection[str], Callable[[str], list[list[Any]]]]


def check_sheets(sheets: list[Sheet], file_size: int) -> None:
    """Raise if these sheets, which may all be loaded, are beyond the limits."""
    check_bytes(sum(sheet.n_text_bytes for sheet in sheets), file_size)
    n_cells = sum(sheet.n_rows * sheet.n_columns for sheet in sheets)
    if n_cells > (limit := most_bytes(file_size) // _CELL_BYTES):
        largest = max(sheets, key=lambda sheet: sheet.n_rows * sheet.n_columns)
        raise InputError(
            f"A sheet reaches to row {largest.n_rows:,} and column "
            f"{largest.n_columns:,}, and the limit for a workbook of this size is "
            f"{limit:,} cells, filled or not. Delete any stray cell far from the table."
        )
    for sheet in sheets[-1:]:
        check_shape(sheet.n_rows, sheet.n_columns)


def _attribute(tag: bytes, name: bytes) -> bytes:
    match = re.search(rb"[\s:]" + name + rb"""\s*=\s*(["'])(.*?)\1""", tag)
    return match[2] if match else b""


def _number(tag: bytes, name: bytes, default: int) -> int:
    digits = _attribute(tag, name).strip(b" +") if name in tag else b""
    return int(digits[:20]) if digits.isdigit() else default


def _name(tag: bytes) -> str:
    return unescape(_attribute(tag, b"name").decode(errors="replace"))


def _chunks(archive: zipfile.ZipFile, name: str, ending: bytes) -> Iterator[bytes]:
    """Yield a member in pieces that end where a cell does."""
    with archive.open(name) as member:
        rest = b""
        while chunk := member.read(2**22):
            whole, end, rest = (rest + chunk).rpartition(ending)
            if not end:
                whole, end, rest = rest.rpartition(b">")
            yield whole + end
            rest = rest[-(2**20) :]
        yield rest


def _column_number(letters: bytes) -> int:
    codes = reversed(letters.upper())
    return sum((code - 64) * 26**place for place, code in enumerate(codes))


def _follow_cells(chunk: bytes, row: int, column: int) -> tuple[int, int, int]:
    """Bound where cells lie that lack an address, and so follow the one before.

    Takes the row and column reached so far. Returns them, and the widest row.
    """
    rows = pl.Series(_ROW.split(chunk), dtype=pl.Binary).cast(pl.String, strict=False)
    widths = rows.str.count_matches(r"<(?:[\w.-]+:)?c[\s/>]").fill_null(0).to_list()
    widths[0] += column
    numbers = list(map(int, _ROW_NUMBER.findall(chunk)))
    return max([row, *numbers]) + len(rows) - 1 - len(numbers), widths[-1], max(widths)


def _xlsx_sheet(chunks: Iterator[bytes], lengths: np.ndarray, file_size: int) -> Sheet:
    sheet, row, column, last_named = Sheet(), 0, 0, 0
    for chunk in chunks:
        if cells := _CELL.findall(chunk):
            columns, rows = map(set, zip(*cells, strict=True))
            last_named = max(last_named, *map(_column_number, columns))
            sheet.reach(max(map(int, rows)), last_named)
        if len(cells) < len(re.findall(rb"</(?:\w+:)?c>", chunk)):
            row, column, widest = _follow_cells(chunk, max(row, sheet.n_rows), column)
            sheet.reach(row, last_named + widest)
        used = np.array(list(map(int, _SHARED.findall(chunk))), np.intp)
        sheet.n_text_bytes += int(lengths.take(used, mode="clip").sum())
        check_sheets([sheet], file_size)
        if b"hidden=" in chunk:
            sheet.hidden += (_number(tag, b"r", 0) for tag in _HIDDEN.findall(chunk))
        if b"mergeCell" in chunk:
            sheet.merged += map(int, _MERGED.findall(chunk))
    return sheet


def survey_xlsx(path: Path) -> dict[str, Sheet]:
    """Return the sheets by name, or raise if they are beyond the limits."""
    with zipfile.ZipFile(path) as archive:
        members = {name.lower(): name for name in archive.namelist()}

        def content(name: str) -> bytes:
            return archive.read(members[name]) if name in members else b""

        strings = content("xl/sharedstrings.xml")
        starts = np.fromiter((m.start() for m in _STRING.finditer(strings)), np.int64)
        # The reader sets aside room for as many strings as the file claims to have.
        claims = re.findall(rb"""uniqueCount\s*=\s*["']\W*(\d{1,30})""", strings)
        if max(map(int, claims), default=0) > len(starts) + 2**20:
            raise InputError("The workbook is damaged: it lacks most of its texts.")
        lengths = np.diff(starts if len(starts) else [0], append=len(strings))
        links = re.findall(
            rb"Relationship\s[^<>]*", content("xl/_rels/workbook.xml.rels")
        )
        targets = {_attribute(tag, b"Id"): _attribute(tag, b"Target") for tag in links}
        sheets: dict[str, Sheet] = {}
        for tag in re.findall(_PREFIX + rb"sheet\s[^<>]*", content("xl/workbook.xml")):
            target = targets.pop(_attribute(tag, b"id"), b"").decode(errors="replace")
            member = "xl/" + unescape(target).lower().lstrip("/").removeprefix("xl/")
            if member not in members:
                raise InputError("A sheet is missing; the workbook is damaged.")
            chunks = _chunks(archive, members.pop(member), b"c>")
            sheets[_name(tag)] = _xlsx_sheet(chunks, lengths, path.stat().st_size)
            check_sheets(list(sheets.values()), path.stat().st_size)
    return sheets


def survey_ods(path: Path) -> dict[str, Sheet]:
    """Do as `survey_xlsx`, where a row or a cell may stand for many like it."""
    names, sheets = [""], [Sheet()]
    row = column = 0
    height = width = 1
    with zipfile.ZipFile(path) as archive:
        if b"spreadsheet" not in archive.read("mimetype"):
            raise InputError("The file is an office document, but no spreadsheet.")
        for chunk in _chunks(archive, "content.xml", b"-cell>"):
            start = 0
            for match in _ODS_TAG.finditer(chunk):
                kind, spaces, tag = match.groups()
                sheet = sheets[-1]
                # All since the last tag may be the text of the cell that it opened.
                sheet.n_text_bytes += height * width * max(0, match.start() - start)
                start = match.end()
                if spaces:
                    sheet.n_text_bytes += height * width * _number(tag, b"c", 1)
                elif kind == b"table":
                    names.append(_name(tag))
                    sheets.append(Sheet())
                    row = width = 0
                elif kind == b"table-row":
                    height = _number(tag, b"number-rows-repeated", 1)
                    if _attribute(tag, b"visibility") in (b"collapse", b"filter"):
                        sheet.hidden.append(row + 1)
                    row, column, width = row + height, 0, 0
                else:
                    width = _number(tag, b"number-columns-repeated", 1)
                    column += width
                    if b"-spanned" in tag:
                        sheet.merged.append(row)
                    if b"value" in tag or b"formula" in tag:
                        sheet.reach(row, column)
                        sheet.n_text_bytes += height * width * len(tag)
                    else:
                        width = 0
            check_sheets(sheets, path.stat().st_size)
    return dict(zip(names, sheets, strict=True))
