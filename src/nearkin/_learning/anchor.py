"""The well-posed form of the smooth objective, and the rounds that refine it.

The paper's objective is linear in each matrix, so it has no minimum. Here the graph
and the pulled pairs define an anchor that whitens them, and the loss is minimised
together with a divergence from that anchor. See ``docs/mathematics.md``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin._core.linalg import matrix_function, psd_factors, symmetrize
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Index, Mask
from nearkin._learning.frames import AnchorFrame
from nearkin._learning.graphs import (
    graph_weights,
    neighbor_graph,
    one_hot,
    spread_labels,
)
from nearkin._learning.scatters import adaptive_gamma, class_scatters, triplet_scatters
from nearkin._learning.settings import GluedSettings
from nearkin._learning.terms import TripletHinge
from nearkin._learning.tuples import target_pairs
from nearkin._search.pairs import pair_scatter

#: Under the hinge's anchor, a target's mean squared distance is this many margins.
#: The value is empirical, not derived.
_TARGET_REACH = 0.5
#: Rounds before the last only prepare it, and use about this many rows.
_EARLY_LABELED, _EARLY_UNLABELED = 20_000, 2000


@dataclass(frozen=True, eq=False)
class AnchoredProblem:
    """Minimise ``<loss, N> + divergence(N, I)`` over ``N``, where ``M = R N R``.

    Attributes
    ----------
    frame : AnchorFrame
        The regions, and ``R``, the square roots of their anchors.
    loss : ndarray of shape (n_regions, n_dims, n_dims)
        The gradient of the smooth loss with respect to ``N``.
    graph : ndarray of shape (n_regions, n_dims, n_dims)
        The gradient of the graph regulariser with respect to ``M``.
    strength : float
        The eigenvalues of ``N`` stay between ``exp(-strength)`` and ``exp(strength)``.
    slope : float
        The largest absolute eigenvalue that `loss` was scaled to.
    """

    frame: AnchorFrame
    loss: Array
    graph: Array
    strength: float
    slope: float

    @property
    def exact_step(self) -> dict[str, Any]:
        """Arguments with which one step of `intrinsic_descent` lands on the minimum."""
        return {
            "eigenvalue_range": (np.exp(-self.strength), np.exp(self.strength)),
            "step_size": self.slope,
        }

    def minimizer(self) -> Array:
        """Return the best ``M``, in closed form."""
        limit = self.strength
        best = matrix_function(self.loss, lambda v: np.exp(np.clip(-v, -limit, limit)))
        return self.frame.metric(best).matrices

    def hinge_frame(self, hinge: TripletHinge) -> AnchorFrame:
        """Return a frame whose anchor is the `minimizer`, scaled to suit a margin."""
        anchor = self.minimizer()
        if len(hinge.near):
            squared = hinge.pairs.apply(anchor)
            # Classmates may all be duplicates, which leaves only the other classes.
            reach = max(squared[hinge.near].mean(), 1e-3 * squared[hinge.far].mean())
            anchor *= _TARGET_REACH / reach if reach > 0 else 1
        roots = matrix_function(anchor, lambda v: np.sqrt(np.maximum(v, 0)))
        return AnchorFrame(self.frame.partition, roots)


class _Rows(NamedTuple):
    X: Array
    y: Index
    targets: Index


class _Neighborhoods(NamedTuple):
    """What a round learns from the graph, under the last round's mean `matrix`."""

    matrix: Array | None
    #: Each row's share in each class: its label, or a guess.
    memberships: Array
    #: The share of the rows whose classes are guesses.
    guessed: float
    #: The regulariser's weights, or None if there is no graph.
    edges: sparse.csr_array | None


def first_rows(y: Index, n_labeled: int, n_unlabeled: int) -> Mask:
    """Mark the first unlabelled rows, and the same share of every class."""
    share = n_labeled / np.count_nonzero(y >= 0)
    first = np.zeros(len(y), bool)
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        count = n_unlabeled if code < 0 else int(np.ceil(share * len(rows)))
        first[rows[:count]] = True
    return first


def _early_rows(whole: _Rows, n_targets: int) -> _Rows:
    early = first_rows(whole.y, _EARLY_LABELED, _EARLY_UNLABELED)
    if early.all():
        return whole
    X, y = whole.X[early], whole.y[early]
    if not early[whole.y >= 0].all():
        return _Rows(X, y, target_pairs(X, y, n_targets))
    # Every labelled row is kept, so its targets need only their new positions.
    return _Rows(X, y, (np.cumsum(early) - 1)[whole.targets])


def _mean_eigenvalue(stack: Array) -> float:
    return float(np.trace(stack, axis1=1, axis2=2).mean() / stack.shape[-1])


def _unit(stack: Array, reference: Array | None = None) -> Array:
    """Scale `stack` so that it, or else `reference`, has a mean eigenvalue of one."""
    size = _mean_eigenvalue(stack if reference is None else reference)
    return stack / size if size > 0 else np.zeros_like(stack)


def _balanced(pull: Array, push: Array) -> tuple[Array, Array]:
    """Scale both stacks alike, to a unit `pull` unless classes are mere points."""
    reference = pull + 1e-6 * push
    return _unit(pull, reference), _unit(push, reference)


def _neighborhoods(
    rows: _Rows, matrix: Array | None, settings: GluedSettings
) -> _Neighborhoods:
    X, y, _ = rows
    if settings.graph_weight == 0:
        return _Neighborhoods(matrix, one_hot(y), 0.0, None)
    mapped = X if matrix is None else X @ psd_factors(matrix).T
    graph = neighbor_graph(mapped, settings.n_graph_neighbors)
    # The first round's Euclidean graph is too poor a guide to guess classes by.
    guessed = 0.0 if matrix is None else float(np.mean(y < 0))
    memberships = spread_labels(graph, y) if guessed else one_hot(y)
    edges = graph_weights(mapped, graph, settings.sharpness)
    return _Neighborhoods(matrix, memberships, guessed, edges)


def _one_round(
    rows: _Rows, near: _Neighborhoods, gamma: float, settings: GluedSettings
) -> AnchoredProblem:
    X, y, targets = rows
    n_dims, graph_weight, strength = (
        X.shape[1],
        settings.graph_weight,
        settings.strength,
    )
    partition = settings.partition(X, near.memberships, near.matrix)
    weights = partition.weights(X)
    pull, push = _balanced(*triplet_scatters(X, y, weights, targets))
    if near.guessed:
        soft_pull, soft_push = _balanced(*class_scatters(X, near.memberships, weights))
        pull += near.guessed * (soft_pull - pull)
        push += near.guessed * (soft_push - push)
    graph = np.zeros_like(pull)
    if near.edges is not None:
        graph = pair_scatter(X, weights, near.edges)
    # Duplicates alone give edges of no length, whose scatter is only rounding.
    graph *= _mean_eigenvalue(graph) > 1e-12 * len(X)
    scatter = graph_weight * _unit(graph) + (1 - graph_weight) * pull
    scatter += settings.pooling * (scatter.mean(axis=0) - scatter)
    scatter += settings.shrinkage_for(n_dims) * (np.eye(n_dims) - scatter)
    roots = matrix_function(scatter, lambda v: np.maximum(v, 1e-6) ** -0.5)
    loss = symmetrize(roots @ (pull - gamma * push) @ roots)
    largest = np.abs(np.linalg.eigvalsh(loss)).max()
    slope = settings.overshoot * strength
    loss *= slope / largest if largest > 0 and graph_weight < 1 else 0
    return AnchoredProblem(AnchorFrame(partition, roots), loss, graph, strength, slope)


def prepare_last_round(
    X: Array, y: Index, settings: GluedSettings
) -> Callable[[GluedSettings], AnchoredProblem]:
    """Run the early rounds, and return a function that runs the last one.

    That function may be given other settings, but the graph stays that of these.
    """
    gamma = adaptive_gamma(X)

    @cache
    def rows(n_targets: int) -> _Rows:
        return _Rows(X, y, target_pairs(X, y, n_targets))

    whole, matrix = rows(settings.n_targets), None
    sample = _early_rows(whole, settings.n_targets) if settings.n_rounds > 1 else whole
    for _ in range(settings.n_rounds - 1):
        near = _neighborhoods(sample, matrix, settings)
        matrix = _one_round(sample, near, gamma, settings).minimizer().mean(axis=0)
    near = _neighborhoods(whole, matrix, settings)
    return lambda last: _one_round(rows(last.n_targets), near, gamma, last)


def anchored_problem(X: Array, y: Index, settings: GluedSettings) -> AnchoredProblem:
    """Return the smooth objective of :class:`~nearkin.PULLMS`, with its anchors.

    The result has the regions and the anchors as `frame`, the gradients `loss` and
    `graph` of the two terms, and the closed form `minimizer`.

    Each round after the first measures with the mean of the previous round's
    matrices. It rebuilds the graph, spreads the labels over it, and lets the guessed
    labels place the centres and join the loss.
    """
    with thread_pool():
        return prepare_last_round(X, y, settings)(settings)
