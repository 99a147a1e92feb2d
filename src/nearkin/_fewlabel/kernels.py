"""Kernel ridge regression on the class indicators, with a metric that it learns.

The metric is a power of the mean outer product of the regression's own gradients
(Radhakrishnan et al. 2024), so directions in which the class changes grow longer.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from scipy.special import softmax

from nearkin._core.caches import DropsCaches
from nearkin._core.linalg import distance_vectors, matrix_function, row_blocks
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY
from nearkin._learning.graphs import one_hot

#: Tuned: the ridge penalty.
PENALTY = 0.07
#: With the other directions shrunk, a second round sees those that matter more clearly.
_ROUNDS = 2
#: Tuned: a factor is the gradients' mean outer product to the first power, and columns'
#: scales are its diagonal to the second. A whole matrix fits noise more easily.
_FACTOR_POWER, _SCALE_POWER = 0.22, 0.4
#: Tuned: this share of that product's mean eigenvalue is first added to each, so that
#: a few labels cannot silence a direction.
_GRADIENT_FLOOR = 0.05
#: The gradients are measured at so many rows.
_GRADIENT_ROWS = 600
#: With more labels than this, the fit uses them all but is spanned by so many.
MAX_LANDMARKS = 1000
#: Kernel values are computed so many at a time, which fit one core's cache.
_TILE_CELLS = 2**17
#: Keeps the landmarks' kernel matrix definite when some of them coincide.
_JITTER = 1e-4
#: Distances under this are rounding. It keeps the kernel defined when rows are equal.
_LEAST_DISTANCE = 1e-4


@dataclass(frozen=True, eq=False)
class KernelRidge(DropsCaches):
    """Scores classes with the kernel ``1 + exp(-distance / width)``.

    The distance is Euclidean after `factor`; without one, a sum of absolute values.
    """

    factor: Array | None
    width: float
    #: Already multiplied by the factor.
    landmarks: Array
    coefficients: Array

    @cached_property
    def _vectors(self) -> tuple[Array, Array]:
        origin = self.landmarks.mean(axis=0)
        return origin, distance_vectors(self.landmarks, origin, query=False)

    def distances(self, points: Array) -> Array:
        """Return the distances to the landmarks, of rows multiplied by the factor."""
        if self.factor is None:
            return cdist(points, self.landmarks, "cityblock")
        origin, vectors = self._vectors
        squared = distance_vectors(points, origin, query=True) @ vectors.T
        return np.sqrt(np.abs(squared, out=squared), out=squared)

    def kernel(self, Z: Array) -> Array:
        """Return the kernel between the rows of `Z` and the landmarks."""
        K = self.distances(Z if self.factor is None else Z @ self.factor.T)
        K *= -1 / self.width
        np.exp(K, out=K)
        K += 1
        return K

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        blocks = row_blocks(len(Z), len(self.landmarks), _TILE_CELLS)
        parts = map_blocks(lambda r: self.kernel(Z[r]) @ self.coefficients, blocks)
        return softmax(np.vstack(parts), axis=1)


def _targets(y: Index) -> Array:
    """Return the centred class indicators, on the scale of log-probabilities."""
    n_classes = y.max() + 1
    # Empirical: a sure row needs a higher score to stand out among more classes.
    return (3 + 2 * np.log(n_classes)) * (one_hot(y) - 1 / n_classes)


def _solve(system: Array, right: Array) -> Array:
    # The transpose of a symmetric matrix is in the order that LAPACK wants.
    factor = linalg.cho_factor(system.T, True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right, check_finite=False)


def _solve_in_span(model: KernelRidge, Z: Array, Y: Array, chosen: Index) -> Array:
    system = PENALTY * (model.kernel(Z[chosen]) + _JITTER * np.eye(len(chosen)))
    moments = np.zeros((len(chosen), Y.shape[1]))
    for rows in row_blocks(len(Z), len(chosen)):
        K = model.kernel(Z[rows])
        system += K.T @ K
        moments += K.T @ Y[rows]
    return _solve(system, moments)


def _landmark_rows(y: Index) -> Index:
    """Return the first labelled rows, but one of every class before any other."""
    later = np.ones(len(y), bool)
    later[np.unique(y, return_index=True)[1]] = False
    return np.sort(later.argsort(kind="stable")[:MAX_LANDMARKS])


def fit_ridge(Z: Array, y: Index, factor: Array | None) -> KernelRidge:
    """Fit the labelled rows with a kernel as wide as the typical distance of rows."""
    points = Z if factor is None else Z @ factor.T
    if factor is None:
        # The rows are shuffled, so each and the one before it are a random pair.
        width = np.abs(Z - np.roll(Z, 1, axis=0)).sum(axis=1).mean()
    else:
        width = np.sqrt(2 * points.var(axis=0).sum())
    Z, points, y = Z[y >= 0], points[y >= 0], y[y >= 0]
    chosen, Y = _landmark_rows(y), _targets(y)
    model = KernelRidge(factor, float(max(width, _LEAST_DISTANCE)), points[chosen], Y)
    if len(chosen) < len(y):
        return replace(model, coefficients=_solve_in_span(model, Z, Y, chosen))
    system = model.kernel(Z)
    system.flat[:: len(y) + 1] += PENALTY
    return replace(model, coefficients=_solve(system, Y))


def margin_gradients(model: KernelRidge, points: Array) -> Array:
    """Return the gradient of each point's best score less its second best.

    Points and gradients are in the coordinates after the model's factor.
    """
    distances = model.distances(points)
    decays = np.exp(distances / -model.width)
    second, best = ((1 + decays) @ model.coefficients).argsort(axis=1)[:, -2:].T
    by_class = np.ascontiguousarray(model.coefficients.T)
    # The kernel has a cusp at a landmark, which then pulls in no direction.
    distances[distances < _LEAST_DISTANCE * model.width] = np.inf
    pulls = (by_class[best] - by_class[second]) * decays / distances
    return (pulls @ model.landmarks - pulls.sum(axis=1)[:, None] * points) / model.width


def _stretches(variances: Array, power: float) -> Array:
    return (variances / (variances.mean() + TINY) + _GRADIENT_FLOOR) ** power


def _gradients(Z: Array, y: Index, factor: Array) -> Array:
    return margin_gradients(fit_ridge(Z, y, factor), Z[:_GRADIENT_ROWS] @ factor.T)


def learned_factor(Z: Array, y: Index, factor: Array) -> Array:
    """Return `factor`, stretched along the directions in which the class changes."""
    for _ in range(_ROUNDS):
        gradients = _gradients(Z, y, factor)
        stretch = partial(_stretches, power=_FACTOR_POWER)
        factor = matrix_function(gradients.T @ gradients, stretch) @ factor
    return factor


def learned_scales(Z: Array, y: Index) -> Array:
    """Return a scale for each column, which grows with its effect on the class."""
    scales = np.ones(Z.shape[1])
    for _ in range(_ROUNDS):
        gradients = _gradients(Z, y, np.diag(scales)) * scales
        scales = _stretches((gradients**2).sum(axis=0), _SCALE_POWER)
    return scales
