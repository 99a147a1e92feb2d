"""The affine map from users' columns to the coordinates a metric is learned in."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from nearkin._core.linalg import row_blocks
from nearkin._core.record import is_scaled
from nearkin._core.types import Array

#: SciPy saves a copy of a larger matrix. For a smaller one, its own BLAS would spend
#: longer waiting for the threads of NumPy's than working.
_SMALL_GRAM = 1000


@dataclass(frozen=True, eq=False)
class Space:
    """The map ``x -> ((x - center) * weights) @ basis``.

    Parameters
    ----------
    center, weights : ndarray of shape (n_features,)
        Each column's mean, and what it is then multiplied by.
    basis : ndarray of shape (n_features, n_dims) or None
        Orthonormal directions to keep. None keeps the columns.
    """

    center: Array
    weights: Array
    basis: Array | None = None

    @classmethod
    def identity(cls, n_features: int) -> "Space":
        """Return the map that changes nothing."""
        return cls(np.zeros(n_features), np.ones(n_features))

    @property
    def n_features(self) -> int:
        """Number of columns going in."""
        return len(self.center)

    @property
    def n_dims(self) -> int:
        """Number of coordinates coming out."""
        return self.n_features if self.basis is None else self.basis.shape[1]

    def transform(self, X: Array) -> Array:
        """Return the coordinates of the rows of `X`."""
        out = np.empty((len(X), self.n_dims))
        for rows in row_blocks(len(X), self.n_features):
            scaled = (X[rows] - self.center) * self.weights
            out[rows] = scaled if self.basis is None else scaled @ self.basis
        return out

    def pull_back(self, factors: Array) -> Array:
        """Turn linear maps of the coordinates into maps of the columns."""
        spread = factors if self.basis is None else factors @ self.basis.T
        return spread * self.weights


def column_deviations(X: Array, center: Array) -> Array:
    """Return each column's standard deviation, and 0 where it is only rounding."""
    reach = np.maximum(X.max(axis=0) - center, center - X.min(axis=0))
    varies = np.ptp(X, axis=0) > 8 * np.finfo(float).eps * np.abs(center)
    # Dividing by the reach first keeps squares of extreme units in range.
    unit = np.where(varies, reach, 1.0)
    total = np.zeros(X.shape[1])
    for rows in row_blocks(*X.shape):
        total += (((X[rows] - center) / unit) ** 2).sum(axis=0)
    return np.where(varies, unit * np.sqrt(total / len(X)), 0.0)


def _principal_axes(X: Array, space: Space, rank: int) -> Array:
    """Return at most `rank` leading axes, from the smaller of the two Gram matrices."""
    n_rows, n_columns = X.shape
    wide = n_columns >= n_rows
    if wide:
        scaled = space.transform(X)
        gram = scaled @ scaled.T
    else:
        gram = np.zeros((n_columns, n_columns))
        for rows in row_blocks(n_rows, n_columns):
            scaled = space.transform(X[rows])
            gram += scaled.T @ scaled
    if len(gram) <= _SMALL_GRAM:
        values, vectors = np.linalg.eigh(gram)
    else:
        values, vectors = linalg.eigh(gram, driver="evd", overwrite_a=True)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    if values[0] <= 0:
        return np.eye(n_columns, 1)
    keep = values > 1e-10 * values[0]
    if wide:
        return scaled.T @ (vectors[:, keep] / np.sqrt(values[keep]))
    return np.ascontiguousarray(vectors[:, keep])


def fit_scaling(X: Array, *, standardize: bool) -> Space:
    """Centre `X` and scale it, keeping its columns.

    Without `standardize`, all columns are divided by one number, so that the mean
    variance is still one. Constant columns get no weight when standardising. Columns
    that an encoder has scaled in blocks are never standardised.
    """
    center = X.mean(axis=0)
    scale = column_deviations(X, center)
    if not standardize or is_scaled(X):
        scale = np.full_like(scale, linalg.norm(scale) / np.sqrt(len(scale)))
    weights = np.divide(1.0, scale, out=np.zeros_like(scale), where=scale > 0)
    return Space(center, weights)


def fit_space(X: Array, *, standardize: bool, max_rank: int | None = None) -> Space:
    """Scale `X` as `fit_scaling` does, and reduce it to principal axes if it is wide.

    There are never more coordinates than `max_rank` or than the rows span.
    """
    space = fit_scaling(X, standardize=standardize)
    rank = max(1, min(len(X) - 1, max_rank or len(X)))
    if X.shape[1] <= rank:
        return space
    return Space(space.center, space.weights, _principal_axes(X, space, rank))
