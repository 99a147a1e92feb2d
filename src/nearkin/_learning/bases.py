"""Directions whose rank-one matrices SCML combines. Each is a row of length one."""

import numpy as np

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Index
from nearkin._search.approximate import euclidean_neighbors

#: Rows of each class in a small and in a large region, as in metric-learn: for tables
#: of up to `_FEW_COLUMNS`, and for wider ones.
_REGION_SIZES, _WIDE_REGION_SIZES, _FEW_COLUMNS = (10, 20), (20, 50), 50
#: A region has few rows, so this share of its variances is added to its scatter.
_RIDGE = 0.01


def _unit_rows(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def triplet_basis(
    X: Array, triplets: Index, count: int, rng: np.random.RandomState
) -> Array:
    """Return axes of the far pairs' scatter minus the near pairs', in random samples.

    A sample has as many triplets as `X` has columns.
    """
    d = X.shape[1]
    i, j, k = triplets[rng.randint(len(triplets), size=(-(-count // d), d))].T.mT
    near, far = X[j] - X[i], X[k] - X[i]
    axes = np.linalg.eigh(far.mT @ far - near.mT @ near).eigenvectors
    return axes.mT[:, ::-1].reshape(-1, d)[:count]


def _region_discriminants(classes: list[Array], count: int) -> Array:
    """Return the `count` leading Fisher directions of each region.

    Each class's rows are shaped (n_regions, n_rows, n_dims).
    """
    sizes = np.array([rows.shape[1] for rows in classes])
    means = np.stack([rows.mean(axis=1) for rows in classes], axis=1)
    residuals = np.concatenate(classes, axis=1) - means.repeat(sizes, axis=1)
    between = (means - (sizes @ means / sizes.sum())[:, None]) * np.sqrt(sizes)[:, None]
    within = residuals.mT @ residuals
    # A view of the diagonals, through which the ridge is added.
    variances = np.einsum("rii->ri", within)
    totals = variances + np.square(between).sum(axis=1)
    variances += _RIDGE * np.where(totals > 0, totals, 1)
    # The directions are combinations of these, so the eigenproblem has a row a class.
    solved = np.linalg.solve(within, between.mT)
    mixtures = np.linalg.eigh(between @ solved).eigenvectors[..., : -count - 1 : -1]
    return (solved @ mixtures).mT


def discriminant_basis(
    X: Array, y: Index, count: int, rng: np.random.RandomState
) -> Array:
    """Return the Fisher directions of a small and a large region around each centre.

    The centres are those of k-means, and a region holds each class's nearest rows.
    """
    from sklearn.cluster import KMeans

    d = X.shape[1]
    n_directions = min(y.max(), d)
    n_centers = -(-count // (2 * n_directions))
    centers = np.unique(X, axis=0)
    if len(centers) > n_centers:
        start = rng.permutation(centers)[:n_centers]
        centers = KMeans(n_centers, init=start, n_init=1).fit(X).cluster_centers_
    sizes = _REGION_SIZES if d <= _FEW_COLUMNS else _WIDE_REGION_SIZES
    nearest = []
    for code in range(y.max() + 1):
        rows = np.flatnonzero(y == code)
        _, found = euclidean_neighbors(X[rows], centers, min(sizes[1], len(rows)))
        nearest.append(rows[found])
    directions = [
        _region_discriminants([X[rows[part, :size]] for rows in nearest], n_directions)
        for size in sizes
        for part in row_blocks(len(centers), d * (d + size * len(nearest)))
    ]
    return _unit_rows(np.concatenate(directions).reshape(-1, d)[:count])
