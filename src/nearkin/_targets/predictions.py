"""Each row's class, with its probability and its flag, from any classifier."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin._core.linalg import row_blocks
from nearkin._core.pipelines import last_step, prepared
from nearkin._core.record import blank_rows
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import take_rows
from nearkin._io.cells import as_text

#: Predictions below this confidence are counted as uncertain.
UNCERTAIN = 0.7
#: Rows are predicted this many at a time, so that progress can be shown.
BATCH_ROWS = 50_000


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

    @property
    def texts(self) -> pl.Series:
        """Each row's label as text, or null for an unreadable row."""
        names = as_text(pl.Series([*self.classes.tolist(), None]))
        return names.gather(np.where(self.unreadable, -1, self.codes))

    @property
    def _per_row(self) -> dict[str, Any]:
        """The fields that have an entry for each row."""
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {k: v for k, v in values.items() if isinstance(v, np.ndarray)}

    def __getitem__(self, rows: slice | Index | Mask) -> Self:
        return replace(self, **{k: v[rows] for k, v in self._per_row.items()})

    def distinct(self, names: tuple[str, ...]) -> tuple[tuple[str, ...], Index]:
        """Return the labels, with `classes` spelled as `names`, and each row's code."""
        return names, self.codes

    def has(self, code: int) -> Mask:
        """Return which rows have the one of `classes` at this position."""
        return self.codes == code

    def codes_in(self, row: int) -> list[int]:
        """Return the positions of the `classes` that a row has."""
        return [int(self.codes[row])]

    def sizes(self, rows: Index | Mask) -> Index:
        """Return how many of some rows have each of the `classes`."""
        return np.bincount(self.codes[rows], minlength=len(self.classes))

    def with_rows(self, rows: Index, part: "Predictions") -> Self:
        """Return the predictions with `part` in place of some of their rows."""
        result = self[np.arange(len(self.codes))]
        for name in self._per_row:
            getattr(result, name)[rows] = getattr(part, name)
        return result

    def with_given(self, rows: Index, coded: Index) -> Self:
        """Return the predictions with some rows certain to be of these classes."""
        certain = (coded[:, None] == np.arange(len(self.classes))).astype(float)
        given = np.ones(len(rows), bool)
        part = Predictions(self.classes, coded, certain, ~given, given, ~given)
        return self.with_rows(rows, part)

    def with_frozen(self, rows: Index, coded: Index, confidence: Array) -> Self:
        """Return the predictions with other labels for some rows, that are so sure."""
        result, lines = self[np.arange(len(self.codes))], np.arange(len(rows))
        others = result.probabilities[rows] + np.finfo(np.float32).tiny
        others[lines, coded] = 0
        others *= ((1 - confidence) / others.sum(axis=1).clip(min=1e-300))[:, None]
        others[lines, coded] = confidence
        result.codes[rows], result.probabilities[rows] = coded, others
        return result

    def followed_by(self, other: Self) -> Self:
        """Return the rows of both, which have the same classes."""
        pairs = self._per_row.items()
        both = {k: np.concatenate([v, getattr(other, k)]) for k, v in pairs}
        return replace(self, **both)

    def widened(self, classes: LabelArray, places: Index) -> Self:
        """Return the predictions over more `classes`; their own stand at `places`."""
        chances = np.zeros((len(self.codes), len(classes)))
        chances[:, places] = self.probabilities
        codes = places[self.codes]
        return replace(self, classes=classes, codes=codes, probabilities=chances)

    def scores(self, *, details: bool) -> list[pl.Series]:
        """Return the columns that follow the predicted labels beside a table."""
        confidence = pl.Series("confidence", self.confidence)
        columns = [confidence.set(pl.Series(self.unreadable), None)]
        if details:
            columns.append(pl.Series("unfamiliar", self.unfamiliar))
            pairs = zip(self.classes.tolist(), self.probabilities.T, strict=True)
            columns += [pl.Series(f"probability_{label}", p) for label, p in pairs]
        return columns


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
    for rows in row_blocks(n_rows, 1, BATCH_ROWS):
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
    return result.with_given(np.flatnonzero(given), codes[given])
