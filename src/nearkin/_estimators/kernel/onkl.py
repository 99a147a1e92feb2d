"""Optimal neighbourhood kernel learning around a given kernel."""

import math
from dataclasses import replace
from typing import Any

from nearkin._core.errors import InputError
from nearkin._core.progress import Callback
from nearkin._core.validation import check_choice, check_count, check_number
from nearkin._estimators.kernel.base import KernelClassifier, KernelFit
from nearkin._estimators.kernel.choices import NAMED, make_kernel
from nearkin._estimators.kernel.training import Inputs
from nearkin._geometry.kernels import Kernel, PrecomputedKernel
from nearkin._learning.svm.machine import Machine


class ONKL(KernelClassifier):
    """A support vector machine that may bend a given kernel toward the labels.

    Optimal neighbourhood kernel learning trains the classifier on a matrix ``G`` of
    its own choosing, and pays ``rho / 2 * |G - K|^2`` for straying from the given
    kernel ``K``: equation (4) of Liu et al. (2013). That freedom absorbs noisy rows, so
    `C` needs no tuning. Many classes are learned one against the rest. To learn ``K``
    as well, use :class:`ONJKL`.

    Parameters
    ----------
    kernel : {"rbf", "laplacian", "linear", "poly", "precomputed"} or callable, \
default="rbf"
        The kernel ``K``. A callable takes two matrices of rows and returns a dense or
        sparse matrix with a value for each pair. With "precomputed", ``X`` holds each
        row's kernel values against all training rows. A kernel that is found not to
        be positive semi-definite is refused.
    gamma : float or None, default=None
        The coefficient of "rbf", "laplacian" and "poly". None means one over the sum of
        the columns' variances, or for "laplacian" of their standard deviations.
    degree : int, default=3
        The power in "poly", ``(gamma * a'b + coef0) ** degree``.
    coef0 : float, default=1.0
        The constant in "poly"; not negative.
    C : float, default=inf
        The cost of a row on the wrong side of the margin.
    kernel_penalty : float or None, default=None
        The cost of straying from ``K`` (the paper's rho). None means the number of
        labelled rows, or their total weight. Infinity, with a finite `C`, gives an
        ordinary support vector machine.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights of each class's rows.
    solver : {"smo", "nesterov"}, default="smo"
        Sequential minimal optimisation, or the slower accelerated projected gradient.
    tol : float, default=1e-3
        Largest violation of the optimality conditions, as in ``SVC``.
    max_iter : int, default=1000
        Most sweeps. A sweep is one SMO step for each row, or ten of Nesterov's steps.
    cache_size : float, default=512
        Megabytes in which to keep rows of the kernel matrix. At least 256 are kept.
    standardize : bool, default=True
        Whether to give the columns of the labelled rows mean 0 and variance 1 before
        the kernel sees them. Ignored for "precomputed".
    unlabeled : object, default=-1
        The value of ``y`` that marks a row without a label, besides None and NaN.
    callback : callable or None, default=None
        Called with a ``Progress`` after each sweep; returning True stops the fit.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes that had positive weight.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else its predicted one.
    metric_ : Metric or None
        The distance in the feature space of ``K``. None for "precomputed".
    support_ : ndarray of shape (n_support,)
        Positions of the support vectors among the training rows.
    dual_coef_ : ndarray of shape (n_problems, n_support)
        Their multipliers times their labels of -1 or 1. Two classes make one problem;
        more make one each.
    intercept_ : ndarray of shape (n_problems,)
        The constant in each decision function.
    kernel_penalty_ : float
        The rho that was used.
    objective_ : float
        The value of equation (4), summed over the problems.
    n_iter_ : int
        Sweeps taken.
    stop_reason_ : StopReason
        Why the solver stopped.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from nearkin import ONKL
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = ONKL().fit(X[::2], y[::2])
    >>> round(model.score(X[1::2], y[1::2]), 2)
    0.96
    >>> before, after = model.alignment(X[::2])
    >>> bool(after[0] > before[0])
    True
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        C: float = math.inf,
        kernel_penalty: float | None = None,
        class_weight: Any = None,
        solver: str = "smo",
        tol: float = 1e-3,
        max_iter: int = 1000,
        cache_size: float = 512,
        standardize: bool = True,
        unlabeled: Any = -1,
        callback: Callback | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.C = C
        self.kernel_penalty = kernel_penalty
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.standardize = standardize
        self.unlabeled = unlabeled
        self.callback = callback

    def _check_kernel_parameters(self) -> None:
        if not callable(self.kernel):
            check_choice(
                "kernel, if not callable,", self.kernel, (*NAMED, "precomputed")
            )
        if self.gamma is not None:
            check_number("gamma, if not None,", self.gamma, strict=True)
        check_count("degree", self.degree)
        check_number("coef0", self.coef0)

    def _given_kernel(self, inputs: Inputs, machine: Machine) -> Kernel:
        if not self._precomputed:
            return make_kernel(
                self.kernel,
                inputs.left,
                machine.weights,
                gamma=self.gamma,
                degree=self.degree,
                coef0=self.coef0,
            )
        if inputs.left.shape[2] > 1:
            raise InputError(
                "ONKL takes one precomputed kernel, but X holds "
                f"{inputs.left.shape[2]}. ONJKL learns the weights of several."
            )
        return PrecomputedKernel()

    def _learn(self, inputs: Inputs, machine: Machine) -> KernelFit:
        kernel = self._given_kernel(inputs, machine)
        gram = inputs.gram(kernel, self.cache_size)
        limited = replace(machine, max_iter=self.max_iter)
        solution = limited.solve(gram, callback=self.callback)
        return KernelFit(kernel, gram, solution, solution.n_iter, solution.reason)
