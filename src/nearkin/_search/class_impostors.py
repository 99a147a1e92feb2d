"""Find impostors under a Euclidean distance, for two classes at a time.

Two rows are at least as far apart as their shadows on the line through their classes'
means. With both classes sorted along that line, a run of rows of one need only be
compared with the front of the other.
"""

from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index

#: With fewer rows in the mean class, the products are too small to pay.
_FEWEST_ROWS = 200
#: Rows of one class, and most rows of the other, in one product.
_TILE_ROWS, _TILE_COLUMNS = 192, 2048
#: The search gives up when it holds this many times the pairs that it may keep.
_SURPLUS = 2
#: The work is dealt into this many parts, however many threads there are.
_N_PARTS = 16


class Impostors(NamedTuple):
    """Pairs of rows of different classes, and how much of its reach each spans."""

    rows: Index
    impostors: Index
    shares: Array

    def at(self, places: Index) -> "Impostors":
        """Return some of the pairs."""
        return Impostors._make(values.take(places) for values in self)


def impostors_by_class(
    Z: Array, y: Index, reach: Array, limit: int
) -> Impostors | None:
    """Return the pairs that `find_impostors` does, computed in the type of `Z`.

    Returns None if the classes are too small, or the pairs too many to hold.
    """
    codes = np.unique(y, return_inverse=True)[1]
    if not 1 < codes.max() + 1 <= len(y) / _FEWEST_ROWS:
        return None
    search = _Search(Z, codes, reach, room=_SURPLUS * limit * len(y))
    runs = search.runs()
    # A thread takes many runs at once, since each may take only microseconds.
    parts = map_blocks(
        lambda part: search.compare(runs[part::_N_PARTS], part),
        range(min(len(runs), _N_PARTS)),
    )
    if search.is_full():
        return None
    none = Impostors(codes[:0], codes[:0], Z[:0, 0])
    found = Impostors(*map(np.concatenate, zip(none, *parts, strict=True)))
    return _nearest(found, limit)


def _nearest(found: Impostors, limit: int) -> Impostors:
    """Keep each row's `limit` nearest impostors."""
    is_crowded = np.bincount(found.rows) > limit
    if not is_crowded.any():
        return found
    is_kept = ~is_crowded[found.rows]
    places = np.flatnonzero(~is_kept)
    rows = found.rows[places]
    # The shares are below one, so this sorts by row and then by distance.
    order = (2.0 * rows + found.shares[places]).argsort()
    counts = np.bincount(rows)
    starts = (counts.cumsum() - counts)[counts > 0]
    is_kept[places[order[starts[:, None] + np.arange(limit)]]] = True
    return found.at(np.flatnonzero(is_kept))


class _Search:
    """The rows, prepared for comparing any two classes.

    A pair matters within the larger of its two radii. That is at most the median
    radius plus what each of the two has above it, and likewise for the squares.
    """

    def __init__(self, Z: Array, codes: Index, reach: Array, room: int) -> None:
        self.reach, self.room, self.counts = reach, room, [0] * _N_PARTS
        self.usual = max(float(np.median(reach)), 0.0)
        self.extra = np.maximum(reach - self.usual, 0).astype(Z.dtype)
        # The product of the two is the squared distance, less both rows' extra.
        lengths, ones = row_dots(Z, Z) - self.extra, np.ones(len(Z), Z.dtype)
        self.queries = np.column_stack([-2 * Z, lengths, ones])
        self.candidates = np.column_stack([Z, ones, lengths])
        self.members = [np.flatnonzero(codes == c) for c in range(codes.max() + 1)]
        self.Z = Z

    def _fronts(self) -> list[tuple[Index, Array]]:
        """Return each class's rows as they face each class, and their depths.

        Two rows of different classes matter only if their depths sum to less than 0.
        """
        groups = [self.Z.take(rows, axis=0) for rows in self.members]
        means = np.array([group.mean(axis=0) for group in groups])
        radii = np.sqrt(self.usual + self.extra) - self.usual**0.5 / 2

        def front(code: int) -> tuple[Index, Array]:
            rows, lines = self.members[code], means[code] - means
            lengths = np.sqrt(row_dots(lines, lines))[:, None]
            depths = lines / np.where(lengths > 0, lengths, 1) @ groups[code].T
            depths -= radii[rows]
            return rows.take(depths.argsort(axis=1)), np.sort(depths, axis=1)

        return map_blocks(front, range(len(groups)))

    def runs(self) -> list[tuple[Index, Index]]:
        """Return runs of rows of one class, each with rows of another to compare."""
        fronts, runs = self._fronts(), []
        for a, b in combinations(range(len(fronts)), 2):
            (rows, depths), (others, their_depths) = fronts[a], fronts[b]
            ends = their_depths[a].searchsorted(-depths[b, ::_TILE_ROWS])
            for start, end in zip(count(0, _TILE_ROWS), ends.tolist()):
                run = rows[b, start : start + _TILE_ROWS]
                parts = row_blocks(end, 1, _TILE_COLUMNS)
                runs += [(run, others[a, part]) for part in parts]
        return runs

    def is_full(self) -> bool:
        return sum(self.counts) > self.room

    def compare(self, runs: list[tuple[Index, Index]], part: int) -> Impostors:
        """Return the pairs of these runs that are within reach, in either order."""
        hits = []
        for rows, others in runs:
            tile = self.queries.take(rows, 0) @ self.candidates.take(others, 0).T
            near = (tile < self.usual).ravel().nonzero()[0]
            i, j = np.divmod(near, len(others))
            hits.append((rows[i], others[j], tile.take(near)))
            self.counts[part] += len(near)
            if self.is_full():
                break
        i, j, squared = map(np.concatenate, zip(*hits, strict=True))
        squared += self.extra[i] + self.extra[j]
        rows, others, squared = np.append(i, j), np.append(j, i), np.tile(squared, 2)
        reach = self.reach[rows]
        within = np.flatnonzero(np.maximum(squared, 0) < reach)
        return Impostors(rows[within], others[within], squared[within] / reach[within])
