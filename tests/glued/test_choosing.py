"""Settings that the glued metrics choose from the labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from threadpoolctl import threadpool_limits

from benchmarks.protocol import Split
from benchmarks.reproduce.figures import stripes
from benchmarks.speed import synthetic
from nearkin import GNSML, ISSML, LMNN, PULLMH, PULLMS, load, save
from nearkin._core.errors import InputError
from nearkin._learning import choosing
from nearkin.model_selection import hide_labels
from tests.persistence.fixtures import FOLDER, table

ALL = pytest.mark.parametrize("method", [PULLMS, PULLMH, ISSML, GNSML])
RELEASED = {
    **{"regions": "classes", "bandwidth": 0.85, "pooling": 0.5, "shrinkage": None},
    **{"strength": 2.0, "overshoot": 1.6, "max_rank": 100, "graph_weight": 0.5},
    **{"n_graph_neighbors": 10, "n_targets": 10},
}


def mixture(n_columns=30):
    """Ten classes of three clusters each, in twelve dimensions and much noise."""
    X, y = synthetic.table(1000, n_columns)
    given = np.where(np.arange(500) < 150, y[:500], -1)
    return Split(X[:500], given, X[500:], y[500:])


def distances(model, X):
    return model.metric_.pairwise(X[:20])


@pytest.mark.parametrize("n_columns", [50, 110])
@pytest.mark.slow
def test_clustered_classes_get_several_regions_and_fewer_axes(n_columns):
    split, model = mixture(n_columns), PULLMS()
    error, euclidean = split.error(model), split.euclidean_error()
    assert error < euclidean < split.error(PULLMS(settings="fixed"))
    assert model.metric_.matrices.shape[:2] == (30, model.settings_["max_rank"])
    assert model.settings_["max_rank"] < n_columns / 3
    again = PULLMS(**model.settings_).fit(split.X, split.y)
    assert again.settings_ == model.settings_
    assert_allclose(distances(again, split.X), distances(model, split.X), rtol=1e-6)


def test_stripes_that_turn_beat_every_single_matrix():
    split = Split(*stripes(100, 0), *stripes(1000, 1))
    single = min(split.euclidean_error(False), split.error(LMNN(standardize=False)))
    assert split.error(PULLMS(standardize=False)) < single / 2


@ALL
def test_the_chosen_settings_give_the_same_metric_without_choosing(method, monkeypatch):
    X, y = stripes(80, 0)
    model = method().fit(X, y)
    assert model.get_params() == method().get_params()
    automatic = {name for name, value in model.get_params().items() if value == "auto"}
    assert model.settings_.keys() == automatic
    monkeypatch.setattr(choosing, "_Trial", pytest.fail)
    again = method(**model.settings_).fit(X, y)
    assert_array_equal(distances(again, X), distances(model, X))


@pytest.mark.parametrize("name", RELEASED)
def test_a_given_setting_is_kept_even_if_it_was_the_default(name):
    X, y = stripes(60, 0)
    model = PULLMS(standardize=False, **{name: RELEASED[name]}).fit(X, y)
    assert model.settings_[name] == RELEASED[name]
    assert model.settings_ != RELEASED


def test_a_given_rank_is_not_lowered():
    split = mixture()
    model = PULLMS(max_rank=100).fit(split.X, split.y)
    assert model.metric_.matrices.shape[-1] == 30
    linear = ISSML(n_components=25).fit(split.X, split.y)
    assert np.linalg.matrix_rank(linear.components_) == 25


@pytest.mark.parametrize("options", [{"settings": "fixed"}, {"solver": "intrinsic"}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fixed_settings_are_the_released_ones(options):
    model = PULLMS(n_targets=2, max_iter=3, **options).fit(*stripes(60, 0))
    assert model.settings_ == RELEASED | {"n_targets": 2}


@ALL
def test_a_released_file_has_fixed_settings_and_refits_to_its_own_metric(method):
    encoder, old = load(FOLDER / f"{method.__name__}.nearkin")
    assert old.settings == "fixed"
    assert old.settings_.items() <= RELEASED.items()
    frame, y = table(24, 0)
    X = encoder.transform(frame)
    for model in (clone(old), method(settings="fixed")):
        assert_allclose(distances(model.fit(X, y), X), distances(old, X), rtol=1e-6)
        assert model.settings_ == old.settings_


def test_a_warm_start_and_a_saved_model_keep_the_choice(tmp_path):
    split = mixture()
    model = PULLMS(warm_start=True).fit(split.X, split.y)
    chosen = model.settings_
    save(model, path := tmp_path / "model.nearkin")
    resumed = load(path).set_params(strength=0.7).fit(split.X_test, split.y_test)
    assert resumed.settings_ == chosen | {"strength": 0.7}


def test_no_trial_sees_the_rows_that_it_is_scored_on(monkeypatch):
    X, y = stripes(70, 0)
    y[0], seen, prepare = 2, [], choosing.prepare_last_round

    def spy(rows, codes, settings):
        assert set(codes) == {0, 1, 2}
        seen.append(set(map(tuple, rows)))
        return prepare(rows, codes, settings)

    monkeypatch.setattr(choosing, "prepare_last_round", spy)
    with threadpool_limits(1):  # Threads would start the trials in any order.
        PULLMS().fit(X, y)
    first, second, third = seen[:3]
    # Only the lone row of its class is in all three.
    assert len(first & second & third) == 1
    assert [len(rows) for rows in seen[:3]] == [47] * 3


@pytest.mark.parametrize("n_columns", [30, 110])
def test_the_threads_do_not_change_the_choice(n_columns):
    split, found = mixture(n_columns), []
    for count in (1, 2):
        with threadpool_limits(count):
            found.append(PULLMS().fit(split.X, split.y))
    assert found[0].settings_ == found[1].settings_
    assert_array_equal(found[0].transduction_, found[1].transduction_)


def test_class_names_and_units_do_not_change_the_choice():
    split, names = mixture(), np.array([*"jdbhacigfe", None])
    plain = PULLMS().fit(split.X, split.y)
    other = PULLMS().fit(1e4 * split.X + 7, names[split.y])
    assert other.settings_ == plain.settings_
    assert_array_equal(other.transduction_, names[plain.transduction_])


def test_soft_errors_are_their_formula():
    squared = np.array([[1.0, 2, 3], [4, 4, 9], [0, 0, 1], [5, 1, 6]])
    classmates = np.array([[1, 0, 0], [0, 1, 1], [1, 0, 0], [1, 0, 1]], bool)
    expected = [1 / (1 + 2**10), 0.5, 0.5, 1 / (1 + 0.2**10)]
    assert_allclose(choosing.soft_errors(squared, classmates), expected)


def test_each_cluster_of_a_class_gets_a_region():
    corners = np.array([[0, 0], [9, 9], [0, 9], [9, 0], [20, 20]])
    X = corners.repeat([10, 10, 10, 10, 1], axis=0).astype(float)
    y = np.repeat([0, 1, 2], [20, 20, 1])
    X += np.random.default_rng(0).normal(0, 0.1, X.shape)
    metric = PULLMS(regions="2 per class", settings="fixed").fit(X, y).metric_
    assert sorted(metric.region_weights(corners).argmax(axis=1)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "value"),
    [("settings", "auto"), ("regions", "0 per class"), ("n_rounds", "auto")],
)
def test_bad_words_are_named(name, value):
    X, y = load_wine(return_X_y=True)
    with pytest.raises(InputError, match=name):
        PULLMS(**{name: value}).fit(X, hide_labels(y, 5, random_state=0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_values", [1, 2, 3])
def test_choosing_among_rows_that_are_mostly_duplicates(n_values):
    rng = np.random.default_rng(n_values)
    X = rng.integers(n_values, size=(150, 2)) @ rng.normal(size=(2, 7))
    y = np.where(np.arange(150) < 60, rng.integers(3, size=150), -1)
    assert np.isfinite(distances(PULLMS().fit(X, y), X)).all()
