"""The rows that members learn from, with what is known of them without labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from nearkin._core.types import Array, Index
from nearkin._fewlabel.links import link
from nearkin._fewlabel.views import PLAIN


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows in each view, and as some of the nodes of a neighbour graph."""

    views: tuple[Array, ...]
    #: These three are the `Groundwork`'s.
    neighbor_scatters: tuple[Array, Array, None]
    steps: Array
    factor: Array
    #: The graph's symmetric weights, and the node of each row.
    affinities: sparse.csr_array
    nodes: Index

    def take(self, rows: Index, n_classes: int) -> Self:
        """Return some of the rows, in a graph of their own."""
        if len(rows) == self.affinities.shape[0]:
            return self
        views = tuple(Z[rows] for Z in self.views)
        affinities = link(views[PLAIN] @ self.factor.T, n_classes).affinities()
        return replace(
            self, views=views, affinities=affinities, nodes=np.arange(len(rows))
        )
