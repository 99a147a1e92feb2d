"""A kernel matrix whose rows are computed on demand and kept within a budget."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Index

#: Rows that a cache holds whatever its budget, and the size of a batch.
MIN_ROWS = 256
#: Rows are copied this many numbers at a time, which stay in a core's cache.
_COPY_CELLS = 2**16


class KernelCache:
    """The rows of a symmetric matrix that were used most recently.

    Parameters
    ----------
    compute : callable
        Returns the rows at the given positions.
    n_rows : int
        Rows, and columns, of the whole matrix.
    megabytes : float
        Most memory to hold rows in.

    Attributes
    ----------
    store : ndarray of shape (capacity, n_rows)
        The rows held.
    slots : ndarray of shape (n_rows,)
        Each row's place in `store`, or -1.
    diagonal : ndarray of shape (n_rows,)
        The diagonal, at the rows that have been fetched.
    """

    def __init__(
        self, compute: Callable[[Index], Array], n_rows: int, megabytes: float
    ) -> None:
        self.n_rows = n_rows
        self.capacity = int(min(n_rows, max(MIN_ROWS, megabytes * 2**17 / n_rows)))
        self.store = np.empty((self.capacity, n_rows))
        self.diagonal = np.zeros(n_rows)
        self._compute = compute
        self.slots = np.full(n_rows, -1, dtype=np.intp)
        self._row_in = np.full(self.capacity, -1, dtype=np.intp)
        self._last_used = np.zeros(self.capacity, dtype=np.int64)
        self._clock = 0

    def fetch(self, rows: Index) -> Index:
        """Hold at most `capacity` distinct `rows`, and return their places."""
        self._clock += 1
        slots = self.slots[rows]
        held = slots >= 0
        self._last_used[slots[held]] = self._clock
        if held.all():
            return slots
        missing = rows[~held]
        stalest = np.argsort(self._last_used, kind="stable")[: len(missing)]
        evicted = self._row_in[stalest]
        self.slots[evicted[evicted >= 0]] = -1
        for block in row_blocks(len(missing), self.n_rows):
            self.store[stalest[block]] = self._compute(missing[block])
        self.slots[missing], self._row_in[stalest] = stalest, missing
        self.diagonal[missing] = self.store[stalest, missing]
        self._last_used[stalest] = self._clock
        return self.slots[rows]

    def batches(self, rows: Index) -> Iterator[tuple[Index, Index]]:
        """Yield positions within `rows`, and where those rows are until the next."""
        # Rows already held come first, or a scan would evict each before its turn.
        order = np.argsort(self.slots[rows] < 0, kind="stable")
        for batch in row_blocks(len(rows), 1, cells=MIN_ROWS):
            yield order[batch], self.fetch(rows[order[batch]])

    def take(
        self, rows: Index, columns: Index | None = None, dtype: DTypeLike = np.float64
    ) -> Array:
        """Return a copy of some distinct rows, whole or at some columns."""
        if columns is None and len(rows) <= self.capacity:
            return self.store[self.fetch(rows)].astype(dtype, copy=False)
        width = self.n_rows if columns is None else len(columns)
        out = np.empty((len(rows), width), dtype)
        for batch, slots in self.batches(rows):
            for part in row_blocks(len(batch), self.n_rows, _COPY_CELLS):
                block = self.store[slots[part]]
                out[batch[part]] = block if columns is None else block.take(columns, 1)
        return out

    def dot(self, vectors: Array) -> Array:
        """Return ``vectors @ K``, computing no row that only meets zeros."""
        rows = np.flatnonzero(vectors.any(axis=0))
        slots = self.slots[rows]
        if len(rows) and slots.min() >= 0 and slots.max() < 2 * len(rows):
            # Slots fill from the front, so these are all set and need no gathering.
            spread = np.zeros((len(vectors), slots.max() + 1))
            spread[:, slots] = vectors[:, rows]
            return spread @ self.store[: slots.max() + 1]
        out = np.zeros(vectors.shape)
        for batch, slots in self.batches(rows):
            out += vectors[:, rows[batch]] @ self.store[slots]
        return out

    def variance(self, weights: Array) -> float:
        """Return the weighted variance of the rows in feature space."""
        shares = weights / weights.sum()
        mean_square = square_mean = 0.0
        for rows, slots in self.batches(np.arange(self.n_rows)):
            mean_square += shares[rows] @ self.diagonal[rows]
            square_mean += shares[rows] @ self.store[slots] @ shares
        variance = float(mean_square - square_mean)
        return variance if variance > 1e-12 * mean_square else 0.0
