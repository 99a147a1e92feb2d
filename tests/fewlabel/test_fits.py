"""The order of rows, reused work, sparse tables, clusters and class weights."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from nearkin import FewLabelClassifier, load, save, suspect_labels
from nearkin._checking.evaluation import cross_validate
from nearkin._fewlabel import groundwork
from nearkin._fewlabel.rows import core_rows, draw_sample
from nearkin.model_selection import hide_labels


def overlapping(seed=0, n=300):
    X, truth = make_blobs(n, 4, centers=3, cluster_std=4, random_state=seed)
    return X, hide_labels(truth, 4, random_state=seed), truth


def error(X, y, truth):
    return np.mean((FewLabelClassifier().fit(X, y).transduction_ != truth)[y < 0])


def member_names(model):
    return vars(model)["_committee"].names


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([None, 10, 100]), st.booleans())
def test_the_order_of_the_rows_changes_nothing(seed, max_unlabeled, with_copies):
    X, y, _ = overlapping(seed)
    X = (X / 5).round() if with_copies else X
    order = np.random.default_rng(seed).permutation(len(X))
    first, second = (
        FewLabelClassifier(max_unlabeled=max_unlabeled).fit(X[rows], y[rows])
        for rows in (slice(None), order)
    )
    assert_allclose(
        first.label_distributions_[order], second.label_distributions_, atol=1e-7
    )
    assert_allclose(first.novelty_[order], second.novelty_, atol=1e-5)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(0, 320))
def test_a_sample_has_every_label_and_keeps_to_its_limit(seed, limit):
    X, y, _ = overlapping(seed)
    rows = draw_sample(X, y, limit).rows
    assert len(set(rows)) == len(rows)
    assert np.sum(y[rows] >= 0) == 12
    assert min(limit, 288) - 12 <= np.sum(y[rows] < 0) <= limit


def test_a_column_that_only_a_few_labelled_rows_have_is_learned():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    X[:, 2], y = np.arange(3000) < 4, np.full(3000, -1)
    y[:3], y[10:15] = 1, 0
    predicted = FewLabelClassifier(max_unlabeled=60).fit(X, y).transduction_
    assert predicted[3] == 1
    assert predicted[4:].mean() < 0.01


@pytest.fixture
def groundworks(monkeypatch):
    """Return a list that gains an item whenever the groundwork is computed."""
    gc.collect()
    calls, fit = [], groundwork.fit_views
    monkeypatch.setattr(
        groundwork, "fit_views", lambda *a, **k: calls.append(1) or fit(*a, **k)
    )
    return calls


@pytest.mark.parametrize("limit", [100, None])
def test_a_refit_reuses_work_and_equals_a_new_fit(groundworks, limit):
    X, y, truth = overlapping(1)
    model = FewLabelClassifier(max_unlabeled=limit).fit(X, y)
    y[:5] = truth[:5]
    refitted = model.fit(X, y).label_distributions_
    assert len(groundworks) == 1
    del model
    gc.collect()
    fresh = FewLabelClassifier(max_unlabeled=limit).fit(X, y)
    assert len(groundworks) == 2
    assert_array_equal(refitted, fresh.label_distributions_)


def test_a_changed_value_or_setting_is_not_taken_for_the_old_one(groundworks):
    X, y, _ = overlapping(2)
    kept = [FewLabelClassifier().fit(X, y)]
    kept += [FewLabelClassifier(standardize=False).fit(X, y)]
    kept += [FewLabelClassifier(max_rank=2).fit(X, y)]
    X[0, 0] += 1e-6
    kept += [FewLabelClassifier().fit(X, y)]
    assert len(groundworks) == len(kept)


def test_remembered_neighbours_are_those_that_a_search_finds(monkeypatch):
    X, y, _ = overlapping(3)
    model = FewLabelClassifier(max_unlabeled=100).fit(X, y)
    assert_allclose(model.novelty_[y < 0], model.novelty(X)[y < 0])
    monkeypatch.setattr(groundwork, "_REMEMBERED_ROWS", 0)
    assert_allclose(
        FewLabelClassifier(max_unlabeled=100).fit(X, y).novelty_, model.novelty_
    )


def test_a_pickle_leaves_the_reusable_work_behind():
    model = FewLabelClassifier().fit(*overlapping()[:2])
    assert b"Groundwork" not in pickle.dumps(model)


def word_counts(n_rows, n_words, seed=0):
    """Return 30 words a row, a third of them from its class's own 100."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % 3
    words = rng.integers(n_words, size=(n_rows, 30))
    words[:, :10] = 100 * truth[:, None] + rng.integers(100, size=(n_rows, 10))
    cells = np.repeat(np.arange(n_rows), 30), words.ravel()
    X = sparse.coo_array((np.ones(words.size), cells), shape=(n_rows, n_words))
    return X, hide_labels(truth, 5, random_state=seed), truth


def test_a_wide_sparse_table_is_never_made_dense():
    X, y, truth = word_counts(1200, 30_000)
    tracemalloc.start()
    model = FewLabelClassifier(max_rank=20, standardize=False).fit(X, y)
    predicted, peak = model.predict(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1200 * 30_000 * 8 / 2
    assert np.mean(predicted == truth) > 0.95


def test_the_order_of_the_columns_changes_nothing():
    X, y, _ = overlapping(0)
    first, second = (FewLabelClassifier().fit(A, y) for A in (X, X[:, ::-1]))
    assert_allclose(first.label_distributions_, second.label_distributions_, atol=1e-6)


def test_a_wide_table_of_zeros_gives_one_result_in_either_form(tmp_path):
    X, y, truth = word_counts(300, 1200)
    model = FewLabelClassifier().fit(X, y)
    expected = model.predict_proba(X)
    assert model.score(X, truth) > 0.9
    assert_allclose(model.predict_proba(X.toarray()), expected)
    save(FewLabelClassifier().fit(X.toarray(), y), tmp_path / "m.nearkin")
    assert_allclose(load(tmp_path / "m.nearkin").predict_proba(X), expected)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_sparse_value_that_is_not_finite_is_located(value, word):
    X, y, _ = word_counts(30, 1200)
    X = X.tolil()
    X[7, 1100] = value
    with pytest.raises(ValueError, match=f"{word} in column 1100 .first at row 7"):
        FewLabelClassifier().fit(X, y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", ["moons", "rings"])
def test_curved_clusters_are_followed_from_two_labels(shape, seed):
    X, truth = (
        make_moons(600, noise=0.07, random_state=seed)
        if shape == "moons"
        else make_circles(600, noise=0.05, factor=0.5, random_state=seed)
    )
    y = hide_labels(truth[:500], 2, random_state=seed)
    model = FewLabelClassifier().fit(X[:500], y)
    assert model.score(X[500:], truth[500:]) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_one_cloud_is_not_taken_for_clusters(seed):
    X = np.random.default_rng(seed).random((4000, 2))
    y = hide_labels((X[:, 0] > 0.5).astype(int), 1, random_state=seed)
    assert "clusters" not in member_names(FewLabelClassifier().fit(X, y))


@pytest.mark.parametrize("seed", range(3))
def test_classes_inside_two_distant_groups_are_told_apart(seed):
    centers = [[0, 0], [5, 0], [200, 0], [205, 0]]
    X, blob = make_blobs(400, centers=centers, random_state=seed + 10)
    y = np.where(hide_labels(blob, 3, random_state=seed) >= 0, blob % 2, -1)
    assert error(X, y, blob % 2) < 0.1


def test_a_rule_on_one_of_many_columns_is_found():
    errors = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = np.column_stack(
            [rng.normal(size=(400, 5)), rng.integers(2, size=(400, 10))]
        )
        truth = (X[:, 0] > 0.3).astype(int)
        errors.append(error(X, np.where(np.arange(400) < 20, truth, -1), truth))
    assert np.mean(errors) < 0.09


def rare_class(seed):
    truth = (np.arange(1000) < 20).astype(int)
    X = np.random.default_rng(seed).normal(size=(1000, 6)) + 1.2 * truth[:, None]
    y = np.where((np.arange(1000) >= 16) & (np.arange(1000) < 70), truth, -1)
    return X, y, truth


def test_balanced_weights_find_a_rare_class():
    scores = []
    for seed in range(4):
        X, y, truth = rare_class(seed)
        models = [
            FewLabelClassifier(class_weight="balanced").fit(X, y),
            FewLabelClassifier().fit(X, y),
            LogisticRegression(class_weight="balanced").fit(X[y >= 0], y[y >= 0]),
        ]
        scores.append(
            [balanced_accuracy_score(truth[y < 0], m.predict(X[y < 0])) for m in models]
        )
    balanced, plain, peer = np.mean(scores, axis=0)
    assert balanced > max(plain + 0.05, peer)


def test_a_weight_multiplies_its_classs_odds():
    X, y, _ = overlapping()
    odds = []
    for weights in (None, {1: 4}, {"1": 4.0}):
        model = FewLabelClassifier(class_weight=weights).fit(X, y)
        noise = vars(model)["_committee"].pool.noise
        p = model.predict_proba(X[~model.is_unfamiliar(X)]) - noise / 3
        odds.append(p[:, 1:] / p[:, :1])
    assert_allclose(odds[1], odds[0] * [4, 1], rtol=1e-5, atol=1e-9)
    assert_array_equal(odds[2], odds[1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("even", "class_weight, if not a dict"),
        ({7: 2}, "names 7, which is not a class"),
        ({1: -1}, "class_weight of 1 must be a number"),
        ({0: 0, 1: 0, 2: 0}, "zero for every class"),
    ],
)
def test_bad_class_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        FewLabelClassifier(class_weight=weights).fit(*overlapping()[:2])


def test_held_out_fits_weigh_the_class_that_was_named():
    X, y, _ = overlapping(n=90)
    names = np.array(["fern", "moss", "reed", None])[y]
    model = FewLabelClassifier(class_weight={"moss": 1e9})
    result = cross_validate([model], X, names, n_folds=2)
    assert (result.probabilities.argmax(axis=1) == 1).all()
    assert "moss" not in names[suspect_labels(X, names, model=model)]


@pytest.mark.parametrize(
    ("n_table_rows", "n_others"), [(5000, 1500), (20_000, 3000), (100_000, 4990)]
)
def test_members_learn_from_more_rows_of_a_larger_table(n_table_rows, n_others):
    y = np.full(5000, -1)
    y[-10:] = np.arange(10) % 2
    expected = [*range(n_others), *range(4990, 5000)]
    assert core_rows(y, n_table_rows).tolist() == expected
