"""The base of every method that learns a metric and lets neighbours vote."""

import warnings
from abc import ABCMeta, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from nearkin._core.blank import doubt_blank_rows
from nearkin._core.display import monitored
from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks
from nearkin._core.progress import Callback, StopReason
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._core.validation import (
    check_choice,
    check_count,
    validate_rows,
    validate_training,
)
from nearkin._estimators.classifier import PartlyLabeledClassifier
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._estimators.voting import Voters
from nearkin._geometry.quadratic import LinearMetric, LocalMetric
from nearkin._geometry.space import fit_space
from nearkin._learning.solvers import SolverResult

Learned = tuple[LinearMetric | LocalMetric, SolverResult]


@dataclass(frozen=True, eq=False)
class FitContext:
    """What a recipe should pass on to its solver.

    Attributes
    ----------
    callback : callable or None
        The user's callback and the progress display.
    previous : LinearMetric, LocalMetric or None
        With ``warm_start``, the last fit's metric, on the coordinates of this one.
    """

    callback: Callback | None = None
    previous: LinearMetric | LocalMetric | None = None

    @property
    def matrices(self) -> Array | None:
        """The previous metric as a stack of matrices, or None."""
        if isinstance(self.previous, LinearMetric):
            return (self.previous.factor.T @ self.previous.factor)[None]
        return None if self.previous is None else self.previous.matrices


class MetricClassifier(PartlyLabeledClassifier, metaclass=ABCMeta):
    """Validates, scales, encodes labels, warns and predicts; a recipe does the rest.

    A subclass implements `_learn`. Any of the class attributes below that its
    ``__init__`` also stores becomes a parameter, with the meaning it has in
    :class:`~nearkin.PULLMS`.
    """

    n_neighbors: int = 1
    standardize: bool = True
    max_rank: int | None = None
    #: At 0, the method is supervised: unlabelled rows play no part in the fit.
    max_unlabeled: int | None = 0
    warm_start: bool = False
    callback: Callback | None = None
    verbose: bool = False

    @abstractmethod
    def _learn(self, X: Array, y: Index, context: FitContext) -> Learned:
        """Return the metric and the solver's result.

        `X` is centred, scaled and shuffled. `y` holds class codes from 0, and -1 for
        unlabelled rows.
        """

    def _check_parameters(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_choice("standardize", self.standardize, (True, False))
        if self.max_rank is not None:
            check_count("max_rank", self.max_rank)
        if self.max_unlabeled is not None:
            check_count("max_unlabeled", self.max_unlabeled, 0)

    def _unlabeled_limit(self) -> int | None:
        return self.max_unlabeled

    def fit(self, X: Data, y: Data) -> Self:
        """Learn the metric, and label every row.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Labelled and unlabelled rows.
        y : array-like of shape (n_rows,)
            Classes, with `unlabeled`, None or NaN for rows that have none.
        """
        self._check_parameters()
        previous: Any = getattr(self, "metric_", None) if self.warm_start else None
        if previous is not None:
            validate_rows(self, X)
        X, classes, codes = validate_training(self, X, y)
        if previous is not None and not np.array_equal(classes, self.classes_):
            raise InputError(
                "warm_start needs the classes of the last fit, "
                f"{self.classes_.tolist()}, but y has {classes.tolist()}."
            )
        used = learning_rows(codes, self._unlabeled_limit())
        if previous is None:
            space = fit_space(
                X[used], standardize=self.standardize, max_rank=self.max_rank
            )
        else:
            space, previous = previous.space, replace(previous, space=None)
        with monitored(type(self).__name__, self.callback, self.verbose) as callback:
            metric, result = self._learn(
                space.transform(X[used]), codes[used], FitContext(callback, previous)
            )
        self.classes_: LabelArray = classes
        self.metric_ = replace(metric, space=space)
        self.history_ = result.history
        self.n_iter_ = result.n_iter
        self.stop_reason_ = result.reason
        labeled = used[codes[used] >= 0]
        self._voters = Voters(self.metric_, X[labeled], codes[labeled])
        for rows in row_blocks(len(X), X.shape[1], 2**23):
            unknown = rows.start + np.flatnonzero(codes[rows] < 0)
            if len(unknown):
                codes[unknown] = self._voters.predict(X[unknown], self.n_neighbors)
        self.transduction_ = classes[codes]
        if result.reason is StopReason.MAX_ITER:
            warnings.warn(
                f"{type(self).__name__} stopped at its limit of {result.n_iter} steps "
                "before the objective settled, and kept the best point. Raise max_iter "
                "or tol, or look at history_.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metric_")

    def predict(self, X: Data) -> LabelArray:
        """Return the class that each row's nearest labelled rows vote for."""
        rows = validate_rows(self, X)
        return self.classes_[self._voters.predict(rows, self.n_neighbors)]

    def predict_proba(self, X: Data) -> Array:
        """Return a probability for each class, in the order of `classes_`.

        With one voter, a class's weight falls with the distance to its nearest
        labelled row. With more, those weights count as one extra vote. They rank rows
        by confidence, but are not calibrated.
        """
        rows = validate_rows(self, X)
        return doubt_blank_rows(self._voters.predict_proba(rows, self.n_neighbors), X)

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
