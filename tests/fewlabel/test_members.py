"""The committee's parts, against naive loops and generic solvers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.tree import ExtraTreeClassifier

from nearkin._fewlabel import (
    clusters,
    forest,
    kernels,
    pooling,
    spreading,
    trials,
    views,
    whitening,
)
from nearkin._fewlabel.groundwork import groundwork_for
from nearkin._fewlabel.members import MEMBERS, Rows
from nearkin._fewlabel.mixtures import fit_mixture
from nearkin._fewlabel.sparse_views import fit_sparse_views
from nearkin._fewlabel.spreading import link
from nearkin._fewlabel.views import gap_stretches
from nearkin._fewlabel.whitening import normalized
from nearkin._geometry.space import fit_space
from nearkin._learning.graphs import one_hot
from nearkin._learning.temperature import posterior_sharpness

SEEDS = given(st.integers(0, 10_000))
QUICK = settings(max_examples=15, deadline=None, derandomize=True)


def problem(seed=0, n=60, n_labeled=15):
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % 3
    Z = (rng.normal(size=(n, 4)) + 2 * np.eye(3, 4)[truth]) @ rng.normal(size=(4, 4))
    y = np.where(np.arange(n) < n_labeled, truth, -1)
    return Z - Z.mean(axis=0), y, normalized(rng.random((n, 3)))


@QUICK
@SEEDS
def test_scatters_equal_loops(seed):
    Z, _, members = problem(seed)
    within = sum(
        weights.sum() * np.cov(Z.T, aweights=weights, bias=True)
        for weights in members.T
    ) / len(Z)
    assert_allclose(whitening.within_scatter(Z, members), within, atol=1e-9)
    W = (graph := link(Z, 3)).affinities().toarray()
    edges = sum(W[i, j] * np.outer(Z[i] - Z[j], Z[i] - Z[j]) for i, j in np.argwhere(W))
    assert_allclose(whitening.edge_scatter(Z, graph), edges / W.sum() / 2, atol=1e-9)
    between = np.var([np.average(Z, 0, weights) for weights in members.T], axis=0)
    ratios = np.sqrt(between / (between + np.diag(within)))
    assert_allclose(whitening.column_relevance(Z, members), ratios + ratios.mean() / 10)


def test_whitening_inverts_the_shrunk_scatter():
    S = np.cov(problem()[0].T)
    factor, share = whitening.whitening(S, 7 * S), 4 / (4 + whitening.HALF_SHRUNK_AT)
    shrunk = (1 - share) * 4 * S / np.trace(S) + share * np.eye(4)
    assert_allclose(factor @ shrunk @ factor.T, np.eye(4), atol=1e-9)


@pytest.mark.parametrize("factor", [None, np.arange(16.0).reshape(4, 4) % 3])
def test_kernel_ridge_equals_scikit_learns(factor):
    Z, y, _ = problem()
    model = kernels.fit_ridge(Z, y, factor)
    P, norm = (Z, "cityblock") if factor is None else (Z @ factor.T, "euclidean")
    K = 1 + np.exp(-cdist(P, P[:15], norm) / model.width)
    peer = KernelRidge(kernels.PENALTY, kernel="precomputed").fit(
        K[:15], np.eye(3)[y[:15]] - 1 / 3
    )
    expected = softmax((3 + 2 * np.log(3)) * peer.predict(K), axis=1)
    assert_allclose(model.predict(Z), expected, atol=1e-5)


def test_ridge_on_landmarks_minimises_the_same_objective(monkeypatch):
    monkeypatch.setattr(kernels, "MAX_LANDMARKS", 6)
    Z, _, _ = problem()
    y = np.repeat([0, 1, 2], 20)
    model = kernels.fit_ridge(Z, y, None)
    assert_array_equal(model.landmarks, Z[[0, 1, 2, 3, 20, 40]])
    K, inner = (
        1 + np.exp(-cdist(A, model.landmarks, "cityblock") / model.width)
        for A in (Z, model.landmarks)
    )
    best = optimize.minimize(
        lambda a: (
            np.sum((K @ a - (y == 0) + 1 / 3) ** 2) + kernels.PENALTY * a @ inner @ a
        ),
        np.zeros(6),
    )
    assert_allclose(model.coefficients[:, 0] / (3 + 2 * np.log(3)), best.x, atol=1e-3)


@QUICK
@SEEDS
def test_margin_gradients_equal_finite_differences(seed):
    Z, y, _ = problem(seed)
    model = kernels.fit_ridge(Z, y, np.eye(4))
    rows, found = Z[15:], kernels.margin_gradients(model, Z)
    second, best = model.predict(rows).argsort(axis=1)[:, -2:].T

    def margins(points):
        logs = np.log(model.predict(points))
        return logs[range(45), best] - logs[range(45), second]

    slopes = [(margins(rows + h) - margins(rows - h)) / 2e-6 for h in 1e-6 * np.eye(4)]
    assert_allclose(found[15:], np.transpose(slopes), atol=1e-5)
    assert np.abs(found[:15]).max() < 10 * np.abs(found[15:]).max()


def test_learned_metrics_stretch_what_decides_the_class():
    Z = np.random.default_rng(0).normal(size=(300, 6))
    factor = kernels.learned_factor(Z, (Z[:, 0] > Z[:, 1]).astype(int), np.eye(6))
    longest = np.linalg.svd(factor)[2][0]
    assert abs(longest[0] - longest[1]) / np.sqrt(2) > 0.98
    # Neither column says anything alone.
    scales = kernels.learned_scales(Z, (Z[:, 0] * Z[:, 1] > 0).astype(int))
    assert scales[:2].min() > 2 * scales[2:].max()


@QUICK
@SEEDS
def test_a_forest_of_arrays_votes_as_scikit_learns_trees_do(seed):
    Z, _, _ = problem(seed)
    y, axes = np.arange(60) % 3, np.array([[1.0], [-1], [0], [2]])
    # Rounding makes equal rows of different classes, and the last tree lacks a class.
    known = np.hstack([(Z / 3).round(), (Z / 3).round() @ axes])
    trees = [
        ExtraTreeClassifier(random_state=seed + k).fit(known[rows], y[rows])
        for k, rows in enumerate([y >= 0, y >= 0, y != 1])
    ]
    votes = np.full((60, 3), 1 / 3)
    for tree in trees:
        votes[:, tree.classes_] += tree.predict_proba(np.hstack([Z, Z @ axes]) / 3)
    assert_allclose(forest.as_forest(trees, axes, 3).predict(Z / 3), votes / 4, 1e-6)


def test_a_tree_learns_from_a_bounded_number_of_labels(monkeypatch):
    monkeypatch.setattr(forest, "_MOST_LABELS", 10)
    Z, y, _ = problem(n_labeled=60)
    assert len(forest.fit_forest(Z, y, np.empty((4, 0)), 3).columns) <= 3 * 19


def test_the_long_diffusion_solves_its_equation():
    Z, y, _ = problem()
    W, sources = link(Z, 3).affinities().toarray(), one_hot(y)
    walk = W / W.sum(axis=1, keepdims=True)
    exact = np.linalg.solve(np.eye(60) - (1 - clusters.LOSS) * walk, sources)
    found = clusters.diffuse(sparse.csr_array(walk), sources)
    assert_allclose(found, exact, rtol=0.05)


@pytest.mark.parametrize("standardize", [True, False])
def test_sparse_views_equal_those_of_the_dense_table(standardize):
    X = sparse.random_array((60, 90), density=0.1, rng=np.random.default_rng(0)).tocsr()
    found = fit_sparse_views(X, standardize=standardize, max_rank=5)
    evened = found.units * np.arcsinh(X.toarray() / found.units)
    for Z, A in zip(found.transform(X), (X.toarray(), evened), strict=False):
        expected = fit_space(A, standardize=standardize, max_rank=5).transform(A)
        assert_allclose(pdist(Z), pdist(expected), atol=0.01)


def test_only_a_wide_gap_between_two_spreads_stretches_a_column():
    rng = np.random.default_rng(0)
    noise, side = rng.normal(size=400), np.arange(400) % 2
    outlier = np.where(np.arange(400) == 0, 100, noise)
    Z = np.column_stack([noise + 40 * side, noise, side, outlier, side * (noise + 40)])
    assert_allclose(gap_stretches(Z), [20, 1, 1, 1, 1], rtol=0.05)


def test_poisson_steps_approach_the_solution_of_their_equation(monkeypatch):
    monkeypatch.setattr(spreading, "_STEPS", 3000)
    Z, y, _ = problem(n_labeled=8)
    W, shares = link(Z, 3).affinities().toarray(), one_hot(y) / [3, 3, 2]
    sources = shares - shares.mean(axis=1, keepdims=True)
    exact = np.linalg.solve(np.diag(W.sum(axis=1)) - spreading.DAMPING * W, sources)
    exact /= np.sqrt((exact[8:] ** 2).mean(axis=0))
    scores = spreading.poisson_scores(sparse.csr_array(W), one_hot(y))
    assert_allclose(scores, exact, atol=1e-6)


@pytest.mark.parametrize("shape", ["scale", "covariance"])
def test_class_densities_equal_scipys(shape):
    Z, _, members = problem()
    model, joint = fit_mixture(Z, members, shape), []
    for c, weights in enumerate(members.T):
        L = model.factors[c % len(model.factors)]
        matrix = model.scales[c] * np.linalg.inv(L.T @ L)
        density = stats.multivariate_t(
            np.average(Z, 0, weights), matrix, model.degrees_of_freedom
        )
        joint.append(weights.sum() * density.pdf(Z))
    assert_allclose(model.predict(Z), normalized(np.array(joint).T))


@QUICK
@SEEDS
def test_stacking_reaches_a_generic_solvers_optimum(seed):
    rng = np.random.default_rng(seed)
    support, prior = rng.random((4, 12)) + 0.01, normalized(rng.random(4) + 0.2)

    def loss(logs):
        return -np.log(softmax(logs) @ support).sum() - prior @ np.log(softmax(logs))

    best = softmax(optimize.minimize(loss, np.zeros(4)).x)
    assert_allclose(pooling.stacking_weights(prior, support, 2000), best, atol=1e-3)


def test_class_shares_and_the_power_are_recovered():
    rng = np.random.default_rng(0)
    truth = (rng.random(20_000) < 0.2).astype(int)
    x = rng.normal(size=len(truth)) + 3 * truth
    logs = -((x[:, None] - [0, 3]) ** 2) / 2
    shares = pooling.class_shares(softmax(logs, axis=1), np.full(2, 0.5), 50)
    assert_allclose(shares, [0.8, 0.2], atol=0.01)
    overconfident = 2.5 * (logs + np.log([0.8, 0.2]))
    power = posterior_sharpness(overconfident, truth, median=1, deviation=0.5)
    assert power == pytest.approx(0.4, 0.06)


def test_shares_stand_where_the_probabilities_say_nothing():
    shares = np.array([0.7, 0.3])
    assert_allclose(pooling.class_shares(np.tile(shares, (500, 1)), shares), shares)


def test_unbiasing_offsets_reach_a_generic_solvers_optimum():
    rng = np.random.default_rng(0)
    probabilities, truth = rng.dirichlet([1, 3, 2], 40), rng.integers(3, size=40)

    def loss(offsets):
        fitted = softmax(np.log(probabilities) + offsets, axis=1)[range(40), truth]
        return 5 * (np.exp(offsets) - offsets).sum() - np.log(fitted).sum()

    best = optimize.minimize(loss, np.zeros(3)).x
    assert_allclose(
        pooling.unbiasing_offsets(probabilities, truth, 500), best, atol=1e-4
    )


@QUICK
@SEEDS
def test_the_rank_map_rises_keeps_the_spread_and_evens_out_skew(seed):
    X = np.sort(np.random.default_rng(seed).lognormal(0, 1.5, (300, 2)), axis=0)
    mapped = views.fit_ranks(X).transform(X)
    assert (np.diff(mapped, axis=0) > 0).all()
    assert_allclose(mapped.std(axis=0), X.std(axis=0))
    assert (stats.skew(mapped) < stats.skew(X) / 2).all()


def test_the_rank_map_leaves_two_clusters_and_their_gap_alone():
    X = np.random.default_rng(0).normal(size=(300, 1)) + np.tile([[0], [6]], (150, 1))
    assert_allclose(views.fit_ranks(X).transform(X), X - X.mean())


def test_value_steps_are_those_of_coarse_columns_only():
    rows = np.arange(60.0)
    X = np.column_stack([rows % 2, 5 * (rows % 4), rows, 0 * rows])
    assert_allclose(views.value_steps(X), [1, 5, 0, 0])


@QUICK
@given(st.lists(st.integers(1, 30), min_size=2, max_size=5))
def test_every_fold_leaves_each_class_a_label(sizes):
    y = np.concatenate([np.repeat(np.arange(len(sizes)), sizes), [-1, -1]])
    folds = trials.assign_folds(y, np.random.RandomState(0))
    assert_array_equal(folds >= 0, np.append(sizes, 0)[y] > 1)
    for fold in range(folds.max() + 1):
        assert set(y[folds != fold]) == set(y)


def test_a_held_out_label_plays_no_part_in_its_own_trial(monkeypatch):
    Z, y, _ = problem()
    monkeypatch.setattr(trials, "assign_folds", lambda y, _: (np.arange(60) == 0) - 1)
    ground = groundwork_for(Z, 3, standardize=True, max_rank=None)
    W = ground.graph(Z[:0]).affinities()
    rows = Rows(ground, ground.views.transform(Z), W, np.arange(60))
    first, changed = (
        trials.run_trials(rows, np.append(c, y[1:]), MEMBERS, None) for c in (0, 1)
    )
    assert (first.truth.tolist(), changed.truth.tolist()) == ([0], [1])
    assert first.held_out.shape == (len(MEMBERS), 1, 3)
    assert_array_equal(first.held_out, changed.held_out)
    assert_array_equal(first.unlabeled, changed.unlabeled)
