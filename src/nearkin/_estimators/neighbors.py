"""Nearest neighbours under a learned metric."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.floats import allow_underflow
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import (
    check_choice,
    check_count,
    check_names,
    check_number,
    validate_rows,
)
from nearkin._geometry.metric import Metric
from nearkin._geometry.quadratic import euclidean
from nearkin._search.exact import Searcher


class NeighborIndex(BaseEstimator):
    """Exact nearest neighbours, radius queries and sparse graphs under a metric.

    The search is a blocked matrix product on as many threads as BLAS may use, in
    memory linear in the number of rows. It does not assume the triangle inequality.
    Rows at equal distances come in the order they were given.

    Parameters
    ----------
    metric : Metric, default=None
        A fitted estimator's ``metric_``. None is the Euclidean distance.
    n_neighbors : int, default=5
        Neighbours to find when a query does not say.
    radius : float, default=1.0
        Distance to search within when a query does not say.
    tie_tolerance : float, default=1e-12
        Squared distances within this relative gap count as equal in `kneighbors`.

    Attributes
    ----------
    n_samples_fit_ : int
        Number of indexed rows.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names, if `X` had them.

    Examples
    --------
    >>> from nearkin import NeighborIndex
    >>> index = NeighborIndex().fit([[0, 0], [3, 4], [10, 0]])
    >>> index.kneighbors([[0, 0]], n_neighbors=2)
    (array([[0., 5.]]), array([[0, 1]]))
    """

    def __init__(
        self,
        metric: Metric | None = None,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        tie_tolerance: float = 1e-12,
    ) -> None:
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.tie_tolerance = tie_tolerance

    @allow_underflow
    def fit(self, X: Data, y: Any = None) -> Self:
        """Index the rows of `X`; `y` is ignored."""
        if not (self.metric is None or isinstance(self.metric, Metric)):
            raise TypeError(
                "metric must be a fitted estimator's metric_ attribute or None, got "
                f"{self.metric!r}."
            )
        check_number("tie_tolerance", self.tie_tolerance, 0, 1)
        rows = validate_rows(self, X, reset=True)
        metric = self.metric or euclidean(rows.shape[1])
        check_names(X, metric.feature_names)
        if rows.shape[1] != metric.n_features:
            raise InputError(
                f"X has {rows.shape[1]} features, but the metric was learned on "
                f"{metric.n_features}."
            )
        self._indexed = metric, rows.copy(), self.tie_tolerance
        self._searcher = Searcher(*self._indexed)
        self.n_samples_fit_ = len(rows)
        return self

    @cached_property
    def _searcher(self) -> Searcher:
        # Model files hold only the rows, so a loaded index prepares them again.
        return Searcher(*self._indexed)

    def _queries(self, X: Data) -> Array | None:
        check_is_fitted(self)
        check_names(X, self._indexed[0].feature_names)
        return None if X is None else validate_rows(self, X)

    @allow_underflow
    def kneighbors(
        self,
        X: Data = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Find the nearest indexed rows to each query.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The queries. None means each indexed row, leaving itself out.
        n_neighbors : int, default=None
            How many to find. None means the index's own `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Distances, not squared, nearest first. Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            Positions among the indexed rows.
        """
        queries = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_count("n_neighbors", k)
        available = self.n_samples_fit_ - (X is None)
        if k > available:
            raise InputError(
                f"n_neighbors is {k}, but a query has only {available} rows to choose "
                "from."
            )
        squared, rows = self._searcher.nearest(queries, k)
        return (np.sqrt(squared), rows) if return_distance else rows

    @allow_underflow
    def _within(self, X: Data, radius: float | None) -> tuple[Array, Index, Index]:
        queries = self._queries(X)
        radius = self.radius if radius is None else radius
        check_number("radius", radius, allow_infinity=True)
        return self._searcher.within(queries, radius)

    def radius_neighbors(
        self, X: Data = None, radius: float | None = None, return_distance: bool = True
    ) -> Any:
        """Find the indexed rows no farther than `radius` from each query.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The queries. None means each indexed row, leaving itself out.
        radius : float, default=None
            The largest distance. None means the index's own `radius`.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries,) of arrays
            Distances, nearest first. Only with `return_distance`.
        rows : ndarray of shape (n_queries,) of arrays
            Positions among the indexed rows.
        """
        distances, rows, starts = self._within(X, radius)
        found = _ragged(rows, starts)
        return (_ragged(distances, starts), found) if return_distance else found

    def kneighbors_graph(
        self, X: Data = None, n_neighbors: int | None = None, mode: str = "distance"
    ) -> sparse.csr_matrix:
        """Return `kneighbors` as a sparse matrix, for ``metric="precomputed"``.

        With ``mode="distance"`` it holds distances, zeros included; with
        ``mode="connectivity"``, ones. Each row's entries are nearest first.
        """
        check_choice("mode", mode, _MODES)
        distances, rows = self.kneighbors(X, n_neighbors)
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return self._graph(distances.ravel(), rows.ravel(), starts, mode)

    def radius_neighbors_graph(
        self, X: Data = None, radius: float | None = None, mode: str = "distance"
    ) -> sparse.csr_matrix:
        """Return `radius_neighbors` as a sparse matrix, like `kneighbors_graph`."""
        check_choice("mode", mode, _MODES)
        return self._graph(*self._within(X, radius), mode)

    def _graph(
        self, distances: Array, rows: Index, starts: Index, mode: str
    ) -> sparse.csr_matrix:
        values = distances if mode == "distance" else np.ones_like(distances)
        shape = (len(starts) - 1, self.n_samples_fit_)
        return sparse.csr_matrix((values, rows, starts), shape=shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


_MODES = ("distance", "connectivity")


def _ragged(values: NDArray[Any], starts: Index) -> NDArray[np.object_]:
    return np.fromiter(np.split(values, starts[1:-1]), object, len(starts) - 1)
