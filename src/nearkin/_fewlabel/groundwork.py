"""What a fit learns without labels, which a later fit on the same rows can reuse."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Index
from nearkin._fewlabel.rows import Table
from nearkin._fewlabel.sparse_views import SparseViews, fit_sparse_views
from nearkin._fewlabel.spreading import link, n_links, searcher
from nearkin._fewlabel.views import Views, fit_views, gap_stretches, value_steps
from nearkin._fewlabel.whitening import edge_scatter, whitening
from nearkin._learning.graphs import NeighborGraph
from nearkin._search.exact import Searcher, without_own

#: Empirical: the steps between neighbours are measured among so many rows.
_SCATTER_ROWS = 2000
#: The neighbours of a table's rows are kept if it has at most so many (30 MB).
_REMEMBERED_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Groundwork:
    """The views of a sample's base rows, and their neighbour graph."""

    views: Views | SparseViews
    #: The scatter of the steps between neighbours, in `PLAIN` and in `RANKED`.
    neighbor_scatters: tuple[Array, Array]
    #: The step between the values of each coarse column of `COLUMNS`; 0 for the others.
    steps: Array
    #: The graph's metric on `PLAIN`, and the base rows multiplied by it.
    factor: Array
    points: Array
    n_links: int
    _remembered: dict[bytes, NeighborGraph] = field(default_factory=dict)

    @cached_property
    def _searcher(self) -> Searcher:
        return searcher(self.points)

    @cached_property
    def _nearest(self) -> tuple[Array, Index]:
        """Each base row's nearest base rows, itself among them."""
        return self._searcher.nearest(self.points, self.n_links + 1)

    def graph(self, extra: Array) -> NeighborGraph:
        """Return the graph of the base rows, then of `extra` points linked to them."""
        own = without_own(*self._nearest, np.arange(len(self.points)))
        if not len(extra):
            return NeighborGraph(*own)
        added = self._searcher.nearest(extra, self.n_links)
        return NeighborGraph(
            np.vstack([own[0], added[0]]), np.vstack([own[1], added[1]])
        )

    def neighbors(self, X: Table, base: Index) -> NeighborGraph | None:
        """Return every row's nearest base rows, unless they are too many to keep."""
        n_rows, k = X.shape[0], self.n_links
        if n_rows > _REMEMBERED_ROWS:
            return None
        if (found := self._remembered.get(key := _digest(X))) is not None:
            return found
        found = NeighborGraph(np.empty((n_rows, k)), np.empty((n_rows, k), np.intp))
        found.squared[base], found.neighbors[base] = (a[:, :k] for a in self._nearest)
        others = np.setdiff1d(np.arange(n_rows), base, assume_unique=True)
        for block in row_blocks(len(others), X.shape[1]):
            rows = others[block]
            points = self.views.in_plain(X[rows]) @ self.factor.T
            found.squared[rows], found.neighbors[rows] = self._searcher.nearest(
                points, k
            )
        self._remembered.clear()
        self._remembered[key] = found
        return found


def _digest(X: Table) -> bytes:
    digest = hashlib.sha256(repr(X.shape).encode())
    for part in (
        (X.data, X.indices, X.indptr) if isinstance(X, sparse.csr_array) else (X,)
    ):
        digest.update(np.ascontiguousarray(part).data)
    return digest.digest()


def _fit_groundwork(
    X: Table, n_classes: int, standardize: bool, max_rank: int | None
) -> Groundwork:
    views: Views | SparseViews
    if isinstance(X, sparse.csr_array):
        views = fit_sparse_views(X, standardize=standardize, max_rank=max_rank)
        noises = [np.zeros(()), np.zeros(())]
    else:
        views, noises = fit_views(X, standardize=standardize, max_rank=max_rank)
    plain, ranked, columns = views.transform(X[:_SCATTER_ROWS])

    def scatter(Z: Array, rounding_noise: Array) -> Array:
        # Neighbours agree exactly in a coarse column, which would make it look precise.
        return edge_scatter(Z, link(Z, n_classes)) + rounding_noise

    scatters = scatter(plain, noises[0]), scatter(ranked, noises[1])
    # The metric whitens only the steps between neighbours. One that used guessed labels
    # would pull a new class toward the class that it is mistaken for.
    factor = whitening(scatters[0])
    if ((stretches := gap_stretches(plain)) > 1).any():
        factor = whitening(scatter(plain * stretches, noises[0])) * stretches
    points = views.in_plain(X) @ factor.T
    k = min(n_links(len(points), n_classes), len(points) - 1)
    return Groundwork(views, scatters, value_steps(columns), factor, points, k)


#: An entry lasts as long as a fitted model holds its groundwork, and no longer.
_IN_USE: WeakValueDictionary[tuple[object, ...], Groundwork] = WeakValueDictionary()


def groundwork_for(
    X: Table, n_classes: int, *, standardize: bool, max_rank: int | None
) -> Groundwork:
    """Return the groundwork of these rows, which is the same whether reused or new."""
    n_rows = X.shape[0]
    # The classes matter only through the number of a row's neighbours.
    links = n_links(n_rows, n_classes), n_links(min(n_rows, _SCATTER_ROWS), n_classes)
    key = _digest(X), links, bool(standardize), max_rank
    if (found := _IN_USE.get(key)) is None:
        found = _IN_USE[key] = _fit_groundwork(X, n_classes, standardize, max_rank)
    return found
