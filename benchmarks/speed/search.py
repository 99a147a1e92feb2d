"""Exact search under a glued metric, and the same search in FAISS."""

from functools import partial

import numpy as np

from benchmarks import measure
from benchmarks.speed import synthetic
from benchmarks.speed.results import Report

N_ROWS, N_COLUMNS, N_QUERIES, N_NEIGHBORS = 100_000, 64, 10_000, 10
#: Queries whose answers are checked against all distances.
N_CHECKED = 200


def _nearkin(metric, X):
    from nearkin import NeighborIndex

    index = NeighborIndex(metric).fit(X)
    return lambda queries: index.kneighbors(queries, N_NEIGHBORS)[1]


def _scikit_learn(metric, X):
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(algorithm="brute").fit(X)
    return lambda queries: index.kneighbors(queries, N_NEIGHBORS)[1]


def _faiss(metric, X, cells=0):
    import faiss

    vectors = metric.candidate_vectors(X).astype(np.float32)
    kind = f"IVF{cells},Flat" if cells and len(X) > 40 * cells else "Flat"
    index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    if kind != "Flat":
        index.train(vectors)
        index.nprobe = cells // 8
    index.add(vectors)
    return lambda queries: index.search(
        metric.query_vectors(queries).astype(np.float32), N_NEIGHBORS
    )[1]


def recall(found: np.ndarray, true: np.ndarray) -> float:
    """Return the share of each row's true neighbours that were found."""
    return float((found[:, :, None] == true[:, None]).any(axis=1).mean())


def _run(build, metric):
    """Return the cost of indexing, the median cost of searching, and some answers."""
    X = synthetic.table(N_ROWS, N_COLUMNS)[0]
    queries = synthetic.table(N_QUERIES, N_COLUMNS, seed=1)[0]
    build(metric, X[:100])
    with measure.cost() as indexing:
        find = build(metric, X)
    costs = []
    for _ in range(3):
        with measure.cost() as cost:
            found = find(queries)
        costs.append(cost)
    median = sorted(costs, key=lambda one: one.seconds)[1]
    median.peak, median.added = cost.peak, cost.peak - indexing.peak
    return indexing, median, found[:N_CHECKED]


def search(options) -> Report:
    """A fitted metric of ten regions, against scikit-learn's Euclidean search."""
    from scipy.spatial.distance import cdist

    from nearkin import PULLMS

    X, y = synthetic.table(N_ROWS, N_COLUMNS)
    queries = synthetic.table(N_CHECKED, N_COLUMNS, seed=1)[0]
    metric = PULLMS(settings="fixed").fit(X[:2000], y[:2000]).metric_
    glued, plain = (
        distances(queries, X).argsort(axis=1)[:, :N_NEIGHBORS]
        for distances in (metric.pairwise, cdist)
    )
    report = Report(
        f"{N_QUERIES:,} queries for {N_NEIGHBORS} of {N_ROWS:,} x {N_COLUMNS} rows",
        "recall",
    )
    seconds, recalls = [], []
    for name, build, true in (
        ("nearkin, glued", _nearkin, glued),
        ("scikit-learn, Euclidean", _scikit_learn, plain),
        ("FAISS flat index, glued", _faiss, glued),
        ("FAISS, 32 of 256 cells, glued", partial(_faiss, cells=256), glued),
    ):
        (indexing, cost, found), _ = measure.in_new_process(_run, build, metric)
        seconds.append(cost.seconds)
        recalls.append(recall(found, true))
        report.add(f"{name}: index", indexing, "")
        report.add(f"{name}: search", cost, f"{recalls[-1]:.4f}")
    report.expect(
        "our share of scikit-learn's time", seconds[0] / seconds[1], at_most=1
    )
    report.expect("our recall", recalls[0], at_least=1)
    return report
