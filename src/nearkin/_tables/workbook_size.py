"""Measure what a workbook would take in memory, without loading it.

A small file can be huge once read: the reader fills the space between cells that lie
far apart, and copies a shared string into every cell that refers to it.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nearkin._tables.limits import check_bytes, check_shape

_CELL = re.compile(rb"""[<:]c\s(?:[^>]*?\s)?r=["']([A-Z]{1,7})(\d{1,9})["'][^>/]*>""")
_SHARED = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield a member in pieces that end where a cell does."""
    with archive.open(name) as member:
        rest = b""
        while chunk := member.read(2**22):
            whole, end, rest = (rest + chunk).rpartition(b"c>")
            yield whole + end
            rest = rest[-(2**20) :]


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters)))


def check_workbook(path: Path) -> None:
    """Raise if any sheet is beyond the limits."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        shared = [name for name in names if name.lower() == "xl/sharedstrings.xml"]
        strings = archive.read(shared[0]) if shared else b""
        starts = np.fromiter((m.start() for m in _STRING.finditer(strings)), np.int64)
        lengths = np.diff(starts if len(starts) else [0], append=len(strings))
        for name in (name for name in names if "worksheets/" in name.lower()):
            n_rows = n_columns = n_bytes = 0
            for chunk in _chunks(archive, name):
                cells = _CELL.findall(chunk)
                n_rows = max([n_rows, *(int(row) for _, row in cells)])
                n_columns = max(
                    [n_columns, *map(_column_number, {c for c, _ in cells})]
                )
                check_shape(n_rows, n_columns)
                used = np.array(list(map(int, _SHARED.findall(chunk))), np.intp)
                n_bytes += int(lengths.take(used, mode="clip").sum())
                check_bytes(n_bytes)
