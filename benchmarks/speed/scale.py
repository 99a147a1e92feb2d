"""PULLMS and FewLabelClassifier, from 100,000 rows to a million."""

import numpy as np

import nearkin
from benchmarks import measure
from benchmarks.speed import synthetic
from benchmarks.speed.results import Report

SIZES, N_COLUMNS, N_TEST = (100_000, 1_000_000), 50, 20_000
#: How many of so many rows have a label.
LABELS = {"1,000 labels": lambda n: 1000, "1% labelled": lambda n: n // 100}


def fit(method: str, n_rows: int, n_labels: int) -> tuple[measure.Cost, np.ndarray]:
    """Return the cost of labelling a table, and which unseen rows are then wrong."""
    X, y = synthetic.table(n_rows, N_COLUMNS)
    y[n_labels:] = -1
    # Loading libraries would flatter the ratio, so a small fit does it first.
    getattr(nearkin, method)().fit(
        X[:5000], np.where(np.arange(5000) < 100, y[:5000], -1)
    )
    with measure.cost() as cost:
        model = getattr(nearkin, method)().fit(X, y)
        assert len(model.transduction_) == n_rows
    X_test, y_test = synthetic.table(N_TEST, N_COLUMNS, seed=1)
    return cost, model.predict(X_test) != y_test


def scale(options) -> Report:
    """Each fit labels every row, in a process of its own."""
    report = Report(f"Labelling a table of {N_COLUMNS} columns", "error, %")
    for method in ("PULLMS", "FewLabelClassifier"):
        for labels, count in LABELS.items():
            what = f"{method}, {labels}"
            runs = []
            for n in SIZES:
                (cost, wrong), _ = measure.in_new_process(fit, method, n, count(n))
                runs.append((cost, wrong))
                report.add(f"{what}, {n:,} rows", cost, f"{100 * wrong.mean():.2f}")
            (small, before), (large, after) = runs
            report.expect(f"{what}, growth", large.seconds / small.seconds, at_most=13)
            report.expect(f"{what}, peak GB", large.peak / 1e9, at_most=4)
            report.expect_equal_error(what, after, before)
    return report
