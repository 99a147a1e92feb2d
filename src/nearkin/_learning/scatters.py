"""The scatter matrices to which the smooth loss reduces, without triplets."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from nearkin._core.types import Array, Index
from nearkin._learning.graphs import mean_distance, one_hot
from nearkin._search.pairs import pair_scatter


def adaptive_gamma(X: Array) -> float:
    """Return the paper's ``gamma = 1 / (1 + 1 / D)``, for the mean distance ``D``."""
    distance = mean_distance(X)
    return distance / (1 + distance)


def _product(left: Array, right: Array) -> LinearOperator:
    """Return the pair weights ``left @ right.T`` without forming them."""
    return aslinearoperator(left) @ aslinearoperator(right.T)


def triplet_scatters(
    X: Array, y: Index, weights: Array, targets: Index
) -> tuple[Array, Array]:
    """Return the stacks ``pull`` and ``push`` of the paper's (11).

    Over all triplets of a labelled row ``i``, its target ``j`` and a row ``k`` of
    another class, ``D_ij`` sums to ``<pull, M>`` and ``D_ik`` to ``<push, M>``.
    """
    labeled = y >= 0
    i, j = (np.cumsum(labeled) - 1)[targets].T
    if not labeled.all():
        X, weights, y = X[labeled], weights[labeled], y[labeled]
    memberships = one_hot(y)
    others = len(X) - memberships @ memberships.sum(axis=0)
    pulled = sparse.csr_array((others[i], (i, j)), shape=(len(X), len(X)))
    n_targets = np.bincount(i, minlength=len(X))
    del i, j
    pushed = _product(memberships * n_targets[:, None], 1 - memberships)
    return pair_scatter(X, weights, pulled), pair_scatter(X, weights, pushed)


def class_scatters(X: Array, memberships: Array, weights: Array) -> tuple[Array, Array]:
    """Return ``pull`` and ``push`` for soft classes, with all classmates as targets.

    Every class counts alike, as does every pair of classes.
    """
    shares = memberships / memberships.sum(axis=0)
    others = (shares.sum(axis=1, keepdims=True) - shares) / (shares.shape[1] - 1)
    return (
        pair_scatter(X, weights, _product(shares, shares)),
        pair_scatter(X, weights, _product(shares, others)),
    )
