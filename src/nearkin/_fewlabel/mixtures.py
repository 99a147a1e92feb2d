"""One elliptical density a class, fitted to all rows by expectation-maximisation."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import softmax

from nearkin._core.linalg import row_blocks, row_dots, squared_euclidean
from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY, class_means, within_scatter
from nearkin._learning.graphs import one_hot

#: What each class has of its own, besides a mean: a scale, or a whole covariance.
Shape = Literal["scale", "covariance"]
#: Empirical: heavy tails keep outliers from all joining the widest class.
_DEGREES_OF_FREEDOM = {"scale": 20.0, "covariance": 10.0}
#: Empirical: the steps of expectation-maximisation.
_STEPS = {"scale": 4, "covariance": 2}
#: Empirical: rows with more coordinates than this are too wide for class covariances.
_TOO_WIDE = 60
#: Empirical: such rows are first reduced to so many principal axes.
_REDUCED_AXES = 40
#: Empirical: the pooled covariance is shrunk toward a sphere by this plus
#: ``d / (d + n)``, for ``n`` rows of ``d`` coordinates.
_POOLED_SHRINKAGE = 0.02
#: Empirical: a class's covariance is shrunk toward the pooled one by at least this.
_CLASS_SHRINKAGE = 0.1
#: Empirical: the mean scale of all classes counts as so many more rows of each.
_SCALE_PRIOR_ROWS = 2
#: Empirical: together, the labelled rows weigh at least this share of the others.
_LABELED_SHARE = 0.1
#: To save time, a covariance skips rows below this share of its heaviest row's weight.
_NEGLIGIBLE = 1e-3
#: Steps from the means are computed so many at a time, which fit one core's cache.
_TILE_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class ClassDensities:
    """Student t densities, with class c's scale matrix ``scales[c] inv(L' L)``.

    ``L`` is ``factors[c]``, or the only factor if the classes share one.
    """

    #: Already multiplied by their factors.
    means: Array
    factors: Array
    scales: Array
    #: The log of each class's share over the root of its scale matrix's determinant.
    offsets: Array
    degrees_of_freedom: float

    def predict(self, Z: Array) -> Array:
        """Return the posterior probability of each class."""
        if len(self.factors) == 1:
            squared = squared_euclidean(Z @ self.factors[0].T, self.means)
            np.maximum(squared, 0, out=squared)
        else:
            squared = np.empty((len(Z), len(self.means)))
            stacked = self.factors.reshape(self.means.size, -1).T
            for rows in row_blocks(len(Z), self.means.size, _TILE_CELLS):
                steps = (Z[rows] @ stacked).reshape(-1, *self.means.shape)
                steps -= self.means
                squared[rows] = np.einsum("icj,icj->ic", steps, steps)
        squared /= self.scales
        if np.isfinite(self.degrees_of_freedom):
            power = self.degrees_of_freedom + self.means.shape[1]
            squared = power * np.log1p(squared / self.degrees_of_freedom)
        return softmax(self.offsets - squared / 2, axis=1)


def fit_mixture(Z: Array, memberships: Array, shape: Shape) -> ClassDensities:
    """Return the shrunk moment estimates for weighted class memberships."""
    n, d = Z.shape
    means, mass = class_means(Z, memberships), memberships.sum(axis=0)
    sizes = mass * n / mass.sum()
    pooled = within_scatter(Z, memberships)
    share = min(1.0, d / (d + n) + _POOLED_SHRINKAGE)
    pooled = (1 - share) * pooled + max(share * np.trace(pooled) / d, TINY) * np.eye(d)
    covariances = pooled[None]
    if shape == "covariance":
        shares = np.maximum(_CLASS_SHRINKAGE, d / (d + sizes))
        covariances = np.empty((len(means), d, d))
        for c, weights in enumerate(memberships.T / mass[:, None]):
            rows = weights > _NEGLIGIBLE * weights.max()
            steps = (Z[rows] - means[c]) * np.sqrt(weights[rows, None])
            covariances[c] = (1 - shares[c]) * (steps.T @ steps) + shares[c] * pooled
    factors = np.array([dtrtri(L, lower=1)[0] for L in np.linalg.cholesky(covariances)])
    means = (factors @ means[:, :, None])[:, :, 0]
    scales = np.ones(len(means))
    if shape == "scale":
        points = Z @ factors[0].T
        spreads = row_dots(points, points) @ memberships / mass - row_dots(means, means)
        spreads = np.maximum(spreads, 0) / d
        prior = _SCALE_PRIOR_ROWS * (spreads @ sizes / n + TINY)
        scales = (sizes * spreads + prior) / (sizes + _SCALE_PRIOR_ROWS)
    volumes = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    offsets = np.log(mass) + volumes - d / 2 * np.log(scales)
    return ClassDensities(means, factors, scales, offsets, _DEGREES_OF_FREEDOM[shape])


def train_mixture(Z: Array, y: Index, start: Array, shape: Shape) -> ClassDensities:
    """Improve the probabilities `start` by a few steps; more drift from the labels."""
    axes = None
    if shape == "covariance" and Z.shape[1] > _TOO_WIDE:
        axes = np.linalg.eigh(Z.T @ Z)[1][:, -_REDUCED_AXES:]
        Z = Z @ axes
    labeled = y >= 0
    label_weight = max(1, _LABELED_SHARE * (~labeled).sum() / labeled.sum())
    given = one_hot(y) * label_weight
    model = fit_mixture(Z, np.where(labeled[:, None], given, start), shape)
    for _ in range(0 if labeled.all() else _STEPS[shape] - 1):
        guess = model.predict(Z)
        model = fit_mixture(Z, np.where(labeled[:, None], given, guess), shape)
    return model if axes is None else replace(model, factors=model.factors @ axes.T)
