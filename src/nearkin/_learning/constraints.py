"""Supervision as indices of rows: pairs, and comparisons between pairs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data, Index, Mask
from nearkin._learning.tuples import target_triplets


def _row_indices(name: str, tuples: Data, width: int) -> Index:
    """Return the user's tuples as an array with a row for each."""
    wanted = f"{name} must hold {width} row numbers in each of at least one row"
    try:
        indices = np.asarray(tuples)
    except ValueError as error:
        raise InputError(f"{wanted}, but the rows differ in length.") from error
    if indices.shape[1:] != (width,) or not len(indices):
        raise InputError(f"{wanted}, but the shape is {indices.shape}.")
    if indices.dtype.kind not in "iu":
        raise InputError(f"{wanted}, as integers, but the type is {indices.dtype}.")
    indices = indices.astype(np.intp)
    if indices.min() < 0:
        raise InputError(f"{name} must count rows from 0, but hold {indices.min()}.")
    return indices


@dataclass(frozen=True, eq=False)
class Constraints:
    """Which rows should be near each other, and which pairs nearer than others.

    Build it with one of the ``from_`` methods. `pairs` goes to a `PairOperator`, and
    `near` and `far` to a `TripletHinge`.

    Attributes
    ----------
    pairs : ndarray of shape (n_pairs, 2)
        The two rows of each pair.
    near, far : ndarray of shape (n_comparisons,)
        Positions in `pairs`: each `near` pair should be shorter than its `far` pair.
        They are empty if only pairs were given.
    similar : ndarray of shape (n_pairs,)
        True for a pair to draw together, and False for one to push apart.

    Examples
    --------
    >>> from nearkin.parts import Constraints
    >>> told = Constraints.from_triplets([[0, 1, 5]])
    >>> told.pairs[told.near], told.pairs[told.far]
    (array([[0, 1]]), array([[0, 5]]))
    """

    pairs: Index
    near: Index
    far: Index
    similar: Mask

    @classmethod
    def from_pairs(cls, pairs: Data, similar: Data) -> Self:
        """Take pairs of row numbers, and whether the two rows of each are alike.

        `similar` holds True or 1 for alike, and False, 0 or -1 for different.
        """
        pairs, marks = _row_indices("pairs", pairs, 2), np.asarray(similar)
        if marks.shape != (len(pairs),) or not np.isin(marks, (1, 0, -1)).all():
            raise InputError(
                f"similar must have one entry for each of the {len(pairs)} pairs: "
                "True or 1 for alike, and False, 0 or -1 for different."
            )
        none = np.empty(0, np.intp)
        return cls(pairs, none, none, marks == 1)

    @classmethod
    def from_triplets(cls, triplets: Data) -> Self:
        """Take row numbers ``(i, j, k)``, where i is nearer to j than to k."""
        return cls.from_quadruplets(
            _row_indices("triplets", triplets, 3)[:, [0, 1, 0, 2]]
        )

    @classmethod
    def from_quadruplets(cls, quadruplets: Data) -> Self:
        """Take row numbers ``(i, j, k, l)``, where i is nearer to j than k is to l."""
        rows = _row_indices("quadruplets", quadruplets, 4)
        places = np.arange(2 * len(rows))
        near, far = np.split(places, 2)
        return cls(np.vstack([rows[:, :2], rows[:, 2:]]), near, far, places < len(rows))

    @classmethod
    def from_classes(
        cls, X: Array, y: Index, n_targets: int = 3, n_impostors: int | None = None
    ) -> Self:
        """Compare each row's nearest classmates with its nearest of other classes.

        The arguments are those of `target_triplets`.
        """
        pairs, near, far = target_triplets(X, y, n_targets, n_impostors)
        return cls(pairs, near, far, y[pairs[:, 0]] == y[pairs[:, 1]])

    def check_within(self, n_rows: int) -> None:
        """Raise unless a table of `n_rows` has every row that is named."""
        if self.pairs.max(initial=-1) >= n_rows:
            raise InputError(
                f"The constraints name row {self.pairs.max()}, counting from 0, but X "
                f"has only {n_rows} rows."
            )
