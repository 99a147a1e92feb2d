"""The neighbour graph of labelled and unlabelled rows, and weights on it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nearkin._core.linalg import distance_vectors, row_blocks, row_dots
from nearkin._core.types import Array, Index
from nearkin._search.approximate import euclidean_neighbors

#: Statistics of all pairs are exact up to this many rows, and use so many beyond.
_ALL_PAIRS = 1500
#: Rows in a block of those pairs, which then fits one core's cache.
_BLOCK_ROWS = 128
#: The edge to a row's last neighbour weighs ``exp(-this)``. It is not derived.
_EDGE_DECAY = 2


@dataclass(frozen=True, eq=False)
class NeighborGraph:
    """Each row's nearest other rows.

    Parameters
    ----------
    squared : ndarray of shape (n_rows, n_neighbors)
        Squared distances, nearest first.
    neighbors : ndarray of shape (n_rows, n_neighbors)
        The rows at those distances.
    """

    squared: Array
    neighbors: Index

    def matrix(self, weights: Array) -> sparse.csr_array:
        """Return a sparse matrix with a weight on each edge."""
        n, k = self.neighbors.shape
        parts = weights.ravel(), self.neighbors.ravel(), np.arange(n + 1) * k
        return sparse.csr_array(parts, shape=(n, n), copy=True)

    def affinities(self) -> sparse.csr_array:
        """Return `edge_strengths` as a symmetric matrix, for spreading labels.

        Edges go both ways, so a labelled row that is nobody's neighbour still spreads.
        """
        W = self.matrix(edge_strengths(self.squared))
        return W + W.T


def edge_strengths(squared: Array) -> Array:
    """Return Gaussian weights, as wide as each row's distance to its last neighbour."""
    reach = squared[:, -1:]
    ratios = np.divide(squared, reach, np.zeros_like(squared), where=reach > 0)
    return np.exp(-_EDGE_DECAY * ratios)


def neighbor_graph(X: Array, n_neighbors: int = 10) -> NeighborGraph:
    """Link each row to its nearest others, by Euclidean distance.

    Above 50,000 rows the search is approximate, if FAISS is installed.
    """
    return NeighborGraph(*euclidean_neighbors(X, None, min(n_neighbors, len(X) - 1)))


def _pair_blocks(X: Array) -> Iterator[Array]:
    """Yield blocks with each pair's squared distance once, and otherwise zeros."""
    origin = X.mean(axis=0)
    left, right = (distance_vectors(X, origin, query=q) for q in (True, False))
    for rows in row_blocks(len(X), 1, _BLOCK_ROWS):
        block = left[rows] @ right[rows.start :].T
        block[:, : len(block)] = np.triu(block[:, : len(block)], 1)
        yield np.maximum(block, 0, out=block)


def mean_distance(X: Array) -> float:
    """Return the mean distance between rows; of evenly spaced ones if over 1,500."""
    sample = X[:: -(-len(X) // _ALL_PAIRS)]
    total = sum(np.sqrt(block).sum() for block in _pair_blocks(sample))
    return float(2 * total / (len(sample) * (len(sample) - 1)))


def diameter(X: Array) -> float:
    """Return the largest distance between rows; of the 1,500 outermost if more."""
    centered = X - X.mean(axis=0)
    outermost = row_dots(centered, centered).argsort()[-_ALL_PAIRS:]
    return float(np.sqrt(max(block.max() for block in _pair_blocks(X[outermost]))))


def _gaussian(squared: Array, variance: float) -> Array:
    return np.exp(-squared / (2 * variance)) if variance > 0 else np.ones_like(squared)


def graph_weights(
    X: Array, graph: NeighborGraph, sharpness: float = 5.0
) -> sparse.csr_array:
    """Return the regulariser's weights ``W_ij = beta_i S_ij`` on the graph's edges.

    ``beta_i`` is a Parzen density over the row's neighbours, scaled to a maximum of
    one; its bandwidth is the root-mean-square edge length. ``S_ij`` is a Gaussian of
    width ``min D + (max D - min D) / sharpness``, the paper's (17) with its nu.
    """
    density = _gaussian(graph.squared, graph.squared.mean()).mean(axis=1)
    shortest = np.sqrt(graph.squared.min())
    width = shortest + (diameter(X) - shortest) / sharpness
    similarity = _gaussian(graph.squared, width**2)
    return graph.matrix(density[:, None] / density.max() * similarity)


def spread_labels(graph: NeighborGraph, y: Index) -> Array:
    """Return how strongly each row belongs to each class, by diffusing the labels.

    A labelled row has 1 for its class. An unlabelled row's memberships sum to its
    largest class share, so that a doubtful row counts for less.
    """
    W = graph.affinities()
    scale = sparse.diags_array(W.sum(axis=1) ** -0.5)
    step = 0.9 * (scale @ W @ scale)
    given = one_hot(y)
    scores = source = given / given.sum(axis=0)
    for _ in range(20):
        scores = step @ scores + source
    top = scores.max(axis=1, keepdims=True)
    reached = top[:, 0] > 0
    shares = (scores[reached] / top[reached]) ** 4
    shares /= shares.sum(axis=1, keepdims=True)
    scores[reached] = shares * shares.max(axis=1, keepdims=True)
    scores[y >= 0] = given[y >= 0]
    return scores


def one_hot(y: Index) -> Array:
    """Return an indicator column for each class; unlabelled rows are all zero."""
    return (y[:, None] == np.arange(y.max() + 1)).astype(np.float64)
