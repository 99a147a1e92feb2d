"""The command that reproduces the paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import data, protocol
from benchmarks.reproduce import diagnosis, tables
from benchmarks.reproduce.__main__ import main
from benchmarks.reproduce.errors import Bench
from benchmarks.reproduce.methods import FINER, GRIDS, ROWS, build
from benchmarks.reproduce.published import ERRORS, METHODS
from benchmarks.reproduce.store import Store

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(autouse=True)
def empty_data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "DATA", tmp_path / "data")


def test_the_copied_errors_give_the_papers_own_ranks():
    means = np.array([[ERRORS[name, m][0] for name in data.UCI] for m in METHODS])
    # The paper prints 8.83 for Euclidean and 7.67 for CMML, against its own errors.
    printed = [8.67, 7.33, 4.00, 4.33, 4.50, 4.17, 7.83, 2.50, 1.67]
    assert_allclose(tables.average_ranks(means), printed, atol=0.005)


def test_every_searched_setting_exists():
    for row in ROWS:
        assert set(GRIDS[row]) <= set(build(row).get_params())
    assert set(FINER) <= set(build("PULLMS").get_params())


def test_the_store_survives_an_interrupted_write(tmp_path):
    store = Store(tmp_path)
    assert store.get(["a", {"b": 1}], lambda: 0.5) == 0.5
    with store.path.open("a") as file:
        file.write('["half a li')
    assert Store(tmp_path).get(["a", {"b": 2}], lambda: 7) == 7
    assert Store(tmp_path).get(["a", {"b": 1}], pytest.fail) == 0.5
    assert Store(tmp_path).get(["a", {"b": 2}], pytest.fail) == 7


def test_several_processes_share_a_store(tmp_path):
    store = Store(tmp_path, n_jobs=2)
    squares = store.map(lambda n: store.get(n, lambda: n * n), zip(range(50)))
    assert squares == [n * n for n in range(50)]
    assert [store.get(n, pytest.fail) for n in range(50)] == squares


def test_the_baseline_is_euclidean_1nn(tmp_path):
    X, y = data.load("wine")
    expected = [
        100 * protocol.draw("wine", X, y, s).euclidean_error() for s in range(3)
    ]
    assert_allclose(Bench(Store(tmp_path)).errors("wine", "Euclidean", {}, 3), expected)


def test_a_second_run_fits_nothing(tmp_path, capsys, monkeypatch):
    words = ["--quick", "--only", "defaults", "tuned", "--data", "iris", "--jobs=1"]
    main([*words, "--results", str(tmp_path)])
    first = capsys.readouterr().out
    assert "ON THE TEST LABELS" in first
    assert "*4.64 (2.42)*" in first
    monkeypatch.setattr(protocol.Split, "error", pytest.fail)
    main([*words, "--results", str(tmp_path)])
    assert capsys.readouterr().out == first


def test_error_auc_and_f1():
    class Fixed:
        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            return np.column_stack([1 - X[:, 0], X[:, 0]])

    # Every row is called positive, but the positive ones more surely.
    y = np.repeat([0, 1], [11, 13])
    scores = diagnosis.scores(Fixed(), 0.6 + 0.3 * y[:, None], y, 0)
    assert_allclose(scores, [25, 1, (0 + 6 / 7) / 2])


def test_table_4_on_a_file(tmp_path, capsys):
    rng = np.random.default_rng(0)
    rows = [f"{rng.normal(9 * (i % 2)):.2f},{'ab'[i % 2]}" for i in range(30)]
    path = tmp_path / "scans.csv"
    words = ["--quick", "--table", str(path), "--results", str(tmp_path), "--jobs=1"]
    path.write_text("\n".join(["size,group", *rows, "4.5,"]))
    main([*words, "--target", "group"])
    assert "| PULLMS | 0.00 (0.00) | 1.000 | 1.000 |" in capsys.readouterr().out
    path.write_text("\n".join(["size,group", *rows[:20]]))
    for extra, message in [([], "--target"), (["--target", "group"], "class a has 10")]:
        with pytest.raises(SystemExit):
            main([*words, *extra])
        assert message in capsys.readouterr().err.splitlines()[-1]
