"""The rows of a fit, which stay sparse if they are wide and mostly zeros."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from nearkin._core.types import Array
from nearkin._core.validation import check_rows

Table: TypeAlias = Array | sparse.csr_array

#: A table is kept sparse if it has more columns than this, and values in under this
#: share of its cells.
WIDE_COLUMNS, _FILLED_SHARE = 1000, 0.1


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
