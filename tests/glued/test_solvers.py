import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm, inv, sqrtm
from scipy.optimize import minimize

from nearkin import parts
from nearkin._learning.terms import VonNeumannAnchor, total
from nearkin.parts import StopReason
from tests import oracles

SOLVERS = [parts.projected_subgradient, parts.intrinsic_descent]
IDENTITY = np.eye(3)[None]


@pytest.fixture
def slope():
    A = np.random.default_rng(0).normal(size=(1, 3, 3))
    return A + A.mT


@pytest.mark.parametrize("printed", [True, False])
def test_one_intrinsic_step_is_equation_16(slope, printed):
    start = oracles.random_matrices(np.random.default_rng(1), 1, 3)
    root = sqrtm(start[0])
    side = inv(root) if printed else root
    G = side @ slope[0] @ side
    result = parts.intrinsic_descent(
        [parts.LinearTerm(slope)], start, printed=printed, step_size=0.05, max_iter=1
    )
    assert_allclose(
        result.point[0], root @ expm(-0.05 * G / np.linalg.norm(G, 2)) @ root
    )
    assert result.reason is StopReason.MAX_ITER


def test_intrinsic_descent_finds_the_anchored_minimum(slope):
    terms = [parts.LinearTerm(slope / 4), VonNeumannAnchor()]
    result = parts.intrinsic_descent(terms, IDENTITY, tol=1e-14, max_iter=5000)
    assert_allclose(result.point[0], expm(-slope[0] / 4), atol=1e-5)


def test_projected_subgradient_finds_the_nearest_semidefinite_matrix(slope):
    result = parts.projected_subgradient(
        [parts.FrobeniusAnchor(slope)], IDENTITY, step_size=1, tol=0
    )
    values, vectors = np.linalg.eigh(slope[0])
    assert values.min() < 0
    assert_allclose(result.point[0], vectors * values.clip(0) @ vectors.T, atol=1e-6)


def test_projected_subgradient_matches_a_generic_solver_on_the_hinge():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 3)), np.arange(20) % 2
    X[:, 0] += 2 * y
    pairs, near, far = parts.target_triplets(X, y, 3)
    hinge = parts.TripletHinge(
        parts.PairOperator(X, pairs, np.ones((20, 1))), near, far
    )
    terms = [hinge, parts.FrobeniusAnchor(IDENTITY, 10.0)]

    def objective(flat):
        factor = flat.reshape(1, 3, 3)
        return total(terms, factor @ factor.mT)[0]

    generic = minimize(objective, IDENTITY.ravel(), method="SLSQP")
    result = parts.projected_subgradient(terms, IDENTITY, tol=1e-8)
    # The minimum itself is 0.727 of the start.
    assert result.history[-1] < 0.728 * result.history[0]
    assert_allclose(result.history[-1], generic.fun, rtol=2e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_step_that_raises_the_objective_is_retried_shorter(solver):
    term = parts.FrobeniusAnchor(1.01 * IDENTITY)
    result = solver([term], IDENTITY, step_size=5.0, max_iter=3)
    assert (np.diff(result.history) < 0).all()
    assert term.value_and_gradient(result.point)[0] == result.history[-1]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("elsewhere", [2.0, np.nan, -np.inf])
def test_the_start_is_returned_when_no_step_gains(solver, elsewhere):
    class Pit:
        def value_and_gradient(self, M):
            return (1.0 if (M == IDENTITY).all() else elsewhere), IDENTITY

    result = solver([Pit()], IDENTITY)
    assert result.reason is StopReason.NO_DESCENT
    assert_allclose(result.point, IDENTITY)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_callback_can_stop_the_solver(solver, slope):
    seen = []
    result = solver(
        [parts.LinearTerm(slope)],
        IDENTITY,
        callback=lambda step: seen.append(step.objective) or step.iteration == 2,
    )
    assert result.reason is StopReason.CALLBACK
    assert seen == list(result.history[1:])
    assert result.n_iter == 2


def test_an_unbounded_objective_leaves_the_matrices_definite(slope):
    result = parts.intrinsic_descent(
        [parts.LinearTerm(slope)], IDENTITY, step_size=5, max_iter=500, tol=0
    )
    values = np.linalg.eigvalsh(result.point)
    assert 0 < values.min() < values.max() < 1.01e6
