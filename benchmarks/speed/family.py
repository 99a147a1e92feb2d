"""`nearkin.metric_learn` beside metric-learn, and on large inputs."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import data
from benchmarks.measure import Cost, cost, in_new_process
from benchmarks.protocol import Split
from benchmarks.speed import peers, synthetic
from benchmarks.speed.family_fits import LEARNERS, busy_seconds
from benchmarks.speed.linear import split
from benchmarks.speed.results import Report

TABLES, ROWS = ("wdbc", "digits", "satimage", "pendigits"), 400
#: How many times faster than metric-learn each must be, over all tables.
TARGETS = {
    "ITML_Supervised": 50,
    "MMC_Supervised": 20,
    "SCML_Supervised": 25,
    "MLKR": 25,
}
FAMILY_TARGET = 30
#: Points of mean error, seconds on one table, and bytes.
ERROR_MARGIN, TIME_MARGIN, MEMORY_LIMIT = 0.5, 0.01, 2e9


def _fits(python, module: str, rows: Split) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        source, destination = Path(folder, "rows.npz"), Path(folder, "fits.json")
        np.savez(source, X=rows.X, y=np.unique(rows.y, return_inverse=True)[1])
        subprocess.run(
            [python, "-m", "benchmarks.speed.family_fits", module, source, destination],
            cwd=data.ROOT,
            check=True,
        )
        return json.loads(destination.read_text())


def _error(rows: Split, fit: dict) -> float:
    """Return the 3-NN error in percent, or NaN if the fit gave no finite map."""
    components = np.array(fit.get("components", np.nan))
    if not np.isfinite(components).all():
        return np.nan
    voters = KNeighborsClassifier(3, algorithm="brute").fit(
        rows.X @ components.T, rows.y
    )
    return 100 * (1 - voters.score(rows.X_test @ components.T, rows.y_test))


def _add_totals(report: Report, name: str, runs: list, modules: list[str]) -> None:
    """Add each library's total seconds, and its mean error where both have one."""
    seconds, errors = np.hsplit(np.array(runs), 2)
    errors = errors[np.isfinite(errors).all(axis=1)]
    for module, times, wrong in zip(modules, seconds.T, errors.T, strict=True):
        what = f"all tables, {module}.{name}"
        if module != modules[0]:
            what += f", {times.sum() / seconds[:, 0].sum():.1f} times as long"
        report.add(what, times.sum(), f"{wrong.mean():.2f}")


def _expect(report: Report, name: str, runs: list, target: float | None) -> None:
    """Add the targets for `runs` of (our seconds, theirs, our error, theirs)."""
    ours, theirs, our_errors, their_errors = np.array(runs).T
    if target:
        report.expect(
            f"{name}, times faster", theirs.sum() / ours.sum(), at_least=target
        )
    report.expect(
        f"{name}, most seconds slower", (ours - theirs).max(), at_most=TIME_MARGIN
    )
    added = (our_errors - their_errors)[np.isfinite(their_errors)]
    if len(added):
        report.expect(
            f"{name}, points of error added", added.mean(), at_most=ERROR_MARGIN
        )


def metric_learn(options) -> Report:
    """Every learner against its namesake, on the same rows."""
    report = Report(f"metric-learn's learners on {ROWS} rows", "3-NN error, %")
    libraries = {"nearkin.metric_learn": sys.executable, "metric_learn": peers.python()}
    runs, n_failures = defaultdict(list), 0
    for table in TABLES:
        rows = split(table, ROWS, scaled=not options.unscaled)
        fits = [_fits(python, module, rows) for module, python in libraries.items()]
        for name in LEARNERS:
            seconds, errors = [], [_error(rows, each[name]) for each in fits]
            for module, each, error in zip(libraries, fits, errors, strict=True):
                failed = {"seconds": np.nan, "cpu_seconds": np.nan}
                spent = Cost(**each[name].get("cost", failed))
                seconds.append(busy_seconds(spent))
                quality = each[name].get("failure", f"{error:.2f}")
                report.add(f"{table}, {module}.{name}", spent, quality)
            n_failures += np.isnan(errors[0]) and not np.isnan(errors[1])
            if np.isfinite(seconds).all():
                runs[name].append([*seconds, *errors])
    for name, found in runs.items():
        _add_totals(report, name, found, list(libraries))
        _expect(report, name, found, TARGETS.get(name))
    every_run = [run for found in runs.values() for run in found]
    _add_totals(report, "*", every_run, list(libraries))
    _expect(report, "the family", every_run, FAMILY_TARGET)
    report.expect("fits that only nearkin failed", n_failures, at_most=0)
    return report


def _large_itml() -> tuple[Cost, str]:
    from nearkin.metric_learn import ITML, Constraints
    from nearkin.metric_learn.constraints import wrap_pairs

    X, y = synthetic.table(200_000, 100)
    drawn = Constraints(y).positive_negative_pairs(50_000, random_state=0)
    pairs, marks = wrap_pairs(X, drawn)
    with cost() as spent:
        model = ITML().fit(pairs, marks)
    return spent, f"{model.stop_reason_} in {model.n_iter_}"


def _large_mlkr() -> tuple[Cost, str]:
    from sklearn.datasets import make_friedman1

    from nearkin.metric_learn import MLKR

    X, y = make_friedman1(20_000, noise=1, random_state=0)
    with cost() as spent:
        model = MLKR().fit(X, y)
    return spent, f"{model.stop_reason_} in {model.n_iter_}"


def metric_learn_large(options) -> Report:
    """The two learners whose memory is quadratic in metric-learn, at their defaults."""
    report = Report("metric-learn's learners on large inputs", "steps")
    for what, work in {
        "ITML, 100,000 pairs of 100 columns": _large_itml,
        "MLKR, 20,000 rows of 10 columns": _large_mlkr,
    }.items():
        (spent, steps), peak = in_new_process(work)
        report.add(what, spent, steps)
        report.expect(f"{what}, peak GB", peak / 1e9, at_most=MEMORY_LIMIT / 1e9)
    return report
