"""Kernel ridge regression on the class indicators, under a learned metric."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from scipy.special import softmax

from nearkin._core.linalg import row_blocks, row_dots, squared_euclidean
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY
from nearkin._learning.graphs import one_hot

#: Empirical: the ridge penalties of the kernel regression and of the linear one.
KERNEL_PENALTY, LINEAR_PENALTY = 0.02, 0.1
#: Empirical: scores become probabilities by a softmax, after they are multiplied by
#: ``a + b log(n_classes)``. These are ``a`` and ``b`` for each regression.
_KERNEL_SHARPNESS, _LINEAR_SHARPNESS = (3, 2), (2, 1.5)
#: With more labels than this, the fit uses them all but is spanned by so many.
MAX_LANDMARKS = 1000
#: Kernel values are computed so many at a time, which fit one core's cache.
_TILE_CELLS = 2**17
#: Keeps the landmarks' kernel matrix definite when some of them coincide.
_JITTER = 1e-4
#: Keeps the kernel defined when all rows are equal.
_LEAST_WIDTH = 1e-4


def _sharpness(n_classes: int, base: float, growth: float) -> float:
    return base + growth * np.log(n_classes)


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Scores classes with the kernel ``1 + exp(-distance / width)``.

    The distance is Euclidean after `factor`; without one, a sum of absolute values.
    """

    factor: Array | None
    width: float
    #: Already multiplied by the factor.
    landmarks: Array
    coefficients: Array

    def kernel(self, Z: Array) -> Array:
        """Return the kernel between the rows of `Z` and the landmarks."""
        if self.factor is None:
            K = cdist(Z, self.landmarks, "cityblock")
        else:
            K = squared_euclidean(Z @ self.factor.T, self.landmarks)
            np.sqrt(np.maximum(K, 0, out=K), out=K)
        K *= -1 / self.width
        np.exp(K, out=K)
        K += 1
        return K

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        blocks = row_blocks(len(Z), len(self.landmarks), _TILE_CELLS)
        parts = map_blocks(lambda r: self.kernel(Z[r]) @ self.coefficients, blocks)
        sharpness = _sharpness(self.coefficients.shape[1], *_KERNEL_SHARPNESS)
        return softmax(sharpness * np.vstack(parts), axis=1)


def _solve_in_span(model: KernelRidge, Z: Array, Y: Array, chosen: Index) -> Array:
    system = KERNEL_PENALTY * (model.kernel(Z[chosen]) + _JITTER * np.eye(len(chosen)))
    moments = np.zeros((len(chosen), Y.shape[1]))
    for rows in row_blocks(len(Z), len(chosen)):
        K = model.kernel(Z[rows])
        system += K.T @ K
        moments += K.T @ Y[rows]
    return linalg.cho_solve(linalg.cho_factor(system), moments)


def _centered_indicators(y: Index) -> Array:
    return one_hot(y) - 1 / (y.max() + 1)


def fit_ridge(Z: Array, y: Index, factor: Array | None, width: float) -> KernelRidge:
    """Fit the centred class indicators of labelled rows."""
    Y = _centered_indicators(y)
    # Each class's first row comes before any other, so that none lacks a landmark.
    later = np.ones(len(y), bool)
    later[np.unique(y, return_index=True)[1]] = False
    chosen = np.sort(later.argsort(kind="stable")[:MAX_LANDMARKS])
    landmarks = Z[chosen] if factor is None else Z[chosen] @ factor.T
    model = KernelRidge(factor, width, landmarks, np.empty(0))
    if len(chosen) < len(y):
        return replace(model, coefficients=_solve_in_span(model, Z, Y, chosen))
    system = model.kernel(Z) + KERNEL_PENALTY * np.eye(len(Z))
    return replace(model, coefficients=linalg.cho_solve(linalg.cho_factor(system), Y))


def train_ridge(
    Z: Array, y: Index, factor: Array | None, sharpen: float = 1
) -> tuple[KernelRidge, Array]:
    """Fit the labelled rows with a kernel as wide as the typical distance of rows."""
    if factor is None:
        # The rows are shuffled, so each and the one before it are a random pair.
        width = np.abs(Z - np.roll(Z, 1, axis=0)).sum(axis=1).mean()
    else:
        width = np.sqrt(2 * (Z @ factor.T).var(axis=0).sum())
    model = fit_ridge(Z[y >= 0], y[y >= 0], factor, float(max(width, _LEAST_WIDTH)))
    model = replace(model, coefficients=sharpen * model.coefficients)
    return model, model.predict(Z)


@dataclass(frozen=True, eq=False)
class LinearRidge:
    """Gives each class the probability ``softmax(z @ slopes + intercepts)``."""

    slopes: Array
    intercepts: Array

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        return softmax(Z @ self.slopes + self.intercepts, axis=1)


def train_linear(Z: Array, y: Index) -> tuple[LinearRidge, Array]:
    """Fit the labelled rows with the kernel ``1 + z'x / mean(z'z)``."""
    length = np.sqrt(row_dots(Z, Z).mean() + TINY)
    A = np.column_stack([Z[y >= 0] / length, np.ones(np.count_nonzero(y >= 0))])
    Y = _centered_indicators(y[y >= 0])
    solution = np.linalg.solve(A.T @ A + LINEAR_PENALTY * np.eye(A.shape[1]), A.T @ Y)
    solution *= _sharpness(Y.shape[1], *_LINEAR_SHARPNESS)
    model = LinearRidge(solution[:-1] / length, solution[-1])
    return model, model.predict(Z)
