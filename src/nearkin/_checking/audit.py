"""Measure how far predictions can be trusted, from a random sample of answers."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from nearkin._checking.certification import certified_threshold, rows_needed
from nearkin._checking.counts import class_count
from nearkin._checking.intervals import Estimate
from nearkin._core.errors import InputError
from nearkin._core.labels import (
    UNLABELED,
    as_labels,
    labeled_mask,
    marks_class,
    plain_labels,
)
from nearkin._core.pipelines import last_step
from nearkin._core.types import Data, Index, LabelArray, Mask
from nearkin._core.validation import check_number
from nearkin._core.wording import count, listed
from nearkin._targets.predictions import Predictions, predict_rows, with_given

#: Unless asked otherwise, this share of the accepted rows must be right.
DEFAULT_ACCEPT = 0.95


@dataclass(frozen=True, eq=False)
class Audit:
    """What `audit` found. Printing it gives a summary.

    Each estimate has a `value`, and the ends `low` and `high` of its 95% interval.

    Attributes
    ----------
    accuracy : estimate
        The share of the unlabelled rows that are predicted rightly.
    counts : dict of class to estimate
        How many of all the rows, labelled ones included, are of each class.
    accepted : ndarray of shape (n_rows,)
        Which predicted rows are certified: with 95% certainty, at least the share
        `accept` of them is right. Labelled and unfamiliar rows are not among them.
    accept : float
        The share that was asked for.
    threshold : float or None
        The lowest confidence that is accepted, or None if no row is.
    n_audited : int
        The number of answers.
    n_more : int or None
        If no row is accepted, about how many more answers would change that. None if
        rows are accepted, or if more answers would not help.
    warnings : tuple of str
        Why the results may not hold.
    """

    accuracy: Estimate
    counts: dict[Any, Estimate]
    accepted: Mask
    accept: float
    threshold: float | None
    n_audited: int
    n_more: int | None
    warnings: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """A sentence on the accepted rows, or on what would get some accepted."""
        asked = f"{100 * self.accept:g}%"
        if self.threshold is not None:
            return (
                f"Accepted {count(int(self.accepted.sum()), 'row')}, audited ones "
                f"included, with confidence from {self.threshold:.1%}: with 95% "
                f"certainty, at least {asked} of them are right."
            )
        start = f"No rows can be certified as {asked} right"
        if self.n_more is not None:
            more = count(self.n_more, "more row")
            return f"{start} from so small a sample. Audit about {more}."
        return (
            f"{start}, and a larger audit is unlikely to change that. Label more rows, "
            "or ask for less."
        )

    def __str__(self) -> str:
        lines = [f"Accuracy on {self.n_audited:,} audited rows: {self.accuracy:.1%}."]
        lines += [f"  {label}: {n:,.0f} rows" for label, n in self.counts.items()]
        return "\n".join([*lines, self.verdict])


def check_accept(accept: float) -> None:
    """Raise unless `accept` is a share that a sample can certify."""
    check_number("accept", accept, 0, 1, strict=True)
    if accept == 1:
        raise InputError("No sample can show that every row is right; lower `accept`.")


def audit_predictions(
    result: Predictions, rows: Index, answers: LabelArray, accept: float, n_skipped: int
) -> Audit:
    """Audit `result`, given the answers for `rows`, and how many others got none."""
    check_accept(accept)
    if not len(rows):
        raise InputError("The audit has no answers. Type each drawn row's class first.")
    predicted = result[~result.given]
    sample = (np.cumsum(~result.given) - 1)[rows]
    answers, classes = np.asarray(answers, dtype=object), result.classes.tolist()
    right = answers == predicted.labels[sample].astype(object)
    exact = stats.binomtest(int(right.sum()), len(right)).proportion_ci(method="exact")
    # A large sample could hide the mistakes among a few unfamiliar rows.
    confidence = np.where(result.unfamiliar | result.given, 0, result.confidence)
    candidates = confidence[~result.given]
    threshold = certified_threshold(candidates, sample, right, accept)

    counts = {}
    strangers = [label for label in dict.fromkeys(answers) if label not in classes]
    n_given = np.bincount(result.codes[result.given], minlength=len(classes))
    columns = [
        *predicted.probabilities.T,
        *np.zeros((len(strangers), len(predicted.codes))),
    ]
    offsets = [*n_given.tolist(), *[0] * len(strangers)]
    for label, column, n in zip(classes + strangers, columns, offsets, strict=True):
        found = class_count(column, sample, answers == label)
        counts[label] = Estimate(n + found.value, n + found.low, n + found.high)

    doubts = []
    if n_skipped:
        doubts.append(
            f"{count(n_skipped, 'drawn row')} got no answer. If they were skipped for "
            "being hard, the audit flatters, and its guarantee does not hold."
        )
    if strangers:
        doubts.append(
            f"The audit found classes that have no label yet, so are never predicted: "
            f"{listed(strangers)}. Label a few of their rows."
        )
    return Audit(
        accuracy=Estimate(float(right.mean()), float(exact.low), float(exact.high)),
        counts=counts,
        accepted=confidence >= (threshold or np.inf),
        accept=accept,
        threshold=threshold,
        n_audited=len(rows),
        n_more=None if threshold else rows_needed(candidates, sample, right, accept),
        warnings=tuple(doubts),
    )


def _checked_rows(rows: Data, known: Mask) -> Index:
    rows = np.asarray(rows)
    if rows.ndim != 1 or (len(rows) and rows.dtype.kind not in "iu"):
        raise InputError("rows must be a list of positions in X, counting from 0.")
    if len(strays := rows[(rows < 0) | (rows >= len(known))]):
        raise InputError(f"rows holds {strays[0]}, but X has {len(known)} rows.")
    if len(np.unique(rows)) < len(rows):
        raise InputError("rows holds a position twice; draw them without replacement.")
    rows = rows.astype(np.intp)
    if len(seen := rows[known[rows]]):
        raise InputError(
            f"Audited rows such as {seen[0]} have a label in y, so the model has "
            "learned from them and the audit's guarantee would not hold. Draw the rows "
            "from the unlabelled ones, and keep their answers out of y."
        )
    return rows


def audit(
    model: Any,
    X: Data,
    y: Data,
    rows: Data,
    answers: Data,
    accept: float = DEFAULT_ACCEPT,
) -> Audit:
    """Return the accuracy, the classes' counts, and the rows that can be accepted.

    The results hold whatever the model and however its labels were chosen, provided
    that `rows` were drawn at random from the unlabelled rows, and that the model has
    not learned from their answers.

    Parameters
    ----------
    model : fitted classifier or pipeline
        It needs ``predict_proba``.
    X, y : array-like
        The rows and labels that it was fitted on.
    rows : array-like of int
        The positions in `X` of the sample.
    answers : array-like
        The true class of each of those rows. None or NaN is a row that was skipped.
    accept : float, default=0.95
        The share of the accepted rows that must be right.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_digits
    >>> from nearkin import FewLabelClassifier, audit
    >>> from nearkin.model_selection import hide_labels
    >>> X, truth = load_digits(return_X_y=True)
    >>> y = hide_labels(truth, 5, random_state=0)
    >>> model = FewLabelClassifier().fit(X, y)
    >>> rows = np.random.default_rng(0).choice(np.flatnonzero(y < 0), 200, False)
    >>> result = audit(model, X, y, rows, truth[rows], accept=0.9)
    >>> bool(result.accepted.mean() > 0.5)
    True
    """
    check_accept(accept)
    check_is_fitted(classifier := last_step(model))
    y, answers, classes = as_labels(y), as_labels(answers), classifier.classes_
    check_consistent_length(X, y)
    marker = getattr(classifier, "unlabeled", UNLABELED)
    marker = None if marks_class(marker, classes) else marker
    known = labeled_mask(y, marker, strict=True)
    rows = _checked_rows(rows, known)
    if len(answers) != len(rows):
        raise InputError(f"There are {len(rows)} rows, but {len(answers)} answers.")
    answered = labeled_mask(answers, marker, strict=True)
    labels, answers = plain_labels(y[known]), plain_labels(answers[answered])
    if strangers := set(labels.tolist()).difference(classes.tolist()):
        raise InputError(
            f"The model was not fitted on y: it lacks {listed(strangers)}."
        )
    if len(answers) and isinstance(answers[0], str) != isinstance(classes[0], str):
        raise InputError(
            f"The answers are like {answers.tolist()[0]!r}, but the classes are like "
            f"{classes.tolist()[0]!r}. Use one type for both."
        )
    result = with_given(
        predict_rows(model, X), np.flatnonzero(known), np.searchsorted(classes, labels)
    )
    n_skipped = int((~answered).sum())
    found = audit_predictions(result, rows[answered], answers, accept, n_skipped)
    for message in found.warnings:
        warnings.warn(message, stacklevel=2)
    return found
