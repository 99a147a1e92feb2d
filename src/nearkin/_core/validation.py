"""Check users' rows and parameters, with errors that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin._core.errors import InputError
from nearkin._core.labels import encode_labels
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._core.wording import listed

#: Sparse input is made dense; this many float64 cells take 4 GiB.
MAX_DENSE_CELLS = 2**29

_CHECKS: dict[str, Any] = {
    "accept_sparse": True,
    "dtype": np.float64,
    "order": "C",
    "ensure_all_finite": False,
}


def _dense_and_finite(X: Data, names: Any) -> Array:
    if sparse.issparse(X):
        if X.shape[0] * X.shape[1] > MAX_DENSE_CELLS:
            raise InputError(
                f"Sparse input of shape {X.shape} is too large to make dense (the "
                f"limit is {MAX_DENSE_CELLS:,} cells). Reduce its columns first, for "
                "example with sklearn.decomposition.TruncatedSVD."
            )
        X = X.toarray(order="C")
    if not (np.isfinite(X.min()) and np.isfinite(X.max())):
        bad = ~np.isfinite(X)
        column = int(bad.any(axis=0).argmax())
        row = int(bad[:, column].argmax())
        raise _not_finite(X[row, column], row, column, names)
    return X


def _not_finite(value: float, row: int, column: int, names: Any) -> InputError:
    kind = "NaN" if np.isnan(value) else "infinity"
    name = column if names is None else repr(list(names)[column])
    return InputError(
        f"Input contains {kind} in column {name} (first at row {row}, counting "
        "from 0). Impute or drop such values first."
    )


def check_rows(X: Data, n_features: int | None = None) -> Array:
    """Return `X` as a dense, finite float64 matrix, which may share its memory."""
    rows = _dense_and_finite(check_array(X, **_CHECKS), getattr(X, "columns", None))
    if n_features is not None and rows.shape[1] != n_features:
        raise InputError(
            f"X has {rows.shape[1]} features, but the metric is expecting "
            f"{n_features} features as input."
        )
    return rows


def names_of(X: Data) -> tuple[str, ...] | None:
    """Return a data frame's column names, if they are all text."""
    names = tuple(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def check_names(X: Data, expected: tuple[str, ...] | None) -> None:
    """Raise if `X` names its columns, and they are not the `expected` ones in order."""
    if expected is None or (names := names_of(X)) in (None, expected):
        return
    assert names is not None
    if missing := [name for name in expected if name not in names]:
        cause = f"It lacks {listed(missing)}"
    elif extra := [name for name in names if name not in expected]:
        cause = f"It also has {listed(extra)}"
    else:
        cause = "They must be in the same order"
    raise InputError(f"X has other feature names than {listed(expected, 4)}. {cause}.")


def validate_rows(estimator: BaseEstimator, X: Data, *, reset: bool = False) -> Array:
    """Check rows against a fitted estimator, or with `reset` record their columns."""
    if not reset:
        check_is_fitted(estimator)
    rows = validate_data(estimator, X, reset=reset, **_CHECKS)
    return _dense_and_finite(rows, getattr(estimator, "feature_names_in_", None))


def validate_sparse_rows(
    estimator: BaseEstimator, X: Data, *, reset: bool = False
) -> sparse.csr_array:
    """Do as `validate_rows` does, but return a sparse copy with no stored zeros."""
    if not reset:
        check_is_fitted(estimator)
    rows = sparse.csr_array(
        validate_data(estimator, X, reset=reset, **_CHECKS), copy=True
    )
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if len(bad := np.flatnonzero(~np.isfinite(rows.data))):
        first = bad[rows.indices[bad].argmin()]
        row = int(np.searchsorted(rows.indptr, first, "right")) - 1
        raise _not_finite(rows.data[first], row, int(rows.indices[first]), None)
    return rows


def validate_labels(
    estimator: BaseEstimator, y: Data, n_rows: int
) -> tuple[LabelArray, Index]:
    """Return the classes, and each row's class code (-1 if unlabelled)."""
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y "
            "is None."
        )
    classes, codes = encode_labels(y, estimator.unlabeled)
    if len(codes) != n_rows:
        raise InputError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows and "
            f"{len(codes)} labels. Mark rows without a label as "
            f"{estimator.unlabeled!r} rather than leaving them out."
        )
    return classes, codes


def validate_training(
    estimator: BaseEstimator, X: Data, y: Data
) -> tuple[Array, LabelArray, Index]:
    """Return the checked rows, and what `validate_labels` does."""
    rows = validate_rows(estimator, X, reset=True)
    return rows, *validate_labels(estimator, y, len(rows))


def take_rows(X: Data, rows: Index) -> Data:
    """Return some rows of `X`, keeping a data frame a data frame."""
    if hasattr(X, "columns"):
        return nw.from_native(X, eager_only=True)[rows].to_native()
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list):
        return [X[row] for row in rows]
    # An array from a TableEncoder keeps its record of blank rows.
    return np.asanyarray(X)[rows]


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    """Raise unless `value` is an integer of at least `minimum`."""
    # scikit-learn's check_scalar lets True and NaN pass, and raises no InputError.
    if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
        raise InputError(
            f"{name} must be an integer of at least {minimum}, got {value!r}."
        )


def check_number(
    name: str,
    value: Any,
    low: float = 0.0,
    high: float = math.inf,
    *,
    strict: bool = False,
    allow_infinity: bool = False,
) -> None:
    """Raise unless ``low <= value <= high``; `strict` excludes `low` itself."""
    if not isinstance(value, bool) and isinstance(value, Real):
        number = float(value)
        above = number > low if strict else number >= low
        if above and number <= high and (allow_infinity or math.isfinite(number)):
            return
    closing = "]" if allow_infinity or math.isfinite(high) else ")"
    interval = f"{'(' if strict else '['}{low:g}, {high:g}{closing}"
    raise InputError(f"{name} must be a number in {interval}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (value is None or np.isscalar(value)) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}; got {value!r}.")
