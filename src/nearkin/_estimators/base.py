"""The base of every method that learns a metric and lets neighbours vote."""

from abc import abstractmethod
from typing import Self

import numpy as np
from scipy import sparse

from nearkin._core.errors import InputError
from nearkin._core.floats import allow_underflow
from nearkin._core.linalg import row_blocks
from nearkin._core.record import doubt_blank_rows, with_record
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._core.validation import check_count, validate_rows, validate_training
from nearkin._estimators.classifier import PartlyLabeledClassifier
from nearkin._estimators.learner import FitContext, LearnedMetric, MetricLearner
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._estimators.parameters import check_shared
from nearkin._estimators.voting import Voters
from nearkin._learning.solvers import SolverResult

#: Unlabelled rows are copied and labelled in blocks of this many numbers (64 MiB).
_VOTING_CELLS = 2**23


class MetricClassifier(PartlyLabeledClassifier, MetricLearner):
    """A `MetricLearner` that learns from classes, and then lets neighbours vote.

    A subclass implements `_learn`. Any class attribute, here or in `MetricLearner`,
    that its ``__init__`` also stores becomes a parameter, with the meaning it has in
    :class:`~nearkin.PULLMS`.
    """

    n_neighbors: int = 1
    #: At 0, the method is supervised: unlabelled rows play no part in the fit.
    max_unlabeled: int | None = 0

    @abstractmethod
    def _learn(
        self, X: Array, y: Index, context: FitContext
    ) -> LearnedMetric | tuple[LearnedMetric, SolverResult]:
        """Return the metric, along with the solver's result if there was a solver.

        `X` is centred, scaled and shuffled. `y` holds class codes from 0, and -1 for
        unlabelled rows.
        """

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_shared(self, "n_neighbors", "max_unlabeled")

    def _unlabeled_limit(self) -> int | None:
        return self.max_unlabeled

    @allow_underflow
    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn the metric, and label every row.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Labelled and unlabelled rows.
        y : array-like of shape (n_rows,)
            Classes, with `unlabeled`, None or NaN for rows that have none.
        """
        self._check_parameters()
        if self._resumes():
            validate_rows(self, X)
        given = X
        X, classes, codes = validate_training(self, given, y)
        if self._resumes() and not np.array_equal(classes, self.classes_):
            raise InputError(
                "warm_start needs the classes of the last fit, "
                f"{self.classes_.tolist()}, but y has {classes.tolist()}."
            )
        used = learning_rows(codes, self._unlabeled_limit())
        result = self._fit_metric(with_record(X, given)[used], codes[used])
        self.classes_: LabelArray = classes
        labeled = used[codes[used] >= 0]
        self._voters = Voters(self.metric_, X[labeled], codes[labeled])
        for rows in row_blocks(len(X), X.shape[1], _VOTING_CELLS):
            unknown = rows.start + np.flatnonzero(codes[rows] < 0)
            if len(unknown):
                codes[unknown] = self._voters.predict(X[unknown], self.n_neighbors)
        self.transduction_ = classes[codes]
        self._warn_at_limit(result)
        return self

    @allow_underflow
    def predict(self, X: Data) -> LabelArray:
        """Return the class that each row's nearest labelled rows vote for."""
        rows = validate_rows(self, X)
        return self.classes_[self._voters.predict(rows, self.n_neighbors)]

    @allow_underflow
    def predict_proba(self, X: Data) -> Array:
        """Return a probability for each class, in the order of `classes_`.

        With one voter, a class's weight falls with the distance to its nearest
        labelled row. With more, those weights count as one extra vote. They rank rows
        by confidence, but are not calibrated.
        """
        rows = validate_rows(self, X)
        return doubt_blank_rows(self._voters.predict_proba(rows, self.n_neighbors), X)

    @allow_underflow
    def kneighbors_graph(self, X: Data, n_neighbors: int = 10) -> sparse.csr_matrix:
        """Return the sparse distances from each row of `X` to its nearest in `X`.

        Each row lists itself and `n_neighbors` others, which is the form that t-SNE
        and DBSCAN take with ``metric="precomputed"``.
        """
        check_count("n_neighbors", n_neighbors)
        rows = validate_rows(self, X)
        return (
            NeighborIndex(self.metric_)
            .fit(rows)
            .kneighbors_graph(rows, n_neighbors + 1)
        )
