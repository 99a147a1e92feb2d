"""Dask on a real cluster. One file, so that one process starts it, once."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import nearkin as library
from nearkin import PULLMS, load
from nearkin import dask as nearkin_dask
from nearkin._cluster import tasks
from nearkin._cluster.pieces import cut
from nearkin.tables import TableEncoder

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.slow]
SAMPLED = "-t kind -m PULLMS --set max_unlabeled=200"


@pytest.fixture
def on(client):
    return f"--scheduler {client.scheduler.address}"


def test_a_fit_and_its_labels_are_those_in_memory(client, nearkin, plants):
    frame = plants.to_pandas()
    expected = PULLMS(max_unlabeled=200).fit(frame.drop(columns="kind"), frame["kind"])
    table = dd.read_parquet("plants.parquet", split_row_groups=True)
    assert table.npartitions == 4
    with dask.config.set(scheduler=client):
        model = nearkin_dask.fit(PULLMS(max_unlabeled=200), table, "kind")
        result = nearkin_dask.label(model, table, "kind").compute()
    assert len(model.transduction_) == plants["kind"].count() + 200
    assert_array_equal(model.metric_.matrices, expected.metric_.matrices)
    assert list(result) == [*"abcd", "kind", "predicted_kind", "confidence"]
    assert_array_equal(result["predicted_kind"], expected.transduction_)
    confidence = expected.predict_proba(frame.drop(columns="kind")).max(axis=1)
    assert_allclose(result["confidence"], np.where(frame["kind"].isna(), confidence, 1))


@pytest.mark.parametrize("n_partitions", [1, 11])
@pytest.mark.parametrize("gap", ["minus", "nan", "na"])
def test_numbers_as_labels_however_the_table_is_cut(plants, gap, n_partitions):
    frame = plants.to_pandas()
    codes = frame["kind"].map({"fern": 0, "moss": 1, "reed": 5})
    frame["kind"] = codes.fillna(-1).astype(int) if gap == "minus" else codes
    if gap == "na":
        frame["kind"] = codes.astype("Int64")
    expected = PULLMS(max_unlabeled=90).fit(frame[[*"abcd"]], frame["kind"])
    table = dd.from_pandas(frame, npartitions=n_partitions)
    model = nearkin_dask.fit(PULLMS(max_unlabeled=90), table, "kind")
    result = nearkin_dask.label(model, table, "kind")["predicted_kind"].compute()
    assert_array_equal(result, expected.transduction_)


def test_search_matches_all_distances(client, plants):
    frame = plants.to_pandas().assign(site=["north", "south", None] * 300)
    table = dd.from_pandas(frame, npartitions=10)
    # One partition is empty, and one is shorter than the list of neighbours.
    table = table.map_partitions(lambda f: f[(f.index < 92) | (f.index >= 270)])
    frame = table.compute().reset_index(drop=True).drop(columns="kind")
    with dask.config.set(scheduler=client):
        model = nearkin_dask.fit(make_pipeline(TableEncoder(), PULLMS()), table, "kind")
        distances, rows = nearkin_dask.kneighbors(model, table, frame[:20], 4)
        labels = nearkin_dask.label(model, table)["predicted_label"].compute()
    X = model[0].transform(frame)
    every = model[-1].metric_.pairwise(X[:20], X)
    assert_array_equal(rows, every.round(9).argsort(axis=1, kind="stable")[:, :4])
    assert_allclose(distances, np.sort(every)[:, :4], atol=1e-9)
    assert_array_equal(labels, model.predict(frame))


def test_mistakes_in_python_are_named(plants):
    frame = plants.to_pandas()
    table = dd.from_pandas(frame, npartitions=2)
    model = nearkin_dask.fit(PULLMS(), table, "kind")
    with pytest.raises(TypeError, match="must be a Dask data frame"):
        nearkin_dask.fit(PULLMS(), frame, "kind")
    with pytest.raises(NotFittedError):
        nearkin_dask.label(PULLMS(), table)
    with pytest.raises(ValueError, match="lacks 'b'"):
        nearkin_dask.label(model, table.drop(columns="b"))
    with pytest.raises(ValueError, match="'confidence' already"):
        nearkin_dask.label(model, table.assign(confidence=0))
    with pytest.raises(ValueError, match="not fitted on: 'oak'"):
        nearkin_dask.label(model, table.assign(kind="oak"), "kind").compute()
    with pytest.raises(ValueError, match="the table has 900 rows"):
        nearkin_dask.kneighbors(model, table, frame[[*"abcd"]][:1], 901)
    with pytest.raises(ValueError, match="no labels"):
        nearkin_dask.fit(PULLMS(), table.assign(kind=-1), "kind")


@pytest.mark.parametrize("method", [SAMPLED, "-t kind"])
def test_label_writes_what_it_writes_in_memory(on, nearkin, method):
    assert len(cut(Path("plants.parquet"))[0]) > 2
    expected = nearkin.json(f"label plants.parquet {method} --details -o one.parquet")
    summary = nearkin.json(f"label plants.parquet {method} --details -o o.parquet {on}")
    assert_frame_equal(pl.read_parquet("o.parquet"), pl.read_parquet("one.parquet"))
    for name in ("n_rows", "n_given", "n_uncertain", "unfamiliar_rows", "warnings"):
        assert summary[name] == expected[name]
    for entry, wanted in zip(summary["classes"], expected["classes"], strict=True):
        assert entry == pytest.approx(wanted, abs=2e-4)


@pytest.mark.parametrize("method", ["FewLabelClassifier", "PULLMS"])
def test_every_front_end_agrees_on_a_table_with_blank_rows(on, nearkin, method):
    X, truth = load_wine(return_X_y=True, as_frame=True)
    X.iloc[5, 1:], X.iloc[70, :], X.iloc[150, :3] = np.nan, np.nan, np.nan
    y = pd.Series(np.array([*"abc"])[truth], name="kind").where(X.index % 9 == 0)
    frame = X.assign(kind=y)
    frame.to_parquet("wine.parquet", index=False)
    added = ["predicted_kind", "confidence", "unfamiliar"]

    def pipeline():
        return make_pipeline(TableEncoder(), getattr(library, method)())

    line = f"label wine.parquet -t kind -m {method} --details"
    nearkin.run(f"{line} -o one.parquet")
    nearkin.run(f"{line} -o many.parquet {on}")
    table = dd.from_pandas(frame, npartitions=3)
    model = nearkin_dask.fit(pipeline(), table, "kind")
    lazy = nearkin_dask.label(model, table, "kind", details=True)
    job = library.Labelling(frame, "kind", model=pipeline()[-1])
    expected = pl.read_parquet("one.parquet")[added]
    for result in (
        pl.read_parquet("many.parquet"),
        pl.from_pandas(lazy.compute()),
        job.output(details=True).frame,
    ):
        assert_frame_equal(result[added], expected, abs_tol=1e-4)
    assert expected[[5, 70], 1:].rows() == [(0.3333, True)] * 2

    plain, predicted = pipeline().fit(X, y), y.isna().to_numpy()
    assert_array_equal(plain[-1].transduction_, expected["predicted_kind"])
    confidence = plain.predict_proba(X).max(axis=1)[predicted]
    assert_allclose(confidence, expected["confidence"].filter(predicted), atol=1e-4)


def test_fit_and_predict_on_a_folder(on, nearkin, plants):
    # Ten sorts before two as text, and the folders' names are a column.
    for year, rows in ((2, plants[:500]), (10, plants[500:])):
        Path(f"plants/year={year}").mkdir(parents=True)
        rows.write_parquet(f"plants/year={year}/0.parquet")
    Path("plants/_SUCCESS").touch()
    nearkin.run(f"fit plants {SAMPLED} --ignore year -o m {on}")
    nearkin.run(f"fit plants.parquet {SAMPLED} -o expected")
    matrices = [load(name)[-1].metric_.matrices for name in ("m", "expected")]
    assert_array_equal(*matrices)
    for _ in range(2):  # The second run replaces the first one's folder.
        printed = nearkin.run(f"predict m plants -o o.parquet {on}").stdout
    assert "Predicted 900 rows" in printed
    written = pl.read_parquet("o.parquet")
    assert written["year"].to_list() == ["2"] * 500 + ["10"] * 400
    assert_array_equal(written["predicted_kind"], load("m").predict(plants))


@pytest.mark.parametrize("whose", ["--row 702 --row 4 --row 702", "--query new.csv"])
def test_neighbors_lists_what_it_lists_in_memory(on, nearkin, plants, whose):
    plants[::100].write_csv("new.csv")
    line = f"neighbors plants.parquet {SAMPLED} {whose} -n 7"
    nearkin.run(f"{line} -o one.parquet")
    nearkin.run(f"{line} -o many.parquet {on}")
    assert_frame_equal(pl.read_parquet("many.parquet"), pl.read_parquet("one.parquet"))


def test_a_workers_warning_comes_once_and_its_error_writes_nothing(on, nearkin, plants):
    nearkin.run(f"fit plants.parquet {SAMPLED} -o m")
    text = pl.col("a").cast(pl.String)
    for name, bad in (
        ("few", pl.row_index() % 70 == 0),
        ("most", pl.row_index() > 450),
    ):
        cells = pl.when(bad).then(pl.lit("lost")).otherwise(text).alias("a")
        plants.with_columns(cells).write_parquet(f"{name}.parquet")
    (warning,) = nearkin.json(f"predict m few.parquet -o o.parquet {on}")["warnings"]
    assert warning.startswith("Rows 1 to ")
    assert "other parts: Column 'a' has" in warning
    before = sorted(Path().rglob("*"))
    assert "should hold numbers" in nearkin.error(
        f"predict m most.parquet -o o.parquet {on}"
    )
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("label plants.parquet -t kind -o o.csv", "Name it o.parquet"),
        ("label plants.parquet -t kin -o o.parquet", "Did you mean 'kind'"),
        ("label plants.parquet -t a -o o.parquet", "looks like a measurement"),
        ("label plants.parquet -t kind -o mine.parquet", "holds notes.txt"),
        ("label plants.parquet -t kind -o o.parquet --header-row 0", "not apply"),
        ("label mine.parquet -t kind -o mine.parquet/o.parquet", "inside the other"),
        ("label mine.parquet -t kind -o o.parquet", "notes.txt: --scheduler reads"),
        ("label mixed -t kind -o o.parquet", "differ in their columns: 'a'"),
        ("neighbors plants.parquet -t kind", "give --row or --query"),
        ("neighbors plants.parquet -t kind --row 901", "from 1 to 900"),
    ],
)
def test_mistakes_on_the_command_line_are_named(on, nearkin, plants, line, message):
    for name in ("mine.parquet", "mixed"):
        Path(name).mkdir()
    Path("mine.parquet/notes.txt").write_text("a,b\n1,2\n" * 9)
    plants.write_parquet("mixed/0.parquet")
    plants.drop("a").write_parquet("mixed/1.parquet")
    assert message in nearkin.error(f"{line} {on}")
    assert Path("mine.parquet/notes.txt").exists()


def test_a_folder_needs_a_scheduler(nearkin):
    assert "--scheduler" in nearkin.run("label . -t kind -o o.parquet", 2).stderr


def test_a_scheduler_that_does_not_answer(nearkin):
    with (
        socket.socket() as silent,
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
    ):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        line = f"label plants.parquet -t kind -o o.parquet --scheduler {address}"
        assert "No Dask scheduler answers" in nearkin.error(line)


def test_without_dask_the_extra_is_named(nearkin, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    line = "label plants.parquet -t kind -o o.parquet --scheduler local"
    assert "dask extra" in nearkin.error(line)


def test_a_worker_killed_while_writing_changes_nothing(on, nearkin, monkeypatch):
    victim, label = Path("victim").resolve(), tasks.label

    def label_or_die(piece, model, path, *others):
        if path.name == "part-00000002.parquet" and not victim.exists():
            victim.write_text(str(os.getpid()))
            path.with_name(".nearkin-half-written.tmp").write_bytes(b"PAR1")
            os.kill(os.getpid(), 9)
        return label(piece, model, path, *others)

    monkeypatch.setattr(tasks, "label", label_or_die)
    nearkin.run(f"label plants.parquet {SAMPLED} -o o.parquet {on}")
    nearkin.run(f"label plants.parquet {SAMPLED} -o one.parquet")
    assert int(victim.read_text()) != os.getpid()
    assert_frame_equal(pl.read_parquet("o.parquet"), pl.read_parquet("one.parquet"))
    assert not list(Path().rglob(".*"))


def test_a_local_cluster_starts_and_stops_quietly(nearkin):
    # A run of over ten seconds prints its progress, and a busy machine takes so long.
    code = """if True:
        import runpy
        from nearkin._cli import session
        session.QUIET_SECONDS = float("inf")
        runpy.run_module("nearkin", run_name="__main__", alter_sys=True)"""
    line = "label plants.parquet -t kind -o o.parquet --scheduler local"
    result = subprocess.run(
        [sys.executable, "-c", code, *line.split()],
        capture_output=True,
        text=True,
        # One worker is enough, however many cores there are.
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"},
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert pl.read_parquet("o.parquet")["predicted_kind"].count() == 900


def test_importing_the_package_loads_no_optional_library():
    code = """if True:
        import sys, nearkin
        nearkin.PULLMS().fit([[0], [1], [2], [3]], [0, -1, -1, 1])
        optional = {"dask", "distributed", "faiss"} & set(sys.modules)
        assert not optional, optional"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_counter_is_left_out_as_it_is_in_memory(nearkin, on, plants, shuffled):
    counter = pl.Series("n", np.arange(len(plants)) * 30)
    counter = counter.shuffle(0) if shuffled else counter
    plants.with_columns(counter).write_parquet("plants.parquet")
    line = f"label plants.parquet {SAMPLED} -o out.parquet"
    in_memory = nearkin.json(line)["columns"]
    assert in_memory["n"] == "identifier"
    assert nearkin.json(f"{line} {on}")["columns"] == in_memory
    Path("out.parquet", ".DS_Store").touch()
    nearkin.run(f"{line} {on}")


@pytest.mark.parametrize("encode", [False, True])
def test_columns_may_be_named_by_numbers(plants, encode):
    frame = plants.select("kind", *"abcd").to_pandas().set_axis(range(5), axis=1)
    model = make_pipeline(*[TableEncoder()] * encode, PULLMS())
    table = dd.from_pandas(frame, npartitions=3)
    result = nearkin_dask.label(nearkin_dask.fit(model, table, 0), table, 0).compute()
    assert_array_equal(result["predicted_0"], model[-1].transduction_)


@pytest.mark.parametrize("key", ["", "--key id"])
def test_a_table_is_labelled_from_files_and_certified(nearkin, on, monkeypatch, key):
    monkeypatch.setattr("nearkin._cluster.answers._POOL_ROWS", 300)
    rng = np.random.default_rng(0)
    truth = np.array(["a", "b"])[codes := rng.integers(2, size=1000)]
    X = rng.normal(size=(1000, 2)) + 6 * codes[:, None]
    table = pl.DataFrame(X, ["x", "y"]).with_columns(
        id=pl.format("n{}", pl.row_index())
    )
    table.write_parquet("t.parquet", row_group_size=250)
    options = f"t.parquet {SAMPLED} {on} {key}"

    def answer(path):
        lines = pl.read_csv(path)
        lines.with_columns(kind=truth[lines["row"] - 1]).write_csv(path)

    nearkin.run(f"suggest {options} -n 8 -o next.csv")
    answer("next.csv")
    nearkin.run(f"audit {options} --labels next.csv -n 60 -o check.csv")
    answer("check.csv")
    line = f"label {options} --labels next.csv --audit check.csv --accept 0.9"
    line += " -o out.parquet"
    summary, out = nearkin.json(line), pl.read_parquet("out.parquet")
    assert (summary["n_given"], summary["warnings"], out["kind"].count()) == (
        68,
        [],
        68,
    )
    assert out["predicted_kind"].to_list() == truth.tolist()
    assert summary["audit"]["n_accepted"] == out["accepted"].sum() - 8 > 950
    for size in summary["audit"]["counts"]:
        assert size["low"] <= (truth == size["label"]).sum() <= size["high"]

    out[:1].write_parquet("out.parquet/part-00000000.parquet")
    assert "kept as out.kept-1.parquet" in nearkin.json(line)["warnings"][0]
