"""The splits of Peng et al. 2020, and the same kind of split for other tables."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import StandardScaler

from benchmarks.data import IMAGES, UCI


@dataclass(frozen=True)
class Split:
    """Rows to fit on, with -1 for hidden labels, and rows to test on."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def error(self, model) -> float:
        """Fit `model` and return its test error."""
        predicted = model.fit(self.X, self.y).predict(self.X_test)
        return float(np.mean(predicted != self.y_test))

    def euclidean_error(self, standardize: bool = True) -> float:
        """Return the error of Euclidean 1-NN."""
        scaler = StandardScaler(with_std=standardize).fit(self.X)
        known = self.y >= 0
        nearest = pairwise_distances_argmin(
            scaler.transform(self.X_test), scaler.transform(self.X[known])
        )
        return float(np.mean(self.y[known][nearest] != self.y_test))


def n_draws(name: str) -> int:
    """Return how many random splits the paper averages."""
    return 30 if name in UCI else 20


def draw(
    name: str, X: np.ndarray, y: np.ndarray, seed: int, share: float | None = None
) -> Split:
    """Return one random split.

    Images: 30% of each class labelled, 50% unlabelled and 20% unseen, from 1,000
    rows for ``usps``. Tables: 5 labels a class (10 for ``heart`` and ``ionosphere``,
    and never over half a class), tested on the unlabelled rows; at most 2,000 rows.
    With `share`, that part of each class of a table is labelled instead.
    """
    rng = np.random.default_rng(seed)
    classes, sizes = np.unique(y, return_counts=True)
    labeled, hidden, unseen = [], [], []
    for label, size in zip(classes, sizes, strict=True):
        rows = rng.permutation(np.flatnonzero(y == label))
        if name in IMAGES:
            size = 100 if name == "usps" else size
            first, second = round(0.3 * size), round(0.8 * size)
        else:
            first = min(10 if name in ("heart", "ionosphere") else 5, size // 2)
            second = size = min(size, max(2 * first, size * 2000 // len(y)))
            first = first if share is None else max(1, round(share * size))
        labeled.extend(rows[:first])
        hidden.extend(rows[first:second])
        unseen.extend(rows[second:size])
    train, test = rng.permutation(labeled + hidden), unseen or hidden
    return Split(
        X[train], np.where(np.isin(train, labeled), y[train], -1), X[test], y[test]
    )
