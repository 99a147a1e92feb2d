"""Turn partly labelled targets into integer codes."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data, Index, LabelArray, Mask

UNLABELED = -1


def as_labels(y: Data) -> LabelArray:
    """Return `y` as a vector, without casting gaps among strings to text."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind == "i":
        return np.ascontiguousarray(y)
    if isinstance(y, list | tuple):
        values = np.asarray(y)
        if values.dtype.kind == "U" and not all(isinstance(v, str) for v in y):
            values = np.asarray(y, dtype=object)
    elif hasattr(y, "isna") and np.any(y.isna()):
        # pandas would turn nullable integers with gaps into floats.
        values = y.to_numpy(dtype=object)
    else:
        values = np.asarray(y)
    return column_or_1d(values, warn=True)


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        # "nan" is what NumPy makes of NaN in an array of strings.
        return not value.strip() or value == "nan"
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _is_marker(value: Any, marker: Any) -> bool:
    if isinstance(marker, Real) and isinstance(value, str):
        return _number(value) == marker
    return bool(value == marker)


def marks_class(marker: Any, classes: LabelArray) -> bool:
    """Return whether the marker of unlabelled rows is itself one of `classes`."""
    return not _is_blank(marker) and any(
        _is_marker(c, marker) for c in classes.tolist()
    )


def labeled_mask(y: Data, unlabeled: Any = UNLABELED, *, strict: bool = False) -> Mask:
    """Return which rows of `y` carry a label.

    None, NaN, ``pandas.NA`` and blank strings never do. Nor does `unlabeled`,
    unless it is -1 and the only other value is a number: those are the two
    classes of a support vector machine. `strict` turns that exception off.
    """
    values = as_labels(y)
    if values.dtype.kind == "O":
        seen: dict[Any, int] = {}
        inverse = np.array([seen.setdefault(v, len(seen)) for v in values], np.intp)
        distinct = list(seen)
    else:
        unique, inverse = np.unique(values, return_inverse=True)
        distinct = unique.tolist()
    keep = np.array([not _is_blank(v) for v in distinct], dtype=bool)
    if not _is_blank(unlabeled):
        marked = keep.copy()
        marked[keep] = [
            _is_marker(distinct[i], unlabeled) for i in np.flatnonzero(keep)
        ]
        others = [_number(distinct[i]) for i in np.flatnonzero(keep & ~marked)]
        two_classes = unlabeled == -1 and len(others) == 1 and others[0] is not None
        if strict or not two_classes:
            keep &= ~marked
        elif marked.any() and others != [1]:
            warnings.warn(
                f"y holds only -1 and {others[0]:g}, so they are read as two classes. "
                "If -1 marks unlabelled rows, label a second class; if it is a class, "
                "pass unlabeled=None.",
                stacklevel=2,
            )
    return keep[inverse]


def plain_labels(known: LabelArray) -> LabelArray:
    """Give labels without gaps the type they would have had all along."""
    if known.dtype.kind != "O":
        return known
    is_text = [isinstance(v, str) for v in known]
    if all(is_text):
        return known
    if any(is_text):
        text, other = known[is_text.index(True)], known[is_text.index(False)]
        raise InputError(
            f"y mixes strings such as {text!r} with other values such as {other!r}. "
            "Use one type for the classes; if one of these marks unlabelled rows, "
            "pass it as `unlabeled`."
        )
    return np.array(known.tolist())


def encode_labels(y: Data, unlabeled: Any = UNLABELED) -> tuple[LabelArray, Index]:
    """Return the sorted classes, and each row's position in them or -1.

    Raises
    ------
    ValueError
        If there are fewer than two classes, or `y` is continuous.
    """
    values = as_labels(y)
    mask = labeled_mask(values, unlabeled)
    if not mask.any():
        raise InputError(
            f"y has no labels: all {len(values)} rows are unlabelled (missing, or "
            f"equal to unlabeled={unlabeled!r}). Label rows of at least two classes."
        )
    known = plain_labels(values[mask])
    if known.dtype.kind == "f" and np.isinf(known).any():
        raise InputError("y contains infinity, which is not a class label.")
    classes, inverse = np.unique(known, return_inverse=True)
    # scikit-learn warns of a regression target if most of its values are distinct,
    # as they are among few labels. Passing each class twice avoids that false alarm.
    check_classification_targets(np.tile(classes, 2))
    if len(classes) == 1:
        raise InputError(
            f"y has only one class, {classes.tolist()[0]!r}, among its {len(known)} "
            "labelled rows. Label rows of at least two classes."
        )
    codes = np.full(len(values), UNLABELED, dtype=np.intp)
    codes[mask] = inverse
    return classes, codes


def scorable(y: Data, classes: LabelArray, unlabeled: Any) -> tuple[Index, LabelArray]:
    """Return the rows of `y` to score a model of `classes` on, and their labels."""
    values = as_labels(y)
    marker = None if marks_class(unlabeled, classes) else unlabeled
    rows = np.flatnonzero(labeled_mask(values, marker, strict=True))
    if not len(rows):
        raise InputError(
            f"None of these {len(values)} rows has a label to score. In "
            "cross-validation, use nearkin.model_selection.PartlyLabeledKFold."
        )
    return rows, plain_labels(values[rows])


def keyed_by_class(values: Mapping[Any, Any], classes: LabelArray) -> dict[Any, Any]:
    """Return `values` with a class for each key that spells one, as "1" does 1.

    The keys of JSON and of a command line are always text.
    """
    spelled = {str(name): name for name in classes.tolist()}
    return {spelled.get(key, key): value for key, value in values.items()}


def tag_cells(Y: Data, n_rows: int) -> Array | None:
    """Return a column of numbers for each tag, with -1 for gaps; None for other `Y`."""
    try:
        if sparse.issparse(Y):
            Y = Y.toarray()
        if np.ndim(Y) != 2 or len(Y) != n_rows or not np.shape(Y)[1]:
            return None
        if hasattr(Y, "isna"):
            Y = Y.to_numpy(dtype=object, na_value=np.nan)
        return np.nan_to_num(np.asarray(Y, dtype=np.float32), nan=-1, posinf=np.inf)
    except (TypeError, ValueError):
        return None
