"""Undo and redo, notes, and what each browser tab is offered."""

import polars as pl
import pytest

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._labelling import offers
from nearkin._labelling.events import Answers
from tests.labelling.rows import OWN, labels_of, species
from tests.tables.samples import HEADER, birds, write_csv


def test_redo_outlives_a_restart_but_not_a_new_change(table):
    with Labelling(table, "species").workbench() as bench:
        bench.label(20, "owl")
        bench.rename_class("owl", "kite")
        bench.label(21, "kite")
        for _ in range(3):
            bench.undo()
    with Labelling(table, "species").workbench() as bench:
        assert labels_of(bench) == OWN
        bench.redo()
        bench.redo()
        assert labels_of(bench) == OWN | {20: "kite"}
        bench.label(22, "wren")
        bench.undo()
        bench.redo()
        assert labels_of(bench) == OWN | {20: "kite", 22: "wren"}
        with pytest.raises(InputError, match="nothing to redo"):
            bench.redo()


def test_a_class_keeps_its_slot_when_another_goes(bench):
    bench.rename_class("robin", "wren")
    bench.rename_class("thrush", "blackbird")
    assert bench.state().ledger.slots == {"blackbird": 1, "wren": 2}
    bench.add_class("owl")
    bench.add_class("kite")
    assert bench.state().ledger.slots == {
        "owl": 0,
        "blackbird": 1,
        "wren": 2,
        "kite": 3,
    }


def test_a_note_reaches_the_output_and_is_not_learned_from(table, tmp_path):
    with Labelling(table, "species").workbench() as bench:
        bench.label(20, "wren")
        bench.note(20, " ring\nlost ")
        bench.note(9, "gone again")
        bench.note(9, "")
        bench.note(8, "wet")
        with pytest.raises(InputError, match="control character"):
            bench.note(8, "\ud800")
    with Labelling(table, "species").workbench() as bench:
        job = bench.result()
    job.output().write(path := tmp_path / "out.csv")
    expected = [{8: "wet", 20: "ring lost"}.get(row) for row in range(2, 62)]
    assert pl.read_csv(path)["label_note"].to_list() == expected

    again = Labelling(path, "species")
    assert again.results.dataset.encoder.kinds_["label_note"] == "ignored"
    frame = again.results.output(details=False, replace=True).frame
    assert frame["label_note"].to_list() == expected
    pl.read_csv(path, infer_schema=False).reverse().write_csv(path)
    other = write_csv(tmp_path / "other.csv", [HEADER, *birds(60)])
    assert Labelling(other, "species", labels=path).labels[18] == "wren"


def test_each_tab_has_its_own_row_and_undoes_its_own_work(bench):
    bench.next_row()
    rows = {}
    for tab in "ab":
        with bench.in_tab(tab):
            rows[tab] = bench.state().next_row + 2
    assert rows["a"] != rows["b"]
    for tab, row in rows.items():
        with bench.in_tab(tab):
            bench.label(row, "owl")
    with bench.in_tab("a"):
        bench.undo()
        assert labels_of(bench) == OWN | {rows["b"]: "owl"}
        assert bench.state().is_foreign
        bench.rename_class("owl", "kite")
    with bench.in_tab("b"):
        assert bench.state().is_foreign, "Its label cannot go from under the renaming."


def test_a_tab_that_was_left_does_not_hold_its_row_for_ever(bench, monkeypatch):
    monkeypatch.setattr(offers, "_HELD_SECONDS", -1)
    row = bench.next_row()
    for tab in "ab":
        with bench.in_tab(tab):
            assert bench.state().next_row + 2 == row


def test_a_changed_checking_answer_still_counts_in_the_check(tmp_path):
    table = write_csv(tmp_path / "birds.csv", [HEADER, *birds(150, 30)])
    with Labelling(table, "species").workbench() as bench:
        bench.set_goal(0.8)
        checked = []
        while len(checked) < 3:
            row = bench.next_row()
            checked += [row] * bench.state().is_checking
            bench.label(row, species(row))

        def seen():
            evidence = bench.results_of(bench.fitted_state()).finishing.evidence
            return evidence.n_drawn, evidence.n_wrong

        assert seen() == (3, 0)
        bench.label(checked[0], species(checked[0] + 1))
        assert seen() == (3, 1)
        assert bench.state().history.newest_first(Answers)[0] + 2 == checked[0]
        sources = bench.result().output().frame["label_source"]
        assert sources[checked[0] - 2].startswith("checked")


def test_notes_come_back_with_an_output(bench, table):
    bench.note(20, "ring unreadable")
    bench.label(21, "wren")
    bench.note(21, "a juvenile")
    output = bench.result().output().frame
    job = Labelling(table, "species", labels=output.reverse(), save=False)
    assert job.output().frame["label_note"].equals(output["label_note"])
    assert job.labels.count() == 7
