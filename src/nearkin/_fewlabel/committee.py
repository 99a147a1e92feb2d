"""Train the members, test them, and join them in a committee."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import entr

from nearkin._core.types import Array, Index
from nearkin._fewlabel.clusters import cluster_scores
from nearkin._fewlabel.members import (
    Member,
    MemberSpec,
    Rows,
    shape_weight,
    train_members,
)
from nearkin._fewlabel.pooling import Pool, fit_pool
from nearkin._fewlabel.spreading import spreader
from nearkin._fewlabel.trials import Trials, run_trials
from nearkin._fewlabel.views import PLAIN
from nearkin._learning.graphs import NeighborGraph

#: Empirical: where the classes are clusters, those have this share of the say. A few
#: held-out labels cannot show it, since hiding one may leave a cluster with none.
_CLUSTER_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Committee:
    """Member ``i`` is called ``names[i]``, and reads view ``views[i]``."""

    names: tuple[str, ...]
    members: tuple[Member, ...]
    views: tuple[int, ...]
    pool: Pool

    def opinions(self, views: tuple[Array, ...]) -> Array:
        """Return each member's class probabilities for rows given in each view."""
        pairs = zip(self.members, self.views, strict=True)
        return np.array([member.predict(views[view]) for member, view in pairs])

    def predict(self, views: tuple[Array, ...]) -> Array:
        """Return the merged probabilities, and spare the members that have no say."""
        opinions = np.zeros((len(self.members), len(views[0]), len(self.pool.offsets)))
        for i in np.flatnonzero(self.pool.weights):
            opinions[i] = self.members[i].predict(views[self.views[i]])
        return self.pool.merge(opinions)

    def disagreement(self, opinions: Array) -> Array:
        """Return the Jensen-Shannon divergence of the opinions of each row."""
        # Half of the weight is spread evenly, because a member that the few labels
        # voted down may still be right.
        weights = (self.pool.weights + 1 / len(opinions)) / 2
        of_mean = entr(np.tensordot(weights, opinions, 1)).sum(axis=1)
        return np.maximum(of_mean - weights @ entr(opinions).sum(axis=2), 0)

    def with_clusters(
        self, factor: Array, points: Array, graph: NeighborGraph, y: Index
    ) -> Self:
        """Return the committee, joined by the graph's clusters if they are the classes.

        The doubt that the others earned on held-out labels shrinks with their share.
        """
        if (scores := cluster_scores(points, graph, y)) is None:
            return self
        pool = replace(
            self.pool,
            weights=np.append((1 - _CLUSTER_SHARE) * self.pool.weights, _CLUSTER_SHARE),
            power=max(self.pool.power, 1.0),
            noise=(1 - _CLUSTER_SHARE) * self.pool.noise,
        )
        members = (*self.members, spreader(factor, points, scores))
        return type(self)(
            (*self.names, "clusters"), members, (*self.views, PLAIN), pool
        )


def fit_committee(
    rows: Rows,
    y: Index,
    specs: Sequence[MemberSpec],
    rng: np.random.RandomState,
    should_stop: Callable[[], bool],
) -> tuple[Committee, Array]:
    """Return the committee, and its members' opinions of the rows.

    `should_stop` is asked after each member and after the trials. The committee is then
    what has been trained.
    """
    members, stopped = [], False
    for member in train_members(rows, y, specs):
        members.append(member)
        if stopped := should_stop():
            break
    specs = specs[: len(members)]
    names, views = zip(*[(spec.name, spec.view) for spec in specs], strict=True)
    pairs = zip(members, views, strict=True)
    opinions = np.array([member.predict(rows.views[view]) for member, view in pairs])
    if stopped:
        trials = Trials(opinions[:, :0], y[:0], opinions[:, :0])
    else:
        trials = run_trials(rows, y, specs, rng)
        should_stop()
    prior = np.array([spec.prior or shape_weight(y) for spec in specs])
    pool = fit_pool(prior, trials, opinions[:, y < 0], np.bincount(y[y >= 0]))
    return Committee(names, tuple(members), views, pool), opinions
