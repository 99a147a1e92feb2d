"""Every learner, and the arguments with which to fit it on one table."""

import numpy as np

from nearkin import metric_learn

NAMES = [name for name in metric_learn.__all__ if name != "Constraints"]
ON_TUPLES = {"ITML": 2, "MMC": 2, "SDML": 2, "SCML": 3, "LSML": 4}
ON_ROWS = [name for name in NAMES if name not in ON_TUPLES]
ON_CLASSES = [name for name in ON_ROWS if name not in ("Covariance", "MLKR", "RCA")]
#: What small tables need, and what keeps the tests quick.
SETTINGS = {
    "random_state": 0,
    "balance_param": 1e-5,
    "n_chunks": 8,
    "output_iter": 100,
}


def blobs(n_rows=45, n_columns=3, seed=0):
    """Return three overlapping classes that differ in the first column."""
    y = np.arange(n_rows) % 3
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    X[:, 0] += 2 * y
    return X, y


def make(name, **changes):
    model = getattr(metric_learn, name)()
    settings = {k: v for k, v in SETTINGS.items() if k in model.get_params()}
    if name.startswith("SCML"):
        settings["max_iter"] = 300
    return model.set_params(**settings | changes)


def arguments(name, y, count=30):
    """Return row numbers in the learner's shape, and its other arguments."""
    size = ON_TUPLES.get(name)
    if size is None:
        return np.arange(len(y)), (y,)
    rng = np.random.default_rng(0)
    i, j = np.nonzero(~np.eye(len(y), dtype=bool))
    alike, different = (
        rng.permutation(np.column_stack([i, j])[(y[i] == y[j]) == kind])[:count]
        for kind in (True, False)
    )
    if size == 2:
        return np.vstack([alike, different]), (np.repeat([1, -1], count),)
    if size == 4:
        return np.hstack([alike, different]), ()
    others = [rng.choice(np.flatnonzero(y != y[row])) for row in alike[:, 0]]
    return np.column_stack([alike, others]), ()


def fitted(name, X, y, **changes):
    rows, rest = arguments(name, y)
    return make(name, **changes).fit(X[rows], *rest)
