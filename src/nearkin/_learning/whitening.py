"""Inverses of scatter matrices that may be singular, or in very unequal units."""

import numpy as np

from nearkin._core.types import Array, Index

#: An eigenvalue of a correlation matrix below this share of the largest is rounding.
#: It leaves some thousands of float64's last places for the sums that made the matrix.
ROUNDING = 1e-12


def covariance(X: Array) -> Array:
    """Return the columns' sample covariance, as a matrix even for one column."""
    centered = X - X.mean(axis=0)
    return centered.T @ centered / max(1, len(X) - 1)


def chunk_covariance(X: Array, chunks: Index) -> Array:
    """Return the mean outer product of the rows' offsets from their chunks' means.

    `chunks` numbers the groups from 0, without gaps.
    """
    # From a member, equal rows are exactly zero; from their mean they may be rounding.
    offsets = X - X[np.unique(chunks, return_index=True)[1]][chunks]
    sums = np.zeros((chunks.max() + 1, X.shape[1]))
    np.add.at(sums, chunks, offsets)
    offsets -= (sums / np.bincount(chunks)[:, None])[chunks]
    return offsets.T @ offsets / len(X)


def unit_spectrum(matrix: Array) -> tuple[Array, Array, Array]:
    """Scale a symmetric matrix to a unit diagonal, and decompose it.

    Returns the eigenvalues, the eigenvectors, and the scale of each column. Whether an
    eigenvalue is zero then does not depend on the columns' units.
    """
    scales = np.sqrt(np.abs(np.diag(matrix)))
    scales[scales == 0] = 1
    values, vectors = np.linalg.eigh(matrix / np.outer(scales, scales))
    return values, vectors, scales


def whitening(scatter: Array) -> Array:
    """Return ``W`` with ``W'W`` the pseudo-inverse, and as many rows as its rank."""
    values, vectors, scales = unit_spectrum(scatter)
    varies = values > ROUNDING * values[-1]
    directions = vectors.T / scales
    factor = directions[varies] / np.sqrt(values[varies])[:, None]
    if varies.all():
        return factor
    constant = np.linalg.qr(directions[~varies].T).Q
    return factor - factor @ constant @ constant.T


def discriminants(within: Array, total: Array) -> tuple[Array, Array]:
    """Return the directions in which `within` is the smallest share of `total`.

    Returns
    -------
    shares : ndarray of shape (rank,)
        The generalised eigenvalues, smallest first. A share of zero would give its
        direction an infinite weight, so it is raised to the smallest other share.
    directions : ndarray of shape (rank, n_dims)
        Scaled so that `within` is one along each. Directions in which `total` is
        zero are left out.
    """
    white = whitening(total)
    shares, axes = np.linalg.eigh(white @ within @ white.T)
    # Whitening magnifies the rounding in a share, hence the wider margin.
    shares = np.maximum(shares, shares[shares > 100 * ROUNDING].min(initial=1.0))
    return shares, axes.T @ white / np.sqrt(shares)[:, None]


def with_rows(factor: Array, count: int) -> Array:
    """Return the first `count` rows, with rows of zeros for any that are missing."""
    missing = np.zeros((max(0, count - len(factor)), factor.shape[1]))
    return np.vstack([factor[:count], missing])


def triangular(factor: Array) -> Array:
    """Return the square upper triangular factor of the same matrix ``L'L``."""
    upper = np.asarray(np.linalg.qr(with_rows(factor, max(factor.shape)), mode="r"))
    return upper * np.where(np.diag(upper) < 0, -1.0, 1.0)[:, None]
