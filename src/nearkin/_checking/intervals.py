"""Scores with 95% intervals that stay honest on a handful of labels.

A bootstrap gives an interval of no width when no held-out row is wrong, which is common
with 15 labels. These intervals do not.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score

from nearkin._core.types import Array, Index, Mask

#: A 95% interval of a Gaussian reaches so many deviations to either side.
Z_95 = float(stats.norm.ppf(0.975))
_DRAWS = 4000


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval; a format applies to all three numbers."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def _around(value: float, draws: Array) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def share_of(rows: Mask) -> Estimate:
    """Return the share of `rows` that are true, with Wilson's interval."""
    test = stats.binomtest(int(rows.sum()), len(rows))
    low, high = test.proportion_ci(method="wilson")
    return Estimate(float(rows.mean()), float(low), float(high))


def error_difference(wrong: Mask, other: Mask, rng: np.random.Generator) -> Estimate:
    """Return one method's error minus another's on the same rows.

    The interval is from the posterior of their 2 x 2 table under Jeffreys' prior.
    """
    counts = np.bincount(2 * wrong + other, minlength=4)
    shares = rng.dirichlet(counts + 0.5, _DRAWS)
    return _around(wrong.mean() - other.mean(), shares[:, 2] - shares[:, 1])


def macro_f1(truth: Index, predicted: Index, rng: np.random.Generator) -> Estimate:
    """Return the mean F1 of the classes in `truth`.

    The interval is from the posterior of the confusion matrix, under a prior of one
    right and one wrong row, spread evenly over the classes.
    """
    classes = np.unique(truth)
    size = max(truth.max(), predicted.max()) + 1
    cells, counts = np.unique(truth * size + predicted, return_counts=True)
    rows, columns = np.divmod(cells, size)
    hits = (rows == columns)[:, None] & (rows[:, None] == classes)
    misses = (rows != columns)[:, None] & (
        (rows[:, None] == classes) | (columns[:, None] == classes)
    )

    def score(right: Array, wrong: Array) -> Array:
        return (2 * right / (2 * right + wrong)).mean(axis=-1)

    weights = rng.gamma(counts, size=(_DRAWS // 4, len(counts)))
    right, wrong = rng.gamma(1 / len(classes), size=(2, len(weights), len(classes)))
    draws = score(
        weights @ hits + right, weights @ misses + wrong + np.roll(wrong, 1, 1)
    )
    return _around(float(score(counts @ hits, counts @ misses)), draws)


def micro_f1(truth: Index, predicted: Mask, rng: np.random.Generator) -> Estimate:
    """Return the F1 of all known cells of tags together; `truth` has -1 for the others.

    The interval is from a Bayesian bootstrap of the rows, with a prior of half a right
    and half a wrong row.
    """
    right = ((truth == 1) & predicted).sum(axis=1)
    wrong = ((truth >= 0) & (truth != predicted)).sum(axis=1)
    kinds, counts = np.unique(
        np.column_stack([right, wrong]), axis=0, return_counts=True
    )

    def score(sums: Array) -> Array:
        return 2 * sums[..., 0] / (2 * sums[..., 0] + sums[..., 1])

    draws = rng.gamma(counts, size=(_DRAWS, len(counts))) @ kinds
    value = float(score(counts @ kinds)) if kinds.any() else 1.0
    return _around(value, score(draws + rng.gamma(0.5, size=draws.shape)))


def tag_auc(truth: Index, probabilities: Array) -> Estimate:
    """Return the mean AUC of the tags that are both present and absent in `truth`."""
    columns = [
        (cells[cells >= 0] == 1, chances[cells >= 0])
        for cells, chances in zip(truth.T, probabilities.T, strict=True)
        if {0, 1} <= set(cells.tolist())
    ]
    return _mean_auc(columns) if columns else Estimate(0.5, 0.0, 1.0)


def macro_auc(truth: Index, probabilities: Array) -> Estimate:
    """Return the mean one-against-the-rest AUC of the classes in `truth`."""
    return _mean_auc([(truth == c, probabilities[:, c]) for c in np.unique(truth)])


def _mean_auc(columns: list[tuple[Mask, Array]]) -> Estimate:
    """Return the mean AUC of some pairs of truth and scores.

    The interval is Newcombe's score interval, with the mean of their variances, which
    errs on the wide side for more than two classes.
    """
    value = float(np.mean([roc_auc_score(*column) for column in columns]))
    pairs = float(np.mean([1 / (has.sum() * (~has).sum()) for has, _ in columns]))
    n_rows = max(len(has) for has, _ in columns)

    def excess(auc: float) -> float:
        overlap = (1 - auc) / (2 - auc) + auc / (1 + auc)
        variance = auc * (1 - auc) * (1 + (n_rows / 2 - 1) * overlap) * pairs
        return (auc - value) ** 2 - Z_95**2 * variance

    inner = min(max(value, 1e-12), 1 - 1e-12)
    low = optimize.brentq(excess, 0, inner) if value > 0 else 0.0
    high = optimize.brentq(excess, inner, 1) if value < 1 else 1.0
    return Estimate(value, low, high)
