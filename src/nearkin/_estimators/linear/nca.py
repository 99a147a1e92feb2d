"""Neighbourhood components analysis."""

from typing import Any

from nearkin import parts
from nearkin._core.progress import Callback
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Index
from nearkin._estimators.parameters import check_shared


class NCA(parts.LinearMapMixin, parts.MetricClassifier):
    """Nearest neighbours under one linear map, learned from random neighbours.

    Each row picks another with a probability that falls as ``exp(-D)`` with the
    squared distance. The objective is the expected number of rows that pick another
    class (Goldberger et al. 2005), plus an anchor. It is not convex. Time is
    quadratic in a batch's rows and memory is linear; unlabelled rows are ignored.
    The attributes, and the parameters not listed here, are those of :class:`LMNN`.

    The objective was checked against scikit-learn's, not against the paper.

    Parameters
    ----------
    anchor_weight : float, default=2.0
        Weight of the map's squared relative distance from a Euclidean one. At 0 the
        objective is the published one, which grows the map without bound wherever
        the classes can be separated.
    batch_size : int or None, default=10000
        More labelled rows than this are dealt into mini-batches of about this size,
        at least 100, and a row picks only from its own. None compares all rows.
    max_iter : int, default=300
        Most L-BFGS steps.
    tol : float, default=1e-3
        Stop when steps gain no more than this share of the objective.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import NCA
    >>> X, y = load_wine(return_X_y=True)
    >>> model = NCA(n_components=2).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.transform(X).shape
    (178, 2)
    """

    def __init__(
        self,
        *,
        n_components: int | None = None,
        anchor_weight: float = 2.0,
        batch_size: int | None = 10_000,
        max_iter: int = 300,
        tol: float = 1e-3,
        n_neighbors: int = 1,
        standardize: bool = True,
        max_rank: int | None = 100,
        unlabeled: Any = -1,
        warm_start: bool = False,
        callback: Callback | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.anchor_weight = anchor_weight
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
        check_shared(self, "anchor_weight", "batch_size", "max_iter", "tol")

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        order, batches = parts.mini_batches(y, self.batch_size)
        X, y = X[order], y[order]
        with thread_pool():
            losses = [parts.SoftNeighborLoss(X[rows], y[rows]) for rows in batches]
            # The nearest classmates only set the anchor's scale and the first steps.
            targets = parts.target_pairs(X, y, 1, batches=batches)
            euclidean = parts.euclidean_factor(X, y, targets, self.n_components)
            anchor = parts.FactorAnchor(euclidean, self.anchor_weight)
            result = parts.lbfgs(
                [*losses, anchor],
                anchor.start(context.matrices),
                preconditioner=anchor.preconditioner(X, targets),
                max_iter=self.max_iter,
                tol=self.tol,
                callback=context.callback,
            )
        return self._linear_metric(result.point[0]), result
