"""Where a descent on factors starts, and what keeps it near there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from nearkin._core.errors import InputError
from nearkin._core.linalg import matrix_function, psd_factors, row_dots
from nearkin._core.types import Array, Index
from nearkin._learning.graphs import one_hot
from nearkin._learning.terms import FrobeniusAnchor, Term, total

#: Under a Euclidean anchor, the mean squared distance from a row to its targets. In
#: a hinge's units, that is two margins.
_TARGET_REACH = 2.0
#: Shares of a scatter's mean eigenvalue that are added to all of its eigenvalues, so
#: that few rows still give an inverse: within the classes, and between targets.
_WITHIN_RIDGE, _TARGET_RIDGE = 0.1, 0.05


@dataclass(frozen=True, eq=False)
class Factored:
    """A sum of terms of the matrices ``L'L``, as a function of the factors ``L``."""

    terms: Sequence[Term]

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient with respect to `factors`."""
        value, gradient = total(self.terms, factors.mT @ factors)
        return value, 2 * factors @ gradient


def _discriminants(X: Array, y: Index, count: int) -> Array:
    """Return orthonormal rows that span what best separates the class means.

    Where there are too few classes, the principal axes supply the rest.
    """
    memberships = one_hot(y)
    means = memberships @ (memberships.T @ X / memberships.sum(axis=0)[:, None])
    within = (X - means).T @ (X - means)
    within += (_WITHIN_RIDGE * np.trace(within) / len(within) + 1e-6) * np.eye(
        len(within)
    )
    vectors = linalg.eigh(means.T @ means + 1e-3 * X.T @ X, within)[1]
    axes = np.linalg.qr(vectors[:, ::-1][:, :count]).Q.T
    return axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]


def euclidean_factor(
    X: Array, y: Index, targets: Index, n_components: int | None = None
) -> Array:
    """Return a stack of one factor that only scales, or scales and projects.

    The mean squared distance between the pairs `targets` becomes 2. With fewer
    `n_components` than columns, it keeps the directions that best separate the
    classes `y`.
    """
    d = X.shape[1]
    count = min(d, n_components or d)
    axes = np.eye(d) if count == d else _discriminants(X, y, count)
    Z = X @ axes.T
    steps = Z[targets[:, 0]] - Z[targets[:, 1]]
    spread = float(row_dots(Z, Z).mean()) or 1.0
    # Without distinct classmates, the spread of all rows is the only scale there is.
    squared = row_dots(steps, steps).mean() if len(steps) else 0.0
    return axes[None] * np.sqrt(
        _TARGET_REACH / (squared if squared > 1e-9 * spread else spread)
    )


@dataclass(frozen=True, eq=False)
class FactorAnchor:
    """``weight * |L - factors|^2``, in units of the mean squared row of `factors`.

    At its minimum over rotations of ``L`` this is the squared Bures distance between
    the two matrices, which is convex in ``L'L``.

    Parameters
    ----------
    factors : ndarray of shape (n_regions, n_components, n_dims)
        What the learned factors should stay near, such as a `euclidean_factor`.
    weight : float
        Multiplies the term.
    """

    factors: Array
    weight: float

    @property
    def _curvature(self) -> float:
        unit = float(np.square(self.factors).sum(axis=-1).mean()) or 1.0
        return 2 * self.weight / unit

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        plain = FrobeniusAnchor(self.factors, self._curvature)
        return plain.value_and_gradient(factors)

    def start(self, previous: Array | None) -> Array:
        """Return the anchor, or the factors of `previous` matrices nearest to it."""
        if previous is None:
            return self.factors
        if len(previous) != len(self.factors):
            raise InputError(
                f"warm_start needs the last fit's {len(previous)} regions, but this "
                f"fit has {len(self.factors)}."
            )
        factors = psd_factors(previous)[:, : self.factors.shape[1]]
        left, _, right = np.linalg.svd(self.factors @ factors.mT)
        return left @ right @ factors

    def preconditioner(self, X: Array, pairs: Index) -> Array:
        """Return a guess at the inverse Hessian of this term and a loss, for `lbfgs`.

        The scatter of the `pairs` that the loss draws together stands in for its
        curvature.
        """
        steps = X[pairs[:, 0]] - X[pairs[:, 1]]
        scatter = steps.T @ steps
        ridge = len(self.factors) * self._curvature / 2
        ridge += _TARGET_RIDGE * np.trace(scatter) / len(scatter)
        ridge = ridge or 1.0
        return matrix_function(scatter, lambda v: 1 / (np.maximum(v, 0) + ridge))
