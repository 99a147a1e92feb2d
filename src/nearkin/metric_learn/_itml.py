"""Information-theoretic metric learning."""

import warnings
from typing import Any, Self

import numpy as np

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.linalg import row_dots, squared_euclidean
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_number
from nearkin._learning.logdet import logdet_newton
from nearkin._learning.pair_losses import BoundSlack
from nearkin._learning.whitening import triangular
from nearkin.metric_learn._inputs import renamed
from nearkin.metric_learn._recipe import DrawsPairs, PairsRecipe, Recipe, steps_of
from nearkin.metric_learn._starts import prior_factor

#: The default bounds come from a sample of this many rows, whose distances take 128 MB.
_BOUND_ROWS = 4000
#: No definite matrix meets a bound of zero, so this replaces it, as in metric-learn.
_LEAST_BOUND = 1e-9
#: An infinite gamma is solved as this one. If a bound is then missed by more than the
#: share below, the bounds are taken to contradict each other.
_HARD_GAMMA, _HARD_MISS = 1e6, 0.01


def _bounds(given: Data, X: Array) -> Array:
    if given is None:
        if len(X) > _BOUND_ROWS:
            X = np.random.default_rng(0).choice(X, _BOUND_ROWS, replace=False)
        squared = np.maximum(squared_euclidean(X, X), 0)
        np.fill_diagonal(squared, 0)
        given = np.percentile(np.sqrt(squared), (5, 95), overwrite_input=True)
        if given[0] == 0:
            warnings.warn(
                f"With only {len(X)} distinct rows, ITML's default bound for alike "
                "pairs is zero, so they collapse. Pass bounds to fit, or more pairs.",
                stacklevel=3,
            )
    if np.size(given) != 2:
        raise InputError(f"bounds must be two numbers, got {given!r:.80}.")
    for bound in np.ravel(given).tolist():
        check_number("Each of bounds", bound)
    return np.where(np.ravel(given) == 0, _LEAST_BOUND, np.ravel(given))


class _ITML(Recipe):
    gamma: float
    max_iter: int
    tol: float
    prior: Any
    bounds_: Array

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma, strict=True, allow_infinity=True)
        check_number("tol", self.tol)

    def _learn(
        self, X: Array, y: parts.Constraints, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        steps = steps_of(X, y)
        # No matrix changes the distance between equal rows.
        apart = steps.any(axis=1)
        steps, similar = steps[apart], y.similar[apart]
        hard = self.gamma == np.inf
        slack = BoundSlack(
            similar,
            np.where(similar, self.bounds_[0], self.bounds_[1]),
            _HARD_GAMMA if hard else self.gamma,
        )
        result = logdet_newton(
            steps,
            slack,
            prior_factor("prior", self.prior, X, context, self.random_state),
            max_iter=self.max_iter,
            tol=self.tol,
            callback=context.callback,
        )
        if hard and result.reason is not parts.StopReason.MAX_ITER:
            mapped = steps @ result.point.T
            if (np.abs(slack.ratios(row_dots(mapped, mapped)) - 1) > _HARD_MISS).any():
                raise InputError(
                    "No metric keeps every pair in its bound, as gamma=inf demands. "
                    "Give gamma a finite value, or pass looser bounds."
                )
        return parts.LinearMetric(triangular(result.point)), result


class ITML(PairsRecipe, _ITML):
    """Stays near a prior while alike pairs come close and different pairs part.

    Squared distances should be at most ``bounds_[0]`` for alike pairs, and at least
    ``bounds_[1]`` for the others. With ``r`` a squared distance over the bound that it
    misses, the objective is convex (Davis et al. 2007)::

        tr(M / prior) - log det(M / prior) - n_features + gamma sum (r - log r - 1)

    `preprocessor`, `verbose` and the other attributes are those of :class:`LMNN`.

    Parameters
    ----------
    gamma : float, default=1.0
        Weight of missed bounds. At infinity, none may be missed.
    max_iter : int, default=1000
        Most Newton steps.
    tol : float, default=1e-3
        Stop when a step changes no squared distance by more than this share.
        `convergence_threshold` is its old name.
    prior : {"identity", "covariance", "random"} or array, default="identity"
        A positive definite matrix: the identity, the inverse covariance of the distinct
        rows, a random one, or an array of shape (n_features, n_features).
    random_state : int, RandomState or None, default=None
        Seeds a random `prior`.

    Attributes
    ----------
    bounds_ : ndarray of shape (2,)
        The two bounds.
    threshold_ : float
        The largest distance at which `predict` calls a pair alike.

    Examples
    --------
    >>> from nearkin.metric_learn import ITML
    >>> pairs = [[[0, 0], [0, 5]], [[3, 1], [3, 7]], [[0, 0], [3, 1]], [[0, 5], [3, 7]]]
    >>> model = ITML().fit(pairs, [1, 1, -1, -1], bounds=[1, 9])
    >>> model.predict([[[8, 0], [8, 4]], [[8, 0], [4, 0]]])
    array([ 1, -1])
    """

    def __init__(
        self,
        gamma: float = 1.0,
        max_iter: int = 1000,
        tol: float = 1e-3,
        prior: Any = "identity",
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
        convergence_threshold: Any = "deprecated",
    ) -> None:
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = renamed("convergence_threshold", convergence_threshold, "tol", tol)
        self.prior = prior
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state
        self.convergence_threshold = "deprecated"

    def fit(  # type: ignore[override]
        self,
        pairs: Data,
        y: Data,
        bounds: Data = None,
        calibration_params: dict[str, Any] | None = None,
    ) -> Self:
        """Learn from marked pairs, and calibrate `threshold_` on them.

        Parameters
        ----------
        pairs, y, calibration_params
            As in :meth:`MMC.fit`.
        bounds : array-like of two numbers, default=None
            The bounds on squared distances. As in metric-learn, None takes the 5th and
            95th percentiles of the plain Euclidean distances among the distinct rows.
            A row's distance to itself counts, so under 20 rows make the first zero.
        """
        X, told, calibration = self._read_pairs(pairs, y, calibration_params)
        self.bounds_ = _bounds(bounds, X)
        self._fit(X, told)
        return self._calibrate(X, told, calibration)


class ITML_Supervised(DrawsPairs, _ITML):
    """:class:`ITML` on pairs that are drawn from classes.

    Parameters
    ----------
    n_constraints : int, default=None
        Pairs to draw within classes, and as many across them. None is 20 times the
        squared number of classes. `num_constraints` is its old name.
    random_state : int, RandomState or None, default=None
        Seeds the draws, and a random `prior`.
    """

    def __init__(
        self,
        gamma: float = 1.0,
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_constraints: int | None = None,
        prior: Any = "identity",
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
        num_constraints: Any = "deprecated",
        convergence_threshold: Any = "deprecated",
    ) -> None:
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = renamed("convergence_threshold", convergence_threshold, "tol", tol)
        self.n_constraints = renamed(
            "num_constraints", num_constraints, "n_constraints", n_constraints
        )
        self.prior = prior
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state
        self.num_constraints = self.convergence_threshold = "deprecated"

    def fit(self, X: Data, y: Data, bounds: Data = None) -> Self:  # type: ignore[override]
        """Learn from rows and their classes. A negative class marks a row with none.

        `bounds` is as in :meth:`ITML.fit`.
        """
        rows, told = self._draw(X, y)
        self.bounds_ = _bounds(bounds, rows)
        return self._fit(rows, told)
