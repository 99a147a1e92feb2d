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
from sklearn.linear_model import Ridge

from nearkin._fewlabel import (
    clusters,
    pooling,
    ridge,
    splits,
    spreading,
    trials,
    views,
    whitening,
)
from nearkin._fewlabel.gaps import gap_stretches
from nearkin._fewlabel.groundwork import groundwork_for
from nearkin._fewlabel.links import link
from nearkin._fewlabel.members import normalized
from nearkin._fewlabel.mixtures import fit_mixture
from nearkin._fewlabel.roster import MEMBERS
from nearkin._fewlabel.rows import Rows
from nearkin._fewlabel.sparse_views import fit_sparse_views
from nearkin._fewlabel.training import train_members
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
    model, opinion = ridge.train_ridge(Z, y, factor)
    P, norm = (Z, "cityblock") if factor is None else (Z @ factor.T, "euclidean")
    K = 1 + np.exp(-cdist(P, P[:15], norm) / model.width)
    peer = KernelRidge(ridge.KERNEL_PENALTY, kernel="precomputed").fit(
        K[:15], np.eye(3)[y[:15]] - 1 / 3
    )
    expected = softmax((3 + 2 * np.log(3)) * peer.predict(K), axis=1)
    assert_allclose(opinion, expected, atol=1e-5)


def test_ridge_on_landmarks_minimises_the_same_objective(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_LANDMARKS", 6)
    Z, _, _ = problem()
    y = np.repeat([0, 1, 2], 20)
    model = ridge.fit_ridge(Z, y, None, 5.0)
    assert_array_equal(model.landmarks, Z[[0, 1, 2, 3, 20, 40]])
    K, inner = (
        1 + np.exp(-cdist(A, model.landmarks, "cityblock") / 5)
        for A in (Z, model.landmarks)
    )
    best = optimize.minimize(
        lambda a: (
            np.sum((K @ a - (y == 0) + 1 / 3) ** 2)
            + ridge.KERNEL_PENALTY * a @ inner @ a
        ),
        np.zeros(6),
    )
    assert_allclose(model.coefficients[:, 0], best.x, atol=1e-3)


def test_linear_ridge_equals_scikit_learns():
    Z, y, _ = problem()
    A = np.column_stack([Z / np.sqrt((Z**2).sum() / len(Z)), np.ones(len(Z))])
    peer = Ridge(ridge.LINEAR_PENALTY, fit_intercept=False)
    scores = peer.fit(A[:15], np.eye(3)[y[:15]] - 1 / 3).predict(A)
    expected = softmax((2 + 1.5 * np.log(3)) * scores, axis=1)
    assert_allclose(ridge.train_linear(Z, y)[1], expected)


@QUICK
@SEEDS
def test_split_evidence_equals_a_loop_over_thresholds(seed):
    Z, y, _ = problem(seed, n=15)
    Z = Z.round()

    def likelihood(labels):
        seen, product = np.full(3, splits.PRIOR_COUNT), 1.0
        for label in labels:
            product *= seen[label] / seen.sum()
            seen[label] += 1
        return product

    for column, found in zip(Z.T, splits.split_evidence(Z, y), strict=True):
        sides = [column <= value for value in np.unique(column)[:-1]]
        total = sum(likelihood(y[side]) * likelihood(y[~side]) for side in sides)
        assert_allclose(np.exp(found), total / max(len(sides), 1) / likelihood(y))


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


@pytest.mark.parametrize("shape", ["mean", "scale", "covariance"])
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
    shares = pooling.class_shares(softmax(logs, axis=1), np.full(2, 0.5))
    assert_allclose(shares, [0.8, 0.2], atol=0.01)
    overconfident = 2.5 * (logs + np.log([0.8, 0.2]))
    power = posterior_sharpness(overconfident, truth, median=1, deviation=0.5)
    assert power == pytest.approx(0.4, 0.06)


@QUICK
@SEEDS
def test_the_rank_map_rises_keeps_the_spread_and_evens_out_skew(seed):
    X = np.sort(np.random.default_rng(seed).lognormal(0, 1.5, (300, 2)), axis=0)
    mapped = views.fit_ranks(X).transform(X)
    assert (np.diff(mapped, axis=0) > 0).all()
    assert_allclose(mapped.std(axis=0), X.std(axis=0))
    assert (stats.skew(mapped) < stats.skew(X) / 2).all()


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
    shared = ground.neighbor_scatters, ground.steps, ground.factor
    W = ground.graph(Z[:0]).affinities()
    rows = Rows(ground.views.transform(Z), *shared, W, np.arange(60))
    first, changed = (
        trials.run_trials(rows, np.append(c, y[1:]), MEMBERS, None) for c in (0, 1)
    )
    assert first[0].tolist() == [0, *range(15, 60)]
    assert_array_equal(first[1], changed[1])
    assert len(first[1]) == len(list(train_members(rows, y, MEMBERS))) == 14
