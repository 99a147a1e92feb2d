"""Tell a classifier which rows had hardly a measurement before gaps were filled.

Such a row is mostly column means, which can lie deep inside a class on no evidence.
Only the encoder knows which rows these are, and a scikit-learn pipeline hands nothing
but the array from one step to the next. So the array itself carries the record.
"""

from typing import Any

import numpy as np

from nearkin._core.types import Array, Data, Mask

#: A row with no evidence keeps this share of its probabilities. It is not zero, so
#: that its likeliest class is still the one that `predict` returns.
LEAST_TRUST = 1e-6


class _FilledRows(np.ndarray):
    """An ordinary array that also knows which of its rows were blank.

    Choosing rows keeps the record. Anything else that makes or changes the values
    drops it, since it might no longer be true.
    """

    blank: Mask | None = None

    def __getitem__(self, key: Any) -> Any:
        values = np.asarray(self)[key]
        rows, *columns = key if isinstance(key, tuple) and key else (key,)
        whole = all(
            part is ... or (isinstance(part, slice) and part == slice(None))
            for part in columns
        )
        if self.blank is None or not whole or np.shape(values)[1:] != self.shape[1:]:
            return values
        return mark_blank(values, self.blank[rows])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.blank = None
        super().__setitem__(key, value)

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False
    ) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return mark_blank, (np.asarray(self), self.blank)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def mark_blank(X: Array, blank: Mask | None) -> Array:
    """Return a view of `X` from which `blank_rows` gets `blank` back."""
    rows = X.view(_FilledRows)
    rows.blank = blank
    return rows


def blank_rows(X: Data) -> Mask | None:
    """Return which rows were blank, or None if `X` carries no such record."""
    return X.blank if isinstance(X, _FilledRows) else None


def doubt_blank_rows(probabilities: Array, X: Data) -> Array:
    """Make the classes of the blank rows of `X` equally likely, in place."""
    if (blank := blank_rows(X)) is not None:
        probabilities[blank] *= LEAST_TRUST
        probabilities[blank] += (1 - LEAST_TRUST) / probabilities.shape[1]
    return probabilities
