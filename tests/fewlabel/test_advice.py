"""suggest, explain and suspect_labels."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from nearkin import (
    LMNN,
    ONKL,
    PULLMS,
    FewLabelClassifier,
    explain,
    suggest,
    suspect_labels,
)
from nearkin._checking.suspects import held_out_probabilities
from nearkin._choosing.informative import _cover
from nearkin._geometry.quadratic import euclidean
from nearkin.model_selection import hide_labels
from nearkin.tables import TableEncoder


@pytest.fixture(scope="module")
def table():
    """Two classes that differ in column 2 alone."""
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    X = rng.normal(size=(200, 4))
    X[:, 2] += 6 * truth
    return X, hide_labels(truth, 10, random_state=0), truth


@pytest.mark.parametrize("y", [None, [None] * 300, [-1] * 300, [np.nan] * 300])
def test_without_labels_every_cluster_gets_a_row(y):
    X, truth = make_blobs([200, 40, 20, 20, 20], 6, cluster_std=0.5, random_state=0)
    assert sorted(truth[suggest(X, y, 5)]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("labeled", [[0], [0, 1]])
def test_a_cluster_without_labels_comes_first(labeled):
    X, truth = make_blobs(150, 5, centers=len(labeled) + 1, random_state=1)
    y = hide_labels(truth, 3, random_state=0)
    y[~np.isin(truth, labeled)] = -1
    assert truth[suggest(X, y, 1)[0]] == len(labeled)


def test_suggestions_lie_where_the_classes_meet():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (400, 2))
    y = hide_labels((X[:, 0] > 0).astype(int), 10, random_state=0)
    rows = suggest(X, y, 6)
    assert np.abs(X[rows, 0]).mean() < 0.25
    assert np.ptp(X[rows, 1]) > 1


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(0, 3), st.integers(1, 8))
def test_the_batch_is_the_greedy_one(seed, n_labeled, n_rows):
    rng = np.random.default_rng(seed)
    X, labeled = rng.normal(size=(25, 3)), rng.normal(size=(n_labeled, 3))
    doubt, covered = rng.uniform(0.1, 1, 25), list(labeled)

    def cost(row):
        return doubt @ cdist(X, [*covered, X[row]]).min(axis=1).clip(
            0, cdist(X, X).max()
        )

    for row in _cover(euclidean(3), X, labeled, doubt, n_rows):
        assert cost(row) <= min(map(cost, range(25))) + 1e-4
        covered.append(X[row])


@pytest.mark.parametrize("n", [1, 2, 12])
def test_identical_rows_are_each_suggested_once(n):
    assert sorted(suggest(np.ones((n, 2)), n_rows=n)) == list(range(n))


def test_labelled_rows_are_never_suggested(table):
    X, y, _ = table
    assert_array_equal(np.sort(suggest(X, y, 180)), np.flatnonzero(y < 0))
    with pytest.raises(ValueError, match="only 180 rows have no label"):
        suggest(X, y, 181)


def test_a_large_table_is_sampled_by_the_seed(table, monkeypatch):
    monkeypatch.setattr("nearkin._choosing.informative._CANDIDATES", 30)
    X, y, _ = table
    first, again, other = (suggest(X, y, 5, random_state=s) for s in (0, 0, 1))
    assert_array_equal(first, again)
    assert set(first) != set(other)
    assert (y[first] < 0).all()
    assert_array_equal(np.sort(suggest(X, y, 180)), np.flatnonzero(y < 0))


def test_minus_one_is_a_label_if_the_model_has_that_class(table):
    X, y, truth = table
    y = np.where(y < 0, np.nan, 2 * truth - 1)
    rows = suggest(X, y, 180, model=PULLMS().fit(X, y))
    assert np.isnan(y[rows]).all()
    with pytest.raises(ValueError, match="only 180"):
        suggest(X, y, 181, model=PULLMS().fit(X, y))


@pytest.mark.parametrize("method", [FewLabelClassifier, PULLMS, ONKL])
def test_an_explanation_has_the_nearest_rows_and_the_telling_column(table, method):
    X, y, _ = table
    model = method().fit(X, y)
    found = explain(model, X, y, X[:20])
    distances = np.where(y >= 0, model.metric_.pairwise(X[:20], X), np.inf)
    assert_array_equal(found.neighbors, distances.argsort()[:, :3])
    assert_allclose(found.distances, np.sort(distances)[:, :3], atol=1e-6)
    assert_array_equal(found.labels, y[found.neighbors])
    assert_array_equal(found.predicted, model.predict(X[:20]))
    others = np.where(y != found.labels[:, :, None], distances[:, None], np.inf)
    assert_array_equal(found.rivals, others.argmin(axis=2))
    assert found.contributions.mean(axis=(0, 1)).argmax() == 2


def test_an_explanation_has_the_true_classes(table):
    X, y, truth = table
    found = explain(FewLabelClassifier().fit(X, y), X, y, X[:20])
    assert_array_equal(found.predicted, truth[:20])


@pytest.mark.parametrize("method", [PULLMS, ONKL])
def test_where_classes_nearly_touch_an_explanation_shows_the_models_errors(
    table, method
):
    X, y, truth = table
    model = method().fit(X, y)
    found = explain(model, X, y, X)
    wrong = found.predicted != truth
    assert_array_equal(wrong, model.predict(X) != truth)
    assert 0 < wrong.mean() < 0.05
    # Each error shows its cause: a near labelled row of the class that was predicted.
    assert (found.labels == found.predicted[:, None])[wrong].any(axis=1).all()
    # Rows on the far side of their class, away from the other one, are all right.
    assert not wrong[np.abs(X[:, 2] - 3) > 3.5].any()
    assert found.contributions[~wrong].mean(axis=(0, 1)).argmax() == 2


@pytest.mark.parametrize("method", [PULLMS, ONKL])
def test_well_separated_classes_are_explained_as_their_true_classes(table, method):
    X, _, truth = table
    X = X + np.outer(truth, [0, 0, 6, 0])  # The table's own classes nearly touch.
    y = np.where(np.arange(len(X)) < 20, -1, truth)
    found = explain(method().fit(X, y), X, y, X[:20])
    assert_array_equal(found.predicted, truth[:20])
    assert found.contributions.mean(axis=(0, 1)).argmax() == 2


@pytest.mark.parametrize("method", [LMNN, PULLMS])
def test_contributions_are_shapley_values_under_a_linear_metric(table, method):
    X, y, _ = table
    X = X @ np.random.default_rng(0).normal(size=(4, 4))
    model = (method(regions=1) if method is PULLMS else method()).fit(X, y)
    found = explain(model, X, y, X[:1], n_neighbors=1)
    expected = np.zeros(4)
    for order in permutations(range(4)):
        row = X[found.neighbors[0]]
        for column in order:
            expected[column] -= model.metric_.paired(X[:1], row)[0] ** 2 / 24
            row[0, column] = X[found.rivals[0, 0], column]
            expected[column] += model.metric_.paired(X[:1], row)[0] ** 2 / 24
    assert_allclose(found.contributions[0, 0], expected, atol=1e-9)


def test_a_pipeline_is_explained_in_its_own_column_names(table):
    X, y, _ = table
    frame = pd.DataFrame(X, columns=["age", "mass", "length", "width"])
    names = np.array(["small", "large", None])[y]
    model = make_pipeline(TableEncoder(), FewLabelClassifier()).fit(frame, names)
    lines = str(explain(model, frame, names, frame[1:13], n_neighbors=1)).splitlines()
    assert lines[0] == "Row 0 is predicted large. Nearest labelled rows:"
    assert "near by length" in lines[1]
    assert lines[-1] == "... and 2 more."
    plain = FewLabelClassifier().fit(X, y)
    assert_array_equal(
        suggest(frame, names, 3, model=model), suggest(X, y, 3, model=plain)
    )


def test_unusable_arguments_are_named(table):
    X, y, _ = table
    with pytest.raises(NotFittedError):
        explain(PULLMS(), X, y, X)
    with pytest.raises(TypeError, match="metric_"):
        suggest(X, y, model=LogisticRegression().fit(X, y))
    with pytest.raises(ValueError, match="one class"):
        explain(PULLMS().fit(X, y), X[y == 0], y[y == 0], X)
    with pytest.raises(ValueError, match="inconsistent"):
        suggest(X, y[1:])
    with pytest.raises(ValueError, match="n_rows"):
        suggest(X, y, 0)


def test_held_out_probabilities_equal_scikit_learns(table):
    X, _, truth = table
    fold_of, model = np.arange(200) % 3, LogisticRegression()
    folds = [np.flatnonzero(fold_of == fold) for fold in range(3)]
    expected = cross_val_predict(
        model, X, truth, cv=PredefinedSplit(fold_of), method="predict_proba"
    )
    found = held_out_probabilities(model, X, truth, folds)
    assert_allclose(found, expected[np.concatenate(folds)])


def test_held_out_rows_can_stay_in_the_fit_without_their_labels(table):
    X, y, _ = table
    test, model = np.flatnonzero(y >= 0)[:4], FewLabelClassifier()
    found = held_out_probabilities(model, X, y, [test], keep_unlabeled=True)
    model.fit(X, np.where(np.isin(np.arange(200), test), -1, y))
    assert_allclose(found, model.label_distributions_[test], atol=1e-6)


def test_only_wrong_labels_are_suspected(table):
    X, y, _ = table
    assert not len(suspect_labels(X, y))
    wrong = [np.flatnonzero(y == code)[0] for code in (0, 1)]
    y = y.copy()
    y[wrong] = 1 - y[wrong]
    names = np.array(["a", "b", None])[y]
    assert set(suspect_labels(X, names)) == set(wrong)


def test_a_class_with_one_label_cannot_be_suspected(table):
    X, _, truth = table
    assert not len(suspect_labels(X, hide_labels(truth, 1, random_state=0)))
