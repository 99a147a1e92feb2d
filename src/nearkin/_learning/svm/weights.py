"""Strategies that minimise ``J`` over the weights of base kernels.

``J`` is a maximum of functions that are linear in the weights, so it is convex, and
each solution gives a plane that lies below it everywhere.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog, nnls

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.search import Strategy, Trial

#: Where the level lies, from the lower bound (0) to the upper (1).
_LEVEL = 0.5


@dataclass(frozen=True, eq=False)
class Mixture:
    """Base kernel matrices, and the factors that give each unit variance."""

    bases: list[KernelCache]
    scales: Array
    megabytes: float

    @classmethod
    def of(
        cls, bases: list[KernelCache], weights: Array, megabytes: float
    ) -> "Mixture":
        """Scale `bases` under the rows' `weights`; a constant one is scaled to 0."""
        variances = np.array([base.variance(weights) for base in bases])
        scales = np.divide(1, variances, out=np.zeros(len(bases)), where=variances > 0)
        return cls(bases, scales, megabytes)

    def gram(self, weights: Array) -> KernelCache:
        """Return the weighted sum of the scaled kernels."""
        n_rows, factors = self.bases[0].n_rows, weights * self.scales

        def compute(rows: Index) -> Array:
            total = np.zeros((len(rows), n_rows))
            for k in np.flatnonzero(factors):
                total += factors[k] * self.bases[k].take(rows)
            return total

        return KernelCache(compute, n_rows, self.megabytes)

    def gains(self, trial: Trial) -> Array:
        """Return minus the gradient of ``J``: ``v' K_m v / 2`` for each kernel."""
        coef = trial.solution.coef
        forms = np.array([np.vdot(base.dot(coef), coef) for base in self.bases])
        return np.maximum(forms, 0) * self.scales / 2


def dense_weights(mixture: Mixture, tol: float) -> Strategy:
    """Search weights of unit Euclidean norm, by alternating minimisation.

    For a fixed classifier, whose part in kernel ``m`` has squared norm
    ``nu_m^2 v' K_m v``, the best weights are proportional to the cube roots of those.
    It ends when the duality gap is at most `tol` times the objective.
    """
    weights = np.ones(len(mixture.bases))
    while True:
        weights = weights / np.linalg.norm(weights)
        trial = yield weights
        gains = mixture.gains(trial)
        if np.linalg.norm(gains) - weights @ gains <= tol * trial.loss:
            return
        weights = np.cbrt(weights**2 * gains)


def _lower_bound(planes: Array) -> float:
    """Return the least ``max(planes @ x)`` over the simplex."""
    n_planes, size = planes.shape
    result = linprog(
        c=np.r_[np.zeros(size), 1],
        A_ub=np.c_[planes, -np.ones(n_planes)],
        b_ub=np.zeros(n_planes),
        A_eq=np.r_[np.ones(size), 0][None],
        b_eq=[1],
        bounds=[(0, None)] * size + [(None, None)],
    )
    if not result.success:
        raise InputError(
            "The base kernels differ too much in scale for sparse weights "
            f"({result.message}). Use weighting='dense'."
        )
    return float(result.fun)


def project_on_level(point: Array, planes: Array, level: float) -> Array:
    """Return the nearest ``x`` in the simplex with ``planes @ x <= level``.

    There must be one. A least-distance problem is the dual of a non-negative
    least-squares problem, which an active-set method solves exactly.
    """
    size = len(point)
    cuts = level - planes
    cuts /= np.maximum(np.linalg.norm(cuts, axis=1, keepdims=True), 1e-300)
    # Each row says normal @ x >= 0. Centring it keeps moves within sum(x) = 1.
    normals = np.vstack([np.eye(size), cuts])
    centred = normals - normals.mean(axis=1, keepdims=True)
    system = np.vstack([centred.T, -normals @ point])
    target = np.r_[np.zeros(size), 1]
    multipliers = nnls(system, target, maxiter=100 * len(normals))[0]
    residual = system @ multipliers - target
    nearest = point - residual[:-1] / residual[-1]
    nearest[nearest < 1e-9] = 0
    return nearest / nearest.sum()


def sparse_weights(mixture: Mixture, tol: float) -> Strategy:
    """Search weights that sum to one, by the level method.

    The planes so far give a lower bound on ``J`` and the trials an upper bound. The
    next weights are the nearest at which no plane exceeds a level between the two.
    It ends when the bounds agree within the share `tol`.
    """
    size = len(mixture.bases)
    weights = np.full(size, 1 / size)
    planes, upper = np.empty((0, size)), np.inf
    while True:
        trial = yield weights
        gains = mixture.gains(trial)
        # On the simplex a constant can be folded into the coefficients.
        planes = np.vstack([planes, trial.loss + gains @ weights - gains])
        upper = min(upper, trial.loss)
        if upper <= 0:
            return
        lower = _lower_bound(planes / upper)
        # The linear program resolves no finer gap than about 1e-7.
        if 1 - lower <= max(tol, 1e-6):
            return
        level = lower + _LEVEL * (1 - lower)
        weights = project_on_level(weights, planes / upper, level)


WEIGHTINGS = {"sparse": sparse_weights, "dense": dense_weights}
