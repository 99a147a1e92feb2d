import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from nearkin import PULLMH, PULLMS, parts
from nearkin._core.sampling import learning_rows
from nearkin.model_selection import hide_labels
from tests import oracles

BOTH = pytest.mark.parametrize("method", [PULLMS, PULLMH])


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True)
    return X, y, hide_labels(y, 5, random_state=0)


@BOTH
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_printed_history_is_the_papers_objective(method):
    rng = np.random.default_rng(0)
    X = scale(rng.normal(size=(16, 3)))
    y = np.array([0, 1] * 4 + [-1] * 8)
    model = method(
        solver="printed", graph_weight=0.3, n_targets=2, n_graph_neighbors=4, max_iter=5
    ).fit(X, y)
    centers = [X[y == c].mean(axis=0) for c in (0, 1)]
    reach = np.mean([min(np.sum((x - c) ** 2) for c in centers) for x in X])
    weights = [oracles.phi(x, centers, 0.85 * np.sqrt(reach)) for x in X]

    def objective(matrices):
        D = oracles.all_squared(X, weights, matrices)
        i, j, k = np.array(oracles.triplets(X, y, 2)).T
        hinge = np.maximum(0, 1 + D[i, j] - D[i, k])
        loss = hinge if method is PULLMH else D[i, j] - oracles.gamma(X) * D[i, k]
        return 0.3 * np.sum(oracles.regularizer_weights(X, 4, 5) * D) + 0.7 * loss.sum()

    assert_allclose(model.history_[0], objective([np.eye(3)] * 2))
    assert_allclose(model.history_[-1], objective(model.metric_.matrices))
    assert model.history_[-1] < model.history_[0]


def test_the_anchored_solver_lands_on_the_closed_form(wine):
    X, _, y = wine
    model = PULLMS(settings="fixed").fit(X, y)
    rows = learning_rows(y, None)
    problem = parts.anchored_problem(scale(X)[rows], y[rows], parts.GluedSettings())
    assert_allclose(model.metric_.matrices, problem.minimizer(), atol=1e-9)
    assert model.stop_reason_ is parts.StopReason.CONVERGED


@BOTH
@pytest.mark.parametrize("regions", ["classes", 1, 4])
def test_beats_the_euclidean_distance(method, regions, wine):
    X, y, _ = wine
    ours, euclidean = [], []
    for seed in range(10):
        few = hide_labels(y, 5, random_state=seed)
        model = method(regions=regions).fit(X, few)
        plain = KNeighborsClassifier(1).fit(scale(X)[few >= 0], few[few >= 0])
        ours.append(np.mean(model.transduction_ != y))
        euclidean.append(np.mean(plain.predict(scale(X)) != y))
    assert model.metric_.partition.n_regions == (3 if regions == "classes" else regions)
    assert np.mean(ours) < 0.8 * np.mean(euclidean)


@BOTH
def test_unlabelled_rows_matter_only_with_a_graph(method, wine):
    X, _, y = wine

    def distances(graph_weight, rows):
        model = method(graph_weight=graph_weight).fit(X[rows], y[rows])
        return model.metric_.pairwise(X[:9])

    assert_array_equal(distances(0, y >= 0), distances(0, y >= -1))
    assert not np.allclose(distances(0.5, y >= 0), distances(0.5, y >= -1))


@BOTH
def test_warm_start_resumes_at_the_last_objective(method, wine):
    X, _, y = wine
    model = method(warm_start=True).fit(X, y)
    first = model.history_
    assert_allclose(model.fit(X, y).history_[0], first[-1])
    assert first[-1] < first[0]
    with pytest.raises(ValueError, match="classes of the last fit"):
        model.fit(X, np.where(y == 2, -1, y))
    with pytest.raises(ValueError, match="as many regions"):
        model.set_params(regions=2).fit(X, y)


@pytest.mark.parametrize("n_neighbors", [1, 2, 4, 99])
def test_votes_follow_the_metric_and_ties_go_to_the_nearest(n_neighbors, wine):
    X, _, y = wine
    model = PULLMS(n_neighbors=n_neighbors).fit(X, y)
    order = model.metric_.pairwise(X, X[y >= 0]).argsort(axis=1)
    ballots = y[y >= 0][order[:, :n_neighbors]].tolist()
    expected = [max(row, key=row.count) for row in ballots]
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), expected)


def test_wrong_rows_get_less_confidence(wine):
    X, y, few = wine
    model = PULLMS().fit(X, few)
    confidence, wrong = model.predict_proba(X).max(axis=1), model.predict(X) != y
    assert roc_auc_score(~wrong, confidence) > 0.8


def test_rows_beyond_max_unlabeled_are_still_labelled(wine):
    X, y, few = wine
    assert np.mean(PULLMS(max_unlabeled=40).fit(X, few).transduction_ == y) > 0.85


def test_the_graph_serves_precomputed_estimators(wine):
    X, _, y = wine
    model = PULLMS().fit(X, y)
    distances = model.metric_.pairwise(X)
    scan = DBSCAN(eps=np.quantile(distances, 0.02), metric="precomputed")
    assert_array_equal(
        scan.fit_predict(model.kneighbors_graph(X, 60)), scan.fit_predict(distances)
    )


def test_verbose_shows_the_objective(wine, capsys):
    PULLMH(verbose=True).fit(wine[0], wine[2])
    assert "objective" in capsys.readouterr().err


@BOTH
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("graph_weight", 1.5),
        ("regions", "class"),
        ("regions", 0),
        ("bandwidth", -1),
        ("solver", "newton"),
        ("shrinkage", np.nan),
        ("max_iter", 2.5),
        ("n_neighbors", 0),
        ("max_rank", 0),
        ("callback", "print"),
    ],
)
def test_bad_parameters_are_named(method, name, value, wine):
    with pytest.raises(ValueError, match=name):
        method(**{name: value}).fit(wine[0], wine[2])


@BOTH
@pytest.mark.parametrize("regions", ["classes", 2])
def test_early_rounds_may_use_fewer_rows_than_the_last(
    method, regions, wine, monkeypatch
):
    X, y, few = wine
    whole = method(regions=regions).fit(X, few)
    monkeypatch.setattr("nearkin._learning.anchor._EARLY_UNLABELED", 80)
    sampled = method(regions=regions).fit(X, few)
    assert not np.allclose(sampled.metric_.matrices, whole.metric_.matrices)
    assert sampled.score(X, y) > whole.score(X, y) - 0.03


def test_early_rounds_keep_every_class_of_many_labelled_rows(wine, monkeypatch):
    X, y, _ = wine
    y = np.r_[y[:-1], 3]
    whole = PULLMS().fit(X[1::2], y[1::2])
    monkeypatch.setattr("nearkin._learning.anchor._EARLY_LABELED", 40)
    sampled = PULLMS().fit(X[1::2], y[1::2])
    assert sampled.metric_.matrices.shape == (4, 13, 13)
    assert not np.allclose(sampled.metric_.matrices, whole.metric_.matrices)
    assert sampled.score(X[::2], y[::2]) > whole.score(X[::2], y[::2]) - 0.03
