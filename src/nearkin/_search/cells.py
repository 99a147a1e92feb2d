"""Rule out a local metric's candidates a region at a time.

A candidate's *cell* is the region in which it weighs most. Along a direction ``w``, a
gap ``g`` between a query and a whole cell gives, by Cauchy and Schwarz,
``(x - z)' M (x - z) >= g^2 / (w' M^-1 w)``. The inverse is convex, so for a blend of
matrices the same blend of their *spreads* ``w' M_c^-1 w`` may be the divisor. Unlike a
tree's bounds, this needs no triangle inequality.
"""

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._geometry.expansions import QUERY_SHARES, Expansion, LocalExpansion

#: Smaller cells cost more to test than to search.
_MIN_CELL = 200
#: The spreads take the cube of this many numbers.
_MAX_REGIONS = 128
#: A matrix with a wider range of eigenvalues has no inverse to rely on.
_MAX_CONDITION = 1e8
#: Gaps and bounds are lowered by this share, which is far more than their rounding.
_ALLOWANCE = 1e-5


class CandidateGroups:
    """The candidates grouped by cell, with lower bounds from queries to each group.

    Attributes
    ----------
    order : ndarray of shape (n_candidates,)
        The candidates, cell by cell.
    parts : list of slice
        Each cell's places in `order`.
    """

    def __init__(self, expansion: LocalExpansion, candidates: Array) -> None:
        matrices = expansion.matrices
        self.n_dims, self.share = matrices.shape[-1], QUERY_SHARES[expansion.side]
        cells = candidates[:, self.n_dims :].argmax(axis=1)
        self.order = cells.argsort(kind="stable")
        self.regions, sizes = np.unique(cells, return_counts=True)
        ends = sizes.cumsum()
        self.parts = list(map(slice, ends - sizes, ends))
        members = [self.order[part] for part in self.parts]
        means = np.array([candidates[m, : self.n_dims].mean(axis=0) for m in members])
        self.origin = means.mean(axis=0)
        # From a query's own cell a, the direction to cell b is duals[b] - duals[a].
        self.duals = (means - self.origin) @ matrices.mean(axis=0)
        values, axes = np.linalg.eigh(matrices)
        inverse_roots = axes / np.sqrt(values)[:, None]
        #: By own cell, region and other cell.
        self.spreads = np.array(
            [np.square((self.duals - own) @ inverse_roots).sum(2) for own in self.duals]
        )
        #: By own cell and other cell: where the other starts, and its largest spread.
        self.edges, self.widest = np.empty((2, len(members), len(members)))
        for cell, rows in enumerate(members):
            along, rounding, weights = self._project(candidates[rows])
            self.edges[:, cell] = (along[:, [cell]] - along - rounding).min(axis=0)
            self.widest[:, cell] = (weights @ self.spreads[:, :, cell].T).max(axis=0)

    def _project(self, points: Array) -> tuple[Array, Array, Array]:
        """Return products with the duals, room for their rounding, and the weights."""
        centered = points[:, : self.n_dims] - self.origin
        sizes = np.abs(centered) @ np.abs(self.duals).max(axis=0)
        along = centered @ self.duals.T
        return along, _ALLOWANCE * sizes[:, None], points[:, self.n_dims :]

    def locate(self, queries: Array) -> tuple[Index, Array]:
        """Return each query's own cell, and its least squared distance to each cell."""
        along, rounding, weights = self._project(queries)
        homes = weights[:, self.regions].argmax(axis=1)
        own = np.take_along_axis(along, homes[:, None], axis=1)
        gaps = self.edges[homes] - (along - own) - rounding
        spreads = np.empty_like(gaps)
        for home in np.unique(homes):
            rows = homes == home
            spreads[rows] = weights[rows] @ self.spreads[home]
        # The pair's matrix is itself a blend, of the query's and the candidate's.
        spreads = self.share * spreads + (1 - self.share) * self.widest[homes]
        lower = np.zeros_like(gaps)
        np.divide(gaps * gaps, spreads, out=lower, where=(gaps > 0) & (spreads > 0))
        return homes, lower * (1 - _ALLOWANCE)


def group_candidates(expansion: Expansion, candidates: Array) -> CandidateGroups | None:
    """Return the cells of the points `candidates`, or None if they would not help."""
    if not isinstance(expansion, LocalExpansion):
        return None
    if (
        not 1
        < len(expansion.matrices)
        <= min(_MAX_REGIONS, len(candidates) / _MIN_CELL)
    ):
        return None
    values = np.linalg.eigvalsh(expansion.matrices)
    invertible = (values[:, 0] * _MAX_CONDITION > values[:, -1]).all()
    return CandidateGroups(expansion, candidates) if invertible else None
