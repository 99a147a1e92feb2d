"""What the rows of known class say about the predictions."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearkin._checking.intervals import Estimate, share_of
from nearkin._core.types import Array, Index
from nearkin._report.run import Run
from nearkin._targets.predictions import UNCERTAIN

MAX_CONFUSIONS = 10
_BAND_EDGES = (0, 0.5, UNCERTAIN, 0.9, 0.95, np.inf)


@dataclass(frozen=True, eq=False)
class Checked:
    """Predictions for rows whose class is known, as positions in the run's classes."""

    truth: Index
    predicted: Index
    confidence: Array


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
        return Checked(run.result.codes[rows], before.codes, before.confidence)
    if run.evaluation is None:
        return None
    probabilities = run.evaluation.probabilities
    return Checked(
        run.evaluation.truth, probabilities.argmax(axis=1), probabilities.max(axis=1)
    )


def bands(run: Run, checked: Checked) -> list[Band]:
    """Return the accuracy in each range of confidence that holds rows, surest first."""
    predicted, found = run.result.confidence[~run.result.given], []
    for low, high in pairwise(_BAND_EDGES):
        inside = (low <= checked.confidence) & (checked.confidence < high)
        right = (checked.truth == checked.predicted)[inside]
        n_predicted = int(((low <= predicted) & (predicted < high)).sum())
        if n_predicted or len(right):
            accuracy = share_of(right) if len(right) else None
            found.append(Band(low, min(high, 1), n_predicted, len(right), accuracy))
    return found[::-1]


def confusions(checked: Checked) -> list[Confusion]:
    """Return each kind of mistake, the commonest first."""
    wrong, sizes = checked.truth != checked.predicted, np.bincount(checked.truth)
    pairs = zip(
        checked.truth[wrong].tolist(), checked.predicted[wrong].tolist(), strict=True
    )
    return [
        Confusion(truth, predicted, n_wrong, int(sizes[truth]))
        for (truth, predicted), n_wrong in Counter(sorted(pairs)).most_common()
    ]
