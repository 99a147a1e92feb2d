"""The weighted graph of rows and their nearest others."""

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._learning.graphs import NeighborGraph, neighbor_graph


def n_links(n_rows: int, n_classes: int) -> int:
    """Return the neighbours a row: ten, or fewer where classes are hardly larger."""
    return int(np.clip(n_rows // (2 * n_classes), 2, 10))


def link(points: Array, y: Index) -> NeighborGraph:
    """Return the graph that labels spread over."""
    return neighbor_graph(points, n_links(len(y), y.max() + 1))
