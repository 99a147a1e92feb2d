"""Cross-validate methods on the labelled rows, beside logistic regression."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import scale

from nearkin._advice.suspects import contradicted
from nearkin._core.errors import InputError
from nearkin._core.labels import encode_labels
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Index, LabelArray
from nearkin._core.validation import check_count
from nearkin._report.intervals import (
    Estimate,
    error_difference,
    error_rate,
    macro_auc,
    macro_f1,
)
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
    """The scores of each method, with logistic regression last."""

    scores: list[Scores]
    n_folds: int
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
    codes: Index, n_folds: int, groups: Index | None, seed: int
) -> list[Index]:
    sizes = np.bincount(codes[codes >= 0])
    if (sizes > 1).sum() < 2:
        raise TooFewLabelsError(
            "Holding labels out needs at least two classes with two labels each. Label "
            "more rows."
        )
    if groups is None:
        if n_single := int((sizes == 1).sum()):
            warnings.warn(
                f"The scores leave out the classes with only one label ({n_single} of "
                f"{len(sizes)}).",
                stacklevel=3,
            )
        n_folds = min(n_folds, int(sizes[sizes > 1].sum()))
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


def _held_out(
    model: Any, X: Array, codes: Index, train: Index, test: Index
) -> tuple[Index, Array]:
    model.fit(X[train], codes[train])
    probabilities = np.zeros((len(test), codes.max() + 1))
    probabilities[:, model.classes_] = model.predict_proba(X[test])
    return model.predict(X[test]), probabilities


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
    folds = _test_folds(codes, n_folds, groups, seed)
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
    results = []
    for place, (_, model, rows, usable) in enumerate(runs):
        parts = []
        for done, test in enumerate(folds, place * len(folds) + 1):
            parts.append(
                _held_out(model, rows, codes, np.setdiff1d(usable, test), test)
            )
            advance(done, len(runs) * len(folds))
        results.append([np.concatenate(part) for part in zip(*parts, strict=True)])

    truth = codes[np.concatenate(folds)]
    baseline_wrong = results[-1][0] != truth
    scores = []
    for (name, *_), (predicted, probabilities) in zip(runs, results, strict=True):
        rng, wrong = np.random.default_rng(seed), predicted != truth
        extra = (
            None if name == BASELINE else error_difference(wrong, baseline_wrong, rng)
        )
        auc, f1 = macro_auc(truth, probabilities), macro_f1(truth, predicted, rng)
        scores.append(Scores(name, error_rate(wrong), auc, f1, extra))
    first = results[0][1]
    support = first[np.arange(len(truth)), truth]
    return Evaluation(
        scores, len(folds), np.concatenate(folds), support, first.max(axis=1)
    )
