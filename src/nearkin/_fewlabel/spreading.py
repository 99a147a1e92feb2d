"""The neighbour graph, and Poisson learning (Calder et al. 2020) on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nearkin._core.caches import DropsCaches
from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY, normalized
from nearkin._geometry.quadratic import euclidean
from nearkin._learning.graphs import (
    NeighborGraph,
    edge_strengths,
    neighbor_graph,
    one_hot,
)
from nearkin._search.exact import LOOSE_TIES, Searcher

#: Empirical: a row is linked to this share of an average class, within these bounds.
_CLASS_SHARE, _FEWEST_LINKS, _MOST_LINKS = 0.5, 2, 10
#: Empirical: labels spread for so many steps, and keep this share at each.
_STEPS, DAMPING = 30, 0.99
#: Empirical: standardised scores are multiplied by about this before the softmax.
_SHARPNESS = 3.0
#: Empirical: a row gets the scores of so many neighbours, which are smooth already.
_VOTERS = 3
#: Empirical: the unlabelled rows set the scores' scale if they are over this share.
_ENOUGH_UNLABELED = 0.25


def n_links(n_rows: int, n_classes: int) -> int:
    """Return the number of neighbours of a row, which is lower in small classes."""
    return int(np.clip(_CLASS_SHARE * n_rows // n_classes, _FEWEST_LINKS, _MOST_LINKS))


def link(points: Array, n_classes: int) -> NeighborGraph:
    """Return the graph that labels spread over."""
    return neighbor_graph(points, n_links(len(points), n_classes))


def searcher(points: Array) -> Searcher:
    """Return the Euclidean search among `points`."""
    return Searcher(euclidean(points.shape[1]), points, LOOSE_TIES)


def poisson_scores(W: sparse.csr_array, given: Array) -> Array:
    """Return standardised class scores from damped steps of ``L u = sources``.

    Each class is a source of total strength one at its labelled rows, and a sink at
    those of the others.
    """
    shares = given / given.sum(axis=0)
    degrees = W.sum(axis=1)
    sources = (shares - shares.mean(axis=1, keepdims=True)) / degrees[:, None]
    walk = sparse.diags_array(DAMPING / degrees) @ W
    scores = sources
    for _ in range(_STEPS):
        scores = walk @ scores + sources
    # The sources stand far above the other rows, and would set the scale.
    others = ~given.any(axis=1)
    typical = (
        scores[others] if others.sum() > _ENOUGH_UNLABELED * len(given) else scores
    )
    return scores / (np.sqrt((typical**2).mean(axis=0)) + TINY)


def _sharpness(scores: Array) -> float:
    return _SHARPNESS * np.sqrt(1 - 1 / scores.shape[1])


def _probabilities(scores: Array) -> Array:
    return softmax(_sharpness(scores) * scores, axis=1)


def _class_scores(W: sparse.csr_array, given: Array) -> Array:
    """Return `poisson_scores`, which take the classes for equal, with their sizes."""
    return poisson_scores(W, given) + np.log(given.sum(axis=0)) / _sharpness(given)


@dataclass(frozen=True, eq=False)
class Spreader(DropsCaches):
    """Gives a row the mean scores of its neighbours among `points`."""

    factor: Array
    points: Array
    scores: Array
    n_neighbors: int

    @cached_property
    def _searcher(self) -> Searcher:
        return searcher(self.points)

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        squared, rows = self._searcher.nearest(Z @ self.factor.T, self.n_neighbors)
        weights = normalized(edge_strengths(squared))
        return _probabilities(np.einsum("ik,ikc->ic", weights, self.scores[rows]))


def spreader(factor: Array, points: Array, scores: Array) -> Spreader:
    """Return the member that gives new rows the scores of the nearest `points`."""
    return Spreader(factor, points, scores, min(_VOTERS, n_links(*scores.shape)))


def train_spreader(Z: Array, y: Index, factor: Array) -> Spreader:
    """Spread the labels over the graph of the metric with this factor."""
    points = Z @ factor.T
    scores = _class_scores(link(points, y.max() + 1).affinities(), one_hot(y))
    return spreader(factor, points, scores)


def spread_over(W: sparse.csr_array, nodes: Index, y: Index) -> Array:
    """Return the class probabilities of some `nodes` of a graph, from their labels."""
    given = np.zeros((W.shape[0], y.max() + 1))
    given[nodes] = one_hot(y)
    return _probabilities(_class_scores(W, given)[nodes])
