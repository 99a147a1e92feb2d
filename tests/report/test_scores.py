import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.metrics import f1_score, roc_auc_score

from nearkin._checking.evaluation import cross_validate
from nearkin._checking.intervals import error_difference, macro_auc, macro_f1, share_of
from nearkin._geometry.quadratic import LinearMetric
from nearkin._geometry.space import Space
from nearkin._report.importance import column_shares


def test_values_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth, probabilities = rng.integers(3, size=60), rng.dirichlet(np.ones(3), 60)
    predicted = probabilities.argmax(axis=1)
    assert_allclose(
        macro_auc(truth, probabilities).value,
        roc_auc_score(truth, probabilities, multi_class="ovr"),
    )
    assert_allclose(
        macro_f1(truth, predicted, rng).value,
        f1_score(truth, predicted, average="macro"),
    )


@pytest.mark.parametrize(("n_rows", "gap"), [(16, 3.0), (80, 1.0)])
def test_intervals_cover_the_truth_without_being_useless(n_rows, gap):
    """Two unit Gaussians `gap` apart, so that every score is known exactly."""
    rng, truth = np.random.default_rng(0), np.arange(n_rows) % 2
    error, auc = stats.norm.cdf(-gap / 2), stats.norm.cdf(gap / 2**0.5)
    exact = np.array([error, 1 - error, auc, error - stats.norm.cdf(-gap / 2**1.5)])
    ends = []
    for _ in range(150):
        score = gap * (truth - 0.5) + rng.normal(size=n_rows)
        wrong, noisier = (
            (score > 0) != truth,
            (score + rng.normal(size=n_rows) > 0) != truth,
        )
        estimates = [
            share_of(wrong),
            macro_f1(truth, (score > 0).astype(int), rng),
            macro_auc(truth, np.column_stack([-score, score])),
            error_difference(wrong, noisier, rng),
        ]
        ends.append([(estimate.low, estimate.high) for estimate in estimates])
    low, high = np.transpose(ends, (2, 0, 1))
    assert (((low <= exact) & (exact <= high)).mean(axis=0) >= 0.9).all()
    assert ((high - low).mean(axis=0) < 2.4 / n_rows**0.5).all()


def test_a_perfect_score_on_few_rows_is_not_called_certain():
    truth = np.arange(9) % 3
    assert share_of(truth != truth).high > 0.25
    assert macro_f1(truth, truth, np.random.default_rng(0)).low < 0.8
    assert macro_auc(truth, np.eye(3)[truth]).low < 0.8


class Memory(BaseEstimator):
    """Says class 1 for rows that it was fitted on, and 0 for all others."""

    def __init__(self, unlabeled=None):
        self.unlabeled = unlabeled

    def fit(self, X, y):
        assert (y == self.unlabeled).sum() == 5
        self.seen_, self.classes_ = X[:, 0], np.arange(2)
        return self

    def predict(self, X):
        return np.isin(X[:, 0], self.seen_).astype(int)

    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]


def test_each_label_is_held_out_once_and_unlabelled_rows_never():
    y = np.array(["a"] * 9 + ["b"] * 3 + [None] * 5)
    result = cross_validate([Memory()], np.arange(17.0)[:, None], y, n_folds=3)
    assert sorted(result.tested) == list(range(12))
    assert result.scores[0].error.value == 0.25
    assert sorted(result.suspects()[0]) == [9, 10, 11]


def test_folds_get_only_the_unlabelled_rows_that_are_learned_from(monkeypatch):
    monkeypatch.setattr(Memory, "max_unlabeled", 5, raising=False)
    y = np.array(["a"] * 9 + ["b"] * 3 + [None] * 50)
    result = cross_validate([Memory()], np.arange(62.0)[:, None], y, n_folds=3)
    assert result.scores[0].error.value == 0.25


def test_a_column_matters_if_it_both_differs_and_counts_in_the_metric():
    rng, members = np.random.default_rng(0), np.arange(4000) < 2000
    # Column 1 is noise, and the metric ignores column 2. Columns 3 and 4 are one.
    X = rng.normal(size=(4000, 5)) + 4 * members[:, None] * np.array([1, 0, 1, 1, 1])
    metric = LinearMetric(np.diag([1.0, 1, 0, 1, 1]), Space.identity(5))
    shares = column_shares(metric, X, np.array([0, 1, 2, 3, 3]), members, rng)
    # A step between two rows is Gaussian with variance 2 in each column.
    one = stats.foldnorm(4 / 2**0.5).mean() - stats.halfnorm.mean()
    two = stats.rice(4).mean() - stats.rayleigh.mean()
    assert_allclose(shares, np.array([one, 0, 0, two]) / (one + two), atol=0.03)
