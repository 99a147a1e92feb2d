"""The compiled loop of SMO. Importing this module imports Numba."""

import math

import numpy as np

from nearkin._core.compiling import compiled
from nearkin._core.types import Array, Index

#: Stands in for the curvature between identical rows.
_FLAT = 1e-12


@compiled(error_model="numpy")
def cubic_root(cubic: float, linear: float, constant: float) -> float:
    """Return the real ``z`` with ``cubic z^3 + linear z = constant``.

    `linear` is positive and `cubic` is not negative, so there is exactly one.
    """
    if cubic <= 1e-200 * linear:
        return constant / linear
    # Unlike Cardano's formula, this form does not cancel when the cubic term is small.
    scale = math.sqrt(linear / (3 * cubic))
    return 2 * scale * math.sinh(math.asinh(1.5 * constant / (linear * scale)) / 3)


@compiled(inline="always")
def _key(value: float, position: int, mask: int) -> int:
    """Return an integer that sorts like `value` and has `position` in its low bits.

    The largest key gives an argmax, and unlike an argmax its loop is vectorised.
    """
    bits = np.float64(value).view(np.int64)
    ordered = bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)
    return (ordered & ~mask) | position  # type: ignore[return-value]


@compiled(error_model="numpy")
def take_steps(
    store: Array,
    slots: Index,
    diagonal: Array,
    coef: Array,
    outputs: Array,
    signs: Array,
    weights: Array,
    lower: Array,
    upper: Array,
    penalty: float,
    tol: float,
    max_steps: int,
) -> int:
    """Take exact steps along pairs of cached rows until none violates `tol`.

    The first three arrays are those of a `KernelCache`, the next two of a `Point`, and
    the rest of a `Dual`. The point is updated in place. Returns the number of steps.
    """
    size, mask, lowest = len(coef), 1, np.iinfo(np.int64).min
    while mask < size:
        mask = 2 * mask + 1
    inverse, slopes = 1 / weights, np.empty(size)
    shares = coef * inverse
    energy, softness = np.sum(coef * shares), 1 / (2 * penalty)
    # Adding minus infinity to a row's merit rules it out.
    no_rise = np.where((slots >= 0) & (coef < upper), 0, -np.inf)
    no_fall = np.where((slots >= 0) & (coef > lower), 0, -np.inf)

    for steps in range(max_steps):
        ridge = softness * energy
        rising = falling = lowest
        for k in range(size):
            slope = signs[k] - outputs[k] - ridge * shares[k]
            slopes[k] = slope
            rising = max(rising, _key(no_rise[k] + slope, k, mask))
            falling = max(falling, _key(no_fall[k] - slope, k, mask))
        i, j = rising & mask, falling & mask
        top = no_rise[i] + slopes[i]
        if not top + (no_fall[j] - slopes[j]) > tol:
            return steps

        # The partner that gains most under a quadratic model of the objective.
        row_i, own = store[slots[i]], diagonal[i] + ridge * inverse[i]
        falling = lowest
        for k in range(size):
            slope = top - slopes[k]
            curvature = own + diagonal[k] + ridge * inverse[k] - 2 * row_i[k]
            gain = slope * abs(slope) / (abs(curvature) + _FLAT)
            falling = max(falling, _key(no_fall[k] + gain, k, mask))
        j = falling & mask
        row_j = store[slots[j]]

        # Along v[i] + step, v[j] - step the energy is least + spread * z^2, where
        # z = step + offset. In z the derivative is a cubic with no square term.
        spread = inverse[i] + inverse[j]
        offset = (shares[i] - shares[j]) / spread
        least = max(energy - spread * offset**2, 0.0)
        curvature = max(diagonal[i] + diagonal[j] - 2 * row_i[j], _FLAT)
        z = cubic_root(
            softness * spread**2,
            curvature + softness * spread * least,
            signs[i] - outputs[i] - signs[j] + outputs[j] + curvature * offset,
        )
        room_i, room_j = upper[i] - coef[i], coef[j] - lower[j]
        step = min(z - offset, room_i, room_j)
        if not step > 0:
            return steps

        coef[i] = upper[i] if step == room_i else coef[i] + step
        coef[j] = lower[j] if step == room_j else coef[j] - step
        for k in (i, j):
            shares[k] = coef[k] * inverse[k]
            no_rise[k] = 0 if coef[k] < upper[k] else -np.inf
            no_fall[k] = 0 if coef[k] > lower[k] else -np.inf
        energy = least + spread * (step + offset) ** 2
        for k in range(size):
            outputs[k] += step * (row_i[k] - row_j[k])
    return max_steps
