"""Tell a classifier what only the encoder knows about an array.

A scikit-learn pipeline hands nothing but the array from one step to the next, so the
array itself carries a record of two things:

- Which rows had hardly a measurement before gaps were filled. Such a row is mostly
  column means, which can lie deep inside a class on no evidence.
- Whether its columns form blocks, such as embeddings, that are scaled and weighted
  already. Standardising each column would undo that. With the weights come the rows
  that the classes' names would be, if they were texts in the table.

The record also passes through the two ways in which scikit-learn repacks an array: the
stacking of a ``ColumnTransformer``, and the data frame of ``set_output``.
"""

import weakref
import zlib
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from nearkin._core.types import Array, Data, Index, Mask

#: A row with no evidence keeps this share of its probabilities. It is not zero, so
#: that its likeliest class is still the one that `predict` returns.
LEAST_TRUST = 1e-6

_Class = TypeVar("_Class", bound=type)
#: Where a transformer leaves its array, before scikit-learn makes a frame of it.
_handed_over: ContextVar[list[Array]] = ContextVar("handed_over")
#: For each such frame that is alive, by its identity: its checksum and its record.
_of_frames: dict[int, tuple[int, Array]] = {}
#: The same for the newest one, with its names. A ColumnTransformer copies it into a
#: wider frame, which is what the next step of the pipeline gets.
_newest: ContextVar[tuple[list[str], int, Array]] = ContextVar("newest")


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

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        if func is np.hstack or (func is np.concatenate and kwargs.get("axis") == 1):
            return _side_by_side(np.asarray(result), args[0]) if args else result
        return result

    def __reduce__(self) -> Any:
        return mark_blank, (np.asarray(self), self.blank, self.weighting)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def mark_blank(
    X: Array, blank: Mask | None, weighting: Weighting | None = None
) -> Array:
    """Return a view of `X` that carries this record."""
    rows = np.asarray(X).view(_RecordedRows)
    rows.blank, rows.weighting = blank, weighting
    return rows


def _among(record: Array, width: int, whole: int) -> Array:
    """Return the record of rows that have `whole` columns, `width` of them recorded."""
    blank = blank_rows(record) if 2 * width > whole else np.zeros(len(record), bool)
    return mark_blank(record, blank, weighting_of(record) if width == whole else None)


def _side_by_side(X: Array, parts: Sequence[Any]) -> Array:
    """Give stacked `parts` the record of the widest that has one."""
    marked = [part for part in parts if blank_rows(part) is not None]
    if not marked:
        return X
    widest = max(marked, key=lambda part: part.shape[1])
    return with_record(X, _among(widest, widest.shape[1], X.shape[1]))


def hand_over(X: Array) -> Array:
    """Return `X`, which a method of a class that is `keeping_record` will return."""
    _handed_over.get([]).append(X)
    return X


def _checksum(frame: Data) -> int:
    return zlib.crc32(np.ascontiguousarray(frame, dtype=float).data)


def _noting_frames(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def noting(*args: Any, **options: Any) -> Any:
        token = _handed_over.set(arrays := list[Array]())
        try:
            result = method(*args, **options)
        finally:
            _handed_over.reset(token)
        if arrays and not isinstance(result, np.ndarray):
            record = with_record(np.empty((len(result), 0)), arrays[-1])
            _of_frames[id(result)] = _checksum(result), record
            _newest.set((list(result.columns), *_of_frames[id(result)]))
            weakref.finalize(result, _of_frames.pop, id(result), None)
        return result

    return noting


def keeping_record(transformer: _Class) -> _Class:
    """Let the frames that a transformer returns after ``set_output`` have a record."""
    for name in ("transform", "fit_transform"):
        setattr(transformer, name, _noting_frames(getattr(transformer, name)))
    return transformer


def _frame_record(frame: Data) -> Array | None:
    """Return the record of a frame whose values are still those of the encoder."""
    if id(frame) in _of_frames:
        checksum, record = _of_frames[id(frame)]
        return record if _checksum(frame) == checksum else None
    if (newest := _newest.get(None)) is None or frame.shape[0] != len(newest[2]):
        return None
    names, checksum, record = newest
    for start, name in enumerate(frame.columns):
        if str(name).endswith(names[0]):
            part = np.asarray(frame)[:, start : start + len(names)]
            if np.can_cast(part.dtype, float) and _checksum(part) == checksum:
                return _among(record, len(names), len(frame.columns))
    return None


def _record(X: Data) -> _RecordedRows | None:
    rows = _frame_record(X) if hasattr(X, "columns") else X
    return rows if isinstance(rows, _RecordedRows) else None


def blank_rows(X: Data) -> Mask | None:
    """Return which rows were blank, or None if `X` carries no such record."""
    return getattr(_record(X), "blank", None)


def weighting_of(X: Data) -> Weighting | None:
    """Return the weights of the blocks of `X`, or None if it has no blocks."""
    return getattr(_record(X), "weighting", None)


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
