"""The linear map from a stack of matrices to pairs' squared distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from nearkin._core.linalg import BLOCK_CELLS, row_blocks, row_dots
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._geometry.expansions import Side, local_vectors

#: Rows of this many numbers stay in the cache while every region uses them.
_TILE_CELLS = 2**15
#: Rows of this many numbers are worth two threads.
_SPLIT_CELLS = 2**17


def pair_scatter(X: Array, weights: Array, W: Any, side: Side = "both") -> Array:
    """Return ``sum_ij W_ij Phi_ij^c (x_i - x_j)(x_i - x_j)'`` for each region ``c``.

    `W` is anything with ``W @ A`` and ``W.T @ A``: dense, sparse or an operator.
    No outer product of a pair is formed.
    """
    d = X.shape[1]
    columns = np.column_stack([X, weights, np.ones(len(X))])
    columns[:, :d] -= X.mean(axis=0)
    X = columns[:, :d]
    if side == "both":
        sums = np.empty_like(columns)
        # A few columns at a time, so that the two products stay small.
        for part in row_blocks(columns.shape[1], len(X), 8 * BLOCK_CELLS):
            some = np.ascontiguousarray(columns[:, part])
            sums[:, part] = (W @ some + W.T @ some) / 2
        incoming = sums[:, d:-1]
    else:
        owned = W if side == "query" else W.T
        sums, incoming = owned @ columns, owned.T @ weights
    degrees = (weights * sums[:, -1:] + incoming) / 2

    def scatter(share: slice) -> Array:
        total = np.zeros((weights.shape[1], d, d))
        for part in row_blocks(
            share.stop - share.start, d, max(_TILE_CELLS, 8 * d * d)
        ):
            rows = slice(share.start + part.start, share.start + part.stop)
            block, partners = X[rows].copy(), sums[rows, :d].copy()
            for region, matrix in enumerate(total):
                degree, weight = (a[rows, region, None] for a in (degrees, weights))
                matrix += block.T @ (degree * block - weight * partners)
        return total

    # One, two, four or eight equal shares, each with a partial stack of its own.
    count = 2 ** min(3, (X.size // _SPLIT_CELLS).bit_length())
    shares = row_blocks(len(X), 1, -(-len(X) // count))
    half = np.sum(map_blocks(scatter, shares), axis=0)
    return half + half.mT


@dataclass(frozen=True, eq=False)
class PairOperator:
    """Maps a matrix for each region to the squared distances of ordered pairs.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        The rows.
    pairs : ndarray of shape (n_pairs, 2)
        Each pair's query row and candidate row.
    weights : ndarray of shape (n_rows, n_regions)
        Each row's weight in each region.
    side : {"both", "query", "candidate"}, default="both"
        Whose weights a pair uses, as in `LocalMetric`.
    """

    X: Array
    pairs: Index
    weights: Array
    side: Side = "both"

    def apply(self, matrices: Array) -> Array:
        """Return the squared distance of each pair."""
        centered = self.X - self.X.mean(axis=0)
        left, right = local_vectors(centered, self.weights, matrices, self.side)
        i, j = self.pairs.T
        if len(left) ** 2 <= min(BLOCK_CELLS, 32 * len(i)):
            # So many pairs that one product of all rows beats gathering.
            return (left @ right.T)[i, j]
        squared = np.empty(len(i))
        for part in row_blocks(len(i), 32 * left.shape[1]):
            squared[part] = row_dots(left[i[part]], right[j[part]])
        return squared

    def adjoint(self, pair_weights: Array) -> Array:
        """Return the gradient of ``pair_weights @ apply(matrices)``."""
        used = np.flatnonzero(pair_weights)
        W = sparse.csr_array(
            (pair_weights[used], tuple(self.pairs[used].T)), shape=(len(self.X),) * 2
        )
        return pair_scatter(self.X, self.weights, W, self.side)
