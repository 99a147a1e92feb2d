"""Losses of rows that pick their neighbours at random, a block of rows at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.threads import map_blocks, thread_count
from nearkin._core.types import Array, Index

#: Affinities in one block, and the fewest rows that make a fast product.
_BLOCK_CELLS, _MIN_ROWS = 2**17, 48
#: Float32 is used above this many rows, while squared norms stay below the next.
_SINGLE_ABOVE, _SINGLE_NORM = 1000, 1e4
#: A rough loss uses it above this many already.
_ROUGH_SINGLE_ABOVE = 200
#: Logits are raised to this, since subnormal numbers would slow the products. Even two
#: such affinities multiply to a normal number, and a million add less than rounding.
_LOWEST_LOGITS = {np.float32: -32.0, np.float64: -50.0}

Block = TypeVar("Block")


def _with_column(X: Array, column: Array | float, dtype: Any) -> Array:
    extended = np.empty((len(X), X.shape[1] + 1), dtype)
    extended[:, :-1], extended[:, -1] = X, column
    return extended


class _Affinities:
    """``exp(-D_ij)`` for ``j != i``, scaled so that each row's largest is one."""

    def __init__(self, Z: Array, rough: bool = False) -> None:
        norms = row_dots(Z, Z)
        many = len(Z) > (_ROUGH_SINGLE_ABOVE if rough else _SINGLE_ABOVE)
        single = many and norms.max() < _SINGLE_NORM
        self.dtype: Any = np.float32 if single else np.float64
        # A row's own norm is common to its logits, so it drops out of the softmax.
        self.queries = _with_column(Z, 1, self.dtype)
        self.candidates = _with_column(2 * Z, -norms, self.dtype).T

    def of(self, rows: slice) -> Array:
        block = self.queries[rows] @ self.candidates
        own = block.reshape(-1)[rows.start :: block.shape[1] + 1]
        own[:] = -np.inf
        # NumPy finds where a row's maximum is faster than what it is.
        block -= block[np.arange(len(block)), block.argmax(axis=1), None]
        np.exp(block.clip(_LOWEST_LOGITS[self.dtype], 0, out=block), out=block)
        own[:] = 0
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


def _blocks(n_rows: int, X: Array) -> Iterator[slice]:
    """Cut `n_rows` into blocks to compare with all of `X`."""
    # Every product rereads all of X, which costs more the wider it is.
    least = max(_MIN_ROWS, X.shape[1])
    return row_blocks(n_rows, len(X), max(_BLOCK_CELLS, least * len(X)))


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
        self.blocks = list(_class_blocks(np.bincount(y), X))

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        X, n = self.X, len(self.X)
        affinities = _Affinities(X @ factors[0].T)
        extended = _with_column(X, 1, affinities.dtype)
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


def _class_blocks(sizes: Index, X: Array) -> Iterator[tuple[slice, slice]]:
    """Yield blocks of rows that share a class, each with all rows of that class."""
    for start, stop in pairwise([0, *sizes.cumsum()]):
        for part in _blocks(stop - start, X):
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
    rough : bool, default=False
        Whether about six digits will do, so that a few hundred rows take float32 too.
    """

    def __init__(self, X: Array, y: Array, *, rough: bool = False) -> None:
        self.X, self.y, self.rough = X, y, rough

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        n = len(self.X)
        affinities = _Affinities(self.X @ factors[0].T, self.rough)
        X, y = self.X.astype(affinities.dtype), self.y.astype(affinities.dtype)
        ones, errors = np.ones_like(y), np.empty(n)
        subtracting = np.stack([ones, -y])

        def work(blocks: list[slice], partners: Array) -> Array:
            incoming = np.zeros(n)
            for rows in blocks:
                block = affinities.of(rows)
                mass = block @ ones
                predicted = block @ y / mass
                errors[rows] = missed = predicted - y[rows]
                # A pair weighs 2 error_i p_ij (predicted_i - y_j). A product gives the
                # differences faster than broadcasting does.
                weights = 2 * missed / mass
                block *= _with_column(predicted[:, None], 1, y.dtype) @ subtracting
                partners[rows] = weights[:, None] * (block @ X)
                incoming += weights @ block
            return incoming

        gradient = _gradient(self.X, factors, work, list(_blocks(n, X)))
        return float(errors @ errors), gradient
