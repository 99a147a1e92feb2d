"""What a method gains from having one linear map: it is also a transformer."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_count, validate_rows
from nearkin._geometry.quadratic import LinearMetric


class LinearMapMixin(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """Adds `transform` and `components_` to a classifier with a `LinearMetric`."""

    n_components: int | None
    max_rank: int | None
    n_features_in_: int
    metric_: Any

    def _checked_components(self) -> int | None:
        if self.n_components is not None:
            check_count("n_components", self.n_components)
            if self.n_components > self.n_features_in_:
                raise InputError(
                    f"n_components is {self.n_components}, but X has only "
                    f"n_features = {self.n_features_in_} columns."
                )
            if self.n_components > (self.max_rank or self.n_components):
                raise InputError(
                    f"n_components is {self.n_components}, but max_rank keeps only "
                    f"{self.max_rank} dimensions. Raise max_rank, or set it to None."
                )
        return self.n_components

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
