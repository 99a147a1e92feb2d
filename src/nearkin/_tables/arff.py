"""Read Weka's ARFF, dense or sparse.

SciPy's reader handles neither string attributes nor sparse rows, and does not keep
cells as they were typed.
"""

import re

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._tables.delimited import (
    check_widths,
    name_columns,
    split_cells,
    split_lines,
    unused_character,
)
from nearkin._tables.limits import check_shape
from nearkin._tables.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|[,\t])((?: *\d+ +)? *(?:{_QUOTED}) *|[^,\t]*)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def is_arff(text: str) -> bool:
    """Return whether `text` starts as an ARFF file does."""
    lines = (line.strip().lower() for line in text[: 2**20].splitlines())
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return first.startswith(("@relation", "@attribute"))


def _unquote(field: str) -> str:
    field = field.strip()
    if re.fullmatch(_QUOTED, field):
        return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), field[1:-1])
    return field


def _cells(line: str, zeros: list[str], number: int) -> list[str]:
    if not line.startswith("{"):
        return [_unquote(field) for field in _FIELD.findall(line)]
    cells = zeros.copy()
    for field in filter(str.strip, _FIELD.findall(line.strip("{}"))):
        index, _, value = field.strip().partition(" ")
        if not index.isdecimal() or int(index) >= len(cells):
            raise InputError(
                f"Row {number:,} has the entry {quoted(field)}, but the attributes are "
                f"numbered from 0 to {len(cells) - 1}."
            )
        cells[int(index)] = _unquote(value)
    return cells


def read_arff(text: str, notes: list[str]) -> Table:
    """Return the table in `text`. Nominal attributes become categorical columns."""
    lines = split_lines(text).str.strip_chars()
    used = np.flatnonzero(((lines != "") & ~lines.str.starts_with("%")).to_numpy())
    start = lines.str.contains(r"(?i)^@data\b").arg_true()
    if not len(start):
        raise InputError("The ARFF file has no @data line.")
    declared = [m for line in lines[: start[0]] if (m := _ATTRIBUTE.match(line))]
    kinds = [match[2] for match in declared]
    rows = used[used > start[0]]
    if not declared or not len(rows):
        raise InputError("The ARFF file has no attributes or no data rows.")
    if any(kind.lower().startswith("relational") for kind in kinds):
        raise InputError("The ARFF file has relational attributes, which are no table.")
    check_shape(len(rows), len(kinds))

    # What a sparse row leaves out is 0, or a nominal attribute's first value.
    zeros = [
        _unquote(_FIELD.findall(kind[1:].rpartition("}")[0])[0])
        if kind[0] == "{"
        else "0"
        for kind in kinds
    ]
    joint = unused_character(text)
    records = pl.Series(
        joint.join(_cells(line, zeros, row + 1))
        for row, line in zip(rows, lines.gather(rows), strict=True)
    )
    widths = records.str.count_matches(joint, literal=True).to_numpy() + 1
    check_widths(widths, len(kinds), rows + 1)
    columns = [
        column.cast(pl.Categorical) if kind[0] == "{" else column
        for column, kind in zip(
            split_cells(records, joint, len(kinds)), kinds, strict=True
        )
    ]
    cells = name_columns(columns, [_unquote(match[1]) for match in declared], notes)
    return Table(cells, rows + 1, "arff", tuple(notes))
