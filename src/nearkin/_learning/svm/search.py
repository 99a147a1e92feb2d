"""Run a search over kernels, and search a box of parameters without gradients."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.leave_one_out import leave_one_out_error
from nearkin._learning.svm.machine import Machine, Solution


@dataclass(frozen=True, eq=False)
class Trial:
    """A kernel's parameters, the solution on that kernel, and the loss to minimise."""

    parameters: Array
    solution: Solution
    loss: float


#: Yields parameters to try and is sent each trial; it returns when it has converged.
Strategy = Generator[Array, Trial, None]
Criterion = Callable[[Machine, KernelCache, Solution], float]


def objective(machine: Machine, gram: KernelCache, solution: Solution) -> float:
    """Return the paper's criterion, ``J(K)``."""
    return solution.objective


CRITERIA: dict[str, Criterion] = {
    "leave_one_out": leave_one_out_error,
    "objective": objective,
}


def search(
    machine: Machine,
    gram_at: Callable[[Array], KernelCache],
    strategy: Strategy,
    criterion: Criterion,
    *,
    max_iter: int,
    callback: Callback | None = None,
) -> tuple[Trial, int, StopReason]:
    """Try the kernels that `strategy` proposes, each from the last one's solution.

    Returns the best trial, how many there were, and why the search ended.
    """

    def attempt(parameters: Array, start: Array | None) -> Trial:
        gram = gram_at(parameters)
        solution = machine.solve(gram, start)
        return Trial(parameters, solution, criterion(machine, gram, solution))

    best = trial = attempt(next(strategy), None)
    n_iter = 1
    while True:
        if callback and callback(Progress(n_iter, max_iter, best.loss)):
            return best, n_iter, StopReason.CALLBACK
        try:
            parameters = strategy.send(trial)
        except StopIteration:
            return best, n_iter, StopReason.CONVERGED
        if n_iter == max_iter:
            return best, n_iter, StopReason.MAX_ITER
        trial = attempt(parameters, trial.solution.coef)
        n_iter += 1
        # A gain within rounding must not count, or units of columns would matter.
        if trial.loss < best.loss - 1e-9 * abs(best.loss):
            best = trial


def box_search(n_parameters: int, n_halvings: int, rise: float = math.inf) -> Strategy:
    """Search the unit box: scan each axis at seven points, then refine the best.

    The scan guards against local minima. It goes outward from the middle, which thus
    wins a tie, and leaves a direction at a loss that is more than the share `rise`
    above the best. Refining is a compass search whose step is halved `n_halvings`
    times.
    """
    coarse = 2**n_halvings
    end = 6 * coarse
    losses: dict[tuple[int, ...], float] = {}

    def best() -> tuple[int, ...]:
        return min(losses, key=losses.__getitem__, default=(end // 2,) * n_parameters)

    def visit(axis: int, places: range, rise: float = math.inf) -> Strategy:
        center = best()
        for place in places:
            point = (*center[:axis], place, *center[axis + 1 :])
            if 0 <= place <= end and point not in losses:
                trial = yield np.array(point) / end
                # Single precision makes ties of differences that are only rounding.
                losses[point] = float(np.float32(trial.loss))
                lowest = losses[best()]
                if losses[point] - lowest > rise * abs(lowest):
                    return

    for axis in range(n_parameters):
        yield from visit(axis, range(end // 2, -1, -coarse), rise)
        yield from visit(axis, range(end // 2, end + 1, coarse), rise)
    for step in coarse >> np.arange(1, n_halvings + 1):
        center = None
        while center != best():
            center = best()
            for axis in range(n_parameters):
                here = best()[axis]
                yield from visit(axis, range(here - step, here + step + 1, step))
