"""Follow the labels to the ends of clusters that are clearly apart, however curved."""

import numpy as np
from scipy import sparse

from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY
from nearkin._learning.graphs import NeighborGraph, one_hot

#: Empirical: rows lie along thin shapes if this share of the edges go both ways. In
#: many dimensions fewer do, and a long diffusion only blurs.
_MUTUAL_SHARE = 0.7
#: The labels spread for so many steps, and lose this share at each.
_STEPS, LOSS = 300, 1e-4
#: Empirical: a row whose neighbours are r times as far as usual has edges weaker by r
#: squared to this power, down to about this share.
_DENSITY_POWER, _LEAST_DENSITY = 2, 0.01
#: Empirical: the borders are then smoothed so many times, by so many steps of a walk.
_ROUNDS, _ROUND_STEPS = 8, 25
#: Empirical: the classes are clusters if the labels reach this share of the rows, and
#: on average under this share of a class's edge weight leaves it.
_REACHED_SHARE, _MOST_CUT = 0.9, 0.03
#: Empirical: it must also be under this share of what leaves across a straight cut. So
#: many such cuts are tried, in random directions, and each cuts off this share of rows.
_SHARE_OF_STRAIGHT, _STRAIGHT_CUTS, _CUT_OFF = 0.35, 15, 0.4
#: Empirical: the score of a row deep inside a cluster.
_SCORE = 2.5


def diffuse(walk: sparse.csr_array, sources: Array) -> Array:
    """Approach the solution of ``u = (1 - LOSS) walk u + sources``, with momentum."""
    # Chebyshev's weights need about the square root of the plain method's steps.
    before, scores, weight = np.zeros_like(sources), sources, 2.0
    for _ in range(_STEPS):
        weight = 1 / (1 - (1 - LOSS) ** 2 * weight / 4)
        stepped = (1 - LOSS) * (walk @ scores) + sources
        before, scores = scores, before + weight * (stepped - before)
    return scores


def _winners(scores: Array) -> Array:
    """Return a one for each row's best class; none for a row that nothing reached."""
    best = scores == scores.max(axis=1, keepdims=True)
    return (best & ~best.all(axis=1, keepdims=True)).astype(float)


def _cuts(W: sparse.csr_array, members: Array) -> Array:
    """Return the share of each group's edge weight that leaves the group."""
    leaving = (members * (W @ (1 - members))).sum(axis=0)
    return leaving / np.maximum(W.sum(axis=1) @ members, TINY)


def _through_dense_parts(graph: NeighborGraph) -> sparse.csr_array:
    """Return edge weights under which a few stray rows make only a weak bridge."""
    reach = graph.squared[:, -1]
    density = 1 / np.maximum(reach / (np.median(reach) + TINY), 1) ** _DENSITY_POWER
    ends = sparse.diags_array(density + _LEAST_DENSITY)
    return ends @ graph.affinities() @ ends


def _are_apart(points: Array, W: sparse.csr_array, members: Array) -> bool:
    # Any cut through many rows in a plane is short, so straight cuts set the standard.
    directions = np.random.default_rng(0).normal(size=(points.shape[1], _STRAIGHT_CUTS))
    heights = points @ directions
    straight = _cuts(
        W, (heights < np.quantile(heights, _CUT_OFF, axis=0)).astype(float)
    )
    limit = min(_MOST_CUT, _SHARE_OF_STRAIGHT * np.median(straight))
    reached = members.any(axis=1).mean()
    return bool(reached >= _REACHED_SHARE and _cuts(W, members).mean() <= limit)


def cluster_scores(points: Array, graph: NeighborGraph, y: Index) -> Array | None:
    """Return each row's class scores, or None unless every class is made of clusters.

    It spreads the labels far, as Poisson learning does, and shortens the borders by
    threshold dynamics (Calder et al. 2020). Every label must agree with the result.
    """
    edges = graph.matrix(np.ones_like(graph.squared))
    # Along a single column, chance alone leaves gaps.
    if points.shape[1] < 2 or edges.multiply(edges.T).sum() < _MUTUAL_SHARE * edges.nnz:
        return None
    W, given, labeled = _through_dense_parts(graph), one_hot(y), y >= 0
    degrees = W.sum(axis=1)
    walk = sparse.diags_array(1 / degrees) @ W
    shares = given / given.sum(axis=0)
    sources = (shares - shares.mean(axis=1, keepdims=True)) / degrees[:, None]
    scores = diffuse(walk, sources)
    for _ in range(_ROUNDS):
        scores = _winners(scores)
        for _ in range(_ROUND_STEPS):
            scores = walk @ scores
        if not np.array_equal(_winners(scores[labeled]), given[labeled]):
            return None
    return (
        _SCORE * scores
        if _are_apart(points, graph.affinities(), _winners(scores))
        else None
    )
