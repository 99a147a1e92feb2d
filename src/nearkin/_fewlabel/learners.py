"""The ways to fit a member, from which the committee's table is put together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._fewlabel.members import ColumnSubset, Fitted, Member
from nearkin._fewlabel.mixtures import Shape, train_mixture
from nearkin._fewlabel.ridge import train_linear, train_ridge
from nearkin._fewlabel.rows import Rows
from nearkin._fewlabel.splits import split_evidence
from nearkin._fewlabel.spreading import spread_over, train_spreader
from nearkin._fewlabel.whitening import (
    TINY,
    column_relevance,
    separating,
    whitening,
    within_scatter,
)

#: Empirical: about the step of a column of equally many yes and no, in `COLUMNS`.
_LONGEST_STEP = 1.2
#: Empirical: a column's weight is its Bayes factor to this power.
_EVIDENCE_POWER = 0.7


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What the members of one stage and one view learn from, and what they share."""

    Z: Array
    #: Class codes, with -1 for unlabelled rows.
    y: Index
    #: The earlier stages' class probabilities for the rows; equal ones at first.
    guess: Array
    #: The labels, and after the first stage the guesses too, weighted by confidence.
    memberships: Array
    #: The scatter of the steps between neighbours, if the view has one.
    neighbor_scatter: Array | None
    #: The same rows in all views.
    rows: Rows

    @cached_property
    def scatters(self) -> tuple[Array, Array]:
        """The scatters of neighbours and of classmates; the second can stand in."""
        within = within_scatter(self.Z, self.memberships)
        neighbors = within if self.neighbor_scatter is None else self.neighbor_scatter
        return neighbors, within

    @cached_property
    def whitening(self) -> Array:
        """The factor of the metric that whitens both `scatters`."""
        return whitening(*self.scatters)

    @cached_property
    def relevance(self) -> Array:
        """How well each column tells the classes apart."""
        return column_relevance(self.Z, self.memberships)


#: One that gives no member can only guide the later stages.
Learner = Callable[[TrainingData], tuple[Member | None, Array]]
#: Gives the factor ``L`` of a metric ``|L (a - b)|``.
FactorRule = Callable[[TrainingData], Array]


def euclidean(data: TrainingData) -> Array:
    """Return the factor that leaves the view as it is."""
    return np.eye(data.Z.shape[1])


def label_free(data: TrainingData) -> Array:
    """Return the factor of the shared graph, which is for the view `PLAIN`."""
    return data.rows.factor


def whitened(data: TrainingData) -> Array:
    """Return the factor under which neighbours and classmates are close."""
    return data.whitening


def separated(data: TrainingData) -> Array:
    """Return `whitened`, stretched along the axes between the class means."""
    return separating(data.whitening, data.Z, data.memberships)


def linear(data: TrainingData) -> Fitted:
    """Fit a linear ridge regression."""
    return train_linear(data.Z, data.y)


def manhattan_ridge(data: TrainingData) -> Fitted:
    """Fit a kernel ridge regression on the sum of absolute differences."""
    return train_ridge(data.Z, data.y, None)


def ridge(factor: FactorRule, *, sharpen: float = 1) -> Learner:
    """Return the learner of a kernel ridge regression under a metric."""
    return lambda data: train_ridge(data.Z, data.y, factor(data), sharpen)


def shared_graph(data: TrainingData) -> tuple[None, Array]:
    """Spread the labels over the graph that all fits share; this gives only a guess."""
    return None, spread_over(data.rows.affinities, data.rows.nodes, data.y)


def graph(factor: FactorRule) -> Learner:
    """Return the learner that spreads the labels over a metric's neighbour graph."""
    return lambda data: train_spreader(data.Z, data.y, factor(data))


def density(shape: Shape, *, steps: int) -> Learner:
    """Return the learner of a density a class, by so many steps from the guess."""
    return lambda data: train_mixture(data.Z, data.y, data.guess, shape, steps)


#: Gives a weight for each column of a view.
WeightRule = Callable[[TrainingData], Array]


def relevance(data: TrainingData) -> Array:
    """Return how well each column tells the classes apart."""
    return data.relevance


def _capped(data: TrainingData) -> Array:
    """Return scales that make a rare category no further away than a common one."""
    return _LONGEST_STEP / np.maximum(data.rows.steps, _LONGEST_STEP)


def squared_relevance(data: TrainingData) -> Array:
    """Return weights for `COLUMNS` that favour the best columns more."""
    return data.relevance**2 * _capped(data)


def rule_evidence(data: TrainingData) -> Array:
    """Return weights for `COLUMNS` by how likely each is to decide the class alone."""
    rows = np.flatnonzero(data.y >= 0)
    evidence = split_evidence(data.Z[rows], data.y[rows])
    # A column in which all labelled rows are equal has no threshold, and no evidence.
    best = evidence.max() if np.isfinite(evidence).any() else 0
    weights = np.exp(_EVIDENCE_POWER * (evidence - best)) + TINY
    return weights * _capped(data)


def on_columns(learner: Learner, weigh: WeightRule, *, at_most: int) -> Learner:
    """Return `learner` on the columns of most weight, each scaled by its weight."""

    def fit(data: TrainingData) -> Fitted:
        weights = weigh(data)
        kept = np.sort(np.argsort(-weights, kind="stable")[:at_most])
        scales = weights[kept] / np.sqrt(np.mean(weights[kept] ** 2))
        subset = replace(data, Z=data.Z[:, kept] * scales, neighbor_scatter=None)
        member, opinion = learner(subset)
        assert member is not None
        return ColumnSubset(kept, scales, member), opinion

    return fit
