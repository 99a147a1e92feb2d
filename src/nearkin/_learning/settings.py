"""The settings of a glued metric, and the regions and the graph term they describe."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._geometry.partitions import Partition
from nearkin._learning.frames import AnchorFrame
from nearkin._learning.graphs import one_hot
from nearkin._learning.regions import class_partition, kmeans_partition, split_classes
from nearkin._learning.terms import LinearTerm, graph_regularizer

#: At ``shrinkage=None``, so many dimensions take the anchors half way to the identity.
_HALF_SHRUNK_DIMS = 90


def shrinkage_of(n_dims: int, half_shrunk_dims: float) -> float:
    """Return a shrinkage that grows with the dimensions, as a scatter's noise does."""
    return n_dims / (n_dims + half_shrunk_dims)


def regions_per_class(regions: str | int) -> int | None:
    """Return 1 for "classes", 2 for "2 per class", and None for anything else."""
    found = re.fullmatch("classes|([1-9][0-9]*) per class", str(regions))
    return int(found[1] or 1) if found else None


@dataclass(frozen=True, kw_only=True)
class GluedSettings:
    """What shapes a glued metric; :class:`~nearkin.PULLMS` describes each setting.

    The defaults are those of ``settings="fixed"``.
    """

    graph_weight: float = 0.5
    regions: str | int = "classes"
    bandwidth: float = 0.85
    n_targets: int = 10
    n_graph_neighbors: int = 10
    sharpness: float = 5.0
    strength: float = 2.0
    overshoot: float = 1.6
    pooling: float = 0.5
    shrinkage: float | None = None
    n_rounds: int = 3
    random_state: Any = 0

    def shrinkage_for(self, n_dims: int) -> float:
        """Return `shrinkage`, or what None means for so many dimensions."""
        if self.shrinkage is None:
            return shrinkage_of(n_dims, _HALF_SHRUNK_DIMS)
        return self.shrinkage

    def partition(
        self, X: Array, memberships: Array, matrix: Array | None = None
    ) -> Partition:
        """Return the regions; the arguments are those of `class_partition`."""
        if count := regions_per_class(self.regions):
            if count > 1:
                memberships = split_classes(
                    X, memberships, count, matrix, self.random_state
                )
            return class_partition(X, memberships, self.bandwidth, matrix=matrix)
        return kmeans_partition(
            X,
            int(self.regions),
            self.bandwidth,
            matrix=matrix,
            random_state=self.random_state,
        )

    def euclidean_frame(self, X: Array, y: Index) -> AnchorFrame:
        """Return the paper's regions, each starting from the Euclidean distance."""
        partition = self.partition(X, one_hot(y))
        identities = np.tile(np.eye(X.shape[1]), (partition.n_regions, 1, 1))
        return AnchorFrame(partition, identities)

    def graph_regularizer(self, X: Array, weights: Array) -> LinearTerm:
        """Return `graph_weight` times the paper's (4). At 0, no graph is built."""
        if self.graph_weight == 0:
            return LinearTerm(np.zeros((weights.shape[1], X.shape[1], X.shape[1])))
        return graph_regularizer(
            X,
            weights,
            self.graph_weight,
            n_neighbors=self.n_graph_neighbors,
            sharpness=self.sharpness,
        )
