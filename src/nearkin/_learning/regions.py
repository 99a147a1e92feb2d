"""Build a partition of unity from data."""

from typing import Any

import numpy as np

from nearkin._core.linalg import psd_factors, row_blocks, row_dots
from nearkin._core.types import Array, Index
from nearkin._geometry.partitions import CenterPartition
from nearkin._learning.blends import blend_weights, scaled_laplacian
from nearkin._learning.graphs import one_hot
from nearkin._search.nearest_partition import NearestRowPartition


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
        from sklearn.cluster import KMeans

        mapped = _mapped(X, matrix)
        count = min(n_regions, len(np.unique(mapped, axis=0)))
        found = KMeans(count, n_init=3, random_state=random_state).fit_predict(mapped)
        clusters = np.unique(found, return_inverse=True)[1]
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
