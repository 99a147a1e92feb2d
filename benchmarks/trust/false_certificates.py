"""Finish tables that are just past the limit, and count the false certificates.

The model is sure of every row and never learns. Some wrong rows are skipped, some
answers are slips that are corrected later, and the work is stopped and resumed: from
its files in a tenth of the runs, which is slower, and otherwise from memory.
"""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import stats
from sklearn.base import BaseEstimator

from benchmarks.trust.finish import Peer
from nearkin import Labelling

N_ROWS, N_GIVEN, ACCURACY = 260, 60, 0.9
SKIPPED, SLIPS, STOPS = 0.3, 0.02, 0.15


class Stubborn(BaseEstimator):
    """Goes by the sign of the first column."""

    classes_ = np.array(["a", "b"])

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0).astype(int)]

    def predict_proba(self, X):
        return np.where((X[:, :1] > 0) == [False, True], 0.995, 0.005)


class Stopped(Exception):
    """Someone has gone home."""


def is_false(seed, path):
    """Return whether a run ends with a certificate that does not hold.

    With a `path`, the work resumes from its files, and slips are corrected there.
    """
    rng = np.random.default_rng(seed)
    x = rng.normal(size=N_ROWS)
    truth, other = np.where(x > 0, "b", "a"), np.where(x > 0, "a", "b")
    # The errors that a check meets are mended, so a few more are just past it too.
    n_errors = round(N_ROWS * (1 - ACCURACY)) + 1 + rng.integers(4)
    wrong = rng.choice(np.arange(N_GIVEN, N_ROWS), n_errors, replace=False)
    truth[wrong], other[wrong] = other[wrong], truth[wrong]
    skipped = set(wrong[rng.random(n_errors) < SKIPPED].tolist())
    given = [*truth[:N_GIVEN], *[None] * (N_ROWS - N_GIVEN)]
    table, slips = pl.DataFrame({"x": x, "kind": given}), []

    def ask(frame):
        if rng.random() < STOPS:
            raise Stopped
        rows = (frame["row"] - 1).to_list()
        slips.extend(row for row in rows if row not in skipped and rng.random() < SLIPS)
        return [
            None if r in skipped else (other if r in slips else truth)[r] for r in rows
        ]

    job = None
    while True:
        if job is None or path:
            job = Labelling(
                table, "kind", model=Peer(Stubborn()), save=path, random_state=seed
            )
        with suppress(Stopped):
            verdict = job.finish(ask, ACCURACY, save=path)
            if not slips:
                n_wrong = (job.predictions().labels != truth).sum()
                return verdict.certified and n_wrong > verdict.most_wrong
        if slips and path:
            lines = pl.read_csv(path)
            lines.with_columns(kind=truth[lines["row"] - 1]).write_csv(path)
        elif slips:
            job.set_labels({row + 1: truth[row] for row in slips})
        slips.clear()


def run(n_runs):
    n_false = 0
    for seed in range(n_runs):
        with TemporaryDirectory() as folder:
            n_false += is_false(seed, seed % 10 == 0 and Path(folder, "labels.csv"))
    low, high = stats.binomtest(int(n_false), n_runs).proportion_ci()
    share = f"{n_false / n_runs:.1%} ({low:.1%} to {high:.1%})"
    print(f"{n_false} of {n_runs:,} are false: {share}.")
