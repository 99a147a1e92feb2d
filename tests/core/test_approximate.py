import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine

from nearkin import LMNN, PULLMH, PULLMS, MultiMetricLMNN, NeighborIndex
from nearkin._learning.graphs import neighbor_graph
from nearkin._search import approximate
from nearkin.model_selection import hide_labels

faiss = pytest.importorskip("faiss")


@pytest.fixture
def indexes(monkeypatch):
    """Count 100 rows as a large input, and list the indexes that FAISS builds."""
    built, factory = [], faiss.index_factory

    def record(*arguments):
        built.append(factory(*arguments))
        return built[-1]

    monkeypatch.setattr(approximate, "APPROXIMATE_ABOVE", 100)
    monkeypatch.setattr(approximate, "_WORTHWHILE", 1)
    monkeypatch.setattr(faiss, "index_factory", record)
    return built


def rows(kind, n=2000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 9))
    if kind == "offset":
        X += 1e9
    elif kind == "tiny":
        X *= 1e-60
    elif kind == "outlier":
        X[7] = 1e12
    elif kind == "copies":
        X = X[rng.integers(40, size=n)]
    elif kind == "constant":
        X[:] = 3
    return X


@pytest.mark.parametrize(
    "kind", ["plain", "offset", "tiny", "outlier", "copies", "constant"]
)
def test_the_graph_holds_most_true_neighbours_at_their_true_distances(kind, indexes):
    X = rows(kind)
    graph, squared = neighbor_graph(X, 10), cdist(X, X, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    assert len(indexes) == 1
    assert_allclose(
        graph.squared, np.take_along_axis(squared, graph.neighbors, 1), 1e-4
    )
    assert (np.diff(graph.squared) >= 0).all()
    assert (np.diff(np.sort(graph.neighbors)) > 0).all()
    recall = np.mean(graph.squared <= np.sort(squared)[:, 9:10] * (1 + 1e-9))
    assert recall > 0.87
    if kind == "plain":
        assert recall < 1
        assert_array_equal(neighbor_graph(X, 10).neighbors, graph.neighbors)


def test_queries_that_get_too_few_rows_are_searched_exactly(indexes, monkeypatch):
    monkeypatch.setattr(approximate, "_PROBES", (1,))
    X, queries = np.split(rows("plain"), [1800])
    _, found = approximate.euclidean_neighbors(X, queries, 300)
    assert indexes
    assert_array_equal(found[:, :5], cdist(queries, X).argsort()[:, :5])


def test_the_search_is_exact_where_cells_would_not_pay(indexes, monkeypatch):
    monkeypatch.setattr(approximate, "_WORTHWHILE", 0.05)
    X = rows("plain")
    assert_array_equal(neighbor_graph(X, 5).neighbors, cdist(X, X).argsort()[:, 1:6])


def test_small_inputs_do_not_use_faiss(indexes):
    neighbor_graph(rows("plain", 100))
    assert not indexes


def test_without_faiss_the_search_is_exact_and_warns_if_slow(indexes, monkeypatch):
    monkeypatch.setattr(approximate, "find_spec", lambda name: None)
    monkeypatch.setattr(approximate, "_SLOW_PAIRS", 10**5)
    X = rows("plain", 400)
    with pytest.warns(UserWarning, match="pip install faiss-cpu"):
        graph = neighbor_graph(X, 5)
    assert_array_equal(graph.neighbors, cdist(X, X).argsort()[:, 1:6])


@pytest.mark.parametrize("method", [PULLMS, PULLMH])
@pytest.mark.slow
def test_a_fit_on_the_approximate_graph_is_as_accurate(method, request):
    X, y = load_digits(return_X_y=True)
    few = hide_labels(y, 5, random_state=0)
    exact = method().fit(X, few).score(X, y)
    built = request.getfixturevalue("indexes")
    assert method().fit(X, few).score(X, y) > exact - 0.01
    assert built


@pytest.mark.parametrize("method", [PULLMS, LMNN, MultiMetricLMNN])
def test_exported_vectors_give_the_same_neighbours_in_faiss(method):
    X, y = load_wine(return_X_y=True)
    X, queries = X[::2] + 1e6, X[1::2] + 1e6
    metric = method().fit(X, y[::2]).metric_
    vectors = metric.candidate_vectors(X).astype(np.float32)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    products, found = index.search(metric.query_vectors(queries).astype(np.float32), 3)
    distances, expected = NeighborIndex(metric).fit(X).kneighbors(queries, 3)
    assert_array_equal(found, expected)
    assert_allclose(np.sqrt(-products), distances, rtol=1e-3)
