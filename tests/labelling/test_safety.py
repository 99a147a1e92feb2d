"""No answer is lost, and no file is replaced or exposed."""

import errno
import os
import stat
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Labelling
from tests.labelling.test_loop import BIRDS, OUT, TABLE, column
from tests.tables.samples import HEADER, birds, read_csv, write_csv

posix_only = pytest.mark.skipif(os.name != "posix", reason="it tests file modes")


def refuse(*_, **__):
    raise PermissionError(errno.EPERM, "Operation not permitted")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (f"label {TABLE} -o", "budget.csv"),
        (f"label {TABLE} -o out.csv --report", "index.html"),
        (f"fit {TABLE} -o", "thesis.docx"),
        (f"evaluate {TABLE} --folds 2 -o", "scores.xlsx"),
        ("demo --draws 1 --save", "wine.csv"),
    ],
)
def test_a_file_of_someone_elses_is_kept_whole(nearkin, line, name):
    (path := Path(name)).write_bytes(b"my own work")
    assert any("kept as" in w for w in nearkin.json(f"{line} {name}")["warnings"])
    nearkin.run(f"{line} {name} --seed 1")
    assert [p.read_bytes() for p in Path().glob("*.kept-*")] == [b"my own work"]
    assert path.read_bytes() != b"my own work"


def test_what_counts_is_the_content_and_not_the_time(nearkin):
    job = Labelling(BIRDS, "species")
    job.output().write(OUT)
    os.utime(OUT, (0, 0))
    assert job.set_labels({30: "owl"}).output().write(OUT) == []
    times = OUT.stat().st_atime_ns, OUT.stat().st_mtime_ns
    OUT.write_bytes(OUT.read_bytes().replace(b"owl", b"emu"))
    os.utime(OUT, ns=times)
    assert "kept as" in job.output().write(OUT)[0]


def test_an_input_that_is_saved_during_the_run_is_kept(nearkin):
    output = Labelling(BIRDS, "species").output()
    saved = write_csv(BIRDS, [HEADER, *birds(45, 20)]).read_bytes()
    output.write(BIRDS, overwrite=True)
    assert Path("birds.kept-1.csv").read_bytes() == saved


def test_the_saved_labels_are_an_input_too(nearkin):
    with Labelling(BIRDS, "species").workbench() as bench:
        bench.label(30, "owl")
    assert "is an input" in nearkin.error(f"label {TABLE} -o {bench.path.name}")


def test_a_result_survives_when_its_file_is_open_elsewhere(nearkin, monkeypatch):
    OUT.write_text("typed")
    real = os.replace
    monkeypatch.setattr(
        os, "replace", lambda a, b: (refuse if Path(b).name == OUT.name else real)(a, b)
    )
    assert "The result is in out.new-1.csv" in nearkin.error(
        f"label {TABLE} -o out.csv"
    )
    assert sorted(os.listdir()) == ["birds.csv", "out.csv", "out.new-1.csv"]
    assert len(read_csv(Path("out.new-1.csv"))) == 46


def test_a_disk_that_refuses_times_modes_and_folder_syncs_works(nearkin, monkeypatch):
    real = os.fsync
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(
        os,
        "fsync",
        lambda f: (refuse if stat.S_ISDIR(os.fstat(f).st_mode) else real)(f),
    )
    with Labelling(BIRDS, "species").workbench() as bench:
        bench.label(30, "owl")
        bench.label(31, "kite")
    for _ in range(2):
        assert nearkin.json(f"label {TABLE} -o out.csv")["n_given"] == 17


@posix_only
def test_everything_made_from_a_private_table_is_private(nearkin):
    BIRDS.chmod(0o600)
    OUT.write_text("public")
    for line in (
        "label -o out.csv --report r.html",
        "fit -o m",
        "suggest -o s.xlsx",
        "finish -o f.csv",
    ):
        nearkin.run(f"{line} {TABLE}")
    made = [p for p in Path().iterdir() if p.stat().st_size and ".kept" not in p.name]
    assert len(made) >= 7
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o600}


def test_an_output_shows_where_each_label_came_from(nearkin):
    job = Labelling(BIRDS, "species").set_labels({2: "robin", 30: "owl"})
    sources = job.output().frame["label_source"].gather([0, 1, 28, 29]).to_list()
    assert sources == [
        "corrected: robin",
        "given: robin",
        "answered: owl",
        "predicted: thrush",
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_every_label_survives_an_output_given_back(nearkin, suffix):
    job = Labelling(BIRDS, "species").set_labels({2: "robin", 30: "007", 31: "=1+1"})
    job.output().write(path := f"out{suffix}")
    assert Labelling(BIRDS, "species", labels=path).labels.equals(job.labels)


@pytest.mark.parametrize("name", ["species", "predicted_species"])
def test_a_correction_is_found_in_either_column_of_any_row(nearkin, name):
    frame = Labelling(BIRDS, "species").output().frame
    typed = frame.with_columns(frame[name].scatter([0, 40], "owl"))
    for lines in (typed, typed.reverse(), typed[[40, 0]]):
        labels = Labelling(BIRDS, "species", labels=lines).labels
        assert ((labels == "owl").arg_true().to_list(), labels.count()) == ([0, 40], 16)
    assert Labelling(typed, "species").labels[40] == "owl"


def test_two_different_corrections_of_one_row_are_refused(nearkin):
    frame = Labelling(BIRDS, "species").output().frame
    frame[40, "species"], frame[40, "predicted_species"] = "owl", "emu"
    with pytest.raises(ValueError, match="Make them agree"):
        Labelling(BIRDS, "species", labels=frame)


def test_all_conflicts_go_to_one_sheet_which_settles_them(nearkin):
    for name, labels in (("a", "xxxxyyyy"), ("b", "xxxyxyyy")):
        write_csv(Path(f"{name}.csv"), [["row", "species"], *enumerate(labels, 20)])
    line = f"label {TABLE} --labels a.csv --labels b.csv -o out.csv"
    # They agree on 3/4 of the rows, and would on 1/2 by chance.
    assert "6 agree (Cohen's kappa 0.50)" in nearkin.error(line)
    header, *lines = read_csv(sheet := Path("birds.conflicts.csv"))
    assert [line[:2] for line in lines] == [
        ["23", "x in a.csv; y in b.csv"],
        ["24", "y in a.csv; x in b.csv"],
    ]
    lines[0][2], lines[1][2] = "y", "z"
    write_csv(sheet, [header, *lines])
    nearkin.run(f"{line} --labels {sheet}")
    assert "".join(column(OUT, "species")[18:26]) == "xxxyzyyy"


def test_a_conflict_with_the_saved_labels_is_settled_in_the_same_way(nearkin):
    with Labelling(BIRDS, "species").workbench() as bench:
        bench.label(30, "owl")
    write_csv(Path("a.csv"), [["row", "species"], [30, "emu"]])
    nearkin.error(line := f"label {TABLE} --labels a.csv -o out.csv")
    header, first = read_csv(sheet := Path("birds.conflicts.csv"))
    for choice in ("emu", "owl", "kite"):
        write_csv(sheet, [header, [*first[:2], choice, *first[3:]]])
        nearkin.run(f"{line} --labels {sheet}")
        assert column(OUT, "species")[28] == choice


def test_results_do_not_depend_on_the_order_of_calls(nearkin):
    calls = [
        lambda job: job.warnings,
        lambda job: job.notes,
        lambda job: job.suggest(3).frame.rows(),
        lambda job: job.draw_audit(5).frame.rows(),
        lambda job: job.summary(),
        lambda job: job.output().frame.rows(),
    ]
    first, second = Labelling(BIRDS, "species"), Labelling(BIRDS, "species")
    assert [call(first) for call in calls] == [call(second) for call in calls[::-1]][
        ::-1
    ]
    lines = pl.DataFrame({"row": [30], "species": ["owl"]})
    assert_frame_equal(
        first.set_labels({30: "owl"}).output().frame,
        Labelling(BIRDS, "species", labels=lines).output().frame,
    )
