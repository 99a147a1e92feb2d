"""Recognise a file's format, and read it."""

import csv
import errno
import gzip
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.validation import check_choice, check_count
from nearkin._core.wording import first_line
from nearkin._io import records
from nearkin._io.annotated import read_anndata
from nearkin._io.arff import is_arff, read_arff
from nearkin._io.arrays import read_npy, read_npz
from nearkin._io.decode import decode
from nearkin._io.delimited import read_delimited
from nearkin._io.folders import read_folder
from nearkin._io.formats import (
    FORMATS,
    TEXT_FORMATS,
    WORKBOOKS,
    binary_format,
    is_zarr,
    refuse_other_files,
)
from nearkin._io.frames import check_not_forked
from nearkin._io.layout import LayoutOptions
from nearkin._io.libsvm import is_libsvm, read_libsvm
from nearkin._io.limits import MAX_LINE_BYTES, check_bytes, check_shape
from nearkin._io.table import Table
from nearkin._io.transpose import transposed

_READERS = {
    "arff": read_arff,
    "libsvm": read_libsvm,
    "jsonl": records.read_jsonl,
    "ris": records.read_ris,
}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, csv.Error),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


@contextmanager
def _seekable(path: Path) -> Iterator[Path]:
    """Yield `path`, or a copy of its content if it is a pipe."""
    if path.is_file() or path.is_dir():
        yield path
        return
    with path.open("rb") as pipe, tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "table")).open("wb") as file:
            while chunk := pipe.read(2**24):
                check_bytes(file.tell() + len(chunk))
                file.write(chunk)
        yield copy


def _text_bytes(path: Path, *, is_declared: bool) -> bytes:
    """Return the content, unpacked if it is gzipped, stopping at the limits."""
    check_bytes(file_size := path.stat().st_size)
    chunks: list[bytes] = []
    size = n_lines = line_start = 0
    with path.open("rb") as file:
        source = gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # noqa: SIM115
        while chunk := source.read(2**20):
            if not (chunks or is_declared):
                refuse_other_files(chunk[:4096])
            if (end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
                line_start = size + end
            size, n_lines = size + len(chunk), n_lines + chunk.count(b"\n")
            check_bytes(size, file_size)
            check_shape(n_lines - 1, 1)
            if size - line_start > MAX_LINE_BYTES:
                raise InputError(
                    f"Line {n_lines + 1:,} is longer than the limit of "
                    f"{MAX_LINE_BYTES:,} bytes."
                )
            chunks.append(chunk)
    return b"".join(chunks)


def _read_binary(
    path: Path, format: str, sheet: str | None, options: LayoutOptions, notes: list[str]
) -> Table:
    if format in WORKBOOKS:
        from nearkin._io.excel import read_excel

        return read_excel(path, format, sheet, options, notes)
    if format == "parquet":
        from nearkin._io.parquet import read_parquet

        return read_parquet(path, notes)
    if format in ("npy", "npz"):
        return (read_npy if format == "npy" else read_npz)(path, notes)
    return read_anndata(path, format, sheet, notes)


def _text_format(text: str, name: str, separator: str | None) -> str:
    if is_arff(text):
        return "arff"
    if separator:
        return "csv"
    if records.is_jsonl(text):
        return "jsonl"
    if records.is_ris(text):
        return "ris"
    if is_libsvm(text):
        return "libsvm"
    # Only the name tells lines of text from a table whose one column has a long name.
    is_table = name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    return "lines" if not is_table and records.is_lines(text) else "csv"


def read_table(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    data_rows: tuple[int | None, int | None] | None = None,
    pad_rows: bool = False,
    transpose: bool = False,
) -> Table:
    """Read a table from a text file, a workbook, Parquet, NumPy, AnnData or a folder.

    Whatever is left as None is worked out from the file's content, and reported in
    the table's ``notes``.

    Parameters
    ----------
    path : str or path-like
        The file. Text may be gzipped. A folder of pictures gives the columns ``image``,
        their paths, and ``class``, the names of their subfolders.
    format : str, default=None
        "csv", which stands for all text with separated cells, "xlsx", "xls", "ods",
        "parquet", "jsonl", "ris", "lines" (one text on each line), "arff", "libsvm",
        "npy", "npz", "h5ad" or "zarr".
    sheet : str, default=None
        A workbook's sheet, by name or by number from 1. None takes the largest. For
        AnnData, a layer or an ``obsm`` matrix to read in place of ``X``.
    encoding : str, default=None
        The text's encoding, such as "cp1250".
    separator : str, default=None
        The character between cells, or "tab", or "space" for runs of spaces.
    header_row : int, default=None
        The row with the column names, counting from 1; 0 if there is none.
    data_rows : tuple of (int or None, int or None), default=None
        The first and last row of data, counting from 1. An end that is given is
        not searched for units or footers.
    pad_rows : bool, default=False
        Whether short rows get empty cells at their end, and not an error.
    transpose : bool, default=False
        Whether the file has a column for each sample. Its first column then names the
        columns, and its header becomes a first column of sample names.

    Returns
    -------
    Table
        The cells as they were typed.

    Raises
    ------
    ValueError
        If the file is damaged, ragged, empty or beyond the size limits.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from nearkin.tables import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "plants.csv")
    ...     _ = path.write_text("code;height;kind\\n007;1,5;fern\\n008;20,5;\\n")
    ...     table = read_table(path)
    >>> table.cells.rows()
    [('007', '1,5', 'fern'), ('008', '20,5', None)]
    >>> table.notes
    ('Cells are separated by semicolons (`separator`).',)
    """
    check_not_forked()
    check_choice("format", format, (None, *FORMATS))
    if header_row is not None:
        check_count("header_row", header_row, 0)
    for end in data_rows or ():
        if end is not None:
            check_count("data_rows", end)
    path, options = Path(path), LayoutOptions(header_row, data_rows, transpose)
    notes: list[str] = []
    try:
        if path.is_dir() and not is_zarr(path):
            return read_folder(path)
        with _seekable(path) as source:
            found = binary_format(source)
            if format not in (None, found) and (found or format not in TEXT_FORMATS):
                raise InputError(
                    f"`format` is {format}, but the file is {found or 'text'}."
                )
            if found is not None:
                sheet = None if sheet is None else str(sheet)
                table = _read_binary(source, found, sheet, options, notes)
            else:
                data = _text_bytes(source, is_declared=format is not None)
                text, is_guessed, mark = decode(data, encoding, notes)
                format = format or _text_format(text, path.name, separator)
                if format == "csv":
                    table = read_delimited(text, separator, options, pad_rows, notes)
                elif format == "lines":
                    table = records.read_lines(text, header_row, notes)
                else:
                    table = _READERS[format](text, source.stat().st_size, notes)
                # After a wrong guess, only the file itself still has the right letters.
                table = replace(
                    table,
                    partial=table.partial or is_guessed,
                    origin=replace(table.origin, mark=mark),
                )
        if table.cells.is_empty():
            raise InputError("The table has no data rows.")
        table = transposed(table) if transpose else table
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise  # Absent or forbidden; a damaged archive makes invalid seeks.
        raise InputError(
            f"{path.name}: The file is damaged or incomplete ({first_line(error)})."
        ) from error
    except ValueError as error:
        raise InputError(f"{path.name}: {error}") from None
    return replace(table, path=path)
