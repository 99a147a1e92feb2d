"""The distance between rows in a kernel's feature space."""

from dataclasses import dataclass

from nearkin._core.types import Array
from nearkin._geometry.kernels import Kernel
from nearkin._geometry.metric import Metric
from nearkin._geometry.space import Space


@dataclass(frozen=True, eq=False)
class KernelMetric(Metric):
    """The distance ``sqrt(k(a, a) + k(b, b) - 2 k(a, b))``.

    Parameters
    ----------
    space : Space
        Maps users' rows to the coordinates that `kernel` takes.
    kernel : Kernel
        The function ``k``.
    """

    space: Space
    kernel: Kernel
    is_symmetric = True

    @property
    def n_features(self) -> int:
        """Number of columns that rows must have."""
        return self.space.n_features

    def squared_pairwise(self, A: Array, B: Array) -> Array:
        """Return all squared distances between checked rows."""
        return self.kernel.squared_pairwise(*map(self.space.transform, (A, B)))

    def squared_paired(self, A: Array, B: Array) -> Array:
        """Return the squared distances between matching checked rows."""
        return self.kernel.squared_paired(*map(self.space.transform, (A, B)))
