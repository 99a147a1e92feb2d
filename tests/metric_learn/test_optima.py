"""Each objective as a plain loop, and its optimum by CVXPY or SciPy."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special
from sklearn.datasets import load_breast_cancer

from nearkin import metric_learn as ml
from nearkin._learning.rank_one import dual_averaging
from nearkin._learning.soft_neighbors import KernelRegressionLoss
from nearkin._learning.sparse_precision import sparse_precision
from tests import oracles
from tests.metric_learn.samples import arguments, blobs

pytestmark = pytest.mark.filterwarnings("ignore:Only .* directions")

X, Y = blobs(24)
PRIOR = oracles.random_matrices(np.random.default_rng(1), 1, 3)[0]
ROWS, (MARKS,) = arguments("ITML", Y, 12)
PAIRS = X[ROWS]
STEPS = PAIRS[:, 0] - PAIRS[:, 1]


def solve(objective, constraints=()):
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    return problem.solve(solver=cp.CLARABEL)


def divergence(M):
    offset = np.linalg.slogdet(PRIOR).logabsdet - 3
    return cp.trace(np.linalg.inv(PRIOR) @ M) - cp.log_det(M) + offset


def assert_optimal(model, M, objective, constraints=()):
    """Check the reported objective, then the minimum, then the minimiser."""
    lowest, best = solve(objective, constraints), M.value.copy()
    assert_allclose(model.history_[-1], lowest, rtol=1e-5)
    assert_allclose(model.get_mahalanobis_matrix(), best, atol=2e-3 * best.max())


@pytest.mark.parametrize("gamma", [0.1, 1, 100])
def test_itml_solves_the_problem_with_slack_variables(gamma):
    M, slack = cp.Variable((3, 3), PSD=True), cp.Variable(len(STEPS))
    ratios = slack / np.where(MARKS == 1, 1.5, 6.0)
    met = [
        m * (v @ M @ v - slack[i]) <= 0
        for i, (v, m) in enumerate(zip(STEPS, MARKS, strict=True))
    ]
    model = ml.ITML(gamma, prior=PRIOR).fit(PAIRS, MARKS, bounds=[1.5, 6])
    objective = divergence(M) + gamma * cp.sum(ratios - cp.log(ratios) - 1)
    assert_optimal(model, M, objective, met)


def test_itml_with_infinite_gamma_meets_every_bound_or_names_gamma():
    M, few = cp.Variable((3, 3), PSD=True), [0, 1, -1, -2]
    met = [v @ M @ v <= 1 for v in STEPS[:2]] + [v @ M @ v >= 6 for v in STEPS[-2:]]
    model = ml.ITML(np.inf, prior=PRIOR).fit(PAIRS[few], MARKS[few], bounds=[1, 6])
    assert solve(divergence(M), met) > 0.1
    assert_allclose(model.get_mahalanobis_matrix(), M.value, atol=2e-3)
    with pytest.raises(ValueError, match="Give gamma a finite value"):
        model.fit(PAIRS[[0, 0]], [1, -1], bounds=[1, 6])


def test_itmls_default_bounds_are_percentiles_among_the_distinct_rows():
    distances = oracles.euclidean(X[np.unique(ROWS)])
    assert_allclose(
        ml.ITML().fit(PAIRS, MARKS).bounds_, np.percentile(distances, [5, 95])
    )


def test_lsml_minimises_the_weighted_squared_residuals():
    quadruplets = 10 * X[arguments("LSML", Y, 12)[0]]
    quadruplets[0, 2] = quadruplets[0, 3]
    weights = np.arange(1.0, 13.0)
    M, residuals, met = cp.Variable((3, 3), PSD=True), [], []
    for a, b, c, d in quadruplets[1:]:
        # max(0, sqrt(p) - sqrt(q))^2 = min (sqrt(s) - sqrt(t))^2, s >= p, t <= q.
        ends = cp.Variable(2, nonneg=True)
        met += [ends[0] >= (a - b) @ M @ (a - b), ends[1] <= (c - d) @ M @ (c - d)]
        residuals.append(cp.sum(ends) - 2 * cp.geo_mean(ends))
    step = quadruplets[0, 0] - quadruplets[0, 1]
    loss = weights @ cp.hstack([step @ M @ step, *residuals]) / weights.sum()
    model = ml.LSML(prior=PRIOR).fit(quadruplets, weights)
    assert model.history_[-1] < model.history_[0] / 2
    assert_optimal(model, M, divergence(M) + loss, met)
    assert weights[0] == 1


@pytest.mark.parametrize(
    "init", [PRIOR, np.diag([0.0, 1, 0])], ids=["full", "singular"]
)
def test_mmc_parts_the_different_pairs_as_far_as_its_budget_allows(init):
    alike, different = STEPS[MARKS == 1], STEPS[MARKS == -1]
    M, budget = cp.Variable((3, 3), PSD=True), sum(v @ init @ v for v in alike) / 100
    most = -solve(
        -sum(cp.sqrt(v @ M @ v) for v in different),
        [sum(v @ M @ v for v in alike) <= budget],
    )
    model = ml.MMC(10**6, tol=1e-9, init=init).fit(PAIRS, MARKS)
    distances = model.pair_distance(PAIRS)
    assert_allclose(np.square(distances[MARKS == 1]).sum(), budget)
    assert_allclose(distances[MARKS == -1].sum(), most, rtol=1e-5)
    assert_allclose(model.A_, M.value, atol=2e-3 * M.value.max())
    assert model.converged_
    default = ml.MMC(init=init).fit(PAIRS, MARKS).pair_distance(PAIRS)
    assert_allclose(np.square(default[MARKS == 1]).sum(), budget)
    assert 0.99 * most < default[MARKS == -1].sum() < most


@pytest.mark.parametrize(("max_iter", "ridge"), [(100, 0.1), (10**7, 0)])
def test_mmc_on_few_pairs_has_a_ridge_that_fades(max_iter, ridge):
    rows, y = blobs(45, 11)
    pairs, (marks,) = arguments("MMC", y, 16)
    steps = rows[pairs[:, 0]] - rows[pairs[:, 1]]
    alike, different = np.split(steps, 2)
    within = alike.T @ alike + ridge * np.diag(np.square(steps).sum(axis=0))
    M = cp.Variable((11, 11), PSD=True)
    most = -solve(
        -sum(cp.sqrt(v @ M @ v) for v in different),
        [cp.trace(within @ M) <= np.square(alike).sum() / 100],
    )
    with pytest.warns(UserWarning, match="only 16 alike pairs in 11 dimensions"):
        model = ml.MMC(max_iter, tol=1e-9).fit(rows[pairs], marks)
    reached = model.pair_distance(rows[pairs[16:]]).sum()
    assert_allclose(reached / most, 1 - 0.5 / max_iter, rtol=1e-3)


def test_diagonal_mmc_minimises_its_own_objective():
    w, alike, different = cp.Variable(3, nonneg=True), *np.split(STEPS**2, 2)
    solve(cp.sum(alike @ w) - 3 * cp.log(cp.sum(cp.sqrt(different @ w))))
    model = ml.MMC(tol=1e-9, diagonal=True, diagonal_c=3).fit(PAIRS, MARKS)
    assert_allclose(model.A_, np.diag(w.value), atol=2e-3 * w.value.max())


def lasso(M, matrix, penalty):
    off_diagonal = cp.multiply(1 - np.eye(len(matrix)), M)
    return cp.trace(matrix @ M) - cp.log_det(M) + penalty * cp.sum(cp.abs(off_diagonal))


@pytest.mark.parametrize("penalty", [0, 0.01, 0.5])
def test_sdml_is_a_graphical_lasso(penalty):
    scatter = sum(m * np.outer(v, v) for v, m in zip(STEPS, MARKS, strict=True))
    M = cp.Variable((3, 3), PSD=True)
    model = ml.SDML(0.003, penalty, PRIOR).fit(PAIRS, MARKS)
    assert_optimal(model, M, lasso(M, np.linalg.inv(PRIOR) + 0.003 * scatter, penalty))


@pytest.mark.parametrize("seed", range(8))
def test_an_indefinite_lasso_is_solved_exactly_when_it_has_a_minimum(seed):
    rng = np.random.default_rng(seed)
    noise = np.triu(rng.uniform(-1.2, 1.2, (6, 6)), 1)
    matrix = np.diag(rng.uniform(0.5, 2, 6)) + noise + noise.T
    # The smallest penalty whose box around the matrix holds a semi-definite one.
    W = cp.Variable((6, 6), PSD=True)
    least = solve(cp.max(cp.abs(W - matrix)), [cp.diag(W) == np.diag(matrix)])
    assert least > 0.01
    assert sparse_precision(matrix, 0.97 * least) is None
    M = cp.Variable((6, 6), PSD=True)
    result = sparse_precision(matrix, 1.03 * least)
    assert_allclose(
        result.history[-1], solve(lasso(M, matrix, 1.03 * least)), atol=1e-4
    )


def test_sdml_without_a_minimum_names_a_balance_that_has_one():
    with pytest.raises(RuntimeError, match="Lower balance_param") as caught:
        ml.SDML().fit(PAIRS, MARKS)
    assert isinstance(caught.value, ValueError)
    offered = float(str(caught.value).split("up to ")[1].split()[0])
    assert ml.SDML(offered).fit(PAIRS, MARKS).stop_reason_ == "converged"
    with pytest.raises(RuntimeError):
        ml.SDML(1.3 * offered).fit(PAIRS, MARKS)


def test_scml_nears_the_optimum_of_its_linear_program():
    triplets = X[arguments("SCML", Y, 40)[0]]
    basis = np.random.default_rng(0).normal(size=(8, 3))
    gaps = np.array(
        [(basis @ (a - b)) ** 2 - (basis @ (a - c)) ** 2 for a, b, c in triplets]
    )
    w = cp.Variable(8, nonneg=True)
    lowest = solve(cp.mean(cp.pos(1 + gaps @ w)) + 0.01 * cp.sum(w))
    settings = {"max_iter": 20_000, "batch_size": 40, "gamma": 1, "random_state": 0}
    model = ml.SCML(0.01, basis, **settings).fit(triplets)
    assert lowest <= model.history_[-1] < 1.005 * lowest
    near, far = (model.pair_distance(triplets[:, pair]) for pair in ([0, 1], [0, 2]))
    assert_allclose(
        np.maximum(1 + near**2 - far**2, 0).mean(),
        np.maximum(1 + gaps @ w.value, 0).mean(),
        rtol=0.01,
    )


@pytest.mark.parametrize("penalty", [0.0, 0.5])
def test_dual_averaging_takes_the_steps_of_a_plain_loop(penalty):
    rng = np.random.default_rng(0)
    triplets = arguments("SCML", Y, 40)[0]
    basis = rng.normal(size=(50, 3))[rng.integers(50, size=70)]
    variances = basis**2 @ X.var(axis=0)
    i, j, k = (X @ basis.T)[triplets.T]
    gaps = ((i - j) ** 2 - (i - k) ** 2) / variances
    weights, sums, squares, mean = np.zeros((4, 70))
    for step, batch in enumerate(np.random.RandomState(0).randint(40, size=(60, 2)), 1):
        slope = sum(gap / 2 for gap in gaps[batch] if 1 + gap @ weights > 0)
        sums, squares = sums + slope, squares + slope**2
        weights = np.maximum(-sums - step * penalty / variances, 0)
        weights /= 2 * (1e-3 + np.sqrt(squares))
        mean += weights / variances / 60

    steps = {"batch_size": 2, "max_iter": 60, "check_every": 60}
    result = dual_averaging(
        X,
        triplets,
        basis,
        penalty=penalty,
        damping=2.0,
        rng=np.random.RandomState(0),
        **steps,
    )
    assert mean.any()
    assert_allclose(result.point, mean, atol=1e-5 * mean.max())


def test_scml_reports_the_objective_of_the_weights_that_it_keeps():
    triplets = X[arguments("SCML", Y)[0]]
    model = ml.SCML(0.01, np.eye(3), max_iter=250, output_iter=100, random_state=0)
    M = model.fit(triplets).get_mahalanobis_matrix()
    hinges = [
        max(0, 1 + (a - b) @ M @ (a - b) - (a - c) @ M @ (a - c))
        for a, b, c in triplets
    ]
    assert_allclose(model.history_[-1], np.mean(hinges) + 0.01 * np.trace(M))
    assert model.n_iter_ == 250


@pytest.mark.parametrize("pull", [0.2, 0.5])
def test_lmnn_reaches_the_optimum_of_its_semidefinite_program(pull):
    def products(rows, others):
        steps = X[list(rows)] - X[list(others)]
        return np.array([np.outer(v, v).ravel() for v in steps])

    i, j, k = zip(*oracles.triplets(X, Y, 2), strict=True)
    M = cp.Variable((3, 3), PSD=True)
    flat, targets = cp.vec(M, "C"), zip(*set(zip(i, j, strict=True)), strict=True)
    objective = pull * cp.sum(products(*targets) @ flat) + (1 - pull) * cp.sum(
        cp.pos(1 + (products(i, j) - products(i, k)) @ flat)
    )
    lowest = solve(objective)
    model = ml.LMNN(n_neighbors=2, regularization=pull).fit(X, Y)
    M.value = model.get_mahalanobis_matrix()
    assert lowest <= objective.value <= model.history_[-1] < 1.002 * lowest


def picks(L, rows):
    """Return the probability with which each row picks each other."""
    squared = oracles.euclidean(rows @ L.T) ** 2
    np.fill_diagonal(squared, np.inf)
    return special.softmax(-squared, axis=1)


def nca_loss(L):
    return (picks(L, X) * (Y[:, None] != Y)).sum()


def mlkr_loss(L):
    return np.square(picks(L, X) @ Y - Y).sum() / Y.var()


@pytest.mark.parametrize(
    ("learner", "loss"), [(ml.NCA, nca_loss), (ml.MLKR, mlkr_loss)]
)
def test_soft_neighbors_end_where_a_generic_solver_gains_no_more(learner, loss):
    start = np.array([[0.5, 0.2, 0.1]])
    model = learner(init=start, tol=1e-10).fit(X, Y)
    assert_allclose(model.history_[[0, -1]], [loss(start), loss(model.components_)])
    polished = optimize.minimize(lambda L: loss(L[None]), model.components_[0])
    assert model.history_[-1] - 1e-4 < polished.fun < 0.7 * model.history_[0]


@pytest.mark.parametrize(
    ("n_rows", "rough", "rtol"),
    [(20, False, 1e-5), (400, True, 1e-3), (1100, False, 1e-3)],
)
def test_the_regression_gradient_matches_finite_differences(n_rows, rough, rtol):
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(n_rows, 3)), rng.normal(size=n_rows)
    L, direction = rng.normal(size=(2, 2, 3))

    def loss(L):
        Z = rows @ L.T
        heat = np.exp(-np.square(Z[:, None] - Z).sum(axis=2)) * (1 - np.eye(n_rows))
        return np.square(heat @ y / heat.sum(axis=1) - y).sum()

    term = KernelRegressionLoss(rows, y, rough=rough)
    value, gradient = term.value_and_gradient(L[None])
    slope = (loss(L + 1e-6 * direction) - loss(L - 1e-6 * direction)) / 2e-6
    assert_allclose([value, np.vdot(gradient, direction)], [loss(L), slope], rtol=rtol)


def assert_equal_up_to_sign(actual, expected):
    signs = np.sign((actual * expected).sum(axis=1, keepdims=True))
    assert_allclose(signs * actual, expected, atol=1e-9)


def test_covariance_gives_the_cholesky_factor_of_the_inverse_or_a_pseudo_inverse():
    inverse = np.linalg.inv(np.cov(X.T))
    assert_allclose(
        ml.Covariance().fit(X).components_, linalg.cholesky(inverse), atol=1e-12
    )
    singular = np.column_stack([X, X @ [2, 3, 0], np.full(len(X), 0.1)])
    matrix = ml.Covariance().fit(singular).get_mahalanobis_matrix()
    assert_allclose(matrix, np.linalg.pinv(np.cov(singular.T), 1e-10), atol=1e-10)


def test_rca_whitens_the_chunks_and_reduces_by_fishers_criterion():
    chunks = np.where(np.arange(24) < 20, 10 * (np.arange(24) % 6), -1)
    offsets = [
        x - X[chunks == c].mean(axis=0)
        for x, c in zip(X[:20], chunks[:20], strict=True)
    ]
    within = np.mean([np.outer(v, v) for v in offsets], axis=0)
    root = linalg.fractional_matrix_power(within, -0.5)
    assert_allclose(ml.RCA().fit(X, chunks).components_, root, atol=1e-10)
    widest = linalg.eigh(np.cov(X[:20].T), within)[1].T[::-1]
    assert_equal_up_to_sign(ml.RCA(2).fit(X, chunks).components_, widest[:2])


@pytest.mark.parametrize("kind", ["plain", "weighted", "orthonormalized"])
def test_lfda_solves_the_eigenproblem_of_its_pairwise_scatters(kind):
    y, n, distances = np.minimum(Y, 1), len(X), oracles.euclidean(X)
    reach = [np.sort(distances[i, y == y[i]])[2] for i in range(n)]
    within, between = np.zeros((2, 3, 3))
    for i, j in product(range(n), repeat=2):
        outer, size = np.outer(X[i] - X[j], X[i] - X[j]) / 2, (y == y[i]).sum()
        affinity = np.exp(-(distances[i, j] ** 2) / (reach[i] * reach[j]))
        within += outer * (affinity / size if y[i] == y[j] else 0)
        between += outer * (affinity * (1 / n - 1 / size) if y[i] == y[j] else 1 / n)
    values, vectors = (part[..., :0:-1] for part in linalg.eigh(between, within))
    expected = {
        "plain": vectors,
        "weighted": vectors * np.sqrt(values + 2),
        "orthonormalized": np.linalg.qr(vectors).Q,
    }
    assert_equal_up_to_sign(ml.LFDA(2, 2, kind).fit(X, y).components_, expected[kind].T)


def test_lmnn_settles_on_correlated_columns_in_unequal_units():
    model = ml.LMNN().fit(*(part[::2] for part in load_breast_cancer(return_X_y=True)))
    assert model.stop_reason_ == "converged"
    assert model.n_iter_ < 500
