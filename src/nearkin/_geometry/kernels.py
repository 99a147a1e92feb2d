"""Kernel functions, and the distances they induce."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from nearkin._core.errors import InputError
from nearkin._core.linalg import row_blocks, row_dots, squared_euclidean
from nearkin._core.types import Array, Data, Index

#: exp() of anything lower is subnormal, and arithmetic on those is very slow.
_LOWEST_EXPONENT = -600.0


class Kernel(ABC):
    """A positive semi-definite function ``k(a, b)`` of two rows.

    It induces the squared distance ``k(a, a) + k(b, b) - 2 k(a, b)``.
    """

    @abstractmethod
    def __call__(self, A: Array, B: Data) -> Array:
        """Return a new array of ``k(a, b)`` for each row of `A` and each of `B`."""

    def paired(self, A: Array, B: Array) -> Array:
        """Return ``k(a, b)`` for matching rows."""
        blocks = row_blocks(len(A), 1, cells=64)
        return np.concatenate([self(A[rows], B[rows]).diagonal() for rows in blocks])

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        """Return all squared distances in feature space."""
        return self.paired(A, A)[:, None] + self.paired(B, B) - 2 * self(A, B)

    def squared_paired(self, A: Array, B: Array) -> Array:
        """Return the squared distances in feature space between matching rows."""
        return self.paired(A, A) + self.paired(B, B) - 2 * self.paired(A, B)


def decay(exponents: Array) -> Array:
    """Overwrite non-positive `exponents` with their exponentials."""
    np.clip(exponents, _LOWEST_EXPONENT, 0, out=exponents)
    return np.exp(exponents, out=exponents)


@dataclass(frozen=True, eq=False)
class ExponentialKernel(Kernel):
    """``exp(-gamma * d(a, b))``.

    ``d`` is the squared Euclidean distance, which gives the Gaussian kernel, or with
    `manhattan` the sum of absolute differences, which gives the Laplacian.
    """

    gamma: float
    manhattan: bool = False

    def _exponents(self, A: Array, B: Array) -> Array:
        if self.manhattan:
            return -self.gamma * cdist(A, B, "cityblock")
        return squared_euclidean(A, B, -self.gamma)

    def __call__(self, A: Array, B: Array) -> Array:
        return decay(self._exponents(A, B))

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        return -2 * np.expm1(np.minimum(self._exponents(A, B), 0))

    def squared_paired(self, A: Array, B: Array) -> Array:
        gaps = np.abs(A - B) if self.manhattan else np.square(A - B)
        return -2 * np.expm1(-self.gamma * gaps.sum(axis=1))


@dataclass(frozen=True, eq=False)
class PolynomialKernel(Kernel):
    """``(gamma * a'b + coef0) ** degree``; the defaults give the linear kernel."""

    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    def _lift(self, products: Array) -> Array:
        try:
            with np.errstate(over="raise"):
                return (self.gamma * products + self.coef0) ** self.degree
        except FloatingPointError:
            raise InputError(
                f"The polynomial kernel of degree {self.degree} overflows on these "
                "rows. Lower degree or gamma, or scale the columns."
            ) from None

    def __call__(self, A: Array, B: Array) -> Array:
        return self._lift(A @ B.T)

    def paired(self, A: Array, B: Array) -> Array:
        return self._lift(row_dots(A, B))


@dataclass(frozen=True, eq=False)
class UserKernel(Kernel):
    """``function(A, B, **parameters)``, with its result checked."""

    function: Callable[..., Any]
    parameters: dict[str, float] = field(default_factory=dict)

    def __call__(self, A: Array, B: Array) -> Array:
        result = self.function(A, B, **self.parameters)
        dense = result.toarray() if sparse.issparse(result) else result
        values = np.array(dense, dtype=np.float64, order="C")
        if values.shape != (len(A), len(B)):
            raise InputError(
                f"The kernel function returned shape {values.shape} for {len(A)} and "
                f"{len(B)} rows. It must take two matrices of rows and return one "
                f"value for each pair: shape {(len(A), len(B))}."
            )
        if not np.isfinite(values).all():
            raise InputError("The kernel function returned NaN or infinity.")
        return values


@dataclass(frozen=True, eq=False)
class PrecomputedKernel(Kernel):
    """One layer of kernel values that the user computed.

    Here `A` has shape (n_rows, n_training_rows, n_layers) and `B` holds positions of
    training rows. Two new rows cannot be compared, so there is no distance.
    """

    layer: int = 0

    def __call__(self, A: Array, B: Index) -> Array:
        return A[:, :, self.layer].take(B, axis=1)


@dataclass(frozen=True, eq=False)
class ViewKernel(Kernel):
    """A kernel that sees only some columns."""

    kernel: Kernel
    columns: Index

    def _view(self, A: Array, B: Array) -> tuple[Array, Array]:
        return A.take(self.columns, axis=1), B.take(self.columns, axis=1)

    def __call__(self, A: Array, B: Array) -> Array:
        return self.kernel(*self._view(A, B))

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        return self.kernel.squared_pairwise(*self._view(A, B))

    def squared_paired(self, A: Array, B: Array) -> Array:
        return self.kernel.squared_paired(*self._view(A, B))


@dataclass(frozen=True, eq=False)
class KernelSum(Kernel):
    """A sum of kernels with non-negative weights."""

    kernels: tuple[Kernel, ...]
    weights: Array

    def _sum(self, term: Callable[[Kernel], Array], *shape: int) -> Array:
        total = np.zeros(shape)
        for kernel, weight in zip(self.kernels, self.weights, strict=True):
            if weight > 0:
                total += weight * term(kernel)
        return total

    def __call__(self, A: Array, B: Data) -> Array:
        return self._sum(lambda kernel: kernel(A, B), len(A), len(B))

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        return self._sum(lambda kernel: kernel.squared_pairwise(A, B), len(A), len(B))

    def squared_paired(self, A: Array, B: Array) -> Array:
        return self._sum(lambda kernel: kernel.squared_paired(A, B), len(A))
