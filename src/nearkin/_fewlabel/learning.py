"""The steps of a fit, from a table and its labels to the parts of the model."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._fewlabel.class_weights import weighted
from nearkin._fewlabel.clusters import cluster_scores
from nearkin._fewlabel.committee import Committee, fit_committee
from nearkin._fewlabel.familiarity import Familiarity, fit_familiarity
from nearkin._fewlabel.groundwork import Groundwork
from nearkin._fewlabel.members import soft_memberships
from nearkin._fewlabel.roster import MemberSpec
from nearkin._fewlabel.rows import Rows
from nearkin._fewlabel.sample import Sample, core_rows
from nearkin._fewlabel.spreading import spreader
from nearkin._fewlabel.tables import Table
from nearkin._fewlabel.views import PLAIN
from nearkin._fewlabel.whitening import separating, whitening, within_scatter
from nearkin._geometry.quadratic import LinearMetric
from nearkin._learning.graphs import one_hot

#: Empirical: where the classes are clusters, those have this share of the say. A few
#: held-out labels cannot show it, since hiding one may leave a cluster with none.
_CLUSTER_SHARE = 0.8


class Learned(NamedTuple):
    """What a fit learns from the labels."""

    committee: Committee
    familiarity: Familiarity
    metric: LinearMetric


def learn(
    X: Table,
    codes: Index,
    sample: Sample,
    ground: Groundwork,
    *,
    specs: Sequence[MemberSpec],
    class_weights: Array | Literal["balanced"] | None,
    rng: np.random.RandomState,
    should_stop: Callable[[], bool],
) -> Learned:
    """Train the members on the core of the sample, and use its whole graph."""
    extra = ground.views.in_plain(X[sample.extra]) @ ground.factor.T
    points, graph = np.vstack([ground.points, extra]), ground.graph(extra)
    y = codes[sample.rows]
    core = core_rows(y, X.shape[0])
    rows = Rows(
        ground.views.transform(X[sample.rows[core]]),
        ground.neighbor_scatters,
        ground.steps,
        ground.factor,
        graph.affinities(),
        core,
    )
    committee, opinions = fit_committee(rows, y[core], specs, rng, should_stop)
    Z = rows.views[PLAIN]
    memberships = soft_memberships(committee.pool.merge(opinions), one_hot(y[core]))
    factor = whitening(ground.neighbor_scatters[0], within_scatter(Z, memberships))
    metric = LinearMetric(separating(factor, Z, memberships), ground.views.plain)
    if (scores := cluster_scores(points, graph, y)) is not None:
        clusters = spreader(ground.factor, points, scores)
        committee = committee.joined_by("clusters", clusters, PLAIN, _CLUSTER_SHARE)
    if class_weights is not None:
        committee = weighted(committee, class_weights, rows.views)
    familiarity = fit_familiarity(ground.factor, points, graph, y, len(sample.base))
    return Learned(committee, familiarity, metric)
