"""The cache, the line search, the projections and the leave-one-out estimate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from nearkin._learning.svm import leave_one_out
from nearkin._learning.svm.cache import KernelCache
from nearkin._learning.svm.calibration import held_out_scores
from nearkin._learning.svm.leave_one_out import leave_one_out_decisions
from nearkin._learning.svm.machine import Machine
from nearkin._learning.svm.nesterov import project
from nearkin._learning.svm.pair_steps import cubic_root
from nearkin._learning.svm.search import Trial, box_search
from nearkin._learning.svm.weights import project_on_level
from nearkin._learning.temperature import likeliest_sharpness

seeds = st.integers(0, 10**6)
magnitudes = st.floats(-12, 12).map(lambda exponent: 10**exponent)


def noisy_problem(n_rows):
    codes = np.arange(n_rows) % 2
    X = np.random.default_rng(0).normal(size=(n_rows, 4)) + 0.7 * codes[:, None]
    K = rbf_kernel(X, gamma=0.3)
    return K, KernelCache(K.__getitem__, n_rows, 100), codes


def nearest(point, **conditions):
    return minimize(
        lambda x: (x - point) @ (x - point), 0 * point, tol=1e-14, **conditions
    ).x


@given(seeds)
def test_a_small_cache_acts_as_the_whole_matrix(seed):
    rng = np.random.default_rng(seed)
    K = rbf_kernel(rng.normal(size=(400, 2)))
    cache = KernelCache(K.__getitem__, 400, 1e-9)
    assert cache.store.shape == (256, 400)
    for size in rng.integers(0, 400, 4):
        rows = rng.permutation(400)[:size]
        assert_array_equal(cache.take(rows), K[rows])
        vectors = rng.normal(size=(2, 400)) * (rng.random(400) < rng.random())
        assert_allclose(cache.dot(vectors), vectors @ K, atol=1e-12)


def test_the_cache_evicts_the_rows_used_longest_ago():
    computed = []

    def compute(rows):
        computed.extend(rows)
        return np.zeros((len(rows), 300))

    cache = KernelCache(compute, 300, 1e-9)
    for rows in (range(256), range(10), range(256, 300), range(10), [10]):
        cache.fetch(np.array(rows))
    assert computed == [*range(300), 10]


@given(st.just(0.0) | magnitudes, magnitudes, magnitudes, st.sampled_from([-1, 1]))
def test_the_cubic_root_is_accurate_at_any_scale(cubic, linear, constant, sign):
    z = cubic_root(cubic, linear, sign * constant)
    assert_allclose(cubic * z**3 + linear * z, sign * constant, rtol=1e-12)


@given(seeds, st.sampled_from([0.3, np.inf]))
def test_projection_on_the_dual_constraints(seed, cap):
    values = np.random.default_rng(seed).normal(size=6)
    lower, upper = np.array([[0, cap]] * 2 + [[-cap, 0]] * 3 + [[0, 0]]).T
    expected = nearest(
        values,
        bounds=list(zip(lower, upper, strict=True)),
        constraints={"type": "eq", "fun": np.sum},
    )
    assert_allclose(project(values, lower, upper), expected, atol=1e-6)


@given(seeds)
def test_projection_on_a_level_set(seed):
    rng = np.random.default_rng(seed)
    point, inside = rng.dirichlet(np.ones(5), 2)
    planes = rng.normal(size=(3, 5))
    level = (planes @ inside).max()
    expected = nearest(
        point,
        bounds=[(0, None)] * 5,
        constraints=[
            {"type": "eq", "fun": lambda x: x.sum() - 1},
            {"type": "ineq", "fun": lambda x: level - planes @ x},
        ],
    )
    assert_allclose(project_on_level(point, planes, level), expected, atol=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=3))
def test_the_box_search_finds_the_bottom_of_a_bowl(bottom):
    strategy, trials = box_search(len(bottom), 5), []
    try:
        while True:
            place = strategy.send(trials[-1] if trials else None)
            trials.append(Trial(place, None, np.sum((place - bottom) ** 2)))
    except StopIteration:
        best = min(trials, key=lambda trial: trial.loss)
    assert_allclose(best.parameters, bottom, atol=1 / 192)
    assert len({tuple(trial.parameters) for trial in trials}) == len(trials)


@pytest.mark.parametrize("C", [np.inf, 1.5])
def test_the_span_estimate_is_exact_where_the_active_set_stays(C):
    K, gram, codes = noisy_problem(50)
    weights = np.random.default_rng(1).uniform(0.5, 2, 50)
    machine = Machine(codes, weights, C, 50.0, tol=1e-9)
    solution = machine.solve(gram)
    estimate = leave_one_out_decisions(machine, gram, solution)[0]

    def state(coef):
        return np.sign(coef) + np.isclose(np.abs(coef), C * weights) * 10

    v = solution.coef[0]
    ridged = K + np.diag((v**2 / weights).sum() / 100 / weights)
    exact, actual = [], np.empty(50)
    for i in range(50):
        rest = np.delete(np.arange(50), i)
        svc = SVC(kernel="precomputed", C=min(C, 1e6), tol=1e-9)
        svc.fit(ridged[np.ix_(rest, rest)], codes[rest], weights[rest])
        actual[i] = svc.decision_function(K[[i]][:, rest])[0]
        refit = np.zeros(50)
        refit[rest[svc.support_]] = svc.dual_coef_[0]
        if v[i] and (state(refit) == state(v))[rest].all():
            exact.append(i)

    assert set(np.abs(v[exact]) < C * weights[exact]) == {True, np.isinf(C)}
    assert_allclose(estimate[exact], actual[exact], atol=1e-5)
    assert (
        np.abs(estimate - actual).mean()
        < np.abs(solution.decisions - actual).mean() / 4
    )


@pytest.mark.parametrize("C", [np.inf, 1.5])
def test_spans_in_float32_agree_with_the_bordered_inverse(C):
    K, gram, codes = noisy_problem(700)
    machine = Machine(codes, np.ones(700), C, 300.0)
    solution = machine.solve(gram)
    v = solution.coef[0]
    free, ridge = np.flatnonzero((v != 0) & (np.abs(v) < C)), v @ v / 600
    assert len(free) > leave_one_out._SINGLE_ABOVE

    bordered = np.pad(K[np.ix_(free, free)], (0, 1), constant_values=1)
    bordered += np.diag([ridge] * len(free) + [-1])
    spans = 1 / np.diag(np.linalg.inv(bordered))[:-1] - ridge
    assert_allclose(
        leave_one_out_decisions(machine, gram, solution)[0, free],
        solution.decisions[0, free] - v[free] * spans,
        atol=1e-4,
    )


@pytest.mark.parametrize(
    ("rise", "scanned"), [(0.05, [3, 2, 4, 5, 6]), (np.inf, [3, 2, 1, 0, 4, 5, 6])]
)
def test_the_scan_crosses_a_low_ridge_and_turns_back_at_a_high_one(rise, scanned):
    losses = [1.4, 1.3, 1.2, 1.0, 1.04, 0.5, 0.6]
    strategy, places, trial = box_search(1, 0, rise), [], None
    with pytest.raises(StopIteration):  # noqa: PT012
        while True:
            places.append(round(6 * strategy.send(trial)[0]))
            trial = Trial(None, None, losses[places[-1]])
    assert places == scanned


def test_a_warm_start_at_the_optimum_takes_no_step():
    _, gram, codes = noisy_problem(100)
    machine = Machine(codes, np.ones(100), np.inf, 100.0, tol=1e-6)
    cold = machine.solve(gram)
    warm = replace(machine, tol=1e-5).solve(gram, cold.coef)
    assert cold.n_iter > warm.n_iter == 1
    assert_array_equal(warm.coef, cold.coef)


def test_held_out_scores_are_those_of_a_fit_without_the_fold():
    K, gram, codes = noisy_problem(60)
    machine = Machine(codes, np.ones(60), 1.0, np.inf)
    solution = machine.solve(gram)
    rows, scores = held_out_scores(machine, gram, solution)
    fold = np.argsort(codes, kind="stable")[::5]
    rest = np.setdiff1d(rows, fold)
    svc = SVC(kernel="precomputed").fit(K[np.ix_(rest, rest)], codes[rest])
    expected = svc.decision_function(K[np.ix_(fold, rest)])

    assert np.abs(solution.decisions[0, fold] - expected).max() > 0.3
    assert_allclose(scores[fold, 1], expected, atol=0.05)


def test_the_sharpness_that_drew_the_labels_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(50_000, 3))
    codes = rng.multinomial(1, softmax(2.5 * scores, axis=1)).argmax(axis=1)
    assert_allclose(likeliest_sharpness(scores, codes, np.ones(50_000)), 2.5, rtol=0.05)
