"""LMNN and NCA beside metric-learn, PyLMNN and scikit-learn."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from benchmarks.measure import Cost
from benchmarks.protocol import Split
from benchmarks.speed import peers
from benchmarks.speed.results import Report

#: Rows to train on. `usps` and `satimage` come with their test rows last.
TRAINING_ROWS = {"usps": 7291, "satimage": 4435, "letter": 14_000}
#: How many times faster than each peer LMNN must be.
LMNN_TARGETS = {"PyLMNN": 13, "metric-learn": 30}
#: Seconds for a peer. metric-learn can finish only the smallest set in five minutes.
LIMITS = {"usps": 100, "satimage": 300, "letter": 60}
#: Close to the published objective, and solved to the end.
CONVERGED = {"anchor_weight": 0, "smoothing": 0.05, "tol": 1e-6}
NCA_ROWS, NCA_TARGET = 5000, 15


@dataclass(frozen=True)
class Fit:
    cost: Cost
    finished: bool
    #: Which test rows are wrong. None if the fit was cut short before it had a map.
    wrong: np.ndarray | None

    @property
    def error(self) -> float:
        return np.nan if self.wrong is None else 100 * self.wrong.mean()


def split(name: str, n_rows: int | None = None, *, scaled: bool = True) -> Split:
    """Return a data set's split, with standardised columns if `scaled`."""
    X, y = data.load(name)
    order = np.arange(len(y))
    if name == "letter" or n_rows:
        order = np.random.default_rng(0).permutation(order)
    train, test = np.split(order, [n_rows or TRAINING_ROWS[name]])
    if scaled:
        X = StandardScaler().fit(X[train]).transform(X)
    return Split(X[train], y[train], X[test], y[test])


def _wrong(rows: Split, components: np.ndarray) -> np.ndarray:
    voters = KNeighborsClassifier(3, weights="distance", algorithm="brute")
    voters.fit(rows.X @ components.T, rows.y)
    return voters.predict(rows.X_test @ components.T) != rows.y_test


def fit(learner: str, rows: Split, limit: float = 0, **settings) -> Fit:
    """Fit in a new process, for at most `limit` seconds, and score the map by 3-NN."""
    python = peers.python() if learner in LMNN_TARGETS else sys.executable
    with tempfile.TemporaryDirectory() as folder:
        source, destination = Path(folder, "rows.npz"), Path(folder, "fit.json")
        np.savez(source, X=rows.X, y=rows.y)
        arguments = [learner, source, destination, str(limit), json.dumps(settings)]
        subprocess.run(
            [python, "-m", "benchmarks.speed.learners", *arguments],
            cwd=data.ROOT,
            check=True,
        )
        result = json.loads(destination.read_text())
    components = result["components"]
    wrong = None if components is None else _wrong(rows, np.array(components))
    return Fit(Cost(**result["cost"]), result["finished"], wrong)


def _ours(learner: str, rows: Split, scaled: bool, **settings) -> Fit:
    """Return the median of three fits."""
    fits = [fit(learner, rows, standardize=scaled, **settings) for _ in range(3)]
    return sorted(fits, key=lambda one: one.cost.seconds)[1]


def _compare(report: Report, what: str, ours: Fit, peer: Fit, target: float) -> None:
    cut = "" if peer.finished else ", cut short"
    report.add(what + cut, peer.cost, f"{peer.error:.2f}")
    report.expect(
        f"{what}, times slower",
        peer.cost.seconds / ours.cost.seconds,
        at_least=target,
        lower_bound=not peer.finished,
    )


def lmnn(options) -> Report:
    """LMNN against both peers, on the same rows."""
    report, scaled = Report("LMNN", "3-NN error, %"), not options.unscaled
    for name in TRAINING_ROWS:
        rows = split(name, scaled=scaled)
        ours = _ours("nearkin LMNN", rows, scaled)
        report.add(f"{name}, nearkin", ours.cost, f"{ours.error:.2f}")
        full = fit("nearkin LMNN", rows, standardize=scaled, **CONVERGED)
        report.add(f"{name}, nearkin, converged", full.cost, f"{full.error:.2f}")
        for peer, target in LMNN_TARGETS.items():
            # A limit that is too short would prove nothing.
            limit = max(options.limit or LIMITS[name], 1.2 * target * ours.cost.seconds)
            what, theirs = f"{name}, {peer}", fit(peer, rows, limit)
            _compare(report, what, ours, theirs, target)
            if theirs.wrong is not None:
                report.expect_equal_error(what, ours.wrong, theirs.wrong)
    return report


def nca(options) -> Report:
    """NCA against scikit-learn's, on the same rows."""
    report = Report(f"NCA on {NCA_ROWS:,} rows", "3-NN error, %")
    scaled = not options.unscaled
    for name in TRAINING_ROWS:
        rows = split(name, NCA_ROWS, scaled=scaled)
        ours = _ours("nearkin NCA", rows, scaled)
        report.add(f"{name}, nearkin", ours.cost, f"{ours.error:.2f}")
        peer = fit("scikit-learn NCA", rows)
        _compare(report, f"{name}, scikit-learn", ours, peer, NCA_TARGET)
        report.expect_equal_error(name, ours.wrong, peer.wrong)
        share = ours.cost.added / peer.cost.added
        report.expect(f"{name}, our share of its added memory", share, at_most=0.1)
    return report
