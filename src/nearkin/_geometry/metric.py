"""What every fitted distance offers."""

import copy
from abc import ABC, abstractmethod
from typing import TypeVar

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_names, check_rows, names_of

AnyMetric = TypeVar("AnyMetric", bound="Metric")


class Metric(ABC):
    """An immutable fitted distance between rows as the user has them.

    A subclass gives `n_features`, `squared_pairwise` and `squared_paired`;
    :class:`~nearkin.NeighborIndex` can then search under it.
    """

    #: The columns that a data frame must have, if the metric was learned on one.
    feature_names: tuple[str, ...] | None = None
    #: Whether the distance from a to b is that from b to a.
    is_symmetric = False

    @property
    @abstractmethod
    def n_features(self) -> int:
        """Number of columns that rows must have."""

    @abstractmethod
    def squared_pairwise(self, A: Array, B: Array) -> Array:
        """Return all squared distances between checked rows."""

    @abstractmethod
    def squared_paired(self, A: Array, B: Array) -> Array:
        """Return the squared distances between matching checked rows."""

    def checked(self, X: Data) -> Array:
        """Return rows as an array. A data frame must have the columns of the fit."""
        check_names(X, self.feature_names)
        return check_rows(X, self.n_features)

    def pairwise(self, A: Data, B: Data = None) -> Array:
        """Return the distance from each row of `A` to each row of `B`.

        Parameters
        ----------
        A : array-like of shape (n_queries, n_features)
            The queries.
        B : array-like of shape (n_candidates, n_features), default=None
            The candidates. None means `A`.

        Returns
        -------
        ndarray of shape (n_queries, n_candidates)
            Distances, not squared.
        """
        queries = candidates = self.checked(A)
        if B is not None:
            check_names(B, names_of(A))
            candidates = self.checked(B)
        squared = self.squared_pairwise(queries, candidates)
        if self.is_symmetric and np.array_equal(queries, candidates):
            # Rounding leaves the two halves slightly apart, which SciPy refuses.
            for rows in row_blocks(*squared.shape):
                squared[rows] = np.minimum(squared[rows], squared[:, rows].T)
            np.fill_diagonal(squared, 0)
        return _root(squared)

    def paired(self, A: Data, B: Data) -> Array:
        """Return the distance from each row of `A` to the same row of `B`.

        Parameters
        ----------
        A, B : array-like of shape (n_pairs, n_features)
            The queries and the candidates.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Distances, not squared.
        """
        check_names(B, names_of(A))
        queries, candidates = self.checked(A), self.checked(B)
        if len(queries) != len(candidates):
            raise InputError(
                f"A has {len(queries)} rows and B has {len(candidates)}; paired "
                "distances need equally many."
            )
        return _root(self.squared_paired(queries, candidates))


def named_as(metric: AnyMetric, estimator: object) -> AnyMetric:
    """Return `metric`, with the names of the columns of the estimator's fit."""
    if (names := getattr(estimator, "feature_names_in_", None)) is not None:
        object.__setattr__(metric := copy.copy(metric), "feature_names", tuple(names))
    return metric


def _root(squared: Array) -> Array:
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
