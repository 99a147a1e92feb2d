"""Few-label problems made from fully labelled data sets."""

import numpy as np

from benchmarks import data
from benchmarks.protocol import Split

#: Labels a class. "random" draws as many labels as "5" without regard to class.
#: "skewed" first thins the classes to a ratio of 10 to 1, then labels 5 of each.
#: `draw` also takes any other number a class, and "20 random" for 20 labels in all.
SCENARIOS = ("1", "5", "20", "random", "skewed")
#: Rows to fit on, unless the labels need more.
N_ROWS = 1000


def held_out() -> list[str]:
    """Return the third of the data sets that played no part in the design."""
    return data.names("extra")[1::2]


def _thin(y, rng):
    """Return rows whose class sizes fall geometrically to a tenth of the largest."""
    sizes = np.bincount(y)
    ranks = np.lexsort((rng.random(len(sizes)), -sizes)).argsort()
    wanted = sizes.max() * 0.1 ** (ranks / (len(sizes) - 1))
    kept = [
        rng.permutation(np.flatnonzero(y == code))[: max(12, round(size))]
        for code, size in enumerate(wanted)
    ]
    return np.concatenate(kept)


def draw(X, y, scenario: str, seed: int, n_rows: int = N_ROWS):
    """Return a `Split` whose test rows are unseen, and its training rows' true labels.

    No class has more than half of its rows labelled. A fifth of the rows without
    labels, and at most 500, are kept from the fit.
    """
    rng = np.random.default_rng([seed, *scenario.encode()])
    rows = rng.permutation(_thin(y, rng) if scenario == "skewed" else len(y))
    per_class = int(scenario) if scenario.isdigit() else 5
    members = [rows[y[rows] == code] for code in np.unique(y)]
    labeled = np.concatenate([m[: min(per_class, len(m) // 2)] for m in members])
    if scenario.endswith("random"):
        total = scenario.removesuffix("random")
        count = min(int(total), len(rows) // 2) if total else len(labeled)
        while len(set(y[rows[:count]])) < 2:
            count += 1
        labeled = rows[:count]
    rest = rng.permutation(np.setdiff1d(rows, labeled))
    unseen, hidden = np.split(rest, [min(500, len(rest) // 5)])
    hidden = hidden[: max(n_rows - len(labeled), 2 * len(labeled))]
    train = rng.permutation(np.concatenate([labeled, hidden]))
    few = np.where(np.isin(train, labeled), y[train], -1)
    return Split(X[train], few, X[unseen], y[unseen]), y[train]
