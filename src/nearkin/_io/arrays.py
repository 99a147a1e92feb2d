"""Read NumPy's npy and npz files, never with pickle."""

import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin._core.errors import InputError
from nearkin._core.wording import listed, quoted
from nearkin._io.limits import check_bytes, check_shape
from nearkin._io.names import numbered, unique_names
from nearkin._io.table import Table
from nearkin._persistence.arrays import read_array

Column = tuple[str, NDArray[Any]]


def _columns(array: NDArray[Any], names: list[str] | None = None) -> list[Column]:
    if array.dtype.names and array.ndim == 1:
        check_shape(len(array), len(array.dtype.names))
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim != 2 or array.dtype.names:
        raise InputError(
            f"The array has shape {array.shape}, but a table has rows and columns."
        )
    check_shape(*array.shape)
    if names is None or len(names) != array.shape[1]:
        names = numbered(array.shape[1])
    return list(zip(names, array.T, strict=True))


def _series(name: str, values: NDArray[Any]) -> pl.Series:
    if values.dtype.kind not in "biufUSM" or values.ndim != 1:
        raise InputError(f"Column {quoted(name)} has the unusable type {values.dtype}.")
    if values.dtype.kind == "U" and values.size and values.itemsize:
        codes = np.ascontiguousarray(values).view(f"{values.dtype.str[0]}u4")
        if codes.max() > sys.maxunicode:
            raise InputError(f"Column {quoted(name)} is no text; the file is damaged.")
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    elif values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    elif values.dtype.kind == "f" and values.itemsize != 4:
        values = values.astype(np.float64)
    return pl.Series(name, values.astype(values.dtype.newbyteorder("=")))


def _table(columns: list[Column], format: str, notes: list[str]) -> Table:
    names = unique_names(name for name, _ in columns)
    cells = pl.DataFrame(
        [
            _series(name, values)
            for name, (_, values) in zip(names, columns, strict=True)
        ]
    )
    return Table(cells, np.arange(1, cells.height + 1), format, tuple(notes))


def read_npy(path: Path, notes: list[str]) -> Table:
    """Return the table in a two-dimensional or structured array."""
    check_bytes(size := path.stat().st_size)
    with path.open("rb") as file:
        return _table(_columns(read_array(file, size)), "npy", notes)


def read_npz(path: Path, notes: list[str]) -> Table:
    """Return the matrix ``X``, or the only one, and every vector of as many rows."""
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                name = member.filename.removesuffix(".npy")
                arrays[name] = read_array(file, member.file_size)
    if {"format", "shape", "data"} <= arrays.keys():
        raise InputError("The file holds a SciPy sparse matrix; save it as LIBSVM.")
    names = arrays.pop("feature_names", None)
    matrices = [k for k, v in arrays.items() if v.ndim > 1 and v.shape[1:] != (1,)]
    matrices = ["X"] if "X" in arrays else matrices
    if len(matrices) > 1:
        raise InputError(
            f"The file has several matrices ({listed(matrices)}); name the table X."
        )
    columns = []
    if matrices:
        given = None if names is None else [str(name) for name in names.ravel()]
        columns = _columns(arrays.pop(matrices[0]), given)
    lengths = [len(v) for v in arrays.values() if v.ndim]
    n_rows = len(columns[0][1]) if columns else max(lengths, default=0)
    vectors = {k: v for k, v in arrays.items() if v.shape in ((n_rows,), (n_rows, 1))}
    columns += [(name, values.ravel()) for name, values in vectors.items()]
    check_shape(n_rows, len(columns))
    if skipped := [name for name in arrays if name not in vectors]:
        notes.append(f"Skipped {listed(skipped)}: not one value for each row.")
    return replace(_table(columns, "npz", notes), partial=bool(skipped))
