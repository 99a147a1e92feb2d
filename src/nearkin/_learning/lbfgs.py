"""Minimise smooth terms over factors ``L``, where ``M = L'L`` needs no projection."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array
from nearkin._learning.solvers import SolverResult
from nearkin._learning.terms import Term, total

#: Steps whose curvature is remembered.
_MEMORY = 8
#: One step may gain little by chance, so the tolerance applies to the mean of these.
_PATIENCE = 3
#: A step is shortened at most this often.
_MAX_RETRIES = 20
#: Steps before the first refresh of a working set, and the most between two.
_FIRST_STRIDE, _MAX_STRIDE = 4, 32


class _State(NamedTuple):
    point: Array
    value: float
    gradient: Array


@dataclass
class _Curvature:
    """The inverse Hessian, as implied by the last few steps."""

    preconditioner: Array | None
    pairs: deque[tuple[Array, Array, float]] = field(
        default_factory=lambda: deque(maxlen=_MEMORY)
    )
    scale: float | None = None

    def _conditioned(self, slope: Array) -> Array:
        return slope if self.preconditioner is None else slope @ self.preconditioner

    def learn(self, before: _State, after: _State) -> None:
        step, change = after.point - before.point, after.gradient - before.gradient
        bend = float(np.vdot(step, change))
        if bend > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            self.pairs.append((step, change, bend))
            self.scale = bend / float(np.vdot(change, self._conditioned(change)))

    def direction(self, state: _State) -> Array:
        """Return the quasi-Newton step, at most half as long as the point."""
        move, shares = -state.gradient, []
        for step, change, bend in reversed(self.pairs):
            shares.append(np.vdot(step, move) / bend)
            move -= shares[-1] * change
        move = self._conditioned(move) * (self.scale or 1.0)
        for step, change, bend in self.pairs:
            move += (shares.pop() - np.vdot(change, move) / bend) * step
        length = np.linalg.norm(move) / (np.linalg.norm(state.point) or 1.0)
        if self.scale is None and length > 0:
            return move * (0.2 / length)
        return move / max(1.0, 2 * float(length))


def _line_search(
    evaluate: Callable[[Array], _State], state: _State, move: Array
) -> _State | None:
    """Return the first point along `move` that gains enough, by Armijo's rule."""
    slope, rate = float(np.vdot(state.gradient, move)), 1.0
    for _ in range(_MAX_RETRIES if slope < 0 else 0):
        trial = evaluate(state.point + rate * move)
        rise = trial.value - state.value
        if rise <= 1e-4 * rate * slope:
            return trial
        # The minimum of the parabola through both values, within safe limits.
        shorter = -slope * rate / (2 * (rise - rate * slope))
        rate *= min(0.5, max(0.1, shorter))
    return None


def lbfgs(
    terms: Sequence[Term],
    start: Array,
    *,
    preconditioner: Array | None = None,
    refresh: Callable[[Array], None] | None = None,
    max_iter: int = 200,
    tol: float = 1e-5,
    atol: float = 0.0,
    min_iter: int = 0,
    callback: Callback | None = None,
) -> SolverResult:
    """Take limited-memory quasi-Newton steps on a stack of factors.

    Parameters
    ----------
    terms : sequence of Term
        Functions of the factors; their sum is minimised.
    start : ndarray of shape (n_regions, n_components, n_dims)
        The first factors.
    preconditioner : ndarray of shape (n_dims, n_dims), default=None
        A guess at the inverse Hessian of each row of a factor, up to scale.
    refresh : callable, default=None
        For terms that track only a working set of their pairs: makes them exact at
        the given point. It is called every few steps and before stopping, and steps
        that turn out to have raised the exact objective are taken back. Between
        calls, the history holds lower bounds.
    max_iter : int, default=200
        Most steps.
    tol : float, default=1e-5
        Stop when the last three steps gain, on average, no more than this share of
        the objective.
    atol : float, default=0.0
        A gain that is added to that share, for an objective that may fall to zero.
    min_iter : int, default=0
        Steps before small gains can stop the solver.
    callback : callable, default=None
        Gets a `Progress` after each step, and stops the solver by returning True.
    """

    def evaluate(point: Array) -> _State:
        return _State(point, *total(terms, point))

    def negligible(state: _State) -> float:
        return tol * abs(state.value) + atol

    def exactly(point: Array) -> _State:
        if refresh:
            refresh(point)
        return evaluate(point)

    def verified(state: _State, last: _State) -> _State:
        """Return the exact state, moved back toward `last` until it is no worse."""
        for share in (1, 1 / 2, 1 / 4, 1 / 16):
            trial = exactly(last.point + share * (state.point - last.point))
            if trial.value <= last.value:
                return trial
        return exactly(last.point)

    state = checked = exactly(start)
    if not np.isfinite(state.value):
        raise ValueError(f"The objective is {state.value} at the starting point.")
    curvature = _Curvature(preconditioner)
    history, gains = [state.value], deque[float](maxlen=_PATIENCE)
    stride, unchecked, reason = _FIRST_STRIDE, 0, None
    while reason is None:
        move = curvature.direction(state)
        trial = _line_search(evaluate, state, move)
        if trial is None:
            flat = -np.vdot(state.gradient, move) <= negligible(state)
            reason = StopReason.CONVERGED if flat else StopReason.NO_DESCENT
        else:
            curvature.learn(state, trial)
            gains.append(state.value - trial.value)
            state, unchecked = trial, unchecked + 1
            may_stop = len(gains) == _PATIENCE and len(history) >= min_iter
            if may_stop and np.mean(gains) <= negligible(state):
                reason = StopReason.CONVERGED
        last_step = len(history) == max_iter
        if refresh and unchecked and (reason or last_step or unchecked >= stride):
            hoped, state = state.value, verified(state, checked)
            missed, gained = state.value - hoped, checked.value - state.value
            allowed = negligible(state) * unchecked
            if gained <= allowed and unchecked == 1:
                reason = reason or (StopReason.NO_DESCENT if missed > allowed else None)
            elif missed > allowed:
                reason = None
            stride = min(2 * stride, _MAX_STRIDE) if missed < gained else stride // 2
            checked, unchecked, stride = state, 0, max(stride, 1)
        history.append(state.value)
        if callback and callback(Progress(len(history) - 1, max_iter, state.value)):
            reason = reason or StopReason.CALLBACK
        if last_step:
            reason = reason or StopReason.MAX_ITER
    if refresh and unchecked:
        state = verified(state, checked)
        history[-1] = state.value
    return SolverResult(state.point, np.array(history), reason)
