"""Write a table in any format, with its cells as they came."""

import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import listed, quoted
from nearkin._io.cells import as_text, in_full, unnamed
from nearkin._io.dates import plain_dates
from nearkin._io.formats import UNTYPED
from nearkin._io.restore import Restorer
from nearkin._io.table import Table

#: Any table can be written with these. AnnData can also be written back as ``.h5ad``.
SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")

_XLSX_ROWS, _XLSX_COLUMNS = 2**20 - 1, 2**14
#: pandas counts periods from 1970 as NumPy does; these are their names for the units.
_PERIOD_UNITS = {"Y-DEC": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
#: Text that a spreadsheet would run, and such text behind any number of apostrophes.
_FORMULA = r"'*\s*[=+\-@]"
#: A sign before digits, or alone, makes no formula.
_HARMLESS = r"^'*\s*[+-][\d\s.,%:-]*(?:[eE][+-]?\d+)?$"


def _plain(column: pl.Series) -> pl.Series:
    """Return a column without its extension type, and pandas' periods as text."""
    dtype, cells = column.dtype, unnamed(column)
    if isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == "pandas.period":
        frequency = re.search(r'"freq": *"(.*?)"', dtype.ext_metadata() or "")
        if unit := frequency and _PERIOD_UNITS.get(frequency[1]):
            moments = cells.fill_null(0).to_numpy().astype(f"M8[{unit}]")
            cells = pl.Series(moments.astype(str)).set(cells.is_null(), None)
    return cells.alias(column.name)


def _is_formula(text: pl.Series) -> pl.Series:
    found = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_HARMLESS)
    return found.fill_null(False)


def _guarded(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return ("'" + text).zip_with(_is_formula(text), text)


def _with_text(frame: pl.DataFrame, change: Any) -> pl.DataFrame:
    """Apply `change` to the names of the columns and to those that hold text."""
    names = change(pl.Series(frame.columns, dtype=pl.String))
    columns = (change(unnamed(c)) if c.dtype == pl.String else c for c in frame)
    return pl.DataFrame(list(map(pl.Series.alias, columns, names)))


def without_formula_guards(frame: pl.DataFrame) -> pl.DataFrame:
    """Undo what `for_spreadsheet` did to the cells and names of a CSV or TSV file."""
    return _with_text(
        frame, lambda t: t.str.strip_prefix("'").zip_with(_is_formula(t), t)
    )


def spreadsheet_text(frame: pl.DataFrame) -> bytes:
    """Return a frame of numbers and text as CSV that a spreadsheet opens safely."""
    _write_text(frame, content := io.BytesIO(), ",", mark=False, guard=True)
    return content.getvalue()


def _write_text(
    frame: pl.DataFrame, file: BinaryIO, separator: str, *, mark: bool, guard: bool
) -> None:
    def writable(cells: pl.Series) -> pl.Series:
        plain = cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)
        return cells if plain else in_full(cells).alias(cells.name)

    frame = pl.DataFrame(list(map(writable, frame)))
    text = (_with_text(frame, _guarded) if guard else frame).write_csv(
        separator=separator
    )
    # Without the mark, Excel reads UTF-8 in the computer's own encoding.
    needs_mark = mark or (guard and not text.isascii())
    file.write(text.encode("utf-8-sig" if needs_mark else "utf-8"))


def _typed(column: pl.Series) -> pl.Series:
    """Return text as numbers if they are written back as the very same text."""
    if column.dtype == pl.String and column.null_count() < len(column):
        cells = unnamed(column)
        for dtype in (pl.Int64, pl.Float64):
            numbers = cells.cast(dtype, strict=False)
            same = cells.eq_missing(as_text(numbers))
            if (same | cells.eq_missing(numbers.cast(pl.String))).all():
                return numbers.alias(column.name)
    return column


def _json_values(cells: pl.Series) -> list[Any]:
    if cells.dtype.is_temporal():
        return in_full(cells).to_list()
    if not cells.dtype.is_float():
        return cells.to_list()
    # Through text, a 32-bit 0.1 gains no digits. JSON has no infinity.
    numbers = as_text(cells).cast(pl.Float64)
    return [x if x is None or math.isfinite(x) else str(x) for x in numbers]


def _write_jsonl(frame: pl.DataFrame, file: BinaryIO, restorer: Restorer) -> None:
    columns = [restorer.values(column, _json_values(column)) for column in frame]
    names = frame.columns
    for row in zip(*columns, strict=True):
        record = dict(zip(names, row, strict=True))
        line = json.dumps(record, ensure_ascii=False, default=str)
        # Half an emoji, as exports of tweets have, becomes JSON's own escape.
        file.write(f"{line}\n".encode(errors="backslashreplace"))


def _check_dates(frame: pl.DataFrame) -> None:
    """Refuse dates that Python cannot hold, such as a database's "infinity"."""
    first, last = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
    for column in frame:
        days = None if column.dtype == pl.Duration else plain_dates(unnamed(column))
        if days is not None and ((days < first) | (days >= last + 1)).any():
            raise InputError(
                f"Column {quoted(column.name)} has a date outside the years 1 to 9999. "
                "Write Parquet instead."
            )


def check_output(
    suffix: str, n_rows: int = 0, n_columns: int = 0, source: Table | None = None
) -> None:
    """Raise unless a table of this shape, from `source`, can have this extension."""
    if suffix.lower() not in (*SUFFIXES, ".h5ad"):
        raise InputError(
            f"The output's extension is {quoted(suffix)}; use one of "
            f"{listed(SUFFIXES)}, or '.h5ad' for AnnData."
        )
    if suffix.lower() == ".h5ad" and source and source.format not in ("h5ad", "zarr"):
        raise InputError(
            f"Only AnnData can be written as .h5ad. Use one of {listed(SUFFIXES)}."
        )
    if suffix.lower() == ".xlsx" and (n_rows > _XLSX_ROWS or n_columns > _XLSX_COLUMNS):
        raise InputError(
            f"An xlsx sheet holds {_XLSX_ROWS:,} rows and {_XLSX_COLUMNS:,} columns, "
            f"not {n_rows:,} and {n_columns:,}. Write CSV or Parquet instead."
        )


def write_table(
    frame: pl.DataFrame,
    path: Path,
    suffix: str,
    *,
    source: Table | None = None,
    rows: Index | None = None,
    for_spreadsheet: bool = False,
    choices: Mapping[str, Sequence[Any]] | None = None,
    links: Mapping[str, Sequence[Path | None]] | None = None,
    legend: Sequence[str] = (),
) -> None:
    """Write `frame` in the format of `suffix`.

    Parameters
    ----------
    source : Table, default=None
        The table that `frame` was made from. Cells that are still its own are written
        in the form that they came in.
    rows : ndarray, default=None
        The position in `source` of each row of `frame`; None means all of them.
    for_spreadsheet : bool, default=False
        Whether a CSV or TSV file is made to be opened in a spreadsheet. Text that would
        be a formula there then gets an apostrophe; see `without_formula_guards`.
    choices : dict of str to sequence, default=None
        In a workbook, what the cells of these columns offer in a drop-down list.
    links : dict of str to sequence, default=None
        In a workbook, the file that each cell of these columns opens.
    legend : sequence of str, default=()
        In a workbook, paragraphs to show in a box beside the table.
    """
    check_output(suffix := suffix.lower(), *frame.shape, source)
    restorer = Restorer.of(frame, source, rows)
    if suffix == ".h5ad":
        from nearkin._io.annotated import write_anndata

        if source is None or rows is not None:
            raise InputError("Only a whole AnnData table can be written as .h5ad.")
        write_anndata([c for c in frame if not restorer.is_unchanged(c)], source, path)
        return
    text_file = source is not None and source.format in UNTYPED
    if suffix != ".parquet":
        _check_dates(frame)
        frame = pl.DataFrame(list(map(_plain, restorer.with_zones(frame))))
    if text_file and suffix in (".parquet", ".jsonl"):
        frame = pl.DataFrame(list(map(_typed, frame)))
    # The libraries wrap a full disk's error in their own, so they write to memory.
    content = io.BytesIO()
    if suffix == ".xlsx":
        from nearkin._io.write_xlsx import write_xlsx

        write_xlsx(
            frame, content, restorer, text_file, choices or {}, links or {}, legend
        )
    elif suffix == ".parquet" and not restorer.has_types:
        frame.write_parquet(content)
    elif suffix == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(restorer.arrow(frame), content, compression="zstd")
    elif suffix == ".jsonl":
        _write_jsonl(frame, content, restorer)
    else:
        separator, mark = "\t" if suffix == ".tsv" else ",", restorer.origin.mark
        _write_text(frame, content, separator, mark=mark, guard=for_spreadsheet)
    try:
        path.write_bytes(content.getbuffer())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
