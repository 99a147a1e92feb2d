"""Terms of an objective: each has a value and a gradient at a stack of matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nearkin._core.linalg import compose
from nearkin._core.types import Array, Index
from nearkin._learning.graphs import graph_weights, neighbor_graph
from nearkin._learning.scatters import adaptive_gamma, triplet_scatters
from nearkin._search.pairs import PairOperator, pair_scatter


class Term(Protocol):
    """A function of a stack of matrices, shaped (n_regions, n_dims, n_dims)."""

    def value_and_gradient(self, matrices: Array, /) -> tuple[float, Array]:
        """Return the value, and a gradient or subgradient shaped like `matrices`."""


def total(terms: Sequence[Term], point: Array) -> tuple[float, Array]:
    """Return the summed value and gradient of `terms`."""
    value, gradient = 0.0, np.zeros_like(point)
    for term in terms:
        term_value, term_gradient = term.value_and_gradient(point)
        value += term_value
        gradient += term_gradient
    return value, gradient


@dataclass(frozen=True, eq=False)
class LinearTerm:
    """``weight * sum_c tr(scatter_c M_c)``: any weighted sum of squared distances."""

    scatter: Array
    weight: float = 1.0

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        gradient = self.weight * self.scatter
        return float(np.vdot(gradient, matrices)), gradient


def graph_regularizer(
    X: Array,
    weights: Array,
    weight: float = 1.0,
    *,
    n_neighbors: int = 10,
    sharpness: float = 5.0,
) -> LinearTerm:
    """Return the paper's regulariser (4), ``sum_ij beta_i S_ij D_ij``.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        Labelled and unlabelled rows.
    weights : ndarray of shape (n_rows, n_regions)
        Each row's weight in each region.
    weight : float, default=1.0
        Multiplies the term.
    n_neighbors : int, default=10
        Nearest rows ``j`` of each row ``i``; they also give its density ``beta_i``.
    sharpness : float, default=5.0
        How fast the similarity ``S_ij`` falls with distance (nu in the paper's 17).
    """
    edges = graph_weights(X, neighbor_graph(X, n_neighbors), sharpness)
    return LinearTerm(pair_scatter(X, weights, edges), weight)


def smooth_triplet_loss(
    X: Array,
    y: Index,
    weights: Array,
    targets: Index,
    weight: float = 1.0,
    *,
    gamma: float | None = None,
) -> LinearTerm:
    """Return the loss in the paper's (10), ``sum_ijk (D_ij - gamma D_ik)``.

    Parameters
    ----------
    X, weights, weight
        As for `graph_regularizer`.
    y : ndarray of shape (n_rows,)
        Class codes from 0, and -1 for unlabelled rows.
    targets : ndarray of shape (n_pairs, 2)
        The pairs ``(i, j)``, from `target_pairs`. Every labelled row of another
        class serves as ``k``.
    gamma : float, default=None
        None is ``1 / (1 + 1 / D)``, for the mean distance ``D`` between rows.
    """
    pull, push = triplet_scatters(X, y, weights, targets)
    gamma = adaptive_gamma(X) if gamma is None else gamma
    return LinearTerm(pull - gamma * push, weight)


def rounded_hinge(excess: Array, width: float) -> tuple[Array, Array]:
    """Return ``max(0, excess)`` and its slope, with a parabola over the corner.

    The parabola spans ``|excess| < width / 2`` and adds at most ``width / 8``.
    """
    if width == 0:
        return np.maximum(excess, 0), (excess > 0).astype(np.float64)
    slopes = np.clip(excess / width + 0.5, 0, 1)
    return slopes * (excess + width / 2 * (1 - slopes)), slopes


@dataclass(frozen=True, eq=False)
class TripletHinge:
    """``weight * sum max(0, margin + D_ij - D_ik)``, the loss in the paper's (7).

    Parameters
    ----------
    pairs : PairOperator
        Gives the squared distances ``D``.
    near, far : ndarray of shape (n_triplets,)
        Where each triplet's ``(i, j)`` and ``(i, k)`` are in `pairs`. The two pairs
        need not share a row, so quadruplets serve too.
    weight : float or ndarray of shape (n_triplets,), default=1.0
        Multiplies the term, or each triplet's part of it.
    margin : float, default=1.0
        By how much ``D_ik`` should exceed ``D_ij``.
    smoothing : float, default=0.0
        Width over which the hinge's corner is rounded. `lbfgs` needs some.
    """

    pairs: PairOperator
    near: Index
    far: Index
    weight: float | Array = 1.0
    margin: float = 1.0
    smoothing: float = 0.0

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and a subgradient."""
        squared = self.pairs.apply(matrices)
        excess = (squared + self.margin)[self.near] - squared[self.far]
        active = np.flatnonzero(excess > -self.smoothing / 2)
        losses, slopes = rounded_hinge(excess[active], self.smoothing)
        if isinstance(self.weight, np.ndarray) and self.weight.ndim:
            weights, scale = self.weight[active], 1.0
            losses, slopes = weights * losses, weights * slopes
        else:
            scale = float(self.weight)
        # Triplets share pairs, so each pair's uses are summed before the adjoint.
        uses = np.zeros(len(squared))
        uses += np.bincount(self.near[active], slopes, len(squared))
        uses -= np.bincount(self.far[active], slopes, len(squared))
        return scale * float(losses.sum()), self.pairs.adjoint(scale * uses)


@dataclass(frozen=True, eq=False)
class FrobeniusAnchor:
    """``weight / 2 * |M - anchor|^2``, which keeps matrices near `anchor`."""

    anchor: Array
    weight: float = 1.0

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        gap = matrices - self.anchor
        return self.weight / 2 * float(np.vdot(gap, gap)), self.weight * gap


@dataclass(frozen=True, eq=False)
class VonNeumannAnchor:
    """``weight * sum_c tr(M_c log M_c - M_c + I)``, a divergence from the identity."""

    weight: float = 1.0

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and the gradient, at positive definite matrices."""
        values, vectors = np.linalg.eigh(matrices)
        logs = np.log(values)
        value = float((values * logs - values + 1).sum())
        return self.weight * value, self.weight * compose(logs, vectors)


@dataclass(frozen=True, eq=False)
class Rebased:
    """`weight` times a term of ``M = R N R``, as a function of ``N``.

    The `roots` ``R`` are symmetric.
    """

    term: Term
    roots: Array
    weight: float = 1.0

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and the gradient with respect to ``N``."""
        value, gradient = self.term.value_and_gradient(
            self.roots @ matrices @ self.roots
        )
        return self.weight * value, self.weight * (self.roots @ gradient @ self.roots)
