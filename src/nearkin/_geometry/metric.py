"""What every fitted distance offers."""

from abc import ABC, abstractmethod

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_rows


class Metric(ABC):
    """An immutable fitted distance between rows as the user has them.

    A subclass gives `n_features`, `squared_pairwise` and `squared_paired`;
    :class:`~nearkin.NeighborIndex` can then search under it.
    """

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
        queries = check_rows(A, self.n_features)
        candidates = queries if B is None else check_rows(B, self.n_features)
        return _root(self.squared_pairwise(queries, candidates))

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
        queries, candidates = (check_rows(X, self.n_features) for X in (A, B))
        if len(queries) != len(candidates):
            raise InputError(
                f"A has {len(queries)} rows and B has {len(candidates)}; paired "
                "distances need equally many."
            )
        return _root(self.squared_paired(queries, candidates))


def _root(squared: Array) -> Array:
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
