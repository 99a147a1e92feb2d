"""Tell a classifier what only the encoder knows about an array.

A scikit-learn pipeline hands nothing but the array from one step to the next, so the
array itself carries a record of two things:

- Which rows had hardly a measurement before gaps were filled. Such a row is mostly
  column means, which can lie deep inside a class on no evidence.
- Whether its columns form blocks, such as embeddings, that are scaled and weighted
  already. Standardising each column would undo that. With the weights come the rows
  that the classes' names would be, if they were texts in the table.
"""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from nearkin._core.types import Array, Data, Index, Mask

#: A row with no evidence keeps this share of its probabilities. It is not zero, so
#: that its likeliest class is still the one that `predict` returns.
LEAST_TRUST = 1e-6


class Weighting(Protocol):
    """The weights that an array's columns were given."""

    def relearned(self, X: Array, codes: Index) -> tuple[Array, Self]:
        """Return `X` with the weights that the labels `codes` would have given."""

    def rows_named(self, classes: Sequence[Any]) -> Array:
        """Return a row for each class's name, with NaN where that says nothing."""

    def by_code(self, classes: Sequence[Any]) -> Self:
        """Return the same weights, with each name under its position in `classes`."""


class _RecordedRows(np.ndarray):
    """An ordinary array that also holds the record.

    Choosing rows keeps the record. Anything else that makes or changes the values
    drops it, since it might no longer be true.
    """

    blank: Mask | None = None
    weighting: Weighting | None = None

    def __getitem__(self, key: Any) -> Any:
        values = np.asarray(self)[key]
        rows, *columns = key if isinstance(key, tuple) and key else (key,)
        whole = all(
            part is ... or (isinstance(part, slice) and part == slice(None))
            for part in columns
        )
        if self.blank is None or not whole or np.shape(values)[1:] != self.shape[1:]:
            return values
        return mark_blank(values, self.blank[rows], self.weighting)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.blank = self.weighting = None
        super().__setitem__(key, value)

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False
    ) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return mark_blank, (np.asarray(self), self.blank, self.weighting)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def mark_blank(
    X: Array, blank: Mask | None, weighting: Weighting | None = None
) -> Array:
    """Return a view of `X` that carries this record."""
    rows = X.view(_RecordedRows)
    rows.blank, rows.weighting = blank, weighting
    return rows


def blank_rows(X: Data) -> Mask | None:
    """Return which rows were blank, or None if `X` carries no such record."""
    return X.blank if isinstance(X, _RecordedRows) else None


def weighting_of(X: Data) -> Weighting | None:
    """Return the weights of the blocks of `X`, or None if it has no blocks."""
    return X.weighting if isinstance(X, _RecordedRows) else None


def with_record(X: Array, source: Data) -> Array:
    """Return `X`, a checked copy of `source`, with the record that `source` has."""
    blank = blank_rows(source)
    return X if blank is None else mark_blank(X, blank, weighting_of(source))


def is_scaled(X: Data) -> bool:
    """Return whether the columns of `X` must keep their relative sizes."""
    return weighting_of(X) is not None


def for_labels(X: Array, codes: Index) -> Array:
    """Return `X` as its encoder would have given it, had it seen only these labels.

    Whoever holds labels out must call this, or the weights give those labels away.
    """
    weighting = weighting_of(X)
    if weighting is None:
        return X
    rows, weighting = weighting.relearned(np.asarray(X), codes)
    return mark_blank(rows, blank_rows(X), weighting)


def for_codes(X: Array, classes: Sequence[Any]) -> Array:
    """Return `X` for fits that get positions in `classes` as their labels."""
    if (weighting := weighting_of(X)) is None:
        return X
    return mark_blank(X, blank_rows(X), weighting.by_code(classes))


def doubt_blank_rows(probabilities: Array, X: Data) -> Array:
    """Make the classes of the blank rows of `X` equally likely, in place."""
    if (blank := blank_rows(X)) is not None:
        probabilities[blank] *= LEAST_TRUST
        probabilities[blank] += (1 - LEAST_TRUST) / probabilities.shape[1]
    return probabilities
