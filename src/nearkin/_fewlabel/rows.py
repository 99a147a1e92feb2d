"""The rows of a fit: their form, their order, and the sample that is learned from.

All three depend on the rows' values alone, whatever form and order they came in.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Data, Index, Mask
from nearkin._core.validation import check_rows, validate_rows, validate_sparse_rows

Table: TypeAlias = Array | sparse.csr_array

#: A table is kept sparse if it has more columns than this, and values in under this
#: share of its cells.
WIDE_COLUMNS, _FILLED_SHARE = 1000, 0.1
#: Empirical: members learn from so many unlabelled rows, or this share of the sample,
#: or so many for each class, whichever is most. The graph has the whole sample.
_CORE_ROWS, _CORE_SHARE, _CORE_ROWS_A_CLASS = 1500, 0.3, 50
#: Or from this share of the table. Labelling a large table takes most of a fit's time,
#: so a larger core adds little to it, and finds small clusters.
_CORE_TABLE_SHARE = 0.15


def validate_table(estimator: BaseEstimator, X: Data, *, reset: bool = False) -> Table:
    """Check rows against an estimator, and keep sparse ones sparse."""
    validate = validate_sparse_rows if sparse.issparse(X) else validate_rows
    return validate(estimator, X, reset=reset)


def as_table(X: Table) -> Table:
    """Return `X` in the form that its values call for, whichever form it came in."""
    n_rows, n_columns = X.shape
    if n_columns > WIDE_COLUMNS:
        filled = X.nnz if isinstance(X, sparse.csr_array) else np.count_nonzero(X)
        if filled < _FILLED_SHARE * n_rows * n_columns:
            return sparse.csr_array(X)
    return check_rows(X) if sparse.issparse(X) else X


def dense(X: Table) -> Array:
    """Return `X` as a plain array."""
    return X.toarray() if isinstance(X, sparse.csr_array) else np.asarray(X)


def column_bounds(X: Table) -> tuple[Array, Array]:
    """Return each column's lowest and highest value."""
    if isinstance(X, sparse.csr_array):
        return X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    return X.min(axis=0), X.max(axis=0)


class Sample(NamedTuple):
    """The rows that a fit learns from, as positions in the table."""

    #: The rows from which everything that needs no labels is learned.
    base: Index
    #: The labelled rows that are not among those.
    extra: Index

    @property
    def rows(self) -> Index:
        """Both kinds of rows; this is the order of the graph's nodes."""
        return np.concatenate(self)


def _sort_keys(X: Table) -> Array:
    """Return a number for each row that equal rows share, in any units."""
    low, high = column_bounds(X)
    varies = high > low
    weights = np.zeros(X.shape[1])
    spans = np.where(varies, high - low, 1)
    # Weights are dealt by where a column's mean lies in its span, not by its position.
    places = ((X.mean(axis=0) - low) / spans).round(9)
    columns = np.flatnonzero(varies)[places[varies].argsort(kind="stable")]
    weights[columns] = np.random.default_rng(0).uniform(1, 2, len(columns))
    if isinstance(X, sparse.csr_array):
        return X @ (weights / spans)
    # A matrix product may round equal rows differently, by where they stand.
    blocks = row_blocks(*X.shape)
    return np.concatenate([((X[r] - low) / spans * weights).sum(1) for r in blocks])


def shuffled_rows(X: Table, codes: Index) -> Index:
    """Return the rows in an order that looks random, and depends on their values alone.

    Equal rows are put in order by their class's mean key, which its name cannot change.
    """
    keys = _sort_keys(X)
    order = keys.argsort()
    groups = codes[order] + 1
    means = np.bincount(groups, keys[order]) / np.maximum(np.bincount(groups), 1)
    order = np.lexsort((codes, means[codes + 1], keys))
    return order[np.random.default_rng(0).permutation(len(order))]


def _spans(X: Table, base: Index, extra: Index) -> bool:
    """Return whether no `extra` row lies far outside the `base` rows in any column."""
    low, high = column_bounds(X[base])
    least, most = column_bounds(X[np.concatenate([base, extra])])
    return bool((most - least <= 2 * (high - low)).all())


def draw_sample(X: Table, codes: Index, max_unlabeled: int | None) -> Sample:
    """Return all labelled rows, and at most `max_unlabeled` others.

    Where it can, it draws the base without regard to the labels, so that a new label
    leaves it the same. It cannot if labelled rows are many, or unlike all drawn rows.
    """
    order = shuffled_rows(X, codes)
    labeled = codes[order] >= 0
    if max_unlabeled is None or np.count_nonzero(~labeled) <= max_unlabeled:
        return Sample(order, order[:0])
    base, extra = order[:max_unlabeled], order[max_unlabeled:][labeled[max_unlabeled:]]
    # A sparse table always has columns that the drawn rows leave empty.
    if 2 * labeled.sum() <= max_unlabeled and (
        sparse.issparse(X) or _spans(X, base, extra)
    ):
        return Sample(base, extra)
    return Sample(order[labeled | _first(~labeled, max_unlabeled)], order[:0])


def _first(wanted: Mask, count: int) -> Mask:
    return wanted & (np.cumsum(wanted) <= count)


def core_rows(y: Index, n_table_rows: int) -> Index:
    """Return the positions in a sample of the rows that the members learn from."""
    count = max(
        _CORE_ROWS,
        int(_CORE_SHARE * len(y)),
        int(_CORE_TABLE_SHARE * n_table_rows),
        _CORE_ROWS_A_CLASS * (y.max() + 1),
    )
    return np.flatnonzero((y >= 0) | _first(y < 0, count))
