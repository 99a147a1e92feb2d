"""What a method gains from having one linear map: it is also a transformer."""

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


class LinearMapMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """Adds `transform` and `components_` to a learner of a `LinearMetric`.

    List it before `MetricLearner` or `MetricClassifier` among the bases. If
    ``__init__`` stores `n_components`, it becomes a parameter as in
    :class:`~nearkin.LMNN`.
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
