"""The base of every method that learns a metric."""

import warnings
from abc import ABCMeta, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from nearkin._core.display import monitored
from nearkin._core.errors import InputError
from nearkin._core.floats import allow_underflow
from nearkin._core.progress import Callback, StopReason
from nearkin._core.record import with_record
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_rows, validate_rows
from nearkin._estimators.parameters import check_shared
from nearkin._geometry.metric import named_as
from nearkin._geometry.quadratic import LinearMetric, LocalMetric
from nearkin._geometry.space import Space, fit_space
from nearkin._learning.constraints import Constraints
from nearkin._learning.solvers import SolverResult

LearnedMetric = LinearMetric | LocalMetric


@dataclass(frozen=True, eq=False)
class FitContext:
    """What a recipe may need besides the rows and their supervision.

    Attributes
    ----------
    callback : callable or None
        The user's callback and the progress display, to pass on to the solver.
    previous : LinearMetric, LocalMetric or None
        With ``warm_start``, the last fit's metric, on the coordinates of this one.
    space : Space or None
        The map from the user's columns to the coordinates that the recipe gets.
    """

    callback: Callback | None = None
    previous: LearnedMetric | None = None
    space: Space | None = None

    @property
    def matrices(self) -> Array | None:
        """The previous metric as a stack of matrices, or None."""
        if isinstance(self.previous, LinearMetric):
            return (self.previous.factor.T @ self.previous.factor)[None]
        return None if self.previous is None else self.previous.matrices

    def in_coordinates(self, prior: Data) -> Array:
        """Turn a Mahalanobis matrix of the user's columns into one of the coordinates.

        Both give the same distance between any two rows that the coordinates span.
        """
        matrix = check_rows(prior)
        space = self.space or Space.identity(len(matrix))
        if matrix.shape != (space.n_features,) * 2:
            raise InputError(
                f"X has {space.n_features} columns, so a prior needs that many rows "
                f"and columns; its shape is {matrix.shape}."
            )
        # A constant column has no weight. Any unit serves, and 1 keeps the rank.
        units = 1 / np.where(space.weights > 0, space.weights, 1)
        matrix = matrix * np.outer(units, units)
        return matrix if space.basis is None else space.basis.T @ matrix @ space.basis


class MetricLearner(BaseEstimator, metaclass=ABCMeta):
    """Validates, scales and warns; a recipe learns the metric.

    A subclass implements `_learn`, and checks its own parameters in
    `_check_parameters`. Any of the class attributes below that its ``__init__`` also
    stores becomes a parameter, with the meaning it has in :class:`~nearkin.PULLMS`.

    Attributes
    ----------
    metric_ : LinearMetric or LocalMetric
        The learned distance, between rows as the user has them.
    history_, n_iter_, stop_reason_
        As in :class:`~nearkin.PULLMS`, if the recipe ran a solver.
    """

    standardize: bool = True
    max_rank: Any = None
    warm_start: bool = False
    callback: Callback | None = None
    verbose: bool = False

    @abstractmethod
    def _learn(
        self, X: Array, y: Any, context: FitContext
    ) -> LearnedMetric | tuple[LearnedMetric, SolverResult]:
        """Return the metric, along with the solver's result if there was a solver.

        `X` holds the user's rows in their order, centred and scaled. `y` is what
        `fit` was given.
        """

    def _check_parameters(self) -> None:
        """Raise if a parameter is wrong whatever the data."""
        check_shared(self, "standardize", "callback")
        self._check_rank()

    def _check_rank(self) -> None:
        check_shared(self, "max_rank")

    def _fit_space(self, X: Array, y: Any, last: Space | None) -> Space:
        """Return the map to the coordinates; `last` is that of a warm start."""
        return last or fit_space(
            X, standardize=self.standardize, max_rank=self.max_rank
        )

    @allow_underflow
    def fit(self, X: Data, y: Any = None) -> Self:
        """Learn the metric.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.
        y : Constraints or object, default=None
            The supervision that the recipe needs, if any. The indices in
            `Constraints` count the rows of `X`.
        """
        self._check_parameters()
        rows = validate_rows(self, X, reset=not self._resumes())
        if isinstance(y, Constraints):
            y.check_within(len(rows))
        self._warn_at_limit(self._fit_metric(with_record(rows, X), y))
        return self

    def _resumes(self) -> bool:
        return self.warm_start and hasattr(self, "metric_")

    def _fit_metric(self, X: Array, y: Any) -> SolverResult | None:
        """Run the recipe on checked rows, and keep what it learned."""
        previous: Any = self.metric_ if self._resumes() else None
        space = self._fit_space(X, y, previous and previous.space)
        # Wide rows are let go as soon as their coordinates exist.
        X = space.transform(X)
        with monitored(type(self).__name__, self.callback, self.verbose) as callback:
            unscaled = previous and replace(previous, space=None)
            learned = self._learn(X, y, FitContext(callback, unscaled, space))
        metric, result = learned if isinstance(learned, tuple) else (learned, None)
        self.metric_: LearnedMetric = named_as(replace(metric, space=space), self)
        if result is None:
            for name in ("history_", "n_iter_", "stop_reason_"):
                self.__dict__.pop(name, None)
        else:
            self.history_ = result.history
            self.n_iter_ = result.n_iter
            self.stop_reason_ = result.reason
        return result

    def _warn_at_limit(self, result: SolverResult | None) -> None:
        if result is not None and result.reason is StopReason.MAX_ITER:
            warnings.warn(
                f"{type(self).__name__} stopped at its limit of {result.n_iter} steps "
                "before the objective settled, and kept the best point. Raise max_iter "
                "or tol, or look at history_.",
                ConvergenceWarning,
                stacklevel=4,  # Past fit and its decorator.
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metric_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
