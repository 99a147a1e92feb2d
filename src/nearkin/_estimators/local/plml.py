"""Parametric local metric learning."""

from typing import Any

import numpy as np

from nearkin import parts
from nearkin._core.progress import Callback
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_count, check_number
from nearkin._estimators.parameters import check_shared


class PLML(parts.MetricClassifier):
    """Nearest neighbours under each query's own blend of a few matrices.

    Each labelled row is written as a blend of k-means centres, with weights that vary
    smoothly over the neighbour graph. Its matrix is the same blend of one matrix a
    centre (Wang, Kalousis and Woznica 2012), and those minimise::

        norm_weight sum |M_b|^2 + sum hinge(1 + D(i, j) - D(i, l))
            + pull_weight sum D(i, j)

    plus an anchor. A query takes the blend of its nearest labelled row, so the distance
    is not symmetric. Unlabelled rows are ignored. The parameters not listed here are
    those of :class:`LMNN`, and the attributes are those of :class:`PULLMS`.

    It was checked only against a summary of the paper, so details may differ.

    Parameters
    ----------
    regions : int, default=20
        Centres (the paper's m), at most one a distinct labelled row.
    locality : float, default=1.0
        How much a blend prefers near centres (lambda_1).
    graph_weight : float, default=100.0
        How much neighbours' blends must agree (lambda_2).
    n_graph_neighbors : int, default=6
        Neighbours of each row in the graph.
    n_impostors : int or None, default=3
        Nearest rows of other classes that each row is compared with, chosen once.
    norm_weight : float, default=0.01
        Weight of the matrices' squared norms (alpha_1), on standardised columns.
    pull_weight : float, default=1.0
        Weight of the distances to targets (alpha_2).
    anchor_weight : float, default=20.0
        Holds each matrix near the Euclidean distance. At 0 the objective is the
        published one.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import PLML
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PLML().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        *,
        regions: int = 20,
        locality: float = 1.0,
        graph_weight: float = 100.0,
        n_graph_neighbors: int = 6,
        n_targets: int = 3,
        n_impostors: int | None = 3,
        norm_weight: float = 0.01,
        pull_weight: float = 1.0,
        anchor_weight: float = 20.0,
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
        self.locality = locality
        self.graph_weight = graph_weight
        self.n_graph_neighbors = n_graph_neighbors
        self.n_targets = n_targets
        self.n_impostors = n_impostors
        self.norm_weight = norm_weight
        self.pull_weight = pull_weight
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
        check_shared(self, "n_graph_neighbors", "n_targets", "n_impostors", "smoothing")
        check_shared(self, "anchor_weight", "max_iter", "tol", "random_state")
        check_count("regions", self.regions)
        for name in ("locality", "graph_weight", "norm_weight", "pull_weight"):
            check_number(name, getattr(self, name))

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> tuple[parts.LocalMetric, parts.SolverResult]:
        clusters = parts.kmeans_partition(
            X, self.regions, random_state=self.random_state
        )
        blends = parts.blended_partition(
            X,
            clusters.centers,
            n_neighbors=self.n_graph_neighbors,
            locality=self.locality,
            smoothness=self.graph_weight,
        )
        triplets = parts.Constraints.from_classes(
            X, y, self.n_targets, self.n_impostors
        )
        pairs = parts.PairOperator(X, triplets.pairs, blends.row_weights, "query")
        pull = pairs.adjoint(triplets.similar.astype(np.float64))
        terms: list[parts.Term] = [
            parts.TripletHinge(
                pairs, triplets.near, triplets.far, smoothing=self.smoothing
            ),
            parts.LinearTerm(pull, self.pull_weight),
            parts.FrobeniusAnchor(np.zeros(1), 2 * self.norm_weight),
        ]
        targets = triplets.pairs[triplets.similar]
        euclidean = parts.euclidean_factor(X, y, targets).repeat(blends.n_regions, 0)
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
        return parts.LocalMetric(blends, matrices, "query"), result
