"""Nesterov's accelerated projected gradient for the dual."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq

from nearkin._core.types import Array
from nearkin._learning.fista import next_momentum
from nearkin._learning.svm.dual import Dual, Point

#: Gradient steps in a sweep.
_STEPS = 10


def project(values: Array, lower: Array, upper: Array) -> Array:
    """Return the nearest vector that sums to zero within bounds that contain zero."""

    def clipped(shift: float) -> Array:
        return np.clip(values - shift, lower, upper)

    precision = np.finfo(float).eps * np.abs(values).max() + np.finfo(float).tiny
    ends = values.min(), values.max()
    return clipped(
        brentq(lambda shift: clipped(shift).sum(), *ends, xtol=precision, maxiter=5000)
    )


def _ascend(dual: Dual, origin: Point, curvature: float) -> tuple[Point, float]:
    """Take one projected step, raising `curvature` until it bounds the true one."""
    gradient = dual.gradient(origin)
    while True:
        coef = project(origin.coef + gradient / curvature, dual.lower, dual.upper)
        move = coef - origin.coef
        point = Point(coef, dual.gram.dot(coef[None])[0])
        # Gradients still differ measurably where values differ only by rounding.
        if not move @ (gradient - dual.gradient(point)) > curvature * (move @ move):
            return point, curvature
        curvature *= 2


def nesterov(dual: Dual, start: Point, tol: float) -> Iterator[Point]:
    """Yield the best point so far after each sweep of ten gradient steps.

    The quartic term has no global bound on its curvature, so the step length comes
    from backtracking. Momentum restarts whenever it points downhill. It ends when the
    violation is at most `tol`.
    """
    best = point = ahead = start
    momentum = curvature = 1.0
    while True:
        for _ in range(_STEPS):
            previous = point
            point, curvature = _ascend(dual, ahead, 0.9 * curvature)
            if dual.violation(point) <= tol:
                yield point
                return
            move = point.coef - previous.coef
            momentum, share = next_momentum(momentum, point.coef - ahead.coef, move)
            ahead = Point(
                point.coef + share * move,
                point.outputs + share * (point.outputs - previous.outputs),
            )
            best = max(point, best, key=dual.value)
        yield best
