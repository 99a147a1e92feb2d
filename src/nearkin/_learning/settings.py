"""The settings of a glued metric, and the regions and the graph term they describe."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._geometry.partitions import Partition
from nearkin._learning.frames import AnchorFrame
from nearkin._learning.graphs import one_hot
from nearkin._learning.regions import class_partition, kmeans_partition
from nearkin._learning.terms import LinearTerm, graph_regularizer

#: With so many dimensions, the anchors move half way to the Euclidean distance.
_HALF_SHRUNK_DIMS = 90


@dataclass(frozen=True, kw_only=True)
class GluedSettings:
    """What shapes a glued metric; :class:`~nearkin.PULLMS` describes each setting."""

    graph_weight: float = 0.5
    regions: str | int = "classes"
    bandwidth: float = 0.85
    n_targets: int = 10
    n_graph_neighbors: int = 10
    sharpness: float = 5.0
    strength: float = 2.0
    pooling: float = 0.5
    shrinkage: float | None = None
    n_rounds: int = 3
    random_state: Any = 0

    def shrinkage_for(self, n_dims: int) -> float:
        """Return `shrinkage`, or what None means for so many dimensions."""
        if self.shrinkage is None:
            return n_dims / (n_dims + _HALF_SHRUNK_DIMS)
        return self.shrinkage

    def partition(
        self, X: Array, memberships: Array, matrix: Array | None = None
    ) -> Partition:
        """Return the regions; the arguments are those of `class_partition`."""
        if isinstance(self.regions, str):
            return class_partition(X, memberships, self.bandwidth, matrix=matrix)
        return kmeans_partition(
            X,
            self.regions,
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
