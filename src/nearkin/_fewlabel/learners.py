"""The ways to fit a member, from which the committee's table is put together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._fewlabel.members import ColumnSubset, Fitted
from nearkin._fewlabel.mixtures import Shape, train_mixture
from nearkin._fewlabel.ridge import train_linear, train_ridge
from nearkin._fewlabel.spreading import train_spreader
from nearkin._fewlabel.whitening import (
    column_relevance,
    separating,
    whitening,
    within_scatter,
)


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


Learner = Callable[[TrainingData], Fitted]
#: Gives the factor ``L`` of a metric ``|L (a - b)|``.
FactorRule = Callable[[TrainingData], Array]


def euclidean(data: TrainingData) -> Array:
    """Return the factor that leaves the view as it is."""
    return np.eye(data.Z.shape[1])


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


def ridge(factor: FactorRule) -> Learner:
    """Return the learner of a kernel ridge regression under a metric."""
    return lambda data: train_ridge(data.Z, data.y, factor(data))


def graph(factor: FactorRule) -> Learner:
    """Return the learner that spreads the labels over a metric's neighbour graph."""
    return lambda data: train_spreader(data.Z, data.y, factor(data))


def density(shape: Shape, *, steps: int) -> Learner:
    """Return the learner of a density a class, by so many steps from the guess."""
    return lambda data: train_mixture(data.Z, data.y, data.guess, shape, steps)


def on_relevant(learner: Learner, *, at_most: int, power: int = 1) -> Learner:
    """Return `learner` on the most relevant columns, scaled by relevance to `power`."""

    def fit(data: TrainingData) -> Fitted:
        weights = data.relevance**power
        kept = np.sort(np.argsort(-weights, kind="stable")[:at_most])
        scales = weights[kept] / np.sqrt(np.mean(weights[kept] ** 2))
        subset = replace(data, Z=data.Z[:, kept] * scales, neighbor_scatter=None)
        member, opinion = learner(subset)
        return ColumnSubset(kept, scales, member), opinion

    return fit
