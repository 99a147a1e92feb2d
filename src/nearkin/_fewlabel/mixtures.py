"""One elliptical density a class, fitted to all rows by expectation-maximisation."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from nearkin._core.linalg import row_dots, squared_euclidean
from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY, class_means, within_scatter
from nearkin._learning.graphs import one_hot

#: What each class has of its own besides a mean.
Shape = Literal["nothing", "scale", "covariance"]
#: Degrees of freedom; the heavy tails keep outliers from all joining the widest class.
_FREEDOM = {"nothing": np.inf, "scale": 20.0, "covariance": 10.0}
#: Beyond the first count of coordinates, class covariances keep only the second.
_WIDE, _KEPT = 60, 40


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
    freedom: float

    def predict(self, Z: Array) -> Array:
        """Return the posterior probability of each class."""
        if len(self.factors) == 1:
            squared = squared_euclidean(Z @ self.factors[0].T, self.means)
            np.maximum(squared, 0, out=squared)
        else:
            steps = (Z @ L.T - m for L, m in zip(self.factors, self.means, strict=True))
            squared = np.column_stack([row_dots(step, step) for step in steps])
        squared /= self.scales
        if np.isfinite(self.freedom):
            power = self.freedom + self.means.shape[1]
            squared = power * np.log1p(squared / self.freedom)
        return softmax(self.offsets - squared / 2, axis=1)


def fit_mixture(Z: Array, members: Array, shape: Shape) -> ClassDensities:
    """Return the shrunk moment estimates for weighted class memberships."""
    n, d = Z.shape
    means, mass = class_means(Z, members), members.sum(axis=0)
    sizes = mass * n / mass.sum()
    pooled = within_scatter(Z, members)
    share = min(1.0, d / (d + n) + 0.02)
    pooled = (1 - share) * pooled + max(share * np.trace(pooled) / d, TINY) * np.eye(d)
    covariances = pooled[None]
    if shape == "covariance":
        shares = np.maximum(0.1, d / (d + sizes))
        covariances = np.empty((len(means), d, d))
        for c, weights in enumerate(members.T / mass[:, None]):
            # Most rows have next to no part in most classes.
            rows = weights > 1e-6 * weights.max()
            steps = (Z[rows] - means[c]) * np.sqrt(weights[rows, None])
            covariances[c] = (1 - shares[c]) * (steps.T @ steps) + shares[c] * pooled
    factors = np.linalg.inv(np.linalg.cholesky(covariances))
    means = (factors @ means[:, :, None])[:, :, 0]
    scales = np.ones(len(means))
    if shape == "scale":
        points = Z @ factors[0].T
        spreads = row_dots(points, points) @ members / mass - row_dots(means, means)
        spreads = np.maximum(spreads, 0) / d
        scales = (sizes * spreads + 2 * (spreads @ sizes / n + TINY)) / (sizes + 2)
    volumes = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
    offsets = np.log(mass) + volumes - d / 2 * np.log(scales)
    return ClassDensities(means, factors, scales, offsets, _FREEDOM[shape])


def train_mixture(
    Z: Array, y: Index, start: Array, shape: Shape, steps: int
) -> tuple[ClassDensities, Array]:
    """Improve the probabilities `start` by a few steps; more drift from the labels."""
    axes = None
    if shape == "covariance" and Z.shape[1] > _WIDE:
        axes = np.linalg.eigh(Z.T @ Z)[1][:, -_KEPT:]
        Z = Z @ axes
    labeled = y >= 0
    # Together, the labelled rows weigh at least a tenth of the others.
    given = one_hot(y)[labeled] * max(1, 0.1 * (~labeled).sum() / labeled.sum())
    opinion = start.copy()
    for _ in range(1 if labeled.all() else steps):
        opinion[labeled] = given
        model = fit_mixture(Z, opinion, shape)
        opinion = model.predict(Z)
    if axes is not None:
        model = replace(model, factors=model.factors @ axes.T)
    return model, opinion
