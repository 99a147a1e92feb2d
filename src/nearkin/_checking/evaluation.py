"""Cross-validate methods on the labelled rows, beside logistic regression."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self
from warnings import catch_warnings, filterwarnings

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import scale

from nearkin._checking.intervals import (
    Estimate,
    error_difference,
    macro_auc,
    macro_f1,
    share_of,
)
from nearkin._checking.suspects import (
    contradicted,
    held_out_probabilities,
    taking_codes,
)
from nearkin._core.errors import InputError
from nearkin._core.folds import n_testable
from nearkin._core.labels import encode_labels
from nearkin._core.record import for_codes, is_scaled
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Index, LabelArray, Mask
from nearkin._core.validation import check_count
from nearkin._core.wording import count
from nearkin.model_selection import PartlyLabeledKFold

BASELINE = "logistic regression"
#: A supervised method gets this many unlabelled rows, to scale the columns by.
_SCALING_ROWS = 20_000
#: The baseline's C for embeddings of length one, on which the usual 1 learns little.
_BLOCK_C = 30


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
class TagScores:
    """The held-out rows that have a tag, and how often it was missed or added."""

    tag: str
    n_rows: int
    n_missed: int
    n_extra: int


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
    commonest_class, commonest_error
        The class with most labels, and the error of always answering it.
    by_tag : list
        For tags, the first model's results on each: its `tag`, the `n_rows` that have
        it, and how often it was missed (`n_missed`) or wrongly given (`n_extra`).
    """

    scores: list[Scores]
    n_folds: int
    warnings: list[str]
    commonest_class: Any
    commonest_error: Estimate
    #: The rows that were held out, the codes of their labels, and the first method's
    #: probabilities for them.
    tested: Index
    truth: Index
    probabilities: Array
    by_tag: list[TagScores]

    @property
    def is_right(self) -> Mask:
        """Which held-out rows the first method predicted rightly."""
        return self.probabilities.argmax(axis=1) == self.truth

    @property
    def confidence(self) -> Array:
        """How sure it was of each."""
        return self.probabilities.max(axis=1)

    @property
    def rivals(self) -> Index:
        """For each row, the position of the class that most tells against its label."""
        return self.probabilities.argmax(axis=1)

    @property
    def n_tested(self) -> int:
        """Number of rows that were held out."""
        return len(self.tested)

    def suspects(self) -> tuple[Index, Array]:
        """Return the rows whose label looks wrong, worst first, and its probability."""
        found = contradicted(self.probabilities, self.truth)
        return self.tested[found], self.probabilities[found, self.truth[found]]


class _Baseline(LogisticRegression):
    def fit(self, X: Array, y: LabelArray) -> Self:
        with catch_warnings():
            # With a label or two a class, scikit-learn suspects a measurement.
            filterwarnings("ignore", "The number of unique classes")
            return super().fit(X, y)


def baseline() -> LogisticRegression:
    """Return the classifier that results are compared with, for standardised rows."""
    return _Baseline(max_iter=2000)


def baseline_for(X: Array) -> tuple[LogisticRegression, Array]:
    """Return the baseline and the rows as it takes them."""
    if not is_scaled(X):
        return baseline(), scale(X)
    return baseline().set_params(C=_BLOCK_C / (X.var(axis=0).sum() or 1)), X


def _folds_of_rows(codes: Index, copies: Index, n_folds: int, seed: int) -> list[Index]:
    """Deal the labelled rows into folds; each goes with the first of its `copies`."""
    firsts = np.where(copies == np.arange(len(codes)), codes, -1)
    sizes = np.bincount(firsts[firsts >= 0])
    if (sizes > 1).sum() < 2:
        raise TooFewLabelsError(
            "Holding labels out needs at least two classes with two labels each. Label "
            "more rows."
        )
    splitter = PartlyLabeledKFold(
        min(n_folds, n_testable(firsts)), shuffle=True, random_state=seed
    )
    return [
        np.flatnonzero(np.isin(copies, test) & (codes >= 0))
        for _, test in splitter.split(firsts, firsts)
    ]


def _folds_of_groups(
    codes: Index, groups: Index, n_folds: int, seed: int
) -> list[Index]:
    rows = np.flatnonzero(codes >= 0)
    n_folds = min(n_folds, len(np.unique(groups[rows])), np.bincount(codes[rows]).max())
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


def first_copies(X: Array, codes: Index) -> Index:
    """Return, for each labelled row, the first labelled row with the same numbers."""
    copies, rows = np.arange(len(codes)), np.flatnonzero(codes >= 0)
    _, first, inverse = np.unique(
        X[rows], axis=0, return_index=True, return_inverse=True
    )
    copies[rows] = rows[first[inverse]]
    return copies


def joined_groups(groups: Index, copies: Index) -> Index:
    """Merge each row's group with that of the row at its place in `copies`."""
    links = np.ones(len(groups)), (groups, groups[copies])
    graph = sparse.coo_array(links, shape=(groups.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][groups]


def _test_folds(
    X: Array,
    codes: Index,
    n_folds: int,
    groups: Index | None,
    seed: int,
    warnings: list[str],
) -> list[Index]:
    copies = first_copies(X, codes)
    n_copies, together = int((copies != np.arange(len(codes))).sum()), True
    # In a table of a few categories all rows come again, so copies cannot stay
    # together.
    if groups is not None:
        joined, rows = joined_groups(groups, copies), codes >= 0
        together = 2 * len(np.unique(joined[rows])) > len(np.unique(groups[rows]))
        folds = _folds_of_groups(codes, joined if together else groups, n_folds, seed)
    else:
        try:
            folds = _folds_of_rows(codes, copies, n_folds, seed)
        except TooFewLabelsError:
            together = False
            folds = _folds_of_rows(codes, np.arange(len(codes)), n_folds, seed)
        sizes = np.bincount(codes[codes >= 0])
        if n_single := int((sizes == 1).sum()):
            warnings.append(
                f"The scores leave out the classes with only one label ({n_single} of "
                f"{len(sizes)})."
            )
    if n_copies:
        effect = (
            "Copies are held out together, but each counts, so the intervals may be "
            "too short."
            if together
            else "They cannot all be held out together, so the scores may flatter."
        )
        found = count(n_copies, "labelled row")
        warnings.append(f"Found {found} identical to an earlier one. {effect}")
    return folds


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
    classes, codes = encode_labels(y, None)
    X = for_codes(X, classes.tolist())
    warnings: list[str] = []
    folds = _test_folds(X, codes, n_folds, groups, seed, warnings)
    runs = [
        (
            type(model).__name__,
            taking_codes(model, classes),
            X,
            _rows_to_fit(model, codes),
        )
        for model in models
    ]
    runs.append((BASELINE, *baseline_for(X), np.flatnonzero(codes >= 0)))
    done = itertools.count(1)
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
        scores.append(Scores(name, share_of(wrong), auc, f1, extra))
    commonest = np.bincount(truth).argmax()
    return Evaluation(
        scores,
        len(folds),
        warnings,
        classes.tolist()[commonest],
        share_of(truth != commonest),
        np.concatenate(folds),
        truth,
        results[0],
        [],
    )
