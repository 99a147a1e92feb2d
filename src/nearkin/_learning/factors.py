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
    members = one_hot(y)
    means = members @ (members.T @ X / members.sum(axis=0)[:, None])
    within = (X - means).T @ (X - means)
    within += (0.1 * np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    vectors = linalg.eigh(means.T @ means + 1e-3 * X.T @ X, within)[1]
    axes = np.linalg.qr(vectors[:, ::-1][:, :count]).Q.T
    return axes * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]


def euclidean_factor(
    X: Array, y: Index, targets: Index, reach: float, n_components: int | None = None
) -> Array:
    """Return a stack of one factor that only scales, or scales and projects.

    The mean squared distance between the pairs `targets` becomes `reach`.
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
        reach / (squared if squared > 1e-9 * spread else spread)
    )


def factor_anchor(anchor: Array, weight: float) -> FrobeniusAnchor:
    """Return ``weight * |L - anchor|^2``, in units of the anchor's mean squared row.

    At its minimum over rotations of ``L`` this is the squared Bures distance between
    the two matrices, which is convex in ``L'L``.
    """
    unit = float(np.square(anchor).sum(axis=-1).mean()) or 1.0
    return FrobeniusAnchor(anchor, 2 * weight / unit)


def resumed(matrices: Array | None, anchor: Array) -> Array:
    """Return the factors of `matrices` that are nearest `anchor`, or else `anchor`."""
    if matrices is None:
        return anchor
    if len(matrices) != len(anchor):
        raise InputError(
            f"warm_start needs the last fit's {len(matrices)} regions, but this fit "
            f"has {len(anchor)}."
        )
    factors = psd_factors(matrices)[:, : anchor.shape[1]]
    left, _, right = np.linalg.svd(anchor @ factors.mT)
    return left @ right @ factors


def pair_preconditioner(X: Array, pairs: Index, ridge: float) -> Array:
    """Return the inverse of the pairs' scatter plus `ridge`, for `lbfgs`."""
    steps = X[pairs[:, 0]] - X[pairs[:, 1]]
    scatter = steps.T @ steps
    ridge += 0.05 * np.trace(scatter) / len(scatter)
    return matrix_function(scatter, lambda v: 1 / (np.maximum(v, 0) + (ridge or 1.0)))
