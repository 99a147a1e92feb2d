"""Find given labels that the other rows contradict."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_consistent_length

from nearkin._core.folds import n_testable
from nearkin._core.labels import UNLABELED, encode_labels
from nearkin._core.pipelines import earlier_steps, last_step
from nearkin._core.record import for_labels, with_record
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._core.validation import check_rows
from nearkin._fewlabel.class_weights import weights_of
from nearkin._fewlabel.classifier import FewLabelClassifier
from nearkin.model_selection import PartlyLabeledKFold

#: A label is suspect if the other classes are, on average, this many times as likely.
#: If one label in five were a slip to a random class, it would then more likely be one
#: than not. ``python -m benchmarks.trust suspects`` measures it.
_ODDS = 4.0
_N_FOLDS = 5


def taking_codes(classifier: Any, classes: LabelArray) -> Any:
    """Return an unfitted copy whose labels are positions in `classes`, or -1."""
    copy = clone(classifier)
    copy.unlabeled = UNLABELED
    if isinstance(weights := getattr(copy, "class_weight", None), Mapping):
        copy.class_weight = dict(enumerate(weights_of(classes, weights)))
    return copy


def held_out_probabilities(
    model: Any,
    X: Array,
    codes: Index,
    folds: Sequence[Index],
    *,
    usable: Index | None = None,
    keep_unlabeled: bool = False,
    after_fold: Callable[[], None] = lambda: None,
) -> Array:
    """Return each fold's class probabilities from a fit that did not see its labels.

    Parameters
    ----------
    model : classifier
        It is cloned for each fold, and must take -1 for unlabelled if it gets any.
    X, codes : ndarray
        The rows, and their class codes from 0, with -1 for unlabelled rows.
    folds : sequence of ndarray
        The positions of the rows to hold out, for each fit.
    usable : ndarray, default=None
        The positions of the rows that a fit may learn from. None means all.
    keep_unlabeled : bool, default=False
        Whether held-out rows stay in the fit as unlabelled ones. That tests the
        labelling of this table; leaving them out tests the prediction of new rows.
    after_fold : callable
        Called after each fit.

    Returns
    -------
    ndarray of shape (n_held_out, n_classes)
        A row for each of ``np.concatenate(folds)``. A class that a fold left without
        labels has probability zero.
    """
    rows = np.arange(len(codes)) if usable is None else np.sort(usable)
    parts = []
    for test in folds:
        hidden = codes.copy()
        hidden[test] = UNLABELED
        train = rows if keep_unlabeled else np.setdiff1d(rows, test)
        weighted = for_labels(X, hidden)
        fitted = clone(model).fit(weighted[train], hidden[train])
        parts.append(np.zeros((len(test), codes.max() + 1)))
        parts[-1][:, fitted.classes_] = fitted.predict_proba(weighted[test])
        after_fold()
    return np.vstack(parts)


def contradicted(probabilities: Array, codes: Index) -> Index:
    """Return which held-out rows' labels are very unlikely, the worst first.

    That another class is likelier is not enough: with many classes and few labels, it
    is so for half of the right labels.
    """
    support = probabilities[np.arange(len(codes)), codes]
    others = (1 - support) / (probabilities.shape[1] - 1)
    found = np.flatnonzero(others > _ODDS * support)
    return found[np.argsort(support[found], kind="stable")]


def suspect_labels(
    X: Data, y: Data, *, model: Any = None, unlabeled: Any = -1
) -> Index:
    """Return the labelled rows whose label looks wrong, the worst first.

    A fifth of the labels is hidden at a time. A label is suspect if it is then under a
    quarter as likely as the average other class. The only label of a class cannot be
    checked.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Labelled and unlabelled rows.
    y : array-like of shape (n_rows,)
        Classes, with `unlabeled`, None or NaN for rows that have none.
    model : classifier or pipeline, default=None
        The nearkin classifier to fit copies of. None is `FewLabelClassifier`. After a
        :class:`~nearkin.tables.TableEncoder`, `X` may be a raw data frame.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row.

    Returns
    -------
    ndarray of shape (n_suspects,)
        Positions in `X`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import suspect_labels
    >>> X, y = load_wine(return_X_y=True)
    >>> y[10] = 2
    >>> int(suspect_labels(X, y)[0])
    10
    """
    classifier = FewLabelClassifier() if model is None else last_step(model)
    if not hasattr(classifier, "unlabeled"):
        raise TypeError(
            "model must be a nearkin classifier, or a pipeline that ends in one; got "
            f"{classifier!r}."
        )
    if (steps := earlier_steps(model)) is not None:
        # Fitted without the labels, these steps cannot give the hidden ones away.
        X = clone(steps).fit_transform(X)
    X = with_record(check_rows(X), X)
    classes, codes = encode_labels(y, unlabeled)
    check_consistent_length(X, codes)
    n_folds = min(_N_FOLDS, n_testable(codes))
    if not n_folds:
        return np.empty(0, np.intp)
    folds = [test for _, test in PartlyLabeledKFold(n_folds).split(X, codes)]
    probabilities = held_out_probabilities(
        taking_codes(classifier, classes), X, codes, folds, keep_unlabeled=True
    )
    tested = np.concatenate(folds)
    return tested[contradicted(probabilities, codes[tested])]
