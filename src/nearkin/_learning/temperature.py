"""Fit the sharpness ``s`` of ``softmax(s * scores)`` to held-out labels.

The sharpness is one over the temperature. Both estimates rest on the same likelihood,
and differ in how they keep ``s`` finite when every held-out row is classified rightly.
"""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_softmax, softmax

from nearkin._core.types import Array, Index

_SHARPNESS_RANGE = (0.05, 50.0)
#: Where `posterior_sharpness` integrates, in standard deviations of its prior.
_GRID = np.linspace(-4, 4, 41)


def _log_likelihood(
    sharpness: float, scores: Array, targets: Array
) -> tuple[float, float]:
    """Return ``sum(targets * log softmax(s * scores))``, and its slope in ``s``."""
    logs = log_softmax(sharpness * scores, axis=1)
    residuals = targets - targets.sum(axis=1, keepdims=True) * np.exp(logs)
    return float(np.vdot(targets, logs)), float(np.vdot(residuals, scores))


def likeliest_sharpness(scores: Array, codes: Index, weights: Array) -> float:
    """Return the sharpness under which weighted rows' `codes` are likeliest.

    Two imaginary rows of no particular class are spread over the real ones.
    """
    n_rows, n_classes = scores.shape
    if n_rows == 0:
        return 1.0
    doubt = 2 / (n_rows + 2)
    targets = (1 - doubt) * np.eye(n_classes)[codes] + doubt / n_classes
    targets *= weights[:, None]

    def slope(log_sharpness: float) -> float:
        return _log_likelihood(math.exp(log_sharpness), scores, targets)[1]

    low, high = np.log(_SHARPNESS_RANGE)
    if slope(low) <= 0:
        return _SHARPNESS_RANGE[0]
    if slope(high) >= 0:
        return _SHARPNESS_RANGE[1]
    return math.exp(brentq(slope, low, high))


def posterior_sharpness(
    scores: Array, codes: Index, median: float, deviation: float
) -> float:
    """Return the posterior geometric mean of the sharpness, from a log-normal prior.

    `deviation` is that of the logarithm. Without any rows the result is `median`, so
    this suits a handful of labels.
    """
    candidates = median * np.exp(deviation * _GRID)
    targets = np.eye(scores.shape[1])[codes]
    fits = np.array([_log_likelihood(s, scores, targets)[0] for s in candidates])
    return float(np.exp(softmax(fits - _GRID**2 / 2) @ np.log(candidates)))
