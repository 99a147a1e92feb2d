"""Build a partition of unity from data."""

from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from nearkin._core.linalg import psd_factors, row_blocks, row_dots
from nearkin._core.types import Array, Index
from nearkin._geometry.partitions import CenterPartition
from nearkin._learning.blends import blend_weights, scaled_laplacian
from nearkin._learning.graphs import one_hot
from nearkin._search.nearest_partition import NearestRowPartition

#: On fewer numbers, k-means's own threads cost more than they save, and then keep
#: spinning on the cores that the next step needs.
_THREADED_CELLS = 2**20


def _mapped(X: Array, matrix: Array | None) -> Array:
    return X if matrix is None else X @ psd_factors(matrix).T


def _around(
    X: Array, centers: Array, bandwidth: float, matrix: Array | None
) -> CenterPartition:
    nearest = CenterPartition(centers, 0, matrix).weights(X).argmax(axis=1)
    mean, squares = X.mean(axis=0), np.empty((2, len(X)))
    for rows in row_blocks(*X.shape):
        for out, origin in zip(squares, (centers[nearest[rows]], mean), strict=True):
            steps = _mapped(X[rows] - origin, matrix)
            out[rows] = row_dots(steps, steps)
    reach, spread = squares.mean(axis=1)
    # Rows may all sit on their centres, which would leave only rounding.
    unit = np.sqrt(max(reach, 1e-6 * spread)) or 1.0
    return CenterPartition(centers, float(bandwidth * unit), matrix)


@cache
def _openmp() -> ThreadpoolController:
    """Return the OpenMP libraries that are loaded at the first call."""
    return ThreadpoolController().select(user_api="openmp")


def _clusters(X: Array, count: int, n_starts: int, random_state: Any) -> Index:
    """Return each row's k-means cluster; there is at most one a distinct row."""
    from sklearn.cluster import KMeans

    # Sorting all rows is slow, and the first few nearly always hold enough.
    if len(np.unique(X[: 4 * count], axis=0)) < count:
        count = min(count, len(np.unique(X, axis=0)))
    model = KMeans(count, n_init=n_starts, random_state=random_state)
    with _openmp().limit(limits=1 if X.size < _THREADED_CELLS else None):
        return np.unique(model.fit_predict(X), return_inverse=True)[1]


def split_classes(
    X: Array, memberships: Array, count: int, matrix: Array | None, random_state: Any
) -> Array:
    """Return memberships of `count` k-means clusters within each class.

    A row goes with its strongest class, and keeps that membership. The other arguments
    are those of `kmeans_partition`.
    """
    mapped = _mapped(X, matrix)
    owners, strengths = memberships.argmax(axis=1), memberships.max(axis=1)
    clusters, n_found = np.full(len(X), -1), 0
    for code in range(memberships.shape[1]):
        rows = np.flatnonzero((owners == code) & (strengths > 0))
        found = _clusters(mapped[rows], count, 1, random_state)
        clusters[rows] = n_found + found
        n_found += found.max() + 1
    return one_hot(clusters) * strengths[:, None]


def class_partition(
    X: Array, y: Index | Array, bandwidth: float = 1.0, *, matrix: Array | None = None
) -> CenterPartition:
    """Return a region around the mean of each class.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        The rows.
    y : ndarray of shape (n_rows,) or (n_rows, n_classes)
        Class codes from 0 with -1 for unlabelled rows, or soft memberships.
    bandwidth : float, default=1.0
        The paper's sigma_0, as a multiple of the root-mean-square distance from a
        row to its nearest centre. At 0 the regions do not overlap.
    matrix : ndarray of shape (n_dims, n_dims), default=None
        The Mahalanobis matrix of the distance to the centres. None is Euclidean.
    """
    memberships = one_hot(y.astype(np.intp)) if y.ndim == 1 else y
    return _around(X, (memberships / memberships.sum(axis=0)).T @ X, bandwidth, matrix)


def kmeans_partition(
    X: Array,
    n_regions: int,
    bandwidth: float = 1.0,
    *,
    matrix: Array | None = None,
    random_state: Any = 0,
) -> CenterPartition:
    """Return a region around each k-means centre, at most one a distinct row.

    `X`, `bandwidth` and `matrix` are as for `class_partition`.
    """
    clusters = np.zeros(len(X), dtype=np.intp)
    if n_regions > 1:
        clusters = _clusters(_mapped(X, matrix), n_regions, 3, random_state)
    return class_partition(X, clusters, bandwidth, matrix=matrix)


def blended_partition(
    X: Array, centers: Array, *, n_neighbors: int, locality: float, smoothness: float
) -> NearestRowPartition:
    """Write each row as a blend of `centers`, and use the blends as its weights.

    `locality` is how much a blend prefers near centres. `smoothness` is how much the
    blends of a row and of its `n_neighbors` nearest must agree.
    """
    laplacian = scaled_laplacian(X, n_neighbors)
    blends = blend_weights(
        X, centers, laplacian, locality=locality, smoothness=smoothness
    )
    return NearestRowPartition(X, blends)
