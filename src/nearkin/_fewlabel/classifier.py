"""The classifier for few labels."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from nearkin._core.class_names import learning_from_names
from nearkin._core.display import monitored
from nearkin._core.floats import allow_underflow
from nearkin._core.linalg import BLOCK_CELLS, row_blocks
from nearkin._core.progress import Callback, Progress
from nearkin._core.record import blank_rows, is_scaled
from nearkin._core.threads import map_blocks, thread_pool
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import (
    check_choice,
    check_count,
    validate_labels,
)
from nearkin._estimators.classifier import PartlyLabeledClassifier
from nearkin._fewlabel.class_weights import checked_weights, weighted
from nearkin._fewlabel.committee import fit_committee
from nearkin._fewlabel.familiarity import (
    doubt_unfamiliar,
    fit_familiarity,
    mean_row_bounds,
    trust,
)
from nearkin._fewlabel.groundwork import Groundwork, groundwork_for
from nearkin._fewlabel.members import MEMBERS, Rows, TrainingData
from nearkin._fewlabel.rows import (
    Sample,
    Table,
    as_table,
    core_rows,
    dense,
    draw_sample,
    validate_table,
)
from nearkin._fewlabel.views import PLAIN
from nearkin._geometry.metric import named_as
from nearkin._geometry.quadratic import LinearMetric
from nearkin._learning.graphs import NeighborGraph

#: Rows are predicted in blocks of at most so many, which the threads share.
_BLOCK_ROWS = 2000
#: The novelty of a blank row, and the most that any row has.
_MOST_NOVELTY = 1e6


class FewLabelClassifier(PartlyLabeledClassifier):
    """Label rows from a few labelled ones and the shape of the rest, with no tuning.

    It learns metrics from labelled and unlabelled rows, and merges a committee of
    kernel, tree, graph and density classifiers. Held-out labels calibrate the
    confidence, and the unlabelled rows give the class sizes. The order of the rows does
    not matter. While a fitted model exists, other fits on the same rows reuse the work
    that needed no labels; their results are the same, and come sooner.

    Parameters
    ----------
    standardize : bool, default=True
        Scale each column to unit variance. Turn it off for pixels and embeddings.
    max_rank : int or None, default=100
        Tables with more columns are reduced to so many principal axes.
    max_unlabeled : int or None, default=5000
        Learn from at most so many unlabelled rows. All rows get a label.
    class_weight : dict, "balanced" or None, default=None
        What each class's probability is multiplied by. "balanced" divides it by the
        class's estimated share of all rows, which finds more of a rare class at the
        price of more errors in the others.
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
        class_weight: Any = None,
        unlabeled: Any = -1,
        callback: Callback | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.standardize = standardize
        self.max_rank = max_rank
        self.max_unlabeled = max_unlabeled
        self.class_weight = class_weight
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
        X = as_table(validate_table(self, X, reset=True))
        classes, codes = validate_labels(self, y, X.shape[0])
        weights = checked_weights(self.class_weight, classes)
        # One step for each member, and a last to test them all.
        steps, n_total = count(1), len(self._member_specs) + 1
        with (
            monitored(type(self).__name__, self.callback, self.verbose) as report,
            thread_pool(),
        ):

            def should_stop() -> bool:
                return bool(report and report(Progress(next(steps), n_total, np.nan)))

            sample = draw_sample(X, codes, self.max_unlabeled)
            ground = groundwork_for(
                X[sample.base],
                len(classes),
                standardize=standardize,
                max_rank=self.max_rank,
            )
            core = self._learn(X, codes, sample, ground, weights, should_stop)
            self.classes_: LabelArray = classes
            self._views, self._kept[:] = ground.views, [ground]
            self._mean_row_bounds = None
            if isinstance(X, np.ndarray) and blank is None:
                self._mean_row_bounds = mean_row_bounds(X, sample.base)
            novelty = self._novelty(X, blank, ground.neighbors(X, sample.base))
            self._label_rows(self._merged(X, core), novelty, codes)
        return self

    def _learn(
        self,
        X: Table,
        codes: Index,
        sample: Sample,
        ground: Groundwork,
        class_weights: Array | Literal["balanced"] | None,
        should_stop: Callable[[], bool],
    ) -> tuple[Index, Array]:
        """Train the members on the core of the sample, and use its whole graph.

        Returns the core's rows and their merged probabilities.
        """
        extra = ground.views.in_plain(X[sample.extra]) @ ground.factor.T
        points, graph = np.vstack([ground.points, extra]), ground.graph(extra)
        y = codes[sample.rows]
        core = core_rows(y, X.shape[0])
        views = ground.views.transform(X[sample.rows[core]])
        rows = Rows(ground, views, graph.affinities(), core)
        rng = check_random_state(self.random_state)
        committee, opinions = fit_committee(
            rows, y[core], self._member_specs, rng, should_stop
        )
        guessed = TrainingData(rows, y[core], committee.pool.merge(opinions))
        self.metric_ = named_as(
            LinearMetric(guessed.separated(PLAIN), ground.views.plain), self
        )
        committee = committee.with_clusters(ground.factor, points, graph, y)
        if len(committee.members) > len(opinions):
            opinions = committee.opinions(views)
        if class_weights is not None:
            committee = weighted(committee, class_weights, opinions)
        self._committee = committee
        self._familiarity = fit_familiarity(
            ground.factor, points, graph, y, len(sample.base)
        )
        return sample.rows[core], committee.pool.merge(opinions)

    @cached_property
    def _kept(self) -> list[Groundwork]:
        """The last fit's groundwork, which other fits find as long as it is held."""
        return []

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_kept"}

    def _label_rows(self, merged: Array, novelty: Array, codes: Index) -> None:
        probabilities = doubt_unfamiliar(merged, novelty)
        given = np.flatnonzero(codes >= 0)
        probabilities[given] = novelty[given] = 0
        probabilities[given, codes[given]] = 1
        self.label_distributions_, self.novelty_ = probabilities, novelty
        self.unfamiliar_ = novelty > 1
        self.transduction_ = self.classes_[probabilities.argmax(axis=1)]

    def _blocks(self, X: Table) -> Iterator[slice]:
        width = X.shape[1] + len(self._committee.members) * len(self.classes_)
        return row_blocks(X.shape[0], max(width, BLOCK_CELLS // _BLOCK_ROWS))

    def _by_blocks(
        self, X: Table, work: Callable[[Table, slice], tuple[Array, ...]]
    ) -> list[Array]:
        """Give `work` each block of rows with its place, and join what it returns."""
        parts = map_blocks(lambda rows: work(X[rows], rows), self._blocks(X))
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def _novelty(
        self, X: Table, blank: Mask | None, found: NeighborGraph | None = None
    ) -> Array:
        def work(part: Table, rows: slice) -> tuple[Array]:
            Z = self._views.in_plain(part)
            known = (found.squared[rows], found.neighbors[rows]) if found else None
            novelty = np.minimum(self._familiarity.novelty(Z, known), _MOST_NOVELTY)
            if blank is not None:
                novelty[blank[rows]] = _MOST_NOVELTY
            elif self._mean_row_bounds is not None:
                (low, high), values = self._mean_row_bounds, dense(part)
                filled = np.flatnonzero(
                    ((low <= values) & (values <= high)).all(axis=1)
                )
                if len(filled):
                    filled = filled[~self._familiarity.is_labeled(Z[filled])]
                    novelty[filled] = _MOST_NOVELTY
            return (novelty,)

        return self._by_blocks(X, work)[0]

    def _merged(self, X: Table, known: tuple[Index, Array] | None = None) -> Array:
        """Return the committee's probabilities, before any doubt of unfamiliar rows.

        `known` has the positions and probabilities of rows that need no work.
        """
        merged = np.empty((X.shape[0], len(self.classes_)))
        wanted = np.ones(X.shape[0], bool)
        if known is not None:
            merged[known[0]], wanted[known[0]] = known[1], False

        def work(rows: slice) -> None:
            if len(others := rows.start + np.flatnonzero(wanted[rows])):
                merged[others] = self._committee.predict(
                    self._views.transform(X[others])
                )

        map_blocks(work, self._blocks(X))
        return merged

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    @allow_underflow
    def predict_proba(self, X: Data) -> Array:
        """Return a calibrated probability for each class, in the order of `classes_`.

        Those of unfamiliar rows fade toward equal ones with their distance.
        """
        rows = validate_table(self, X)
        return doubt_unfamiliar(self._merged(rows), self._novelty(rows, blank_rows(X)))

    @allow_underflow
    def predict(self, X: Data) -> LabelArray:
        """Return each row's likeliest class."""
        # Doubt keeps the order of the classes, so no search for neighbours is needed.
        likeliest = self._merged(validate_table(self, X)).argmax(axis=1)
        return self.classes_[likeliest]

    @allow_underflow
    def predict_with_disagreement(self, X: Data) -> tuple[Array, Array]:
        """Return `predict_proba`, and how far the committee's members disagree.

        Doubt on which the members agree means that classes overlap; disagreement means
        that a label would help. It is the Jensen-Shannon divergence of their
        probabilities. An unfamiliar row nears ``log(2)``, as if they were split.
        """
        rows = validate_table(self, X)

        def work(part: Table, _: slice) -> tuple[Array, Array]:
            committee = self._committee
            opinions = committee.opinions(self._views.transform(part))
            return committee.pool.merge(opinions), committee.disagreement(opinions)

        merged, among_members = self._by_blocks(rows, work)
        novelty = self._novelty(rows, blank_rows(X))
        trusted = trust(novelty)
        disagreement = trusted * among_members + (1 - trusted) * np.log(2)
        return doubt_unfamiliar(merged, novelty), disagreement

    @allow_underflow
    def novelty(self, X: Data) -> Array:
        """Return how unlike every labelled class each row is; higher is less like.

        It is high for outliers, for a group of rows that no label reaches over the
        neighbour graph, and for rows that a :class:`~nearkin.tables.TableEncoder` found
        blank. After another imputer, a row counts as blank if every value is its
        column's mean.
        """
        return self._novelty(validate_table(self, X), blank_rows(X))

    def is_unfamiliar(self, X: Data) -> Mask:
        """Return which rows have a `novelty` above 1, so may be of a new class."""
        return self.novelty(X) > 1
