"""Mini-batches: groups of rows that are compared only among themselves."""

from itertools import pairwise

import numpy as np

from nearkin._core.types import Index

#: A class is not cut into shares smaller than this, so that its rows keep targets.
_MIN_SHARE = 16


def mini_batches(y: Index, batch_size: int | None) -> tuple[Index, list[slice]]:
    """Return an order of the rows, and the slices of it that form the batches.

    Each class is spread evenly over the batches, or over as many as it can fill. The
    rows should already be shuffled. A single batch keeps their order.
    """
    n_batches = -(-len(y) // (batch_size or len(y)))
    batch, sizes = np.zeros(len(y), np.intp), np.zeros(n_batches, np.intp)
    if n_batches > 1:
        for code in np.unique(y):
            rows = np.flatnonzero(y == code)
            n_shares = np.clip(len(rows) // _MIN_SHARE, 1, n_batches)
            emptiest = sizes.argsort(kind="stable")[:n_shares]
            batch[rows] = np.resize(emptiest, len(rows))
            sizes += np.bincount(batch[rows], minlength=n_batches)
    ends = pairwise([0, *np.bincount(batch).cumsum().tolist()])
    return batch.argsort(kind="stable"), [slice(a, b) for a, b in ends if a < b]
