"""What the rows of known class say about the predictions."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearkin._checking.evaluation import Evaluation
from nearkin._checking.intervals import Estimate, share_of
from nearkin._core.types import Array, Index, Mask
from nearkin._report.run import Run
from nearkin._targets.predictions import UNCERTAIN

MAX_CONFUSIONS = 10
_BAND_EDGES = (0, 0.5, UNCERTAIN, 0.9, 0.95, np.inf)


@dataclass(frozen=True, eq=False)
class Checked:
    """Predictions for rows whose label is known."""

    is_right: Mask
    confidence: Array
    #: The kinds of mistake, the commonest first, if each row has one class.
    confusions: "list[Confusion]"

    @classmethod
    def held_out(cls, evaluation: Evaluation) -> "Checked":
        """Return how the first method of an evaluation fared."""
        predicted = evaluation.probabilities.argmax(axis=1)
        mistakes = [] if evaluation.by_tag else _confusions(evaluation.truth, predicted)
        return cls(evaluation.is_right, evaluation.confidence, mistakes)


@dataclass(frozen=True)
class Band:
    """The rows within a range of confidence, and how many checked ones were right."""

    low: float
    high: float
    n_predicted: int
    n_checked: int
    accuracy: Estimate | None


@dataclass(frozen=True)
class Confusion:
    """How many of a class's checked rows were taken for another."""

    truth: int
    predicted: int
    n_wrong: int
    n_checked: int


def checked_rows(run: Run) -> Checked | None:
    """Return the audited rows if there are any, or else the held-out labels."""
    if run.audited is not None:
        rows, before = run.audited
        truth, predicted = run.result.codes[rows], before.codes
        mistakes = _confusions(truth, predicted)
        return Checked(truth == predicted, before.confidence, mistakes)
    return None if run.evaluation is None else Checked.held_out(run.evaluation)


def bands(run: Run, checked: Checked) -> list[Band]:
    """Return the accuracy in each range of confidence that holds rows, surest first."""
    predicted, found = run.result.confidence[~run.result.given], []
    for low, high in pairwise(_BAND_EDGES):
        inside = (low <= checked.confidence) & (checked.confidence < high)
        right = checked.is_right[inside]
        n_predicted = int(((low <= predicted) & (predicted < high)).sum())
        if n_predicted or len(right):
            accuracy = share_of(right) if len(right) else None
            found.append(Band(low, min(high, 1), n_predicted, len(right), accuracy))
    return found[::-1]


def _confusions(truths: Index, predictions: Index) -> list[Confusion]:
    """Return each kind of mistake, the commonest first."""
    wrong, sizes = truths != predictions, np.bincount(truths)
    pairs = zip(truths[wrong].tolist(), predictions[wrong].tolist(), strict=True)
    return [
        Confusion(truth, predicted, n_wrong, int(sizes[truth]))
        for (truth, predicted), n_wrong in Counter(sorted(pairs)).most_common()
    ]
