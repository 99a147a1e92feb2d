"""Local Fisher discriminant analysis."""

import warnings
from typing import Any, Self

import numpy as np

from nearkin import parts
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_choice, check_count
from nearkin._learning.local_scatters import local_scatters
from nearkin._learning.whitening import discriminants, with_rows
from nearkin.metric_learn._inputs import FIT_CALLER
from nearkin.metric_learn._recipe import RowsRecipe


class LFDA(RowsRecipe):
    """Fisher's discriminants, for classes that may consist of several clusters.

    Only classmates that are already near each other are drawn together (Sugiyama
    2007). The directions solve ``S_between v = value * S_within v``; a singular scatter
    is treated as in :class:`RCA`. `preprocessor` and the attributes are those of
    :class:`Covariance`.

    Parameters
    ----------
    n_components : int, default=None
        Columns that `transform` returns. None keeps them all.
    k : int, default=None
        A row's affinities fall off at the distance of its `k`-th nearest classmate.
        None is 7. As in metric-learn, it is kept below the number of columns.
    embedding_type : {"weighted", "orthonormalized", "plain"}, default="weighted"
        "plain" scales each direction so that ``v' S_within v`` is 1. "weighted" then
        multiplies it by ``sqrt(value + 2)``, as metric-learn does. "orthonormalized"
        gives an orthonormal basis of the directions.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin.metric_learn import LFDA
    >>> LFDA(n_components=2).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        k: int | None = None,
        embedding_type: str = "weighted",
        preprocessor: Any = None,
    ) -> None:
        self.n_components = n_components
        self.k = k
        self.embedding_type = embedding_type
        self.preprocessor = preprocessor

    def _check_parameters(self) -> None:
        super()._check_parameters()
        kinds = ("weighted", "orthonormalized", "plain")
        check_choice("embedding_type", self.embedding_type, kinds)
        if self.k is not None:
            check_count("k", self.k)

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes."""
        return self._fit(*self._read_classes(X, y, negative_is_unknown=False))

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> parts.LinearMetric:
        k = min(self.k or 7, max(1, self.n_features_in_ - 1))
        if k < (self.k or 0):
            message = (
                f"k is {self.k}, but must be below the number of columns; using {k}."
            )
            warnings.warn(message, stacklevel=FIT_CALLER)
        # Each share is 1 / (value + 1).
        shares, directions = discriminants(*local_scatters(X, y, k))
        if self.embedding_type == "weighted":
            directions *= np.sqrt(1 / shares + 1)[:, None]
        elif self.embedding_type == "orthonormalized":
            directions = np.linalg.qr(directions.T).Q.T
        return parts.LinearMetric(
            with_rows(directions, self.n_components or X.shape[1])
        )
