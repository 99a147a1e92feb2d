"""LMNN's loss under one factor, in float32 and a block of rows at a time."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._learning.margins import SLACK, LargeMarginLoss, weigh_pairs
from nearkin._search.class_impostors import impostors_by_class

#: Float32 is used while squared norms stay below this.
_SINGLE_NORM = 1e4
#: At most this many times the pairs that matter now are tracked, unless that is fewer
#: than the next for each row.
_TRACKED, _FEW_PAIRS = 2.0, 10
#: Pairs times columns in two blocks, and numbers that are gathered at a time.
_BLOCK_CELLS, _GATHER_CELLS = 2**24, 2**16
#: Multiplications in one thread's part of a product.
_PRODUCT_CELLS = 2**24


class _Block(NamedTuple):
    """The pairs of a run of rows, targets first. `left` counts from the run's start."""

    rows: slice
    left: Index
    right: Index
    ranks: Index


class BlockMarginLoss(LargeMarginLoss):
    """A `LargeMarginLoss` of one factor, to about six digits and without Numba.

    A thread takes a block from its distances to its share of the gradient. The blocks
    do not depend on the threads, so neither does the result. The parameters are those
    of `LargeMarginLoss`, but `per_class` must be False.
    """

    @cached_property
    def _single(self) -> Any:
        return self.X.astype(np.float32)

    def _track(self, rows: Index, impostors: Index) -> None:
        (n, d), (owners, targets) = self.X.shape, self.targets.T
        # NumPy sorts 16-bit keys in linear time.
        order = rows.astype(np.min_scalar_type(n)).argsort(kind="stable")
        rows, impostors = rows[order], impostors[order]
        first_target = np.searchsorted(owners, np.arange(n + 1))
        first_impostor = np.searchsorted(rows, np.arange(n + 1))
        before = first_target + first_impostor
        count = 2 * (1 + before[-1] * d // _BLOCK_CELLS)
        cuts = np.searchsorted(before, np.arange(count) * before[-1] // count)
        self.blocks = []
        for start, stop in pairwise([*np.unique(cuts), n]):
            near = slice(first_target[start], first_target[stop])
            far = slice(first_impostor[start], first_impostor[stop])
            left = np.concatenate([owners[near], rows[far]]) - start
            right = np.concatenate([targets[near], impostors[far]])
            block = _Block(slice(start, stop), left, right, self.ranks[near])
            self.blocks.append(block)

    def _impostors(self, factors: Array, batch: slice) -> tuple[Index, Index]:
        _, Z, norms = self._embed(factors[0], batch)
        i, j = self._targets_of(batch).T
        radii = self._radii(len(Z), i, norms[i] + norms[j] - 2 * _products(Z, i, Z, j))
        found = impostors_by_class(Z, self.y[batch], SLACK * radii, self.limit)
        if found is None:
            return super()._impostors(factors, batch)
        # In many dimensions, most pairs lie at the very edge of the slack.
        n_active = np.count_nonzero(found.shares < 1 / SLACK)
        most = max(int(_TRACKED * n_active), _FEW_PAIRS * len(Z))
        if len(found.shares) > most:
            edge = np.partition(found.shares, most)[most]
            found = found.at(np.flatnonzero(found.shares <= edge))
        return found.rows + batch.start, found.impostors + batch.start

    def _embed(self, factor: Array, rows: slice) -> tuple[Array, Array, Array]:
        """Return the rows, the mapped rows and their squared norms, in one type."""
        X = self._single[rows]
        Z, norms = _mapped(X, factor)
        if not norms.max() < _SINGLE_NORM:
            X = self.X[rows]
            Z, norms = _mapped(X, factor)
        return X, Z, norms

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient over the tracked pairs."""
        X, Z, norms = self._embed(factors[0], slice(None))

        def weigh(block: _Block) -> tuple[float, Array, Any, Index, Array]:
            rows, left, right, ranks = block
            n_rows = rows.stop - rows.start
            squared = norms[rows].take(left) + norms.take(right)
            squared -= 2 * _products(Z[rows], left, Z, right)
            value, used, weights = weigh_pairs(
                squared, left, ranks, n_rows, self.push_weight, self.smoothing
            )
            left, right = left.take(used), right.take(used)
            graph = sparse.coo_array((weights, (left, right)), (n_rows, len(X)))
            return value, graph @ X, np.bincount(left, weights, n_rows), right, weights

        values, partners, *rest = zip(*map_blocks(weigh, self.blocks), strict=True)
        outgoing, right, weights = map(np.concatenate, rest)
        degrees = ((outgoing + np.bincount(right, weights, len(X))) / 2).astype(X.dtype)

        def scatter(place: int) -> Array:
            """Return a block's part of half the weighted scatter of the pairs."""
            rows = self.blocks[place].rows
            forces = degrees[rows, None] * X[rows]
            forces -= partners[place]
            return X[rows].T @ forces

        half = np.sum(map_blocks(scatter, range(len(values))), axis=0, dtype=np.float64)
        return sum(values), 2 * factors @ (half + half.T)


def _mapped(X: Array, factor: Array) -> tuple[Array, Array]:
    """Return ``X @ factor.T`` in the type of `X`, and its rows' squared norms."""
    Z, norms = np.empty((len(X), len(factor)), X.dtype), np.empty(len(X), X.dtype)
    columns = factor.T.astype(X.dtype)

    def work(rows: slice) -> None:
        np.matmul(X[rows], columns, out=Z[rows])
        norms[rows] = row_dots(Z[rows], Z[rows])

    map_blocks(work, row_blocks(len(X), factor.size, _PRODUCT_CELLS))
    return Z, norms


def _products(A: Array, left: Index, B: Array, right: Index) -> Array:
    """Return the inner product of each ``A[left]`` with its ``B[right]``."""
    out, ones = np.empty(len(left), A.dtype), np.ones(A.shape[1], A.dtype)
    for part in row_blocks(len(out), len(ones), _GATHER_CELLS):
        terms = A.take(left[part], axis=0)
        terms *= B.take(right[part], axis=0)
        np.matmul(terms, ones, out=out[part])
    return out
