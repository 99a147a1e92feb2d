"""What ONKL and ONJKL share: validation, the final solve, prediction and G."""

import math
import warnings
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.floats import allow_underflow
from nearkin._core.linalg import row_blocks, row_dots
from nearkin._core.progress import Callback, StopReason
from nearkin._core.record import doubt_blank_rows, is_scaled
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._core.validation import (
    check_choice,
    check_count,
    check_number,
    check_rows,
    validate_rows,
    validate_training,
)
from nearkin._estimators.classifier import PartlyLabeledClassifier
from nearkin._estimators.kernel.choices import check_positive
from nearkin._estimators.kernel.training import (
    Groups,
    Inputs,
    row_weights,
    standard_space,
)
from nearkin._geometry.kernel_metric import KernelMetric
from nearkin._geometry.kernels import Kernel
from nearkin._geometry.metric import named_as
from nearkin._geometry.space import Space
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.calibration import held_out_scores
from nearkin._learning.svm.machine import (
    MAX_SWEEPS,
    SOLVERS,
    Machine,
    Solution,
    class_scores,
    class_signs,
)
from nearkin._learning.temperature import likeliest_sharpness


class KernelFit(NamedTuple):
    """A kernel, its matrix and solution on the training rows, and how the fit ended."""

    kernel: Kernel
    gram: KernelCache
    solution: Solution
    n_iter: int
    reason: StopReason


def _is_stack(X: Data) -> bool:
    return (X.ndim if hasattr(X, "ndim") else np.asarray(X).ndim) == 3


def _first_layer(X: Data) -> Data:
    return np.asarray(X)[:, :, 0] if _is_stack(X) else X


def _break_ties(values: Array, winners: Index) -> Array:
    """Raise each row's winner above any equal value, by the least possible amount."""
    rows = np.arange(len(values))
    tied = (values >= values[rows, winners, None]).sum(axis=1) > 1
    values[rows[tied], winners[tied]] = np.nextafter(values[tied].max(axis=1), np.inf)
    return values


class KernelClassifier(PartlyLabeledClassifier, ABC):
    """A support vector machine on the optimal neighbourhood of some kernel."""

    kernel: Any
    C: float
    kernel_penalty: float | None
    class_weight: Any
    solver: str
    tol: float
    max_iter: int
    cache_size: float
    standardize: bool
    callback: Callback | None

    @abstractmethod
    def _check_kernel_parameters(self) -> None:
        """Raise for invalid values of the parameters that describe the kernel."""

    @abstractmethod
    def _learn(self, inputs: Inputs, machine: Machine) -> KernelFit:
        """Choose the kernel and solve `machine` on it."""

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    def _check_parameters(self) -> None:
        check_number("C", self.C, strict=True, allow_infinity=True)
        if self.kernel_penalty is not None:
            check_number(
                "kernel_penalty", self.kernel_penalty, strict=True, allow_infinity=True
            )
        if self.C == self.kernel_penalty == math.inf:
            raise InputError(
                "C and kernel_penalty cannot both be infinite: there would be no "
                "solution unless the classes are separable. Give C a finite value."
            )
        if not isinstance(self.class_weight, dict):
            check_choice(
                "class_weight, if not a dict,", self.class_weight, (None, "balanced")
            )
        check_choice("solver", self.solver, SOLVERS)
        check_number("tol", self.tol, high=1.0)
        check_count("max_iter", self.max_iter)
        check_number("cache_size", self.cache_size, strict=True)
        check_choice("standardize", self.standardize, (True, False))
        if not (self.callback is None or callable(self.callback)):
            raise InputError(f"callback must be callable, got {self.callback!r}.")
        self._check_kernel_parameters()

    @allow_underflow
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn the kernel and the classifier from the labelled rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, or their kernel values if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            Labels. Rows without one take no part in learning.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 2 counts exactly as two copies of it.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_parameters()
        table = _first_layer(X) if self._precomputed else X
        rows, classes, codes = validate_training(self, table, y)
        weights = row_weights(classes, codes, sample_weight, self.class_weight)
        groups = Groups.of(None if self._precomputed else rows, codes, weights)
        if self._precomputed:
            rows = self._training_layers(X, rows)
            self._space, self._n_layers = None, rows.shape[2]
            whole = len(groups.first) == len(rows)
            inputs = Inputs(rows if whole else rows[groups.first], groups.first)
        else:
            self._space, self._n_layers = Space.identity(rows.shape[1]), None
            if self.standardize and not is_scaled(X):
                self._space = standard_space(rows[groups.first], groups.weights)
            coordinates = self._space.transform(rows[groups.first])
            inputs = Inputs(coordinates, coordinates)
        self.kernel_penalty_ = float(self.kernel_penalty or groups.weights.sum())
        machine = Machine(
            groups.codes,
            groups.weights,
            float(self.C),
            self.kernel_penalty_,
            SOLVERS[self.solver],
            float(self.tol),
        )

        self._kernel, gram, solution, self.n_iter_, self.stop_reason_ = self._learn(
            inputs, machine
        )
        self._warn_unless_converged()
        held, scores = held_out_scores(machine, gram, solution)
        self._sharpness = likeliest_sharpness(
            scores, groups.codes[held], groups.weights[held]
        )
        self._store_solution(solution, groups, weights, inputs)
        self.classes_ = classes[np.sort(groups.class_order)]
        self.metric_ = self._space and named_as(
            KernelMetric(self._space, self._kernel), self
        )
        self.transduction_ = classes[codes]
        if (unlabeled := codes < 0).any():
            winners = self._scores(rows[unlabeled]).argmax(axis=1)
            self.transduction_[unlabeled] = self.classes_[winners]
        return self

    def _layers(self, X: Data, first: Array) -> Array:
        """Return precomputed kernels as a checked stack, given its first layer."""
        if not _is_stack(X):
            return first[:, :, None]
        stack = np.asarray(X, dtype=np.float64)
        for layer in range(1, stack.shape[2]):
            check_rows(stack[:, :, layer])
        return stack

    def _training_layers(self, X: Data, first: Array) -> Array:
        if first.shape[0] != first.shape[1]:
            raise InputError(
                "A precomputed kernel must be square, with a row and a column for each "
                f"training row; X has {len(first)} rows and {first.shape[1]} columns. "
                "Stack several kernels along the last axis, with numpy.dstack."
            )
        stack = self._layers(X, first)
        for layer in range(stack.shape[2]):
            name = f"Precomputed kernel {layer}" if stack.shape[2] > 1 else None
            check_positive(stack[:, :, layer], name or "The precomputed kernel")
        return stack

    def _warn_unless_converged(self) -> None:
        if self.stop_reason_ == StopReason.MAX_ITER:
            ours = self.n_iter_ == self.max_iter
            limit = f"max_iter={self.max_iter}" if ours else f"{MAX_SWEEPS} sweeps"
            warnings.warn(
                f"{type(self).__name__} did not converge within {limit}. Raise "
                f"{'max_iter or ' if ours else ''}tol, or lower C or kernel_penalty.",
                ConvergenceWarning,
                stacklevel=4,  # Past fit and its decorator.
            )

    def _store_solution(
        self, solution: Solution, groups: Groups, weights: Array, inputs: Inputs
    ) -> None:
        """Store the solution in terms of the user's rows and sorted classes."""
        order = np.argsort(groups.class_order)
        self._tie_order = np.argsort(order)
        # The solver numbered the classes in its own order. Multiplying by `arrange`
        # sorts its problems by class; with two classes, it may flip the one's sign.
        arrange = np.eye(len(order))[order]
        if len(order) == 2:
            arrange = np.array([[order[1] - order[0]]], dtype=float)
        coef = (arrange @ solution.coef / groups.weights)[:, groups.group_of]
        used = coef.any(axis=0)
        self.support_ = groups.rows[used]
        self.dual_coef_ = coef[:, used] * weights[self.support_]
        self.intercept_ = arrange @ solution.intercepts
        self.objective_ = solution.objective
        self._support_vectors = inputs.right[groups.group_of[used]]
        self._row_weights = weights
        self._row_codes = np.full(len(weights), -1)
        self._row_codes[groups.rows] = self._tie_order[groups.codes[groups.group_of]]

    def _check_queries(self, X: Data) -> Array:
        check_is_fitted(self)
        if self._space is not None:
            return validate_rows(self, X)
        stack = self._layers(X, validate_rows(self, _first_layer(X)))
        if stack.shape[2] != self._n_layers:
            raise InputError(
                f"X holds {stack.shape[2]} kernels along its last axis, but "
                f"{self._n_layers} were given to fit."
            )
        return stack

    def _coordinates(self, rows: Array) -> Array:
        return rows if self._space is None else self._space.transform(rows)

    def _scores(self, rows: Array) -> Array:
        """Return a score for each class, with ties broken whatever their names."""
        decisions = np.repeat(self.intercept_[:, None], len(rows), axis=1)
        if len(support := self._support_vectors):
            for block in row_blocks(len(rows), max(len(support), rows[0].size)):
                values = self._kernel(self._coordinates(rows[block]), support)
                decisions[:, block] += self.dual_coef_ @ values.T
        scores = class_scores(decisions)
        winners = self._tie_order[scores[:, self._tie_order].argmax(axis=1)]
        return _break_ties(scores, winners)

    @allow_underflow
    def decision_function(self, X: Data) -> Array:
        """Return ``sum_i v_i k(x, x_i) + b`` for each class against the rest.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The rows, or if ``kernel="precomputed"`` their kernel values against all
            training rows.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or (n_queries,) for two classes
            With two classes, a positive value stands for ``classes_[1]``.
        """
        scores = self._scores(self._check_queries(X))
        return scores[:, 1] if scores.shape[1] == 2 else scores

    @allow_underflow
    def predict(self, X: Data) -> LabelArray:
        """Return the class with the highest decision value.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            As for :meth:`decision_function`.

        Returns
        -------
        ndarray of shape (n_queries,)
            Members of `classes_`.
        """
        winners = self._scores(self._check_queries(X)).argmax(axis=1)
        return self.classes_[winners]

    @allow_underflow
    def predict_proba(self, X: Data) -> Array:
        """Return class probabilities, the highest of which is that of `predict`.

        They are a softmax of the decision values, at one temperature fitted to
        held-out training rows.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            As for :meth:`decision_function`.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            Columns are in the order of `classes_`.
        """
        scores = self._scores(self._check_queries(X))
        probabilities = doubt_blank_rows(softmax(self._sharpness * scores, axis=1), X)
        return _break_ties(probabilities, scores.argmax(axis=1))

    def _training_inputs(self, X: Data) -> tuple[Inputs, Array]:
        """Return the training rows `X`, and the multipliers of one copy of each."""
        left = self._coordinates(self._check_queries(X))
        inputs = Inputs(left, np.arange(len(left)) if self._space is None else left)
        if len(left) != len(self._row_weights) or not np.allclose(
            inputs.right[self.support_], self._support_vectors
        ):
            raise InputError(
                "The neighbourhood kernel exists only on the training rows: pass the "
                f"same {len(self._row_weights)} rows as to fit, in the same order."
            )
        coef = np.zeros((len(self.dual_coef_), len(left)))
        coef[:, self.support_] = self.dual_coef_ / self._row_weights[self.support_]
        return inputs, coef

    @allow_underflow
    def neighborhood_kernel(self, X: Data) -> Array:
        """Return the optimal neighbourhood kernel ``G = K + v v' / (2 rho)``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            What was passed to `fit`. The model does not keep it.

        Returns
        -------
        ndarray of shape (n_problems, n_samples, n_samples)
            A matrix for each row of `dual_coef_`. At rows that had no label or no
            weight it equals ``K``.
        """
        inputs, coef = self._training_inputs(X)
        matrices = coef[:, :, None] * (coef / (2 * self.kernel_penalty_))[:, None, :]
        matrices += self._kernel(inputs.left, inputs.right)
        return matrices

    @allow_underflow
    def alignment(self, X: Data) -> tuple[Array, Array]:
        """Return how well ``K``, and then ``G``, match the ideal kernel ``y y'``.

        Alignment is the cosine between two matrices. It is taken over the labelled
        rows, with their weights, without forming either matrix.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            What was passed to `fit`.

        Returns
        -------
        before, after : ndarray of shape (n_problems,)
            The alignments of ``K`` and of ``G``, for each row of `dual_coef_`.
        """
        inputs, coef = self._training_inputs(X)
        used = np.flatnonzero(self._row_weights)
        inputs, coef, weights = inputs[used], coef[:, used], self._row_weights[used]
        signs = class_signs(self._row_codes[used], len(self.classes_))
        vectors = np.vstack([signs, coef]) * weights
        forms, squared_norm = np.zeros(len(vectors)), 0.0
        for rows in row_blocks(len(used), len(used)):
            block = self._kernel(inputs.left[rows], inputs.right)
            forms += row_dots(vectors[:, rows], vectors @ block.T)
            squared_norm += float(weights[rows] @ block**2 @ weights)
        match, fit = np.split(forms, 2)
        step = 1 / (2 * self.kernel_penalty_)
        gain = step * ((signs * coef) @ weights) ** 2
        growth = 2 * step * fit + (step * (coef**2 @ weights)) ** 2

        def cosine(inner: Array, squared: Array | float) -> Array:
            return inner / np.maximum(np.sqrt(squared) * weights.sum(), 1e-300)

        return cosine(match, squared_norm), cosine(match + gain, squared_norm + growth)
