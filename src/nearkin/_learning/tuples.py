"""Choose the pairs and triplets of labelled rows that a loss compares."""

import numpy as np

from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index, Mask
from nearkin._search.approximate import euclidean_neighbors

#: Unless told how many impostors to take, triplets stay within this number.
MAX_TRIPLETS = 5_000_000
#: If the largest class has such a size, each thread takes whole classes. A smaller one
#: is not worth a thread, and the search of a larger one keeps them all busy.
_THREADED_SIZES = range(300, 2000)


def _neighbor_pairs(X: Array, y: Index, k: int, *, classmates: bool) -> Index:
    """Pair each labelled row with its `k` nearest, ordered by row and distance."""

    def pairs_of(code: int) -> Index:
        own: Mask = y == code
        rows = np.flatnonzero(own)
        pool = rows if classmates else np.flatnonzero(~own & (y >= 0))
        count = min(k, len(pool) - classmates)
        if count <= 0:
            return none
        _, found = euclidean_neighbors(X[pool], None if classmates else X[rows], count)
        return np.column_stack([rows.repeat(count), pool[found.ravel()]])

    none = np.empty((0, 2), dtype=np.intp)
    codes, sizes = np.unique(y[y >= 0], return_counts=True)
    threaded = classmates and sizes.max(initial=0) in _THREADED_SIZES
    pairs = map_blocks(pairs_of, codes) if threaded else map(pairs_of, codes)
    joined = np.concatenate([none, *pairs])
    return joined[joined[:, 0].argsort(kind="stable")]


def target_pairs(
    X: Array, y: Index, n_targets: int = 3, *, batches: list[slice] | None = None
) -> Index:
    """Pair each labelled row with its nearest classmates, never with itself.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        The rows, compared by Euclidean distance.
    y : ndarray of shape (n_rows,)
        Class codes from 0, and -1 for unlabelled rows.
    n_targets : int, default=3
        Classmates for each row. A smaller class gives the ones it has.
    batches : list of slice, default=None
        Runs of rows, from `mini_batches`. A row's targets then come from its own.

    Returns
    -------
    ndarray of shape (n_pairs, 2)
        Each row and its targets, by row and then by distance.
    """
    return np.concatenate(
        [
            rows.start + _neighbor_pairs(X[rows], y[rows], n_targets, classmates=True)
            for rows in batches or [slice(0, len(X))]
        ]
    )


def target_triplets(
    X: Array, y: Index, n_targets: int = 3, n_impostors: int | None = None
) -> tuple[Index, Index, Index]:
    """Cross each labelled row's targets with its nearest rows of other classes.

    Parameters
    ----------
    X, y, n_targets
        As for `target_pairs`.
    n_impostors : int, default=None
        Rows of other classes for each row. None takes them all, or as many of the
        nearest as keep the triplets within five million.

    Returns
    -------
    pairs : ndarray of shape (n_pairs, 2)
        Target pairs, then impostor pairs.
    near, far : ndarray of shape (n_triplets,)
        Positions in `pairs` of each triplet's target pair and impostor pair.
    """
    targets = target_pairs(X, y, n_targets)
    if n_impostors is None:
        n_impostors = max(3, MAX_TRIPLETS // max(1, len(targets)))
    impostors = _neighbor_pairs(X, y, n_impostors, classmates=False)
    counts = np.bincount(impostors[:, 0], minlength=len(X))
    first = len(targets) + np.cumsum(counts) - counts
    repeats = counts[targets[:, 0]]
    near = np.arange(len(targets)).repeat(repeats)
    shift = first[targets[:, 0]] - (np.cumsum(repeats) - repeats)
    return (
        np.concatenate([targets, impostors]),
        near,
        np.arange(len(near)) + shift[near],
    )
