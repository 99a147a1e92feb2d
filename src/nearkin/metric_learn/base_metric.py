"""What a fitted learner offers: distances, and verdicts on tuples of rows."""

import warnings
from abc import ABCMeta, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_names, check_rows, validate_rows
from nearkin._estimators.linear_map import DistanceExports
from nearkin._geometry.metric import named_as
from nearkin.metric_learn._inputs import formed_rows, read_similar, read_tuples
from nearkin.metric_learn._thresholds import Calibration

__all__ = ["BaseMetricLearner", "MahalanobisMixin", "MetricTransformer"]


class BaseMetricLearner(BaseEstimator, metaclass=ABCMeta):
    """A learner that measures pairs of rows.

    Parameters
    ----------
    preprocessor : array-like of shape (n_rows, n_features) or callable, default=None
        With it, any row may be given as an index: a position in the array, or whatever
        the function turns into a row. The function gets a vector of indices.
    """

    def __init__(self, preprocessor: Any = None) -> None:
        self.preprocessor = preprocessor

    @abstractmethod
    def pair_distance(self, pairs: Data) -> Array:
        """Return the learned distance within each pair."""

    def pair_score(self, pairs: Data) -> Array:
        """Return minus `pair_distance`, so that a higher score means more alike."""
        return -self.pair_distance(pairs)

    def score_pairs(self, pairs: Data) -> Array:
        """Return `pair_distance`. This is its old name, and gives a warning."""
        check_is_fitted(self)
        message = "score_pairs is now called pair_distance; pair_score is its negative."
        warnings.warn(message, FutureWarning, stacklevel=2)
        return self.pair_distance(pairs)


class MetricTransformer(metaclass=ABCMeta):
    """A learner that maps rows to a space in which its distance is Euclidean."""

    @abstractmethod
    def transform(self, X: Data) -> Array:
        """Return the rows' coordinates in that space."""


class MahalanobisMixin(DistanceExports, BaseMetricLearner, MetricTransformer):
    """A learner of the distance ``|L (x - z)|``.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features_in_)
        The linear map ``L``. Every method reads it, so it may be replaced.
    metric_ : LinearMetric
        The same distance, for :class:`~nearkin.NeighborIndex` and the plots.
    """

    #: A row among the data. Far from the origin, distances lose fewer digits from it.
    _center: Array | None = None

    @property
    def metric_(self) -> Any:
        """The learned distance, which a later fit does not change."""
        check_is_fitted(self)
        factor = np.array(self.components_, np.float64)
        if self._center is None:
            return named_as(parts.LinearMetric(factor), self)
        space = parts.Space(self._center, np.ones(len(self._center)))
        return named_as(parts.LinearMetric(factor, space), self)

    @metric_.setter
    def metric_(self, metric: Any) -> None:
        space = metric.space or parts.Space.identity(metric.n_features)
        self.components_, self._center = space.pull_back(metric.factor), space.center

    def transform(self, X: Data) -> Array:
        """Return ``X @ components_.T``.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features) or (n_rows,)
            Rows, or indices for the `preprocessor`.
        """
        check_is_fitted(self)
        rows = validate_rows(self, formed_rows(X, self.preprocessor))
        return rows @ self.components_.T

    def pair_distance(self, pairs: Data) -> Array:
        """Return the learned distance within each pair, not squared.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2, n_features) or (n_pairs, 2)
            Pairs of rows, or of indices for the `preprocessor`.
        """
        return self._lengths(*self._fitted_tuples(pairs, 2))

    def _fitted_tuples(self, tuples: Data, size: int) -> tuple[Array, Index]:
        check_is_fitted(self)
        rows, places = read_tuples(tuples, size, self.preprocessor)
        if hasattr(self, "feature_names_in_"):
            check_names(rows, tuple(self.feature_names_in_))
        return check_rows(rows, self.components_.shape[1]), places

    def _lengths(self, X: Array, pairs: Index) -> Array:
        squared = np.empty(len(pairs))
        for part in row_blocks(len(pairs), X.shape[1]):
            steps = (X[pairs[part, 0]] - X[pairs[part, 1]]) @ self.components_.T
            squared[part] = row_dots(steps, steps)
        return np.sqrt(squared)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")


class _TupleClassifier(ClassifierMixin, BaseMetricLearner):
    """Answers 1 or -1 for each tuple of rows."""

    classes_ = np.array([-1, 1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


class _PairsClassifierMixin(_TupleClassifier):
    """Says whether the two rows of a pair are alike.

    Attributes
    ----------
    threshold_ : float
        The largest distance at which they are.
    """

    def decision_function(self, pairs: Data) -> Array:
        """Return minus the distance within each pair."""
        return self.pair_score(pairs)

    def predict(self, pairs: Data) -> Index:
        """Return 1 for a pair whose distance is at most `threshold_`, else -1."""
        distances = -self.decision_function(pairs)
        if not hasattr(self, "threshold_"):
            raise AttributeError(
                "predict needs threshold_. Call calibrate_threshold or set_threshold."
            )
        return np.where(distances <= self.threshold_, 1, -1)

    def score(self, pairs: Data, y: Data) -> float:
        """Return the area under the ROC curve, which needs no threshold."""
        return float(roc_auc_score(y, self.decision_function(pairs)))

    def set_threshold(self, threshold: float) -> Self:
        """Set the largest distance at which `predict` calls a pair alike."""
        check_is_fitted(self)
        try:
            distance = float(threshold)
        except (TypeError, ValueError):
            distance = np.nan
        if np.isnan(distance):
            raise InputError(f"threshold must be a number, got {threshold!r:.80}.")
        self.threshold_ = distance
        return self

    def calibrate_threshold(
        self,
        pairs_valid: Data,
        y_valid: Data,
        strategy: str = "accuracy",
        min_rate: float | None = None,
        beta: float = 1.0,
    ) -> Self:
        """Set `threshold_` to the one that does best on some pairs.

        Parameters
        ----------
        pairs_valid : array-like of shape (n_pairs, 2, n_features) or (n_pairs, 2)
            Pairs of rows or indices, at best ones that the fit did not see.
        y_valid : array-like of shape (n_pairs,)
            1 for a pair that is alike, and -1 for one that is not.
        strategy : {"accuracy", "f_beta", "max_tpr", "max_tnr"}, default="accuracy"
            What to maximise. The last two are the true positive and the true negative
            rate, each while the other is at least `min_rate`.
        min_rate : float, default=None
            From 0 to 1.
        beta : float, default=1.0
            For "f_beta", how many times as much recall counts as precision.
        """
        check_is_fitted(self)
        calibration = Calibration(strategy, min_rate, beta)
        distances = -self.decision_function(pairs_valid)
        similar = read_similar(y_valid, len(distances))
        self.threshold_ = calibration.threshold(distances, similar)
        return self


class _TripletsClassifierMixin(_TupleClassifier, MahalanobisMixin):
    """Says whether a triplet's first row is nearer to its second than to its third."""

    def decision_function(self, triplets: Data) -> Array:
        """Return ``d(a, c) - d(a, b)`` for each triplet ``(a, b, c)``."""
        X, rows = self._fitted_tuples(triplets, 3)
        return self._lengths(X, rows[:, ::2]) - self._lengths(X, rows[:, :2])

    def predict(self, triplets: Data) -> Index:
        """Return 1 where the second row is strictly the nearer, else -1."""
        return np.where(self.decision_function(triplets) > 0, 1, -1)

    def score(self, triplets: Data) -> float:
        """Return the share of the triplets that are in order."""
        return float((self.predict(triplets) == 1).mean())


class _QuadrupletsClassifierMixin(_TupleClassifier, MahalanobisMixin):
    """Says whether a quadruplet's first two rows are nearer than its last two."""

    def decision_function(self, quadruplets: Data) -> Array:
        """Return ``d(c, d) - d(a, b)`` for each quadruplet ``(a, b, c, d)``."""
        X, rows = self._fitted_tuples(quadruplets, 4)
        return self._lengths(X, rows[:, 2:]) - self._lengths(X, rows[:, :2])

    def predict(self, quadruplets: Data) -> Array:
        """Return 1 where the first pair is the nearer, -1 where not, and 0 at a tie."""
        return np.sign(self.decision_function(quadruplets))

    def score(self, quadruplets: Data) -> float:
        """Return the share of the quadruplets that are in order; a tie counts half."""
        return float((1 + self.predict(quadruplets).mean()) / 2)
