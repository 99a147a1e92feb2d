import sys
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from nearkin import PULLMS, NeighborIndex, parts
from nearkin._search import exact
from nearkin._search.bounds import make_bounds
from tests import oracles


@dataclass(frozen=True)
class Manhattan(parts.Metric):
    n_features: int = 3

    def squared_pairwise(self, A, B):
        return cdist(A, B, "cityblock") ** 2

    def squared_paired(self, A, B):
        return np.abs(A - B).sum(axis=1) ** 2


def metric_and_oracle(kind, rng):
    if kind == "custom":
        return Manhattan(), lambda x, z: np.abs(x - z).sum()
    if kind == "linear":
        L = rng.normal(size=(2, 3))
        return parts.LinearMetric(L), lambda x, z: np.linalg.norm(L @ (x - z))
    centers, matrices = rng.normal(size=(3, 3)), oracles.random_matrices(rng, 3, 3)

    def distance(x, z):
        weights = (oracles.phi(point, centers, 1.5) for point in (x, z))
        return np.sqrt(oracles.squared(x, z, *weights, matrices, kind))

    partition = parts.CenterPartition(centers, 1.5)
    return parts.LocalMetric(partition, matrices, kind), distance


KINDS = st.sampled_from(["both", "query", "candidate", "linear", "custom"])


@pytest.fixture(params=["numpy", "compiled"])
def small_tiles(request, monkeypatch):
    monkeypatch.setattr(exact, "_TILE_ROWS", 16)
    monkeypatch.setattr(exact, "_TILE_COLUMNS", 70)
    if request.param == "compiled":
        monkeypatch.setattr(exact, "_COMPILE_ABOVE", 0)
    else:
        monkeypatch.delitem(sys.modules, "nearkin._search._compiled", raising=False)
    with threadpool_limits(2):
        yield


@given(st.integers(0, 10**6), KINDS, st.integers(2, 40), st.integers(1, 12))
def test_distances_and_search_equal_brute_force(seed, kind, n_rows, k):
    rng = np.random.default_rng(seed)
    metric, distance = metric_and_oracle(kind, rng)
    X, queries = rng.normal(size=(n_rows, 3)), rng.normal(size=(6, 3))
    brute = np.array([[distance(q, x) for x in X] for q in queries])
    assert_allclose(metric.pairwise(queries, X), brute)
    assert_allclose(metric.paired(queries, X[[1] * 6]), brute[:, 1])
    assert (metric.pairwise(X).diagonal() == 0).all()

    index, k = NeighborIndex(metric).fit(X), min(k, n_rows)
    distances, rows = index.kneighbors(queries, k)
    assert_array_equal(rows, brute.argsort(axis=1)[:, :k])
    assert_allclose(distances, np.sort(brute, axis=1)[:, :k])

    radius = brute.mean()
    for row, near, found in zip(
        brute, *index.radius_neighbors(queries, radius), strict=True
    ):
        assert_array_equal(found, row.argsort()[: np.sum(row <= radius)])
        assert_allclose(near, row[found])


def hard_rows(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    return {
        "plain": X,
        "grid": rng.integers(4, size=X.shape).astype(float),
        "shifted": X + 1e8,
        "tiny": X * 1e-30,
        "huge": X * 1e30,
        "far clusters": X + 1e9 * (np.arange(400) % 2)[:, None],
        "one outlier": np.vstack([X[1:], [[1e25, 0, 0]]]),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["plain", "grid", "shifted", "tiny", "huge", "far clusters", "one outlier"]
)
def test_search_is_exact_where_the_expansion_cancels(kind, small_tiles):
    X = hard_rows(kind)
    brute = cdist(X, X)
    np.fill_diagonal(brute, np.inf)
    index = NeighborIndex().fit(X)
    distances, rows = index.kneighbors(n_neighbors=7)
    assert_allclose(distances, np.sort(brute, axis=1)[:, :7])
    assert_array_equal(rows[:-1], brute.argsort(axis=1, kind="stable")[:-1, :7])
    radius = 1.001 * np.median(distances)
    graph = index.radius_neighbors_graph(radius=radius, mode="connectivity")
    assert_array_equal(graph.toarray(), brute <= radius)


def test_glued_search_is_exact_across_tiles(small_tiles):
    rng = np.random.default_rng(0)
    metric, _ = metric_and_oracle("both", rng)
    X, queries = rng.normal(size=(300, 3)), rng.normal(size=(40, 3))
    queries[0] *= 1e6
    brute = np.array([metric.paired([q] * len(X), X) for q in queries])
    for k in (1, 9, 200):
        rows = (
            NeighborIndex(metric).fit(X).kneighbors(queries, k, return_distance=False)
        )
        assert_array_equal(rows, brute.argsort(axis=1)[:, :k])


@pytest.mark.parametrize("n_inside", [0, 1, 3])
@pytest.mark.parametrize("side", ["both", "query", "candidate"])
def test_bounds_stay_tight_in_a_region_with_few_candidates(side, n_inside):
    # Loose bounds still give the right rows, but only after measuring most of them.
    rng = np.random.default_rng(0)
    centers = 6 * np.eye(3)
    partition = parts.CenterPartition(centers, 1.0)
    metric = parts.LocalMetric(partition, oracles.random_matrices(rng, 3, 3), side)
    regions = rng.integers(2, size=1000)
    regions[1 : 1 + n_inside] = 2
    X = centers[regions] + 0.3 * rng.normal(size=(1000, 3))
    queries = centers.repeat(5, axis=0) + 0.3 * rng.normal(size=(15, 3))
    bounds = make_bounds(metric, X)
    probes, units = bounds.probes(bounds.points(queries), precise=False)
    lower = bounds.tile(probes, slice(None)) * units[:, None]
    squared = np.array([metric.paired([q] * len(X), X) for q in queries]) ** 2
    assert (lower <= squared).all()
    assert (squared - lower).max() < 1e-4 * squared.mean()


def test_a_row_among_hundreds_of_copies_is_not_its_own_neighbour(small_tiles):
    X = np.repeat([[0.1, 0.2], [3.0, 4.0]], 300, axis=0)
    index = NeighborIndex(n_neighbors=3).fit(X)
    distances, rows = index.kneighbors()
    assert (distances == 0).all()
    assert (rows != np.arange(600)[:, None]).all()
    assert index.kneighbors_graph().nnz == 1800


def test_memory_does_not_grow_with_the_square():
    X = np.random.default_rng(0).normal(size=(12_000, 4))
    index = NeighborIndex().fit(X)
    index.kneighbors(X[:1000])
    tracemalloc.start()
    index.kneighbors()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 * 8 / 10


def test_the_index_keeps_its_own_rows():
    X = np.array([[0.0], [5.0]])
    index = NeighborIndex().fit(X)
    X += 100
    assert index.kneighbors([[5.0]], 1)[0] == 0


@pytest.mark.parametrize("n_columns", [4, 40])
def test_a_fitted_metric_works_in_the_users_units(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, n_columns)) * rng.uniform(1, 100, n_columns) + 50
    metric = PULLMS().fit(X, np.arange(20) % 2).metric_
    M, squared = metric.matrices_at(X), metric.pairwise(X) ** 2
    assert_allclose(squared[0, 1], (X[0] - X[1]) @ (M[0] + M[1]) / 2 @ (X[0] - X[1]))
    assert_allclose(squared, squared.T)
    products = metric.query_vectors(X) @ metric.candidate_vectors(X).T
    assert_allclose(-products, squared, atol=1e-9)
    assert_allclose(metric.region_weights(X * 1e9).sum(axis=1), 1)


def test_mistakes_are_named():
    X = np.eye(3)
    with pytest.raises(TypeError, match="metric_ attribute"):
        NeighborIndex("euclidean").fit(X)
    with pytest.raises(ValueError, match=r"2 features.*learned on 3"):
        NeighborIndex(Manhattan()).fit(X[:, :2])
    with pytest.raises(ValueError, match="n_neighbors is 3, but a query has only 2"):
        NeighborIndex().fit(X).kneighbors(n_neighbors=3)
    with pytest.raises(ValueError, match="A has 3 rows and B has 1"):
        Manhattan().paired(X, X[:1])


def test_check_estimator():
    check_estimator(NeighborIndex(), on_skip=None)
