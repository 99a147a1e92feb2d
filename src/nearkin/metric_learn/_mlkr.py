"""Metric learning for kernel regression."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from nearkin import parts
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_number
from nearkin._learning.soft_neighbors import KernelRegressionLoss
from nearkin.metric_learn._descent import Descent
from nearkin.metric_learn._inputs import read_targets

_TOL = 1e-5


class MLKR(Descent):
    """Makes a row's neighbours predict a number that belongs to it.

    The prediction is the mean of the other rows' targets, weighted by ``exp(-D)`` for
    the squared distance ``D``. The objective is its squared error (Weinberger and
    Tesauro 2007), in units of the targets' variance. It is not convex. Time is
    quadratic in the rows, and memory is linear. The attributes, and the parameters not
    listed here, are those of :class:`LMNN`; `init` cannot be "lda".

    Parameters
    ----------
    tol : float, default=None
        Stop when steps gain no more than this share of the error of predicting the
        mean. None is 1e-5.
    max_iter : int, default=1000
        Most steps.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.metric_learn import MLKR
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> matrix = MLKR().fit(X, np.sin(X[:, 1])).get_mahalanobis_matrix()
    >>> int(matrix.diagonal().argmax())
    1
    """

    def __init__(
        self,
        n_components: int | None = None,
        init: Any = "auto",
        tol: float | None = None,
        max_iter: int = 1000,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and a number for each."""
        rows = self._read_rows(X)
        y = read_targets(y, len(rows))
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return self._fit(rows, targets)

    def _learn(
        self, X: Array, y: Array, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        check_number("tol", tol := _TOL if self.tol is None else self.tol)
        y = y - y[0]  # A constant target becomes exactly zero.
        with thread_pool():
            scaled = (y - y.mean()) / (y.std() or 1.0)
            loss = KernelRegressionLoss(X, scaled, rough=tol >= _TOL)
            start = self._start(X, None, context)
            return self._descend(loss, start, context, atol=tol * len(X))
