import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import logm

from nearkin import parts
from nearkin._learning.graphs import diameter, mean_distance
from nearkin._learning.scatters import class_scatters
from nearkin._learning.terms import Rebased, VonNeumannAnchor
from tests import oracles

SIDES = ["both", "query", "candidate"]


@pytest.fixture(params=[1, 3])
def problem(request):
    rng = np.random.default_rng(request.param)
    X = rng.normal(size=(13, 3)) + 5
    # Classes of four, three and one, so some rows lack targets.
    y = rng.permutation([0, 0, 0, 0, 1, 1, 1, 2, -1, -1, -1, -1, -1])
    weights = rng.dirichlet(np.ones(request.param), size=len(X))
    return X, y, weights, oracles.random_matrices(rng, request.param, 3)


def assert_term_is(term, formula, matrices):
    value, gradient = term.value_and_gradient(matrices)
    assert_allclose(value, formula(matrices))
    assert_allclose(gradient, oracles.gradient(formula, matrices), atol=1e-5)


def test_regularizer_is_equation_4(problem):
    X, _, weights, matrices = problem
    W = oracles.regularizer_weights(X, k=4, nu=3)
    assert_term_is(
        parts.graph_regularizer(X, weights, 0.3, n_neighbors=4, sharpness=3),
        lambda M: 0.3 * np.sum(W * oracles.all_squared(X, weights, M)),
        matrices,
    )


def test_smooth_loss_is_equation_10(problem):
    X, y, weights, matrices = problem
    triplets, gamma = oracles.triplets(X, y, 3), oracles.gamma(X)

    def formula(M):
        D = oracles.all_squared(X, weights, M)
        return sum(D[i, j] - gamma * D[i, k] for i, j, k in triplets)

    term = parts.smooth_triplet_loss(X, y, weights, parts.target_pairs(X, y, 3))
    assert_term_is(term, formula, matrices)


@pytest.mark.parametrize("side", SIDES)
def test_hinge_is_equation_7(problem, side):
    X, y, weights, matrices = problem
    triplets = oracles.triplets(X, y, 2)

    def excesses(M):
        D = oracles.all_squared(X, weights, M, side)
        return np.array([1 + D[i, j] - D[i, k] for i, j, k in triplets])

    assert excesses(matrices).min() < 0 < excesses(matrices).max()
    pairs, near, far = parts.target_triplets(X, y, 2)
    term = parts.TripletHinge(
        parts.PairOperator(X, pairs, weights, side), near, far, 0.7
    )
    assert_term_is(term, lambda M: 0.7 * excesses(M).clip(0).sum(), matrices)


def test_a_rounded_hinge_with_a_weight_for_each_triplet(problem):
    X, y, weights, matrices = problem
    told = parts.Constraints.from_classes(X, y, 2)
    (i, j), k = told.pairs[told.near].T, told.pairs[told.far, 1]
    shares = np.random.default_rng(0).random(len(k))

    def formula(M):
        D = oracles.all_squared(X, weights, M)
        t = 2 + D[i, j] - D[i, k]
        assert (t < -1.5).any() & (abs(t) < 1.5).any() & (t > 1.5).any()
        return shares @ np.where(abs(t) < 1.5, (t + 1.5) ** 2 / 6, t.clip(0))

    pairs = parts.PairOperator(X, told.pairs, weights)
    term = parts.TripletHinge(pairs, told.near, told.far, shares, 2.0, smoothing=3.0)
    assert_term_is(term, formula, matrices)


def test_impostors_can_be_limited_to_the_nearest(problem):
    X, y, _, _ = problem
    pairs, near, far = parts.target_triplets(X, y, 2, n_impostors=2)
    distances = oracles.euclidean(X)
    expected = {
        (i, j, k)
        for i, j, k in oracles.triplets(X, y, 2)
        if k in oracles.nearest(distances, i, np.flatnonzero((y >= 0) & (y != y[i])), 2)
    }
    assert (pairs[near, 0] == pairs[far, 0]).all()
    assert set(zip(*pairs[near].T, pairs[far, 1], strict=True)) == expected


def test_anchors_match_their_formulas(problem):
    *_, matrices = problem
    identity = np.eye(3)
    assert_term_is(
        VonNeumannAnchor(2.0),
        lambda stack: sum(2 * np.trace(M @ logm(M) - M + identity) for M in stack),
        matrices,
    )
    roots = oracles.random_matrices(np.random.default_rng(9), len(matrices), 3)
    assert_term_is(
        Rebased(parts.FrobeniusAnchor(identity, 3.0), roots),
        lambda M: 1.5 * np.sum((roots @ M @ roots - identity) ** 2),
        matrices,
    )


def test_soft_scatters_sum_over_all_pairs(problem):
    X, _, weights, matrices = problem
    members = np.random.default_rng(0).dirichlet(np.ones(3), size=len(X))
    D, shares = oracles.all_squared(X, weights, matrices), members / members.sum(axis=0)
    between = shares.T @ D @ shares
    pull, push = class_scatters(X, members, weights)
    assert_allclose(np.vdot(pull, matrices), between.trace())
    assert_allclose(np.vdot(push, matrices), (between.sum() - between.trace()) / 2)


@given(
    st.integers(0, 10**6),
    st.integers(2, 40),
    st.integers(1, 60),
    st.sampled_from(SIDES),
)
def test_pair_operator_and_its_adjoint(seed, n_rows, n_pairs, side):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(n_rows, 3)), rng.dirichlet([1, 1], size=n_rows)
    pairs = rng.integers(n_rows, size=(n_pairs, 2))
    matrices, pair_weights = (
        oracles.random_matrices(rng, 2, 3),
        rng.normal(size=n_pairs),
    )
    operator = parts.PairOperator(X, pairs, weights, side)
    expected = [
        oracles.squared(X[i], X[j], weights[i], weights[j], matrices, side)
        for i, j in pairs
    ]
    assert_allclose(operator.apply(matrices), expected, atol=1e-12)
    adjoint = np.vdot(operator.adjoint(pair_weights), matrices)
    assert_allclose(adjoint, pair_weights @ expected, atol=1e-10)


def test_statistics_of_many_rows_are_close_to_exact():
    from scipy.spatial.distance import pdist

    X = np.random.default_rng(0).normal(size=(3200, 8))
    assert_allclose(diameter(X), pdist(X).max())
    assert_allclose(mean_distance(X), pdist(X).mean(), rtol=0.02)
