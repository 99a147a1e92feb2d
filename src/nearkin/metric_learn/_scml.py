"""Sparse compositional metric learning."""

import warnings
from typing import Any, NamedTuple, Self

from sklearn.utils import check_random_state

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_count, check_number
from nearkin._learning.bases import discriminant_basis, triplet_basis
from nearkin._learning.rank_one import dual_averaging, weighted_factor
from nearkin._learning.whitening import triangular
from nearkin.metric_learn._inputs import FIT_CALLER
from nearkin.metric_learn._recipe import Recipe, RowsRecipe
from nearkin.metric_learn._starts import given_rows, is_named
from nearkin.metric_learn.base_metric import _TripletsClassifierMixin
from nearkin.metric_learn.constraints import Constraints


class _Told(NamedTuple):
    triplets: Index
    classes: Index | None = None


class _SCML(Recipe):
    beta: float
    basis: Any
    n_basis: int | None
    gamma: float
    max_iter: int
    output_iter: int
    batch_size: int

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("beta", self.beta)
        check_number("gamma", self.gamma, strict=True)
        check_count("output_iter", self.output_iter)
        check_count("batch_size", self.batch_size)
        if self.n_basis is not None:
            check_count("n_basis", self.n_basis)
        if self.output_iter > self.max_iter:
            raise InputError(
                f"output_iter is {self.output_iter}, but may not exceed max_iter, "
                f"which is {self.max_iter}."
            )

    def _directions(
        self, X: Array, told: _Told, context: parts.FitContext, rng: Any
    ) -> Array:
        n, d = X.shape
        choices = ("triplet_diffs", *["lda"] * (told.classes is not None))
        if not is_named("basis", self.basis, choices):
            return given_rows("basis", self.basis, context)
        if told.classes is None or self.basis == "triplet_diffs":
            if len(told.triplets) < d:
                raise InputError(
                    f"basis='triplet_diffs' needs a triplet for each of {d} "
                    f"dimensions, but there are {len(told.triplets)}. Give more, or "
                    "an array as basis."
                )
            return triplet_basis(X, told.triplets, self.n_basis or 80 * d, rng)
        n_classes = told.classes.max() + 1
        most = 2 * n * min(n_classes - 1, d) - 1
        count = self.n_basis or min(20 * d, most)
        if count > most:
            raise InputError(f"n_basis is {count}, but {n} rows give at most {most}.")
        if count < n_classes:
            message = f"n_basis is {count}, which is few for {n_classes} classes."
            warnings.warn(message, stacklevel=FIT_CALLER + 1)
        return discriminant_basis(X, told.classes, count, rng)

    def _learn(
        self, X: Array, y: _Told, context: parts.FitContext
    ) -> tuple[parts.LinearMetric, parts.SolverResult]:
        rng = check_random_state(self.random_state)
        with thread_pool():
            basis = self._directions(X, y, context, rng)
            if not len(y.triplets):
                raise InputError(
                    "No class has two rows, so there is no triplet to learn."
                )
            result = dual_averaging(
                X,
                y.triplets,
                basis,
                penalty=self.beta,
                damping=self.gamma,
                batch_size=self.batch_size,
                max_iter=self.max_iter,
                check_every=self.output_iter,
                rng=rng,
                callback=context.callback,
            )
        factor = weighted_factor(basis, result.point)
        if len(factor) < X.shape[1]:
            warnings.warn(
                f"Only {len(factor)} directions got a weight, so the metric ignores "
                f"some of the {X.shape[1]} dimensions. A lower beta keeps more.",
                stacklevel=FIT_CALLER,
            )
        return parts.LinearMetric(triangular(factor)), result

    def _warn_at_limit(self, result: parts.SolverResult | None) -> None:
        """The solver has no tolerance, so it is meant to take all `max_iter` steps."""


class SCML(_TripletsClassifierMixin, _SCML):
    """Weighs a few of many directions, so that triplets are in order by a margin.

    The matrix is ``sum w b b'`` over the directions ``b``. For triplets ``(i, j, k)``
    and the squared distance ``D``, the objective is convex (Shi et al. 2014)::

        mean max(0, 1 + D(i, j) - D(i, k)) + beta sum w,    w >= 0

    The solver is stochastic, and nears the minimum as `max_iter` and `batch_size` grow.
    `preprocessor`, `verbose` and the attributes are those of :class:`LMNN`.

    Parameters
    ----------
    beta : float, default=1e-5
        Weight of the penalty that sets weights to zero.
    basis : "triplet_diffs" or array, default="triplet_diffs"
        The directions: axes along which random sets of the triplets are in or out of
        order, or an array of shape (n_basis, n_features).
    n_basis : int, default=None
        Directions to make. None is 80 for each column.
    gamma : float, default=5e-3
        Divides the steps, so a larger value gives shorter ones.
    max_iter : int, default=10000
        Steps to take.
    output_iter : int, default=500
        Steps between two checks of the objective. The best weights checked are kept.
    batch_size : int, default=10
        Triplets in each step.
    random_state : int, RandomState or None, default=None
        Seeds the directions and the batches.

    Examples
    --------
    >>> from nearkin.metric_learn import SCML
    >>> triplets = [[[0, 0], [0, 5], [2, 0]], [[4, 3], [4, 9], [3, 3]]]
    >>> SCML(random_state=0).fit(triplets).score(triplets)
    1.0
    """

    def __init__(
        self,
        beta: float = 1e-5,
        basis: Any = "triplet_diffs",
        n_basis: int | None = None,
        gamma: float = 5e-3,
        max_iter: int = 10000,
        output_iter: int = 500,
        batch_size: int = 10,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.beta = beta
        self.basis = basis
        self.n_basis = n_basis
        self.gamma = gamma
        self.max_iter = max_iter
        self.output_iter = output_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state

    def fit(self, triplets: Data) -> Self:  # type: ignore[override]
        """Learn from triplets whose first row is nearer to the second than the third.

        Parameters
        ----------
        triplets : array-like of shape (n_triplets, 3, n_features) or (n_triplets, 3)
            Rows, or indices for the `preprocessor`.
        """
        X, rows = self._read_tuples(triplets, 3)
        return self._fit(X, _Told(rows))


class SCML_Supervised(RowsRecipe, _SCML):
    """:class:`SCML` on triplets of each row's nearest classmates and other rows.

    Parameters
    ----------
    k_genuine, k_impostor : int, default=3 and 10
        Classmates, and rows of other classes, for each row.
    basis : {"lda", "triplet_diffs"} or array, default="lda"
        "lda" takes Fisher's discriminants in regions around k-means centres.
    n_basis : int, default=None
        Directions to make. For "lda", None is 20 for each column, if the rows allow.
    """

    def __init__(
        self,
        k_genuine: int = 3,
        k_impostor: int = 10,
        beta: float = 1e-5,
        basis: Any = "lda",
        n_basis: int | None = None,
        gamma: float = 5e-3,
        max_iter: int = 10000,
        output_iter: int = 500,
        batch_size: int = 10,
        verbose: bool = False,
        preprocessor: Any = None,
        random_state: Any = None,
    ) -> None:
        self.k_genuine = k_genuine
        self.k_impostor = k_impostor
        self.beta = beta
        self.basis = basis
        self.n_basis = n_basis
        self.gamma = gamma
        self.max_iter = max_iter
        self.output_iter = output_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.preprocessor = preprocessor
        self.random_state = random_state

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes. A negative class marks a row with none."""
        rows, codes = self._read_classes(X, y, negative_is_unknown=True)
        triplets = Constraints(codes).generate_knntriplets(
            rows, self.k_genuine, self.k_impostor
        )
        return self._fit(rows, _Told(triplets, codes))
