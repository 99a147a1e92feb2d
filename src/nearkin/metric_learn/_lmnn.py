"""Large margin nearest neighbours, with metric-learn's objective and parameters."""

from typing import Any, Self

import numpy as np

from nearkin import parts
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_count, check_number
from nearkin._learning.whitening import covariance
from nearkin.metric_learn._descent import Descent
from nearkin.metric_learn._inputs import renamed

#: L-BFGS needs a slope everywhere, so the hinge's corner is rounded over this share of
#: the margin. That adds at most an eighth of it to a triplet at the corner.
_SMOOTHING = 0.05
#: The preconditioner adds this to the diagonal of the columns' correlations.
_RIDGE = 0.01


def _preconditioner(X: Array) -> Array:
    """Return about the inverse covariance, which undoes units and correlations."""
    deviations = X.std(axis=0)
    deviations[deviations == 0] = deviations.max() or 1.0
    correlations = covariance(X / deviations) + _RIDGE * np.eye(X.shape[1])
    return np.linalg.inv(correlations) / np.outer(deviations, deviations)


class LMNN(Descent):
    """Draws each row's nearest classmates in, and pushes other classes a margin beyond.

    With ``D`` the squared distance, ``j`` a target of row ``i`` and ``l`` a row of
    another class, the objective is (Weinberger and Saul 2009)::

        regularization sum D(i, j)
            + (1 - regularization) sum max(0, 1 + D(i, j) - D(i, l))

    :class:`nearkin.LMNN` also scales the columns, steadies the map and classifies.
    `preprocessor` and the other attributes are those of :class:`Covariance`.

    Parameters
    ----------
    init : {"auto", "pca", "lda", "identity", "random"} or array, default="auto"
        The first map: principal axes, Fisher's discriminants and then rows of zeros,
        the first columns, normal random numbers, or an array of shape (n_components,
        n_features). "auto" is "lda" for fewer components than classes, else "pca" for
        fewer than columns and rows, else "identity".
    n_neighbors : int, default=3
        Targets of each row: its nearest classmates by Euclidean distance. A smaller
        class gives the ones it has. `k` is its old name.
    min_iter, max_iter : int, default=50 and 1000
        Fewest steps before small gains stop the fit, and most steps.
    learn_rate : float, default=1e-7
        Has no effect, since a line search sets each step.
    regularization : float, default=0.5
        Weight of the pull against the margin, from 0 to 1.
    convergence_tol : float, default=0.001
        Stop when steps gain no more than this.
    verbose : bool, default=False
        Whether to show progress on standard error.
    n_components : int, default=None
        Columns that `transform` returns. None keeps them all.
    random_state : int, RandomState or None, default=None
        Seeds a random `init`.

    Attributes
    ----------
    n_iter_ : int
        Steps taken.
    history_ : ndarray of shape (n_iter_ + 1,)
        The objective at the start and after each step.
    stop_reason_ : StopReason
        Why the solver stopped.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin.metric_learn import LMNN
    >>> model = LMNN(n_neighbors=5).fit(*load_iris(return_X_y=True))
    >>> bool(model.history_[-1] < model.history_[0] / 2)
    True
    """

    def __init__(
        self,
        init: Any = "auto",
        n_neighbors: int = 3,
        min_iter: int = 50,
        max_iter: int = 1000,
        learn_rate: float = 1e-7,
        regularization: float = 0.5,
        convergence_tol: float = 0.001,
        verbose: bool = False,
        preprocessor: Any = None,
        n_components: int | None = None,
        random_state: Any = None,
        k: Any = "deprecated",
    ) -> None:
        self.init = init
        self.n_neighbors = renamed("k", k, "n_neighbors", n_neighbors)
        self.min_iter = min_iter
        self.max_iter = max_iter
        self.learn_rate = learn_rate
        self.regularization = regularization
        self.convergence_tol = convergence_tol
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.n_components = n_components
        self.random_state = random_state
        self.k = "deprecated"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_neighbors", self.n_neighbors)
        check_count("min_iter", self.min_iter, 0)
        check_number("regularization", self.regularization, 0, 1)
        check_number("convergence_tol", self.convergence_tol)

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes."""
        return self._fit(*self._read_classes(X, y, negative_is_unknown=False))

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        with thread_pool():
            loss = parts.LargeMarginLoss(
                X,
                y,
                parts.target_pairs(X, y, self.n_neighbors),
                push_weight=1 - self.regularization,
                smoothing=_SMOOTHING,
            )
            return self._descend(
                loss,
                self._start(X, y, context),
                context,
                preconditioner=_preconditioner(X),
                refresh=loss.refresh,
                atol=self.convergence_tol,
                min_iter=self.min_iter,
            )
