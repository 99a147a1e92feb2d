"""What PULLMS costs, beside the neighbour graph that any such method needs."""

import numpy as np
from sklearn.neighbors import kneighbors_graph

from benchmarks import data, measure
from benchmarks.speed.results import Report
from nearkin import PULLMS


def _partly_labeled(name: str, share: float):
    X, truth = data.load(name)
    known = np.random.default_rng(0).random(len(truth)) < share
    return X, np.where(known, truth, -1), truth


def _error(model, y, truth) -> str:
    return f"{100 * np.mean((model.transduction_ != truth)[y < 0]):.2f}"


def _fit_wide() -> tuple[measure.Cost, str]:
    X, y, truth = _partly_labeled("coil20", 0.3)
    with measure.cost() as cost:
        model = PULLMS().fit(X, y)
    return cost, _error(model, y, truth)


def glued(options) -> Report:
    """Each fit labels every row; the times on ``usps`` are medians of five."""
    report = Report("Fitting PULLMS", "error, %")
    X, y, truth = _partly_labeled("usps", 0.1)
    chosen, fixed = PULLMS(), PULLMS(settings="fixed")
    graph, *fits = measure.race(
        lambda: kneighbors_graph(X, 10),
        lambda: chosen.fit(X, y),
        lambda: fixed.fit(X, y),
    )
    report.add("usps, scikit-learn's 10-neighbour graph", graph, "")
    for model, seconds, limit in zip((chosen, fixed), fits, (3.5, 3), strict=True):
        what = f"usps, {model.settings} settings"
        report.add(what, seconds, _error(model, y, truth))
        report.expect(f"{what}, times the graph", seconds / graph, at_most=limit)
    report.add("coil20, 16,384 columns", *measure.in_new_process(_fit_wide)[0])
    return report
