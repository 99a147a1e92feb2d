"""Adjust a glued metric so that each labelled row's near rows are its classmates.

The smooth loss pushes away all rows of other classes alike, so it sees little more than
the classes' moments. This stage looks at which rows are in fact near. See
``docs/mathematics.md``.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin._core.linalg import matrix_function, row_blocks, row_dots, symmetrize
from nearkin._core.threads import map_blocks, thread_pool, thread_shares
from nearkin._core.types import Array, Index
from nearkin._geometry.expansions import local_vectors
from nearkin._geometry.quadratic import LocalMetric
from nearkin._learning.anchor import first_rows
from nearkin._learning.choosing import has_few_labels


class Adjustment(NamedTuple):
    """The four ways in which the matrices may change; all zero is no change."""

    #: The logarithm of a weight for each of the user's columns.
    columns: Array
    #: A linear map that is added to the identity in all regions.
    shared: Array
    #: One more such map for each region.
    local: Array
    #: The logarithm of a scale for each region.
    scales: Array


# These constants were tuned on `DEVELOPMENT` and `DEVELOPED_ON` in benchmarks/glued.py.

#: The prior standard deviation of an entry of each part of an `Adjustment`.
_DEVIATIONS = (0.7, 0.15, 0.25, 0.45)
#: A row's first and sixth nearest rows start this far apart in squared distance.
_GAP, _GAP_RANK = 0.25, 5
#: Added to each row's chance of a classmate, so that a wrong label has a bounded loss.
_FLOOR = 0.05
#: More steps lower the objective, but not the error on other rows.
_N_STEPS = 10
#: With fewer labels in a mean class, refining fits their noise.
_MIN_PER_CLASS = 8
#: The default freedom rises from about a half to one at so many labels in a mean class.
_AMPLE_PER_CLASS = 50

#: Entries of an `Adjustment` stay within this, so that no trial step can overflow.
_MAX_ENTRY = 5.0
#: The loss compares all pairs of at most about this many labelled rows.
_MAX_ROWS = 2000
#: The gap is measured around this many of them.
_GAP_ROWS = 300
#: Regions get maps of their own only while those have at most this many entries.
_MAX_LOCAL_ENTRIES = 10**6
#: Rows in a block of pairs: enough for a fast product, and few enough for the cache.
_BLOCK_ROWS = 96
#: Rows in one thread's task. It is fixed, so rounding does not depend on the threads.
_SHARE_ROWS = 5 * _BLOCK_ROWS
#: Float32 is used above this many rows, if their squared norms start below the next.
_SINGLE_ABOVE, _SINGLE_LIMIT = 800, 1e3
#: Subnormal numbers would slow the products. So logits are raised to the first of
#: these, and weights in a region below the second are dropped.
_LOWEST_LOGIT, _LOWEST_WEIGHT = -25.0, 1e-12


@dataclass(frozen=True, eq=False)
class GluedNeighborLoss:
    """``-sum_i log(floor + p_i)``, for the chance ``p_i`` of picking a classmate.

    Row ``i`` picks row ``j`` with the softmax of ``-D_ij`` over ``j != i``.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        Labelled rows, near the origin. Their type sets the precision.
    y : ndarray of shape (n_rows,)
        Their class codes.
    weights : ndarray of shape (n_rows, n_regions)
        Each row's weight in each region.
    floor : float
        Bounds the loss of a row that lies among another class.
    """

    X: Array
    y: Index
    weights: Array
    floor: float

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        X, weights, (n, d) = self.X, self.weights, self.X.shape
        shares = list(row_blocks(n, 1, _SHARE_ROWS))
        matrices = matrices.astype(X.dtype)
        vectors = map_blocks(
            lambda rows: local_vectors(X[rows], weights[rows], matrices, "both"), shares
        )
        left, right = (
            np.concatenate(side, dtype=X.dtype) for side in zip(*vectors, strict=True)
        )
        columns = np.column_stack([X, weights, np.ones(n, X.dtype)])

        def pair_sums(share: slice) -> tuple[float, Array]:
            """Return the share's loss, and ``(G + G') @ columns`` for its slopes G."""
            value, sums = 0.0, np.zeros_like(columns)
            for first in range(share.start, share.stop, _BLOCK_ROWS):
                rows = slice(first, min(first + _BLOCK_ROWS, share.stop))
                losses, slopes = self._slopes(-left[rows] @ right.T, rows)
                value += losses
                sums[rows] += slopes @ columns
                sums += slopes.T @ columns[rows]
            return value, sums

        values, partial_sums = zip(*map_blocks(pair_sums, shares), strict=True)
        sums = np.sum(partial_sums, axis=0) / 2
        # As in `pair_scatter`, no outer product of a pair is formed.
        degrees = (weights * sums[:, -1:] + sums[:, d:-1]) / 2
        partners, gradient = sums[:, :d].copy(), np.empty_like(matrices)

        def scatter(regions: slice) -> None:
            for c in range(regions.start, regions.stop):
                steps = degrees[:, c, None] * X - weights[:, c, None] * partners
                gradient[c] = X.T @ steps

        map_blocks(scatter, thread_shares(len(matrices), n * d * d))
        return sum(values), (gradient + gradient.mT).astype(np.float64)

    def _slopes(self, logits: Array, rows: slice) -> tuple[float, Array]:
        """Return the loss of some rows, and its derivatives by their distances."""
        np.fill_diagonal(logits[:, rows], -np.inf)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(logits, _LOWEST_LOGIT, out=logits), out=logits)
        own = odds * (self.y[rows, None] == self.y)
        mass = odds.sum(axis=1, keepdims=True)
        chances = own.sum(axis=1, keepdims=True) / mass
        # A pair weighs p_ij (same_ij - p_i) / (floor + p_i).
        odds *= chances
        own -= odds
        own *= 1 / (mass * (self.floor + chances))
        return -float(np.log(self.floor + chances, dtype=float).sum()), own


class Refinement:
    """The loss plus a Gaussian prior, as a function of a standardised `Adjustment`.

    Region ``c`` has the factor ``exp(scales_c) (I + shared + local_c) roots_c T``,
    where ``T`` multiplies the user's columns by ``exp(columns)``.
    """

    def __init__(
        self, loss: GluedNeighborLoss, roots: Array, basis: Array | None, freedom: float
    ) -> None:
        self.loss, self.roots, self.basis = loss, roots, basis
        n_regions, d, _ = roots.shape
        n_local = n_regions if roots.size <= _MAX_LOCAL_ENTRIES else 1
        n_columns = d if basis is None else len(basis)
        self.shapes = (n_columns,), (d, d), (n_local, d, d), (n_regions, 1, 1)
        sizes = [np.prod(shape) for shape in self.shapes]
        self.cuts = np.cumsum(sizes)[:-1]
        self.deviations = freedom * np.repeat(_DEVIATIONS, sizes)

    def _adjustment(self, point: Array) -> Adjustment:
        entries = np.clip(self.deviations * point, -_MAX_ENTRY, _MAX_ENTRY)
        return Adjustment(*map(np.reshape, np.split(entries, self.cuts), self.shapes))

    def _halves(self, change: Adjustment) -> tuple[Array, Array]:
        """Return the two stacks whose products are the factors."""
        weights = np.exp(change.columns)
        if self.basis is None:
            inner = self.roots * weights
        else:
            inner = self.roots @ ((self.basis.T * weights) @ self.basis)
        maps = np.eye(len(change.shared)) + change.shared + change.local
        return np.exp(change.scales) * maps, inner

    def matrices(self, point: Array) -> Array:
        """Return each region's adjusted matrix."""
        factors = np.matmul(*self._halves(self._adjustment(point)))
        return symmetrize(factors.mT @ factors)

    def value_and_gradient(self, point: Array) -> tuple[float, Array]:
        """Return the value, and the gradient with respect to `point`."""
        change = self._adjustment(point)
        outer, inner = self._halves(change)
        factors = outer @ inner
        value, by_matrices = self.loss.value_and_gradient(factors.mT @ factors)
        by_factors = 2 * factors @ by_matrices
        by_maps = np.exp(change.scales) * (by_factors @ inner.mT)
        by_weighting = ((outer @ self.roots).mT @ by_factors).sum(axis=0)
        if self.basis is None:
            by_weights = by_weighting.diagonal()
        else:
            by_weights = row_dots(self.basis @ by_weighting, self.basis)
        by_shared = by_maps.sum(axis=0)
        slopes = Adjustment(
            np.exp(change.columns) * by_weights,
            by_shared,
            by_maps if len(change.local) > 1 else by_shared,
            (by_factors * factors).sum(axis=(1, 2)),
        )
        gradient = self.deviations * np.concatenate(slopes, axis=None)
        gradient[np.abs(self.deviations * point) > _MAX_ENTRY] = 0
        return value + float(point @ point) / 2, gradient + point


def default_freedom(y: Index) -> float:
    """Return how much freedom so many labels can bear."""
    per_class = np.count_nonzero(y >= 0) / int(y.max() + 1)
    if per_class < _MIN_PER_CLASS or has_few_labels(y):
        return 0.0
    return min(1.0, (1 + float(per_class) / _AMPLE_PER_CLASS) / 2)


def _typical_gap(metric: LocalMetric, X: Array) -> float:
    """Return how far a row's nearest rows lie apart, or 0 if that is only rounding."""
    squared = metric.squared_pairwise(X[:_GAP_ROWS], X)
    # The first place is the row's own.
    last = min(1 + _GAP_RANK, len(X) - 1)
    nearest = np.sort(np.partition(squared, last, axis=1)[:, : last + 1], axis=1)
    gaps = nearest[:, last] - nearest[:, 1]
    # Outliers would dominate a plain mean, and duplicates a median.
    gap = float(np.minimum(gaps, np.quantile(gaps, 0.9)).mean())
    return gap if gap > 1e-9 * squared.mean() else 0.0


def _largest_square(X: Array, roots: Array) -> float:
    return max(np.square(X @ root).sum(axis=1).max() for root in roots)


def refine_metric(
    metric: LocalMetric,
    X: Array,
    y: Index,
    freedom: float | None = None,
    *,
    basis: Array | None = None,
) -> LocalMetric:
    """Return `metric` with its matrices adjusted to the nearest labelled rows.

    Parameters
    ----------
    metric : LocalMetric
        A glued metric on the coordinates of `X`. Its regions are kept.
    X : ndarray of shape (n_rows, n_dims)
        Centred and shuffled rows.
    y : ndarray of shape (n_rows,)
        Class codes from 0, and -1 for unlabelled rows, which are ignored.
    freedom : float, default=None
        Multiplies the prior's standard deviations. At 0, nothing changes. None
        follows the number of labels, as `refinement` does in :class:`~nearkin.PULLMS`.
    basis : ndarray of shape (n_features, n_dims), default=None
        The axes of the coordinates, if those are not the user's columns.
    """
    used = first_rows(y, _MAX_ROWS, 0)
    X, y = X[used], y[used]
    freedom = default_freedom(y) if freedom is None else freedom
    if freedom == 0:
        return metric
    from scipy.optimize import minimize

    with thread_pool():
        if (gap := _typical_gap(metric, X)) == 0:
            return metric
        unit = gap / _GAP
        roots = matrix_function(metric.matrices / unit, lambda v: np.sqrt(v.clip(0)))
        weights = metric.partition.weights(X)
        weights = weights * (weights > _LOWEST_WEIGHT)
        if len(X) > _SINGLE_ABOVE and _largest_square(X, roots) < _SINGLE_LIMIT:
            X, weights = X.astype(np.float32), weights.astype(np.float32)
        loss = GluedNeighborLoss(X, y, weights, _FLOOR)
        problem = Refinement(loss, roots, basis, freedom)
        found = minimize(
            problem.value_and_gradient,
            np.zeros_like(problem.deviations),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _N_STEPS, "maxcor": 6},
        )
        return replace(metric, matrices=unit * problem.matrices(found.x))
