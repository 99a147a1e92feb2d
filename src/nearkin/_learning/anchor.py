"""The well-posed form of the smooth objective, and the rounds that refine it.

The paper's objective is linear in each matrix, so it has no minimum. Here the graph
and the pulled pairs define an anchor that whitens them, and the loss is minimised
together with a divergence from that anchor. See ``docs/mathematics.md``.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearkin._core.linalg import matrix_function, psd_factors, symmetrize
from nearkin._core.types import Array, Index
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

#: The loss is scaled to overshoot the eigenvalue limit by this factor, so that the
#: strongest direction does not set the pace for all the others. This and the next
#: are empirical, not derived, and the fixed settings depend on them.
_OVERSHOOT = 1.6
#: Under the hinge's anchor, a target's mean squared distance is this many margins.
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
    """

    frame: AnchorFrame
    loss: Array
    graph: Array
    strength: float

    @property
    def exact_step(self) -> dict[str, Any]:
        """Arguments with which one step of `intrinsic_descent` lands on the minimum."""
        return {
            "eigenvalue_range": (np.exp(-self.strength), np.exp(self.strength)),
            "step_size": _OVERSHOOT * self.strength,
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


def _early_rows(whole: _Rows, n_targets: int) -> _Rows:
    """Return the first unlabelled rows, and the same share of every class."""
    X, y, targets = whole
    share = _EARLY_LABELED / np.count_nonzero(y >= 0)
    early = np.zeros(len(y), bool)
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        count = _EARLY_UNLABELED if code < 0 else int(np.ceil(share * len(rows)))
        early[rows[:count]] = True
    if early.all():
        return whole
    X, y = X[early], y[early]
    if share < 1:
        return _Rows(X, y, target_pairs(X, y, n_targets))
    # Every labelled row is kept, so its targets need only their new positions.
    return _Rows(X, y, (np.cumsum(early) - 1)[targets])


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


def anchored_problem(X: Array, y: Index, settings: GluedSettings) -> AnchoredProblem:
    """Return the smooth objective of :class:`~nearkin.PULLMS`, with its anchors.

    The result has the regions and the anchors as `frame`, the gradients `loss` and
    `graph` of the two terms, and the closed form `minimizer`.

    Each round after the first measures with the mean of the previous round's
    matrices. It rebuilds the graph, spreads the labels over it, and lets the guessed
    labels place the centres and join the loss.
    """
    d = X.shape[1]
    graph_weight, strength = settings.graph_weight, settings.strength
    n_targets, n_rounds = settings.n_targets, settings.n_rounds
    gamma = adaptive_gamma(X)

    def one_round(rows: _Rows, matrix: Array | None) -> AnchoredProblem:
        X, y, targets = rows
        memberships, guessed = one_hot(y), float(np.mean(y < 0))
        guessing = matrix is not None and guessed > 0 and graph_weight > 0
        if graph_weight > 0:
            mapped = X if matrix is None else X @ psd_factors(matrix).T
            graph = neighbor_graph(mapped, settings.n_graph_neighbors)
            if guessing:
                memberships = spread_labels(graph, y)
            links = graph_weights(mapped, graph, settings.sharpness)
            del mapped, graph
        partition = settings.partition(X, memberships, matrix)
        weights = partition.weights(X)
        pull, push = _balanced(*triplet_scatters(X, y, weights, targets))
        if guessing:
            soft_pull, soft_push = _balanced(*class_scatters(X, memberships, weights))
            pull += guessed * (soft_pull - pull)
            push += guessed * (soft_push - push)
        edges = np.zeros_like(pull)
        if graph_weight > 0:
            edges = pair_scatter(X, weights, links)
        # Duplicates alone give edges of no length, whose scatter is only rounding.
        edges *= _mean_eigenvalue(edges) > 1e-12 * len(X)
        scatter = graph_weight * _unit(edges) + (1 - graph_weight) * pull
        scatter += settings.pooling * (scatter.mean(axis=0) - scatter)
        scatter += settings.shrinkage_for(d) * (np.eye(d) - scatter)
        roots = matrix_function(scatter, lambda v: np.maximum(v, 1e-6) ** -0.5)
        loss = symmetrize(roots @ (pull - gamma * push) @ roots)
        largest = np.abs(np.linalg.eigvalsh(loss)).max()
        loss *= (
            _OVERSHOOT * strength / largest if largest > 0 and graph_weight < 1 else 0
        )
        return AnchoredProblem(AnchorFrame(partition, roots), loss, edges, strength)

    whole = _Rows(X, y, target_pairs(X, y, n_targets))
    sample = _early_rows(whole, n_targets) if n_rounds > 1 else whole
    matrix = None
    for _ in range(n_rounds - 1):
        matrix = one_round(sample, matrix).minimizer().mean(axis=0)
    return one_round(whole, matrix)
