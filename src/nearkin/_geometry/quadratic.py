"""Distances that are quadratic forms in the difference of two rows."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_choice, check_rows
from nearkin._geometry.metric import Metric
from nearkin._geometry.partitions import Partition
from nearkin._geometry.space import Space

#: Whose matrix measures a pair: the query's, the candidate's, or their mean.
Side = Literal["both", "query", "candidate"]
SIDES = ("both", "query", "candidate")

#: An expanded square below this share of its terms has lost too many digits.
_CANCELLED = 1e-5


class QuadraticMetric(Metric):
    """A metric whose square is an inner product of two rows' vectors.

    Rows are first turned into *points*, which hold all that the metric needs of
    them. The underscored methods work on points, for the search's use.
    """

    space: Space | None

    @abstractmethod
    def _points(self, X: Array) -> Array:
        """Return the points of checked rows."""

    @abstractmethod
    def _vectors(self, points: Array, origin: Array, *, query: bool) -> Array:
        """Return vectors, expanded about the point `origin`."""

    @abstractmethod
    def _direct(self, queries: Array, candidates: Array) -> Array:
        """Return matching points' squared distances, from their differences."""

    @abstractmethod
    def _matrices_at(self, X: Array) -> Array:
        """Return each checked row's matrix, in the coordinates of the space."""

    def _coordinates(self, X: Array) -> Array:
        return X if self.space is None else self.space.transform(X)

    def _direct_at(self, A: Array, B: Array, left: Index, right: Index) -> Array:
        squared = np.empty(len(left))
        for part in row_blocks(len(left), 8 * A.shape[1]):
            squared[part] = self._direct(A[left[part]], B[right[part]])
        return np.maximum(squared, 0)

    def squared_paired(self, A: Array, B: Array) -> Array:
        """Return the squared distances between matching checked rows."""
        return self._direct(self._points(A), self._points(B))

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        """Return all squared distances between checked rows."""
        queries = self._points(A)
        candidates = queries if B is A else self._points(B)
        origin = candidates.mean(axis=0)
        right = self._vectors(candidates, origin, query=False).T
        sizes = np.abs(right)
        squared = np.empty((len(A), len(B)))
        for rows in row_blocks(len(A), len(B) + len(right)):
            left = self._vectors(queries[rows], origin, query=True)
            block = np.matmul(left, right, out=squared[rows])
            i, j = np.nonzero(block <= _CANCELLED * (np.abs(left) @ sizes))
            block[i, j] = self._direct_at(queries[rows], candidates, i, j)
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
        matrices = self._matrices_at(check_rows(X, self.n_features))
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
        points = self._points(check_rows(X, self.n_features))
        return self._vectors(points, np.zeros(points.shape[1]), query=query)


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

    @property
    def n_features(self) -> int:
        """Number of columns that rows must have."""
        return self.factor.shape[1] if self.space is None else self.space.n_features

    def transform(self, X: Data) -> Array:
        """Return coordinates in which this distance is the Euclidean one."""
        return self._points(check_rows(X, self.n_features))

    def _points(self, X: Array) -> Array:
        return self._coordinates(X) @ self.factor.T

    def _vectors(self, points: Array, origin: Array, *, query: bool) -> Array:
        centered = points - origin
        norms, ones = row_dots(centered, centered), np.ones(len(points))
        parts = (-2 * centered, norms, ones) if query else (centered, ones, norms)
        return np.column_stack(parts)

    def _direct(self, queries: Array, candidates: Array) -> Array:
        steps = queries - candidates
        return row_dots(steps, steps)

    def _matrices_at(self, X: Array) -> Array:
        return np.tile(self.factor.T @ self.factor, (len(X), 1, 1))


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

    def region_weights(self, X: Data) -> Array:
        """Return each row's weight in each region, the paper's ``phi``."""
        return self.partition.weights(self._coordinates(check_rows(X, self.n_features)))

    def _points(self, X: Array) -> Array:
        coordinates = self._coordinates(X)
        return np.hstack([coordinates, self.partition.weights(coordinates)])

    def _vectors(self, points: Array, origin: Array, *, query: bool) -> Array:
        d = self.matrices.shape[-1]
        centered, weights = points[:, :d] - origin[:d], points[:, d:]
        both = local_vectors(centered, weights, self.matrices, self.side)
        return both[0 if query else 1]

    def _direct(self, queries: Array, candidates: Array) -> Array:
        d = self.matrices.shape[-1]
        steps = queries[:, :d] - candidates[:, :d]
        share = {"both": 0.5, "query": 1.0, "candidate": 0.0}[self.side]
        weights = share * queries[:, d:] + (1 - share) * candidates[:, d:]
        squared = np.zeros(len(steps))
        for weight, matrix in zip(weights.T, self.matrices, strict=True):
            squared += weight * row_dots(steps @ matrix, steps)
        return squared

    def _matrices_at(self, X: Array) -> Array:
        weights = self.partition.weights(self._coordinates(X))
        return np.tensordot(weights, self.matrices, axes=1)


def euclidean(n_features: int) -> LinearMetric:
    """Return the Euclidean distance."""
    return _Euclidean(np.empty((0, n_features)))


class _Euclidean(LinearMetric):
    """A linear metric that skips its identity factor, which could be huge."""

    def _points(self, X: Array) -> Array:
        return X

    def _matrices_at(self, X: Array) -> Array:
        return np.tile(np.eye(self.n_features), (len(X), 1, 1))
