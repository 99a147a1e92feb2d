"""Blocks of rows, squared distances, and functions of symmetric matrices."""

from collections.abc import Callable, Iterator

import numpy as np

from nearkin._core.types import Array, Index

#: Temporary arrays hold about this many numbers (16 MiB of float64).
BLOCK_CELLS = 2**21


def row_blocks(n_rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Yield slices of rows such that ``rows * width`` stays near `cells`."""
    step = max(1, cells // max(1, width))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def row_dots(A: Array, B: Array) -> Array:
    """Return the inner product of each row of `A` with the same row of `B`."""
    return np.einsum("ij,ij->i", A, B)


def distinct_places(A: Array | Index) -> tuple[Index, Index]:
    """Return where each distinct row of `A` is first, and which of those each row is.

    Rows are compared as bytes, which is far faster than sorting them.
    """
    seen: dict[bytes, int] = {}
    earliest = [seen.setdefault(row.tobytes(), place) for place, row in enumerate(A)]
    return np.unique(earliest, return_inverse=True)


def distance_vectors(X: Array, origin: Array | float, *, query: bool) -> Array:
    """Return vectors whose inner products, query by candidate, are squared distances.

    ``|a - b|^2`` is ``(-2 a, |a|^2, 1)`` times ``(b, 1, |b|^2)``. The terms cancel less
    when they are measured from an `origin` among the rows.
    """
    vectors = np.empty((len(X), X.shape[1] + 2))
    centered = np.subtract(X, origin, out=vectors[:, :-2])
    norms = row_dots(centered, centered)
    if query:
        centered *= -2
    vectors[:, -2], vectors[:, -1] = (norms, 1) if query else (1, norms)
    return vectors


def squared_euclidean(A: Array, B: Array, scale: float = 1.0) -> Array:
    """Return all ``scale * |a - b|^2`` by one matrix product.

    Rounding can give a value near zero the wrong sign.
    """
    origin = B.mean(axis=0)
    left = distance_vectors(A, origin, query=True)
    if scale != 1:
        left *= scale
    return left @ distance_vectors(B, origin, query=False).T


def symmetrize(matrices: Array) -> Array:
    """Return ``(M + M') / 2`` for each matrix."""
    return (matrices + matrices.mT) / 2


def compose(values: Array, vectors: Array) -> Array:
    """Return ``V diag(values) V'`` for each matrix of eigenvectors ``V``."""
    return symmetrize((vectors * values[..., None, :]) @ vectors.mT)


def matrix_function(matrices: Array, function: Callable[[Array], Array]) -> Array:
    """Apply `function` to the eigenvalues of each symmetric matrix."""
    values, vectors = np.linalg.eigh(matrices)
    return compose(function(values), vectors)


def project_psd(matrices: Array) -> Array:
    """Return the nearest positive semi-definite matrices, in Frobenius norm."""
    return matrix_function(matrices, lambda values: np.maximum(values, 0))


def psd_factors(matrices: Array) -> Array:
    """Return ``L`` with ``L'L = M`` for each matrix, longest rows first."""
    values, vectors = np.linalg.eigh(matrices)
    factors = np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT
    return np.ascontiguousarray(factors[..., ::-1, :])
