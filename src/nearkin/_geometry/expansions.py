"""Write the square of a quadratic metric as an inner product of two rows' vectors.

One matrix product then gives all distances. This is the arithmetic that the metrics
and the neighbour search share; it checks nothing.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearkin._core.linalg import distance_vectors, row_blocks, row_dots
from nearkin._core.types import Array, Index
from nearkin._geometry.partitions import Partition
from nearkin._geometry.space import Space

#: Whose matrix measures a pair: the query's, the candidate's, or their mean.
Side = Literal["both", "query", "candidate"]
SIDES = ("both", "query", "candidate")
#: For each side, the share of the query's matrix in the pair's.
QUERY_SHARES = {"both": 0.5, "query": 1.0, "candidate": 0.0}


def coordinates(X: Array, space: Space | None) -> Array:
    """Return the rows in the coordinates of `space`, if there is one."""
    return X if space is None else space.transform(X)


class Expansion(ABC):
    """Turns rows into *points*, which hold all that a metric needs of them."""

    @abstractmethod
    def points(self, X: Array) -> Array:
        """Return the points of checked rows."""

    @abstractmethod
    def vectors(self, points: Array, origin: Array, *, query: bool) -> Array:
        """Return the points' vectors, expanded about the point `origin`."""

    @abstractmethod
    def paired(self, queries: Array, candidates: Array) -> Array:
        """Return matching points' squared distances, exactly, from differences."""

    def typical(self, sample: Array) -> Array:
        """Return points whose vectors have the sizes to expect, given a few points."""
        return sample

    def paired_at(self, A: Array, B: Array, left: Index, right: Index) -> Array:
        """Return `paired` for the points ``A[left]`` and ``B[right]``."""
        squared = np.empty(len(left))
        for part in row_blocks(len(left), 8 * A.shape[1]):
            squared[part] = self.paired(A[left[part]], B[right[part]])
        return np.maximum(squared, 0)


@dataclass(frozen=True, eq=False)
class LinearExpansion(Expansion):
    """A point is a row's coordinates times `factor`; None stands for the identity."""

    factor: Array | None
    space: Space | None

    def points(self, X: Array) -> Array:
        Z = coordinates(X, self.space)
        return Z if self.factor is None else Z @ self.factor.T

    def vectors(self, points: Array, origin: Array, *, query: bool) -> Array:
        return distance_vectors(points, origin, query=query)

    def paired(self, queries: Array, candidates: Array) -> Array:
        steps = queries - candidates
        return row_dots(steps, steps)


@dataclass(frozen=True, eq=False)
class LocalExpansion(Expansion):
    """A point is a row's coordinates, followed by its weight in each region."""

    partition: Partition
    matrices: Array
    side: Side
    space: Space | None

    def points(self, X: Array) -> Array:
        Z = coordinates(X, self.space)
        return np.hstack([Z, self.partition.weights(Z)])

    def vectors(self, points: Array, origin: Array, *, query: bool) -> Array:
        d = self.matrices.shape[-1]
        centered, weights = points[:, :d] - origin[:d], points[:, d:]
        both = local_vectors(centered, weights, self.matrices, self.side)
        return both[0 if query else 1]

    def typical(self, sample: Array) -> Array:
        # A region that the sample misses has tiny weights in it, but not in all rows.
        even = sample.copy()
        even[:, self.matrices.shape[-1] :] = 1 / len(self.matrices)
        return even

    def paired(self, queries: Array, candidates: Array) -> Array:
        d = self.matrices.shape[-1]
        steps = queries[:, :d] - candidates[:, :d]
        share = QUERY_SHARES[self.side]
        weights = share * queries[:, d:] + (1 - share) * candidates[:, d:]
        squared = np.zeros(len(steps))
        for weight, matrix in zip(weights.T, self.matrices, strict=True):
            squared += weight * row_dots(steps @ matrix, steps)
        return squared


def local_vectors(
    X: Array, weights: Array, matrices: Array, side: Side
) -> tuple[Array, Array]:
    """Return the rows' vectors as queries and as candidates under a local metric.

    ``(x - z)' M(x) (x - z)`` is the inner product of ``(x'M(x)x, -2 M(x)x, phi(x))``
    with ``(1, z, (z'M_c z for each c))``; the glued distance averages both orders.
    """
    squares = np.empty_like(weights)
    pulled = np.zeros_like(X)
    for region, matrix in enumerate(matrices):
        mapped = X @ matrix
        squares[:, region] = row_dots(mapped, X)
        mapped *= weights[:, region, None]
        pulled += mapped
    owner = np.column_stack([row_dots(weights, squares), -2 * pulled, weights])
    other = np.column_stack([np.ones(len(X)), X, squares])
    if side == "both":
        return np.hstack([owner, other]) / 2, np.hstack([other, owner])
    return (owner, other) if side == "query" else (other, owner)
