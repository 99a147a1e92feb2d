"""Glued local metrics with the hinge loss."""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin import parts
from nearkin._core.progress import Callback
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_choice
from nearkin._estimators.parameters import check_shared


class PULLMH(parts.GluedClassifier):
    """Nearest neighbours under smoothly glued local metrics, with the hinge loss.

    Like :class:`PULLMS`, but each labelled row should have its targets nearer, by a
    margin, than any row of another class (Peng et al. 2020, equation 7). Its
    attributes, and the parameters not listed here, are those of :class:`PULLMS`.

    Parameters
    ----------
    n_impostors : int, default=None
        Nearest rows of other classes that each row is compared with. None takes them
        all, or as many as keep the triplets within five million.
    solver : {"anchored", "printed"}, default="anchored"
        This chooses the objective, which projected subgradient steps then minimise.
        "printed" is the paper's (7), from the identity, and overfits few labels.
        "anchored" adds the squared distance from the metric of
        ``PULLMS(refinement=0)``, and starts there.
    step_size : float, default=0.1
        The first and longest step, as a share of the matrices' norm.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import PULLMH
    >>> from nearkin.model_selection import hide_labels
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PULLMH().fit(X, hide_labels(y, 5, random_state=0))
    >>> bool((model.transduction_ == y).mean() > 0.85)
    True
    """

    def __init__(
        self,
        *,
        settings: str = "chosen",
        graph_weight: float | str = "auto",
        regions: str | int = "auto",
        bandwidth: float | str = "auto",
        n_targets: int | str = "auto",
        n_impostors: int | None = None,
        n_graph_neighbors: int | str = "auto",
        sharpness: float = parts.GluedSettings.sharpness,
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
        max_unlabeled: int | None = 20_000,
        unlabeled: Any = -1,
        warm_start: bool = False,
        callback: Callback | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.settings = settings
        self.graph_weight = graph_weight
        self.regions = regions
        self.bandwidth = bandwidth
        self.n_targets = n_targets
        self.n_impostors = n_impostors
        self.n_graph_neighbors = n_graph_neighbors
        self.sharpness = sharpness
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
        self.max_unlabeled = max_unlabeled
        self.unlabeled = unlabeled
        self.warm_start = warm_start
        self.callback = callback
        self.verbose = verbose
        self.random_state = random_state

    def _given_settings(self) -> dict[str, Any]:
        return {
            "graph_weight": self.graph_weight,
            "regions": self.regions,
            "bandwidth": self.bandwidth,
            "n_targets": self.n_targets,
            "n_graph_neighbors": self.n_graph_neighbors,
            "sharpness": self.sharpness,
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
        share = settings.graph_weight
        terms: list[parts.Term]
        if self.solver == "anchored":
            problem = parts.anchored_problem(X, y, settings)
            regions = problem.frame.partition
            hinge = self._hinge(X[y >= 0], y[y >= 0], regions, settings.n_targets)
            frame = problem.hinge_frame(hinge)
            graph = parts.LinearTerm(problem.graph)
            terms = [
                frame.rebased(hinge, slope=(1 - share) * settings.strength),
                frame.rebased(graph, slope=share * settings.strength),
                parts.FrobeniusAnchor(np.eye(X.shape[1])),
            ]
        else:
            frame = settings.euclidean_frame(X, y)
            hinge = self._hinge(X, y, frame.partition, settings.n_targets)
            terms = [
                settings.graph_regularizer(X, frame.partition.weights(X)),
                replace(hinge, weight=1 - share),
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

    def _hinge(
        self, X: Array, y: Index, partition: parts.Partition, n_targets: int
    ) -> parts.TripletHinge:
        triplets = parts.Constraints.from_classes(X, y, n_targets, self.n_impostors)
        pairs = parts.PairOperator(X, triplets.pairs, partition.weights(X))
        return parts.TripletHinge(pairs, triplets.near, triplets.far)
