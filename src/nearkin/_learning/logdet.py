"""Newton's method for a loss of pairs' distances, held to a prior by LogDet."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from nearkin._core.linalg import row_dots
from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array, Index
from nearkin._learning.solvers import SolverResult

#: Conjugate gradients stop at this share of the first residual, or after this many
#: products. A rough direction serves, since the next Newton step corrects it.
_RESIDUAL, _MAX_PRODUCTS = 0.05, 100
#: One step shrinks no squared distance to less than this share of what it was.
_MOST_SHRINKAGE = 0.01
#: A step is halved, or doubled, at most this often.
_MAX_TRIALS = 40


class Derivatives(NamedTuple):
    """A loss near some squared distances. Each array has a column for each violation.

    With ``change`` the change in the squared distances of `pairs`, the loss grows by
    ``sum(slopes * change) + sum((bends * change).sum(axis=0) ** 2) / 2``.
    """

    pairs: Index
    slopes: Array
    bends: Array


class PairLoss(Protocol):
    """A convex function of the squared distances of a list of pairs."""

    def value(self, squared: Array, /) -> float:
        """Return the loss."""

    def derivatives(self, squared: Array, /) -> Derivatives:
        """Return its first and second derivatives."""


def newton_step(
    hessian: Callable[[Array], Array], guess: Callable[[Array], Array], descent: Array
) -> Array:
    """Roughly solve ``hessian(step) = descent``; `guess` approximates the inverse."""

    def operator(function: Callable[[Array], Array]) -> LinearOperator:
        def flat(vector: Array) -> Array:
            return function(vector.reshape(descent.shape)).ravel()

        return LinearOperator((descent.size,) * 2, flat, dtype=np.float64)

    step, _ = cg(
        operator(hessian),
        descent.ravel(),
        M=operator(guess),
        rtol=_RESIDUAL,
        maxiter=_MAX_PRODUCTS,
    )
    return step.reshape(descent.shape)


def _direction(Z: Array, factor: Array, loss: Derivatives) -> tuple[Array, Array]:
    """Return the eigenvalues and axes of the Newton step from the identity matrix."""
    active = Z[loss.pairs.ravel()]
    gradient = factor @ factor.T - np.eye(len(factor))
    gradient += active.T @ (loss.slopes.reshape(-1, 1) * active)
    slopes, axes = np.linalg.eigh(gradient)
    active = active @ axes
    # LogDet's Hessian is 1 in these coordinates. Alone, it would turn a slope g into
    # the eigenvalue 1 - g, which may be negative; the minimum is at 1 / (1 + g). Adding
    # the slope to the Hessian lands there, and changes nothing near the optimum.
    steep = np.maximum(slopes, 0)
    own = 1 + (steep[:, None] + steep) / 2
    work = np.square(active) * loss.bends.reshape(-1, 1)
    diagonal = own + work.T @ work

    def hessian(step: Array) -> Array:
        change = row_dots(np.matmul(active, step, out=work), active)
        bent = (loss.bends * change.reshape(loss.bends.shape)).sum(axis=0)
        np.multiply(active, (loss.bends * bent).reshape(-1, 1), out=work)
        return own * step + active.T @ work

    step = newton_step(hessian, lambda rest: rest / diagonal, -np.diag(slopes))
    changes, turn = np.linalg.eigh(step)
    return changes, axes @ turn


def _best_stretch(
    objective: Callable[[Array], float], changes: Array, value: float
) -> tuple[Array, float] | None:
    """Halve the step until it gains, then go on halving or doubling while that does."""

    def trial(rate: float) -> tuple[Array, float]:
        stretch = np.maximum(1 + rate * changes, _MOST_SHRINKAGE)
        return stretch, objective(stretch)

    best = trial(1.0)
    ratio = 2.0 if best[1] < value else 0.5
    for power in range(1, _MAX_TRIALS):
        other = trial(ratio**power)
        if best[1] < value and not other[1] < best[1]:
            break
        best = other
    return best if best[1] < value else None


def logdet_newton(
    steps: Array,
    loss: PairLoss,
    prior: Array,
    *,
    max_iter: int,
    tol: float,
    callback: Callback | None = None,
) -> SolverResult:
    """Minimise ``tr(M / M0) - log det(M / M0) - n_dims + loss`` over matrices ``M``.

    Every step is taken in the coordinates in which the current matrix is the identity.
    So the path does not depend on the columns' units, and ``M`` stays definite.

    Parameters
    ----------
    steps : ndarray of shape (n_pairs, n_dims)
        The difference of each pair's rows.
    loss : PairLoss
        A function of their squared lengths under ``M``.
    prior : ndarray of shape (n_dims, n_dims)
        A factor ``L`` of the prior, ``M0 = L'L``. The result's point is one of ``M``.
    max_iter : int
        Most steps.
    tol : float
        Stop when a step would change no squared distance by more than this share.
    callback : callable, default=None
        Gets a `Progress` after each step, and stops the solver by returning True.
    """
    Z, factor, log_det = steps @ prior.T, np.eye(len(prior)), 0.0
    history, reason = [loss.value(row_dots(Z, Z))], None
    while reason is None and len(history) <= max_iter:
        changes, axes = _direction(Z, factor, loss.derivatives(row_dots(Z, Z)))
        Z, factor = Z @ axes, axes.T @ factor
        along = _Stretched(np.square(Z), row_dots(factor, factor), log_det, loss)
        found = _best_stretch(along.objective, changes, history[-1])
        stretch, value = found or (np.ones(len(prior)), history[-1])
        Z *= np.sqrt(stretch)
        factor *= np.sqrt(stretch)[:, None]
        log_det += np.log(stretch).sum()
        if np.abs(changes).max() <= tol:
            reason = StopReason.CONVERGED
        elif found is None:
            reason = StopReason.NO_DESCENT
        history.append(value)
        if callback and callback(Progress(len(history) - 1, max_iter, value)):
            reason = reason or StopReason.CALLBACK
    return SolverResult(
        factor @ prior, np.array(history), reason or StopReason.MAX_ITER
    )


class _Stretched(NamedTuple):
    """The objective after each axis's squares are multiplied by a number."""

    squares: Array
    traces: Array
    log_det: float
    loss: PairLoss

    def objective(self, stretch: Array) -> float:
        divergence = (self.traces * stretch - np.log(stretch) - 1).sum() - self.log_det
        return float(divergence) + self.loss.value(self.squares @ stretch)
