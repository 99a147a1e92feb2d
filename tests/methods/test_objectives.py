"""What each recipe hands its solver, against the papers' formulas as plain loops."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from nearkin import CMML, LMNN, NCA, PLML, MultiMetricLMNN, parts
from nearkin._learning import margins
from nearkin._learning.terms import total
from nearkin._search import factor_pairs
from tests import oracles

RNG = np.random.default_rng(0)
# The last class has fewer classmates than targets.
Y = np.repeat([0, 1, 2], [8, 7, 2])
X = RNG.normal(size=(len(Y), 3)) + np.eye(3)[Y]
X = (X - X.mean(axis=0)) / X.std(axis=0)
TRIPLETS = oracles.triplets(X, Y, 3)
TARGETS = sorted({(i, j) for i, j, _ in TRIPLETS})
APART = oracles.euclidean(X)
NEAREST_TRIPLETS = [
    (i, j, k)
    for i, j, k in TRIPLETS
    if k in oracles.nearest(APART, i, np.flatnonzero(Y[i] != Y), 3)
]


def rounded(width):
    def hinge(t):
        return (t + width / 2) ** 2 / (2 * width) if abs(t) < width / 2 else max(t, 0)

    return hinge


def square(matrix, i, j):
    return (X[i] - X[j]) @ matrix @ (X[i] - X[j])


# Each formula takes numbers or CVXPY expressions.
def lmnn(model, M, hinge, norm):
    def D(i, j):
        return square(M[Y[j] % len(M)], i, j)

    push = sum(hinge(1 + D(i, j) - D(i, k)) for i, j, k in TRIPLETS)
    pull = sum(D(i, j) for i, j in TARGETS)
    return (1 - model.push_weight) * pull + model.push_weight * push


def plml(model, M, hinge, norm):
    W = model.metric_.region_weights(X)
    own = [sum(w * matrix for w, matrix in zip(row, M, strict=True)) for row in W]
    return (
        model.norm_weight * sum(map(norm, M))
        + model.pull_weight * sum(square(own[i], i, j) for i, j in TARGETS)
        + sum(
            hinge(1 + square(own[i], i, j) - square(own[i], i, k))
            for i, j, k in NEAREST_TRIPLETS
        )
    )


def cmml(model, M, hinge, norm, shared=None):
    if shared is None:
        values, vectors = np.linalg.eigh(np.mean(M, axis=0))
        values = np.maximum(values - model.trace_weight / model.coupling, 0)
        shared = vectors @ np.diag(values) @ vectors.T
    clusters = model.metric_.region_weights(X).argmax(axis=1)
    value = model.trace_weight * sum(shared[d, d] for d in range(3))
    for c, matrix in enumerate(M):
        losses = [
            hinge(1 + square(matrix, i, j) - square(matrix, i, k))
            for i, j, k in NEAREST_TRIPLETS
            if clusters[i] == c
        ]
        spread = model.coupling / 2 * norm(matrix - shared)
        value += (spread + sum(losses) / len(losses)) / len(M)
    return len(NEAREST_TRIPLETS) * value


def nca(model, M, hinge, norm):
    value = 0
    for i in range(len(X)):
        heat = np.array([(j != i) * np.exp(-square(M[0], i, j)) for j in range(len(X))])
        value += 1 - heat[Y[i] == Y].sum() / heat.sum()
    return value


CONVEX = [
    (LMNN, {"push_weight": 0.3}, lmnn),
    (MultiMetricLMNN, {"push_weight": 0.6}, lmnn),
    (
        PLML,
        {"regions": 3, "graph_weight": 1, "norm_weight": 0.4, "pull_weight": 0.2},
        plml,
    ),
    (CMML, {"regions": 2, "trace_weight": 0.02, "coupling": 0.05}, cmml),
]
REDUCED = [(LMNN, {"n_components": 2}, lmnn), (NCA, {"n_components": 2}, nca)]


def discriminant_axes(count):
    """The leading regularised discriminants, made orthonormal in their order."""
    means = np.array([X[label == Y].mean(axis=0) for label in Y])
    within = sum(np.outer(step, step) for step in X - means)
    within += (0.1 * np.trace(within) / 3 + 1e-6) * np.eye(3)
    spread = means.T @ means + 1e-3 * X.T @ X
    values, vectors = np.linalg.eig(np.linalg.solve(within, spread))
    axes = []
    for vector in vectors.real.T[np.argsort(-values.real)[:count]]:
        vector = vector - sum((vector @ axis) * axis for axis in axes)
        axes.append(vector / np.linalg.norm(vector))
    return np.array(axes)


def expected_anchor(model):
    """The factors that a method should stay near, from their description."""
    if isinstance(model, MultiMetricLMNN):
        return np.array([LMNN(**model.get_params()).fit(X, Y).components_] * 3)
    count = getattr(model, "n_components", None)
    axes = discriminant_axes(count) if count else np.eye(3)
    triplets = oracles.triplets(X, Y, 1 if isinstance(model, NCA) else 3)
    targets = {(i, j) for i, j, _ in triplets}
    mean = np.mean([square(axes.T @ axes, i, j) for i, j in targets])
    return np.array([axes * np.sqrt(2 / mean)] * getattr(model, "regions", 1))


def on_numbers(formula, model, matrices):
    hinge = rounded(getattr(model, "smoothing", 0))
    return formula(model, matrices, hinge, lambda matrix: np.sum(matrix**2))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("method", "settings", "formula"), [*CONVEX, (NCA, {}, nca), *REDUCED]
)
def test_value_and_gradient(method, settings, formula, large, monkeypatch):
    calls, solve = [], parts.lbfgs

    def spy(terms, start, **options):
        calls.append((terms, start, options.get("refresh")))
        return solve(terms, start, **options)

    monkeypatch.setattr(parts, "lbfgs", spy)
    if large:
        monkeypatch.setattr(margins, "_TRACK_ALL", 0)
        monkeypatch.setattr(factor_pairs, "_COMPILE_ABOVE", 0)
    model = method(anchor_weight=0.7, **settings).fit(X, Y)
    terms, start, refresh = calls[-1]
    anchor = expected_anchor(model)
    # A projection's rows are defined only up to their signs.
    anchor *= np.sign(np.sum(anchor * start, axis=2, keepdims=True))
    assert_allclose(start, anchor, atol=1e-9)

    def naive(factors):
        distance = np.sum((factors - anchor) ** 2) / np.mean(np.sum(anchor**2, axis=2))
        return on_numbers(formula, model, factors.mT @ factors) + 0.7 * distance

    rng = np.random.default_rng(1)
    point = rng.normal(size=anchor.shape)
    if refresh:
        refresh(point)
    value, gradient = total(terms, point)
    assert_allclose(value, naive(point))
    for direction in rng.normal(size=(4, *point.shape)):
        slope = (
            naive(point + 1e-6 * direction) - naive(point - 1e-6 * direction)
        ) / 2e-6
        assert_allclose(np.vdot(gradient, direction), slope, rtol=1e-5)


@pytest.mark.parametrize(("method", "settings", "formula"), CONVEX)
def test_without_the_anchor_the_published_optimum_is_reached(method, settings, formula):
    exact = {"anchor_weight": 0, "smoothing": 0.01, "tol": 1e-8, "max_iter": 5000}
    model = method(**exact, **settings).fit(X, Y)
    if method is LMNN:
        found = [model.components_.T @ model.components_]
    else:
        found = model.metric_.matrices
    assert_allclose(model.history_[-1], on_numbers(formula, model, found))
    variables = [cp.Variable((3, 3), PSD=True) for _ in found]
    extra = [cp.Variable((3, 3), PSD=True)] if method is CMML else []
    objective = formula(model, variables, cp.pos, cp.sum_squares, *extra)
    best = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    reached = on_numbers(formula, model.set_params(smoothing=0), found)
    assert best * (1 - 1e-6) <= reached <= best * 1.002
