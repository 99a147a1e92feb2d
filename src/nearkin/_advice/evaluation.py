"""Cross-validate methods on the labelled rows, beside logistic regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import scale

from nearkin._advice.intervals import (
    Estimate,
    error_difference,
    error_rate,
    macro_auc,
    macro_f1,
)
from nearkin._advice.suspects import contradicted, held_out_probabilities
from nearkin._core.errors import InputError
from nearkin._core.folds import n_testable
from nearkin._core.labels import encode_labels
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Index, LabelArray
from nearkin._core.validation import check_count
from nearkin.model_selection import PartlyLabeledKFold

BASELINE = "logistic regression"
#: A supervised method gets this many unlabelled rows, to scale the columns by.
_SCALING_ROWS = 20_000


class TooFewLabelsError(InputError):
    """There are not enough labels to hold some out."""


@dataclass(frozen=True)
class Scores:
    """One method's results on the held-out rows."""

    method: str
    error: Estimate
    auc: Estimate
    f1: Estimate
    #: Its error minus that of logistic regression; None for logistic regression.
    extra_error: Estimate | None

    @property
    def verdict(self) -> str:
        """A sentence on how it compares with logistic regression."""
        extra = self.extra_error
        assert extra is not None
        points = Estimate(100 * extra.value, 100 * extra.low, 100 * extra.high)
        if extra.low <= 0 <= extra.high:
            claim = f"These labels cannot tell {self.method} and {BASELINE} apart"
        else:
            word = "fewer" if extra.value < 0 else "more"
            claim = f"{self.method} makes {word} errors than {BASELINE}"
        return f"{claim}: the difference in error is {points:+.1f} points."


@dataclass(frozen=True)
class Evaluation:
    """What :meth:`Labelling.evaluate` found.

    Attributes
    ----------
    scores : list
        For each model, and last for logistic regression: its `method`, and its `error`,
        `auc`, `f1` and `extra_error`, each with a `value`, `low` and `high`.
    n_folds : int
        Parts into which the labelled rows were divided.
    warnings : list of str
        Why the scores may mislead.
    """

    scores: list[Scores]
    n_folds: int
    warnings: list[str]
    #: The rows that were held out, and the first method's probability of their label.
    tested: Index
    support: Array
    #: The same method's highest probability for each of them.
    best: Array

    @property
    def n_tested(self) -> int:
        """Number of rows that were held out."""
        return len(self.tested)

    def suspects(self) -> tuple[Index, Array]:
        """Return the rows for which another class is much likelier, worst first."""
        found = contradicted(self.support, self.best)
        return self.tested[found], self.support[found]


def baseline() -> LogisticRegression:
    """Return the classifier that results are compared with, for standardised rows."""
    return LogisticRegression(max_iter=2000)


def _test_folds(
    codes: Index, n_folds: int, groups: Index | None, seed: int, warnings: list[str]
) -> list[Index]:
    sizes = np.bincount(codes[codes >= 0])
    if (sizes > 1).sum() < 2:
        raise TooFewLabelsError(
            "Holding labels out needs at least two classes with two labels each. Label "
            "more rows."
        )
    if groups is None:
        if n_single := int((sizes == 1).sum()):
            warnings.append(
                f"The scores leave out the classes with only one label ({n_single} of "
                f"{len(sizes)})."
            )
        n_folds = min(n_folds, n_testable(codes))
        splitter = PartlyLabeledKFold(n_folds, shuffle=True, random_state=seed)
        return [test for _, test in splitter.split(codes, codes)]
    rows = np.flatnonzero(codes >= 0)
    n_folds = min(n_folds, len(np.unique(groups[rows])), int(sizes.max()))
    folds = []
    if n_folds > 1:
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
        folds = list(splitter.split(rows, codes[rows], groups[rows]))
    if not folds or any(len(np.unique(codes[rows[train]])) < 2 for train, _ in folds):
        raise TooFewLabelsError(
            "With a group held out, fewer than two classes are left to learn from. "
            "Each class needs labels in several groups."
        )
    return [rows[test] for _, test in folds if len(test)]


def _rows_to_fit(model: Any, codes: Index) -> Index:
    """Leave out the unlabelled rows that a fit would label but not learn from."""
    limit = getattr(model, "max_unlabeled", 0)
    if limit is not None:
        check_count("max_unlabeled", limit, 0)
    return learning_rows(codes, _SCALING_ROWS if limit == 0 else limit)


def cross_validate(
    models: Sequence[Any],
    X: Array,
    y: LabelArray,
    *,
    n_folds: int = 5,
    groups: Index | None = None,
    seed: int = 0,
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Score each model on labelled rows that it has not seen, pooled over the folds.

    None marks the unlabelled rows in `y`; the models are fitted on them in every fold.
    """
    _, codes = encode_labels(y, None)
    warnings: list[str] = []
    folds = _test_folds(codes, n_folds, groups, seed, warnings)
    runs = [
        (
            type(model).__name__,
            clone(model).set_params(unlabeled=-1),
            X,
            _rows_to_fit(model, codes),
        )
        for model in models
    ]
    runs.append((BASELINE, baseline(), scale(X), np.flatnonzero(codes >= 0)))
    done = count(1)
    results = [
        held_out_probabilities(
            model,
            rows,
            codes,
            folds,
            usable=usable,
            after_fold=lambda: advance(next(done), len(runs) * len(folds)),
        )
        for _, model, rows, usable in runs
    ]

    truth = codes[np.concatenate(folds)]
    baseline_wrong = results[-1].argmax(axis=1) != truth
    scores = []
    for (name, *_), probabilities in zip(runs, results, strict=True):
        predicted = probabilities.argmax(axis=1)
        rng, wrong = np.random.default_rng(seed), predicted != truth
        extra = (
            None if name == BASELINE else error_difference(wrong, baseline_wrong, rng)
        )
        auc, f1 = macro_auc(truth, probabilities), macro_f1(truth, predicted, rng)
        scores.append(Scores(name, error_rate(wrong), auc, f1, extra))
    first = results[0]
    support = first[np.arange(len(truth)), truth]
    return Evaluation(
        scores, len(folds), warnings, np.concatenate(folds), support, first.max(axis=1)
    )
