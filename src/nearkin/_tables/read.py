"""Recognise a file's format, and read it."""

import errno
import gzip
import os
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.validation import check_choice, check_count
from nearkin._core.wording import first_line
from nearkin._tables.arff import is_arff, read_arff
from nearkin._tables.arrays import read_npy, read_npz
from nearkin._tables.decode import decode
from nearkin._tables.delimited import read_delimited
from nearkin._tables.layout import LayoutOptions
from nearkin._tables.libsvm import is_libsvm, read_libsvm
from nearkin._tables.limits import check_bytes, check_shape
from nearkin._tables.parquet import read_parquet
from nearkin._tables.table import Table

FORMATS = ("csv", "xlsx", "parquet", "arff", "libsvm", "npy", "npz")

_WHOLE = {"parquet": read_parquet, "npy": read_npy, "npz": read_npz}
_BINARY = ("xlsx", *_WHOLE)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


def _binary_format(path: Path) -> str | None:
    """Tell the format from the content, since extensions are often wrong."""
    if not path.is_file():  # A pipe can be read only once.
        return None
    with path.open("rb") as file:
        magic = file.read(6)
    if magic.startswith(b"PAR1"):
        return "parquet"
    if magic == b"\x93NUMPY":
        return "npy"
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            "This is an old .xls workbook, or one with a password. Save it as .xlsx "
            "or .csv without a password."
        )
    if not magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    check_bytes(sum(member.file_size for member in members))
    if any(member.flag_bits & 1 for member in members):
        raise InputError("The archive has a password.")
    if any(member.filename.lower() == "xl/workbook.xml" for member in members):
        return "xlsx"
    if all(member.filename.endswith(".npy") for member in members):
        return "npz"
    raise InputError(
        "This archive is not an xlsx or npz file. Unpack it, or save the table as "
        ".xlsx or .csv."
    )


def _text_bytes(path: Path) -> bytes:
    """Return the content, unpacked if it is gzipped, stopping at the limits."""
    check_bytes(path.stat().st_size)
    chunks, size, n_lines = [], 0, 0
    with path.open("rb") as file:
        source = gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # noqa: SIM115
        while chunk := source.read(2**24):
            size, n_lines = size + len(chunk), n_lines + chunk.count(b"\n")
            check_bytes(size)
            check_shape(n_lines - 1, 1)
            chunks.append(chunk)
    return b"".join(chunks)


def _read_workbook(
    path: Path, sheet: str | None, options: LayoutOptions, notes: list[str]
) -> Table:
    import fastexcel

    from nearkin._tables.excel import read_excel

    try:
        return read_excel(path, sheet, options, notes)
    except fastexcel.FastExcelError as error:
        raise zipfile.BadZipFile(first_line(error)) from error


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
) -> Table:
    """Read a CSV, TSV, xlsx, Parquet, ARFF, LIBSVM, npy or npz file.

    Whatever is left as None is worked out from the file's content, and reported in
    the table's ``notes``.

    Parameters
    ----------
    path : str or path-like
        The file. Text may be gzipped.
    format : {"csv", "xlsx", "parquet", "arff", "libsvm", "npy", "npz"}, default=None
        "csv" stands for all text with separated cells.
    sheet : str, default=None
        A workbook's sheet, by name or by number from 1. None takes the largest.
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
    check_choice("format", format, (None, *FORMATS))
    if header_row is not None:
        check_count("header_row", header_row, 0)
    for end in data_rows or ():
        if end is not None:
            check_count("data_rows", end)
    path, options = Path(path), LayoutOptions(header_row, data_rows)
    notes: list[str] = []
    try:
        found = _binary_format(path)
        if format not in (None, found) and (found or format in _BINARY):
            raise InputError(
                f"`format` is {format}, but the file is {found or 'text'}."
            )
        if found == "xlsx":
            table = _read_workbook(
                path, None if sheet is None else str(sheet), options, notes
            )
        elif found is not None:
            table = _WHOLE[found](path, notes)
        else:
            text = decode(_text_bytes(path), encoding, notes)
            if format == "arff" or (format is None and is_arff(text)):
                table = read_arff(text, notes)
            elif format == "libsvm" or (not (format or separator) and is_libsvm(text)):
                table = read_libsvm(text, notes)
            else:
                table = read_delimited(text, separator, options, pad_rows, notes)
        if table.cells.is_empty():
            raise InputError("The table has no data rows.")
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise  # Absent or forbidden; a damaged archive makes invalid seeks.
        raise InputError(
            f"{path.name}: The file is damaged or incomplete ({first_line(error)})."
        ) from error
    except ValueError as error:
        raise InputError(f"{path.name}: {error}") from None
    return replace(table, path=path)
