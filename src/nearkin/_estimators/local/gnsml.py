"""Glued local metrics from the labelled rows alone."""

from typing import Any

import numpy as np

from nearkin import parts
from nearkin._core.progress import Callback
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_choice
from nearkin._estimators.parameters import check_shared


class GNSML(parts.GluedClassifier):
    """Nearest neighbours under smoothly glued local metrics, without a graph.

    This is :class:`PULLMH` at ``graph_weight=0``, which is how Peng et al. 2020
    describe the method of Peng et al. 2018. Unlabelled rows are ignored. The
    parameters and attributes are those of :class:`PULLMH`.

    It was not checked against the 2018 paper; regions and defaults are nearkin's.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import GNSML
    >>> from nearkin.model_selection import hide_labels
    >>> X, y = load_wine(return_X_y=True)
    >>> model = GNSML().fit(X, hide_labels(y, 5, random_state=0))
    >>> bool((model.transduction_ == y).mean() > 0.85)
    True
    """

    def __init__(
        self,
        *,
        settings: str = "chosen",
        regions: str | int = "auto",
        bandwidth: float | str = "auto",
        n_targets: int | str = "auto",
        n_impostors: int | None = None,
        solver: str = "anchored",
        strength: float | str = "auto",
        overshoot: float | str = "auto",
        pooling: float | str = "auto",
        shrinkage: float | str | None = "auto",
        n_rounds: int = parts.GluedSettings.n_rounds,
        step_size: float = 0.1,
        max_iter: int = 200,
        tol: float = 1e-4,
        n_neighbors: int = 1,
        standardize: bool = True,
        max_rank: int | str | None = "auto",
        unlabeled: Any = -1,
        warm_start: bool = False,
        callback: Callback | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.settings = settings
        self.regions = regions
        self.bandwidth = bandwidth
        self.n_targets = n_targets
        self.n_impostors = n_impostors
        self.solver = solver
        self.strength = strength
        self.overshoot = overshoot
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.n_rounds = n_rounds
        self.step_size = step_size
        self.max_iter = max_iter
        self.tol = tol
        self.n_neighbors = n_neighbors
        self.standardize = standardize
        self.max_rank = max_rank
        self.unlabeled = unlabeled
        self.warm_start = warm_start
        self.callback = callback
        self.verbose = verbose
        self.random_state = random_state

    def _given_settings(self) -> dict[str, Any]:
        return {
            "graph_weight": 0.0,
            "n_graph_neighbors": 1,  # There is no graph.
            "regions": self.regions,
            "bandwidth": self.bandwidth,
            "n_targets": self.n_targets,
            "strength": self.strength,
            "overshoot": self.overshoot,
            "pooling": self.pooling,
            "shrinkage": self.shrinkage,
            "n_rounds": self.n_rounds,
            "random_state": self.random_state,
        }

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("solver", self.solver, ("anchored", "printed"))
        check_shared(self, "n_impostors", "step_size", "max_iter", "tol")

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LocalMetric, parts.SolverResult]:
        settings = self._settings()
        anchored = self.solver == "anchored"
        problem = parts.anchored_problem(X, y, settings) if anchored else None
        frame = problem.frame if problem else settings.euclidean_frame(X, y)
        triplets = parts.Constraints.from_classes(
            X, y, settings.n_targets, self.n_impostors
        )
        pairs = parts.PairOperator(X, triplets.pairs, frame.partition.weights(X))
        hinge = parts.TripletHinge(pairs, triplets.near, triplets.far)
        terms: list[parts.Term] = [hinge]
        if problem:
            frame = problem.hinge_frame(hinge)
            terms = [
                frame.rebased(hinge, slope=settings.strength),
                parts.FrobeniusAnchor(np.eye(X.shape[1])),
            ]
        result = parts.projected_subgradient(
            terms,
            frame.start(context.matrices),
            step_size=self.step_size,
            max_iter=self.max_iter,
            tol=self.tol,
            callback=context.callback,
        )
        return frame.metric(result.point), result
