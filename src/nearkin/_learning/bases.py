"""Directions whose rank-one matrices SCML combines. Each is a row of length one."""

import numpy as np
from scipy import sparse

from nearkin._core.linalg import distinct_places, row_blocks, row_dots
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._search.approximate import euclidean_neighbors

#: Rows of each class in a small and in a large region, as in metric-learn: for tables
#: of up to `_FEW_COLUMNS`, and for wider ones.
_REGION_SIZES, _WIDE_REGION_SIZES, _FEW_COLUMNS = (10, 20), (20, 50), 50
#: A region has few rows, so this share of its variances is added to its scatter.
_RIDGE = 0.01
#: Regions are handled this many numbers at a time, which stay in a core's cache.
_CELLS = 2**17
#: With fewer columns, threads spend more time waiting for each other than they save.
_THREADED_ABOVE = 100
#: k-means ends when its squared moves sum to this share of a column's variance, or
#: after so many rounds.
_SETTLED, _MAX_ROUNDS = 1e-4, 300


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


def _region_discriminants(X: Array, classes: list[Index], count: int) -> Array:
    """Return the `count` leading Fisher directions of each region.

    Each class's rows are given as positions, shaped (n_regions, n_rows).
    """
    sizes = np.array([rows.shape[1] for rows in classes])
    residuals = X.take(np.hstack(classes), axis=0)
    members = np.eye(len(sizes)).repeat(sizes, axis=0)
    means = (members / sizes).T @ residuals
    residuals -= members @ means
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


def _discriminants(X: Array, classes: list[Index], count: int) -> Array:
    """Return `_region_discriminants`, computed once for regions of the same rows."""
    members, d = np.sort(np.hstack(classes), axis=1), X.shape[1]
    first, places = distinct_places(members)

    def work(part: slice) -> Array:
        return _region_discriminants(X, [rows[first[part]] for rows in classes], count)

    parts = row_blocks(len(first), d * (d + members.shape[1]), _CELLS)
    found = map_blocks(work, parts) if d > _THREADED_ABOVE else list(map(work, parts))
    return np.concatenate(found)[places]


def _k_means(X: Array, centers: Array) -> Array:
    """Move each of `centers` to the mean of its nearest rows, until they settle."""
    enough = _SETTLED * X.var(axis=0).mean()
    starts, ones = np.arange(len(X) + 1), np.ones(len(X))
    for _ in range(_MAX_ROUNDS):
        halves = row_dots(centers, centers) / 2
        blocks = row_blocks(len(X), len(centers))
        homes = np.concatenate([(halves - X[b] @ centers.T).argmin(1) for b in blocks])
        members = sparse.csc_array((ones, homes, starts), (len(centers), len(X)))
        counts = np.bincount(homes, minlength=len(centers))[:, None]
        moves = (members @ X - counts * centers) / np.maximum(counts, 1)
        centers = centers + moves
        if np.vdot(moves, moves) <= enough:
            break
    return centers


def discriminant_basis(
    X: Array, y: Index, count: int, rng: np.random.RandomState
) -> Array:
    """Return the Fisher directions of a small and a large region around each centre.

    The centres are those of k-means, and a region holds each class's nearest rows.
    """
    d = X.shape[1]
    n_directions = min(y.max(), d)
    n_centers = -(-count // (2 * n_directions))
    centers = np.unique(X, axis=0)
    if len(centers) > n_centers:
        centers = _k_means(X, centers[rng.permutation(len(centers))[:n_centers]])
    sizes = _REGION_SIZES if d <= _FEW_COLUMNS else _WIDE_REGION_SIZES
    nearest = []
    for code in range(y.max() + 1):
        rows = np.flatnonzero(y == code)
        _, found = euclidean_neighbors(X[rows], centers, min(sizes[1], len(rows)))
        nearest.append(rows[found])
    directions = [
        _discriminants(X, [rows[:, :size] for rows in nearest], n_directions)
        for size in sizes
    ]
    return _unit_rows(np.concatenate(directions).reshape(-1, d)[:count])
