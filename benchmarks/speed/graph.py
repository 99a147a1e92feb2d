"""The approximate neighbour graph, through fits that learn from every row."""

import sys

import numpy as np

from benchmarks import measure
from benchmarks.speed import synthetic
from benchmarks.speed.results import Report
from benchmarks.speed.scale import N_COLUMNS, N_TEST
from nearkin import PULLMS

#: Rows, labels, and whether FAISS may be used.
RUNS = (
    (200_000, 1000, False),
    (200_000, 1000, True),
    (1_000_000, 1000, True),
    (100_000, 100_000, True),
    (1_000_000, 1_000_000, True),
)


def fit(n_rows: int, n_labels: int, faiss: bool) -> tuple[measure.Cost, np.ndarray]:
    """Return the cost of a fit, and which unseen rows are then wrong."""
    if not faiss:
        # To Python's import system, this means that the module is not installed.
        sys.modules["faiss"] = None
    X, y = synthetic.table(n_rows, N_COLUMNS)
    y[n_labels:] = -1
    with measure.cost() as cost:
        model = PULLMS(settings="fixed", max_unlabeled=None).fit(X, y)
    X_test, y_test = synthetic.table(N_TEST, N_COLUMNS, seed=1)
    return cost, model.predict(X_test) != y_test


def graph(options) -> Report:
    """With and without FAISS; a million rows are out of the exact graph's reach."""
    report = Report("PULLMS(max_unlabeled=None)", "error, %")
    costs, wrongs = [], []
    for n_rows, n_labels, faiss in RUNS:
        (cost, wrong), _ = measure.in_new_process(fit, n_rows, n_labels, faiss)
        costs.append(cost)
        wrongs.append(wrong)
        kind = "approximate" if faiss else "exact"
        name = f"{n_rows:,} rows, {n_labels:,} labels, {kind} graph"
        report.add(name, cost, f"{100 * wrong.mean():.2f}")
    report.expect_equal_error("approximating", wrongs[1], wrongs[0])
    report.expect("peak GB", max(cost.peak for cost in costs) / 1e9, at_most=4)
    return report
