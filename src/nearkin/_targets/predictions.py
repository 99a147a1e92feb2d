"""Each row's class, with its probability and its flag, from any classifier."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from nearkin._core.linalg import row_blocks
from nearkin._core.pipelines import last_step, prepared
from nearkin._core.record import blank_rows
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import take_rows

#: Predictions below this confidence are counted as uncertain.
UNCERTAIN = 0.7
#: Rows are predicted this many at a time, so that progress can be shown.
_BATCH_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """A class for each row of a table.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The sorted classes.
    codes : ndarray of shape (n_rows,)
        The position in `classes` of each row's class.
    probabilities : ndarray of shape (n_rows, n_classes)
        A given label has probability one, and a blank row has equal ones.
    unfamiliar : ndarray of shape (n_rows,)
        Which predicted rows are unlike any labelled row, or are blank.
    given : ndarray of shape (n_rows,)
        Which rows have a given label.
    unreadable : ndarray of shape (n_rows,)
        Which rows have no class, since all they hold is a picture that cannot be read.
    """

    classes: LabelArray
    codes: Index
    probabilities: Array
    unfamiliar: Mask
    given: Mask
    unreadable: Mask

    @property
    def labels(self) -> LabelArray:
        """Each row's class, or None for an unreadable row."""
        labels = self.classes[self.codes]
        if self.unreadable.any():
            labels = labels.astype(object)
            labels[self.unreadable] = None
        return labels

    @property
    def confidence(self) -> Array:
        """The probability of each row's class."""
        return self.probabilities[np.arange(len(self.codes)), self.codes]

    def __getitem__(self, rows: slice | Index | Mask) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})


_PER_ROW = [field.name for field in fields(Predictions) if field.name != "classes"]


def replace_rows(whole: Predictions, rows: Index, part: Predictions) -> Predictions:
    """Return `whole` with `part` in place of some of its rows."""
    result = whole[np.arange(len(whole.codes))]
    for name in _PER_ROW:
        getattr(result, name)[rows] = getattr(part, name)
    return result


def with_given(result: Predictions, rows: Index, codes: Index) -> Predictions:
    """Return `result` with some rows certain to be of the classes at `codes`."""
    certain = (codes[:, None] == np.arange(len(result.classes))).astype(float)
    given = np.ones(len(rows), bool)
    part = Predictions(result.classes, codes, certain, ~given, given, ~given)
    return replace_rows(result, rows, part)


def stacked(first: Predictions, second: Predictions) -> Predictions:
    """Return the rows of both, which have the same classes."""
    both = {
        n: np.concatenate([getattr(first, n), getattr(second, n)]) for n in _PER_ROW
    }
    return replace(first, **both)


def widened(result: Predictions, classes: LabelArray, places: Index) -> Predictions:
    """Return `result` over more `classes`, among which its own stand at `places`."""
    chances = np.zeros((len(result.codes), len(classes)))
    chances[:, places] = result.probabilities
    codes = places[result.codes]
    return replace(result, classes=classes, codes=codes, probabilities=chances)


def _flagged(
    classes: LabelArray, codes: Index, probabilities: Array, unfamiliar: Mask, X: Data
) -> Predictions:
    """Flag the blank rows too, since not every classifier has flags of its own."""
    if (blank := blank_rows(X)) is not None:
        unfamiliar = unfamiliar | blank
    given = np.zeros(len(codes), bool)
    return Predictions(classes, codes, probabilities, unfamiliar, given, given.copy())


def predict_rows(
    model: Any, X: Data, progress: TaskProgress = no_progress
) -> Predictions:
    """Return the predictions of a fitted classifier or pipeline for new rows."""
    classifier, n_rows = last_step(model), np.shape(X)[0]
    X = prepared(model, X) if n_rows else X
    classes = classifier.classes_
    codes, unfamiliar = np.empty(n_rows, np.intp), np.zeros(n_rows, bool)
    probabilities = np.empty((n_rows, len(classes)))
    for rows in row_blocks(n_rows, 1, _BATCH_ROWS):
        progress("Predicting", rows.start, n_rows)
        batch = take_rows(X, np.arange(rows.start, rows.stop))
        probabilities[rows] = found = classifier.predict_proba(batch)
        codes[rows] = found.argmax(axis=1)
        tied = np.flatnonzero((found == found.max(axis=1)[:, None]).sum(axis=1) > 1)
        if len(tied):  # Only the classifier knows how it settles a tie.
            settled = classifier.predict(take_rows(batch, tied))
            codes[rows.start + tied] = np.searchsorted(classes, settled)
        if hasattr(classifier, "is_unfamiliar"):
            unfamiliar[rows] = classifier.is_unfamiliar(batch)
    return _flagged(classes, codes, probabilities, unfamiliar, X)


def fitted_rows(
    classifier: Any, X: Array, given: Mask, progress: TaskProgress = no_progress
) -> Predictions:
    """Return the predictions for the rows `X` that `classifier` was fitted on."""
    classes = classifier.classes_
    codes = np.searchsorted(classes, classifier.transduction_)
    if hasattr(classifier, "label_distributions_"):
        probabilities, flags = classifier.label_distributions_, classifier.unfamiliar_
        result = _flagged(classes, codes, probabilities, flags, X)
    else:
        result = replace(predict_rows(classifier, X, progress), codes=codes)
    return with_given(result, np.flatnonzero(given), codes[given])
