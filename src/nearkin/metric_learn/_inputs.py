"""Read rows, tuples and labels in the forms that metric-learn takes."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels, labeled_mask, plain_labels
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import take_rows
from nearkin.metric_learn.exceptions import PreprocessorError

#: The `stacklevel` at which a warning in a recipe's `_learn` points at the user's line.
FIT_CALLER = 5


def renamed(old: str, old_value: Any, new: str, new_value: Any) -> Any:
    """Return a parameter's value, with a warning if it came under its old name."""
    if isinstance(old_value, str) and old_value == "deprecated":
        return new_value
    warnings.warn(f"{old} is now called {new}.", FutureWarning, stacklevel=3)
    return old_value


def check_preprocessor(preprocessor: Any) -> None:
    """Raise unless `preprocessor` is None, a function or a table."""
    is_table = isinstance(preprocessor, list | tuple) or hasattr(preprocessor, "shape")
    if not (preprocessor is None or callable(preprocessor) or is_table):
        raise InputError(
            "preprocessor must be None, an array of rows, or a function from indices "
            f"to rows; got {preprocessor!r:.80}."
        )


def _as_array(data: Data) -> Any:
    try:
        return data if sparse.issparse(data) else np.asarray(data)
    except ValueError as error:
        raise InputError("The input's rows or tuples differ in length.") from error


def _looked_up(indices: Any, preprocessor: Any) -> Data:
    """Return the row for each of a vector of indices."""
    try:
        call = callable(preprocessor)
        rows = preprocessor(indices) if call else take_rows(preprocessor, indices)
    except Exception as error:
        raise PreprocessorError(error) from error
    if (shape := _as_array(rows).shape)[:-1] != indices.shape:
        raise InputError(
            f"The preprocessor must give one row for each of {len(indices)} indices, "
            f"but gave the shape {shape}."
        )
    return rows


def formed_rows(X: Data, preprocessor: Any) -> Data:
    """Return `X`, or the rows that it stands for if it is a vector of indices."""
    if preprocessor is not None and (indices := _as_array(X)).ndim == 1:
        return _looked_up(indices, preprocessor)
    return X


def read_tuples(tuples: Data, size: int, preprocessor: Any) -> tuple[Data, Index]:
    """Return unchecked rows, and each tuple as the positions of its `size` rows."""
    given = _as_array(tuples)
    indexed = given.ndim == 2 and preprocessor is not None
    if not (indexed or given.ndim == 3) or given.shape[1] != size or not given.size:
        raise InputError(
            f"Expected tuples of {size} rows, shaped (n_tuples, {size}, n_features), "
            f"or with a preprocessor as indices shaped (n_tuples, {size}). The shape "
            f"is {given.shape}."
        )
    if not indexed:
        rows = given.reshape(-1, given.shape[2])
        places = np.arange(len(rows))
    elif given.dtype.kind == "O":  # Such indices may have no order to sort them by.
        rows, places = _looked_up(given.ravel(), preprocessor), np.arange(given.size)
    else:
        indices, places = np.unique(given.ravel(), return_inverse=True)
        rows = _looked_up(indices, preprocessor)
    return rows, places.reshape(-1, size)


def distinct_rows(X: Array, tuples: Index) -> tuple[Array, Index]:
    """Keep each row that the tuples use once, and number the tuples again.

    The order depends on the values alone, so the same tuples give the same fit whether
    they came as rows or as indices.
    """
    used, places = np.unique(tuples.ravel(), return_inverse=True)
    rows = X[used]
    rows += 0.0  # Minus zero has other bytes than zero.
    # Sorting each row as one string of bytes is far quicker than unique(axis=0).
    keys = rows.view((np.void, rows.shape[1] * rows.itemsize)).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], inverse[places].reshape(tuples.shape)


def read_targets(y: Data, count: int, what: str = "rows") -> LabelArray:
    """Return `y` as a vector with an entry for each of `count` rows or pairs."""
    if y is None:
        raise InputError(
            "This learner requires y to be passed, but the target y is None."
        )
    values = as_labels(y)
    if len(values) != count:
        raise InputError(
            f"There are inconsistent numbers of samples: {count} {what} and "
            f"{len(values)} labels."
        )
    return values


def read_similar(y: Data, n_pairs: int) -> Mask:
    """Return which pairs are marked as alike."""
    marks = read_targets(y, n_pairs, "pairs")
    if len(wrong := marks[(marks != 1) & (marks != -1)]):
        raise InputError(
            "y must be 1 for a pair that is alike and -1 for one that is not, but it "
            f"holds {wrong.tolist()[0]!r}."
        )
    return marks == 1


def known_labels(labels: LabelArray, *, negative_is_unknown: bool) -> Mask:
    """Return which rows have a label. Blanks and the text ``"-1"`` are none.

    Labels that are all -1 or 1 are always two classes.
    """
    known = labeled_mask(labels, "-1")
    values = plain_labels(labels[known])
    is_number = values.dtype.kind in "if"
    if negative_is_unknown and is_number and np.unique(values).tolist() != [-1, 1]:
        known[known] = values >= 0
    return known
