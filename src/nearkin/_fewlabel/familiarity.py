"""Tell which rows are unlike every labelled one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.caches import DropsCaches
from nearkin._core.linalg import row_dots
from nearkin._core.record import LEAST_TRUST
from nearkin._core.types import Array, Index, Mask
from nearkin._fewlabel.reach import remoteness
from nearkin._fewlabel.spreading import searcher
from nearkin._fewlabel.whitening import TINY, normalized
from nearkin._learning.graphs import NeighborGraph, edge_strengths
from nearkin._search.exact import Searcher

#: Empirical: the share of its neighbours that ties a row to the labelled ones.
_TYING_SHARE = 0.25
#: Empirical: the *usual distance* to a label is this quantile among the tied rows.
_USUAL_QUANTILE = 0.95
#: Empirical: a row beyond so many times the usual distance is an outlier.
_OUTLIER_FACTOR = 2
#: Empirical: with more labels a class than this, a labelled row's distance to the next
#: label counts toward the usual distance. With fewer, it may well be of another class.
_ENOUGH_LABELS = 2
#: Empirical: confidence beyond the limit falls as this power of the distance.
_FALLOFF = 4
#: The usual squared distance is at least this share of the variance, since it would be
#: zero where most rows are copies of labelled ones.
_LEAST_USUAL = 1e-4
#: A point within this share of the limit from a labelled one is a copy of it.
_COPY_DISTANCE = 1e-4
#: A value within this share of its column's span from the mean is taken for the mean.
_AT_MEAN = 1e-6
#: Empirical: a value is rare if under this share of the rows have it.
_RARE_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Familiarity(DropsCaches):
    """Says how unlike the labelled points a point is, by two measures.

    One is the `remoteness` of its neighbours among `points`. The other is its distance
    to the nearest labelled point, whose limit is `cluster_limit` next to a `detached`
    point, which the graph does not tie to a label, and the higher `outlier_limit`
    elsewhere.
    """

    factor: Array
    #: Already multiplied by the factor.
    points: Array
    labeled: Mask
    detached: Mask
    cluster_limit: float
    outlier_limit: float
    #: None in the first model files, which go by the distance alone.
    remoteness: Array | None
    n_neighbors: int
    #: Only so many of the first points are anyone's neighbours. None means all.
    n_linked: int | None

    @cached_property
    def _searchers(self) -> tuple[Searcher, Searcher]:
        linked = self.points[: self.n_linked]
        return searcher(self.points[self.labeled]), searcher(linked)

    def novelty(self, Z: Array, found: tuple[Array, Index] | None = None) -> Array:
        """Return how unlike the labelled points each is; above 1 is unfamiliar.

        `found` saves the search for the points' neighbours, if they are known.
        """
        points, (labeled, linked) = Z @ self.factor.T, self._searchers
        squared, neighbors = found or linked.nearest(points, self.n_neighbors)
        limits = np.where(
            self.detached[neighbors[:, 0]], self.cluster_limit, self.outlier_limit
        )
        distance = np.sqrt(labeled.nearest(points, 1)[0][:, 0]) / limits
        if self.remoteness is None:
            return distance
        remote = row_dots(
            normalized(edge_strengths(squared)), self.remoteness[neighbors]
        )
        # Within its limit the distance tells new classes less well, so it is left out.
        return np.maximum(remote, np.where(distance > 1, distance, 0))

    def is_labeled(self, Z: Array) -> Mask:
        """Return which points are copies of labelled ones."""
        squared = self._searchers[0].nearest(Z @ self.factor.T, 1)[0][:, 0]
        return np.sqrt(squared) <= _COPY_DISTANCE * self.outlier_limit


def _tied_rows(graph: NeighborGraph, labeled: Mask) -> Mask:
    """Grow the labelled rows and their neighbours by rows with several links to them.

    One link is not enough, or a stray row between two clusters would join them.
    """
    edges = graph.matrix(np.ones_like(graph.squared))
    needed = np.ceil(_TYING_SHARE * graph.neighbors.shape[1])
    tied = labeled | (edges.T @ labeled > 0)
    while (joining := ~tied & (edges @ tied >= needed)).any():
        tied |= joining
    return tied


def fit_familiarity(
    factor: Array, points: Array, graph: NeighborGraph, y: Index, n_linked: int
) -> Familiarity:
    """Measure the usual distance to a label, among rows that neighbours tie to one."""
    labeled, n_classes = y >= 0, y.max() + 1
    tied = _tied_rows(graph, labeled)
    # A labelled row is measured to the next one, as if it had no label itself.
    squared = searcher(points[labeled]).nearest(points[tied], 2)[0]
    own = labeled[tied] & (labeled.sum() > _ENOUGH_LABELS * n_classes)
    usual = np.quantile(np.where(own, squared[:, 1], squared[:, 0]), _USUAL_QUANTILE)
    floor = _LEAST_USUAL * points.var(axis=0).sum() + TINY
    usual = float(np.sqrt(max(usual, floor)))
    # In one or two dimensions, chance gaps can leave only the nearest rows tied, and so
    # make the usual distance too small.
    cluster_limit = max(usual, _class_width(points[labeled], y[labeled]))
    outlier_limit = max(cluster_limit, _OUTLIER_FACTOR * usual)
    return Familiarity(
        factor,
        points,
        labeled,
        ~tied,
        cluster_limit,
        outlier_limit,
        remoteness(graph, y),
        graph.neighbors.shape[1],
        n_linked,
    )


def _class_width(points: Array, y: Index) -> float:
    """Return the median distance of classmates, or else half that of two classes."""
    order = np.argsort(y, kind="stable")
    same = np.diff(y[order]) == 0
    if not same.any():
        return float(np.median(np.sqrt(searcher(points).nearest(None, 1)[0])) / 2)
    return float(
        np.median(np.linalg.norm(np.diff(points[order], axis=0)[same], axis=1))
    )


def mean_row_bounds(X: Array, sample: Index) -> Array | None:
    """Return the lowest and highest values of a row of gaps filled with the means.

    This serves arrays from other imputers, which keep no record of what they filled.
    It is None where a measured row could well look so: unless two columns vary, and
    the mean of one is a value that other rows of the `sample` rarely have.
    """
    center, spans = X.mean(axis=0), np.ptp(X, axis=0)
    rows = X[sample]
    bounds = np.array([center - _AT_MEAN * spans, center + _AT_MEAN * spans])
    central = (bounds[0] <= rows) & (rows <= bounds[1])
    others = central[~central.all(axis=1)]
    if np.count_nonzero(spans) < 2 or not len(others):
        return None
    return bounds if others.mean(axis=0).min() < _RARE_SHARE else None


def trust(novelty: Array) -> Array:
    """Return how far each row's prediction counts: fully, unless it is unfamiliar."""
    return np.maximum(novelty, 1) ** -_FALLOFF


def doubt_unfamiliar(probabilities: Array, novelty: Array) -> Array:
    """Move unfamiliar rows' probabilities toward equal ones, keeping their order."""
    trusted = np.maximum(trust(novelty), LEAST_TRUST)[:, None]
    return trusted * probabilities + (1 - trusted) / probabilities.shape[1]
