"""ONJKL beside a grid search over SVC, and single fits beside SVC's."""

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks import data, measure
from benchmarks.kernels import MAX_ROWS, TIME_SHARE, grid_search, split, timed_fit
from benchmarks.speed.results import Report
from nearkin import ONJKL, ONKL

#: The tables of two classes on which the tuning is compared.
TABLES = (
    *("breast_wisconsin", "colon", "german", "heart", "ionosphere", "magic"),
    *("parkinsons", "pima", "sonar", "spambase", "wdbc"),
)
N_DRAWS, ONE_FIT_ROWS = 2, 2000


def _tuning(report: Report) -> None:
    """Train each method on half of each table; the figures are means over draws."""
    names, results = ("ONJKL", "grid search"), []
    for table in TABLES:
        X, y = data.load(table)
        draws = np.empty((N_DRAWS, len(names), 2))
        for seed in range(N_DRAWS):
            train, test, known, truth = split(X, y, min(len(y) // 2, MAX_ROWS), seed)
            for place, model in enumerate((ONJKL(), grid_search(X.shape[1]))):
                fitted, seconds = timed_fit(model, train, known)
                draws[seed, place] = seconds, 100 * fitted.score(test, truth)
        results.append(draws.mean(axis=0))
        for name, (seconds, accuracy) in zip(names, results[-1], strict=True):
            report.add(f"{table}, {name}", seconds, f"{accuracy:.2f}")
    ours, theirs = np.mean(results, axis=0)
    for name, (seconds, accuracy) in zip(names, (ours, theirs), strict=True):
        report.add(f"mean of {len(TABLES)} tables, {name}", seconds, f"{accuracy:.2f}")
    report.expect("ONJKL's share of the time", ours[0] / theirs[0], at_most=TIME_SHARE)
    report.expect("ONJKL, points of accuracy lost", theirs[1] - ours[1], at_most=0)


def _one_fit(report: Report, table: str) -> None:
    X, y = data.load(table)
    X, _, y, _ = split(scale(X), y, ONE_FIT_ROWS, 0)
    ours, theirs = measure.race(lambda: ONKL().fit(X, y), lambda: SVC().fit(X, y))
    what = f"{table}, {ONE_FIT_ROWS:,} rows"
    report.add(f"{what}, ONKL", ours, "")
    report.add(f"{what}, SVC", theirs, "")
    report.expect(f"{what}, ONKL, times SVC's time", ours / theirs, at_most=1.5)


def _fit_all_of_magic(model) -> measure.Cost:
    X, y = data.load("magic")
    clone(model).fit(X[::100], y[::100])
    with measure.cost() as cost:
        model.fit(scale(X), y)
    return cost


def kernels(options) -> Report:
    """`benchmarks.kernels` has more draws, and so the finer accuracies."""
    report = Report("Learned kernels", "accuracy, %")
    ONJKL().fit(np.eye(6), [0, 1] * 3)  # This loads the compiled solver.
    _tuning(report)
    for table in ("magic", "spambase"):
        _one_fit(report, table)
    for model in (ONKL(), ONJKL(), SVC()):
        what = f"all of magic, {type(model).__name__}"
        cost, peak = measure.in_new_process(_fit_all_of_magic, model)
        report.add(what, cost, "")
        if not isinstance(model, SVC):
            report.expect(f"{what}, peak GB", peak / 1e9, at_most=2)
    return report
