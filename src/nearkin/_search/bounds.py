"""Cheap lower bounds on squared distances, a tile at a time."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._geometry.expansions import Expansion
from nearkin._geometry.metric import Metric
from nearkin._geometry.quadratic import QuadraticMetric, expansion_of
from nearkin._search.cells import CandidateGroups, group_candidates


class Bounds(ABC):
    """Lower bounds from any queries to fixed candidates, and the exact values."""

    #: The candidates, as `points` returns them.
    candidates: Array

    @abstractmethod
    def points(self, X: Array) -> Array:
        """Return rows in the form that the other methods take."""

    @abstractmethod
    def probes(self, queries: Array, *, precise: bool) -> tuple[Array, Array]:
        """Return what `tile` needs of the queries, and the unit of each one's tile."""

    @abstractmethod
    def tile(self, probes: Array, columns: slice | Index) -> Array:
        """Return lower bounds to some candidates, in each query's unit."""

    @cached_property
    def cells(self) -> CandidateGroups | None:
        """Groups of candidates that can be ruled out whole, if there are any."""
        return None

    def slack(self, probes: Array) -> float:
        """Return how far a tile's values may lie below the exact ones."""
        return np.inf

    @abstractmethod
    def exact(self, queries: Array, left: Index, right: Index) -> Array:
        """Return the squared distances of queries `left` to candidates `right`."""


class DirectBounds(Bounds):
    """For any metric: its own `squared_pairwise` serves as the bound."""

    def __init__(self, metric: Metric, X: Array) -> None:
        self.metric = metric
        self.candidates = X

    def points(self, X: Array) -> Array:
        return X

    def probes(self, queries: Array, *, precise: bool) -> tuple[Array, Array]:
        return queries, np.ones(len(queries))

    def tile(self, probes: Array, columns: slice | Index) -> Array:
        squared = self.metric.squared_pairwise(probes, self.candidates[columns])
        return np.ascontiguousarray(squared - 1e-12 * (1 + np.abs(squared)))

    def exact(self, queries: Array, left: Index, right: Index) -> Array:
        squared = np.empty(len(left))
        for part in row_blocks(len(left), 8 * queries.shape[1]):
            pair = queries[left[part]], self.candidates[right[part]]
            squared[part] = self.metric.squared_paired(*pair)
        return np.maximum(squared, 0)


class ProductBounds(Bounds):
    """For quadratic metrics: one matrix product, in float32 unless told otherwise.

    Rounding moves an inner product of width w by less than ``w eps |u| |v|``. One
    more column subtracts that much, so the computed product is a true lower bound.
    """

    def __init__(self, expansion: Expansion, X: Array) -> None:
        self.expansion = expansion
        self.candidates = self.points(X)
        self.origin = self.candidates.mean(axis=0)
        # Both sides' columns get equal sizes, which makes |u| |v| a tight bound.
        sample = expansion.typical(self.candidates[:: max(1, len(X) // 128)])
        left, right = (
            np.abs(expansion.vectors(sample, self.origin, query=query)).mean(axis=0)
            for query in (True, False)
        )
        usable = (left > 0) & (right > 0)
        self.balance = np.ones(len(left))
        self.balance[usable] = np.sqrt(right[usable]) / np.sqrt(left[usable])
        self.size = float(np.linalg.norm(right / self.balance)) or 1.0
        self._stored: dict[Any, Array] = {}
        self._longest = float(self.stored(np.float32)[:, -1].max())
        self.fits_float32 = self._longest < 1e30

    def points(self, X: Array) -> Array:
        first, *others = row_blocks(len(X), 4 * X.shape[1])
        points = self.expansion.points(head := X[first])
        if not others:
            return points
        if points is head:
            # The metric takes rows as they are, and a copy could be large.
            return X
        out = np.empty((len(X), points.shape[1]))
        out[first] = points
        map_blocks(lambda r: np.copyto(out[r], self.expansion.points(X[r])), others)
        return out

    def stored(self, dtype: Any) -> Array:
        """Return the candidates' vectors, each followed by its length."""
        if dtype not in self._stored:
            out = np.empty((len(self.candidates), len(self.balance) + 1), dtype)

            def fill(rows: slice) -> None:
                points = self.candidates[rows]
                vectors = self.expansion.vectors(points, self.origin, query=False)
                vectors /= self.balance * self.size
                lengths = np.sqrt(row_dots(vectors, vectors))
                with np.errstate(over="ignore"):
                    out[rows, :-1] = _flush(vectors, lengths[:, None])
                    out[rows, -1] = lengths

            map_blocks(fill, row_blocks(len(out), 8 * out.shape[1]))
            self._stored[dtype] = out
        return self._stored[dtype]

    def probes(self, queries: Array, *, precise: bool) -> tuple[Array, Array]:
        dtype: Any = np.float32 if self.fits_float32 and not precise else np.float64
        vectors = (
            self.expansion.vectors(queries, self.origin, query=True) * self.balance
        )
        lengths = np.sqrt(row_dots(vectors, vectors))
        if not np.isfinite(lengths).all():
            raise ValueError("A row is so far from the rest that distances overflow.")
        lengths[lengths == 0] = 1
        out = np.empty((len(queries), vectors.shape[1] + 1), dtype)
        out[:, :-1] = _flush(vectors / lengths[:, None], 1.0)
        out[:, -1] = -(out.shape[1] + 4) * np.finfo(dtype).eps
        return out, lengths * self.size

    def tile(self, probes: Array, columns: slice | Index) -> Array:
        return probes @ self.stored(probes.dtype.type)[columns].T

    @cached_property
    def cells(self) -> CandidateGroups | None:
        return group_candidates(self.expansion, self.candidates)

    def slack(self, probes: Array) -> float:
        # A value is low by the allowance that `probes` subtracts, and rounding may
        # lower it by as much again.
        return -2 * float(probes[0, -1]) * self._longest

    def exact(self, queries: Array, left: Index, right: Index) -> Array:
        return self.expansion.paired_at(queries, self.candidates, left, right)


def _flush(vectors: Array, lengths: Array | float) -> Array:
    """Zero entries so small that their products would be slow subnormal numbers."""
    vectors[np.abs(vectors) < 1e-17 * lengths] = 0
    return vectors


def make_bounds(metric: Metric, X: Array) -> Bounds:
    """Return the fastest bounds that `metric` allows."""
    if isinstance(metric, QuadraticMetric):
        return ProductBounds(expansion_of(metric), X)
    return DirectBounds(metric, X)
