"""Large margin nearest neighbours."""

from typing import Any

from nearkin import parts
from nearkin._core.progress import Callback
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Index
from nearkin._estimators.parameters import check_shared

#: Above this many rows the loss is in float32, unless `tol` is below the next.
_ROUGH_ABOVE, _ROUGH_TOL = 1000, 1e-5


class LMNN(parts.LinearMapMixin, parts.MetricClassifier):
    """Nearest neighbours under one linear map, learned with a large margin.

    Each row's nearest classmates, its *targets*, are drawn in, and rows of other
    classes are pushed a margin beyond them (Weinberger and Saul 2009). With ``D`` the
    squared distance, the objective is::

        (1 - push_weight) sum D(i, j) + push_weight sum max(0, 1 + D(i, j) - D(i, l))

    plus an anchor. Unlabelled rows are ignored. The parameters and attributes not
    listed here are those of :class:`PULLMS`.

    The objective was checked against the authors' code, not against their paper.

    Parameters
    ----------
    n_components : int, default=None
        Columns that `transform` returns. None keeps every dimension that the
        labelled rows span, up to `max_rank`.
    n_targets : int, default=3
        Targets of each row (the paper's k), chosen once by Euclidean distance.
    n_impostors : int, default=None
        Nearest rows of other classes that each row is compared with. None takes them
        all, or as many as keep the triplets within five million.
    push_weight : float, default=0.5
        Weight of the margin against the pull (mu), above 0 and at most 1.
    anchor_weight : float, default=50.0
        Weight of the map's squared relative distance from a Euclidean one. It does
        not grow with the rows, so it steadies few labels and yields to many. At 0
        the objective is the published one.
    smoothing : float, default=0.5
        Width, in margins, over which the hinge's corner is rounded, from 0 to 1.
    batch_size : int or None, default=20000
        More labelled rows than this are dealt into mini-batches of about this size,
        at least 100. A row's targets and impostors then come from its own batch, so
        time is linear in the rows. None compares all rows.
    max_iter : int, default=300
        Most L-BFGS steps.
    tol : float, default=5e-4
        Stop when steps gain no more than this share of the objective.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features_in_)
        The linear map, in the units of the columns.
    mean_ : ndarray of shape (n_features_in_,)
        The row that `transform` maps to the origin.
    metric_ : LinearMetric
        The learned distance.
    history_ : ndarray of shape (n_iter_ + 1,)
        The objective at the start and after each step. Above 200 rows, most steps
        count only the impostors of the last full search, so it may rise at the next.
        The last value counts them all. Above 1,000 rows the values have about six
        digits, unless `tol` is below 1e-5.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import LMNN
    >>> X, y = load_wine(return_X_y=True)
    >>> model = LMNN(n_components=2).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.transform(X).shape
    (178, 2)
    """

    def __init__(
        self,
        *,
        n_components: int | None = None,
        n_targets: int = 3,
        n_impostors: int | None = None,
        push_weight: float = 0.5,
        anchor_weight: float = 50.0,
        smoothing: float = 0.5,
        batch_size: int | None = 20_000,
        max_iter: int = 300,
        tol: float = 5e-4,
        n_neighbors: int = 1,
        standardize: bool = True,
        max_rank: int | None = 100,
        unlabeled: Any = -1,
        warm_start: bool = False,
        callback: Callback | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_targets = n_targets
        self.n_impostors = n_impostors
        self.push_weight = push_weight
        self.anchor_weight = anchor_weight
        self.smoothing = smoothing
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.n_neighbors = n_neighbors
        self.standardize = standardize
        self.max_rank = max_rank
        self.unlabeled = unlabeled
        self.warm_start = warm_start
        self.callback = callback
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_shared(self, "n_targets", "n_impostors", "push_weight", "smoothing")
        check_shared(self, "anchor_weight", "batch_size", "max_iter", "tol")

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        order, batches = parts.mini_batches(y, self.batch_size)
        X, y = X[order], y[order]
        with thread_pool():
            targets = parts.target_pairs(X, y, self.n_targets, batches=batches)
            rough = len(X) > _ROUGH_ABOVE and self.tol >= _ROUGH_TOL
            loss = (parts.BlockMarginLoss if rough else parts.LargeMarginLoss)(
                X,
                y,
                targets,
                push_weight=self.push_weight,
                smoothing=self.smoothing,
                n_impostors=self.n_impostors,
                batches=batches,
            )
            euclidean = parts.euclidean_factor(X, y, targets, self.n_components)
            anchor = parts.FactorAnchor(euclidean, self.anchor_weight)
            result = parts.lbfgs(
                [loss, anchor],
                anchor.start(context.matrices),
                preconditioner=anchor.preconditioner(X, targets),
                refresh=loss.refresh,
                max_iter=self.max_iter,
                tol=self.tol,
                callback=context.callback,
            )
        return self._linear_metric(result.point[0]), result
