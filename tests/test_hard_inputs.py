"""Inputs that break other libraries, tried on every classifier."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import nearkin
from nearkin._estimators.registry import ESTIMATORS
from nearkin.model_selection import hide_labels

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=ESTIMATORS)
def method(request):
    return getattr(nearkin, request.param)


def blobs(n_classes=3, gap=3.0, size=20, labels=5):
    rng = np.random.default_rng(0)
    truth = np.arange(n_classes).repeat(size)
    X = rng.normal(size=(len(truth), max(4, n_classes)))
    X[np.arange(len(X)), truth] += gap
    return X, hide_labels(truth, labels, random_state=0), truth


def assert_sound(model, X):
    proba, distances = model.predict_proba(X), model.metric_.pairwise(X)
    assert np.isfinite(distances).all()
    assert (proba >= 0).all()
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.classes_[proba.argmax(axis=1)], model.predict(X))


@pytest.mark.slow
def test_check_estimator(method):
    check_estimator(method(), on_skip=None)


def test_duplicate_rows_with_different_labels(method):
    X, y, truth = blobs()
    clash = np.flatnonzero(y == 0)[:1]
    model = method().fit(np.vstack([X, X, X[clash]]), np.concatenate([y, y, [1]]))
    assert_sound(model, X)
    assert model.score(X, truth) > 0.7


@pytest.mark.parametrize("n_distinct", [1, 2])
def test_nothing_but_duplicates(method, n_distinct):
    X = np.array([[0.1, 0.7], [0.3, 0.2]])[np.arange(30) % n_distinct]
    model = method().fit(X, [0, 1] * 3 + [-1] * 24)
    assert_sound(model, X)
    assert n_distinct == 1 or model.score(X, [0, 1] * 15) == 1


@pytest.mark.parametrize("labels", [1, 5])
def test_a_class_with_one_label(method, labels):
    X, y, truth = blobs(gap=8, labels=labels)
    y[np.flatnonzero(y == 2)[1:]] = -1
    model = method().fit(X, y)
    assert_sound(model, X)
    assert np.mean(model.predict(X[truth == 2]) == 2) > 0.5


def test_classes_far_apart(method):
    X, y, truth = blobs(gap=1000)
    model = method().fit(X, y)
    assert_sound(model, X)
    assert model.metric_.pairwise(X[:1], X[-1:]) > 0
    assert_array_equal(model.predict(X), truth)


def test_minus_one_and_one_are_two_classes(method):
    X, _, truth = blobs(2, gap=6)
    model = method().fit(X, 2 * truth - 1)
    assert model.classes_.tolist() == [-1, 1]
    assert_array_equal(model.predict(X), 2 * truth - 1)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", "-1"])
def test_gaps_among_strings(method, gap):
    X, y, _ = blobs()
    names = np.array(["ant", "bee", "cat", gap], dtype=object)
    model, plain = method().fit(X, names[y]), method().fit(X, y)
    assert model.classes_.tolist() == ["ant", "bee", "cat"]
    assert_array_equal(model.transduction_, names[plain.transduction_])
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize(
    ("y", "message"),
    [([-1] * 4, "no labels"), ([2] * 4, "one class"), (["a", None] * 2, "one class")],
)
def test_no_labels_or_one_class(method, y, message):
    with pytest.raises(ValueError, match=message):
        method().fit(np.eye(4), y)


def test_a_cluster_without_labels(method):
    X, y, _ = blobs()
    X = np.vstack([X, X[:20] + 500])
    assert_sound(method().fit(X, np.concatenate([y, [-1] * 20])), X)


def test_a_query_a_million_deviations_away(method):
    X, y, _ = blobs()
    assert_sound(method().fit(X, y), np.vstack([X[:2], X[:3] * 1e6, X[:1] - 1e6]))


@pytest.mark.parametrize("grid", [False, True])
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e8), ([1e-6, 1e6, 1, 7], 0)]
)
def test_units_and_origin_do_not_matter(method, scale, shift, grid):
    X, y, _ = blobs()
    X = X.round() if grid else X
    moved = X * scale + shift
    assert_array_equal(
        method().fit(moved, y).predict(moved), method().fit(X, y).predict(X)
    )


def test_constant_duplicated_and_collinear_columns(method):
    X, y, truth = blobs(gap=5)
    X = np.column_stack([X, np.full(len(X), 0.1), X[:, 0], X[:, 1] - 2 * X[:, 2]])
    model = method().fit(X, y)
    assert_sound(model, X)
    assert model.score(X, truth) > 0.85


@pytest.mark.slow
def test_thirty_rows_and_twenty_thousand_columns(method):
    truth = np.arange(30) % 2
    X = np.random.default_rng(0).normal(size=(30, 20_000))
    X[:, :5000] += truth[:, None]
    y = hide_labels(truth, 5, random_state=0)
    method().fit(X[:, :50], y)
    tracemalloc.start()
    model = method().fit(X, y)
    assert_sound(model, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 * 8 / 20
    assert model.score(X, truth) > 0.9


def tied_rows():
    # Both classes label every point of the grid, sorted by class.
    grid = np.array(list(np.ndindex(7, 7)), dtype=float)
    return np.vstack([grid, grid, grid[:40] + 0.5]), np.repeat([0, 1, -1], [49, 49, 40])


def test_the_committee_favours_no_class_in_ties_over_many_seeds():
    X, y = tied_rows()
    models = [nearkin.FewLabelClassifier(random_state=seed) for seed in range(12)]
    assert 0.2 < np.mean([model.fit(X, y).predict(X) for model in models]) < 0.8


def test_ties_do_not_favour_the_first_class(method):
    X, y = tied_rows()
    assert 0.2 < method().fit(X, y).predict(X).mean() < 0.8


def test_renaming_classes_changes_nothing(method):
    X, y, _ = blobs(gap=1.5)
    X, names = X.round(), np.array([7, 2, 5, -1])
    renamed, plain = method().fit(X, names[y]), method().fit(X, y)
    assert_array_equal(renamed.predict(X), names[plain.predict(X)])
    assert_allclose(
        renamed.predict_proba(X)[:, [2, 0, 1]], plain.predict_proba(X), atol=1e-3
    )


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        np.uint8,
        read_only,
        np.asfortranarray,
        sparse.csr_array,
        sparse.csc_matrix,
        lambda X: pd.DataFrame(X, columns=list("abcd")),
        lambda X: pl.DataFrame(X, schema=list("abcd")),
    ],
)
def test_containers_are_accepted_and_left_alone(method, convert):
    X, y, _ = blobs()
    X = (10 * X + 50).round()
    given = convert(X.copy())
    predicted = method().fit(given, read_only(y)).predict(given)
    assert_array_equal(predicted, method().fit(X, y).predict(X))
    assert_array_equal(given.toarray() if sparse.issparse(given) else given, X)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_names_its_column(method, value, word):
    X, y, _ = blobs()
    model = method().fit(X, y)
    X[7, 2] = value
    with pytest.raises(ValueError, match=f"{word} in column 2"):
        model.predict(X)
    with pytest.raises(ValueError, match=f"{word} in column 'c'"):
        method().fit(pd.DataFrame(X, columns=list("abcd")), y)


def test_a_solver_at_its_limit_warns(method):
    if "max_iter" not in method().get_params():
        pytest.skip("it has no iteration limit")
    X, y, _ = blobs(gap=1, labels=10)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = method(max_iter=1).fit(X, y)
    assert_sound(model, X)


def test_the_same_seed_gives_identical_results(method):
    X, y, _ = blobs()
    seed = {"random_state": 3} if "random_state" in method().get_params() else {}
    first, second = (method(**seed).fit(X, y).predict_proba(X) for _ in range(2))
    assert_array_equal(first, second)


def test_a_single_column(method):
    X, y, truth = blobs(2, gap=8)
    assert method().fit(X[:, :1], y).score(X[:, :1], truth) > 0.9


def test_a_contradicted_label_is_returned_as_given(method):
    X, y, _ = blobs(gap=8)
    y[np.flatnonzero(y == 0)[0]] = 1
    assert_array_equal(method().fit(X, y).transduction_[y >= 0], y[y >= 0])


def test_pandas_output(method):
    if not hasattr(method, "transform"):
        pytest.skip("no linear map exists")
    X, y, _ = blobs()
    frame = method(n_components=2).set_output(transform="pandas").fit_transform(X, y)
    assert list(frame.columns) == [f"{method.__name__.lower()}{i}" for i in range(2)]


@pytest.mark.parametrize("n_classes", [2, 7])
def test_fitted_attributes(method, n_classes):
    X, y, _ = blobs(n_classes, size=10)
    model = method().fit(X, y)
    assert model.classes_.tolist() == list(range(n_classes))
    assert model.n_features_in_ == X.shape[1]
    assert model.transduction_.shape == y.shape
    assert -1 not in model.transduction_
    assert model.predict_proba(X[:5]).shape == (5, n_classes)
    distances, _ = nearkin.NeighborIndex(model.metric_).fit(X).kneighbors(X[:5], 3)
    brute = np.sort(model.metric_.pairwise(X[:5], X))
    assert_allclose(distances, brute[:, :3], atol=1e-6)
    if hasattr(model, "history_"):
        assert model.history_.shape == (model.n_iter_ + 1,)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_caller_may_make_numpy_raise_every_error(method, standardize):
    X, y, _ = blobs(gap=30)
    queries = np.vstack([X, X[:2] + 1e6]) * 100
    expected = method(standardize=standardize).fit(X * 100, y).predict_proba(queries)
    with np.errstate(all="raise"):
        model = method(standardize=standardize).fit(X * 100, y)
        assert_allclose(model.predict_proba(queries), expected)
        assert_array_equal(model.predict(queries), model.classes_[expected.argmax(1)])
