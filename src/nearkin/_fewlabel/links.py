"""The graph of rows and their nearest others."""

import numpy as np

from nearkin._core.types import Array
from nearkin._geometry.quadratic import euclidean
from nearkin._learning.graphs import NeighborGraph, neighbor_graph
from nearkin._search.exact import LOOSE_TIES, Searcher

#: Empirical: a row is linked to this share of an average class, within these bounds.
_CLASS_SHARE, _FEWEST_LINKS, _MOST_LINKS = 0.5, 2, 10


def n_links(n_rows: int, n_classes: int) -> int:
    """Return the number of neighbours of a row, which is lower in small classes."""
    return int(np.clip(_CLASS_SHARE * n_rows // n_classes, _FEWEST_LINKS, _MOST_LINKS))


def link(points: Array, n_classes: int) -> NeighborGraph:
    """Return the graph that labels spread over."""
    return neighbor_graph(points, n_links(len(points), n_classes))


def searcher(points: Array) -> Searcher:
    """Return the Euclidean search among `points`."""
    return Searcher(euclidean(points.shape[1]), points, LOOSE_TIES)
