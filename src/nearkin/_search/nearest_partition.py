"""A partition that extends the weights of stored rows to the points nearest them."""

from dataclasses import dataclass
from functools import cached_property

from nearkin._core.caches import DropsCaches
from nearkin._core.types import Array
from nearkin._geometry.partitions import Partition
from nearkin._geometry.quadratic import LinearMetric, euclidean
from nearkin._search.exact import LOOSE_TIES, Searcher


@dataclass(frozen=True, eq=False)
class NearestRowPartition(Partition, DropsCaches):
    """Gives a point the weights of its nearest stored row.

    Parameters
    ----------
    rows : ndarray of shape (n_rows, n_dims)
        The stored rows.
    row_weights : ndarray of shape (n_rows, n_regions)
        Their weights.
    factor : ndarray of shape (n_components, n_dims), default=None
        The linear map under which rows are near. None is the Euclidean distance.
    """

    rows: Array
    row_weights: Array
    factor: Array | None = None

    @property
    def n_regions(self) -> int:
        """Number of regions."""
        return self.row_weights.shape[1]

    @cached_property
    def _searcher(self) -> Searcher:
        plain = euclidean(self.rows.shape[1])
        metric = plain if self.factor is None else LinearMetric(self.factor)
        return Searcher(metric, self.rows, LOOSE_TIES)

    def weights(self, X: Array) -> Array:
        """Return weights, shaped (n_rows, n_regions), that sum to one."""
        return self.row_weights[self._searcher.nearest(X, 1)[1][:, 0]]
