"""The values of `prior` and `init`: where a fit starts, and what it stays near."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.linalg import psd_factors
from nearkin._core.types import Array, Index
from nearkin._core.validation import check_rows
from nearkin._learning.whitening import (
    ROUNDING,
    chunk_covariance,
    covariance,
    discriminants,
    unit_spectrum,
    whitening,
    with_rows,
)
from nearkin.metric_learn._inputs import FIT_CALLER
from nearkin.metric_learn.exceptions import NonPSDError


class SingularPriorError(InputError, np.linalg.LinAlgError):
    """A prior has no inverse. metric-learn's users catch this as a `LinAlgError`."""


def is_named(name: str, value: Any, choices: tuple[str, ...]) -> bool:
    """Return True for one of `choices` and False for an array; raise for the rest."""
    if isinstance(value, str) and value in choices:
        return True
    if np.ndim(value) != 2:
        raise InputError(
            f"{name} must be {', '.join(map(repr, choices))} or an array with a column "
            f"for each of X's; got {value!r:.80}."
        )
    return False


def given_rows(name: str, value: Any, context: parts.FitContext) -> Array:
    """Return a user's array of directions, in the coordinates of the fit."""
    rows = check_rows(value)
    space = context.space or parts.Space.identity(rows.shape[1])
    if rows.shape[1] != space.n_features:
        raise InputError(
            f"{name} has {rows.shape[1]} columns, but X has {space.n_features}."
        )
    return rows.copy() if space.basis is None else rows @ space.basis


def _matrix_factor(name: str, matrix: Array) -> Array:
    """Return a factor of a user's matrix, with a row for each rank."""
    if not np.allclose(matrix, matrix.T, atol=1e-8 * np.abs(matrix).max()):
        raise InputError(f"{name} must be a symmetric matrix.")
    values, vectors, scales = unit_spectrum(matrix)
    if values[0] < -ROUNDING * values[-1]:
        raise NonPSDError(
            f"{name} has a negative eigenvalue, so it is not positive semi-definite."
        )
    kept = values > ROUNDING * values[-1]
    return np.sqrt(values[kept, None]) * vectors.T[kept] * scales


def prior_factor(
    name: str,
    value: Any,
    X: Array,
    context: parts.FitContext,
    random_state: Any,
    *,
    definite: bool = True,
) -> Array:
    """Return a square factor ``L`` of the matrix ``L'L`` that `value` stands for."""
    d = X.shape[1]
    if not is_named(name, value, ("identity", "covariance", "random")):
        factor = _matrix_factor(name, context.in_coordinates(value))
    elif value == "identity":
        return np.eye(d)
    elif value == "random":
        from sklearn.datasets import make_spd_matrix

        return psd_factors(make_spd_matrix(d, random_state=random_state))
    elif len(factor := whitening(covariance(X))) < d and not definite:
        warnings.warn(
            f"The rows vary in {len(factor)} of {d} dimensions, so {name}='covariance' "
            "is a pseudo-inverse.",
            stacklevel=FIT_CALLER + 1,
        )
    if definite and len(factor) < d:
        raise SingularPriorError(
            f"{name} must be positive definite, but its rank is {len(factor)} in {d} "
            f"dimensions. Use {name}='identity', or drop columns that others determine."
        )
    return with_rows(factor, d)


def initial_factor(
    init: Any,
    n_components: int | None,
    X: Array,
    classes: Index | None,
    context: parts.FitContext,
    random_state: Any,
) -> Array:
    """Return the linear map that `init` stands for. Only `classes` allow "lda"."""
    (n, d), n_classes = X.shape, 0 if classes is None else classes.max() + 1
    choices = ("auto", "pca", "identity", "random", *["lda"] * (classes is not None))
    if not is_named("init", init, choices):
        count, width = np.shape(init)
        factor = given_rows("init", init, context)
        if count > width or n_components not in (None, count):
            raise InputError(
                f"init has {count} rows. It needs n_components of them, which is "
                f"{n_components}, and no more than its {width} columns."
            )
        return factor
    count = n_components or d
    if init == "auto":
        init = (
            "lda" if count < n_classes else "pca" if count < min(n, d) else "identity"
        )
    if init == "lda" and classes is not None:
        within = chunk_covariance(X, classes) * n / max(1, n - n_classes)
        directions = discriminants(within, covariance(X))[1]
        return with_rows(directions[: n_classes - 1], count)
    if init == "pca":
        return with_rows(np.linalg.eigh(covariance(X)).eigenvectors.T[::-1], count)
    if init == "random":
        return check_random_state(random_state).standard_normal((count, d))
    return np.eye(count, d)
