"""Losses of rows that pick their neighbours at random, a block of rows at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.threads import map_blocks, thread_count
from nearkin._core.types import Array, Index

#: Affinities in one block, and the fewest rows that make a fast product.
_BLOCK_CELLS, _MIN_ROWS = 2**16, 48
#: Float32 is used above this many rows, while squared norms stay below the next.
_SINGLE_ABOVE, _SINGLE_NORM = 1000, 1e4
#: Logits are raised to this, since subnormal numbers would slow the products.
_LOWEST_LOGIT = -50.0

Block = TypeVar("Block")


class _Affinities:
    """``exp(-D_ij)`` for ``j != i``, scaled so that each row's largest is one."""

    def __init__(self, Z: Array) -> None:
        norms = row_dots(Z, Z)
        single = len(Z) > _SINGLE_ABOVE and norms.max() < _SINGLE_NORM
        self.dtype: Any = np.float32 if single else np.float64
        # A row's own norm is common to its logits, so it drops out of the softmax.
        self.queries: Array = np.column_stack([2 * Z, -np.ones(len(Z))]).astype(
            self.dtype
        )
        self.candidates: Array = np.vstack([Z.T, norms]).astype(self.dtype)

    def of(self, rows: slice) -> Array:
        block = self.queries[rows] @ self.candidates
        np.fill_diagonal(block[:, rows], -np.inf)
        block -= block.max(axis=1, keepdims=True)
        np.exp(np.maximum(block, _LOWEST_LOGIT, out=block), out=block)
        np.fill_diagonal(block[:, rows], 0)
        return block


def _gradient(
    X: Array,
    factors: Array,
    work: Callable[[list[Block], Array], Array],
    blocks: list[Block],
) -> Array:
    """Return the gradient of ``sum_ij W_ij D_ij``, where each row of W sums to zero.

    `work` takes some blocks, fills in their rows of ``W @ X``, and returns their
    column sums of W.
    """
    count = thread_count() if len(X) > _SINGLE_ABOVE else 1
    shares = [blocks[first::count] for first in range(count)]
    partners = np.empty_like(X)
    incoming = np.sum(map_blocks(lambda share: work(share, partners), shares), axis=0)
    half = X.T @ (incoming[:, None] / 2 * X - partners)
    return 2 * factors @ (half + half.T)


def _blocks(n_rows: int, n_candidates: int) -> Iterator[slice]:
    return row_blocks(n_rows, n_candidates, max(_BLOCK_CELLS, _MIN_ROWS * n_candidates))


class SoftNeighborLoss:
    """The expected number of rows whose random neighbour is of another class.

    Row ``i`` picks row ``j`` with probability ``p_ij``, the softmax of ``-D_ij`` over
    ``j != i``. The loss is a function of a stack of one factor.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        Labelled rows, centred.
    y : ndarray of shape (n_rows,)
        Their class codes.
    """

    def __init__(self, X: Array, y: Index) -> None:
        # Sorted by class, a row's classmates are one slice of the columns.
        self.X = X[y.argsort(kind="stable")]
        self.blocks = list(_class_blocks(np.bincount(y)))

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        X, n = self.X, len(self.X)
        affinities = _Affinities(X @ factors[0].T)
        extended = np.column_stack([X, np.ones(n)]).astype(affinities.dtype)
        errors = np.empty(n)

        def work(blocks: list[tuple[slice, slice]], partners: Array) -> Array:
            incoming = np.zeros(n)
            for rows, own in blocks:
                block = affinities.of(rows)
                before, after = slice(own.start), slice(own.stop, n)
                same = block[:, own] @ extended[own]
                other = block[:, before] @ extended[before]
                other += block[:, after] @ extended[after]
                mass = same[:, -1] + other[:, -1]
                errors[rows] = other[:, -1] / mass
                # A pair weighs p_ij (1 - p_i) within a class and -p_ij p_i across.
                pull, push = other[:, -1] / mass**2, -same[:, -1] / mass**2
                partners[rows] = (pull[:, None] * same + push[:, None] * other)[:, :-1]
                for weights, columns in ((push, before), (pull, own), (push, after)):
                    incoming[columns] += weights @ block[:, columns]
            return incoming

        gradient = _gradient(X, factors, work, self.blocks)
        return float(errors.sum()), gradient


def _class_blocks(sizes: Index) -> Iterator[tuple[slice, slice]]:
    """Yield blocks of rows that share a class, each with all rows of that class."""
    n = int(sizes.sum())
    for start, stop in pairwise([0, *sizes.cumsum()]):
        for part in _blocks(stop - start, n):
            yield slice(start + part.start, start + part.stop), slice(start, stop)


class KernelRegressionLoss:
    """The squared error of predicting each row's target from the other rows.

    The prediction is ``sum_j p_ij y_j``, with ``p`` as in `SoftNeighborLoss`. The loss
    is a function of a stack of one factor.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        The rows, centred.
    y : ndarray of shape (n_rows,)
        Their targets, centred and of moderate size.
    """

    def __init__(self, X: Array, y: Array) -> None:
        self.X, self.y = X, y

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        n = len(self.X)
        affinities = _Affinities(self.X @ factors[0].T)
        X, y = self.X.astype(affinities.dtype), self.y.astype(affinities.dtype)
        ones, errors = np.ones_like(y), np.empty(n)

        def work(blocks: list[slice], partners: Array) -> Array:
            incoming = np.zeros(n)
            for rows in blocks:
                block = affinities.of(rows)
                mass = block @ ones
                predicted = block @ y / mass
                errors[rows] = predicted - y[rows]
                # A pair weighs 2 error_i p_ij (predicted_i - y_j).
                weights = 2 * (predicted - y[rows]) / mass
                block *= predicted[:, None] - y
                partners[rows] = weights[:, None] * (block @ X)
                incoming += weights @ block
            return incoming

        gradient = _gradient(self.X, factors, work, list(_blocks(n, n)))
        return float(errors @ errors), gradient
