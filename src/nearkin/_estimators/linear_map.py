"""What a method gains from having one linear map: it is also a transformer."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data
from nearkin._core.validation import validate_rows
from nearkin._estimators.parameters import check_shared
from nearkin._geometry.quadratic import LinearMetric
from nearkin._geometry.space import Space


@dataclass(frozen=True, eq=False)
class _Distance:
    """The distance ``|L (u - v)|``. Unlike a closure, it can be pickled."""

    components: Array

    def __call__(self, u: Data, v: Data, squared: bool = False) -> float:
        step = self.components @ (self._row(u) - self._row(v))
        return float(step @ step if squared else np.sqrt(step @ step))

    def _row(self, values: Data) -> Array:
        row = np.atleast_1d(np.asarray(values, np.float64).squeeze())
        if row.shape != self.components.shape[1:]:
            raise InputError(
                f"The metric takes two rows of {self.components.shape[1]} numbers "
                f"each, but one has the shape {row.shape}."
            )
        return row


class DistanceExports:
    """Gives the distance of a learner's `components_` in two more forms."""

    components_: Any

    def get_metric(self) -> Callable[..., float]:
        """Return the learned distance as a function ``f(u, v, squared=False)``.

        It takes two rows, as scikit-learn's ``metric`` arguments do, and a later fit
        does not change it.
        """
        check_is_fitted(self)
        return _Distance(np.array(self.components_, ndmin=2))

    def get_mahalanobis_matrix(self) -> Array:
        """Return ``components_.T @ components_``, in the units of the columns."""
        check_is_fitted(self)
        components = self.components_
        return components.T @ components


class LinearMapMixin(
    DistanceExports, ClassNamePrefixFeaturesOutMixin, TransformerMixin
):
    """Adds `transform` and `components_` to a learner of a `LinearMetric`.

    It also adds `get_metric` and `get_mahalanobis_matrix`. List it before
    `MetricLearner` or `MetricClassifier` among the bases. If ``__init__`` stores
    `n_components`, it becomes a parameter as in :class:`~nearkin.LMNN`.
    """

    n_components: int | None = None
    max_rank: Any
    metric_: Any

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_shared(self, "n_components")
        if isinstance(self.max_rank, Integral) and (
            (self.n_components or 0) > self.max_rank
        ):
            raise InputError(
                f"n_components is {self.n_components}, but max_rank keeps only "
                f"{self.max_rank} dimensions. Raise max_rank, or set it to None."
            )

    def _fit_space(self, X: Array, y: Any, last: Space | None) -> Space:
        if (self.n_components or 0) > X.shape[1]:
            raise InputError(
                f"n_components is {self.n_components}, but X has only "
                f"n_features = {X.shape[1]} columns."
            )
        return super()._fit_space(X, y, last)

    def _linear_metric(self, factor: Array) -> LinearMetric:
        """Add rows of zeros if the data span fewer dimensions than were asked for."""
        missing = (self.n_components or len(factor)) - len(factor)
        return LinearMetric(np.pad(factor, ((0, missing), (0, 0))))

    @property
    def components_(self) -> Array:
        """The linear map, in the units of the columns."""
        check_is_fitted(self)
        return self.metric_.space.pull_back(self.metric_.factor)

    @property
    def mean_(self) -> Array:
        """The row that `transform` maps to the origin."""
        check_is_fitted(self)
        return self.metric_.space.center

    @property
    def _n_features_out(self) -> int:
        return len(self.metric_.factor)

    def transform(self, X: Data) -> Array:
        """Return coordinates in which the learned distance is the Euclidean one.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            ``(X - mean_) @ components_.T``.
        """
        rows = validate_rows(self, X)
        return self.metric_.transform(rows)
