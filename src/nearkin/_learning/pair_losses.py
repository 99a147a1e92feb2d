"""Losses of the distances of listed pairs: those of ITML, LSML and MMC."""

from dataclasses import dataclass

import numpy as np

from nearkin._core.linalg import row_dots
from nearkin._core.types import Array, Index, Mask
from nearkin._learning.logdet import Derivatives


@dataclass(frozen=True, eq=False)
class BoundSlack:
    """``weight * sum (r - log r - 1)`` over the pairs on the wrong side of a bound.

    ``r`` is the squared distance divided by the bound. This is ITML's LogDet penalty
    on its slack variables, with each of them at its best value.

    Parameters
    ----------
    similar : ndarray of shape (n_pairs,)
        True where the bound is an upper one. Other pairs need a positive distance.
    bounds : ndarray of shape (n_pairs,)
        Each pair's bound.
    weight : float
        ITML's gamma.
    """

    similar: Mask
    bounds: Array
    weight: float

    def _violated(self, squared: Array) -> Index:
        return np.flatnonzero((squared > self.bounds) == self.similar)

    def ratios(self, squared: Array) -> Array:
        """Return ``r`` for the pairs on the wrong side."""
        return (squared / self.bounds)[self._violated(squared)]

    def value(self, squared: Array) -> float:
        """Return the loss."""
        ratios = self.ratios(squared)
        return self.weight * float((ratios - 1 - np.log(ratios)).sum())

    def derivatives(self, squared: Array) -> Derivatives:
        """Return its first and second derivatives."""
        pairs = self._violated(squared)[None]
        inverse = 1 / squared[pairs]
        slopes = self.weight * (1 / self.bounds[pairs] - inverse)
        return Derivatives(pairs, slopes, np.sqrt(self.weight) * inverse)


@dataclass(frozen=True, eq=False)
class SquaredResidual:
    """``sum weight * max(0, d_near - d_far)^2``, for distances that are not squared.

    Parameters
    ----------
    near, far : ndarray of shape (n_comparisons,)
        Positions of the pair that should be shorter, and of the other.
    weights : ndarray of shape (n_comparisons,)
        Each comparison's weight.
    """

    near: Index
    far: Index
    weights: Array

    def value(self, squared: Array) -> float:
        """Return the loss."""
        lengths = np.sqrt(squared)
        excess = np.maximum(lengths[self.near] - lengths[self.far], 0)
        return float(self.weights @ excess**2)

    def derivatives(self, squared: Array) -> Derivatives:
        """Return its first and second derivatives."""
        wrong = np.flatnonzero(squared[self.near] > squared[self.far])
        pairs, weights = np.stack([self.near, self.far])[:, wrong], self.weights[wrong]
        lengths = np.sqrt(squared[pairs])
        # A pair of equal rows stays at zero under any matrix, so any slope serves.
        inverse = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        slopes = weights * (1 - lengths[::-1] * inverse)
        bends = np.sqrt(weights * lengths.prod(axis=0) / 2) * inverse**2
        return Derivatives(pairs, slopes, bends * [[1], [-1]])


@dataclass(frozen=True, eq=False)
class LogDistanceSum:
    """``-log sum |L step|``, which pushes pairs apart, as a function of one factor.

    Parameters
    ----------
    steps : ndarray of shape (n_pairs, n_dims)
        The difference of each pair's rows.
    diagonal : bool, default=False
        Whether the factor is one row, which stands for a diagonal matrix.
    """

    steps: Array
    diagonal: bool = False

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        mapped = self.steps * factors[0] if self.diagonal else self.steps @ factors[0].T
        lengths = np.sqrt(row_dots(mapped, mapped))
        total = lengths.sum()
        mapped /= -total * np.where(lengths > 0, lengths, 1)[:, None]
        if self.diagonal:
            gradient = (mapped * self.steps).sum(axis=0)
        else:
            gradient = mapped.T @ self.steps
        return -float(np.log(total)), gradient.reshape(factors.shape)
