"""Scorers of all tags at once, each with scores for rows that it did not learn from.

`Y` has a row for each labelled row and a column for each tag: 1, 0, or -1 if unknown.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.tree import ExtraTreeRegressor

from nearkin._core.caches import DropsCaches
from nearkin._core.types import Array, Index, Mask
from nearkin._fewlabel.forest import Forest
from nearkin._fewlabel.kernels import MAX_LANDMARKS, PENALTY
from nearkin._fewlabel.spreading import searcher
from nearkin._fewlabel.whitening import TINY
from nearkin._search.exact import Searcher

#: Keeps the landmarks' kernel matrix definite when some of them coincide.
_JITTER = 1e-5
#: The least width of a kernel, which keeps it defined when all rows are equal.
_LEAST_WIDTH = 1e-4
#: The number of trees, and the share of the labelled rows that each leaves out.
_TREES, _LEFT_OUT = 60, 0.2
#: Each split is the best of random ones in this share of the columns.
_COLUMN_SHARE = 0.3
#: A tree learns from at most so many rows, and reads at most so many columns.
_MOST_ROWS, _MOST_COLUMNS = 2000, 300
#: A column's weight for a tag is their correlation to this power.
_CUE_POWER = 7
_FOLDS = 10
#: The linear scorer picks one of these penalties, in units of the total variance.
_LINEAR_PENALTIES = np.geomspace(0.03, 10, 6)
#: Rows are averaged with their neighbours in the graph so many times.
_SMOOTHING_STEPS = 2


def frequencies(Y: Index) -> Array:
    """Return each tag's share of its known cells, with half a row more on each side."""
    return ((Y == 1).sum(axis=0) + 0.5) / ((Y >= 0).sum(axis=0) + 1)


@dataclass(frozen=True, eq=False)
class TagRidge:
    """Kernel ridge regression with the kernel ``1 + exp(-distance / width)``."""

    width: float
    landmarks: Array
    coefficients: Array

    def predict(self, Z: Array) -> Array:
        """Return a score for each tag."""
        return _kernel(Z, self.landmarks, self.width) @ self.coefficients


def _kernel(Z: Array, landmarks: Array, width: float) -> Array:
    return 1 + np.exp(euclidean_distances(Z, landmarks) / -width)


def _patterns(Y: Index) -> list[tuple[Mask, Index]]:
    """Return each set of rows on which some tags are known, with those tags."""
    patterns, groups = np.unique(Y.T >= 0, axis=0, return_inverse=True)
    return [(rows, np.flatnonzero(groups == at)) for at, rows in enumerate(patterns)]


def fit_tag_ridge(Z: Array, Y: Index) -> tuple[TagRidge, Array]:
    """Return the regression, and its exact leave-one-out scores.

    Tags that are known on the same rows share one factorisation.
    """
    width = max(float(np.sqrt(2 * Z.var(axis=0).sum())), _LEAST_WIDTH)
    landmarks = Z[:MAX_LANDMARKS].copy()
    K, identity = _kernel(Z, landmarks, width), np.eye(len(landmarks))
    root = linalg.cholesky(K[: len(landmarks)] + _JITTER * identity)
    features = linalg.solve_triangular(root, K.T, trans="T").T
    weights, left_out = np.empty((len(landmarks), Y.shape[1])), np.empty(Y.shape)
    for known, tags in _patterns(Y):
        F, targets = features[known], Y[known][:, tags]
        solved = linalg.cho_solve(linalg.cho_factor(F.T @ F + PENALTY * identity), F.T)
        weights[:, tags] = solved @ targets
        scores = features @ weights[:, tags]
        leverages = np.einsum("ij,ji->i", F, solved)[:, None]
        scores[known] = (scores[known] - leverages * targets) / (1 - leverages)
        left_out[:, tags] = scores
    return TagRidge(width, landmarks, linalg.solve_triangular(root, weights)), left_out


def _cue_weights(Z: Array, Y: Index) -> tuple[Array, Array, Array]:
    """Return the correlations of columns and tags, and the slopes and intercepts."""
    known, has = (Y >= 0).astype(float), (Y == 1).astype(float)
    counts = np.maximum(known.sum(axis=0), 1)
    shares, means = has.sum(axis=0) / counts, Z.T @ known / counts
    variances = np.maximum((Z * Z).T @ known / counts - means**2, 0)
    covariances = np.where(variances > TINY, Z.T @ has / counts - means * shares, 0)
    correlations = covariances / np.sqrt(
        (variances + TINY) * (shares - shares**2 + TINY)
    )
    weights = np.abs(correlations) ** _CUE_POWER
    weights /= weights.sum(axis=0) + TINY
    slopes = weights * covariances / (variances + TINY)
    return correlations, slopes, shares - (slopes * means).sum(axis=0)


@dataclass(frozen=True, eq=False)
class TagPlane:
    """A linear score for each tag, held between 0 and 1."""

    slopes: Array
    intercepts: Array

    def predict(self, Z: Array) -> Array:
        """Return a score for each tag."""
        return np.clip(Z @ self.slopes + self.intercepts, 0, 1)


def fit_tag_cues(Z: Array, Y: Index) -> tuple[TagPlane, Array]:
    """Return a mean of regressions on single columns, and its cross-validated scores.

    A tag's best few columns dominate. One word often decides a tag, and a distance over
    all words would drown it.
    """
    folds, left_out = np.arange(len(Z)) % _FOLDS, np.empty(Y.shape)
    for fold in np.unique(folds):
        out = folds == fold
        left_out[out] = TagPlane(*_cue_weights(Z[~out], Y[~out])[1:]).predict(Z[out])
    return TagPlane(*_cue_weights(Z, Y)[1:]), left_out


def _least_squares(Z: Array, targets: Index) -> tuple[Array, Array, Array]:
    """Return the slopes, intercepts and leave-one-out scores of the best ridge."""
    center, means = Z.mean(axis=0), targets.mean(axis=0)
    U, strengths, axes = np.linalg.svd(Z - center, full_matrices=False)
    projected, unit = U.T @ (targets - means), Z.var(axis=0).sum() + TINY
    fits = []
    for penalty in unit * _LINEAR_PENALTIES:
        kept = strengths**2 / (strengths**2 + penalty)
        residuals = targets - means - (U * kept) @ projected
        leverages = 1 / len(Z) + U**2 @ kept
        left_out = targets - residuals / (1 - leverages)[:, None]
        fits.append((((left_out.clip(0, 1) - targets) ** 2).sum(), penalty, left_out))
    _, penalty, left_out = min(fits, key=lambda fit: fit[0])
    slopes = (axes.T * (strengths / (strengths**2 + penalty))) @ projected
    return slopes, means - center @ slopes, left_out


def fit_tag_plane(Z: Array, Y: Index) -> tuple[TagPlane, Array]:
    """Return a linear ridge regression, and its exact leave-one-out scores.

    A text about two things is about the sum of a text about each. A linear rule then
    finds combinations that no labelled row has, which a kernel does not.
    """
    model = TagPlane(np.zeros((Z.shape[1], Y.shape[1])), frequencies(Y))
    left_out = np.tile(model.intercepts, (len(Z), 1))
    for known, tags in _patterns(Y):
        if known.sum() > 1:
            slopes, intercepts, scores = _least_squares(Z[known], Y[known][:, tags])
            model.slopes[:, tags], model.intercepts[tags] = slopes, intercepts
            left_out[:, tags] = Z @ slopes + intercepts
            left_out[np.ix_(known, tags)] = scores
    return model, left_out.clip(0, 1)


@dataclass(frozen=True, eq=False)
class TagForest:
    """Trees whose leaves hold each tag's share of rows, then the share that know it."""

    columns: Index
    forest: Forest
    #: The score of a tag about which no leaf knows.
    fallback: Array

    def scores(self, Z: Array, voting: Array) -> Array:
        """Return a score for each tag, from the trees that are `voting` on each row."""
        trees = self.forest
        outcomes = trees.outcomes.take(trees.leaves(Z[:, self.columns]))
        starts = np.arange(len(Z) + 1) * len(trees.roots)
        votes = sparse.csr_array(
            (voting.ravel(), outcomes.ravel(), starts), (len(Z), len(trees.shares))
        )
        has, known = np.hsplit(votes @ trees.shares, 2)
        return (has + TINY * self.fallback) / (known + TINY)

    def predict(self, Z: Array) -> Array:
        """Return a score for each tag."""
        return self.scores(Z, np.ones((len(Z), len(self.forest.roots))))


def fit_tag_forest(Z: Array, Y: Index) -> tuple[TagForest, Array]:
    """Return one forest for all tags, and each row's scores by trees that lacked it."""
    rng, shares = np.random.RandomState(0), frequencies(Y)
    # Chosen without the labels, which would flatter the left-out scores.
    varying = np.count_nonzero(np.median(Z, axis=0) != Z, axis=0)
    columns = np.sort(np.argsort(-varying, kind="stable")[:_MOST_COLUMNS])
    values = np.ascontiguousarray(Z[:, columns], dtype=np.float32)
    targets, cells = np.where(Y < 0, shares, Y), np.hstack([Y == 1, Y >= 0])
    size = int(np.clip((1 - _LEFT_OUT) * len(Z), 1, _MOST_ROWS))
    unseen, trees, leaves = np.ones((len(Z), _TREES)), [], []
    with config_context(skip_parameter_validation=True):
        for number in range(_TREES):
            rows = rng.choice(len(Z), size, replace=False)
            unseen[rows, number] = 0
            grower = ExtraTreeRegressor(max_features=_COLUMN_SHARE, random_state=rng)
            tree = grower.fit(values[rows], targets[rows], check_input=False).tree_
            reached = tree.apply(values[rows])
            weights = 1 / np.bincount(reached)[reached]
            means = sparse.csr_array(
                (weights, (reached, rows)), (tree.node_count, len(Z))
            )
            trees.append(tree)
            leaves.append((means @ cells).astype(np.float32))
    model = TagForest(columns, _joined(trees, np.vstack(leaves), len(columns)), shares)
    return model, model.scores(Z, unseen)


def _joined(trees: list[Any], contents: Array, n_columns: int) -> Forest:
    """Return the arrays of scikit-learn's trees, whose nodes hold these `contents`."""
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    columns, thresholds, left, right = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("feature", "threshold", "children_left", "children_right")
    )
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    children[left < 0] = np.flatnonzero(left < 0)[:, None]
    # Sorting the nodes as bytes is much quicker than sorting them as rows.
    keys = contents.view(f"V{contents[0].nbytes}").ravel()
    _, first, outcomes = np.unique(keys, return_index=True, return_inverse=True)
    return Forest(
        np.empty((n_columns, 0)),
        roots.astype(np.int32),
        np.maximum(columns, 0).astype(np.int16),
        thresholds.astype(np.float32),
        children.astype(np.int32),
        outcomes.astype(np.int32),
        contents[first].astype(float),
    )


@dataclass(frozen=True, eq=False)
class Smoother(DropsCaches):
    """Moves a row toward the middle of its neighbourhood among all rows."""

    points: Array
    smoothed: Array
    n_neighbors: int

    @cached_property
    def _searcher(self) -> Searcher:
        return searcher(self.points)

    def transform(self, points: Array) -> Array:
        """Return the mean smoothed position of each point's neighbours."""
        rows = self._searcher.nearest(points, self.n_neighbors)[1]
        return self.smoothed[rows].mean(axis=1)


def fit_smoother(points: Array, W: sparse.csr_array, n_neighbors: int) -> Smoother:
    """Average the `points` over the graph with the weights `W`."""
    smoothed, degrees = points, W.sum(axis=1)[:, None] + 1
    for _ in range(_SMOOTHING_STEPS):
        smoothed = (W @ smoothed + smoothed) / degrees
    return Smoother(points, smoothed, n_neighbors)
