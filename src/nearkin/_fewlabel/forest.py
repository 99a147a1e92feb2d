"""Extremely randomised trees, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Index

#: Tuned: each split is the best of random ones in this share of the columns.
_COLUMN_SHARE = 0.3
#: A tree learns from at most so many labels, which bounds the size of the model.
_MOST_LABELS = 4000
#: Rows go down the trees in blocks of so many paths, which fit one core's cache.
_TILE_PATHS = 2**14
#: Paths that have ended are set aside after every so many steps.
_STEPS_AT_ONCE = 4


def _extended(Z: Array, axes: Array) -> NDArray[np.float32]:
    return np.hstack([Z, Z @ axes], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, one after another.

    A row goes from node ``i`` to ``children[i, 1]`` if its value in ``columns[i]`` is
    above ``thresholds[i]``, and otherwise to ``children[i, 0]``. Leaves stay put.
    """

    #: The trees also read the row's products with these, as further columns.
    axes: Array
    roots: NDArray[np.int32]
    columns: NDArray[np.int16]
    thresholds: NDArray[np.float32]
    children: NDArray[np.int32]
    #: Each node's row of `shares`. Most leaves hold one class, so few rows are needed.
    outcomes: NDArray[np.int32]
    shares: Array

    def leaves(self, Z: Array) -> Index:
        """Return the leaf that each row reaches in each tree."""
        values, children = _extended(Z, self.axes).ravel(), self.children.ravel()
        reached = nodes = np.tile(self.roots, len(Z)).astype(np.intp)
        paths = np.arange(len(nodes))
        starts = paths // len(self.roots) * (len(values) // len(Z))
        # A step leads to a later node, so this bound only stops a damaged model.
        for _ in range(len(self.columns)):
            for _ in range(_STEPS_AT_ONCE):
                own = values.take(starts + self.columns.take(nodes))
                above = own > self.thresholds.take(nodes)
                nodes = children.take(2 * nodes + above).astype(np.intp)
            reached[paths] = nodes
            going = np.flatnonzero(children.take(2 * nodes) > nodes)
            if not len(going):
                break
            paths, nodes, starts = paths[going], nodes[going], starts[going]
        return reached.reshape(len(Z), -1)

    def predict(self, Z: Array) -> Array:
        """Return class probabilities: the trees' votes, and one more spread evenly."""
        n_trees, n_outcomes = len(self.roots), len(self.shares)
        votes = np.empty((len(Z), self.shares.shape[1]))
        for rows in row_blocks(len(Z), max(n_trees, n_outcomes), _TILE_PATHS):
            outcomes = self.outcomes.take(self.leaves(Z[rows]))
            cells = outcomes + n_outcomes * np.arange(len(outcomes))[:, None]
            counts = np.bincount(cells.ravel(), minlength=len(cells) * n_outcomes)
            votes[rows] = counts.reshape(-1, n_outcomes) @ self.shares
        return (votes + 1 / votes.shape[1]) / (n_trees + 1)


def as_forest(trees: list[Any], axes: Array, n_classes: int) -> Forest:
    """Return the arrays of scikit-learn's fitted trees, whose classes are codes."""
    sizes = [tree.tree_.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    columns, thresholds, left, right = (
        np.concatenate([getattr(tree.tree_, name) for tree in trees])
        for name in ("feature", "threshold", "children_left", "children_right")
    )
    is_leaf = left < 0
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    shares = np.zeros((len(columns), n_classes), np.float32)
    for tree, root, size in zip(trees, roots, sizes, strict=True):
        shares[root : root + size, tree.classes_] = tree.tree_.value[:, 0]
    outcomes, mixed = shares.argmax(axis=1), is_leaf & (shares.max(axis=1) < 1)
    mixtures, places = np.unique(shares[mixed], axis=0, return_inverse=True)
    outcomes[mixed] = n_classes + places.ravel()
    mixtures = mixtures / mixtures.sum(axis=1, keepdims=True, dtype=float)
    return Forest(
        axes,
        roots.astype(np.int32),
        np.maximum(columns, 0).astype(np.int16),
        thresholds.astype(np.float32),
        children.astype(np.int32),
        outcomes.astype(np.int32),
        np.vstack([np.eye(n_classes), mixtures]),
    )


def fit_forest(Z: Array, y: Index, axes: Array, n_trees: int) -> Forest:
    """Grow trees on the labelled rows, until each leaf has one class or equal rows."""
    rng, labeled, trees = np.random.RandomState(0), np.flatnonzero(y >= 0), []
    n_classes, values = y.max() + 1, _extended(Z, axes)
    if len(labeled) < 2 * n_classes + 2:
        # scikit-learn would warn that these may be measurements. Copies change no tree.
        labeled = labeled.repeat(3)
    with config_context(skip_parameter_validation=True):
        for _ in range(n_trees):
            rows = labeled
            if len(labeled) > _MOST_LABELS:
                rows = rng.choice(labeled, _MOST_LABELS, replace=False)
            tree = ExtraTreeClassifier(max_features=_COLUMN_SHARE, random_state=rng)
            trees.append(tree.fit(values[rows], y[rows], check_input=False))
    return as_forest(trees, axes, n_classes)
