"""The two glued-metric recipes, each anchored or as the paper prints it."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.linalg import matrix_function, project_psd, symmetrize
from nearkin._core.progress import Callback
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_choice, check_count, check_number
from nearkin._geometry.partitions import Partition
from nearkin._geometry.quadratic import LocalMetric
from nearkin._learning.anchor import OVERSHOOT, AnchoredProblem, anchored_problem
from nearkin._learning.graphs import one_hot
from nearkin._learning.regions import class_partition, kmeans_partition
from nearkin._learning.solvers import (
    SolverResult,
    intrinsic_descent,
    projected_subgradient,
)
from nearkin._learning.terms import (
    FrobeniusAnchor,
    LinearTerm,
    Rebased,
    Term,
    TripletHinge,
    VonNeumannAnchor,
    graph_regularizer,
    smooth_triplet_loss,
    total,
)
from nearkin._learning.tuples import target_pairs, target_triplets
from nearkin._search.pairs import PairOperator

#: Under the hinge's anchor, a target's mean squared distance is this many margins.
_TARGET_REACH = 0.5
#: How far the hinge may move the anchor's eigenvalues, per unit of `strength`.
_HINGE_FREEDOM = 0.5


@dataclass(frozen=True)
class GluedRecipe:
    """The settings of a glued-metric fit; :class:`~nearkin.PULLMS` describes them."""

    graph_weight: float = 0.0
    regions: str | int = 1
    bandwidth: float = 1.0
    n_targets: int = 10
    n_impostors: int | None = None
    n_graph_neighbors: int = 10
    sharpness: float = 5.0
    solver: str = "anchored"
    strength: float = 2.0
    pooling: float = 0.5
    shrinkage: float | None = None
    n_rounds: int = 3
    step_size: float = 0.1
    max_iter: int = 200
    tol: float = 1e-4
    random_state: Any = 0

    @classmethod
    def of(cls, estimator: object) -> Self:
        """Return the settings that `estimator` has, and defaults for the rest."""
        names = (field.name for field in fields(cls))
        return cls(**{n: getattr(estimator, n) for n in names if hasattr(estimator, n)})

    def __post_init__(self) -> None:
        for name in ("n_targets", "n_graph_neighbors", "n_rounds", "max_iter"):
            check_count(name, getattr(self, name))
        for name in ("graph_weight", "pooling"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("bandwidth", "tol"):
            check_number(name, getattr(self, name))
        for name in ("strength", "step_size"):
            check_number(name, getattr(self, name), 0, 10, strict=True)
        check_number("sharpness", self.sharpness, strict=True)
        if isinstance(self.regions, str):
            check_choice("regions, if not a count,", self.regions, ("classes",))
        else:
            check_count("regions", self.regions)
        if self.shrinkage is not None:
            check_number("shrinkage", self.shrinkage, 0, 1)
        if self.n_impostors is not None:
            check_count("n_impostors", self.n_impostors)

    def smooth(
        self, X: Array, y: Index, start: Array | None, callback: Callback | None
    ) -> tuple[LocalMetric, SolverResult]:
        """Minimise the smooth loss by intrinsic descent, from `start` if given."""
        check_choice("solver", self.solver, ("anchored", "printed", "intrinsic"))
        limits = self._limits(callback)
        if self.solver == "anchored":
            problem = self._anchored(X, y)
            result = intrinsic_descent(
                [LinearTerm(problem.loss), VonNeumannAnchor()],
                _relative(start, problem.roots),
                eigenvalue_range=(np.exp(-self.strength), np.exp(self.strength)),
                # From the anchor, a step of this length lands on the minimum.
                step_size=OVERSHOOT * self.strength,
                **limits,
            )
            return LocalMetric(
                problem.partition, problem.matrices(result.point)
            ), result
        partition, weights, identities, terms = self._printed(X, y)
        targets = target_pairs(X, y, self.n_targets)
        terms.append(smooth_triplet_loss(X, y, weights, targets, 1 - self.graph_weight))
        result = intrinsic_descent(
            terms,
            _relative(start, identities),
            printed=self.solver == "printed",
            step_size=self.step_size,
            **limits,
        )
        return LocalMetric(partition, result.point), result

    def hinge(
        self, X: Array, y: Index, start: Array | None, callback: Callback | None
    ) -> tuple[LocalMetric, SolverResult]:
        """Minimise the hinge loss by projected subgradient, from `start` if given."""
        check_choice("solver", self.solver, ("anchored", "printed"))
        if self.solver == "anchored":
            partition, roots, terms = self._anchored_hinge(X, y)
        else:
            partition, weights, roots, terms = self._printed(X, y)
            pairs, near, far = target_triplets(X, y, self.n_targets, self.n_impostors)
            operator = PairOperator(X, pairs, weights)
            terms.append(TripletHinge(operator, near, far, 1 - self.graph_weight))
        result = projected_subgradient(
            terms,
            _relative(start, roots),
            step_size=self.step_size,
            **self._limits(callback),
        )
        return LocalMetric(partition, symmetrize(roots @ result.point @ roots)), result

    def _limits(self, callback: Callback | None) -> dict[str, Any]:
        return {"max_iter": self.max_iter, "tol": self.tol, "callback": callback}

    def _partition(self, X: Array, members: Array, matrix: Array | None) -> Partition:
        if isinstance(self.regions, str):
            return class_partition(X, members, self.bandwidth, matrix=matrix)
        return kmeans_partition(
            X,
            self.regions,
            self.bandwidth,
            matrix=matrix,
            random_state=self.random_state,
        )

    def _printed(
        self, X: Array, y: Index
    ) -> tuple[Partition, Array, Array, list[Term]]:
        """Return the paper's regions, their weights, its start and its regulariser."""
        partition = self._partition(X, one_hot(y), None)
        weights = partition.weights(X)
        terms: list[Term] = []
        if self.graph_weight > 0:
            terms.append(
                graph_regularizer(
                    X,
                    weights,
                    self.graph_weight,
                    n_neighbors=self.n_graph_neighbors,
                    sharpness=self.sharpness,
                )
            )
        identities = np.tile(np.eye(X.shape[1]), (partition.n_regions, 1, 1))
        return partition, weights, identities, terms

    def _anchored(self, X: Array, y: Index) -> AnchoredProblem:
        return anchored_problem(
            X,
            y,
            self._partition,
            graph_weight=self.graph_weight,
            n_targets=self.n_targets,
            n_graph_neighbors=self.n_graph_neighbors,
            sharpness=self.sharpness,
            strength=self.strength,
            pooling=self.pooling,
            shrinkage=self.shrinkage,
            n_rounds=self.n_rounds,
        )

    def _anchored_hinge(
        self, X: Array, y: Index
    ) -> tuple[Partition, Array, list[Term]]:
        """Return the regions, the anchor's roots, and (7) in its coordinates."""
        problem = self._anchored(X, y)
        anchor = problem.minimizer()
        X, y = X[y >= 0], y[y >= 0]
        pairs, near, far = target_triplets(X, y, self.n_targets, self.n_impostors)
        operator = PairOperator(X, pairs, problem.partition.weights(X))
        if len(near):
            squared = operator.apply(anchor)
            reach = max(squared[near].mean(), 1e-3 * squared[far].mean())
            anchor *= _TARGET_REACH / reach if reach > 0 else 1
        roots = matrix_function(anchor, lambda v: np.sqrt(np.maximum(v, 0)))
        identities = _relative(None, roots)

        def scale(term: Term, share: float) -> float:
            # A term's share bounds the eigenvalues of its first gradient.
            gradient = total([Rebased(term, roots)], identities)[1]
            largest = np.abs(np.linalg.eigvalsh(gradient)).max()
            return share / largest if largest > 0 else 0.0

        freedom = _HINGE_FREEDOM * self.strength
        hinge = scale(TripletHinge(operator, near, far), freedom)
        graph = scale(LinearTerm(problem.graph), freedom)
        terms: list[Term] = [
            TripletHinge(operator, near, far, 2 * (1 - self.graph_weight) * hinge),
            LinearTerm(problem.graph, 2 * self.graph_weight * graph),
        ]
        rebased: list[Term] = [Rebased(term, roots) for term in terms]
        return problem.partition, roots, [*rebased, FrobeniusAnchor(identities)]


def _relative(start: Array | None, roots: Array) -> Array:
    """Return the ``N`` for which ``R N R`` is `start`, or else identities."""
    if start is None:
        return np.tile(np.eye(roots.shape[-1]), (len(roots), 1, 1))
    if start.shape != roots.shape:
        raise InputError(
            f"warm_start needs as many regions as the last fit had, {len(start)}, but "
            f"there are now {len(roots)}."
        )
    inverse = np.linalg.pinv(roots, hermitian=True)
    return project_psd(symmetrize(inverse @ start @ inverse))
