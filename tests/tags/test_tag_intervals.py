"""The scores and counts of tags, against scikit-learn and against the truth."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from nearkin import Labelling
from nearkin._checking.intervals import micro_f1, tag_auc


def test_the_scores_are_those_of_the_known_cells():
    rng = np.random.default_rng(0)
    chances = rng.random((50, 4))
    truth = np.where(rng.random((50, 4)) < 0.2, -1, rng.random((50, 4)) < chances)
    known, predicted = truth >= 0, chances > 0.5
    f1, auc = micro_f1(truth, predicted, rng), tag_auc(truth, chances)
    assert f1.value == pytest.approx(f1_score(truth[known], predicted[known]))
    aucs = [roc_auc_score(truth[k, t], chances[k, t]) for t, k in enumerate(known.T)]
    assert auc.value == pytest.approx(np.mean(aucs))
    assert f1.low < f1.value < f1.high
    assert auc.low < auc.value < auc.high


@pytest.mark.slow
def test_the_intervals_of_the_counts_hold_for_random_labels():
    covered, widths = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 6))
        truth = (X + rng.normal(0, 0.7, X.shape) > np.linspace(0, 1.8, 6)).astype(float)
        cells = np.where(np.arange(400)[:, None] < 60, truth, np.nan)
        tags = list("uvwxyz")
        table = pl.DataFrame(np.hstack([X, cells]), [*"abcdef", *tags])
        found = Labelling(table, tags).summary()["tags"]
        for entry, size in zip(found, truth.sum(axis=0), strict=True):
            covered.append(entry["low"] <= size <= entry["high"])
            widths.append(entry["high"] - entry["low"])
    assert np.mean(covered) >= 0.9
    assert np.mean(widths) < 100
