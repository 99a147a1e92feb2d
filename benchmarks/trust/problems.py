"""The data sets as arrays, and the ways in which people come by their first labels."""

from functools import cache

import numpy as np

from benchmarks import data
from benchmarks.accuracy.problems import load as load_data
from nearkin import Labelling, suggest

#: Files as people have them, with their columns of labels.
TABLES = {
    "titanic": ("raw/titanic.csv", "Survived"),
    "telco": ("raw/Telco-Customer-Churn.csv", "Churn"),
    "messages": ("text/banking77.csv", "2"),
}


@cache
def load(name):
    """Return a data set or one of `TABLES` as numbers, with class codes."""
    if name not in TABLES:
        return load_data(name)
    file, target = TABLES[name]
    job = Labelling(data.ensure(file), target)
    return job.encoded.X, np.unique(job.labels, return_inverse=True)[1]


def shuffled(name, seed, most=None):
    """Return at most so many rows of a data set, in a random order."""
    X, y = load(name)
    rows = np.random.default_rng(seed).permutation(len(y))[:most]
    return X[rows], y[rows]


def suggested_labels(X, truth, seed, n_rounds=3, batch=20):
    """Return the labels after some rounds of `suggest`, starting from none."""
    y = np.full(len(X), -1)
    for _ in range(n_rounds):
        rows = suggest(X, y, batch, random_state=seed)
        y[rows] = truth[rows]
    return y


def random_labels(X, truth, seed, count=60):
    """Return the labels of rows drawn at random."""
    rows = np.random.default_rng(seed).choice(len(X), count, replace=False)
    return np.where(np.isin(np.arange(len(X)), rows), truth, -1)
