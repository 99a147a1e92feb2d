"""The views of a wide table that is mostly zeros, found without making it dense."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds
from sklearn.utils.sparsefuncs import mean_variance_axis

from nearkin._core.types import Array, Index
from nearkin._fewlabel.rows import WIDE_COLUMNS, Table
from nearkin._geometry.space import Space

#: The precision of the principal axes. The last ones are nearly tied, and slow to part.
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class SparseViews:
    """Gives rows in the same three views as `Views`.

    Ranks would not keep the zeros, so skew is evened out by ``arcsinh(x / units)``. The
    last view has the `common` columns, those with the most values. One such column says
    little about a row, so the principal axes stand beside them.
    """

    plain: Space
    units: Array
    ranked: Space
    common: Index

    def transform(self, X: Table) -> tuple[Array, ...]:
        """Return the rows of `X` in each view."""
        evened, ranked = _evened(sparse.csr_array(X), self.units), self.ranked
        columns = evened[:, self.common].toarray()
        columns -= ranked.center[self.common]
        columns *= ranked.weights[self.common]
        axes = _project(evened, ranked)
        return self.in_plain(X), axes, np.hstack([columns, axes])

    def in_plain(self, X: Table) -> Array:
        """Return the rows of `X` in the first view."""
        return _project(sparse.csr_array(X), self.plain)


def _evened(X: sparse.csr_array, units: Array) -> sparse.csr_array:
    values = units[X.indices] * np.arcsinh(X.data / units[X.indices])
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)


def _project(X: sparse.csr_array, space: Space) -> Array:
    """Return ``space.transform(X)``, with the centre taken off after the product."""
    assert space.basis is not None
    scaled = X @ sparse.diags_array(space.weights)
    return scaled @ space.basis - (space.center * space.weights) @ space.basis


def _fit_space(X: sparse.csr_array, standardize: bool, max_rank: int | None) -> Space:
    center, variances = mean_variance_axis(X, axis=0)
    scales = np.sqrt(
        variances if standardize else np.full_like(center, variances.mean())
    )
    weights = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)
    if not weights.any():
        return Space(center, weights, np.eye(len(center), 1))
    scaled, shift = X @ sparse.diags_array(weights), center * weights
    centered = LinearOperator(
        X.shape,
        matvec=lambda v: scaled @ v - shift @ v,
        rmatvec=lambda u: scaled.T @ u.ravel() - shift * u.sum(),
        dtype=float,
    )
    rank = min(min(X.shape) - 1, max_rank or X.shape[0])
    start = np.random.default_rng(0).normal(size=min(X.shape))
    _, lengths, axes = svds(centered, rank, tol=_TOLERANCE, v0=start)
    return Space(center, weights, axes[lengths > 1e-5 * lengths.max()][::-1].T.copy())


def fit_sparse_views(
    X: sparse.csr_array, *, standardize: bool, max_rank: int | None
) -> SparseViews:
    """Fit the views, the first two reduced to at most `max_rank` principal axes."""
    counts = np.bincount(X.indices, minlength=X.shape[1])
    totals = np.bincount(X.indices, np.abs(X.data), X.shape[1])
    units = np.where(counts > 0, totals, 1) / np.maximum(counts, 1)
    return SparseViews(
        _fit_space(X, standardize, max_rank),
        units,
        _fit_space(_evened(X, units), standardize, max_rank),
        np.sort(np.argsort(-counts, kind="stable")[:WIDE_COLUMNS]),
    )
