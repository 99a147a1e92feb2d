"""SCML's weights for a set of rank-one matrices, by regularised dual averaging."""

import numpy as np

from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array, Index
from nearkin._learning.solvers import SolverResult


def weighted_factor(basis: Array, weights: Array) -> Array:
    """Return a factor of ``sum_k weights_k b_k b_k'``, over the rows of `basis`."""
    used = np.flatnonzero(weights)
    return np.sqrt(weights[used, None]) * basis[used]


def _mean_hinge(X: Array, triplets: Index, factor: Array) -> float:
    # D_ij - D_ik is q_j - q_k - 2 x_i' M (x_j - x_k), where q = x' M x.
    mapped = X @ (factor.T @ factor)
    norms, total = row_dots(mapped, X), 0.0
    for part in row_blocks(len(triplets), X.shape[1], 2**15):
        i, j, k = triplets[part].T
        cross = row_dots(mapped.take(i, 0), X.take(j, 0) - X.take(k, 0))
        total += np.maximum(1 + norms[j] - norms[k] - 2 * cross, 0).sum()
    return total / len(triplets)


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
    from nearkin._learning._rank_one_loop import take_steps

    # Each direction is measured in the columns' deviations, so that the steps suit any
    # units. The penalties are converted, so the objective stays the same.
    variances = np.square(basis) @ X.var(axis=0)
    variances[variances == 0] = np.inf
    projected = X @ (basis.T / np.sqrt(variances))
    penalties = penalty / variances
    weights, sums, squares = np.zeros((3, len(basis)))
    best, lowest, history = weights, np.inf, [1.0]
    reason = StopReason.MAX_ITER
    for done in range(0, max_iter, check_every):
        count = min(check_every, max_iter - done)
        batches = triplets[rng.randint(len(triplets), size=(count, batch_size))]
        mean = take_steps(
            projected, batches, done, penalties, damping, weights, sums, squares
        )
        value = _mean_hinge(X, triplets, weighted_factor(basis, mean / variances))
        value += penalties @ mean
        if value < lowest:
            best, lowest = mean / variances, value
        history += [history[-1]] * (count - 1) + [lowest]
        if callback and callback(Progress(done + count, max_iter, lowest)):
            reason = StopReason.CALLBACK
            break
    return SolverResult(best, np.array(history), reason)
