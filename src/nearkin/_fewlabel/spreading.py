"""Poisson learning (Calder et al. 2020) on the neighbour graph of a learned metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nearkin._core.caches import DropsCaches
from nearkin._core.types import Array, Index
from nearkin._fewlabel.links import link, n_links, searcher
from nearkin._fewlabel.members import normalized
from nearkin._fewlabel.whitening import TINY
from nearkin._learning.graphs import edge_strengths, one_hot
from nearkin._search.exact import Searcher

#: Empirical: labels spread for so many steps, and keep this share at each.
_STEPS, DAMPING = 30, 0.99
#: Empirical: standardised scores are multiplied by about this before the softmax.
_SHARPNESS = 3.0
#: Empirical: a row gets the scores of so many neighbours, which are smooth already.
_VOTERS = 3
#: Empirical: the unlabelled rows set the scores' scale if they are over this share.
_ENOUGH_UNLABELED = 0.25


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


def _probabilities(scores: Array) -> Array:
    return softmax(_SHARPNESS * np.sqrt(1 - 1 / scores.shape[1]) * scores, axis=1)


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


def train_spreader(Z: Array, y: Index, factor: Array) -> tuple[Spreader, Array]:
    """Spread the labels over the graph of the metric with this factor."""
    points = Z @ factor.T
    scores = poisson_scores(link(points, y.max() + 1).affinities(), one_hot(y))
    return spreader(factor, points, scores), _probabilities(scores)


def spread_over(W: sparse.csr_array, nodes: Index, y: Index) -> Array:
    """Return the class probabilities of some `nodes` of a graph, from their labels."""
    given = np.zeros((W.shape[0], y.max() + 1))
    given[nodes] = one_hot(y)
    return _probabilities(poisson_scores(W, given)[nodes])
