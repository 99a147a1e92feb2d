"""The three things that ONJKL can learn: a width, a family's parameters, weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin._core.linalg import squared_euclidean
from nearkin._core.progress import Callback, StopReason
from nearkin._core.types import Array, Index
from nearkin._estimators.kernel.choices import check_function, unit_gamma
from nearkin._estimators.kernel.training import Inputs
from nearkin._geometry.kernel_family import KernelFamily
from nearkin._geometry.kernels import (
    ExponentialKernel,
    Kernel,
    KernelSum,
    UserKernel,
    decay,
)
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.machine import Machine
from nearkin._learning.svm.search import CRITERIA, box_search, objective, search
from nearkin._learning.svm.weights import WEIGHTINGS, Mixture

#: For each criterion, the range of u in ``gamma = 2**u / (mean squared distance)``.
#: The objective would drift toward ``K = I`` if it could.
WIDTH_RANGES = {"leave_one_out": (-5.0, 4.0), "objective": (-4.0, 1.0)}
#: How finely each is searched. The estimate is too noisy to repay more.
_HALVINGS = {"leave_one_out": 1, "objective": 5}
#: The scan of widths turns back at a loss this share above the best. The widths beyond
#: have the most support vectors, and so cost the most.
_RISES = {"leave_one_out": 0.05, "objective": math.inf}


class Tuned(NamedTuple):
    """The best kernel, its parameters, a start for its solver, and the search's end."""

    kernel: Kernel
    parameters: Array
    start: Array
    n_iter: int
    reason: StopReason


@dataclass(frozen=True, eq=False)
class Tuner:
    """A training set, and the limits within which to search kernels for it."""

    inputs: Inputs
    machine: Machine
    max_rows: int | None
    megabytes: float
    max_iter: int
    callback: Callback | None

    def _in_box(
        self,
        n_parameters: int,
        grams_on: Callable[[Inputs], Callable[[Array], KernelCache]],
        criterion: str,
        rise: float = math.inf,
    ) -> tuple[Array, tuple[Array, int, StopReason]]:
        """Search a sample; return the best place in the unit box, and the rest."""
        rows, machine = self.machine.sample(self.max_rows)
        best, n_iter, reason = search(
            machine,
            grams_on(self.inputs[rows]),
            box_search(n_parameters, _HALVINGS[criterion], rise),
            CRITERIA[criterion],
            max_iter=self.max_iter,
            callback=self.callback,
        )
        start = np.zeros((len(best.solution.coef), len(self.machine.codes)))
        start[:, rows] = best.solution.coef
        return best.parameters, (start, n_iter, reason)

    def width(self, criterion: str) -> Tuned:
        """Learn a Gaussian's gamma. The distances are shared by all its values."""
        unit = unit_gamma(self.inputs.left, self.machine.weights)

        def gamma_at(place: Array) -> Array:
            return unit * 2 ** np.interp(place, (0, 1), WIDTH_RANGES[criterion])

        def grams_on(sample: Inputs) -> Callable[[Array], KernelCache]:
            X, budget = sample.left, self.megabytes / 2
            squared = KernelCache(
                lambda rows: squared_euclidean(X[rows], X), len(X), budget
            )

            def gram_at(place: Array) -> KernelCache:
                scale = -gamma_at(place)[0]

                def compute(rows: Index) -> Array:
                    exponents = squared.take(rows)
                    return decay(np.multiply(exponents, scale, out=exponents))

                return KernelCache(compute, len(X), budget)

            return gram_at

        place, rest = self._in_box(1, grams_on, criterion, _RISES[criterion])
        return Tuned(
            ExponentialKernel(float(gamma_at(place)[0])), gamma_at(place), *rest
        )

    def family(self, family: KernelFamily, criterion: str) -> Tuned:
        """Learn the parameters of a user's family."""
        low, high = np.array(list(family.bounds.values()), dtype=float).T

        def values_at(place: Array) -> Array:
            if family.log:
                return np.clip(low * (high / low) ** place, low, high)
            return np.clip(low + (high - low) * place, low, high)

        def kernel_at(place: Array) -> Kernel:
            values = dict(zip(family.bounds, values_at(place).tolist(), strict=True))
            return check_function(UserKernel(family.function, values), self.inputs.left)

        def grams_on(sample: Inputs) -> Callable[[Array], KernelCache]:
            return lambda place: sample.gram(kernel_at(place), self.megabytes)

        place, rest = self._in_box(len(low), grams_on, criterion)
        return Tuned(kernel_at(place), values_at(place), *rest)

    def weights(self, kernels: Sequence[Kernel], weighting: str) -> Tuned:
        """Learn the weights of base kernels, on all the rows."""
        budget = self.megabytes / (len(kernels) + 1)
        bases = [self.inputs.gram(kernel, budget) for kernel in kernels]
        mixture = Mixture.of(bases, self.machine.weights, budget)
        best, n_iter, reason = search(
            self.machine,
            mixture.gram,
            WEIGHTINGS[weighting](mixture, self.machine.tol),
            objective,
            max_iter=self.max_iter,
            callback=self.callback,
        )
        kernel = KernelSum(tuple(kernels), best.parameters * mixture.scales)
        return Tuned(kernel, best.parameters, best.solution.coef, n_iter, reason)
