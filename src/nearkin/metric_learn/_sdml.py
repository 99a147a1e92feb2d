"""Sparse determinant metric learning."""

from typing import Any

import numpy as np

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.validation import check_number
from nearkin._learning.sparse_precision import sparse_precision
from nearkin._learning.whitening import triangular
from nearkin.metric_learn._inputs import renamed
from nearkin.metric_learn._recipe import DrawsPairs, PairsRecipe, Recipe, steps_of
from nearkin.metric_learn._starts import prior_factor


class NoMinimumError(InputError, RuntimeError):
    """The objective has no minimum. metric-learn's users catch a `RuntimeError`."""


class _SDML(Recipe):
    balance_param: float
    sparsity_param: float
    prior: Any
    _keeps_columns = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("balance_param", self.balance_param)
        check_number("sparsity_param", self.sparsity_param)

    def _learn(
        self, X: Array, y: parts.Constraints, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        prior = prior_factor("prior", self.prior, X, context, self.random_state)
        root, steps = np.linalg.inv(prior), steps_of(X, y)
        scatter = steps.T @ np.where(y.similar[:, None], steps, -steps)
        result = sparse_precision(
            root @ root.T + self.balance_param * scatter,
            self.sparsity_param,
            context.callback,
        )
        if result is None:
            # Below the inverse of this, the matrix above is positive definite.
            push = -np.linalg.eigvalsh(prior @ scatter @ prior.T)[0]
            raise NoMinimumError(
                f"With balance_param={self.balance_param:g}, SDML's objective has no "
                "minimum: it gains without end by pushing the different pairs apart. "
                f"Lower balance_param; any value up to {0.9 / abs(push):.2g} has one."
            )
        return parts.LinearMetric(triangular(result.point)), result


class SDML(PairsRecipe, _SDML):
    """Learns a matrix that is mostly zeros off its diagonal, from marked pairs.

    With ``D`` the squared distance and ``y`` a pair's mark, the objective is convex (Qi
    et al. 2009)::

        tr(M / prior) - log det M + balance_param sum y D + sparsity_param sum |M_ij|

    where ``i != j``. The other parameters, and the attributes, are those of
    :class:`ITML`, without `bounds_`.

    Parameters
    ----------
    balance_param : float, default=0.5
        Weight of the pairs against the prior. If it is too large there is no minimum,
        as is usual at the default. The error then gives a value that has one.
    sparsity_param : float, default=0.01
        Weight of the penalty that sets entries to zero.

    Examples
    --------
    >>> from nearkin.metric_learn import SDML
    >>> model = SDML().fit([[[0, 0], [0, 2]], [[0, 0], [1, 0]]], [1, -1])
    >>> model.get_mahalanobis_matrix().diagonal().round(2)
    array([2.  , 0.33])
    """

    def __init__(
        self,
        balance_param: float = 0.5,
        sparsity_param: float = 0.01,
        prior: Any = "identity",
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.balance_param = balance_param
        self.sparsity_param = sparsity_param
        self.prior = prior
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state


class SDML_Supervised(DrawsPairs, _SDML):
    """:class:`SDML` on pairs that are drawn from classes.

    Parameters
    ----------
    n_constraints, random_state
        As in :class:`ITML_Supervised`.
    """

    def __init__(
        self,
        balance_param: float = 0.5,
        sparsity_param: float = 0.01,
        prior: Any = "identity",
        n_constraints: int | None = None,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
        num_constraints: Any = "deprecated",
    ) -> None:
        self.balance_param = balance_param
        self.sparsity_param = sparsity_param
        self.prior = prior
        self.n_constraints = renamed(
            "num_constraints", num_constraints, "n_constraints", n_constraints
        )
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state
        self.num_constraints = "deprecated"
