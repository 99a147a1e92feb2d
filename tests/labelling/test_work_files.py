"""Nothing is lost: a workbench's files resume it, and `labels` reads them too."""

import errno
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._labelling.live import workbench
from nearkin.tables import TableEncoder
from tests.labelling.rows import OWN, labels_of
from tests.media.samples import picture_folder
from tests.tables.samples import HEADER, SPECIES, birds, read_csv, write_csv


@pytest.fixture(autouse=True, scope="module")
def no_fits():
    """The files do not depend on the model, and these tests start many workbenches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbench, "fit_lesson", lambda *_: None)
        yield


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
        assert again.state().work == bench.state().work
        assert again.notes == ["Read 1 label from birds.species.labels.csv."]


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


def test_rows_may_be_added_but_a_sorted_table_is_noticed(bench, table):
    bench.label(20, "wren")
    bench.close()
    write_csv(table, [HEADER, *birds(70, 6)])
    with resumed(table) as again:
        assert labels_of(again) == OWN | {20: "wren"}
    write_csv(table, [HEADER, *birds(70, 6)[::-1]])
    with pytest.raises(InputError, match="To start afresh"):
        resumed(table)


def test_the_labels_follow_a_sorted_table_as_the_refusal_says(bench, table):
    bench.label(20, "owl")
    bench.close()
    write_csv(table, [HEADER, *birds(60, 6)[::-1]])
    with pytest.raises(InputError, match="by a `key`, also give this file as `labels`"):
        resumed(table, key="ring id")
    job = Labelling(table, "species", labels=bench.path, key="ring id")
    with job.workbench(table.with_name("more.csv")) as again:
        assert labels_of(again)[2 + 61 - 20] == "owl"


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
    with pytest.raises(InputError, match="Row 8 has been labelled 'wren' since"):
        resumed(table)


def test_an_audit_of_other_labels_ends_and_its_answers_stay(bench, table):
    bench.start_audit(5)
    bench.answer(row := bench.state().next_row + 2, "kite")
    bench.close()
    write_csv(table, [HEADER, *birds(61, 6)])
    with resumed(table) as again:
        assert again.state().work.audit is None
        assert "so it has ended" in again.notes[-1]
    assert read_as_labels(table, again.path) == OWN | {row: "kite"}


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
