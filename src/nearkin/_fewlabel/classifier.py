"""The classifier for few labels."""

from collections.abc import Iterator
from itertools import count
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from nearkin._core.class_names import learning_from_names
from nearkin._core.display import monitored
from nearkin._core.floats import allow_underflow
from nearkin._core.linalg import row_blocks
from nearkin._core.progress import Callback, Progress
from nearkin._core.record import blank_rows, is_scaled, mark_blank
from nearkin._core.sampling import learning_rows
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import (
    check_choice,
    check_count,
    validate_rows,
    validate_training,
)
from nearkin._estimators.classifier import PartlyLabeledClassifier
from nearkin._fewlabel.committee import fit_committee, n_steps
from nearkin._fewlabel.familiarity import (
    doubt_unfamiliar,
    fit_familiarity,
    mean_row_bounds,
    trust,
)
from nearkin._fewlabel.members import soft_memberships
from nearkin._fewlabel.roster import MEMBERS
from nearkin._fewlabel.views import PLAIN, fit_views
from nearkin._fewlabel.whitening import separating, whitening, within_scatter
from nearkin._geometry.quadratic import LinearMetric
from nearkin._learning.graphs import one_hot

#: The novelty of a blank row, and the most that any row has.
_MOST_NOVELTY = 1e6


class FewLabelClassifier(PartlyLabeledClassifier):
    """Label rows from a few labelled ones and the shape of the rest, with no tuning.

    It learns metrics from labelled and unlabelled rows, and merges a committee of
    kernel, graph and density classifiers under them. Held-out labels calibrate the
    confidence, and the unlabelled rows give the class sizes.

    Parameters
    ----------
    standardize : bool, default=True
        Scale each column to unit variance. Turn it off for pixels and embeddings.
    max_rank : int or None, default=100
        Tables with more columns are reduced to so many principal axes.
    max_unlabeled : int or None, default=5000
        Learn from at most so many unlabelled rows. All rows get a label.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.
    callback : callable, default=None
        Given a :class:`~nearkin.parts.Progress` after each step. Returning True stops
        the fit, with the members trained so far.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int, RandomState or None, default=0
        Seeds the division of the labels into folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted classes.
    transduction_ : ndarray of shape (n_rows,)
        A label for every row of the fit; given labels are kept.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        Class probabilities for every row of the fit; a given label has probability one.
    novelty_ : ndarray of shape (n_rows,)
        The `novelty` of every row of the fit; a labelled row has none.
    unfamiliar_ : ndarray of shape (n_rows,)
        Which rows of the fit are unlike every labelled row; see `is_unfamiliar`.
    metric_ : LinearMetric
        The learned distance, for :class:`~nearkin.NeighborIndex`.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names, if `X` had them.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import FewLabelClassifier
    >>> from nearkin.model_selection import hide_labels
    >>> X, y = load_wine(return_X_y=True)
    >>> model = FewLabelClassifier().fit(X, hide_labels(y, 3, random_state=0))
    >>> bool((model.transduction_ == y).mean() > 0.9)
    True
    """

    #: The table of members. For an ablation, override it in a subclass.
    _member_specs = MEMBERS

    def __init__(
        self,
        *,
        standardize: bool = True,
        max_rank: int | None = 100,
        max_unlabeled: int | None = 5000,
        unlabeled: Any = -1,
        callback: Callback | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.standardize = standardize
        self.max_rank = max_rank
        self.max_unlabeled = max_unlabeled
        self.unlabeled = unlabeled
        self.callback = callback
        self.verbose = verbose
        self.random_state = random_state

    @allow_underflow
    @learning_from_names
    def fit(self, X: Data, y: Data) -> Self:
        """Learn from all rows, and label those that have no label.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Labelled and unlabelled rows.
        y : array-like of shape (n_rows,)
            Classes, with `unlabeled`, None or NaN for rows that have none.
        """
        check_choice("standardize", self.standardize, (True, False))
        if self.max_rank is not None:
            check_count("max_rank", self.max_rank)
        if self.max_unlabeled is not None:
            check_count("max_unlabeled", self.max_unlabeled, 0)
        blank, standardize = blank_rows(X), self.standardize and not is_scaled(X)
        X, classes, codes = validate_training(self, X, y)
        used = learning_rows(codes, self.max_unlabeled)
        steps, n_total = count(1), n_steps(self._member_specs)
        rng = check_random_state(self.random_state)
        with (
            monitored(type(self).__name__, self.callback, self.verbose) as report,
            thread_pool(),
        ):

            def should_stop() -> bool:
                return bool(report and report(Progress(next(steps), n_total, np.nan)))

            known = codes[used]
            views, rows = fit_views(
                X[used],
                len(classes),
                standardize=standardize,
                max_rank=self.max_rank,
            )
            committee, opinion, predicted = fit_committee(
                rows, known, self._member_specs, rng, should_stop
            )
        Z, neighbor_scatter = rows.views[PLAIN], rows.neighbor_scatters[PLAIN]
        memberships = soft_memberships(opinion, one_hot(known))
        factor = whitening(neighbor_scatter, within_scatter(Z, memberships))
        self.classes_: LabelArray = classes
        self.metric_ = LinearMetric(separating(factor, Z, memberships), views.plain)
        self._views, self._committee = views, committee
        self._familiarity = fit_familiarity(Z, known, neighbor_scatter)
        self._mean_row_bounds = mean_row_bounds(X) if blank is None else None
        self._label_rows(
            mark_blank(X, blank), codes, used[known < 0], predicted[known < 0]
        )
        return self

    def _label_rows(
        self, X: Array, codes: Index, seen: Index, predicted: Array
    ) -> None:
        """Label the rows of the fit, given the predictions for the `seen` ones."""
        unseen = codes < 0
        unseen[seen] = False
        probabilities, novelty = self._predict_with_novelty(X, unseen)
        novelty[seen] = self._novelty(X[seen])
        probabilities[seen] = doubt_unfamiliar(predicted, novelty[seen])
        given = np.flatnonzero(codes >= 0)
        probabilities[given, codes[given]] = 1
        self.label_distributions_, self.novelty_ = probabilities, novelty
        self.unfamiliar_ = novelty > 1
        self.transduction_ = self.classes_[probabilities.argmax(axis=1)]

    def _checked(self, X: Data) -> Array:
        return mark_blank(validate_rows(self, X), blank_rows(X))

    def _novelty(self, X: Array) -> Array:
        Z = self._views.plain.transform(X)
        novelty = np.minimum(self._familiarity.novelty(Z), _MOST_NOVELTY)
        if (blank := blank_rows(X)) is not None:
            novelty[blank] = _MOST_NOVELTY
        elif self._mean_row_bounds is not None:
            low, high = self._mean_row_bounds
            at_mean = np.flatnonzero(((low <= X) & (high >= X)).all(axis=1))
            if len(at_mean):
                novelty[at_mean[~self._familiarity.is_labeled(Z[at_mean])]] = (
                    _MOST_NOVELTY
                )
        return novelty

    def _ask_members(
        self, X: Array, rows: Index
    ) -> Iterator[tuple[Index, Array, Array]]:
        """Yield blocks of `rows`, each with its opinions and its novelty."""
        n_opinions = len(self._committee.members) * len(self.classes_)
        for block in row_blocks(len(rows), X.shape[1] + n_opinions):
            part = X[rows[block]]
            opinions = self._committee.opinions(self._views.transform(part))
            yield rows[block], opinions, self._novelty(part)

    def _merged(self, opinions: Array, novelty: Array) -> Array:
        return doubt_unfamiliar(self._committee.pool.merge(opinions), novelty)

    def _predict_with_novelty(
        self, X: Array, wanted: Mask | None = None
    ) -> tuple[Array, Array]:
        """Return the wanted rows' probabilities and novelty; the others get zeros."""
        probabilities = np.zeros((len(X), len(self.classes_)))
        novelties = np.zeros(len(X))
        rows = np.arange(len(X)) if wanted is None else np.flatnonzero(wanted)
        with thread_pool():
            for block, opinions, novelty in self._ask_members(X, rows):
                probabilities[block] = self._merged(opinions, novelty)
                novelties[block] = novelty
        return probabilities, novelties

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    @allow_underflow
    def predict_proba(self, X: Data) -> Array:
        """Return a calibrated probability for each class, in the order of `classes_`.

        Those of unfamiliar rows fade toward equal ones with their distance.
        """
        return self._predict_with_novelty(self._checked(X))[0]

    def predict(self, X: Data) -> LabelArray:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @allow_underflow
    def predict_with_disagreement(self, X: Data) -> tuple[Array, Array]:
        """Return `predict_proba`, and how far the committee's members disagree.

        Doubt on which the members agree means that classes overlap; disagreement means
        that a label would help. It is the Jensen-Shannon divergence of their
        probabilities. An unfamiliar row nears ``log(2)``, as if they were split.
        """
        X = self._checked(X)
        probabilities = np.empty((len(X), len(self.classes_)))
        disagreement = np.empty(len(X))
        with thread_pool():
            for block, opinions, novelty in self._ask_members(X, np.arange(len(X))):
                probabilities[block] = self._merged(opinions, novelty)
                among_members = self._committee.disagreement(opinions)
                trusted = trust(novelty)
                disagreement[block] = trusted * among_members + (1 - trusted) * np.log(
                    2
                )
        return probabilities, disagreement

    @allow_underflow
    def novelty(self, X: Data) -> Array:
        """Return how unlike every labelled class each row is; higher is less like.

        It is high for outliers, for a group of rows that no label reaches over the
        neighbour graph, and for rows that a :class:`~nearkin.tables.TableEncoder` found
        blank. After another imputer, a row counts as blank if every value is its
        column's mean.
        """
        X = self._checked(X)
        with thread_pool():
            blocks = row_blocks(*X.shape)
            return np.concatenate([self._novelty(X[rows]) for rows in blocks])

    def is_unfamiliar(self, X: Data) -> Mask:
        """Return which rows have a `novelty` above 1, so may be of a new class."""
        return self.novelty(X) > 1
