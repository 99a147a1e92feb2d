"""Estimate leave-one-out decisions from one solution, without refitting.

If leaving out row ``i`` moves no other multiplier onto or off a bound, and the ridge
``t`` stays put, the decision at that row falls by ``v_i`` times its squared distance
from the affine hull of the other free support vectors, under ``K + t / w``. This is
the span estimate of Vapnik and Chapelle.
"""

from contextlib import nullcontext

import numpy as np
from scipy import linalg
from scipy.special import expit

from nearkin._core.errors import InputError
from nearkin._core.linalg import row_dots
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Index
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.dual import Dual
from nearkin._learning.svm.machine import Machine, Solution, class_scores

#: An error counts as ``expit(-margin / _BLUR)``, so that near misses count too.
_BLUR = 0.4
#: Float32 is used for more free rows than this, if the ridge keeps the condition number
#: below the next. Spans then keep about four digits.
_SINGLE_ABOVE, _SINGLE_CONDITION = 300, 1e5
#: NumPy and SciPy may each bring a BLAS, whose threads spin after a call and take the
#: cores from the other's. Up to this many rows, one thread factors faster.
_SERIAL_UP_TO = 2500


def _inverse_factor(matrix: Array) -> Array:
    """Return the triangular ``R`` with ``R R' = inverse(matrix)``, overwriting it."""
    matrix.flat[:: len(matrix) + 1] += 1e-10 * (matrix.trace() or 1.0)
    try:
        factor = linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise InputError(
            "The kernel is not positive semi-definite on these rows. Narrow the "
            "family's bounds to values for which it is."
        ) from None
    return linalg.get_lapack_funcs("trtri", [factor])(factor, overwrite_c=True)[0]


def _squared_spans(dual: Dual, ridges: Array, free: Index, bounded: Index) -> Array:
    """Return the squared spans of the `free`, then of the `bounded`, rows."""
    largest = dual.gram.diagonal[free].sum() + ridges[free].max()
    single = (
        len(free) > _SINGLE_ABOVE and largest < _SINGLE_CONDITION * ridges[free].min()
    )
    dtype = np.float32 if single else np.float64
    # A constant moves no span, and keeps a narrow kernel's products from becoming
    # subnormal, which is very slow.
    constant = float(ridges[free].min())
    matrix = dual.gram.take(free, free, dtype)
    matrix += constant
    matrix.flat[:: len(free) + 1] += ridges[free]
    with thread_pool() if len(free) <= _SERIAL_UP_TO else nullcontext():
        root = _inverse_factor(matrix)
    ones = root.sum(axis=0)
    total = ones @ ones
    inside = 1 / (row_dots(root, root) - (root @ ones) ** 2 / total)
    across = (dual.gram.take(bounded, free, dtype) + constant) @ root
    own = dual.gram.diagonal[bounded] + ridges[bounded] + constant
    outside = own - row_dots(across, across) + (1 - across @ ones) ** 2 / total
    return np.concatenate([inside, outside])


def leave_one_out_decisions(
    machine: Machine, gram: KernelCache, solution: Solution
) -> Array:
    """Return each problem's estimated decision at each row, had it been left out."""
    decisions = solution.decisions.copy()
    for dual, coef, out in zip(
        machine.duals(gram), solution.coef, decisions, strict=True
    ):
        ridges = dual.ridge(coef) / dual.weights
        is_free = dual.free(coef)
        free, bounded = np.flatnonzero(is_free), np.flatnonzero(~is_free & (coef != 0))
        support = np.concatenate([free, bounded])
        if len(free) > 1:
            spans = _squared_spans(dual, ridges, free, bounded) - ridges[support]
        else:
            # There is no hull, so take away only the row's own term.
            spans = gram.diagonal[support]
        out[support] -= coef[support] * spans
    return decisions


def leave_one_out_error(
    machine: Machine, gram: KernelCache, solution: Solution
) -> float:
    """Return a smoothed estimate of the weighted leave-one-out error rate.

    The only row of a class counts as an error under every kernel.
    """
    scores = class_scores(leave_one_out_decisions(machine, gram, solution))
    rows = np.arange(len(scores))
    own = scores[rows, machine.codes]
    scores[rows, machine.codes] = -np.inf
    margins = own - scores.max(axis=1)
    margins[np.bincount(machine.codes)[machine.codes] == 1] = -np.inf
    return float(np.average(expit(-margins / _BLUR), weights=machine.weights))
