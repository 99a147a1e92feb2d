"""Glued local metrics with the smooth loss."""

from typing import Any

from nearkin import parts
from nearkin._core.progress import Callback, StopReason
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_choice
from nearkin._estimators.parameters import check_shared


class PULLMS(parts.GluedClassifier):
    """Nearest neighbours under smoothly glued local metrics, with the smooth loss.

    Each region has its own Mahalanobis matrix, and a partition of unity blends them
    into a distance that is symmetric and defined everywhere. The matrices draw
    classmates and neighbouring rows together and push other classes away (Peng et
    al. 2020, equation 10). Given enough labels, they are then refined, so that each
    labelled row's nearest rows are its classmates.

    A parameter left at "auto" is chosen by cross-validation on the labels given to
    `fit`. Any other value is kept.

    Parameters
    ----------
    settings : {"chosen", "fixed"}, default="chosen"
        "fixed" chooses nothing, and is several times faster. "auto" then means the
        fixed value given with each parameter below, as in nearkin 0.1.0. So it does
        with any `solver` but "anchored".
    graph_weight : float or "auto", default="auto"
        Weight of the neighbour graph against the labels (the paper's lambda). At 0,
        unlabelled rows play no part. Fixed: 0.5.
    regions : str or int, default="auto"
        "classes" puts a region around each class's mean, and "2 per class" or any
        such number around k-means centres within each class. A count puts so many
        around k-means centres of all rows. Fixed: "classes".
    bandwidth : float or "auto", default="auto"
        Reach of a region (sigma_0), as a multiple of the root-mean-square distance
        from a row to its nearest centre. Fixed: 0.85.
    n_targets : int or "auto", default="auto"
        Nearest classmates that each labelled row is drawn toward. Fixed: 10.
    n_graph_neighbors : int or "auto", default="auto"
        Neighbours of each row in the graph. Fixed: 10.
    sharpness : float, default=5.0
        How fast an edge's weight falls with its length (nu).
    solver : {"anchored", "printed", "intrinsic"}, default="anchored"
        This chooses the objective as well as the steps. The paper's objective has no
        minimum, and "anchored" adds a divergence from a whitening metric, which
        gives it one. "printed" keeps the paper's objective and takes its steps (16)
        from the identity, and "intrinsic" does so with the affine-invariant
        gradient; the result of these two depends on `step_size` and `max_iter`.
    strength : float or "auto", default="auto"
        The labels may scale the anchor by up to ``exp(strength)`` in any direction.
        Fixed: 2. This and the next four apply to "anchored" only.
    overshoot : float or "auto", default="auto"
        Directions in which the labels say at least ``1 / overshoot`` as much as in
        the clearest one get that full scaling. Fixed: 1.6.
    pooling : float or "auto", default="auto"
        How far each region's anchor moves toward the mean of all, from 0 to 1.
        Fixed: 0.5.
    shrinkage : float, None or "auto", default="auto"
        How far the anchors move toward the Euclidean distance, from 0 to 1. None is
        ``d / (d + 90)`` for ``d`` dimensions. Fixed: None.
    n_rounds : int, default=3
        Rounds after the first rebuild the graph and the regions under the learned
        metric, and let labels spread over the graph join the loss.
    refinement : float or None, default=None
        How far the "anchored" matrices may then move to suit the nearest labelled
        rows, from 0 (not at all) to 3. None is 0 with fixed settings, with under 40
        labels or with under 8 in a mean class, and rises to 1 at 50 a class. This
        stage takes a fixed number of steps, which `history_` does not record.
    step_size : float, default=0.1
        For "printed" and "intrinsic": a step scales a matrix by at most
        ``exp(step_size)``.
    max_iter : int, default=200
        Most solver steps.
    tol : float, default=1e-4
        Stop when a step gains no more than this share of the objective.
    n_neighbors : int, default=1
        Labelled rows that vote. A tie goes to the nearest.
    standardize : bool, default=True
        Whether to give each column unit variance. Turn it off for pixels and
        embeddings, whose columns share a unit.
    max_rank : int, None or "auto", default="auto"
        With more columns, the metric is learned on this many principal axes and
        ignores the others. None keeps all that the rows span. Fixed: 100.
    max_unlabeled : int or None, default=20000
        Most unlabelled rows to learn from; all are labelled afterwards.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.
    warm_start : bool, default=False
        Whether to keep the last fit's column scaling and chosen settings, and start
        from its matrices.
    callback : callable, default=None
        Gets a :class:`~nearkin.parts.Progress` after each solver step, and stops the
        fit by returning True.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Attributes
    ----------
    metric_ : LocalMetric
        The learned distance.
    settings_ : dict
        The value used for each parameter that may be "auto". Passing them as arguments
        gives the same metric without the choosing.
    classes_ : ndarray of shape (n_classes,)
        The classes.
    transduction_ : ndarray of shape (n_rows,)
        Each training row's given label, or else its predicted one.
    history_ : ndarray of shape (n_iter_ + 1,)
        The objective at the start and after each step.
    n_iter_ : int
        Solver steps taken.
    stop_reason_ : StopReason
        Why the solver stopped.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names, if `X` had them.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import PULLMS
    >>> from nearkin.model_selection import hide_labels
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PULLMS().fit(X, hide_labels(y, 5, random_state=0))
    >>> bool((model.transduction_ == y).mean() > 0.85)
    True
    """

    _quick_choice = True

    def __init__(
        self,
        *,
        settings: str = "chosen",
        graph_weight: float | str = "auto",
        regions: str | int = "auto",
        bandwidth: float | str = "auto",
        n_targets: int | str = "auto",
        n_graph_neighbors: int | str = "auto",
        sharpness: float = parts.GluedSettings.sharpness,
        solver: str = "anchored",
        strength: float | str = "auto",
        overshoot: float | str = "auto",
        pooling: float | str = "auto",
        shrinkage: float | str | None = "auto",
        n_rounds: int = parts.GluedSettings.n_rounds,
        refinement: float | None = None,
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
        self.n_graph_neighbors = n_graph_neighbors
        self.sharpness = sharpness
        self.solver = solver
        self.strength = strength
        self.overshoot = overshoot
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.n_rounds = n_rounds
        self.refinement = refinement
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
        check_choice("solver", self.solver, ("anchored", "printed", "intrinsic"))
        check_shared(self, "refinement", "step_size", "max_iter", "tol")

    @thread_pool()
    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LocalMetric, parts.SolverResult]:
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
        metric = frame.metric(result.point)
        if self.solver == "anchored" and result.reason is not StopReason.CALLBACK:
            fixed = self.settings == "fixed" and self.refinement is None
            metric = parts.refine_metric(
                metric,
                X,
                y,
                0.0 if fixed else self.refinement,
                basis=context.space.basis if context.space else None,
            )
        return metric, result
