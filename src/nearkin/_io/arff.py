"""Read Weka's ARFF, dense or sparse.

SciPy's reader handles neither string attributes nor sparse rows, and does not keep
cells as they were typed.
"""

import re

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._io.delimited import (
    check_widths,
    name_columns,
    split_cells,
    split_lines,
    unused_character,
)
from nearkin._io.limits import check_bytes, check_shape
from nearkin._io.table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|[,\t])((?: *\d+ +)? *(?:{_QUOTED}) *|[^,\t]*)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
#: A quote opens a value only at its start, so that the one in O'Brien does not.
_UP_TO_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
_WEIGHT = re.compile(r"(?<=[,\s}])\{ *[0-9.eE+-]+ *\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
#: Java's letters for the parts of a date, longest first, and those of strftime.
_DATE_PARTS = {
    **{"yyyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m"},
    **{"M": "%m", "dd": "%d", "d": "%d", "DDD": "%j", "D": "%j", "EEEE": "%A"},
    **{"EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"},
    **{"m": "%M", "ss": "%S", "s": "%S", "SSS": "%3f", "a": "%p", "XXX": "%#z"},
    **{"XX": "%#z", "X": "%#z", "Z": "%#z", "%": "%%"},
}
#: Splitting a value in Python takes as long as reading this many bytes of plain text.
_VALUE_BYTES = 16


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


def _uncommented(line: str) -> str:
    match = _UP_TO_COMMENT.match(line) if "%" in line else None
    return match[0].rstrip() if match else line


def _values(text: str, expected: int | None = None) -> list[str]:
    """Split at commas and tabs, and also at spaces if that leaves too few values."""
    fields = _FIELD.findall(text)
    if len(fields) != expected and len(words := _WORD.findall(text)) == expected:
        fields = words
    return [_unquote(field) for field in fields]


def _declared_values(kind: str) -> list[str] | None:
    """Return the values of a nominal attribute, or None for another kind."""
    if not kind.startswith("{"):
        return None
    inner = kind[1:].rpartition("}")[0].strip()
    return _values(inner, None if "," in inner else len(_WORD.findall(inner)))


def _cells(line: str, zeros: list[str], number: int) -> list[str]:
    if not line.startswith("{"):
        return _values(line, len(zeros))
    cells = zeros.copy()
    for field in filter(str.strip, _FIELD.findall(line.strip("{}"))):
        index, _, value = field.strip().partition(" ")
        if not index.isdecimal() or len(index) > 9 or int(index) >= len(cells):
            raise InputError(
                f"Row {number:,} has the entry {quoted(field)}, but the attributes are "
                f"numbered from 0 to {len(cells) - 1}."
            )
        cells[int(index)] = _unquote(value)
    return cells


def _dates(cells: pl.Series, java_format: str) -> pl.Series:
    """Return dates in a declared format, or the cells if they do not all follow it."""
    pattern = re.sub(
        "|".join(["'[^']*'", *_DATE_PARTS]),
        lambda part: _DATE_PARTS.get(part[0]) or part[0][1:-1].replace("%", "%%"),
        java_format,
    )
    text = cells.replace("?", None)
    has_time = re.search("%[HI]", pattern)
    try:
        return text.str.strptime(pl.Datetime("us") if has_time else pl.Date, pattern)
    except (pl.exceptions.PolarsError, ValueError):
        return cells


def _as_declared(cells: pl.Series, kind: str) -> pl.Series:
    if (values := _declared_values(kind)) is not None:
        values = list(dict.fromkeys([*values, "?"]))
        # A file that departs from its declaration is read as leniently as a CSV file.
        return cells.cast(
            pl.Enum(values) if cells.is_in(values).all() else pl.Categorical
        )
    if date := re.fullmatch(r"date\s+(.+)", kind, re.IGNORECASE):
        return _dates(cells, _unquote(date[1]))
    return cells


def read_arff(text: str, file_size: int, notes: list[str]) -> Table:
    """Return the table in `text`, with nominal values and dates as declared."""
    check_bytes(_VALUE_BYTES * sum(map(text.count, ", \t")), file_size)
    lines = split_lines(text).str.strip_chars()
    used = np.flatnonzero(((lines != "") & ~lines.str.starts_with("%")).to_numpy())
    start = lines.str.contains(r"(?i)^@data\b").arg_true()
    if not len(start):
        raise InputError("The ARFF file has no @data line.")
    declared = [m for line in lines[: start[0]] if (m := _ATTRIBUTE.match(line))]
    kinds = [_uncommented(match[2]) for match in declared]
    rows = used[used > start[0]]
    if not declared or not len(rows):
        raise InputError("The ARFF file has no attributes or no data rows.")
    if any(kind.lower().startswith("relational") for kind in kinds):
        raise InputError("The ARFF file has relational attributes, which are no table.")
    check_shape(len(rows), len(kinds))
    data = lines.gather(rows).to_list()
    # A file that declares a value such as 50% without quotes cannot have comments.
    if any(kind.startswith("{") and "}" not in kind for kind in kinds):
        kinds = [match[2] for match in declared]
    else:
        data = list(map(_uncommented, data))
    bare = [
        _WEIGHT.sub("", line).rstrip(", \t") if line[-1:] == "}" else line
        for line in data
    ]
    if bare != data:
        notes.append("The rows have weights, which are not used or written out.")

    # What a sparse row leaves out is 0, or a nominal attribute's first value.
    zeros = [(_declared_values(kind) or ["0"])[0] for kind in kinds]
    n_sparse = sum(line.startswith("{") for line in bare)
    check_bytes(n_sparse * sum(len(zero) + 1 for zero in zeros), file_size)
    joint = unused_character(text)
    records = pl.Series(
        joint.join(_cells(line, zeros, row + 1))
        for row, line in zip(rows, bare, strict=True)
    )
    widths = records.str.count_matches(joint, literal=True).to_numpy() + 1
    check_widths(widths, len(kinds), rows + 1)
    columns = list(map(_as_declared, split_cells(records, joint, len(kinds)), kinds))
    cells = name_columns(columns, [_unquote(match[1]) for match in declared], notes)
    return Table(cells, rows + 1, "arff", tuple(notes), partial=bare != data)
