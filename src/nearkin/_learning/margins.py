"""LMNN's loss, which finds its own impostors as the factors change."""

import numpy as np

from nearkin._core.linalg import row_dots
from nearkin._core.types import Array, Index
from nearkin._geometry.quadratic import local_vectors
from nearkin._learning.terms import rounded_hinge
from nearkin._learning.tuples import MAX_TRIPLETS
from nearkin._search.factor_pairs import FactorPairs
from nearkin._search.impostors import euclidean_vectors, find_impostors

#: Up to this many rows, tracking every pair is cheaper than searching for some.
_TRACK_ALL = 200
#: Pairs are tracked up to this multiple of the squared radius at which they matter.
SLACK = 1.2


class LargeMarginLoss:
    """LMNN's objective as a function of factors, over a working set of pairs.

    It is ``(1 - push_weight) sum D_ij + push_weight sum hinge(1 + D_ij - D_il)``.
    Pairs are tracked rather than triplets, and each evaluation reduces the violated
    triplets to one weight a pair.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        Labelled rows.
    y : ndarray of shape (n_rows,)
        Their class codes.
    targets : ndarray of shape (n_pairs, 2)
        The pairs ``(i, j)``, from `target_pairs`.
    push_weight, smoothing, n_impostors
        As in :class:`~nearkin.LMNN`.
    per_class : bool, default=False
        Whether there is a factor for each class, which measures distances to it.
    batches : list of slice, default=None
        Runs of rows that seek impostors only among themselves. None is one run.

    Attributes
    ----------
    refresh : callable or None
        For `lbfgs`. None if every pair is tracked already.
    """

    def __init__(
        self,
        X: Array,
        y: Index,
        targets: Index,
        *,
        push_weight: float,
        smoothing: float,
        n_impostors: int | None = None,
        per_class: bool = False,
        batches: list[slice] | None = None,
    ) -> None:
        self.X, self.y, self.targets = X, y, targets
        self.batches = batches or [slice(0, len(X))]
        self.push_weight, self.smoothing = push_weight, smoothing
        self.groups = y if per_class else None
        self.limit = n_impostors or max(10, MAX_TRIPLETS // max(1, len(targets)))
        owners = targets[:, 0]
        self.ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        if len(X) <= min(_TRACK_ALL, self.limit) and len(self.batches) == 1:
            self._track(*np.nonzero(y[:, None] != y))
            self.refresh = None
        else:
            self._track(owners[:0], owners[:0])
            self.refresh = self._search

    def _track(self, rows: Index, impostors: Index) -> None:
        left = self.owners = np.concatenate([self.targets[:, 0], rows])
        right = np.concatenate([self.targets[:, 1], impostors])
        self.pairs = FactorPairs(self.X, left, right, self.groups)

    def _targets_of(self, batch: slice) -> Index:
        """Return the target pairs of a batch, counted from its first row."""
        ends = np.searchsorted(self.targets[:, 0], [batch.start, batch.stop])
        return self.targets[slice(*ends)] - batch.start

    def _radii(self, n_rows: int, owners: Index, to_targets: Array) -> Array:
        """Return the squared distance within which an impostor adds to the loss."""
        borders = np.full(n_rows, -1.0 - self.smoothing, to_targets.dtype)
        np.maximum.at(borders, owners, 1 + to_targets)
        return borders + self.smoothing / 2

    def _impostors(self, factors: Array, batch: slice) -> tuple[Index, Index]:
        X, y = self.X[batch], self.y[batch]
        if self.groups is None:
            queries, candidates = euclidean_vectors(X @ factors[0].T)
        else:
            classes = np.eye(len(factors))[y]
            queries, candidates = local_vectors(
                X, classes, factors.mT @ factors, "candidate"
            )
        i, j = self._targets_of(batch).T
        rows, impostors = find_impostors(
            queries,
            candidates,
            y,
            SLACK * self._radii(len(X), i, row_dots(queries[i], candidates[j])),
            limit=self.limit,
            accuracy=0.1,
            symmetric=self.groups is None,
        )
        return rows + batch.start, impostors + batch.start

    def _search(self, factors: Array) -> None:
        found = [self._impostors(factors, batch) for batch in self.batches]
        self._track(*map(np.concatenate, zip(*found, strict=True)))

    def value_and_gradient(self, factors: Array) -> tuple[float, Array]:
        """Return the value and the gradient over the tracked pairs."""
        Z = self.pairs.embed(factors)
        value, used, slopes = weigh_pairs(
            self.pairs.squared(Z),
            self.owners,
            self.ranks,
            len(self.X),
            self.push_weight,
            self.smoothing,
        )
        weights = np.zeros(len(self.owners))
        weights[used] = slopes
        return value, self.pairs.gradient(Z, weights)


def weigh_pairs(
    squared: Array,
    owners: Index,
    ranks: Index,
    n_rows: int,
    push: float,
    smoothing: float,
) -> tuple[float, Index, Array]:
    """Return the loss, the pairs that it depends on, and its slope in each of those.

    `squared` holds the distances from the rows `owners` to their targets, which have
    `ranks`, and then to their impostors.
    """
    n_targets = len(ranks)
    to_targets, places = squared[:n_targets], ranks * n_rows + owners[:n_targets]
    # This is 1 + D_ij by rank and row; a missing target's is out of reach.
    shape = (ranks.max(initial=0) + 1, n_rows)
    borders = np.full(shape, -1.0 - smoothing, squared.dtype)
    borders.ravel()[places] = 1 + to_targets
    radii = borders.max(axis=0) + smoothing / 2
    near = squared[n_targets:] < radii.take(owners[n_targets:])
    inside = n_targets + np.flatnonzero(near)
    rows, depths = owners.take(inside), squared.take(inside)
    loss, pushes, pulls = 0.0, np.zeros_like(depths), np.empty_like(borders)
    for rank, border in enumerate(borders):
        losses, slopes = rounded_hinge(border.take(rows) - depths, smoothing)
        loss += losses.sum(dtype=np.float64)
        pushes += slopes
        pulls[rank] = np.bincount(rows, slopes, n_rows)
    value = (1 - push) * to_targets.sum(dtype=np.float64) + push * loss
    weights = [1 - push + push * pulls.take(places), -push * pushes]
    used = np.concatenate([np.arange(n_targets), inside])
    return float(value), used, np.concatenate(weights, dtype=squared.dtype)
