"""Search a table that comes in pieces: each piece alone, then merge the lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from dask.delayed import delayed

from nearkin._core.types import Array, Index
from nearkin._geometry.metric import Metric
from nearkin._search.exact import TIES, Searcher, in_order

#: Lists that one task merges.
_FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each query's nearest among `n_rows` consecutive rows, counted from the first."""

    squared: Array
    rows: Index
    n_rows: int


def search_piece(metric: Metric, X: Array, queries: Array, k: int) -> Nearest:
    """Return the `k` nearest rows of `X`, or all of them if it has fewer."""
    if not len(X):
        return Nearest(
            np.empty((len(queries), 0)), np.empty((len(queries), 0), np.intp), 0
        )
    return Nearest(*Searcher(metric, X).nearest(queries, min(k, len(X))), len(X))


def _merge(parts: Sequence[Nearest], k: int) -> Nearest:
    starts = np.cumsum([0, *(part.n_rows for part in parts)])
    if not starts[-1]:
        return parts[0]
    squared, rows = in_order(
        np.hstack([part.squared for part in parts]),
        np.hstack([p.rows + start for p, start in zip(parts, starts, strict=False)]),
        TIES,
    )
    return Nearest(squared[:, :k].copy(), rows[:, :k].copy(), int(starts[-1]))


def merged(parts: list[Any], k: int) -> Any:
    """Return a delayed `Nearest` over all rows, from one for each piece in order."""
    while len(parts) > 1:
        parts = [
            delayed(_merge)(parts[start : start + _FAN_IN], k)
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0]
