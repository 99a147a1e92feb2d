"""Bring any data frame or array into Polars, without PyArrow."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from scipy import sparse

from nearkin._core.errors import InputError
from nearkin._core.types import Data
from nearkin._io.cells import unnamed
from nearkin._io.forks import check_not_forked
from nearkin._io.limits import check_shape
from nearkin._io.names import numbered, unique_names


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
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    return _from_objects(values.tolist())


def _from_series(series: Any) -> pl.Series:
    values = series.to_numpy()
    if values.dtype.kind == "O":
        values = np.where(series.is_null().to_numpy(), None, values)
    column = _from_vector(values)
    if isinstance(series.dtype, nw.Categorical | nw.Enum):
        return (
            column.cast(pl.String)
            .str.replace(r"^(\d+)\.0$", "${1}")
            .cast(pl.Categorical)
        )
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
