"""Blocks stay whole, and are weighted from the evidence."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from nearkin import LMNN, ONKL, PULLMS, FewLabelClassifier, Labelling
from nearkin._checking import suspects
from nearkin._core.record import for_labels, is_scaled
from nearkin._encoding.weights import _held_out_distances
from nearkin.tables import TableEncoder
from tests.media.samples import messages, with_labels

FRAME, TRUTH, Y = messages()
SIDE = (TRUTH == "billing").astype(float)


def shares(frame, y):
    encoded = TableEncoder().fit_encode(frame, y)
    variances = encoded.X.var(axis=0) / encoded.X.var(axis=0).sum()
    return {name: variances[encoded.sources == name].sum() for name in frame.columns}


@pytest.mark.parametrize("seed", range(4))
def test_random_columns_get_no_weight_and_a_useful_one_does(seed):
    rng = np.random.default_rng(seed)
    frame = FRAME.with_columns(
        branch=rng.choice(list("abcd"), 240),
        minutes=rng.normal(900, 200, 240),
        amount=rng.normal(2 * SIDE),
    )
    found = shares(frame, Y)
    assert found["branch"] + found["minutes"] < 0.01
    assert found["amount"] > 0.03
    assert found["message"] > 0.5


def test_idle_remarks_do_not_swamp_measurements():
    rng = np.random.default_rng(0)
    numbers = {name: rng.normal(2 * SIDE) for name in "abcd"}
    found = shares(FRAME[rng.permutation(240)].with_columns(**numbers), Y)
    assert found.pop("message") < 0.05 < min(found.values())


def test_held_out_distances_match_a_loop():
    X, codes = np.random.default_rng(0).normal(size=(9, 4)), np.arange(9) // 4 % 2
    scatter = sum(((X[codes == c] - X[codes == c].mean(0)) ** 2).sum() for c in (0, 1))
    expected = np.empty((9, 2))
    for i, c in np.ndindex(9, 2):
        others = X[(codes == c) & (np.arange(9) != i)]
        expected[i, c] = ((X[i] - others.mean(0)) ** 2).sum() - scatter / 7 / len(
            others
        )
    assert_allclose(_held_out_distances(X, codes), expected)


def test_evaluation_weighs_without_the_labels_that_it_holds_out(monkeypatch):
    frame = FRAME.with_columns(amount=np.random.default_rng(0).normal(2 * SIDE))
    seen = []

    def spy(X, codes):
        seen.append((codes, for_labels(X, codes)))
        return seen[-1][1]

    monkeypatch.setattr(suspects, "for_labels", spy)
    job = Labelling(with_labels(frame, Y), "topic", model=PULLMS())
    job.evaluate(folds=2)
    codes, X = seen[0]
    assert (codes >= 0).sum() < 10
    assert_allclose(X, TableEncoder().fit_transform(frame, codes), atol=1e-5)
    assert not np.allclose(X, job.encoded.X, atol=1e-5)


@pytest.mark.parametrize("method", [FewLabelClassifier, PULLMS, LMNN, ONKL])
def test_no_classifier_standardises_a_long_vector(method):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(60, 20)) * np.geomspace(1, 0.01, 20)
    frame, y = pl.DataFrame({"v": vectors}), (vectors[:, 0] > 0).astype(int)
    model = make_pipeline(TableEncoder(), method()).fit(frame, y)
    assert is_scaled(model[0].transform(frame))
    plain = method(standardize=False).fit(vectors, y)
    assert_allclose(model.predict_proba(frame), plain.predict_proba(vectors), atol=1e-6)
