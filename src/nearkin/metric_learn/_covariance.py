"""The classical Mahalanobis distance."""

from typing import Any, Self

from sklearn.utils import Tags

from nearkin import parts
from nearkin._core.types import Array, Data
from nearkin._learning.whitening import covariance, triangular, whitening
from nearkin.metric_learn._recipe import RowsRecipe


class Covariance(RowsRecipe):
    """The distance whose matrix is the inverse of the columns' covariance.

    It uses no labels. Directions in which the rows do not vary get no weight, so a
    singular covariance gives its pseudo-inverse.

    Parameters
    ----------
    preprocessor : array-like of shape (n_rows, n_features) or callable, default=None
        With it, any row may be given as an index: a position in the array, or whatever
        the function turns into a row. The function gets a vector of indices.

    Attributes
    ----------
    components_ : ndarray of shape (n_features_in_, n_features_in_)
        The linear map.
    metric_ : LinearMetric
        The learned distance, for :class:`~nearkin.NeighborIndex` and the plots.

    Examples
    --------
    >>> from nearkin.metric_learn import Covariance
    >>> Covariance().fit([[0], [2], [4]]).get_mahalanobis_matrix()
    array([[0.25]])
    """

    def fit(self, X: Data, y: Any = None) -> Self:
        """Learn from the rows of `X`; `y` is ignored."""
        return self._fit(self._read_rows(X), None)

    def _learn(
        self, X: Array, y: None, context: parts.FitContext
    ) -> parts.LinearMetric:
        return parts.LinearMetric(triangular(whitening(covariance(X))))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags
