"""List the rows of a table that are nearest to some queries."""

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks
from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_count
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._geometry.metric import Metric
from nearkin._geometry.quadratic import LinearMetric
from nearkin._geometry.space import fit_space
from nearkin._io.limits import MAX_CELLS
from nearkin._io.table import Table
from nearkin._labelling.output import Output

#: Queries are searched this many at a time, so that progress can be shown.
_BATCH_ROWS = 10_000
#: Without labels, a wider table is searched along so many principal axes.
_PLAIN_RANK = 512


def checked_count(wanted: int, available: int, n_queries: int, width: int) -> int:
    """Return how many neighbours each query gets, if so many can be listed."""
    check_count("count", wanted)
    count = min(wanted, available)
    if not count:
        raise InputError("The table has one row, so it has no neighbours.")
    if n_queries * count * (width + 4) > MAX_CELLS:
        raise InputError(
            f"The list would have over {MAX_CELLS:,} cells. Lower `count`, or ask "
            "about fewer rows."
        )
    return count


def plain_metric(X: Array) -> Metric:
    """Return the distance without labels: between standardised columns, or blocks."""
    space = fit_space(X, standardize=True, max_rank=_PLAIN_RANK)
    return LinearMetric(np.eye(space.n_dims), space)


def search(
    metric: Metric, X: Array, queries: Array, count: int, progress: TaskProgress
) -> tuple[Array, Index]:
    """Return the distances to each query's nearest rows of `X`, and their positions."""
    distances = np.empty((len(queries), count))
    found = np.empty(distances.shape, np.intp)
    index = NeighborIndex(metric).fit(X)
    for rows in row_blocks(len(queries), 1, _BATCH_ROWS):
        progress("Searching", rows.start, len(queries))
        distances[rows], found[rows] = index.kneighbors(queries[rows], count)
    return distances, found


def neighbor_list(asked: Index, distances: Array, table: Table, found: Index) -> Output:
    """Return the rows `found` in `table` for the queries with the numbers `asked`."""
    count = distances.shape[1]
    pairs = {
        "row": np.repeat(asked, count),
        "rank": np.tile(np.arange(1, count + 1), len(asked)),
        "neighbor_row": table.row_numbers[found.ravel()],
        "distance": distances.ravel(),
    }
    return Output(table, pl.DataFrame(pairs), found.ravel())
