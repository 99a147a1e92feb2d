"""The solvers and searches under the methods that descend on factors."""

import tracemalloc
from itertools import pairwise

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from nearkin import LMNN, NCA, MultiMetricLMNN
from nearkin._core import threads
from nearkin._learning import margin_blocks, margins, soft_neighbors
from nearkin._learning.blends import blend_weights, scaled_laplacian
from nearkin._learning.fista import project_simplex
from nearkin._learning.lbfgs import lbfgs
from nearkin._learning.terms import rounded_hinge
from nearkin._search import approximate, class_impostors, factor_pairs, impostors
from nearkin.parts import StopReason, target_pairs

seeds = st.integers(0, 2**16)


class Function:
    def __init__(self, function):
        self.value_and_gradient = function


def overlapping(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    return (rng.normal(size=(n_rows, 5)) + 2 * np.eye(5)[y]) @ rng.normal(
        size=(5, 5)
    ), y


@given(seeds, st.booleans())
def test_lbfgs_solves_a_quadratic_without_ever_rising(seed, precondition):
    rng = np.random.default_rng(seed)
    root, best = rng.normal(size=(4, 4)), rng.normal(size=(2, 3, 4))
    A = root @ root.T + 0.1 * np.eye(4)
    bowl = Function(lambda L: (np.vdot((L - best) @ A, L - best), 2 * (L - best) @ A))
    guess = np.linalg.inv(A) if precondition else None
    result = lbfgs([bowl], np.ones_like(best), preconditioner=guess, tol=0, max_iter=80)
    assert_allclose(result.point, best, atol=1e-5)
    assert (np.diff(result.history) <= 0).all()


def test_lbfgs_takes_back_steps_that_the_working_set_misled():
    # The wall at 1.5 is unknown until a refresh beyond it, and forgotten before it.
    seen = [False]

    def tracked(L):
        over = np.maximum(L - 1.5, 0) * seen[0]
        return np.sum((L - 9) ** 2 + 1000 * over**2), 2 * (L - 9) + 2000 * over

    def refresh(L):
        seen[0] = bool(L.max() > 1.4)

    start = np.ones((1, 1, 1))
    result = lbfgs([Function(tracked)], start, refresh=refresh, tol=1e-12)
    assert_allclose(result.point, 1509 / 1001, rtol=1e-5)
    assert result.reason is StopReason.CONVERGED


def test_lbfgs_gives_up_on_a_wrong_gradient_and_refuses_nan():
    start = np.ones((1, 2, 2))
    result = lbfgs([Function(lambda L: (L.sum(), -np.ones_like(L)))], start)
    assert result.reason is StopReason.NO_DESCENT
    assert_allclose(result.point, start)
    with pytest.raises(ValueError, match="nan at the starting point"):
        lbfgs([Function(lambda L: (np.nan, L))], start)


@given(seeds, st.integers(1, 40), st.sampled_from([0, 1e5]), st.booleans())
def test_impostors_are_the_nearest_within_reach(seed, limit, offset, symmetric):
    rng = np.random.default_rng(seed)
    Z, y, reach = (
        rng.normal(size=(60, 3)),
        rng.integers(3, size=60),
        rng.uniform(0, 9, 60),
    )
    squared = cdist(Z, Z, "sqeuclidean")
    expected = {
        (i, j)
        for i in range(60)
        for j in [j for j in squared[i].argsort() if y[j] != y[i]][:limit]
        if squared[i, j] < reach[i]
    }
    # Far from the origin, float32 would get nearly every pair wrong.
    vectors = impostors.euclidean_vectors(Z + offset)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(impostors, "_BLOCK_CELLS", 7 * 60)
        patch.setattr(impostors, "_MIN_ROWS", 1)
        found = impostors.find_impostors(
            *vectors, y, reach, limit=limit, accuracy=0.1, symmetric=symmetric
        )
    assert sorted(zip(*found, strict=True)) == sorted(expected)


@given(seeds, st.integers(1, 40), st.integers(2, 5), st.sampled_from([0, 1, 30]))
def test_two_classes_at_a_time_give_the_same_impostors(seed, limit, n_classes, gap):
    rng = np.random.default_rng(seed)
    y, reach = 2 * rng.permutation(np.arange(60) % n_classes), rng.uniform(-1, 6, 60)
    Z = rng.normal(size=(60, 3)) + gap * rng.normal(size=(10, 3))[y]
    squared = cdist(Z, Z, "sqeuclidean")
    expected = [
        (i, j, squared[i, j] / reach[i])
        for i in range(60)
        for j in [j for j in squared[i].argsort() if y[j] != y[i]][:limit]
        if squared[i, j] < reach[i]
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(class_impostors, "_FEWEST_ROWS", 1)
        patch.setattr(class_impostors, "_TILE_ROWS", 2)
        patch.setattr(class_impostors, "_TILE_COLUMNS", 7)
        patch.setattr(class_impostors, "_SURPLUS", 60)
        found = class_impostors.impostors_by_class(Z, y, reach, limit)
    assert_allclose(sorted(zip(*found, strict=True)), sorted(expected))


def test_the_search_by_class_declines_small_classes_and_too_many_pairs():
    Z, y, reach = np.zeros((600, 2)), np.arange(600), np.ones(600)
    assert class_impostors.impostors_by_class(Z, y % 30, reach, 600) is None
    assert class_impostors.impostors_by_class(Z, y % 2, reach, 5) is None
    assert len(class_impostors.impostors_by_class(Z, y % 2, reach, 300).rows) == 180_000


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("cuts", [(0, 700), (0, 90, 700)])
def test_the_loss_in_blocks_matches_the_formula(cuts, offset, monkeypatch):
    monkeypatch.setattr(margin_blocks, "_BLOCK_CELLS", 10_000)
    (X, y), rng = overlapping(700), np.random.default_rng(0)
    L, direction = rng.normal(size=(2, 3, 5)) / 2
    batches = [slice(*ends) for ends in pairwise(cuts)]
    targets = target_pairs(X, y, 2, batches=batches)
    batch = np.searchsorted(cuts, np.arange(700), "right")

    def formula(L):
        squared, total = cdist(X @ L.T, X @ L.T, "sqeuclidean"), 0.0
        for i, j in targets:
            excess = 1 + squared[i, j] - squared[i, (y != y[i]) & (batch == batch[i])]
            total += 0.3 * squared[i, j] + 0.7 * rounded_hinge(excess, 0.5)[0].sum()
        return total

    # Far from the origin, float32 would get nearly every pair wrong.
    loss = margin_blocks.BlockMarginLoss(
        X + offset, y, targets, push_weight=0.7, smoothing=0.5, batches=batches
    )
    loss.refresh(L[None])
    value, gradient = loss.value_and_gradient(L[None])
    slope = (formula(L + 1e-6 * direction) - formula(L - 1e-6 * direction)) / 2e-6
    assert len(loss.blocks) > 2
    assert_allclose(value, formula(L), rtol=1e-5)
    assert_allclose(np.vdot(gradient, direction), slope, rtol=1e-3)


@pytest.mark.parametrize("own", [True, False])
@given(seeds, st.integers(1, 20))
def test_a_small_search_breaks_ties_as_a_large_one_does(own, seed, k):
    X, queries = np.random.default_rng(seed).integers(4, size=(2, 50, 3)) / 10
    squared = cdist(X if own else queries, X, "sqeuclidean").round(9)
    if own:
        np.fill_diagonal(squared, np.inf)
    for size in (0, 10**9):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(approximate, "_DIRECT_UP_TO", size)
            values, found = approximate.euclidean_neighbors(
                X, None if own else queries, k
            )
        assert found.tolist() == squared.argsort(kind="stable")[:, :k].tolist()
        assert_allclose(values, np.sort(squared)[:, :k], atol=1e-9)


@pytest.mark.parametrize("method", [LMNN, MultiMetricLMNN])
def test_the_working_set_ends_where_all_pairs_do(method, monkeypatch):
    X, y = overlapping(300)
    tracked = method(tol=1e-8).fit(X, y)
    monkeypatch.setattr(margins, "_TRACK_ALL", 300)
    full = method(tol=1e-8).fit(X, y)
    assert_allclose(tracked.history_[[0, -1]], full.history_[[0, -1]], rtol=1e-4)
    assert_allclose(tracked.metric_.pairwise(X), full.metric_.pairwise(X), rtol=0.01)


@pytest.mark.parametrize("limit", [1, 5])
def test_a_limit_on_impostors_still_converges(limit):
    model = LMNN(n_impostors=limit).fit(*overlapping(400))
    assert model.stop_reason_ is not StopReason.MAX_ITER
    assert model.history_[-1] < 0.9 * model.history_[0]


@pytest.mark.parametrize("method", [LMNN, NCA])
def test_threads_change_nothing(method, monkeypatch):
    X, y = overlapping(1100)
    alone = method().fit(X, y)
    for module in (threads, soft_neighbors):
        monkeypatch.setattr(module, "thread_count", lambda: 3)
    monkeypatch.setattr(threads, "_THREAD_WORK", 1)
    monkeypatch.setattr(factor_pairs, "_THREADED_CELLS", 1)
    assert_allclose(method().fit(X, y).components_, alone.components_, atol=1e-6)


def test_float32_blocks_agree_with_float64(monkeypatch):
    X, y = overlapping(1200)
    X, factors = X - X.mean(axis=0), np.eye(5)[None]
    single = soft_neighbors.SoftNeighborLoss(X, y).value_and_gradient(factors)
    monkeypatch.setattr(soft_neighbors, "_SINGLE_ABOVE", 10**9)
    monkeypatch.setattr(soft_neighbors, "_BLOCK_CELLS", 10**9)
    double = soft_neighbors.SoftNeighborLoss(X, y).value_and_gradient(factors)
    assert single[0] != double[0]
    assert_allclose(single[0], double[0], rtol=1e-5)
    assert_allclose(single[1], double[1], atol=1e-3 * np.abs(double[1]).max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", [LMNN, NCA])
def test_no_square_array_is_held(method):
    X, y = overlapping(8000)
    method(max_iter=1).fit(X[:1100], y[:1100])
    tracemalloc.start()
    method(max_iter=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 8000**2 / 2


@given(seeds, st.integers(1, 8))
def test_the_simplex_projection_is_the_nearest_point(seed, width):
    points = np.random.default_rng(seed).normal(0, 2, size=(5, width))
    projected = project_simplex(points)
    assert projected.min() >= 0
    assert_allclose(projected.sum(axis=1), 1)
    # No corner, and so no point, of the simplex lies in a direction that gets nearer.
    for corner in np.eye(width):
        assert np.sum((points - projected) * (corner - projected), axis=1).max() < 1e-9


def test_blend_weights_solve_their_quadratic_program():
    X = np.random.default_rng(0).normal(size=(15, 2))
    X /= np.sqrt(np.mean(np.sum(X**2, axis=1)))
    centers, apart = X[:4] + 0.1, cdist(X, X)
    ranks = apart.argsort(axis=1).argsort(axis=1)
    reach = np.sort(apart, axis=1)[:, 3]
    edges = (ranks <= 3) * np.exp(-(apart**2) / np.outer(reach, reach))
    W = cp.Variable((15, 4), nonneg=True)
    objective = (
        cp.sum_squares(X - W @ centers)
        + 0.5 * cp.sum(cp.multiply(W, cdist(X, centers, "sqeuclidean")))
        + sum(edges[i, j] * cp.sum_squares(W[i] - W[j]) for i, j in np.argwhere(edges))
    )
    cp.Problem(cp.Minimize(objective), [cp.sum(W, axis=1) == 1]).solve(
        solver="CLARABEL"
    )
    found = blend_weights(
        X, centers, scaled_laplacian(X, 3), locality=0.5, smoothness=2, tol=1e-8
    )
    assert_allclose(found, W.value, atol=1e-3)


@given(st.floats(0.01, 1))
def test_the_rounded_hinge_is_smooth_and_hugs_the_hinge(width):
    excess = np.linspace(-1, 1, 2001)
    values, slopes = rounded_hinge(excess, width)
    gap = values - np.maximum(excess, 0)
    assert gap.min() > -1e-12
    assert_allclose(gap.max(), width / 8)
    assert max(b - a for a, b in pairwise(slopes)) < 0.0011 / width
