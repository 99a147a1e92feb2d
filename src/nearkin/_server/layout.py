"""A place on a map for every row of a table of any size."""

import numpy as np

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._geometry.metric import Metric
from nearkin._report.embedding import MAX_POINTS, embed

#: A row that t-SNE did not place goes among so many of the nearest that it did.
_N_ANCHORS = 6
#: An anchor counts less the further it lies from the first, on this scale, as a share
#: of the map. Otherwise a row between two clusters would land in the gap.
_REACH = 0.05


def place_rows(metric: Metric, X: Array) -> Array:
    """Return each row's place in the unit square, by t-SNE of at most `MAX_POINTS`."""
    X = np.asarray(X)
    sample = np.sort(np.random.default_rng(0).permutation(len(X))[:MAX_POINTS])
    anchors = embed(metric, X[sample], 0)
    if len(sample) == len(X):
        return anchors
    index, places = NeighborIndex(metric).fit(X[sample]), np.empty((len(X), 2))
    for rows in row_blocks(*X.shape):
        distances, found = index.kneighbors(X[rows], _N_ANCHORS + 1)
        near = anchors[found[:, :-1]]
        # A weight falls to nothing as its anchor drops out of the nearest, so that
        # rows fill the space between the anchors and do not pile up on them.
        weights = distances[:, -1:] - distances[:, :-1] + np.finfo(float).tiny
        weights /= weights[:, :1]
        weights *= np.exp(-(((near - near[:, :1]) / _REACH) ** 2).sum(axis=2) / 2)
        places[rows] = np.einsum("ij,ijk->ik", weights, near) / weights.sum(1)[:, None]
    places[sample] = anchors
    return places
