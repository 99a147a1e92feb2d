"""Large margin nearest neighbours with a matrix for each class."""

from typing import Any

import numpy as np

from nearkin import parts
from nearkin._core.progress import Callback
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Index
from nearkin._estimators.parameters import check_shared


class MultiMetricLMNN(parts.MetricClassifier):
    """Nearest neighbours under a large-margin metric for each class.

    The distance to a row uses the matrix of that row's class, so it is not symmetric
    (Weinberger and Saul 2009). :class:`LMNN` is fitted first, and all matrices then
    start from its solution and minimise its objective together. A row whose class is
    not known takes that of its nearest labelled row under LMNN's metric.

    The parameters not listed here are those of :class:`LMNN`, and the attributes are
    those of :class:`PULLMS`. `history_` and `callback` follow the second stage.

    Only the paper's abstract was checked, so details may differ from the original.

    Parameters
    ----------
    anchor_weight : float, default=50.0
        As in :class:`LMNN` for the first stage. In the second, it holds each class's
        map near LMNN's, in place of the authors' early stopping.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import MultiMetricLMNN
    >>> X, y = load_wine(return_X_y=True)
    >>> model = MultiMetricLMNN().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        *,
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
    ) -> tuple[parts.LocalMetric, parts.SolverResult]:
        order, batches = parts.mini_batches(y, self.batch_size)
        rows, codes, n_classes = X[order], y[order], y.max() + 1
        targets = parts.target_pairs(rows, codes, self.n_targets, batches=batches)

        def stage(factors: Array, context: parts.FitContext) -> parts.SolverResult:
            """Minimise LMNN's objective near `factors`: one, or one for each class."""
            loss = parts.LargeMarginLoss(
                rows,
                codes,
                targets,
                push_weight=self.push_weight,
                smoothing=self.smoothing,
                n_impostors=self.n_impostors,
                per_class=len(factors) > 1,
                batches=batches,
            )
            anchor = parts.FactorAnchor(factors, self.anchor_weight)
            return parts.lbfgs(
                [loss, anchor],
                anchor.start(context.matrices),
                preconditioner=anchor.preconditioner(rows, targets),
                refresh=loss.refresh,
                max_iter=self.max_iter,
                tol=self.tol,
                callback=context.callback,
            )

        with thread_pool():
            euclidean = parts.euclidean_factor(rows, codes, targets)
            shared = stage(euclidean, parts.FitContext()).point
            result = stage(shared.repeat(n_classes, axis=0), context)
        classes = parts.NearestRowPartition(X, np.eye(n_classes)[y], shared[0])
        matrices = result.point.mT @ result.point
        return parts.LocalMetric(classes, matrices, "candidate"), result
