"""Weinberger and Saul's ``letter`` experiment: 14,000 rows to train on, and 3-NN."""

from itertools import product

import numpy as np

from benchmarks import data
from benchmarks.protocol import Split
from benchmarks.reproduce.methods import build
from benchmarks.reproduce.store import Store
from benchmarks.reproduce.tables import markdown

METHODS = ("Euclidean", "LMNN", "MultiMetricLMNN")


def letter_table(store: Store, n_draws: int) -> str:
    """Return the mean and the worst error over random splits."""
    X, y = data.load("letter")

    def error(row, seed):
        model = build(row, n_neighbors=3)
        order = np.random.default_rng(seed).permutation(len(y))
        train, test = np.split(order, [14_000])
        split = Split(X[train], y[train], X[test], y[test])
        key = ["letter", row, model.get_params(), seed]
        return store.get(key, lambda: 100 * split.error(model))

    found = store.map(error, product(METHODS, range(n_draws)))
    lines = [
        [row, *(f"{e:.2f}" for e in (errors.mean(), errors.max()))]
        for row, errors in zip(METHODS, np.reshape(found, (-1, n_draws)), strict=True)
    ]
    return markdown(["method", "mean error, %", "worst split"], lines)
