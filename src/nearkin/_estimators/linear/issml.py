"""One semi-supervised metric with the smooth loss."""

from typing import Any

from nearkin import parts
from nearkin._core.linalg import psd_factors
from nearkin._core.progress import Callback
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_choice
from nearkin._estimators.parameters import check_shared


class ISSML(parts.LinearMapMixin, parts.GluedClassifier):
    """Nearest neighbours under one linear map, learned from labels and a graph.

    This is :class:`PULLMS` with one region and no `refinement`, which is how Peng et
    al. 2020 describe the method of Ying et al. 2018. The parameters not listed here
    are those of :class:`PULLMS`, as is `settings_`, and the other attributes are those
    of :class:`LMNN`.

    It was not checked against Ying et al.; the loss and the defaults are nearkin's.

    Parameters
    ----------
    n_components : int, default=None
        Columns that `transform` returns. The whole matrix is learned, and then this
        many of its leading eigenvectors are kept. None keeps them all.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import ISSML
    >>> from nearkin.model_selection import hide_labels
    >>> X, y = load_wine(return_X_y=True)
    >>> model = ISSML().fit(X, hide_labels(y, 5, random_state=0))
    >>> bool((model.transduction_ == y).mean() > 0.85)
    True
    """

    def __init__(
        self,
        *,
        settings: str = "chosen",
        n_components: int | None = None,
        graph_weight: float | str = "auto",
        n_targets: int | str = "auto",
        n_graph_neighbors: int | str = "auto",
        sharpness: float = parts.GluedSettings.sharpness,
        solver: str = "anchored",
        strength: float | str = "auto",
        overshoot: float | str = "auto",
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
    ) -> None:
        self.settings = settings
        self.n_components = n_components
        self.graph_weight = graph_weight
        self.n_targets = n_targets
        self.n_graph_neighbors = n_graph_neighbors
        self.sharpness = sharpness
        self.solver = solver
        self.strength = strength
        self.overshoot = overshoot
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

    def _given_settings(self) -> dict[str, Any]:
        return {
            "regions": 1,
            # With one region, these two have no effect.
            "bandwidth": 1.0,
            "pooling": 0.0,
            "graph_weight": self.graph_weight,
            "n_targets": self.n_targets,
            "n_graph_neighbors": self.n_graph_neighbors,
            "sharpness": self.sharpness,
            "strength": self.strength,
            "overshoot": self.overshoot,
            "shrinkage": self.shrinkage,
            "n_rounds": self.n_rounds,
        }

    def _min_rank(self) -> int:
        return max(super()._min_rank(), self.n_components or 0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("solver", self.solver, ("anchored", "printed", "intrinsic"))
        check_shared(self, "step_size", "max_iter", "tol")

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        settings = self._settings()
        terms: list[parts.Term]
        if self.solver == "anchored":
            problem = parts.anchored_problem(X, y, settings)
            frame, steps = problem.frame, problem.exact_step
            terms = [parts.LinearTerm(problem.loss), parts.VonNeumannAnchor()]
        else:
            frame = settings.euclidean_frame(X, y)
            steps = {"printed": self.solver == "printed", "step_size": self.step_size}
            weights, share = frame.partition.weights(X), settings.graph_weight
            targets = parts.target_pairs(X, y, settings.n_targets)
            terms = [
                settings.graph_regularizer(X, weights),
                parts.smooth_triplet_loss(X, y, weights, targets, 1 - share),
            ]
        result = parts.intrinsic_descent(
            terms,
            frame.start(context.matrices),
            **steps,
            max_iter=self.max_iter,
            tol=self.tol,
            callback=context.callback,
        )
        factor = psd_factors(frame.metric(result.point).matrices[0])
        return self._linear_metric(factor[: self.n_components]), result
