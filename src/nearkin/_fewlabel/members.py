"""The committee's members, and how each learns from the guess of those before it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from nearkin._core.types import Array, Index
from nearkin._fewlabel.forest import fit_forest
from nearkin._fewlabel.groundwork import Groundwork
from nearkin._fewlabel.kernels import (
    fit_ridge,
    learned_factor,
    learned_scales,
)
from nearkin._fewlabel.mixtures import train_mixture
from nearkin._fewlabel.spreading import link, spread_over, train_spreader
from nearkin._fewlabel.views import COLUMNS, PLAIN, RANKED
from nearkin._fewlabel.whitening import (
    column_relevance,
    discriminant_axes,
    normalized,
    separating,
    soft_memberships,
    whitening,
    within_scatter,
)
from nearkin._learning.graphs import one_hot

#: Members that read single columns take the most relevant so many.
_MOST_COLUMNS = 100
#: The trees also read so many discriminant axes.
_MOST_AXES = 10
#: About the step of a column of equally many yes and no, in `COLUMNS`.
_LONGEST_STEP = 1.2
#: The number of trees. A trial grows fewer, since it only has to weigh them.
_TREES, _TRIAL_TREES = 32, 8
#: Tuned: with one label a class, the `shape_weight`.
_SHAPE_WEIGHT = 2


class Member(Protocol):
    """A fitted classifier of rows in one view."""

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""


@dataclass(frozen=True, eq=False)
class ColumnSubset:
    """A member that reads only some columns, each multiplied by its scale."""

    columns: Index
    scales: Array
    member: Member

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        return self.member.predict(Z[:, self.columns] * self.scales)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows in each view, and as some of the nodes of a neighbour graph."""

    groundwork: Groundwork
    views: tuple[Array, ...]
    #: The graph's symmetric weights, and the node of each row.
    affinities: sparse.csr_array
    nodes: Index
    in_trial: bool = False

    def for_trials(self, rows: Index, n_classes: int) -> Self:
        """Return some of the rows, in a graph of their own."""
        if len(rows) == self.affinities.shape[0]:
            return replace(self, in_trial=True)
        views = tuple(Z[rows] for Z in self.views)
        graph = link(views[PLAIN] @ self.groundwork.factor.T, n_classes)
        nodes = np.arange(len(rows))
        return type(self)(self.groundwork, views, graph.affinities(), nodes, True)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What the members of one stage learn from, and what they share."""

    rows: Rows
    #: Class codes, with -1 for unlabelled rows.
    y: Index
    #: The class probabilities of the rows so far; zeros where there are none yet.
    guess: Array

    @cached_property
    def memberships(self) -> Array:
        """The labels, and the guesses for the other rows, weighted by confidence."""
        return soft_memberships(self.guess, one_hot(self.y))

    def whitened(self, view: int) -> Array:
        """Return the factor under which neighbours and classmates are close."""
        neighbors = self.rows.groundwork.neighbor_scatters[view]
        Z = self.rows.views[view]
        return whitening(neighbors, within_scatter(Z, self.memberships))

    def separated(self, view: int) -> Array:
        """Return `whitened`, stretched along the axes between the class means."""
        return separating(self.whitened(view), self.rows.views[view], self.memberships)

    @cached_property
    def factor(self) -> Array:
        """The metric on `RANKED` that the kernel learns, starting from `separated`."""
        return learned_factor(self.rows.views[RANKED], self.y, self.separated(RANKED))

    @cached_property
    def relevant(self) -> tuple[Index, Array]:
        """The best of `COLUMNS` in order, and how well each tells the classes apart."""
        weights = column_relevance(self.rows.views[COLUMNS], self.memberships)
        # A rare category should be no further away than a common one.
        weights /= np.maximum(self.rows.groundwork.steps, _LONGEST_STEP)
        best = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
        return best, weights[best] / np.sqrt(np.mean(weights[best] ** 2))


def shape_weight(y: Index) -> float:
    """Return the weight, beside a kernel's, of a member that follows the rows' shape.

    The fewer labels a class has, the more such a member knows that a kernel does not.
    """
    return _SHAPE_WEIGHT / np.sqrt(np.bincount(y[y >= 0]).mean())


def first_guess(rows: Rows, y: Index) -> Array:
    """Return class probabilities from the labels and the label-free graph alone."""
    data = TrainingData(rows, y, one_hot(y))
    best, weights = data.relevant
    ranked, columns = rows.views[RANKED], rows.views[COLUMNS][:, best] * weights**2
    smooth = fit_ridge(ranked, y, data.whitened(RANKED)).predict(ranked)
    by_columns = fit_ridge(columns, y, np.eye(len(best))).predict(columns)
    spread = spread_over(rows.affinities, rows.nodes, y)
    return normalized(smooth + by_columns + shape_weight(y) * spread)


def _spreads(data: TrainingData) -> Member:
    return train_mixture(data.rows.views[RANKED], data.y, data.guess, "scale")


def _shapes(data: TrainingData) -> Member:
    return train_mixture(data.rows.views[PLAIN], data.y, data.guess, "covariance")


def _plain_kernel(data: TrainingData) -> Member:
    return fit_ridge(data.rows.views[PLAIN], data.y, data.whitened(PLAIN))


def _learned_kernel(data: TrainingData) -> Member:
    return fit_ridge(data.rows.views[RANKED], data.y, data.factor)


def _column_kernel(data: TrainingData) -> Member:
    best, weights = data.relevant
    Z = data.rows.views[COLUMNS][:, best]
    scales = weights * learned_scales(Z * weights, data.y)
    return ColumnSubset(best, scales, fit_ridge(Z * scales, data.y, None))


def _trees(data: TrainingData) -> Member:
    best, weights = data.relevant
    Z = data.rows.views[COLUMNS][:, best] * weights
    # Splits on single columns follow a slanted border only in many small steps.
    axes = discriminant_axes(Z, data.memberships)[:, :_MOST_AXES]
    n_trees = _TRIAL_TREES if data.rows.in_trial else _TREES
    return ColumnSubset(best, weights, fit_forest(Z, data.y, axes, n_trees))


def _graph(data: TrainingData) -> Member:
    return train_spreader(data.rows.views[RANKED], data.y, data.factor)


class MemberSpec(NamedTuple):
    """How to train one member, and how much it counts before any label is held out."""

    name: str
    #: Which coordinates of the rows it reads.
    view: int
    #: Members of the second stage also learn from the opinions of the first.
    stage: int
    #: None means the `shape_weight`.
    prior: float | None
    fit: Callable[[TrainingData], Member]


#: Tuned: the choice of members, and their starting weights.
MEMBERS = (
    MemberSpec("spreads", RANKED, 1, None, _spreads),
    MemberSpec("shapes", PLAIN, 1, None, _shapes),
    MemberSpec("plain kernel", PLAIN, 2, 1, _plain_kernel),
    MemberSpec("learned kernel", RANKED, 2, 1, _learned_kernel),
    MemberSpec("column kernel", COLUMNS, 2, 1, _column_kernel),
    MemberSpec("trees", COLUMNS, 2, 0.5, _trees),
    MemberSpec("graph", RANKED, 2, None, _graph),
)


def train_members(
    rows: Rows, y: Index, specs: Sequence[MemberSpec]
) -> Iterator[Member]:
    """Yield the members, which `specs` lists stage by stage."""
    votes, latest = first_guess(rows, y), list[tuple[Member, int]]()
    for _, stage in groupby(specs, lambda spec: spec.stage):
        votes += sum(member.predict(rows.views[view]) for member, view in latest)
        # Squaring restores the confidence that averaging takes away.
        data, latest = TrainingData(rows, y, normalized(votes**2)), []
        for spec in stage:
            latest.append((member := spec.fit(data), spec.view))
            yield member
