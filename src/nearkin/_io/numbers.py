"""Read numbers as people write them: "1,200.5", "1.200,5", "12 %", "<0.1"."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.wording import quoted
from nearkin._io.cells import unnamed


def _grammar(mark: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}'\u2019 ][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return rf"^[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?$"


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_BOUND = r"^[<>\u2264\u2265~\u2248]=? ?"
_CURRENCY = r"\p{Sc} ?"
_UNIT = r"[0-9] ?([%\u2030\u00b0\p{Sc}\p{L}][\p{L}/%\u00b0]{0,9}(?:/\p{L}+[23])?)$"


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column read as numbers, with NaN where it could not be."""

    values: Array
    #: The decimal mark that the cells prove, if they do.
    decimal: str | None = None
    #: What follows most of the numbers, such as "mg".
    unit: str | None = None
    #: How many cells were bounds such as "<0.1".
    n_bounds: int = 0
    #: A cell such as "1,200" that nothing settles.
    ambiguous: str | None = None


def _under(text: pl.Series, mark: str) -> pl.Series:
    group = "," if mark == "." else "."
    digits = text.str.replace_all(f"[{group}'\u2019 ]", "").str.replace(",", ".")
    invalid = ~text.str.contains(_GRAMMAR[mark]).fill_null(False)
    return digits.cast(pl.Float64, strict=False).set(invalid, None)


def guess_decimal(text: pl.Series) -> str | None:
    """Return the decimal mark of most of the cells that can be read only one way."""
    point, comma = (text.str.contains(_GRAMMAR[mark]) for mark in ".,")
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas else "." if points > commas else ","


def table_decimal(frame: pl.DataFrame) -> str | None:
    """Return the decimal mark of a table's text cells, judged on a sample."""
    text = [unnamed(column) for column in frame if column.dtype == pl.String]
    if not text:
        return None
    step = 1 + len(text) * frame.height // 100_000
    sample = pl.concat([column.gather_every(step) for column in text])
    return guess_decimal(sample.unique().str.strip_chars())


def plain_numbers(cells: pl.Series, decimal: str | None) -> Array | None:
    """Return the values of a column that needs no interpretation, else None."""
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64).to_numpy()
    if cells.dtype != pl.String:
        return None
    if decimal == ",":
        if cells.str.contains(".", literal=True).any():
            return None
        cells = cells.str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False)
    return values.to_numpy() if values.null_count() == cells.null_count() else None


def read_numbers(text: pl.Series, decimal: str | None, usual: str | None) -> Numbers:
    """Read tidy text as numbers.

    `decimal` is the mark that the user gave. Without it each cell is read in the only
    way it can be, else as its column is written, else with the `usual` mark.
    """
    distinct = text.drop_nulls().unique(maintain_order=True)
    bare = distinct.str.replace("\u2212", "-").str.replace(_BOUND, "")
    # Accountants write -5 as (5) or 5-.
    bare = bare.str.replace(r"^\((.*)\)$|^([0-9][0-9.,]*)-$", "-${1}${2}")
    bare = bare.str.replace(rf"^(-?){_CURRENCY}", "${1}")
    units = bare.str.extract(_UNIT).drop_nulls()
    unit = units.mode().sort()[0] if len(units) else None
    if unit is not None and 2 * (units == unit).sum() > len(distinct):
        bare = bare.str.strip_suffix(unit).str.strip_chars()
    else:
        unit = None

    proven = guess_decimal(bare)
    mark = decimal or proven or usual
    read, ambiguous = _under(bare, mark or "."), None
    if decimal is None:
        other = _under(bare, "." if mark == "," else ",")
        if mark is None:
            unsure = distinct.filter((read != other) & bare.str.contains(","))
            ambiguous = unsure[0] if len(unsure) else None
        read = read.fill_null(other)
    values = text.replace_strict(distinct, read, default=None, return_dtype=pl.Float64)
    bounds = distinct.filter(distinct.str.contains(_BOUND) & read.is_not_null())
    n_bounds = int(text.is_in(bounds.implode()).sum()) if len(bounds) else 0
    return Numbers(np.asarray(values.to_numpy()), proven, unit, n_bounds, ambiguous)


def ambiguous_number(column: str, cell: str) -> InputError:
    """Return the error for a comma that may mark decimals or thousands."""
    return InputError(
        f"In column {quoted(column)}, the comma in {quoted(cell)} may mark decimals or "
        "thousands. Set `decimal` to ',' for decimals or to '.' for thousands."
    )
