"""The scatter matrices of local Fisher discriminant analysis."""

import numpy as np

from nearkin._core.linalg import row_blocks, squared_euclidean
from nearkin._core.types import Array, Index


def _affinity_scatter(X: Array, n_neighbors: int) -> Array:
    """Return ``sum_ij A_ij (x_i - x_j)(x_i - x_j)' / 2`` for centred rows.

    ``A_ij = exp(-D_ij / (s_i s_j))``, where ``s`` is the distance to a row's
    `n_neighbors`-th nearest. A row for which that is zero has no affinities.
    """
    blocks, rank = list(row_blocks(len(X), len(X))), min(n_neighbors, len(X) - 1)
    reach = np.empty(len(X))
    for rows in blocks:
        reach[rows] = np.partition(squared_euclidean(X[rows], X), rank, axis=1)[:, rank]
    # Between equal rows, the expanded square is rounding rather than zero.
    apart = reach > 1e-14 * np.square(X).sum(axis=1)
    X, scales = X[apart], np.sqrt(reach[apart])
    scatter = np.zeros((X.shape[1], X.shape[1]))
    for rows in row_blocks(len(X), len(X)):
        affinities = squared_euclidean(X[rows], X, -1.0)
        affinities /= np.outer(scales[rows], scales)
        np.exp(np.minimum(affinities, 0, out=affinities), out=affinities)
        degrees = affinities.sum(axis=1, keepdims=True)
        scatter += X[rows].T @ (degrees * X[rows] - affinities @ X)
    return scatter


def local_scatters(X: Array, y: Index, n_neighbors: int) -> tuple[Array, Array]:
    """Return the local scatter within classes, and its sum with that between them.

    In the sum, a pair weighs ``A_ij / n`` within a class and ``1 / n`` across classes.
    `X` is centred, and `y` holds class codes from 0.
    """
    within, total = np.zeros((2, X.shape[1], X.shape[1]))
    for code, size in enumerate(np.bincount(y)):
        own = X[y == code]
        mean = own.mean(axis=0)
        own = own - mean
        local = _affinity_scatter(own, n_neighbors)
        within += local / size
        total += (local + (len(X) - size) * own.T @ own) / len(X)
        total += size * np.outer(mean, mean)
    return within, total
