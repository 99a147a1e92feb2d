"""Read AnnData from an h5ad file or a zarr store, and write it back with results."""

import math
import shutil
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from nearkin._core.errors import InputError
from nearkin._core.wording import first_line, listed, quoted
from nearkin._io.cells import as_text
from nearkin._io.frames import as_frame
from nearkin._io.limits import check_bytes, check_shape
from nearkin._io.names import unique_names
from nearkin._io.table import Origin, Table

#: What the libraries raise for a file that is not as it should be.
_DAMAGE = (LookupError, TypeError, AttributeError, RuntimeError, ValueError)


@contextmanager
def _opened(path: Path, format: str) -> Iterator[Any]:
    """Yield the top group of the file, having read none of its arrays."""
    if format == "h5ad":
        import h5py

        with h5py.File(path, "r") as file:
            yield file
        return
    import zarr

    # Consolidated metadata describes every array, and one of an unknown type in uns
    # would keep all from being read.
    if path.is_dir():
        yield zarr.open_group(path, mode="r", use_consolidated=False)
        return
    with zipfile.ZipFile(path) as archive:
        marks = (n for n in archive.namelist() if n.endswith(("zarr.json", ".zgroup")))
        folder = min(marks, key=len, default="").rpartition("/")[0]
    with zarr.storage.ZipStore(path, mode="r") as store:
        yield zarr.open_group(store, mode="r", path=folder, use_consolidated=False)


def _n_bytes(element: Any, depth: int = 0) -> int:
    """Return what an array, or all those in a group, take once they are unpacked."""
    if not hasattr(element, "dtype"):
        if depth > 3:  # Groups can hold themselves.
            raise InputError("The file's groups are nested too deeply to be AnnData.")
        return sum(_n_bytes(element[key], depth + 1) for key in element)
    # A whole chunk is unpacked, however little of it the array uses.
    size = max(math.prod(element.shape), math.prod(element.chunks or ()))
    return size * np.dtype(element.dtype).itemsize


def _matrices(root: Any) -> dict[str, Any]:
    """Return ``X``, the layers and the embeddings, by name."""
    found = {"X": root["X"]} if "X" in root else {}
    for group in ("layers", "obsm"):
        for name in root[group] if group in root else ():  # noqa: SIM401
            found.setdefault(name, root[group][name])
    return found


def _read(root: Any, name: str, file_size: int, notes: list[str]) -> tuple[Any, Any]:
    """Return ``obs`` as a pandas frame, and the names and columns of a matrix."""
    from anndata.io import read_elem

    if "obs" not in root or "var" not in root:
        raise InputError("The file is not AnnData: it lacks obs or var.")
    matrices = _matrices(root)
    if name not in matrices:
        raise InputError(
            f"There is no matrix {quoted(name)}. Set `sheet` to one of "
            f"{listed(matrices, 20)}."
        )
    stored = matrices.pop(name)
    if is_frame := "column-order" in stored.attrs:
        shape = 0, len(list(stored))  # Its size in bytes is checked below.
    else:
        shape = stored.shape if hasattr(stored, "dtype") else stored.attrs["shape"]
    n_rows, n_columns = map(int, shape)
    check_shape(n_rows, n_columns + len(list(root["obs"])))
    check_bytes(sum(map(_n_bytes, (stored, root["obs"], root["var"]))), file_size)
    if matrices:
        notes.append(f"Read {quoted(name)}, and not {listed(matrices)} (`sheet`).")
    values = read_elem(stored)
    if is_frame:
        return read_elem(root["obs"]), (list(map(str, values)), as_frame(values)[0])
    if sparse.issparse(values):
        values.check_format()  # toarray trusts the indices.
        values = values.toarray(order="F")
    if "obsm" in root and name in root["obsm"]:
        names = [f"{name}[{i}]" for i in range(n_columns)]
    else:
        names = list(map(str, read_elem(root["var"]).index))
    return read_elem(root["obs"]), (names, map(pl.Series, values.T))


def read_anndata(path: Path, format: str, sheet: str | None, notes: list[str]) -> Table:
    """Return the names of the rows, the columns of ``obs``, and those of the matrix."""
    if not find_spec("anndata"):
        raise InputError(
            f"The file looks like AnnData ({format}). Install nearkin with its anndata "
            "extra: pip install '.[anndata]' in its folder."
        )
    files = path.rglob("*") if path.is_dir() else [path]
    file_size = sum(file.stat().st_size for file in files)
    try:
        with warnings.catch_warnings(action="ignore"), _opened(path, format) as root:
            obs, (names, values) = _read(root, sheet or "X", file_size, notes)
        index = pl.Series(list(map(str, obs.index)))
        described = [index, *as_frame(obs)[0]]
        index_name = obs.index.name or "obs_names"
        names = unique_names([index_name, *map(str, obs.columns), *names])
        columns = [*described, *values]
        cells = pl.DataFrame(dict(zip(names, columns, strict=True)))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"The file is damaged, or is not AnnData ({first_line(error)})."
        ) from error
    return Table(
        cells,
        np.arange(1, cells.height + 1),
        format,
        tuple(notes),
        partial=True,
        annotations=tuple(names[: len(described)]),
        sheet=sheet or "X",
        origin=Origin(cells),
    )


def _for_obs(column: pl.Series) -> Any:
    """Return a column in a type that every version of AnnData stores."""
    import pandas as pd

    if column.dtype.is_float() or not (column.has_nulls() or column.dtype.is_nested()):
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.to_numpy()
    elif column.dtype.is_integer() or column.dtype == pl.Boolean:
        return pd.array(
            column.to_list(), "Int64" if column.dtype.is_integer() else "boolean"
        )
    text = as_text(column)
    classes = pd.Index(text.drop_nulls().unique().sort().to_list(), dtype=object)
    return pd.Categorical(text.to_list(), classes)


def write_anndata(columns: Sequence[pl.Series], source: Table, path: Path) -> None:
    """Write a copy of the file of `source` as h5ad, with these columns in ``obs``."""
    import h5py
    from anndata import settings
    from anndata.io import read_elem, write_elem

    if source.path is None or not (source.path.is_file() or source.path.is_dir()):
        raise InputError("To be written as .h5ad, the input must still be on disk.")
    with (
        warnings.catch_warnings(action="ignore"),
        settings.override(allow_write_nullable_strings=True),
        _opened(source.path, source.format) as root,
    ):
        names = list(map(str, read_elem(root["obs"]).index))
        read = source.origin.cells
        if not read.width or read.to_series().to_list() != names:
            raise InputError(
                f"The rows of {source.path.name} are no longer those that were read."
            )
        if source.format == "h5ad":
            shutil.copyfile(source.path, path)
        else:
            read_elem(root).write_h5ad(path)
        with h5py.File(path, "r+") as file:
            obs = file["obs"]
            order = list(obs.attrs["column-order"])
            for column in columns:
                name = column.name.replace("/", "_")  # It would start a group.
                obs.pop(name, None)
                write_elem(obs, name, _for_obs(column))
                order += [] if name in order else [name]
            obs.attrs["column-order"] = order
