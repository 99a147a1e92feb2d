"""The graph of rows and their nearest others."""

import numpy as np

from nearkin._core.types import Array
from nearkin._learning.graphs import NeighborGraph, neighbor_graph

#: Empirical: a row is linked to this share of an average class, within these bounds.
_CLASS_SHARE, _FEWEST_LINKS, _MOST_LINKS = 0.5, 2, 10


def n_links(n_rows: int, n_classes: int) -> int:
    """Return the number of neighbours of a row, which is lower in small classes."""
    return int(np.clip(_CLASS_SHARE * n_rows // n_classes, _FEWEST_LINKS, _MOST_LINKS))


def link(points: Array, n_classes: int) -> NeighborGraph:
    """Return the graph that labels spread over."""
    return neighbor_graph(points, n_links(len(points), n_classes))
