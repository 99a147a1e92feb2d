"""Find groups of similar rows that no label reaches."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin._core.types import Array, Index, Mask
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._geometry.metric import Metric

#: Fewer unfamiliar rows than this are outliers, not a group.
_SMALLEST_GROUP = 5
#: An unfamiliar row is joined to those that are among so many of its nearest rows.
_N_NEIGHBORS = 5
#: Larger tables are sampled down to so many unfamiliar rows, and as many others.
_MOST_ROWS = 3000
_N_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Group:
    """Similar rows that are all unfamiliar."""

    #: Their number, which is an estimate in a large table.
    size: int
    #: The positions of those that were found, the most central first.
    rows: Index

    @property
    def examples(self) -> Index:
        """A few rows to look at."""
        return self.rows[:_N_EXAMPLES]


def unreached_groups(metric: Metric, X: Array, unfamiliar: Mask) -> list[Group]:
    """Return the groups among the `unfamiliar` rows of `X`, the largest first."""
    if unfamiliar.sum() < _SMALLEST_GROUP:
        return []
    rng = np.random.default_rng(0)
    flagged, others = (
        np.sort(rng.permutation(np.flatnonzero(side))[:_MOST_ROWS])
        for side in (unfamiliar, ~unfamiliar)
    )
    rows, n = np.concatenate([flagged, others]), len(flagged)
    index = NeighborIndex(metric).fit(X[rows])
    k = min(_N_NEIGHBORS + 1, len(rows))
    # Scattered outliers have ordinary rows for neighbours, so they stay apart.
    links = sparse.csr_array(index.kneighbors_graph(X[flagged], k, "connectivity"))[
        :, :n
    ]
    _, components = connected_components(links, directed=False)
    central_first = np.argsort(-links.sum(axis=0), kind="stable")
    sizes = np.bincount(components)
    return [
        Group(
            round(sizes[component] * unfamiliar.sum() / n),
            flagged[central_first[components[central_first] == component]],
        )
        for component in np.argsort(-sizes, kind="stable")
        if sizes[component] >= _SMALLEST_GROUP
    ]
