"""Optimal neighbourhood joint kernel learning: the kernel's parameters too."""

import math
from typing import Any

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.progress import Callback, StopReason
from nearkin._core.types import Array
from nearkin._core.validation import check_choice, check_count
from nearkin._estimators.kernel.base import KernelClassifier, KernelFit
from nearkin._estimators.kernel.choices import (
    NAMED,
    make_kernel,
    unit_gamma,
    view_columns,
)
from nearkin._estimators.kernel.training import Inputs
from nearkin._estimators.kernel.tuning import Tuned, Tuner
from nearkin._geometry.kernel_family import KernelFamily
from nearkin._geometry.kernels import (
    ExponentialKernel,
    Kernel,
    PrecomputedKernel,
    ViewKernel,
)
from nearkin._learning.svm.machine import Machine
from nearkin._learning.svm.search import CRITERIA
from nearkin._learning.svm.weights import WEIGHTINGS

#: The u of the bank's Gaussians, ``gamma = 2**u / (mean squared distance)``.
BANK = (-4, -2, 0, 1, 2)


class ONJKL(KernelClassifier):
    """A support vector machine that tunes its own kernel.

    Optimal neighbourhood joint kernel learning, equations (5) and (6) of Liu et al.
    (2013), is :class:`ONKL` around a kernel whose parameters are learned as well. By
    default that is the width of a Gaussian, and the fit replaces a grid search over
    ``SVC``. Given several kernels or `views`, it learns their weights instead. All
    classes share one kernel.

    Parameters
    ----------
    kernel : {"rbf", "bank", "precomputed"}, list or KernelFamily, default="rbf"
        What to learn.

        - "rbf": the width of a Gaussian. With `views`, the weights of one Gaussian for
          each view.
        - "bank": the weights of five Gaussians, from wide to narrow.
        - A list of callables and of "rbf", "laplacian", "linear" or "poly", each as in
          :class:`ONKL`: their weights.
        - "precomputed": the weights of the kernels in ``X``, which has shape
          (n_rows, n_training_rows, n_kernels), as from :func:`numpy.dstack`.
        - A :class:`~nearkin.kernels.KernelFamily`: its parameters.
    views : dict or None, default=None
        Names for groups of columns, each selected by names, positions, a slice or a
        mask. Every view gets its own copy of the base kernels. Views may overlap, and
        columns in none are ignored.
    criterion : {"leave_one_out", "objective"}, default="leave_one_out"
        What a width or a family's parameters minimise: an estimate of the leave-one-out
        error, or the paper's objective. Weights always minimise the objective.
    weighting : {"sparse", "dense"}, default="sparse"
        Whether the weights sum to one, which leaves many at zero, or their squares do.
    C : float, default=inf
        The cost of a row on the wrong side of the margin.
    kernel_penalty : float or None, default=None
        The cost of straying from the kernel (the paper's rho). None means the number of
        labelled rows, or their total weight.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights of each class's rows.
    max_search_rows : int or None, default=2000
        A width or a family's parameters are chosen on about this many rows, spread
        evenly over the classes; the classifier is then fitted to all. The leave-one-out
        estimate takes time cubic, and memory quadratic, in it. None means all rows.
    solver : {"smo", "nesterov"}, default="smo"
        How to train the classifier on each kernel that is tried.
    tol : float, default=1e-3
        Largest violation of the optimality conditions, as in ``SVC``, and the relative
        duality gap at which weights have converged.
    max_iter : int, default=200
        Most kernels to try.
    cache_size : float, default=512
        Megabytes in which to keep rows of kernel matrices. At least 256 rows of each
        are kept.
    standardize : bool, default=True
        Whether to give the columns of the labelled rows mean 0 and variance 1 before
        the kernel sees them. Ignored for "precomputed".
    unlabeled : object, default=-1
        The value of ``y`` that marks a row without a label, besides None and NaN.
    callback : callable or None, default=None
        Called with a ``Progress`` after each kernel tried; returning True ends the
        search at the best so far.

    Attributes
    ----------
    kernel_params_ : dict of str to float
        The Gaussian's "gamma", or a family's parameters. Empty if weights were learned.
    kernel_weights_ : ndarray of shape (n_views, n_kernels)
        The weight of each base kernel, after scaling it to unit variance in feature
        space. Without `views` there is one row. A width or a family gives ``[[1]]``.
    view_weights_ : dict of str to float
        Each view's share of the total weight. Empty without `views`.
    classes_ : ndarray of shape (n_classes,)
        The classes that had positive weight.
    transduction_ : ndarray of shape (n_samples,)
        Each training row's given label, or else its predicted one.
    metric_ : Metric or None
        The distance in the learned kernel's feature space. None for "precomputed".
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
        The value of equation (6), summed over the problems.
    n_iter_ : int
        Kernels tried.
    stop_reason_ : StopReason
        Why the fit stopped.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import ONJKL
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ONJKL().fit(X[::2], y[::2])
    >>> round(model.score(X[1::2], y[1::2]), 2)
    0.95

    Which measurements tell the species apart?

    >>> model = ONJKL(views={"sepal": [0, 1], "petal": [2, 3]}).fit(X, y)
    >>> max(model.view_weights_, key=model.view_weights_.get)
    'petal'
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        views: dict[str, Any] | None = None,
        criterion: str = "leave_one_out",
        weighting: str = "sparse",
        C: float = math.inf,
        kernel_penalty: float | None = None,
        class_weight: Any = None,
        max_search_rows: int | None = 2000,
        solver: str = "smo",
        tol: float = 1e-3,
        max_iter: int = 200,
        cache_size: float = 512,
        standardize: bool = True,
        unlabeled: Any = -1,
        callback: Callback | None = None,
    ) -> None:
        self.kernel = kernel
        self.views = views
        self.criterion = criterion
        self.weighting = weighting
        self.C = C
        self.kernel_penalty = kernel_penalty
        self.class_weight = class_weight
        self.max_search_rows = max_search_rows
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.standardize = standardize
        self.unlabeled = unlabeled
        self.callback = callback

    def _check_kernel_parameters(self) -> None:
        is_family = isinstance(self.kernel, KernelFamily)
        if isinstance(self.kernel, list | tuple) and self.kernel:
            for choice in self.kernel:
                if not callable(choice):
                    check_choice("A listed kernel, if not callable,", choice, NAMED)
        elif not is_family:
            check_choice(
                "kernel, if not a list of kernels or a KernelFamily,",
                self.kernel,
                ("rbf", "bank", "precomputed"),
            )
        if self.views is not None and (is_family or self._precomputed):
            raise InputError(
                "views cannot be combined with a KernelFamily or precomputed kernels. "
                "Use kernel='rbf', 'bank' or a list of kernels."
            )
        check_choice("criterion", self.criterion, CRITERIA)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        if self.max_search_rows is not None:
            check_count("max_search_rows", self.max_search_rows, minimum=2)

    def _base_kernels(self, X: Array, weights: Array) -> list[Kernel]:
        """Return the kernels to weigh for the columns `X`."""
        if self._precomputed:
            return [PrecomputedKernel(layer) for layer in range(X.shape[2])]
        if isinstance(self.kernel, str):
            unit = unit_gamma(X, weights)
            exponents = BANK if self.kernel == "bank" else (0,)
            return [ExponentialKernel(unit * 2.0**u) for u in exponents]
        return [make_kernel(choice, X, weights) for choice in self.kernel]

    def _tune_weights(self, tuner: Tuner) -> Tuned:
        X, weights = tuner.inputs.left, tuner.machine.weights
        if self.views is None:
            tuned = tuner.weights(self._base_kernels(X, weights), self.weighting)
            self.kernel_weights_ = tuned.parameters[None]
            return tuned
        views = view_columns(
            self.views, self.n_features_in_, getattr(self, "feature_names_in_", None)
        )
        kernels = [
            ViewKernel(kernel, columns)
            for columns in views.values()
            for kernel in self._base_kernels(X[:, columns], weights)
        ]
        tuned = tuner.weights(kernels, self.weighting)
        self.kernel_weights_ = tuned.parameters.reshape(len(views), -1)
        shares = self.kernel_weights_.sum(axis=1) / self.kernel_weights_.sum()
        self.view_weights_ = dict(zip(views, shares.tolist(), strict=True))
        return tuned

    def _learn(self, inputs: Inputs, machine: Machine) -> KernelFit:
        tuner = Tuner(
            inputs,
            machine,
            self.max_search_rows,
            self.cache_size,
            self.max_iter,
            self.callback,
        )
        self.kernel_weights_, self.view_weights_, names = np.ones((1, 1)), {}, []
        if isinstance(self.kernel, KernelFamily):
            tuned = tuner.family(self.kernel, self.criterion)
            names = list(self.kernel.bounds)
        elif self.kernel == "rbf" and self.views is None:
            tuned, names = tuner.width(self.criterion), ["gamma"]
        else:
            tuned = self._tune_weights(tuner)
        self.kernel_params_ = dict(zip(names, tuned.parameters.tolist(), strict=False))

        gram = inputs.gram(tuned.kernel, self.cache_size)
        solution = machine.solve(gram, tuned.start)
        reason = (
            solution.reason if tuned.reason == StopReason.CONVERGED else tuned.reason
        )
        return KernelFit(tuned.kernel, gram, solution, tuned.n_iter, reason)
