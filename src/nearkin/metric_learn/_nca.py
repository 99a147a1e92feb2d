"""Neighbourhood components analysis, with metric-learn's objective and parameters."""

import warnings
from typing import Any, Self

from nearkin import parts
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_number
from nearkin.metric_learn._descent import Descent

_TOL = 1e-5


class NCA(Descent):
    """Makes a row's randomly picked neighbour likely to be of its own class.

    A row picks another with a probability that falls as ``exp(-D)`` with the squared
    distance, and the objective is the expected number that pick another class
    (Goldberger et al. 2005). It is not convex. :class:`nearkin.NCA` also scales the
    columns, steadies the map and classifies. The attributes, and the parameters not
    listed here, are those of :class:`LMNN`.

    Parameters
    ----------
    max_iter : int, default=100
        Most steps.
    tol : float, default=None
        Stop when steps gain no more than this share of the rows. None is 1e-5.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin.metric_learn import NCA
    >>> NCA(n_components=2).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    def __init__(
        self,
        init: Any = "auto",
        n_components: int | None = None,
        max_iter: int = 100,
        tol: float | None = None,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.init = init
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes."""
        rows, codes = self._read_classes(
            X, y, negative_is_unknown=False, one_class=True
        )
        if not codes.any():
            message = (
                "y has only one class, so NCA has nothing to learn and keeps init."
            )
            warnings.warn(message, stacklevel=2)
        return self._fit(rows, codes)

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        check_number("tol", tol := _TOL if self.tol is None else self.tol)
        with thread_pool():
            loss, start = parts.SoftNeighborLoss(X, y), self._start(X, y, context)
            return self._descend(loss, start, context, atol=tol * len(X))
