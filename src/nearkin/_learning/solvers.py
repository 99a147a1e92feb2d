"""Minimise a sum of terms over stacks of positive (semi-)definite matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nearkin._core.linalg import compose, matrix_function, project_psd, symmetrize
from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array
from nearkin._learning.terms import Term, total

#: A step is halved at most this often before the solver gives up.
_MAX_HALVINGS = 30
#: A subgradient step shorter than this share of the longest has stalled at a kink.
#: It is small enough that a fit at the estimators' `tol` stops first.
_STALLED = 1e-4

#: From a point and its gradient: the size of the direction, and the path along it.
Path = Callable[[Array, Array], tuple[float, Callable[[float], Array]]]


@dataclass(frozen=True, eq=False)
class SolverResult:
    """Where a solver ended, and how it got there.

    Attributes
    ----------
    point : ndarray
        The best point found.
    history : ndarray of shape (n_iter + 1,)
        The objective at the start and after each step.
    reason : StopReason
        Why the solver stopped.
    """

    point: Array
    history: Array
    reason: StopReason

    @property
    def n_iter(self) -> int:
        """Number of steps."""
        return len(self.history) - 1


def _shortest_between(first: Array, second: Array) -> Array:
    """Return the shortest blend of two subgradients, which descends on both sides."""
    gap = first - second
    share = np.vdot(first, gap) / (np.vdot(gap, gap) or 1.0)
    return first - np.clip(share, 0, 1) * gap


def _descend(
    terms: Sequence[Term],
    point: Array,
    path: Path,
    step_size: float,
    max_iter: int,
    tol: float,
    callback: Callback | None,
    *,
    kinks: bool = False,
) -> SolverResult:
    """Follow `path`, halving any step that would raise the objective.

    With `kinks`, steps that have become very short start again at full length. From
    then on, a step that fails is turned along the kink before it is halved.
    """
    value, gradient = total(terms, point)
    if not np.isfinite(value):
        raise ValueError(f"The objective is {value} at the solver's starting point.")
    history = [value]
    rate, stalled = np.inf, False
    reason = None
    while reason is None and len(history) <= max_iter:
        size, move = path(point, gradient)
        if size == 0:
            reason = StopReason.CONVERGED
        else:
            if kinks and rate * size < _STALLED * step_size:
                rate, stalled = np.inf, True
            rate = min(1.1 * rate, step_size / size)
            reason = StopReason.NO_DESCENT
            direction = gradient
            for _ in range(_MAX_HALVINGS):
                trial = move(rate)
                trial_value, trial_gradient = total(terms, trial)
                gain = value - trial_value
                # A rise within rounding means that the point no longer moves.
                if np.isfinite(gain) and gain >= -1e-12 * abs(value):
                    done = gain <= tol * max(abs(value), abs(trial_value))
                    reason = StopReason.CONVERGED if done else None
                    if gain > 0:
                        point, value, gradient = trial, trial_value, trial_gradient
                    break
                if stalled and np.isfinite(gain):
                    turned = _shortest_between(direction, trial_gradient)
                    if np.linalg.norm(turned) < 0.99 * np.linalg.norm(direction):
                        direction, move = turned, path(point, turned)[1]
                        continue
                rate /= 2
        history.append(value)
        if callback and callback(Progress(len(history) - 1, max_iter, value)):
            reason = reason or StopReason.CALLBACK
    return SolverResult(point, np.array(history), reason or StopReason.MAX_ITER)


def projected_subgradient(
    terms: Sequence[Term],
    start: Array,
    *,
    step_size: float = 0.05,
    max_iter: int = 200,
    tol: float = 1e-5,
    callback: Callback | None = None,
) -> SolverResult:
    """Step against a subgradient, then clip negative eigenvalues.

    The rate grows by a tenth after a gain and halves until a step gains.

    Parameters
    ----------
    terms : sequence of Term
        Their sum is minimised.
    start : ndarray of shape (n_regions, n_dims, n_dims)
        Positive semi-definite matrices.
    step_size : float, default=0.05
        The first and longest step, as a share of the norm of `start`.
    max_iter : int, default=200
        Most steps.
    tol : float, default=1e-5
        Stop when a step gains no more than this share of the objective.
    callback : callable, default=None
        Gets a `Progress` after each step, and stops the solver by returning True.
    """
    unit = float(np.linalg.norm(start)) or 1.0

    def path(point: Array, gradient: Array) -> tuple[float, Callable[[float], Array]]:
        size = float(np.linalg.norm(gradient)) / unit
        return size, lambda rate: project_psd(point - rate * gradient)

    return _descend(terms, start, path, step_size, max_iter, tol, callback, kinks=True)


def intrinsic_descent(
    terms: Sequence[Term],
    start: Array,
    *,
    printed: bool = False,
    eigenvalue_range: tuple[float, float] = (1e-6, 1e6),
    step_size: float = 0.1,
    max_iter: int = 200,
    tol: float = 1e-5,
    callback: Callback | None = None,
) -> SolverResult:
    """Take geodesic steps ``M <- M^(1/2) exp(-rate G) M^(1/2)``, the paper's (16).

    Parameters
    ----------
    terms, start, max_iter, tol, callback
        As for `projected_subgradient`.
    printed : bool, default=False
        Whether ``G`` is ``M^(-1/2) gradient M^(-1/2)``, as the paper prints it. If
        not, it is ``M^(1/2) gradient M^(1/2)``, the affine-invariant gradient.
    eigenvalue_range : tuple of float, default=(1e-6, 1e6)
        Eigenvalues are clipped to it, so the matrices stay finite and definite even
        where the objective has no minimum.
    step_size : float, default=0.1
        The largest absolute eigenvalue that ``rate G`` may have.
    """

    def clip(values: Array) -> Array:
        return np.clip(values, *eigenvalue_range)

    def path(point: Array, gradient: Array) -> tuple[float, Callable[[float], Array]]:
        values, vectors = np.linalg.eigh(point)
        root = compose(np.sqrt(clip(values)), vectors)
        side = compose(clip(values) ** -0.5, vectors) if printed else root
        slopes, axes = np.linalg.eigh(symmetrize(side @ gradient @ side))

        def move(rate: float) -> Array:
            step = compose(np.exp(-rate * slopes), axes)
            return matrix_function(symmetrize(root @ step @ root), clip)

        return float(np.abs(slopes).max()), move

    start = matrix_function(start, clip)
    return _descend(terms, start, path, step_size, max_iter, tol, callback)
