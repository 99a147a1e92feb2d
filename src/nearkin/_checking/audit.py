"""Measure how far predictions can be trusted, from a random sample of answers."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from nearkin._checking.certification import Tallies
from nearkin._checking.counts import class_count
from nearkin._checking.goals import percent
from nearkin._checking.intervals import Estimate
from nearkin._core.errors import InputError
from nearkin._core.labels import (
    UNLABELED,
    as_labels,
    labeled_mask,
    marks_class,
    plain_labels,
)
from nearkin._core.pipelines import last_step, refuse_tagger
from nearkin._core.types import Data, Index, LabelArray, Mask
from nearkin._core.validation import check_number
from nearkin._core.wording import count, listed
from nearkin._targets.predictions import Predictions, predict_rows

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
        What someone should know about the sample.
    verdict : str
        A sentence on the accepted rows, or on what would get some accepted.
    """

    accuracy: Estimate
    counts: dict[Any, Estimate]
    accepted: Mask
    accept: float
    threshold: float | None
    n_audited: int
    n_more: int | None
    warnings: tuple[str, ...]
    verdict: str

    def __str__(self) -> str:
        lines = [f"Accuracy on {self.n_audited:,} audited rows: {self.accuracy:.1%}."]
        lines += [f"  {label}: {n:,.0f} rows" for label, n in self.counts.items()]
        return "\n".join([*lines, self.verdict])


def check_accept(accept: float) -> None:
    """Raise unless `accept` is a share that a sample can certify."""
    check_number("accept", accept, 0, 1, strict=True)
    if accept == 1:
        raise InputError("No sample can show that every row is right; lower `accept`.")


def _accuracy(right: Mask, is_answered: Mask) -> Estimate:
    """Return an interval that holds however the other drawn rows would be answered."""
    worst, best = (
        stats.binomtest(int(rows.sum()), len(rows)).proportion_ci(method="exact")
        for rows in (right, right | ~is_answered)
    )
    return Estimate(
        float(right[is_answered].mean()), float(worst.low), float(best.high)
    )


def _counts(
    result: Predictions,
    population: Mask,
    rows: Index,
    answers: LabelArray,
    n_beyond: int,
) -> dict[Any, Estimate]:
    """Count each class. Rows that could not be drawn may be of any."""
    sample = (np.cumsum(population) - 1)[rows]
    is_open, classes = np.equal(answers, None), result.classes.tolist()  # type: ignore[call-overload]
    is_outside = ~result.given & ~population
    counts = {}
    for code, label in enumerate(dict.fromkeys([*classes, *answers[~is_open]])):
        chances = np.zeros(len(population))
        if code < len(classes):
            chances = result.probabilities[:, code]
        is_member, column = answers == label, chances[population]
        seen, least, most = (
            class_count(column, sample[drawn], members[drawn], n_beyond)
            for drawn, members in (
                (~is_open, is_member),
                (slice(None), is_member),
                (slice(None), is_member | is_open),
            )
        )
        n_given = int((result.codes[result.given] == code).sum())
        counts[label] = Estimate(
            n_given + seen.value + float(chances[is_outside].sum()),
            n_given + min(least.low, seen.low),
            n_given + max(most.high, seen.high) + int(is_outside.sum()),
        )
    return counts


def acceptance(n_accepted: int, threshold: float, accept: float) -> str:
    """Return the sentence on the rows that an audit accepts."""
    return (
        f"Accepted {count(n_accepted, 'row')}, audited ones included, with confidence "
        f"from {threshold:.1%}: with 95% certainty, at least {percent(accept)} of them "
        "are right."
    )


def _verdict(found: Audit, n_unanswered: int) -> str:
    if found.threshold is not None:
        return acceptance(int(found.accepted.sum()), found.threshold, found.accept)
    asked = percent(found.accept)
    start = f"No rows can be certified as {asked} right"
    if found.accuracy.value >= found.accept and n_unanswered:
        left = count(n_unanswered, "drawn row")
        return f"{start} until the rest has an answer. Answer the other {left}."
    if found.n_more is not None:
        more = count(found.n_more, "more row")
        return f"{start} from so small a sample. Audit about {more}."
    return (
        f"{start}: the model is not good enough, with {found.accuracy.value:.0%} of "
        "the audited rows right. A larger audit is unlikely to change that. Label more "
        "rows, or ask for less."
    )


def audit_predictions(
    result: Predictions,
    rows: Index,
    answers: LabelArray,
    accept: float,
    population: Mask | None = None,
    n_beyond: int = 0,
) -> Audit:
    """Audit `result` by the `answers` for `rows`; None is a row that got no answer.

    The rows were drawn from `population`, by default all that have no given label. If
    those are a random sample of a larger table, `n_beyond` counts the others.
    """
    check_accept(accept)
    answers = np.asarray(answers, dtype=object)
    is_answered = np.array([answer is not None for answer in answers], bool)
    if not is_answered.any():
        raise InputError("The audit has no answers. Type each drawn row's class first.")
    population = ~result.given if population is None else population
    # Hard rows are the ones that get skipped, so those count as wrong.
    right = is_answered & (answers == result.labels[rows].astype(object))
    # A large sample could hide the mistakes among a few unfamiliar rows.
    confidence = np.where(result.unfamiliar | ~population, 0, result.confidence)
    sample = (np.cumsum(population) - 1)[rows]
    tallies = Tallies.of(confidence[population], sample, right, not n_beyond)
    threshold, accuracy = tallies.threshold(accept), _accuracy(right, is_answered)
    counts, n_more = _counts(result, population, rows, answers, n_beyond), None
    if threshold is None and accuracy.high >= accept:
        n_more = tallies.rows_needed(accept, len(rows), int(population.sum()))

    doubts = []
    if n_unanswered := int((~is_answered).sum()):
        doubts.append(
            f"{count(n_unanswered, 'drawn row')} got no answer. Each counts as wrong, "
            "since hard rows are the ones that get skipped."
        )
    if n_outside := int((~result.given & ~population).sum()):
        doubts.append(
            f"The audit does not cover {count(n_outside, 'row')} that joined the table "
            "after it was drawn."
        )
    if strangers := list(counts)[len(result.classes) :]:
        doubts.append(
            f"The audit found classes that have no label yet, so are never predicted: "
            f"{listed(strangers)}. Label a few of their rows."
        )
    found = Audit(
        accuracy=accuracy,
        counts=counts,
        accepted=confidence >= (threshold or np.inf),
        accept=accept,
        threshold=threshold,
        n_audited=int(is_answered.sum()),
        n_more=n_more,
        warnings=tuple(doubts),
        verdict="",
    )
    return replace(found, verdict=_verdict(found, n_unanswered))


def void_audit(
    result: Predictions, rows: Index, answers: LabelArray, accept: float, reason: str
) -> Audit:
    """Return what answers show that are no random sample: next to nothing."""
    found = audit_predictions(result, rows, answers, accept)
    n_open = int((~result.given).sum()) - found.n_audited
    counts = {}
    for label, estimate in found.counts.items():
        n_known = int(
            (result.labels[result.given] == label).sum() + (answers == label).sum()
        )
        counts[label] = Estimate(estimate.value, n_known, n_known + n_open)
    verdict = (
        f"The audit certifies nothing, since {reason}. Give its answers as `labels`, "
        "and draw a new one."
    )
    accuracy = replace(found.accuracy, low=0.0, high=1.0)
    nothing = np.zeros(len(result.given), bool)
    return Audit(
        accuracy,
        counts,
        nothing,
        accept,
        None,
        found.n_audited,
        None,
        (verdict,),
        verdict,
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
    not learned from their answers. You may add random rows until some are accepted.

    Parameters
    ----------
    model : fitted classifier or pipeline
        It needs ``predict_proba``.
    X, y : array-like
        The rows and labels that it was fitted on.
    rows : array-like of int
        The positions in `X` of the sample.
    answers : array-like
        The true class of each of those rows. None or NaN is a row that was skipped,
        which counts as wrong.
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
    refuse_tagger(model)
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
    result = predict_rows(model, X).with_given(
        np.flatnonzero(known), np.searchsorted(classes, labels)
    )
    every = np.full(len(rows), None)
    every[answered] = answers.tolist()
    found = audit_predictions(result, rows, every, accept)
    for message in found.warnings:
        warnings.warn(message, stacklevel=2)
    return found
