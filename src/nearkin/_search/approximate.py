"""Euclidean neighbours for learning: exact, or from FAISS where that would be slow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from nearkin._core.linalg import row_blocks
from nearkin._core.threads import map_blocks, thread_count
from nearkin._core.types import Array, Index
from nearkin._geometry.quadratic import euclidean
from nearkin._search.exact import LOOSE_TIES, Searcher, in_order, without_own

#: The search is approximate if the queries and the candidates both exceed this.
APPROXIMATE_ABOVE = 50_000
#: Up to this many pairs times columns, measuring all beats setting up a `Searcher`.
#: Ordering a pair costs about as much as the next number of columns.
_DIRECT_UP_TO, _ORDERING_COST = 2**21, 16
#: Without FAISS, a search of more pairs than this gets a warning.
_SLOW_PAIRS = 10**11
#: Cells to search for each query: the first of these that reaches `_RECALL`.
_PROBES, _RECALL = (4, 6, 8, 12, 16, 24, 32, 48, 64), 0.9
#: Reading more than this share of the cells is no faster than the exact search.
_WORTHWHILE = 0.05
#: Queries on which the recall is measured.
_N_TRIALS = 500


def euclidean_neighbors(X: Array, queries: Array | None, k: int) -> tuple[Array, Index]:
    """Return what `Searcher.nearest` does, or on large inputs nearly that.

    Even then the distances are those of the rows returned, nearest first.
    """
    n_queries = len(X if queries is None else queries)
    if k and min(len(X), n_queries) > APPROXIMATE_ABOVE:
        if find_spec("faiss"):
            return approximate_neighbors(X, queries, k)
        if len(X) * n_queries > _SLOW_PAIRS:
            warnings.warn(
                f"Comparing all pairs of {len(X):,} rows takes long. With FAISS, an "
                "approximate search is used: pip install faiss-cpu.",
                stacklevel=2,
            )
    if k and 0 < n_queries * len(X) * (X.shape[1] + _ORDERING_COST) <= _DIRECT_UP_TO:
        return _direct_neighbors(X, queries, k)
    return Searcher(euclidean(X.shape[1]), X, LOOSE_TIES).nearest(queries, k)


def _direct_neighbors(X: Array, queries: Array | None, k: int) -> tuple[Array, Index]:
    """Measure every pair, and order the nearest as `Searcher` does."""
    own = queries is None
    squared, count = cdist(X if own else queries, X, "sqeuclidean"), k + own
    rows, width = np.arange(len(squared)), min(count + 2, len(X))
    while True:
        found = squared.argpartition(width - 1, axis=1)[:, :width]
        nearest, found = in_order(squared[rows[:, None], found], found, LOOSE_TIES)
        # A row that ties with the last may take its place, so the list must go beyond.
        beyond = nearest[:, -1] > nearest[:, count - 1] * (1 + LOOSE_TIES)
        if width == len(X) or beyond.all():
            break
        width = min(4 * width, len(X))
    squared, found = nearest[:, :count], found[:, :count]
    return without_own(squared, found, rows) if own else (squared, found)


@contextmanager
def _faiss() -> Iterator[Any]:
    """Yield the library, held to as many threads as BLAS may use."""
    wanted = thread_count()
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(wanted)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)


class _Cells:
    """An inverted file: rows are sorted into k-means cells, of which a few are read."""

    def __init__(self, faiss: Any, X: Array) -> None:
        self.X, (n, d) = X, X.shape
        # Float32 must keep the differences of typical rows, whatever the outliers.
        self.origin = np.median(X[:: -(-n // 1000)], axis=0)
        self.unit = max(X.max() - self.origin.min(), self.origin.max() - X.min()) or 1.0
        # FAISS is fastest on whole vector registers.
        self.width = -(-d // 8) * 8
        n_cells = max(1, min(int(3 * n**0.5), n // 40))
        self.index = faiss.index_factory(self.width, f"IVF{n_cells},Flat")
        self.index.cp.niter, self.index.cp.min_points_per_centroid = 6, 1
        sample = np.random.default_rng(0).permutation(n)[: 32 * n_cells]
        self.index.train(self._vectors(X[sample]))
        for rows in row_blocks(n, d):
            self.index.add(self._vectors(X[rows]))

    def _vectors(self, X: Array) -> Any:
        vectors = np.zeros((len(X), self.width), np.float32)
        vectors[:, : X.shape[1]] = np.clip((X - self.origin) / self.unit, -1e9, 1e9)
        return vectors

    def nearest(self, queries: Array, k: int) -> tuple[Array, Index]:
        """Return distances and rows, or infinity and -1 where cells hold too few."""
        found = self.index.search(self._vectors(queries), k)[1]
        squared = np.empty(found.shape)

        def measure(rows: slice) -> None:
            steps = self.X[found[rows]] - queries[rows, None]
            squared[rows] = np.einsum("ijk,ijk->ij", steps, steps)

        map_blocks(measure, row_blocks(len(found), k * queries.shape[1], 2**17))
        squared[found < 0] = np.inf
        return squared, found

    def tune(self, trials: Array, true: Array, skip: int) -> None:
        """Read just enough cells to find most of the `true` distances after `skip`."""
        reach = true[:, -1:] * (1 + LOOSE_TIES)
        for self.index.nprobe in _PROBES:
            squared = np.sort(self.nearest(trials, true.shape[1])[0], axis=1)
            if np.mean(squared[:, skip:] <= reach) >= _RECALL:
                break

    def by_cell(self, queries: Array) -> Index:
        """Return an order in which consecutive queries read the same cells."""
        cells = [
            self.index.quantizer.assign(self._vectors(queries[rows]), 1)[:, 0]
            for rows in row_blocks(*queries.shape)
        ]
        return np.concatenate(cells).argsort(kind="stable")


def approximate_neighbors(
    X: Array, queries: Array | None, k: int
) -> tuple[Array, Index]:
    """Return about nine in ten of each query's nearest rows, and other near ones."""
    own = queries is None
    queries = X if queries is None else queries
    exact = Searcher(euclidean(X.shape[1]), X, LOOSE_TIES)
    squared, found = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)
    trials = queries[np.random.default_rng(0).permutation(len(queries))[:_N_TRIALS]]
    with _faiss() as faiss:
        cells = _Cells(faiss, X)
        cells.tune(trials, exact.nearest(trials, k + own)[0], skip=own)
        if cells.index.nprobe > _WORTHWHILE * cells.index.nlist:
            return exact.nearest(None if own else queries, k)
        order = cells.by_cell(queries)
        for part in row_blocks(len(order), X.shape[1] + 4 * k):
            rows = order[part]
            values, columns = cells.nearest(queries[rows], k + own)
            if (short := (columns < 0).any(axis=1)).any():
                values[short], columns[short] = exact.nearest(
                    queries[rows[short]], k + own
                )
            values, columns = in_order(values, columns, LOOSE_TIES)
            if own:
                values, columns = without_own(values, columns, rows)
            squared[rows], found[rows] = values, columns
    return squared, found
