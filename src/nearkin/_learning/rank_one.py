"""SCML's weights for a set of rank-one matrices, by regularised dual averaging."""

from typing import Any

import numpy as np

from nearkin._core.linalg import distinct_places
from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array, Index
from nearkin._learning.solvers import SolverResult

#: The compiled loops take this many numbers at a time, and a remainder one by one.
_LANES = 32
#: No sum of gradients outweighs this penalty, and float32 holds its multiples.
_MOST_PENALTY = 1e25


def weighted_factor(basis: Array, weights: Array) -> Array:
    """Return a factor of ``sum_k weights_k b_k b_k'``, over the rows of `basis`."""
    used = np.flatnonzero(weights)
    return np.sqrt(weights[used, None]) * basis[used]


def _shared_pairs(triplets: Index, n_rows: int) -> tuple[Any, Any]:
    """Return the triplets' distinct pairs, and where each triplet's two are."""
    keys = triplets[:, :1] * n_rows + triplets[:, 1:]
    distinct, sides = np.unique(keys, return_inverse=True)
    pairs = np.column_stack(np.divmod(distinct, n_rows))
    return _unsigned(pairs), _unsigned(sides.reshape(-1, 2))


def _unsigned(positions: Index) -> Any:
    """Return positions for which the compiled loops need not test the sign."""
    return np.ascontiguousarray(positions, np.uintp)


def _padded(values: Array) -> Any:
    """Return `values` in float32, with zeros that fill the last vector registers."""
    width = -(-values.shape[-1] // _LANES) * _LANES
    padded = np.zeros((*values.shape[:-1], width), np.float32)
    padded[..., : values.shape[-1]] = values
    return padded


def dual_averaging(
    X: Array,
    triplets: Index,
    basis: Array,
    *,
    penalty: float,
    damping: float,
    batch_size: int,
    max_iter: int,
    check_every: int,
    rng: np.random.RandomState,
    callback: Callback | None = None,
) -> SolverResult:
    """Minimise ``mean max(0, 1 + D_ij - D_ik) + penalty * sum(w)`` over ``w >= 0``.

    ``D`` is the squared distance under ``sum_k w_k b_k b_k'``. Each step adds the
    subgradient of `batch_size` random triplets to a running sum, and each weight is
    what that sum has left after the penalty, at an AdaGrad rate divided by `damping`.
    Every `check_every` steps, and at the end, the objective is computed at the mean
    weights since the last check, which are less noisy than any one step's.

    Returns
    -------
    SolverResult
        The best weights that were checked. The history holds the best objective so
        far, so it changes only at the checks.
    """
    from nearkin._learning._rank_one_loop import mean_hinge, take_steps

    # Copies of a direction keep equal weights, so one stands for all and moves faster.
    first, places = distinct_places(basis)
    basis, copies = basis[first], np.bincount(places)
    # Each direction is measured in the columns' deviations, so that the steps suit any
    # units. The penalties are converted, so the objective stays the same.
    variances = np.square(basis) @ X.var(axis=0)
    variances[variances == 0] = np.inf
    penalties = penalty / variances
    # The steps are far noisier than float32. The checks are in float64.
    projected = _padded(X @ (basis.T / np.sqrt(variances)))
    costs = _padded(np.minimum(penalties, _MOST_PENALTY))
    speeds = _padded(copies / damping)
    weights, sums, squares = _padded(np.zeros((3, len(basis))))
    best, lowest, history = np.zeros(len(basis)), np.inf, [1.0]
    pairs, sides = _shared_pairs(triplets, len(X))
    rows, reason = _unsigned(triplets), StopReason.MAX_ITER
    for done in range(0, max_iter, check_every):
        count = min(check_every, max_iter - done)
        batches = rng.randint(len(triplets), size=(count, batch_size))
        mean = take_steps(
            projected, rows, batches, done, costs, speeds, weights, sums, squares
        )[: len(basis)]
        factor = weighted_factor(basis, mean / variances)
        value = mean_hinge(X, X @ (factor.T @ factor), pairs, sides)
        value += penalties @ mean
        if value < lowest:
            best, lowest = mean / variances, value
        history += [history[-1]] * (count - 1) + [lowest]
        if callback and callback(Progress(done + count, max_iter, lowest)):
            reason = StopReason.CALLBACK
            break
    return SolverResult((best / copies)[places], np.array(history), reason)
