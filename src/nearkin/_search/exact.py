"""Exact neighbour search: shortlist by lower bounds, then measure directly."""

import sys
from collections.abc import Iterator

import numpy as np

from nearkin._core.linalg import row_blocks
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index, Mask
from nearkin._geometry.metric import Metric
from nearkin._search.bounds import make_bounds
from nearkin._search.cells import CandidateGroups

#: Queries and candidates in a tile, which then fits one core's cache.
_TILE_ROWS, _TILE_COLUMNS = 512, 1024
#: Queries in a block that is searched cell by cell. Each cell gets only some of them.
_CELL_ROWS = 2048
#: Searches with fewer pairs finish sooner than Numba loads.
_COMPILE_ABOVE = 10**7
#: The longest shortlist for the compiled loop, and the most ties put in order.
_LONG = 128
#: A shortlist up to this long is found faster one minimum at a time.
_SHORT = 12

#: Squared distances this close, relatively, differ only by rounding.
TIES = 1e-12
#: Squared distances this close, relatively, are tied when learning and voting. It
#: is wide enough that a change of units or origin does not reorder equal distances.
LOOSE_TIES = 1e-5


class Searcher:
    """Finds the nearest of fixed candidate rows, in memory linear in their number.

    Parameters
    ----------
    metric : Metric
        The distance.
    X : ndarray of shape (n_candidates, n_features)
        The checked candidates.
    ties : float, default=1e-12
        Squared distances within this relative gap are tied; the earlier row wins.
    """

    def __init__(self, metric: Metric, X: Array, ties: float = TIES) -> None:
        self.bounds = make_bounds(metric, X)
        self.n_candidates = len(X)
        self.ties = ties

    def nearest(self, X: Array | None, k: int) -> tuple[Array, Index]:
        """Return squared distances to each query's `k` nearest rows, and those rows.

        With None the candidates are the queries, and none is its own neighbour.
        """
        n_queries = self.n_candidates if X is None else len(X)
        squared = np.empty((n_queries, k))
        found = np.empty((n_queries, k), dtype=np.intp)
        # Once it is loaded, the compiled loop is the faster at any size.
        loaded = "nearkin._search._compiled" in sys.modules
        compiled = loaded or n_queries * self.n_candidates > _COMPILE_ABOVE
        cells = self.bounds.cells if compiled and n_queries >= _CELL_ROWS else None

        def work(rows: slice) -> None:
            values, columns = self._block(
                self._queries(X, rows), k + (X is None), compiled, cells
            )
            if X is None:
                own = np.arange(rows.start, rows.stop)
                values, columns = without_own(values, columns, own)
            squared[rows], found[rows] = values, columns

        if k:
            size = _CELL_ROWS if cells else _TILE_ROWS
            map_blocks(work, row_blocks(n_queries, 1, size))
        return squared, found

    def within(self, X: Array | None, radius: float) -> tuple[Array, Index, Index]:
        """Return a sparse graph's distances, rows and row starts, nearest first."""
        n_queries = self.n_candidates if X is None else len(X)
        reach = radius * radius * (1 + 1e-12)

        def work(rows: slice) -> tuple[Array, Index, Index]:
            queries = self._queries(X, rows)
            probes, units = self.bounds.probes(queries, precise=False)
            hits = []
            for columns in self._tiles():
                near = self.bounds.tile(probes, columns) <= (reach / units)[:, None]
                i, j = np.divmod(np.flatnonzero(near), near.shape[1])
                j += columns.start
                distances = np.sqrt(self.bounds.exact(queries, i, j))
                keep = distances <= radius
                if X is None:
                    keep &= j != i + rows.start
                hits.append((distances[keep], i[keep], j[keep]))
            distances, i, j = map(np.concatenate, zip(*hits, strict=True))
            order = np.lexsort((j, distances, i))
            return distances[order], j[order], np.bincount(i, minlength=len(queries))

        blocks = map_blocks(work, row_blocks(n_queries, 1, _TILE_ROWS))
        distances, found, counts = map(np.concatenate, zip(*blocks, strict=True))
        return distances, found, np.concatenate([[0], np.cumsum(counts)])

    def nearest_of_groups(self, X: Array, groups: Index) -> tuple[Array, Array]:
        """Return queries' squared distances to each group, and their largest errors."""
        order = groups.argsort(kind="stable")
        nearest = np.full((len(X), groups.max() + 1), np.inf)
        errors = np.empty(len(X))
        tiles = [
            (order[part], *np.unique(groups[order[part]], return_index=True))
            for part in row_blocks(len(order), 2, _TILE_COLUMNS)
        ]

        def work(rows: slice) -> None:
            probes, units = self.bounds.probes(self._queries(X, rows), precise=True)
            best = nearest[rows]
            for columns, present, starts in tiles:
                tile = self.bounds.tile(probes, columns)
                least = np.minimum.reduceat(tile, starts, axis=1)
                best[:, present] = np.minimum(best[:, present], least)
            best *= units[:, None]
            errors[rows] = self.bounds.slack(probes) * units

        map_blocks(work, row_blocks(len(X), 1, _TILE_ROWS))
        return np.maximum(nearest, 0), errors

    def _queries(self, X: Array | None, rows: slice) -> Array:
        if X is None:
            return self.bounds.candidates[rows]
        return self.bounds.points(X[rows])

    def _tiles(self) -> Iterator[slice]:
        return row_blocks(self.n_candidates, 1, _TILE_COLUMNS)

    def _block(
        self, queries: Array, k: int, compiled: bool, cells: CandidateGroups | None
    ) -> tuple[Array, Index]:
        """Lengthen the shortlists until each provably holds its query's answer."""
        squared = np.empty((len(queries), k))
        found = np.empty((len(queries), k), dtype=np.intp)
        pending = np.arange(len(queries))
        length = k + 4 + k // 4
        while len(pending):
            length = min(length, self.n_candidates)
            unsure = []
            for part in row_blocks(len(pending), 4 * length):
                rows = pending[part]
                lower, columns = self._shortlist(
                    queries[rows], length, k, compiled, cells
                )
                squared[rows], found[rows], sure = self._refine(
                    queries[rows], lower, columns, k
                )
                unsure.append(rows[~sure])
            pending = np.concatenate(unsure)
            length *= 4
        return squared, found

    def _shortlist(
        self,
        queries: Array,
        length: int,
        k: int,
        compiled: bool,
        cells: CandidateGroups | None,
    ) -> tuple[Array, Index]:
        """Return each query's `length` smallest bounds in order, and their rows."""
        precise = length >= max(_LONG, 8 * k)
        probes, units = self.bounds.probes(queries, precise=precise)
        values = np.full((len(queries), length), np.inf, dtype=probes.dtype)
        columns = np.zeros(values.shape, dtype=np.intp)
        if cells and length <= _LONG:
            homes, lower = cells.locate(queries)
            self._merge_cells(
                cells, homes, lower / units[:, None], probes, values, columns
            )
            columns = cells.order[columns]
        elif compiled and length <= _LONG:
            from nearkin._search._compiled import merge_smallest

            for part in self._tiles():
                tile = self.bounds.tile(probes, part)
                merge_smallest(tile, part.start, values, columns)
        else:
            for rows in row_blocks(len(queries), self.n_candidates):
                block = self.bounds.tile(probes[rows], slice(None))
                values[rows], columns[rows] = _smallest(block, length)
        return values * units[:, None], columns

    def _merge_cells(
        self,
        cells: CandidateGroups,
        homes: Index,
        lower: Array,
        probes: Array,
        values: Array,
        places: Index,
    ) -> None:
        """Fill the shortlists from each query's own cell, then from those in reach."""
        from nearkin._search._compiled import merge_smallest

        def merge(part: slice, wanted: Mask) -> None:
            members, chosen = cells.order[part], np.flatnonzero(wanted)
            for block in row_blocks(len(chosen), 1, _TILE_ROWS):
                rows = chosen[block]
                asked, best, where = probes[rows], values[rows], places[rows]
                for some in row_blocks(len(members), 1, _TILE_COLUMNS):
                    tile = self.bounds.tile(asked, members[some])
                    merge_smallest(tile, part.start + some.start, best, where)
                values[rows], places[rows] = best, where

        for cell, part in enumerate(cells.parts):
            merge(part, homes == cell)
        for cell, part in enumerate(cells.parts):
            # A skipped row is no nearer than the list's last bound, like any left out.
            merge(part, (homes != cell) & (lower[:, cell] < values[:, -1]))

    def _refine(
        self, queries: Array, lower: Array, columns: Index, k: int
    ) -> tuple[Array, Index, Mask]:
        """Return the best `k` of each shortlist, and whether no other row can win."""
        exact = np.full(lower.shape, np.inf)
        i, j = np.divmod(np.arange(len(queries) * k), k)
        exact[i, j] = self.bounds.exact(queries, i, columns[i, j])
        reach = exact[:, :k].max(axis=1, keepdims=True) * (1 + self.ties)
        i, j = np.nonzero(lower[:, k:] <= reach)
        exact[i, j + k] = self.bounds.exact(queries, i, columns[i, j + k])
        exact, columns = in_order(exact, columns, self.ties)
        last, beyond = exact[:, k - 1], lower[:, -1]
        sure = beyond > last * (1 + self.ties)
        if lower.shape[1] == self.n_candidates:
            sure[:] = True
        elif lower.shape[1] >= k + _LONG:
            # The rest can only tie, and there may be any number of duplicates.
            sure = np.maximum(beyond, 0) >= last * (1 - 1e-10)
        return exact[:, :k], columns[:, :k], sure


def _smallest(block: Array, length: int) -> tuple[Array, Index]:
    """Return each row's smallest values in order, and the first columns with them."""
    if length <= _SHORT and block.max(initial=0) < np.inf:
        return _smallest_in_turn(block, length)
    cut = np.partition(block, length - 1, axis=1)[:, length - 1, None]
    keep = block <= cut
    crowded = np.flatnonzero(np.count_nonzero(keep, axis=1) > length)
    equal = block[crowded] == cut[crowded]
    room = length - np.count_nonzero(keep[crowded] & ~equal, axis=1)
    keep[crowded] &= ~equal | (np.cumsum(equal, axis=1) <= room[:, None])
    flat = np.flatnonzero(keep).reshape(-1, length)
    flat = np.take_along_axis(flat, block.ravel()[flat].argsort(kind="stable"), axis=1)
    return block.ravel()[flat], flat % block.shape[1]


def _smallest_in_turn(block: Array, length: int) -> tuple[Array, Index]:
    """Return what `_smallest` does, overwriting the values in `block` as they go."""
    rows, values, columns = np.arange(len(block)), [], []
    for _ in range(length):
        columns.append(block.argmin(axis=1))
        values.append(block[rows, columns[-1]])
        block[rows, columns[-1]] = np.inf
    return np.column_stack(values), np.column_stack(columns)


def without_own(squared: Array, columns: Index, rows: Index) -> tuple[Array, Index]:
    """Drop each of `rows` from its own list of neighbours."""
    own = columns == rows[:, None]
    # Among many duplicates a row may be missing from its own list.
    own[:, -1] |= ~own.any(axis=1)
    return squared[~own].reshape(len(rows), -1), columns[~own].reshape(len(rows), -1)


def in_order(squared: Array, columns: Index, ties: float) -> tuple[Array, Index]:
    """Sort each row by distance, and tied distances by candidate."""
    rows = np.arange(len(squared))[:, None]
    order = squared.argsort(axis=1)
    squared, columns = squared[rows, order], columns[rows, order]
    ranks = np.zeros(squared.shape, dtype=np.intp)
    np.cumsum(squared[:, 1:] > squared[:, :-1] * (1 + ties), axis=1, out=ranks[:, 1:])
    order = (ranks * (columns.max() + 1) + columns).argsort(axis=1)
    return squared, columns[rows, order]
