"""A Mahalanobis metric for clustering."""

import warnings
from typing import Any

import numpy as np
from scipy import optimize

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.validation import check_choice, check_count, check_number
from nearkin._learning.pair_losses import LogDistanceSum
from nearkin._learning.whitening import ROUNDING, triangular, whitening
from nearkin.metric_learn._inputs import FIT_CALLER, renamed
from nearkin.metric_learn._recipe import DrawsPairs, PairsRecipe, Recipe, steps_of
from nearkin.metric_learn._starts import prior_factor

#: The alike pairs' squared distances end at this share of their sum under `init`. It
#: only sets the scale, and is metric-learn's.
_BUDGET = 0.01
#: A factor cannot gain a direction that it lacks, so the start has this much of each.
_EVERY_DIRECTION = 1e-3
#: Where there is no maximum, the alike pairs get this share of each column's scatter.
_RIDGE = 0.1
#: With fewer alike pairs than this for each dimension, chance alone halves their spread
#: in some direction (the Marchenko-Pastur law). They then get the ridge too, unless the
#: dimensions are few. It fades as max_iter rises above its default.
_PAIRS_PER_DIMENSION, _FEW_DIMENSIONS, _DEFAULT_STEPS = 4, 10, 100


def _unit(factor: Array) -> Array:
    return factor / (np.linalg.norm(factor) or 1.0)


def _ridge(within: Array, total: Array, n_alike: float, max_iter: int) -> float:
    """Return the share of each column's scatter to add to that of the alike pairs."""
    rank = len(whitening(total))
    if len(whitening(within)) < rank:
        share = _RIDGE
        cause = (
            "The different pairs vary in directions that no alike pair does, so MMC "
            "could push them apart without end."
        )
    elif rank > _FEW_DIMENSIONS and n_alike < _PAIRS_PER_DIMENSION * rank:
        share = _RIDGE * min(1, _DEFAULT_STEPS / max_iter)
        cause = (
            f"With only {n_alike} alike pairs in {rank} dimensions, MMC would favour "
            "the directions in which they agree by chance."
        )
    else:
        return 0.0
    warnings.warn(
        f"{cause} It also limits every column; more alike pairs or fewer columns would "
        "avoid that.",
        stacklevel=FIT_CALLER + 1,
    )
    return share


def _with_rank(push: parts.Term, best: Array, start: Array, allowance: float) -> Array:
    """Blend `best` with the first step from `start`, until `push` loses `allowance`.

    That step favours the directions that part the pairs but still has all of them,
    whereas the optimum often has only one or two. Both have the norm one.
    """
    first = _unit(push.value_and_gradient(start[None])[1][0])

    def blend(share: float) -> Array:
        return triangular(
            np.vstack([np.sqrt(1 - share) * best, np.sqrt(share) * first])
        )

    def excess(share: float) -> float:
        return push.value_and_gradient(blend(share)[None])[0] - limit

    limit = push.value_and_gradient(best[None])[0] + allowance
    return blend(1.0 if excess(1) <= 0 else optimize.brentq(excess, 0, 1, rtol=0.01))


class _MMC(Recipe):
    max_iter: int
    max_proj: int
    tol: float
    init: Any
    diagonal: bool
    diagonal_c: float

    @property
    def _keeps_columns(self) -> bool:  # type: ignore[override]
        return self.diagonal

    @property
    def A_(self) -> Array:
        """The Mahalanobis matrix."""
        return self.get_mahalanobis_matrix()

    @property
    def converged_(self) -> bool:
        """Whether the solver stopped before `max_iter`."""
        return self.stop_reason_ is not parts.StopReason.MAX_ITER

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("max_proj", self.max_proj)
        check_number("tol", self.tol)
        check_choice("diagonal", self.diagonal, (True, False))
        check_number("diagonal_c", self.diagonal_c, strict=True)

    def _learn(
        self, X: Array, y: parts.Constraints, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        steps = steps_of(X, y)
        alike, different = steps[y.similar], steps[~y.similar]
        if not (len(alike) and different.any()):
            raise InputError(
                "MMC needs a pair that is alike, and a different pair of unequal rows."
            )
        init = prior_factor(
            "init", self.init, X, context, self.random_state, definite=False
        )
        within, total = alike.T @ alike, steps.T @ steps
        if self.diagonal:
            within, total = np.diag(np.diag(within)), np.diag(np.diag(total))
        # A diagonal matrix cannot seek out a direction, so any number of pairs serves.
        n_alike = np.inf if self.diagonal else len(alike)
        ridge = _ridge(within, total, n_alike, self.max_iter)
        within += np.diag(ridge * np.diag(total))
        if self.diagonal:
            factor, result = self._weigh_columns(within, different, init, context)
        else:
            factor, result = self._learn_matrix(within, different, init, context)
            factor *= np.sqrt(_BUDGET * np.square(alike @ init.T).sum() or 1.0)
        return parts.LinearMetric(triangular(factor)), result

    def _weigh_columns(
        self, within: Array, different: Array, init: Array, context: parts.FitContext
    ) -> tuple[Array, parts.SolverResult]:
        spread = np.sqrt(np.diag(within))
        weights = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        start = _unit(np.linalg.norm(init, axis=0) * spread) + _EVERY_DIRECTION
        push = LogDistanceSum(different * weights, diagonal=True)
        best, result = self._maximize(push, start[None], context)
        return np.diag(best[0] * weights) * np.sqrt(self.diagonal_c / 2), result

    def _learn_matrix(
        self, within: Array, different: Array, init: Array, context: parts.FitContext
    ) -> tuple[Array, parts.SolverResult]:
        axes = whitening(within)
        start = triangular(init @ within @ axes.T)
        start = _unit(start) + _EVERY_DIRECTION * np.eye(len(axes))
        push = LogDistanceSum(different @ axes.T)
        best, result = self._maximize(push, start, context)
        factor = _with_rank(
            push, best, start, allowance=max(0.5 / self.max_iter, ROUNDING)
        )
        return factor @ axes, result

    def _maximize(
        self, push: parts.Term, start: Array, context: parts.FitContext
    ) -> tuple[Array, parts.SolverResult]:
        """Return the factor of norm one that pushes furthest.

        In the callers' coordinates, its squared norm is the alike pairs' sum. With the
        logarithm in `push`, a penalty on that has the same solution as a limit.
        """
        result = parts.lbfgs(
            [parts.FrobeniusAnchor(np.zeros_like(start)), push],
            _unit(start)[None],
            max_iter=self.max_iter,
            tol=0,
            atol=self.tol,
            callback=context.callback,
        )
        return _unit(result.point[0]), result


class MMC(PairsRecipe, _MMC):
    """Pushes different pairs as far apart as a limit on the alike pairs allows.

    It maximises the sum of the different pairs' distances, while the alike pairs'
    squared distances sum to a hundredth of what they do under `init` (Xing et al.
    2002). The problem is convex. The other parameters and attributes are those of
    :class:`ITML`, without `bounds_`.

    Parameters
    ----------
    max_iter : int, default=100
        Most steps. The optimum often has a rank of one or two, which is too low to
        find neighbours by. So a full matrix gives up ``0.5 / max_iter`` of the
        objective, by default 0.5%, to keep the other directions. In more than ten
        dimensions with under four alike pairs for each, it also warns and limits every
        column, by a ridge that fades in the same way.
    max_proj : int, default=10000
        Has no effect, since no step needs a projection.
    tol : float, default=1e-3
        Stop when steps add no more than this share to the different pairs' distances.
        `convergence_threshold` is its old name.
    init : {"identity", "covariance", "random"} or array, default="identity"
        The first matrix, as `prior` in :class:`ITML`. It may be singular.
    diagonal : bool, default=False
        Whether to weigh the columns only. The objective is then the alike pairs'
        squared distances, minus `diagonal_c` times the logarithm of the sum above.
    diagonal_c : float, default=1.0
        See `diagonal`. It only scales the result.

    Examples
    --------
    >>> from nearkin.metric_learn import MMC
    >>> pairs = [[[0, 0], [0, 5]], [[3, 1], [4, 7]], [[0, 0], [3, 1]], [[0, 5], [4, 7]]]
    >>> MMC().fit(pairs, [1, 1, -1, -1]).predict([[[8, 0], [8, 4]], [[8, 0], [4, 0]]])
    array([ 1, -1])
    """

    def __init__(
        self,
        max_iter: int = 100,
        max_proj: int = 10000,
        tol: float = 1e-3,
        init: Any = "identity",
        diagonal: bool = False,
        diagonal_c: float = 1.0,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
        convergence_threshold: Any = "deprecated",
    ) -> None:
        self.max_iter = max_iter
        self.max_proj = max_proj
        self.tol = renamed("convergence_threshold", convergence_threshold, "tol", tol)
        self.init = init
        self.diagonal = diagonal
        self.diagonal_c = diagonal_c
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state
        self.convergence_threshold = "deprecated"


class MMC_Supervised(DrawsPairs, _MMC):
    """:class:`MMC` on pairs that are drawn from classes.

    Parameters
    ----------
    tol : float, default=1e-6
        As in :class:`MMC`, whose default is larger.
    n_constraints, random_state
        As in :class:`ITML_Supervised`.
    """

    def __init__(
        self,
        max_iter: int = 100,
        max_proj: int = 10000,
        tol: float = 1e-6,
        n_constraints: int | None = None,
        init: Any = "identity",
        diagonal: bool = False,
        diagonal_c: float = 1.0,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
        num_constraints: Any = "deprecated",
        convergence_threshold: Any = "deprecated",
    ) -> None:
        self.max_iter = max_iter
        self.max_proj = max_proj
        self.tol = renamed("convergence_threshold", convergence_threshold, "tol", tol)
        self.n_constraints = renamed(
            "num_constraints", num_constraints, "n_constraints", n_constraints
        )
        self.init = init
        self.diagonal = diagonal
        self.diagonal_c = diagonal_c
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state
        self.num_constraints = self.convergence_threshold = "deprecated"
