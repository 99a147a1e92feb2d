"""Swap some labels for other classes, and see which labels the report suspects."""

import numpy as np

from benchmarks.trust.problems import random_labels, shuffled
from nearkin import FewLabelClassifier
from nearkin._checking.evaluation import cross_validate

#: Each data set, with its number of labels.
CASES = (
    *(("messages", 250), ("messages", 770), ("wine", 60), ("wdbc", 60)),
    *(("digits", 100), ("satimage", 100), ("titanic", 100)),
)
MOST_ROWS, SWAPPED_SHARE = 1500, 0.08


def _draw(name, n_labels, seed):
    X, truth = shuffled(name, seed, MOST_ROWS)
    y, rng = random_labels(X, truth, seed, n_labels), np.random.default_rng(seed)
    n_classes = truth.max() + 1
    rows = rng.choice(np.flatnonzero(y >= 0), round(SWAPPED_SHARE * n_labels), False)
    y[rows] = (y[rows] + rng.integers(1, n_classes, len(rows))) % n_classes
    model = FewLabelClassifier(unlabeled=None)
    result = cross_validate([model], X, np.where(y < 0, None, y))
    suspect = np.isin(np.arange(len(y)), result.suspects()[0])
    return suspect[y == truth].mean(), suspect[rows].mean()


def run(n_draws):
    print(f"{'data':10} labels  right ones suspected  swapped ones found")
    for name, n_labels in CASES:
        draws = [_draw(name, n_labels, seed) for seed in range(n_draws)]
        wrongly, rightly = np.mean(draws, axis=0)
        print(f"{name:10} {n_labels:6} {wrongly:21.1%} {rightly:19.0%}", flush=True)
