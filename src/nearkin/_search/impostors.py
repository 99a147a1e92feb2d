"""Find the rows of other classes that lie within each row's own radius."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin._core.linalg import distance_vectors, row_blocks
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index, Mask

#: Distances in one block of the search, and the fewest rows that make a fast product.
_BLOCK_CELLS, _MIN_ROWS = 2**19, 64
#: A symmetric search gives up when it holds this many times the pairs that it may keep.
_SURPLUS = 2

Pairs = tuple[Index, Index]


def find_impostors(
    queries: Array,
    candidates: Array,
    y: Index,
    reach: Array,
    *,
    limit: int,
    accuracy: float,
    symmetric: bool = False,
) -> Pairs:
    """Return the pairs of rows of different classes that are within reach.

    Parameters
    ----------
    queries, candidates : ndarray of shape (n_rows, width)
        Two vectors for each row, whose inner products are squared distances.
    y : ndarray of shape (n_rows,)
        Class codes.
    reach : ndarray of shape (n_rows,)
        Each query's squared radius.
    limit : int
        A query with more impostors keeps this many of the nearest.
    accuracy : float
        The error that a squared distance may have. It decides whether float32 will do.
    symmetric : bool, default=False
        Whether both orders of a pair have the same distance, which halves the work.

    Returns
    -------
    rows, impostors : ndarray of shape (n_pairs,)
        The pairs.
    """
    sizes = np.abs(queries).max(axis=0), np.abs(candidates).max(axis=0)
    rounding = 4 * np.finfo(np.float32).eps * float(sizes[0] @ sizes[1])
    dtype: Any = np.float32 if rounding < accuracy else np.float64
    order = (-reach).argsort(kind="stable")
    left, right, radii = (a[order].astype(dtype) for a in (queries, candidates, reach))
    search = _Search(left, right, y[order], radii, limit)
    parts, pending = [], np.ones(len(y), bool)
    if symmetric and (halved := search.each_pair_once()):
        parts, pending = [halved[0]], halved[1]
    rows, impostors = _joined([*parts, *search.whole_rows(np.flatnonzero(pending))])
    return order[rows], order[impostors]


def _joined(parts: list[Pairs]) -> Pairs:
    rows, impostors = map(np.concatenate, zip(*parts, strict=True))
    return rows, impostors


def _nearest(block: Array, i: Index, j: Index, limit: int) -> Pairs:
    """Keep the `limit` smallest of each row's cells, which come in order of row."""
    counts = np.bincount(i)
    if counts.max(initial=0) <= limit:
        return i, j
    starts = counts.cumsum() - counts
    packed = np.full((len(counts), counts.max()), np.inf, block.dtype)
    packed[i, np.arange(len(i)) - starts[i]] = block[i, j]
    places = packed.argpartition(limit - 1, axis=1)[:, :limit]
    kept = (starts[:, None] + places)[places < counts[:, None]]
    return i[kept], j[kept]


@dataclass(frozen=True, eq=False)
class _Search:
    """The arguments of `find_impostors`, with the widest radius first."""

    queries: Array
    candidates: Array
    y: Index
    radii: Array
    limit: int

    def _blocks(self, n_rows: int) -> list[slice]:
        n = len(self.y)
        return list(row_blocks(n_rows, n, max(_BLOCK_CELLS, _MIN_ROWS * n)))

    def _within(self, rows: slice | Index, first: int) -> tuple[Array, Index, Index]:
        """Return distances to the rows from `first` on, and the impostors' cells."""
        block = self.queries[rows] @ self.candidates[first:].T
        near = np.flatnonzero(block < self.radii[rows, None])
        i, j = np.divmod(near, block.shape[1])
        keep = self.y[rows][i] != self.y[first:][j]
        return block, i[keep], j[keep]

    def whole_rows(self, wanted: Index) -> list[Pairs]:
        """Compare each wanted row with all others."""

        def work(part: slice) -> Pairs:
            rows = wanted[part]
            block, i, j = self._within(rows, 0)
            i, j = _nearest(block, i, j, self.limit)
            return rows[i], j

        return map_blocks(work, self._blocks(len(wanted)))

    def each_pair_once(self) -> tuple[Pairs, Mask] | None:
        """Return the pairs of the rows that are within the limit, and the other rows.

        A pair outside its earlier row's radius is outside the later row's too. Returns
        None if the pairs are too many to hold.
        """
        n, counts = len(self.y), list[int]()
        crowded, room = np.zeros(n, bool), _SURPLUS * self.limit * n

        def work(rows: slice) -> Pairs:
            if sum(counts) > room:
                return np.empty(0, np.intp), np.empty(0, np.intp)
            block, i, j = self._within(rows, rows.start)
            later = j > i
            crowded[rows] = np.bincount(i, minlength=len(block)) > self.limit
            forward = later & ~crowded[rows][i]
            back = later & (block[i, j] < self.radii[rows.start :][j])
            left, right = _joined([(i[forward], j[forward]), (j[back], i[back])])
            counts.append(len(left))
            return left + rows.start, right + rows.start

        parts = map_blocks(work, self._blocks(n))
        if sum(counts) > room:
            return None
        rows, impostors = _joined(parts)
        crowded |= np.bincount(rows, minlength=n) > self.limit
        keep = ~crowded[rows]
        return (rows[keep], impostors[keep]), crowded


def euclidean_vectors(Z: Array) -> tuple[Array, Array]:
    """Return the two vectors of each row under the Euclidean distance."""
    return distance_vectors(Z, 0, query=True), distance_vectors(Z, 0, query=False)
