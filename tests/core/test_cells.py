"""Searches that rule out whole cells of a local metric's candidates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import parts
from nearkin._search import cells, exact
from tests import oracles

SEEDS, SIDES = st.integers(0, 10**6), st.sampled_from(["both", "query", "candidate"])


@pytest.fixture(autouse=True, scope="module")
def cells_for_small_searches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "_MIN_CELL", 1)
        patch.setattr(exact, "_COMPILE_ABOVE", 0)
        patch.setattr(exact, "_CELL_ROWS", 10)
        patch.setattr(exact, "_TILE_ROWS", 4)
        patch.setattr(exact, "_TILE_COLUMNS", 9)
        yield


def clusters(seed, side="both", bandwidth=1.0, unit=1.0, shift=0.0):
    """Return a metric, candidates in all of its regions but one, and queries in all."""
    rng = np.random.default_rng(seed)
    centers = 4 * rng.normal(size=(5, 3))
    X = centers[np.arange(80) % 4] + rng.normal(size=(80, 3))
    queries = centers[np.arange(25) % 5] + 1.5 * rng.normal(size=(25, 3))
    partition = parts.CenterPartition(unit * centers + shift, unit * bandwidth)
    metric = parts.LocalMetric(partition, oracles.random_matrices(rng, 5, 3), side)
    return metric, unit * X + shift, unit * queries + shift


def brute_force(metric, queries, X):
    return np.array([metric.paired([q] * len(X), X) for q in queries]) ** 2


@given(
    SEEDS,
    SIDES,
    st.sampled_from([0, 1, 4, 20]),
    st.sampled_from([(1, 0), (1, 1e9), (1e-30, 0), (1e30, 0)]),
    st.integers(1, 30),
)
def test_bounds_hold_and_the_search_equals_brute_force(seed, side, width, scale, k):
    metric, X, queries = clusters(seed, side, width, *scale)
    searcher, brute = exact.Searcher(metric, X), brute_force(metric, queries, X)
    grouped = searcher.bounds.cells
    lower = grouped.locate(searcher.bounds.points(queries))[1]
    for bound, part in zip(lower.T, grouped.parts, strict=True):
        assert (bound <= brute[:, grouped.order[part]].min(axis=1)).all()
    squared, rows = searcher.nearest(queries, k)
    assert_array_equal(rows, brute.argsort(axis=1)[:, :k])
    assert_allclose(squared, np.sort(brute, axis=1)[:, :k])


@given(SEEDS, SIDES)
def test_ties_go_to_the_earlier_row_in_whichever_cell(seed, side):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(90, 2)).astype(float)
    partition = parts.CenterPartition(3 * rng.random((4, 2)), 0.0)
    metric = parts.LocalMetric(partition, np.tile(np.eye(2), (4, 1, 1)), side)
    brute = np.square(X[:, None] - X).sum(axis=2) + np.diag([np.inf] * len(X))
    rows = exact.Searcher(metric, X).nearest(None, 8)[1]
    assert_array_equal(rows, brute.argsort(axis=1, kind="stable")[:, :8])


def test_most_pairs_of_distant_clusters_are_never_multiplied(monkeypatch):
    metric, X, _ = clusters(0)
    searcher, sizes = exact.Searcher(metric, X), []
    tile = searcher.bounds.tile

    def counted(probes, columns):
        sizes.append((values := tile(probes, columns)).size)
        return values

    monkeypatch.setattr(searcher.bounds, "tile", counted)
    assert_array_equal(searcher.nearest(X, 1)[1][:, 0], np.arange(len(X)))
    assert 0 < sum(sizes) < 0.6 * len(X) ** 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("diagonal", [[1, 1, 0], [1, 1, 1e-20], [0, 0, 0]])
def test_a_singular_matrix_is_searched_without_cells(diagonal):
    metric, X, queries = clusters(0)
    metric.matrices[1] = np.diag(diagonal)
    searcher = exact.Searcher(metric, X)
    assert searcher.bounds.cells is None
    nearest = brute_force(metric, queries, X).min(axis=1)
    assert_allclose(searcher.nearest(queries, 1)[0][:, 0], nearest)
