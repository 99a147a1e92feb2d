"""Distances that are quadratic forms in the difference of two rows."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_choice
from nearkin._geometry.expansions import (
    SIDES,
    Expansion,
    LinearExpansion,
    LocalExpansion,
    Side,
    coordinates,
    local_vectors,
)
from nearkin._geometry.metric import Metric
from nearkin._geometry.partitions import Partition
from nearkin._geometry.space import Space

__all__ = [
    "LinearMetric",
    "LocalMetric",
    "QuadraticMetric",
    "euclidean",
    "expansion_of",
    "local_vectors",
]

#: An expanded square below this share of its terms has lost too many digits.
_CANCELLED = 1e-5


class QuadraticMetric(Metric):
    """A metric whose square is an inner product of two rows' vectors."""

    space: Space | None

    @abstractmethod
    def _matrices_at(self, X: Array) -> Array:
        """Return each checked row's matrix, in the coordinates of the space."""

    def squared_paired(self, A: Array, B: Array) -> Array:
        """Return the squared distances between matching checked rows."""
        expansion = expansion_of(self)
        return expansion.paired(expansion.points(A), expansion.points(B))

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        """Return all squared distances between checked rows."""
        expansion = expansion_of(self)
        queries = expansion.points(A)
        candidates = queries if B is A else expansion.points(B)
        origin = candidates.mean(axis=0)
        right = expansion.vectors(candidates, origin, query=False).T
        sizes = np.abs(right)
        squared = np.empty((len(A), len(B)))
        for rows in row_blocks(len(A), len(B) + len(right)):
            left = expansion.vectors(queries[rows], origin, query=True)
            block = np.matmul(left, right, out=squared[rows])
            i, j = np.nonzero(block <= _CANCELLED * (np.abs(left) @ sizes))
            block[i, j] = expansion.paired_at(queries[rows], candidates, i, j)
        return squared

    def matrices_at(self, X: Data) -> Array:
        """Return the Mahalanobis matrix at each row, in the units of its columns.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Where to evaluate the metric.

        Returns
        -------
        ndarray of shape (n_rows, n_features, n_features)
            The paper's M(x).
        """
        matrices = self._matrices_at(self.checked(X))
        if self.space is None:
            return matrices
        return self.space.pull_back(self.space.pull_back(matrices).mT)

    def query_vectors(self, X: Data) -> Array:
        """Return vectors with which to query an inner-product index.

        ``query_vectors(A) @ candidate_vectors(B).T`` is minus the squared
        distances, so the largest inner product marks the nearest row. The product
        of two candidate vectors means nothing, so graph indexes such as HNSW fail.
        """
        return -self._exported(X, query=True)

    def candidate_vectors(self, X: Data) -> Array:
        """Return vectors to store in an inner-product index; see `query_vectors`."""
        return self._exported(X, query=False)

    def _exported(self, X: Data, *, query: bool) -> Array:
        expansion = expansion_of(self)
        points = expansion.points(self.checked(X))
        return expansion.vectors(points, np.zeros(points.shape[1]), query=query)


@dataclass(frozen=True, eq=False)
class LinearMetric(QuadraticMetric):
    """The Mahalanobis distance ``|L (x - z)|``.

    Parameters
    ----------
    factor : ndarray of shape (n_components, n_dims)
        The linear map ``L``.
    space : Space, default=None
        Applied to rows first. Estimators set it to their column scaling.
    """

    factor: Array
    space: Space | None = None
    is_symmetric = True

    @property
    def n_features(self) -> int:
        """Number of columns that rows must have."""
        return self.factor.shape[1] if self.space is None else self.space.n_features

    def transform(self, X: Data) -> Array:
        """Return coordinates in which this distance is the Euclidean one."""
        return expansion_of(self).points(self.checked(X))

    def _matrices_at(self, X: Array) -> Array:
        return np.tile(self.factor.T @ self.factor, (len(X), 1, 1))


@dataclass(frozen=True, eq=False)
class LocalMetric(QuadraticMetric):
    """The distance ``sqrt((x - z)' M (x - z))``, with a matrix that varies in space.

    At a point, ``M(x) = sum_c phi_c(x) M_c``. The distance need not satisfy the
    triangle inequality, so tree indexes give wrong answers for it.

    Parameters
    ----------
    partition : Partition
        Gives the weights ``phi``.
    matrices : ndarray of shape (n_regions, n_dims, n_dims)
        A symmetric positive semi-definite matrix for each region.
    side : {"both", "query", "candidate"}, default="both"
        Whose matrix a pair uses. "both" is the symmetric glued distance, with
        ``M = (M(x) + M(z)) / 2``.
    space : Space, default=None
        Applied to rows first; `partition` and `matrices` work on its coordinates.
        Estimators set it to their column scaling.
    """

    partition: Partition
    matrices: Array
    side: Side = "both"
    space: Space | None = None

    def __post_init__(self) -> None:
        check_choice("side", self.side, SIDES)
        shape = self.matrices.shape
        if shape != (self.partition.n_regions, shape[-1], shape[-1]):
            raise InputError(
                f"The partition has {self.partition.n_regions} regions, so matrices "
                f"must hold that many square matrices; its shape is {shape}."
            )

    @property
    def n_features(self) -> int:
        """Number of columns that rows must have."""
        return self.matrices.shape[-1] if self.space is None else self.space.n_features

    @property
    def is_symmetric(self) -> bool:  # type: ignore[override]
        """Whether the distance from a to b is that from b to a."""
        return self.side == "both"

    def region_weights(self, X: Data) -> Array:
        """Return each row's weight in each region, the paper's ``phi``."""
        rows = self.checked(X)
        return self.partition.weights(coordinates(rows, self.space))

    def _matrices_at(self, X: Array) -> Array:
        weights = self.partition.weights(coordinates(X, self.space))
        return np.tensordot(weights, self.matrices, axes=1)


def euclidean(n_features: int) -> LinearMetric:
    """Return the Euclidean distance."""
    return _Euclidean(np.empty((0, n_features)))


class _Euclidean(LinearMetric):
    """A linear metric that skips its identity factor, which could be huge."""

    def _matrices_at(self, X: Array) -> Array:
        return np.tile(np.eye(self.n_features), (len(X), 1, 1))


def expansion_of(metric: QuadraticMetric) -> Expansion:
    """Return the arithmetic behind `metric`.

    It is a function so that the metrics, which are public, do not show it.
    """
    match metric:
        case _Euclidean():
            return LinearExpansion(None, None)
        case LinearMetric(factor, space):
            return LinearExpansion(factor, space)
        case LocalMetric(partition, matrices, side, space):
            return LocalExpansion(partition, matrices, side, space)
    raise NotImplementedError(f"{type(metric).__name__} has no expansion.")
