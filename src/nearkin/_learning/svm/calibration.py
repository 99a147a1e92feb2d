"""Held-out decision values, to which the probabilities' sharpness is fitted."""

from dataclasses import replace

import numpy as np

from nearkin._core.folds import deal_folds, n_testable
from nearkin._core.types import Array, Index, Mask
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.machine import Machine, Solution, class_scores

#: One number is fitted, for which this many held-out rows are enough.
_ENOUGH_ROWS = 400
_N_FOLDS = 5
#: Held-out decisions need far less precision than the model itself.
_TOL = 0.05


def _without(coef: Array, held_out: Mask) -> Array:
    """Zero some multipliers, and shrink the heavier side to restore ``sum v = 0``."""
    kept = np.where(held_out, 0, coef)
    sides = np.stack([np.maximum(kept, 0), np.minimum(kept, 0)])
    totals = np.abs(sides.sum(axis=2, keepdims=True))
    shrink = totals.min(axis=0) / np.where(totals > 0, totals, 1)
    return (sides * shrink).sum(axis=0)


def held_out_scores(
    machine: Machine, gram: KernelCache, solution: Solution
) -> tuple[Index, Array]:
    """Return some rows, and their class scores from machines that did not see them.

    These are stratified folds, warm-started and cut short once enough rows are scored.
    The only row of a class is never held out.
    """
    n_folds = max(_N_FOLDS, n_testable(machine.codes) // _ENOUGH_ROWS)
    folds = deal_folds(machine.codes, machine.by_class(), n_folds)
    rough = replace(machine, tol=max(machine.tol, _TOL))
    scored = np.zeros(gram.n_rows, dtype=bool)
    decisions = np.empty_like(solution.decisions)
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        refit = rough.solve(gram, _without(solution.coef, held_out), held_out=held_out)
        decisions[:, held_out] = refit.decisions[:, held_out]
        scored |= held_out
        if scored.sum() > 0.75 * _ENOUGH_ROWS:
            break
    return np.flatnonzero(scored), class_scores(decisions[:, scored])
