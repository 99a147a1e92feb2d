"""Cross-validation for targets in which most rows have no label.

scikit-learn's own splitters and scorers take the unlabelled marker for a class,
and so count nearly every prediction as wrong.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.metadata_routing import get_routing_for_object

from nearkin._core.errors import InputError
from nearkin._core.folds import deal_folds, n_testable
from nearkin._core.labels import as_labels, encode_labels, marks_class, scorable
from nearkin._core.pipelines import last_step
from nearkin._core.types import Data, Index, LabelArray
from nearkin._core.validation import check_count, take_rows

__all__ = ["PartlyLabeledKFold", "hide_labels", "labeled_scorer"]


class PartlyLabeledKFold(BaseCrossValidator):
    """Stratified folds of the labelled rows; unlabelled rows are always trained on.

    Test folds hold labelled rows only. The only label of a class is never held
    out, so every training fold has every class. With `groups`, the labelled rows of a
    group are held out together, unless they include all the labels of a class.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds.
    shuffle : bool, default=False
        Whether to shuffle each class before dealing it into folds.
    random_state : int, RandomState or None, default=None
        Seeds the shuffle.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.

    Examples
    --------
    >>> from nearkin.model_selection import PartlyLabeledKFold
    >>> y = [0, 0, 1, 1, -1, -1]
    >>> for train, test in PartlyLabeledKFold(2).split([[0]] * 6, y):
    ...     print(train, test)
    [1 3 4 5] [0 2]
    [0 2 4 5] [1 3]
    """

    #: With metadata routing on, scikit-learn passes the groups without being asked.
    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: Any = None,
        unlabeled: Any = -1,
    ) -> None:
        check_count("n_splits", n_splits, 2)
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self.unlabeled = unlabeled

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def split(
        self, X: Data, y: Data = None, groups: Data = None
    ) -> Iterator[tuple[Index, Index]]:
        """Yield the positions of each fold's training rows and test rows."""
        if y is None:
            raise InputError(
                "PartlyLabeledKFold needs y to tell which rows have labels."
            )
        check_consistent_length(X, y, groups)
        _, codes = encode_labels(y, self.unlabeled)
        rng = check_random_state(self.random_state) if self.shuffle else None
        if (n_rows := n_testable(codes)) < self.n_splits:
            raise InputError(
                f"n_splits is {self.n_splits}, but only {n_rows} labelled rows "
                "belong to classes with two labels or more. Use fewer folds, or label "
                "more rows."
            )
        if groups is None:
            order = np.concatenate(_classes(codes, rng))
            folds = deal_folds(codes, order, self.n_splits)
        else:
            folds = _group_folds(codes, as_labels(groups), self.n_splits, rng)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _group_folds(codes: Index, groups: LabelArray, n_splits: int, rng: Any) -> Index:
    """Return each row's fold, or -1 for a row that is never held out."""
    rows = np.flatnonzero(codes >= 0)
    members = np.unique(groups[rows], return_inverse=True)[1]
    counts = np.zeros((members.max() + 1, codes.max() + 1))
    np.add.at(counts, (members, codes[rows]), 1)
    totals = counts.sum(axis=0)
    free = np.flatnonzero((counts < totals).all(axis=1))
    free = free if rng is None else rng.permutation(free)
    held = np.zeros((n_splits, len(totals)))
    fold_of = np.full(len(counts), -1)
    # The largest groups go first, each to the fold with the least of its classes.
    for group in free[np.argsort(-counts[free].sum(axis=1), kind="stable")]:
        leaves_labels = (held + counts[group] < totals).all(axis=1)
        overlap = held @ (counts[group] / totals)
        fold = np.lexsort((held.sum(axis=1), overlap, ~leaves_labels))[0]
        if leaves_labels[fold]:
            fold_of[group] = fold
            held[fold] += counts[group]
    if (n_groups := int((fold_of >= 0).sum())) < n_splits:
        raise InputError(
            f"n_splits is {n_splits}, but only {n_groups} groups can be held out and "
            "leave a label of every class. Use fewer folds, or label more groups."
        )
    folds = np.full(len(codes), -1)
    folds[rows] = fold_of[members]
    return folds


def _classes(codes: Index, rng: Any) -> list[Index]:
    """Return each class's rows, in an order that the classes' names cannot change."""
    by_class = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    by_class.sort(key=lambda rows: int(rows[0]))
    return by_class if rng is None else [rng.permutation(rows) for rows in by_class]


@dataclass(frozen=True)
class _LabeledScorer:
    scorer: Any
    unlabeled: Any

    def __call__(
        self, estimator: Any, X: Data, y: Data, sample_weight: Data = None
    ) -> float:
        final = last_step(estimator)
        marker = (
            getattr(final, "unlabeled", -1)
            if self.unlabeled is None
            else self.unlabeled
        )
        rows, labels = scorable(y, estimator.classes_, marker)
        weights = (
            {}
            if sample_weight is None
            else {"sample_weight": np.asarray(sample_weight)[rows]}
        )
        return self.scorer(estimator, take_rows(X, rows), labels, **weights)

    def _accept_sample_weight(self) -> bool:
        """Tell a search with several scorers, which asks each, to pass the weights."""
        return True

    def set_score_request(self, **requests: Any) -> Self:
        """Ask for metadata, such as ``sample_weight=True``, where it is routed."""
        self.scorer.set_score_request(**requests)
        return self

    def get_metadata_routing(self) -> Any:
        """Return what the wrapped scorer has asked for."""
        return get_routing_for_object(self.scorer)


def labeled_scorer(
    scoring: str | Callable[..., float] = "accuracy", *, unlabeled: Any = None
) -> Callable[..., float]:
    """Return a scorer that looks at labelled rows only, and takes ``sample_weight``.

    Parameters
    ----------
    scoring : str or callable, default="accuracy"
        Any scikit-learn scorer, or its name.
    unlabeled : object, default=None
        The value of `y` that marks an unlabelled row. None takes the estimator's own
        `unlabeled` parameter, or -1 if it has none.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import GridSearchCV
    >>> from nearkin import PULLMS
    >>> from nearkin.model_selection import *
    >>> X, y = load_wine(return_X_y=True)
    >>> search = GridSearchCV(
    ...     PULLMS(),
    ...     {"graph_weight": [0.2, 0.8]},
    ...     cv=PartlyLabeledKFold(3),
    ...     scoring=labeled_scorer("balanced_accuracy"),
    ... ).fit(X, hide_labels(y, 6, random_state=0))
    >>> bool(search.best_score_ > 0.8)
    True
    """
    return _LabeledScorer(get_scorer(scoring), unlabeled)


def hide_labels(
    y: Data, per_class: int = 5, *, unlabeled: Any = -1, random_state: Any = None
) -> LabelArray:
    """Return a copy of `y` in which only `per_class` rows of each class keep a label.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The labels. Rows that have none stay so.
    per_class : int, default=5
        Labels to keep in each class. Smaller classes keep them all.
    unlabeled : object, default=-1
        What to write in place of a hidden label.
    random_state : int, RandomState or None, default=None
        Seeds the choice.

    Examples
    --------
    >>> from nearkin.model_selection import hide_labels
    >>> hide_labels([0, 0, 0, 1, 1, 1], 1, random_state=0)
    array([-1, -1,  0, -1, -1,  1])
    """
    check_count("per_class", per_class)
    values = as_labels(y)
    classes, codes = encode_labels(values, unlabeled)
    if marks_class(unlabeled, classes):
        raise InputError(
            f"{unlabeled!r} is a class in y, so it cannot also mark hidden labels. "
            "Pass unlabeled=None, or another value, here and to the estimator."
        )
    by_class = _classes(codes, check_random_state(random_state))
    kept = np.concatenate([rows[:per_class] for rows in by_class])
    numeric = values.dtype.kind in "iuf" and isinstance(unlabeled, Real)
    dtype = np.result_type(values, np.asarray(unlabeled)) if numeric else object
    hidden = np.full(len(values), unlabeled, dtype=dtype)
    hidden[kept] = values[kept]
    return hidden
