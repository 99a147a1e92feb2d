"""Accelerated projected gradient descent, and the projection onto the simplex."""

import math
from collections.abc import Callable

import numpy as np

from nearkin._core.types import Array


def project_simplex(points: Array) -> Array:
    """Return, for each row, the nearest non-negative row that sums to one."""
    ordered = -np.sort(-points, axis=1)
    levels = (ordered.cumsum(axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return np.maximum(points - levels.max(axis=1, keepdims=True), 0)


def next_momentum(momentum: float, step: Array, move: Array) -> tuple[float, float]:
    """Return Nesterov's next momentum, and the share of `move` to look ahead by.

    `step` is the last gradient step, and `move` the whole change of the point. The
    momentum, which begins at one, restarts whenever they point against each other.
    """
    if np.vdot(step, move) < 0:
        momentum = 1.0
    following = (1 + math.sqrt(1 + 4 * momentum**2)) / 2
    return following, (momentum - 1) / following


def fista(
    gradient: Callable[[Array], Array],
    project: Callable[[Array], Array],
    start: Array,
    lipschitz: float,
    *,
    max_iter: int,
    tol: float,
) -> Array:
    """Minimise a smooth convex function over a convex set.

    The momentum restarts whenever it points uphill. The descent ends when a step is
    shorter than `tol` times the point; `lipschitz` bounds the function's curvature.
    """
    point = ahead = start
    momentum = 1.0
    for _ in range(max_iter):
        last, point = point, project(ahead - gradient(ahead) / lipschitz)
        step, move = point - ahead, point - last
        if np.linalg.norm(step) <= tol * np.linalg.norm(point):
            break
        momentum, share = next_momentum(momentum, step, move)
        ahead = point + share * move
    return point
