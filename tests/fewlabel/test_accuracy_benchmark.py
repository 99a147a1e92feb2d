import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris

from benchmarks import data, scenarios
from benchmarks.accuracy.trials import balanced_error, calibration_error

RUN = """
import pathlib, runpy, sys
from benchmarks import data
data.RESULTS = pathlib.Path(sys.argv.pop(1))
runpy.run_module("benchmarks.accuracy", run_name="__main__", alter_sys=True)
"""


@pytest.mark.slow
def test_the_command_runs_in_several_processes(tmp_path):
    X, y = load_iris(return_X_y=True)
    (tmp_path / "extra").mkdir()
    np.savez(tmp_path / "extra" / "iris.npz", X=X, y=y)
    options = ["--only", "suggest", "--draws", "1", "--jobs", "2"]
    done = subprocess.run(
        [sys.executable, "-c", RUN, tmp_path, *options],
        cwd=data.ROOT,
        env=os.environ | {"NEARKIN_DATA": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "| All data sets |" in done.stdout, done.stderr


def test_error_measures_equal_worked_examples():
    assert balanced_error(np.array([0, 0, 0, 1]), np.zeros(4)) == 0.5
    confidence = np.array([0.95, 1.0, 0.55, 0.55])
    right = np.array([True, False, True, True])
    assert calibration_error(confidence, right) == pytest.approx((0.95 + 0.9) / 4)


@pytest.mark.parametrize("scenario", scenarios.SCENARIOS)
def test_unseen_rows_are_kept_from_the_fit(scenario):
    y = np.arange(300) % 3
    split, truth = scenarios.draw(np.arange(300)[:, None], y, scenario, 0)
    assert len(split.X_test) > 0
    assert not np.isin(split.X_test, split.X).any()
    assert np.array_equal(truth, y[split.X[:, 0]])
    assert np.array_equal(split.y[split.y >= 0], truth[split.y >= 0])
