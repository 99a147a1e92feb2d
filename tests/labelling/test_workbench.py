"""Labelling row by row: what is offered, what can be changed, and what is refused."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._labelling import refitting
from tests.labelling.rows import OWN, labels_of, species
from tests.media.samples import messages
from tests.tables.samples import HEADER, SPECIES, birds, write_csv


def test_from_no_labels_to_the_result_that_the_file_of_labels_gives(tmp_path):
    table = write_csv(tmp_path / "birds.csv", [HEADER, *birds(60, 0)])
    before, offered = table.read_bytes(), []
    with Labelling(table, "species").workbench() as bench:
        for _ in range(6):
            offered.append(row := bench.next_row())
            bench.label(row, species(row))
        frame = bench.result().output().frame
    assert len(set(offered)) == 6
    assert frame["predicted_species"].to_list() == SPECIES * 20
    assert table.read_bytes() == before
    assert bench.path == tmp_path / "birds.species.labels.csv"
    again = Labelling(table, "species", labels=bench.path)
    assert_frame_equal(again.output().frame, frame)


def test_the_offered_row_is_the_one_that_suggest_puts_first(bench, table):
    assert bench.next_row() == Labelling(table, "species").suggest(1).frame["row"][0]


def test_a_skipped_row_returns_only_when_asked_for(tmp_path):
    rows = birds(9, 6)
    rows[8][1:5] = [""] * 4  # Its label would teach nothing.
    table = write_csv(tmp_path / "birds.csv", [HEADER, *rows])
    with Labelling(table, "species").workbench() as bench:
        bench.skip(first := bench.next_row())
        bench.skip(second := bench.next_row())
        assert ({first, second}, bench.next_row()) == ({8, 9}, None)
        bench.restore_skipped()
        assert bench.next_row() in {8, 9}


def test_undo_takes_back_each_change_and_offers_the_row_again(bench):
    row = bench.next_row()
    changes = [
        lambda: bench.label(row, "owl"),
        lambda: bench.add_class("kite"),
        lambda: bench.rename_class("wren", "Troglodytes"),
        lambda: bench.rename_class("robin", "thrush"),
        lambda: bench.label([2, 30], None),
        lambda: bench.remove_class("thrush"),
    ]
    seen = []
    for change in changes:
        seen.append((bench.classes, labels_of(bench)))
        change()
        assert (bench.classes, labels_of(bench)) != seen[-1]
    for expected in reversed(seen):
        bench.undo()
        assert (bench.classes, labels_of(bench)) == expected
    assert bench.next_row() == row
    assert not bench.path.exists()
    with pytest.raises(InputError, match="nothing to undo"):
        bench.undo()


def test_a_renamed_class_keeps_its_place_and_a_merged_one_goes(bench):
    assert bench.classes == ("robin", "thrush", "wren")
    bench.rename_class("robin", "redbreast")
    assert bench.classes == ("redbreast", "thrush", "wren")
    bench.rename_class("thrush", "WREN")
    assert bench.classes == ("redbreast", "wren")
    predicted = bench.result().predictions().labels.tolist()
    assert predicted[:6] == ["wren", "redbreast", "wren"] * 2
    assert set(predicted) == {"wren", "redbreast"}


def test_another_spelling_is_the_same_class(bench):
    bench.label(20, "  Wren ")
    assert labels_of(bench) == OWN | {20: "wren"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (" ", "1 to 200"),
        ("x" * 201, "1 to 200"),
        ("a\0b", "control character"),
        ("\ud800", "control character"),
        ("?", "no label"),
    ],
)
def test_an_unusable_name_changes_nothing(bench, name, cause):
    with pytest.raises(InputError, match=cause):
        bench.label(20, name)
    assert (labels_of(bench), len(bench.classes)) == (OWN, 3)


def test_classes_that_are_numbers_keep_their_names(tmp_path):
    frame = pl.DataFrame({"x": [0.0, 0.1, 0.2, 5.0, 5.1, 5.2], "y": [None] * 6})
    with Labelling(frame, "y").workbench(tmp_path / "y.csv") as bench:
        bench.label(1, "10")
        bench.label(6, "2")
        bench.label(5, "2.0")
        assert bench.classes == ("10", "2")
        assert bench.fitted_state().predicted.tolist() == [-1, 0, 0, 1, -1, -1]


@pytest.mark.parametrize(
    "own",
    [
        pl.Series([None, None]),
        pl.Series([1, 2]),
        pl.Series([1.0, 2.0]),
        pl.Series([True, False]),
        pl.Series([date(2024, 1, 1), date(2025, 1, 1)]),
        pl.Series(["a", "b"], dtype=pl.Categorical),
        pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"])),
    ],
    ids=lambda own: str(own.dtype.base_type()),
)
def test_a_column_of_any_type_takes_a_new_class(own, tmp_path):
    x = [0.0, 5.0, 0.1, 5.1, 9.0, 9.1]
    frame = pl.DataFrame({"x": x, "y": own.extend_constant(None, 4)})
    with Labelling(frame, "y").workbench(tmp_path / "y.csv") as bench:
        bench.label(1, "low")
        bench.label(5, "high")
        state = bench.fitted_state()
    assert [bench.classes[state.predicted[row]] for row in (2, 5)] == ["low", "high"]
    labels = Labelling(frame, "y", labels=bench.path).labels
    assert labels.gather([0, 4]).to_list() == ["low", "high"]


def test_named_classes_of_messages_are_predicted_before_any_label(tmp_path):
    frame, truth, _ = messages(80)
    job, names = Labelling(frame, "topic"), ["delivery", "billing", "zzz"]
    with job.workbench(tmp_path / "topics.csv", classes=names) as bench:
        assert bench.classes == tuple(names)
        assert (bench.result().predictions().labels == truth).mean() > 0.9


def test_labels_wait_for_no_fit_and_only_the_last_is_fitted(bench, monkeypatch):
    bench.next_row()
    real, fitted = refitting.make_ready, []
    has_started, may_end = threading.Event(), threading.Event()

    def held_up(results):
        fitted.append(results.ledger.is_known.sum() - len(OWN))
        has_started.set()
        may_end.wait(30)
        return real(results)

    monkeypatch.setattr(refitting, "make_ready", held_up)
    for _ in range(4):
        row = bench.state().next_row + 2
        bench.label(row, species(row))
        has_started.wait(30)
    waiting = bench.state()
    assert (waiting.status.is_busy, len(labels_of(bench))) == (True, 10)
    may_end.set()
    # The new fit leaves the row that someone is looking at.
    assert bench.fitted_state().next_row == waiting.next_row
    assert fitted == [1, 4]


def test_labels_that_come_together_cost_one_fit(bench, monkeypatch):
    bench.next_row()
    monkeypatch.setattr(refitting, "_REST_SECONDS", 3600)
    before = bench.state().status.n_finished
    for row in range(20, 24):
        bench.label(row, species(row))
    # Whoever waits for the fit does not wait for the rest as well.
    assert bench.fitted_state().status.n_finished == before + 1


def test_a_failed_fit_is_told_and_the_next_one_runs(bench, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(refitting, "make_ready", lambda *_: 1 / 0)
        bench.label(20, "wren")
        with pytest.raises(InputError, match="The fit failed: division by zero"):
            bench.result()
    bench.label(21, "robin")
    assert bench.result().labels.count() == 8


def test_threads_lose_none_of_each_others_labels(bench, table):
    rows = range(8, 40)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: bench.label(row, species(row)), rows))
    saved = Labelling(table, "species", labels=bench.path).labels
    assert saved.drop_nulls().to_list() == [species(row) for row in range(2, 40)]


def test_a_closed_workbench_takes_no_label(bench):
    bench.close()
    with pytest.raises(InputError, match="stopped"):
        bench.label(20, "wren")
    assert not bench.path.exists()
