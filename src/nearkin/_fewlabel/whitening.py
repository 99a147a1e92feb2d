"""Linear metrics under which neighbours and classmates are close."""

import numpy as np

from nearkin._core.linalg import matrix_function
from nearkin._core.types import Array
from nearkin._learning.graphs import NeighborGraph

#: Empirical: with this many coordinates, a scatter is shrunk halfway to the identity.
HALF_SHRUNK_AT = 60
#: Empirical: the axis that best separates the classes gains this much squared length.
_STRETCH = 3.0
#: Empirical: each column gets this share of the mean relevance on top of its own, so
#: that a few labels cannot silence it.
RELEVANCE_FLOOR = 0.1
#: Empirical: guesses are raised to this power before they stand in for labels.
_MEMBERSHIP_POWER = 3
#: Coordinates have a mean variance near one, so a smaller spread is only rounding.
TINY = 1e-12


def normalized(weights: Array) -> Array:
    """Return `weights` scaled to sum to one along the last axis."""
    return weights / weights.sum(axis=-1, keepdims=True)


def soft_memberships(probabilities: Array, given: Array) -> Array:
    """Return class memberships in which doubtful rows count for little.

    `given` has a one for each label, and those rows keep it.
    """
    sharp = probabilities**_MEMBERSHIP_POWER
    sharp /= sharp.sum(axis=1, keepdims=True) + TINY
    sharp *= sharp.max(axis=1, keepdims=True)
    return np.where(given.any(axis=1, keepdims=True), given, sharp)


def class_means(Z: Array, memberships: Array) -> Array:
    """Return each class's mean under soft memberships."""
    return (memberships / memberships.sum(axis=0)).T @ Z


def within_scatter(Z: Array, memberships: Array) -> Array:
    """Return the covariance of rows about their classes' means."""
    means, mass = class_means(Z, memberships), memberships.sum(axis=0)
    total = (Z.T * memberships.sum(axis=1)) @ Z
    return (total - (means.T * mass) @ means) / mass.sum()


def edge_scatter(Z: Array, graph: NeighborGraph) -> Array:
    """Return half the weighted mean outer product of steps between neighbours."""
    W = graph.affinities()
    degrees = W.sum(axis=1)
    return Z.T @ (degrees[:, None] * Z - W @ Z) / degrees.sum()


def whitening(*scatters: Array) -> Array:
    """Return the factor that whitens the shrunk mean of scatters of equal trace."""
    d = len(scatters[0])
    usable = [d * S / np.trace(S) for S in scatters if np.trace(S) > TINY]
    if not usable:
        return np.eye(d)
    share = d / (d + HALF_SHRUNK_AT)
    return matrix_function(
        np.mean(usable, axis=0), lambda values: ((1 - share) * values + share) ** -0.5
    )


def separating(factor: Array, Z: Array, memberships: Array) -> Array:
    """Return `factor`, stretched along the axes between the class means."""
    means = class_means(Z, memberships) @ factor.T
    means -= means.mean(axis=0)
    _, lengths, axes = np.linalg.svd(means, full_matrices=False)
    gains = np.sqrt(1 + _STRETCH * lengths / max(lengths[0], TINY)) - 1
    return factor + (axes.T * gains) @ axes @ factor


def discriminant_axes(Z: Array, memberships: Array) -> Array:
    """Return a column for each class: the axis that parts it from the others.

    Those along which the rows vary most come first.
    """
    factor = whitening(within_scatter(Z, memberships))
    axes = factor.T @ factor @ class_means(Z, memberships).T
    return axes[:, np.argsort(-(Z @ axes).var(axis=0), kind="stable")]


def column_relevance(Z: Array, memberships: Array) -> Array:
    """Return a weight for each coordinate: its correlation ratio with the classes."""
    means, mass = class_means(Z, memberships), memberships.sum(axis=0)
    between = means.var(axis=0)
    squares = np.einsum("i,ij,ij->j", memberships.sum(axis=1), Z, Z)
    within = np.maximum(squares - mass @ means**2, 0) / mass.sum()
    ratios = np.sqrt(between / (between + within + TINY))
    return ratios + RELEVANCE_FLOOR * ratios.mean() + TINY
