"""Bring any data frame or array into Polars."""

import os
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from scipy import sparse

from nearkin._core.errors import InputError
from nearkin._core.types import Data
from nearkin._io.cells import unnamed
from nearkin._io.limits import check_shape
from nearkin._io.names import numbered, unique_names
from nearkin._io.table import Origin, Table

#: The process that first used Polars here. A forked one inherits this.
_first_use: dict[str, int] = {}


def check_not_forked() -> None:
    """Raise in a forked process, where Polars would wait for threads that are gone."""
    if _first_use.setdefault("process", os.getpid()) != os.getpid():
        raise RuntimeError(
            "This process was forked from one that had used Polars, which then hangs. "
            "Start processes with multiprocessing.get_context('spawn'), or with "
            "joblib's default backend."
        )


def _from_objects(values: list[Any]) -> pl.Series:
    """Keep the type of values that share one; write mixed values as text."""
    values = [None if isinstance(v, float) and v != v else v for v in values]
    values = [v.ravel().tolist() if isinstance(v, np.ndarray) else v for v in values]
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 or kinds == {int, float}:
        series = pl.Series(values, strict=False)
        if series.dtype != pl.Object and series.null_count() == values.count(None):
            return series
    texts = [None if value is None else str(value) for value in values]
    return pl.Series(texts, dtype=pl.String)


def _from_vector(values: Any) -> pl.Series:
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    if values.dtype.kind in "biufU":
        return pl.Series(values)
    if values.dtype.kind in "Mm":
        unit = "ns" if np.datetime_data(values.dtype)[0] == "ns" else "us"
        return pl.Series(values.astype(f"{values.dtype.kind}8[{unit}]"))
    return _from_objects(values.tolist())


def _from_series(series: Any) -> pl.Series:
    """Convert one column; `to_polars` refuses mixed values and zones like +05:30."""
    values = series.to_numpy()
    if values.dtype.kind == "f" and series.dtype.is_integer():  # It has gaps.
        return series.to_polars()
    if values.dtype.kind == "O":
        values = np.where(series.is_null().to_numpy(), None, values)
    column = _from_vector(values)
    if isinstance(series.dtype, nw.Categorical | nw.Enum):
        text = column.cast(pl.String).str.replace(r"^(\d+)\.0$", "${1}")
        return text.cast(pl.Categorical)
    if zone := getattr(series.dtype, "time_zone", None):
        column = column.dt.replace_time_zone("UTC")
        is_named = "/" in zone and not zone.startswith("dateutil")
        return column.dt.convert_time_zone(zone) if is_named else column
    return column


def as_frame(X: Data) -> tuple[pl.DataFrame, bool]:
    """Return `X` as a Polars frame, and whether its columns came with names."""
    check_not_forked()
    if isinstance(X, pl.DataFrame):
        return X, True
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        names = unique_names(map(str, frame.columns))
        columns = map(_from_series, frame.iter_columns())
        return pl.DataFrame(dict(zip(names, columns, strict=True))), True
    if sparse.issparse(X):
        raise TypeError(
            "Sparse input is not supported; pass it to the estimator itself."
        )
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise InputError(
            f"Expected a data frame or a 2D array, got shape {array.shape}. Reshape "
            "your data so that it has rows and columns."
        )
    vectors = zip(numbered(array.shape[1]), map(_from_vector, array.T), strict=True)
    return pl.DataFrame(dict(vectors)), False


def table_of_frame(X: Data) -> Table:
    """Return a data frame or an array as a table.

    A pandas index that says more than each row's position comes last among the columns,
    as in a Parquet file, and is not learned from.
    """
    cells = as_frame(X)[0]
    if cells.is_empty():
        raise InputError("The table has no data rows.")
    table = Table(cells, np.arange(1, len(cells) + 1), "frame")
    if not nw.dependencies.is_pandas_dataframe(X):
        return table
    index, names = X.index, []
    if index.names != [None] or not np.array_equal(index, np.arange(len(X))):
        levels = index.set_names(range(index.nlevels)).to_frame(index=False)
        wanted = ["index" if name is None else str(name) for name in index.names]
        names = unique_names([*cells.columns, *wanted])[cells.width :]
        cells = cells.hstack(list(map(pl.Series.alias, as_frame(levels)[0], names)))
    origin = Origin(cells, pandas=X.copy())
    return replace(table, cells=cells, annotations=tuple(names), origin=origin)


def spread_vectors(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each place in a column of equally long vectors a column of its own."""
    if not any(d.is_nested() or isinstance(d, pl.BaseExtension) for d in frame.dtypes):
        return frame
    columns: list[pl.Series] = []
    for column in frame:
        dtype = unnamed(column).dtype
        if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
            lists = unnamed(column).cast(pl.List(pl.Float64))
            lengths = lists.list.len().drop_nulls().unique()
            if len(lengths) == 1:
                check_shape(len(column), len(columns) + lengths[0])
                columns += [
                    lists.list.get(i).alias(f"{column.name}[{i}]")
                    for i in range(lengths[0])
                ]
                continue
        columns.append(column)
    return pl.DataFrame(columns)
