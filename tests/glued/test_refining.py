"""The stage that adjusts a glued metric to the nearest labelled rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from benchmarks.protocol import Split
from nearkin import PULLMS, MultiMetricLMNN, load, save
from nearkin._core.errors import InputError
from nearkin._learning import refining
from nearkin._learning.refining import GluedNeighborLoss, Refinement, default_freedom


def small_loss(rng, n_rows=14, n_regions=3):
    X, y = rng.normal(size=(n_rows, 4)), np.arange(n_rows) % 3
    y[0] = 3  # It has no classmate.
    return GluedNeighborLoss(X, y, rng.dirichlet(np.ones(n_regions), n_rows), 0.05)


def ring(n_labeled=200, n_columns=12):
    """Two columns put one class inside the other, and the rest are noise."""
    X = np.random.default_rng(0).normal(size=(1200, n_columns))
    y = (np.hypot(X[:, 0], X[:, 1]) > 1.18).astype(int)
    given = np.where(np.arange(400) < n_labeled, y[:400], -1)
    return Split(X[:400], given, X[400:], y[400:])


@pytest.mark.parametrize("n_regions", [1, 3])
def test_the_loss_matches_the_formula(n_regions, monkeypatch):
    monkeypatch.setattr(refining, "_BLOCK_ROWS", 4)
    monkeypatch.setattr(refining, "_SHARE_ROWS", 9)
    rng = np.random.default_rng(0)
    loss = small_loss(rng, n_regions=n_regions)
    X, y, phi = loss.X, loss.y, loss.weights
    factors = rng.normal(size=(n_regions, 4, 4)) / 3
    matrices = factors @ factors.mT

    def outer(i, j):
        step = X[i] - X[j]
        return np.array([w * np.outer(step, step) for w in (phi[i] + phi[j]) / 2])

    value, gradient = 0.0, np.zeros_like(matrices)
    for i in range(len(X)):
        others = [j for j in range(len(X)) if j != i]
        odds = {j: np.exp(-np.vdot(outer(i, j), matrices)) for j in others}
        p = {j: odds[j] / sum(odds.values()) for j in others}
        chance = sum(p[j] for j in others if y[j] == y[i])
        value -= np.log(0.05 + chance)
        for j in others:
            gradient += p[j] * ((y[j] == y[i]) - chance) / (0.05 + chance) * outer(i, j)

    found = loss.value_and_gradient(matrices)
    assert_allclose(found[0], value)
    assert_allclose(found[1], gradient, atol=1e-10)


def test_the_loss_does_not_depend_on_the_threads():
    loss = small_loss(np.random.default_rng(0), n_rows=900)
    matrices, found = np.tile(np.eye(4), (3, 1, 1)), []
    for count in (1, 2):
        with threadpool_limits(count):
            found.append(loss.value_and_gradient(matrices))
    for one, two in zip(*found, strict=True):
        assert_array_equal(one, two)


def test_single_precision_gives_nearly_the_same_metric(monkeypatch):
    split, found = ring(), []
    for rows in (0, 1000):
        monkeypatch.setattr(refining, "_SINGLE_ABOVE", rows)
        found.append(PULLMS().fit(split.X, split.y).metric_.pairwise(split.X[:30]))
    assert not np.array_equal(*found)
    assert_allclose(*found, rtol=1e-3)


@pytest.mark.parametrize("n_columns", [None, 7])
@pytest.mark.parametrize("max_local", [0, 1000])
def test_the_gradient_matches_finite_differences(n_columns, max_local, monkeypatch):
    monkeypatch.setattr(refining, "_MAX_LOCAL_ENTRIES", max_local)
    rng = np.random.default_rng(1)
    basis = n_columns and np.linalg.qr(rng.normal(size=(n_columns, 4)))[0]
    roots = rng.normal(size=(3, 4, 4)) / 3
    problem = Refinement(small_loss(rng), roots, basis, 0.8)
    point = rng.normal(size=len(problem.deviations)) / 2
    point[1] = -20  # Beyond the limit of an entry.
    assert_allclose(problem.matrices(0 * point), roots.mT @ roots, atol=1e-12)

    def value(at):
        return problem.loss.value_and_gradient(problem.matrices(at))[0] + at @ at / 2

    steps = 1e-6 * np.eye(len(point))
    slopes = [(value(point + step) - value(point - step)) / 2e-6 for step in steps]
    found = problem.value_and_gradient(point)
    assert_allclose(found[0], value(point))
    assert_allclose(found[1], slopes, atol=1e-6)


@pytest.mark.parametrize("max_rank", ["auto", 11])
def test_refining_finds_columns_in_which_the_class_means_agree(max_rank):
    split = ring()
    refined = split.error(PULLMS(max_rank=max_rank))
    assert refined < 0.75 * split.error(PULLMS(max_rank=max_rank, refinement=0))
    assert refined < split.error(MultiMetricLMNN())


@pytest.mark.parametrize(
    ("n_classes", "per_class", "expected"),
    [(2, 19, 0), (40, 7, 0), (10, 10, 0.6), (2, 50, 1), (2, 500, 1)],
)
def test_freedom_grows_with_the_labels(n_classes, per_class, expected):
    y = np.arange(-1, n_classes).repeat(per_class)
    assert default_freedom(y) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("n_labeled", "options"),
    [(30, {}), (200, {"settings": "fixed"}), (200, {"callback": lambda _: True})],
)
def test_few_labels_fixed_settings_and_a_stop_leave_the_closed_form(n_labeled, options):
    split = ring(n_labeled)
    default, plain = (
        PULLMS(refinement=r, **options).fit(split.X, split.y) for r in (None, 0)
    )
    assert_array_equal(default.metric_.matrices, plain.metric_.matrices)


def test_a_given_refinement_applies_to_fixed_settings_and_is_saved(tmp_path):
    split, model = ring(), PULLMS(settings="fixed", refinement=1.0)
    assert split.error(model) < 0.75 * split.error(PULLMS(settings="fixed"))
    save(model, path := tmp_path / "model.nearkin")
    assert load(path).refinement == 1
    assert_array_equal(load(path).predict(split.X_test), model.predict(split.X_test))


def test_a_sample_of_the_labels_serves_and_keeps_every_class(monkeypatch):
    monkeypatch.setattr(refining, "_MAX_ROWS", 150)
    split, seen = ring(400), []
    split.y[0] = 2

    def spy(X, y, *others):
        seen.append(y)
        return GluedNeighborLoss(X, y, *others)

    monkeypatch.setattr(refining, "GluedNeighborLoss", spy)
    assert split.error(PULLMS()) < split.error(PULLMS(refinement=0))
    assert len(seen[0]) <= 153
    assert set(seen[0]) == {0, 1, 2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [2, 3, 60])
def test_the_most_freedom_on_tiny_tables_and_outliers_stays_finite(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    X[0] *= 1e6
    model = PULLMS(refinement=3).fit(X, np.arange(n_rows) % 2)
    assert np.isfinite(model.metric_.pairwise(X)).all()


@pytest.mark.parametrize("value", [-1, 4, "auto"])
def test_a_bad_refinement_is_named(value):
    split = ring()
    with pytest.raises(InputError, match="refinement"):
        PULLMS(refinement=value).fit(split.X, split.y)
