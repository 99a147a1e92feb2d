"""Tell which rows are unlike every labelled one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.blank import LEAST_TRUST
from nearkin._core.caches import DropsCaches
from nearkin._core.types import Array, Index, Mask
from nearkin._fewlabel.links import link
from nearkin._fewlabel.whitening import TINY, whitening
from nearkin._geometry.quadratic import euclidean
from nearkin._learning.graphs import NeighborGraph
from nearkin._search.exact import LOOSE_TIES, Searcher

#: The share of its neighbours that ties a row to the labelled ones.
_LINKED = 0.25
#: Confidence beyond the limit falls as this power of the distance.
_FALLOFF = 4


@dataclass(frozen=True, eq=False)
class Familiarity(DropsCaches):
    """How far from the nearest labelled point a point may be.

    The limit is `strict` next to a `detached` point, and `lenient` elsewhere.
    """

    factor: Array
    #: Already multiplied by the factor.
    points: Array
    labeled: Mask
    detached: Mask
    strict: float
    lenient: float

    @cached_property
    def _searchers(self) -> tuple[Searcher, Searcher]:
        return _searcher(self.points[self.labeled]), _searcher(self.points)

    def strangeness(self, Z: Array) -> Array:
        """Return each point's distance to a labelled one, in multiples of its limit."""
        points, (labeled, everyone) = Z @ self.factor.T, self._searchers
        distances = np.sqrt(labeled.nearest(points, 1)[0][:, 0])
        limits = np.full(len(points), self.lenient)
        far = np.flatnonzero(distances > self.strict)
        if len(far) and self.detached.any():
            nearest = everyone.nearest(points[far], 1)[1][:, 0]
            limits[far[self.detached[nearest]]] = self.strict
        return distances / limits


def _searcher(points: Array) -> Searcher:
    return Searcher(euclidean(points.shape[1]), points, LOOSE_TIES)


def _core(graph: NeighborGraph, labeled: Mask) -> Mask:
    """Grow the labelled rows and their neighbours by rows with several links to them.

    One link is not enough, or a stray row between two clusters would join them.
    """
    edges = graph.matrix(np.ones_like(graph.squared))
    needed = np.ceil(_LINKED * graph.neighbors.shape[1])
    core = labeled | (edges.T @ labeled > 0)
    while (joining := ~core & (edges @ core >= needed)).any():
        core |= joining
    return core


def fit_familiarity(Z: Array, y: Index, steps: Array) -> Familiarity:
    """Measure the usual distance to a label, among rows that neighbours tie to one.

    The metric whitens the scatter of `steps` between neighbours. One that used guessed
    labels would pull a new class toward the class that it is mistaken for.
    """
    factor = whitening(steps)
    points = Z @ factor.T
    labeled = y >= 0
    core = _core(link(points, y), labeled)
    # A labelled row is measured to the next one, as if it had no label itself.
    squared = _searcher(points[labeled]).nearest(points[core], 2)[0]
    own = labeled[core] & (labeled.sum() > 2 * (y.max() + 1))
    usual = np.quantile(np.where(own, squared[:, 1], squared[:, 0]), 0.95)
    floor = 1e-4 * points.var(axis=0).sum() + TINY
    usual = float(np.sqrt(max(usual, floor)))
    # In one or two dimensions chance gaps can stop the core short, and make it small.
    strict = max(usual, _class_width(points[labeled], y[labeled]))
    return Familiarity(factor, points, labeled, ~core, strict, max(strict, 2 * usual))


def _class_width(points: Array, y: Index) -> float:
    """Return the median distance of classmates, or else half that of two classes."""
    order = np.argsort(y, kind="stable")
    same = np.diff(y[order]) == 0
    if not same.any():
        return float(np.median(np.sqrt(_searcher(points).nearest(None, 1)[0])) / 2)
    return float(
        np.median(np.linalg.norm(np.diff(points[order], axis=0)[same], axis=1))
    )


def blank_row(X: Array) -> Array | None:
    """Return what a row of gaps looks like once filled with the columns' means.

    This serves arrays from other imputers, which keep no record of what they filled.
    It is None where a measured row could well look so: unless two columns vary, and
    the mean of one is a value that other rows rarely have.
    """
    center, spans = X.mean(axis=0), np.ptp(X, axis=0)
    sample = X[:: -(-len(X) // 5000)]
    bounds = np.array([center - 1e-6 * spans, center + 1e-6 * spans])
    central = (bounds[0] <= sample) & (sample <= bounds[1])
    others = central[~central.all(axis=1)]
    if np.count_nonzero(spans) < 2 or not len(others):
        return None
    return bounds if others.mean(axis=0).min() < 0.05 else None


def faded(probabilities: Array, strangeness: Array) -> Array:
    """Move the probabilities of strange rows toward equal ones, keeping their order."""
    trust = np.maximum(np.maximum(strangeness, 1) ** -_FALLOFF, LEAST_TRUST)[:, None]
    return trust * probabilities + (1 - trust) / probabilities.shape[1]
