"""Nothing is lost: a workbench's files resume it, and `labels` reads them too."""

import errno
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin.tables import TableEncoder, read_table
from tests.labelling.rows import OWN, labels_of
from tests.media.samples import messages, picture_folder
from tests.tables.samples import HEADER, SPECIES, birds, read_csv, write_csv


def resumed(table, **settings):
    return Labelling(table, "species", **settings).workbench()


def read_as_labels(table, *files):
    labels = Labelling(table, "species", labels=files or None).labels
    return {row: name for row, name in enumerate(labels, 2) if name is not None}


NAMES = st.sampled_from([*SPECIES, 'an "owl", perhaps', "=1+1", "雀; 7", "007"])
ROWS = st.lists(st.integers(2, 13), min_size=1, max_size=4)
CHANGES = st.one_of(
    st.tuples(st.just("label"), ROWS, NAMES | st.none()),
    st.tuples(st.just("rename_class"), NAMES, NAMES),
    st.tuples(st.just("remove_class"), NAMES),
)


@settings(max_examples=12)
@given(st.lists(CHANGES, min_size=3, max_size=8))
def test_any_changes_give_the_labels_that_a_dictionary_would_hold(changes):
    expected = dict(OWN)
    with TemporaryDirectory() as folder:
        table = write_csv(Path(folder, "birds.csv"), [HEADER, *birds(12, 6)])
        with resumed(table) as bench:
            for action, subject, *name in changes:
                if action == "label":
                    expected |= dict.fromkeys(subject, name[0])
                elif subject in bench.classes:
                    rows = [row for row in expected if expected[row] == subject]
                    expected |= dict.fromkeys(rows, name[0] if name else None)
                else:
                    continue
                getattr(bench, action)(subject, *name)
        expected = {row: name for row, name in expected.items() if name}
        assert labels_of(bench) == expected
        with resumed(table) as again:
            assert (labels_of(again), again.classes) == (expected, bench.classes)
        assert read_as_labels(table, *Path(folder).glob("*.labels.csv")) == expected


def test_a_restart_keeps_skipped_rows_unused_classes_and_an_audit(bench, table):
    bench.skip(9)
    bench.confirm(2)
    bench.add_class("owl")
    bench.label(20, "wren")
    bench.start_audit(5, 0.8)
    bench.answer(bench.state().next_row + 2, "kite")
    bench.close()
    with resumed(table) as again:
        now, then = again.state(), bench.state()
        assert (again.classes, now.next_row) == (bench.classes, then.next_row)
        assert (now.ledger.skipped, now.ledger.confirmed) == ({7}, {0})
        assert now.ledger.codes.tolist() == then.ledger.codes.tolist()
        assert now.ledger.audit.accept == 0.8
        assert again.notes == [
            "Read 1 label from birds.species.labels.csv.",
            "Read 1 answer from birds.species.audit.csv.",
        ]


def test_a_correction_replaces_a_label_from_another_file(table, tmp_path):
    typed = write_csv(tmp_path / "next.csv", [["row", "species"], [20, "robin"]])
    with resumed(table, labels=typed) as bench:
        bench.label(20, "wren")
    for files in ([typed, bench.path], [bench.path, typed]):
        assert read_as_labels(table, *files) == OWN | {20: "wren"}


def test_a_second_workbench_waits_for_the_first_to_close(bench, table):
    with pytest.raises(InputError, match="in use by another"):
        resumed(table)
    with Labelling(table, "site").workbench() as other:
        assert other.path.name == "birds.site.labels.csv"
    bench.close()
    resumed(table).close()


def test_columns_with_odd_names_get_files_of_their_own_beside_the_table(table):
    paths = set()
    for target in ("../a", "..:a"):
        with Labelling(table, target).workbench() as bench:
            paths.add(bench.path)
    assert [path.parent for path in paths] == [table.parent] * 2


def test_a_label_that_the_disk_refuses_is_not_taken(bench, table, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    bench.label(20, "wren")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            bench.label(21, "robin")
    assert labels_of(bench) == read_as_labels(table, bench.path) == OWN | {20: "wren"}
    bench.label(22, "thrush")
    assert read_as_labels(table, bench.path) == OWN | {20: "wren", 22: "thrush"}


def test_an_edit_in_another_program_is_not_written_over(bench, table):
    bench.label(20, "wren")
    bench.path.write_text(bench.path.read_text().replace("wren", "nightjar"))
    with pytest.raises(InputError, match="Another program has changed"):
        bench.label(21, "robin")
    bench.close()
    with resumed(table) as again:
        assert labels_of(again) == OWN | {20: "nightjar"}


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("replaced_label", "Replaced_Label").encode(),
        lambda text: text.replace(",", ", ").encode(),
        lambda text: text.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["capitals", "spaces", "semicolons", "unicode text"],
)
def test_the_labels_resume_after_a_spreadsheet_has_saved_them(bench, table, resave):
    bench.label([2, 20], "Grünfink")
    bench.close()
    bench.path.write_bytes(resave(bench.path.read_text("utf-8")))
    with resumed(table) as again:
        assert labels_of(again) == OWN | {2: "Grünfink", 20: "Grünfink"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("birds.csv", "is the table"),
        ("other.csv", "must not be written over"),
        ("labels.xlsx", "must name a .csv"),
        ("nowhere/labels.csv", "Set `save`"),
    ],
)
def test_labels_are_not_saved_over_other_work(table, name, cause):
    write_csv(table.with_name("other.csv"), [["row", "species"], [20, "wren"]])
    before = {path: path.read_bytes() for path in table.parent.glob("*.csv")}
    with pytest.raises(InputError, match=cause):
        Labelling(table, "species").workbench(table.parent / name)
    assert {path: path.read_bytes() for path in table.parent.glob("*.csv")} == before


@pytest.mark.parametrize("n_lines", [0, 1])
def test_an_emptied_file_of_labels_is_told_how_to_go_on(bench, table, n_lines):
    bench.label(20, "wren")
    bench.close()
    bench.path.write_text("".join(bench.path.read_text().splitlines(True)[:n_lines]))
    with pytest.raises(InputError, match=r"labels\.csv: .* delete it if it holds no"):
        resumed(table)
    bench.path.unlink()
    with resumed(table) as again:
        assert labels_of(again) == OWN


def test_a_data_frame_needs_a_file_for_its_labels(table):
    with pytest.raises(InputError, match="set `save`"):
        resumed(pl.read_csv(table))


def test_labels_and_skips_follow_a_table_that_is_extended_and_sorted(bench, table):
    bench.label(20, "owl")
    bench.skip(21)
    bench.close()
    write_csv(table, [HEADER, *birds(70, 6)[::-1]])
    with resumed(table) as again:
        assert labels_of(again) == {73 - r: k for r, k in (OWN | {20: "owl"}).items()}
        assert again.state().ledger.skipped == {73 - 21 - 2}
        again.undo()
        again.undo()
        assert len(labels_of(again)) == len(OWN)


def test_the_labels_follow_an_edited_row_as_the_refusal_says(bench, table):
    bench.label(20, "owl")
    bench.close()
    rows = birds(60, 6)
    rows[18][2] = "99.99"
    write_csv(table, [HEADER, *rows[::-1]])
    with pytest.raises(InputError, match=r"fits no row.* set `key`"):
        resumed(table)
    with resumed(table, key="ring id") as again:
        assert labels_of(again)[63 - 20] == "owl"


def test_an_unusable_name_in_the_file_of_labels_is_located(bench, table):
    bench.label(20, "owl")
    bench.close()
    bench.path.write_text(bench.path.read_text().replace("owl", "o" * 201))
    with pytest.raises(InputError, match=r"labels\.csv, for row 20: .* 200 characters"):
        resumed(table)


def test_a_label_that_was_since_typed_into_the_table_must_agree(bench, table):
    bench.label(8, "robin")
    bench.close()
    write_csv(table, [HEADER, *birds(60, 7)])
    with pytest.raises(InputError, match="Row 8 is 'wren' in the table, but 'robin'"):
        resumed(table)


def test_an_audit_of_other_labels_certifies_nothing_and_keeps_its_answers(bench, table):
    bench.start_audit(5)
    bench.answer(row := bench.next_row(), "kite")
    bench.close()
    rows = birds(60, 6)
    rows[0][-1] = "robin"
    write_csv(table, [HEADER, *rows])
    with resumed(table) as again:
        assert "have changed since it was drawn" in again.result().audit().verdict
        again.end_audit()
    assert read_as_labels(table, again.path) == OWN | {2: "robin", row: "kite"}


@pytest.mark.parametrize(
    "lost", [".birds.species.nearkin.json", "birds.species.audit.csv"]
)
def test_an_audit_survives_the_loss_of_either_of_its_files(bench, table, lost):
    bench.start_audit(54)
    while (row := bench.next_row()) is not None:
        bench.answer(row, SPECIES[(row - 2) % 3])
    before = bench.result().audit()
    bench.close()
    table.with_name(lost).unlink()
    with resumed(table) as again:
        assert str(again.result().audit()) == str(before)
    assert before.accepted.any()


def test_a_log_of_a_later_version_is_refused_and_kept(bench, table):
    bench.label(20, "wren")
    bench.close()
    log = table.with_name(".birds.species.nearkin.json")
    log.write_text(text := log.read_text().replace('"version": 2', '"version": 3'))
    with pytest.raises(InputError, match="later nearkin"):
        resumed(table)
    assert log.read_text() == text


def test_other_commands_use_the_saved_labels_and_say_so(bench, table):
    bench.label(20, "owl")
    job = Labelling(table, "species")
    assert job.labels[18] == "owl"
    assert "Read 1 label from birds.species.labels.csv." in job.notes
    assert Labelling(table, "species", save=False).labels[18] is None


@pytest.mark.parametrize("keeps_log", [True, False])
def test_changed_classes_stay_changed_after_a_restart(table, keeps_log):
    with resumed(table) as bench:
        bench.rename_class("wren", "Wren")
        bench.rename_class("robin", "thrush")
    if not keeps_log:
        table.with_name(".birds.species.nearkin.json").unlink()
    with resumed(table) as again:
        assert again.classes == ("thrush", "Wren")
        assert set(again.result().predictions().labels) == {"thrush", "Wren"}


@pytest.mark.parametrize("in_job", [True, False])
def test_named_classes_stay_changed_and_keep_their_predictions(tmp_path, in_job):
    frame, truth, _ = messages(80)
    frame.write_csv(path := tmp_path / "messages.csv")
    names = ["delivery", "billing", "price"]

    def start():
        job = Labelling(path, "topic", classes=names if in_job else None)
        return job.workbench(classes=names)

    with start() as bench:
        bench.remove_class("price")
        bench.rename_class("billing", "money")
    with start() as again:
        assert again.classes == ("delivery", "money")
        labels = again.result().predictions().labels
    assert ((labels == "money") == (truth == "billing")).mean() > 0.9


def test_two_sheets_of_a_workbook_keep_their_own_labels(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("2025")):
        for row in [HEADER, *birds(12, 6)]:
            sheet.append(row)
    book.save(path := tmp_path / "birds.xlsx")
    for sheet, name in (("2025", "owl"), ("1", "kite")):
        with resumed(read_table(path, sheet=sheet)) as bench:
            bench.label(10, name)
    for sheet, name in (("2025", "owl"), ("1", "kite")):
        assert Labelling(read_table(path, sheet=sheet), "species").labels[8] == name


def test_ignored_columns_are_in_no_side_file(table):
    rows = [[*row, f"secret-{row[0]}"] for row in birds(60, 6)]
    write_csv(table, [[*HEADER, "owner"], *rows])
    with resumed(table, encoder=TableEncoder(ignore=["owner"])) as bench:
        bench.label(20, "wren")
        bench.start_audit(5)
    others = [path for path in table.parent.iterdir() if path != table]
    assert len(others) >= 3
    assert not any(b"secret" in path.read_bytes() for path in others)


def test_labels_follow_their_pictures_when_the_folder_grows_and_moves(tmp_path):
    def job(folder):
        return Labelling(folder, encoder=TableEncoder(image_model="pixels"))

    def labelled(bench):
        pictures = bench.job.pictures()
        return {pictures[r - 2].name: name for r, name in labels_of(bench).items()}

    (old := tmp_path / "old").mkdir()
    with job(picture_folder(old / "photos", 4, 0)).workbench() as bench:
        bench.label(7, "red")
    assert bench.path == old / "photos.class.labels.csv"
    assert labelled(bench) == {"red-1.png": "red"}
    assert len(read_csv(bench.path)) == 2
    photos = old.rename(tmp_path / "new") / "photos"
    shutil.copy(photos / "blue-0.png", photos / "another.png")
    with job(photos).workbench() as bench:
        assert labelled(bench) == {"red-1.png": "red"}
