"""Let a classifier learn from its classes' names, as one more labelled text each."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from nearkin._core.labels import encode_labels
from nearkin._core.record import blank_rows, mark_blank, weighting_of
from nearkin._core.types import Array, Data, Index

_Fit = TypeVar("_Fit", bound=Callable[..., Any])

#: The names are used if they beat chance by so many standard errors.
_LEAST_EVIDENCE = 1.5
#: The fitted attributes that have an entry for each row.
_PER_ROW = ("transduction_", "label_distributions_", "novelty_", "unfamiliar_")


def likeness(X: Array, named: Array) -> Array:
    """Return how much each row is like each name, against the other rows and names."""
    products = (X - X.mean(axis=0)) @ np.nan_to_num(named).T
    products /= np.where((spread := products.std(axis=0)) > 0, spread, 1)
    return products - products.mean(axis=1, keepdims=True)


def _names_fit(X: Array, codes: Index, named: Array) -> bool:
    """Return whether labelled rows are more like their class's name than the others."""
    scores = likeness(X, named)
    own = scores[np.arange(len(X)), codes]
    return bool(own.sum() > _LEAST_EVIDENCE * np.sqrt(scores.var(axis=1).sum()))


def _rows_for_names(X: Array, codes: Index, named: Array) -> tuple[Array, Index]:
    """Return the rows to add and their codes; a class's mean fills their gaps."""
    usable = np.flatnonzero(~np.isnan(named).all(axis=1))
    known = codes >= 0
    if not (len(usable) and _names_fit(X[known], codes[known], named)):
        return named[:0], usable[:0]
    means = np.array([X[codes == code].mean(axis=0) for code in usable])
    return np.where(np.isnan(named[usable]), means, named[usable]), usable


def learning_from_names(fit: _Fit) -> _Fit:
    """Add the names that the record of `X` holds to a fit, if the labels agree."""

    @wraps(fit)
    def with_names(self: Any, X: Data, y: Data) -> Any:
        weighting, blank = weighting_of(X), blank_rows(X)
        if weighting is None or blank is None or np.shape(y) != (len(X),):
            return fit(self, X, y)
        classes, codes = encode_labels(y, self.unlabeled)
        named = weighting.rows_named(classes.tolist())
        rows, added = _rows_for_names(np.asarray(X), codes, named)
        if not len(added):
            return fit(self, X, y)
        labels = np.array([*classes.tolist(), None], object)[np.append(codes, added)]
        blank = np.append(blank, np.zeros(len(added), bool))
        fit(self, mark_blank(np.vstack([X, rows]), blank, weighting), labels)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(X.columns, dtype=object)
        for name in _PER_ROW:
            setattr(self, name, getattr(self, name)[: len(X)])
        return self

    return cast(_Fit, with_names)
