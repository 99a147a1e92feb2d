"""Turn users' descriptions of kernels and views into checked kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import linalg

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._estimators.kernel.training import moments
from nearkin._geometry.kernels import (
    ExponentialKernel,
    Kernel,
    PolynomialKernel,
    UserKernel,
)

NAMED = ("rbf", "laplacian", "linear", "poly")

#: The check of a kernel matrix takes cubic time, so it looks at blocks of this size.
_CHECK_ROWS = 2048
#: A function is checked on one sample of rows, since it has to be evaluated.
_SAMPLE_ROWS = 256


def check_positive(matrix: Array, name: str) -> None:
    """Raise unless `matrix` is symmetric and positive semi-definite.

    Errors of the size that float32 rounding causes are allowed.
    """
    n_blocks = -(-len(matrix) // _CHECK_ROWS)
    for start in range(n_blocks):
        block = matrix[start::n_blocks, start::n_blocks]
        skew = np.abs(block - block.T).max()
        if skew > 1e-5 * np.abs(block).max():
            raise InputError(
                f"{name} is not symmetric, so not positive semi-definite: k(a, b) and "
                f"k(b, a) differ by up to {skew:.3g}."
            )
        allowance = 1e-6 * np.linalg.norm(block) or 1.0
        try:
            linalg.cholesky(block + allowance * np.eye(len(block)), check_finite=False)
        except linalg.LinAlgError:
            raise InputError(
                f"{name} is not positive semi-definite: it has an eigenvalue of "
                f"{linalg.eigvalsh(block)[0]:.3g} or less. Pass similarities rather "
                "than distances, or set negative eigenvalues to zero."
            ) from None


def check_function(kernel: UserKernel, X: Array) -> UserKernel:
    """Return `kernel` if it is positive semi-definite on a sample of `X`."""
    sample = X[:: -(-len(X) // _SAMPLE_ROWS)]
    where = f" at {kernel.parameters}" if kernel.parameters else ""
    check_positive(kernel(sample, sample), f"The kernel function{where}")
    return kernel


def unit_gamma(X: Array, weights: Array) -> float:
    """Return one over the mean squared distance between rows, or 1 if that is 0."""
    deviations = moments(X, weights)[1]
    return 1 / (2 * float(deviations @ deviations) or 1.0)


def make_kernel(
    choice: Any,
    X: Array,
    weights: Array,
    *,
    gamma: float | None = None,
    degree: int = 3,
    coef0: float = 1.0,
) -> Kernel:
    """Return the kernel for a callable or a name, by default scaled to suit `X`."""
    if callable(choice):
        return check_function(UserKernel(choice), X)
    if choice == "linear":
        return PolynomialKernel()
    if choice == "laplacian":
        gamma = gamma or 1 / (float(moments(X, weights)[1].sum()) or 1.0)
        return ExponentialKernel(gamma, manhattan=True)
    gamma = gamma or 2 * unit_gamma(X, weights)
    return (
        ExponentialKernel(gamma)
        if choice == "rbf"
        else PolynomialKernel(gamma, degree, coef0)
    )


def _columns(view: str, selection: Any, n_features: int, names: Any) -> Index:
    positions = np.arange(n_features)
    if not isinstance(selection, slice):
        selection = np.atleast_1d(np.asarray(selection))
        if selection.size == 0:
            return positions[:0]
        if all(isinstance(column, str) for column in selection):
            if names is None:
                raise InputError(
                    f"View {view!r} selects columns by name, but X has no column "
                    "names. Pass a data frame, or select by position."
                )
            lookup = dict(zip(names, positions, strict=True))
            if unknown := [str(name) for name in selection if name not in lookup]:
                raise InputError(
                    f"View {view!r} names columns that X lacks: {unknown}."
                )
            selection = np.array([lookup[name] for name in selection])
    try:
        return positions[selection].ravel()
    except (IndexError, TypeError) as error:
        raise InputError(
            f"View {view!r} must select from the {n_features} columns of X by names, "
            f"positions, a slice or a mask: {error}."
        ) from None


def view_columns(views: Any, n_features: int, names: Any) -> dict[str, Index]:
    """Return the positions of each view's columns."""
    if not isinstance(views, Mapping) or not views:
        raise InputError(
            "views must map at least one name to its columns, such as "
            f"{{'shape': [0, 1], 'colour': [2, 3]}}; got {views!r}."
        )
    found = {view: _columns(view, views[view], n_features, names) for view in views}
    for view, columns in found.items():
        if len(columns) == 0:
            raise InputError(f"View {view!r} selects none of the {n_features} columns.")
    return found
