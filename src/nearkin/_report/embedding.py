"""A map of rows under a learned metric."""

import numpy as np
from sklearn.manifold import TSNE, ClassicalMDS

from nearkin._core.types import Array, Index, Mask
from nearkin._geometry.metric import Metric

MAX_POINTS = 1000


def choose_points(
    codes: Index, given: Mask, wanted: Index, rng: np.random.Generator
) -> Index:
    """Return about `MAX_POINTS` rows: the `wanted`, some labelled, some others."""
    order = rng.permutation(len(codes))
    labeled = order[given[order]]
    _, one_of_each = np.unique(codes[labeled], return_index=True)
    first = np.concatenate([wanted, labeled[one_of_each], labeled[: MAX_POINTS // 4]])
    rest = order[~np.isin(order, first)]
    return np.union1d(first, rest[: max(0, MAX_POINTS - len(np.unique(first)))])


def embed(metric: Metric, X: Array, seed: int) -> Array:
    """Return t-SNE coordinates in the unit square."""
    distances = metric.pairwise(X)
    distances = (distances + distances.T) / 2
    np.fill_diagonal(distances, 0)
    points = np.zeros((len(X), 2))
    if distances.any():
        with np.errstate(invalid="ignore"):  # Rows on a line have no second axis.
            scaling = ClassicalMDS(metric="precomputed")
            points = np.nan_to_num(scaling.fit_transform(distances / distances.max()))
    if len(X) > 15 and points.any():
        noise = np.random.default_rng(seed).normal(0, 0.01, points.shape)
        start = 1e-4 * (points / points[:, 0].std() + noise)
        tsne = TSNE(
            metric="precomputed",
            init=start,
            perplexity=min(30, (len(X) - 1) / 3),
            max_iter=350,
            angle=0.8,
            random_state=seed,
        )
        points = tsne.fit_transform(distances / distances.max()).astype(float)
    extent = np.ptp(points, axis=0)
    shifted = points - points.min(axis=0)
    return np.divide(shifted, extent, out=np.full_like(points, 0.5), where=extent > 0)
