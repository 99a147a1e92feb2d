"""Metric learning from relative comparisons, by least squared residuals."""

from typing import Any, Self

import numpy as np

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_number
from nearkin._learning.logdet import logdet_newton
from nearkin._learning.pair_losses import SquaredResidual
from nearkin._learning.whitening import triangular
from nearkin.metric_learn._inputs import renamed
from nearkin.metric_learn._recipe import DrawsPairs, Recipe, steps_of
from nearkin.metric_learn._starts import prior_factor
from nearkin.metric_learn.base_metric import _QuadrupletsClassifierMixin


def _shares(weights: Data, count: int) -> Array:
    given = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    if given.shape != (count,) or given.min() < 0 or not 0 < given.sum() < np.inf:
        raise InputError(
            f"weights must be {count} finite numbers, one for each quadruplet, with "
            "none negative and not all zero."
        )
    return given / given.sum()


class _LSML(Recipe):
    tol: float
    max_iter: int
    prior: Any
    w_: Array

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("tol", self.tol)

    def _learn(
        self, X: Array, y: parts.Constraints, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        result = logdet_newton(
            steps_of(X, y),
            SquaredResidual(y.near, y.far, self.w_),
            prior_factor("prior", self.prior, X, context, self.random_state),
            max_iter=self.max_iter,
            tol=self.tol,
            callback=context.callback,
        )
        return parts.LinearMetric(triangular(result.point)), result


class LSML(_QuadrupletsClassifierMixin, _LSML):
    """Stays near a prior while each quadruplet's first pair becomes the nearer.

    For quadruplets ``(a, b, c, d)`` and distances that are not squared, the objective
    is convex (Liu et al. 2012)::

        tr(M / prior) - log det(M / prior) - n_features
            + sum w_ max(0, distance(a, b) - distance(c, d))^2

    The parameters, and the other attributes, are those of :class:`ITML`.

    Attributes
    ----------
    w_ : ndarray of shape (n_quadruplets,)
        The weights, scaled to sum to one.

    Examples
    --------
    >>> from nearkin.metric_learn import LSML
    >>> model = LSML().fit([[[0, 0], [0, 9], [0, 0], [2, 0]]])
    >>> model.predict([[[0, 0], [0, 2], [0, 0], [1, 0]]])
    array([1.])
    """

    def __init__(
        self,
        tol: float = 1e-3,
        max_iter: int = 1000,
        prior: Any = "identity",
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.tol = tol
        self.max_iter = max_iter
        self.prior = prior
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state

    def fit(self, quadruplets: Data, weights: Data = None) -> Self:
        """Learn from quadruplets whose first two rows are nearer than their last two.

        Parameters
        ----------
        quadruplets : array-like of shape (n_quadruplets, 4, n_features)
            Rows, or without the last axis, indices for the `preprocessor`.
        weights : array-like of shape (n_quadruplets,), default=None
            How much each counts, compared with the others.
        """
        X, rows = self._read_tuples(quadruplets, 4)
        self.w_ = _shares(weights, len(rows))
        return self._fit(X, parts.Constraints.from_quadruplets(rows))


class LSML_Supervised(DrawsPairs, _LSML):
    """:class:`LSML` on quadruplets of a pair within a class and a pair across classes.

    Parameters
    ----------
    n_constraints, random_state
        As in :class:`ITML_Supervised`.
    weights : array-like of shape (n_constraints,), default=None
        How much each quadruplet counts.
    """

    def __init__(
        self,
        tol: float = 1e-3,
        max_iter: int = 1000,
        prior: Any = "identity",
        n_constraints: int | None = None,
        weights: Data = None,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
        num_constraints: Any = "deprecated",
    ) -> None:
        self.tol = tol
        self.max_iter = max_iter
        self.prior = prior
        self.n_constraints = renamed(
            "num_constraints", num_constraints, "n_constraints", n_constraints
        )
        self.weights = weights
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state
        self.num_constraints = "deprecated"

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes. A negative class marks a row with none."""
        rows, told = self._draw(X, y, quadruplets=True)
        self.w_ = _shares(self.weights, len(told.near))
        return self._fit(rows, told)
