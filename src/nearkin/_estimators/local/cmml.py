"""Clustered multi-metric learning."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin import parts
from nearkin._core.linalg import project_psd
from nearkin._core.progress import Callback
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_count, check_number
from nearkin._estimators.parameters import check_shared


@dataclass(frozen=True, eq=False)
class SharedMatrix:
    """The least ``trace_weight tr(M_0) + coupling / 2 mean_c |M_c - M_0|^2``.

    The best positive semi-definite ``M_0`` has a closed form, so this is one smooth
    convex function of the ``M_c``, and no solver has to alternate.
    """

    trace_weight: float
    coupling: float

    def value_and_gradient(self, matrices: Array) -> tuple[float, Array]:
        """Return the value and the gradient."""
        shift = self.trace_weight / self.coupling * np.eye(matrices.shape[-1])
        shared = project_psd(matrices.mean(axis=0) - shift)
        gradient = self.coupling / len(matrices) * (matrices - shared)
        spread = np.vdot(gradient, matrices - shared) / 2
        return float(self.trace_weight * np.trace(shared) + spread), gradient


class CMML(parts.MetricClassifier):
    """Nearest neighbours under the matrix of the query's k-means cluster.

    Each cluster's matrix gives its rows a margin and stays near a shared matrix
    ``M_0`` (Nguyen, Ferri, Morell and De Baets 2019). The objective is::

        trace_weight tr(M_0) + mean over clusters of
            (coupling / 2 |M_c - M_0|^2 + mean hinge(1 + D(i, j) - D(i, l)))

    times the number of triplets, plus an anchor. A query searches all labelled rows,
    and the distance is not symmetric. Unlabelled rows are ignored. The parameters not
    listed here are those of :class:`LMNN`, and the attributes are those of
    :class:`PULLMS`.

    The objective was checked against the authors' code, not against their paper.

    Parameters
    ----------
    regions : int, default=3
        Clusters (the paper's C), at most one a distinct labelled row.
    n_impostors : int or None, default=3
        Nearest rows of other classes that each row is compared with, chosen once.
    trace_weight : float, default=0.001
        Weight of the shared matrix's trace (alpha), on standardised columns.
    coupling : float, default=0.01
        How closely the clusters' matrices follow the shared one (beta).
    anchor_weight : float, default=30.0
        Holds each matrix near the Euclidean distance. At 0 the objective is the
        published one.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import CMML
    >>> X, y = load_wine(return_X_y=True)
    >>> model = CMML().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        regions: int = 3,
        n_targets: int = 3,
        n_impostors: int | None = 3,
        trace_weight: float = 0.001,
        coupling: float = 0.01,
        anchor_weight: float = 30.0,
        smoothing: float = 0.5,
        max_iter: int = 300,
        tol: float = 5e-4,
        n_neighbors: int = 1,
        standardize: bool = True,
        max_rank: int | None = 100,
        unlabeled: Any = -1,
        warm_start: bool = False,
        callback: Callback | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.regions = regions
        self.n_targets = n_targets
        self.n_impostors = n_impostors
        self.trace_weight = trace_weight
        self.coupling = coupling
        self.anchor_weight = anchor_weight
        self.smoothing = smoothing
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

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_shared(self, "n_targets", "n_impostors", "smoothing")
        check_shared(self, "anchor_weight", "max_iter", "tol", "random_state")
        check_count("regions", self.regions)
        check_number("trace_weight", self.trace_weight)
        check_number("coupling", self.coupling, strict=True)

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LocalMetric, parts.SolverResult]:
        clusters = parts.kmeans_partition(
            X, self.regions, 0, random_state=self.random_state
        )
        memberships, n_regions = clusters.weights(X), clusters.n_regions
        triplets = parts.Constraints.from_classes(
            X, y, self.n_targets, self.n_impostors
        )
        pairs = parts.PairOperator(X, triplets.pairs, memberships, "query")
        owners = memberships.argmax(axis=1)[triplets.pairs[triplets.near, 0]]
        # As a sum over triplets rather than a mean, the loss outgrows the anchor.
        size = max(1, len(owners))
        weights = size / (n_regions * np.bincount(owners)[owners])
        terms: list[parts.Term] = [
            parts.TripletHinge(
                pairs, triplets.near, triplets.far, weights, smoothing=self.smoothing
            ),
            SharedMatrix(size * self.trace_weight, size * self.coupling),
        ]
        targets = triplets.pairs[triplets.similar]
        euclidean = parts.euclidean_factor(X, y, targets).repeat(n_regions, 0)
        anchor = parts.FactorAnchor(euclidean, self.anchor_weight)
        result = parts.lbfgs(
            [parts.Factored(terms), anchor],
            anchor.start(context.matrices),
            preconditioner=anchor.preconditioner(X, targets),
            max_iter=self.max_iter,
            tol=self.tol,
            callback=context.callback,
        )
        matrices = result.point.mT @ result.point
        return parts.LocalMetric(clusters, matrices, "query"), result
