"""Suggest, type and merge, as someone with a spreadsheet would."""

import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from nearkin import PULLMS, Labelling
from tests.tables.samples import HEADER, SPECIES, birds, read_csv, write_csv

BIRDS, NEXT, OUT = Path("birds.csv"), Path("next.csv"), Path("out.csv")
TABLE = "birds.csv -t species --ignore site,seen -m PULLMS"


def truth(row):
    return SPECIES[(int(row) - 2) % 3]


def typed(path, column="species", label=truth):
    """Return the lines of a list of rows, with each row's class typed in."""
    header, *lines = read_csv(Path(path))
    for line in lines:
        line[header.index(column)] = label(line[0])
    return header, lines


def column(path, name):
    header, *lines = read_csv(Path(path))
    return [line[header.index(name)] for line in lines]


def as_excel_saves(header, lines):
    """Sort the lines, drop zeros, and write numbers and dates the German way."""
    ring, bill, seen = map(header.index, ("ring id", "bill", "seen"))
    for line in lines:
        line[ring] = line[ring].lstrip("0")
        line[bill] = f"{float(line[bill]):g}".replace(".", ",")
        line[seen] = f"{date.fromisoformat(line[seen]):%d.%m.%Y}"
    return [header, *sorted(lines, key=lambda line: line[bill])]


@pytest.mark.slow
def test_three_rounds_by_pasting_the_printed_commands(nearkin):
    write_csv(BIRDS, [row[:-1] for row in [HEADER, *birds()]])
    line = f"suggest {TABLE} -n 4 -o next.csv"
    for _ in range(3):
        following = nearkin.run(line).stdout.splitlines()[-1]
        path = Path(line.split()[-1])
        assert read_csv(path)[0][:2] == ["row", "species"]
        write_csv(path, as_excel_saves(*typed(path)), delimiter=";")
        line = following.strip().removeprefix("nearkin ")
    summary = nearkin.json(line.replace("suggest", "label").replace("--count 4", ""))
    assert (summary["n_given"], summary["warnings"]) == (12, [])
    assert column(summary["output"], "predicted_species") == SPECIES * 15
    assert sum(map(bool, column(summary["output"], "species"))) == 12


def test_labels_typed_into_a_workbook(nearkin):
    nearkin.run(f"suggest {TABLE} -n 3 -o next.xlsx")
    book = openpyxl.load_workbook("next.xlsx")
    for line in book.active.iter_rows(min_row=2):
        line[-1].value = truth(line[0].value).upper()
    book.save("next.xlsx")
    summary = nearkin.json(f"label {TABLE} --labels next.xlsx -o out.csv")
    assert summary["n_given"] == 18
    assert [entry["label"] for entry in summary["classes"]] == sorted(SPECIES)


@pytest.mark.parametrize(
    "command", ["fit -o m", "evaluate", "neighbors", "audit -o a.csv"]
)
def test_every_command_that_learns_takes_labels(nearkin, command):
    write_csv(BIRDS, [HEADER, *birds(45, 0)])
    write_csv(NEXT, [["row", "species"], *([row, truth(row)] for row in range(2, 11))])
    notes = nearkin.json(f"{command} {TABLE} --labels next.csv")["notes"]
    assert "Read 9 labels from next.csv." in notes


def test_keys_survive_another_order_and_lost_zeros(nearkin):
    write_csv(BIRDS, [HEADER, *birds(45, 0)[::-1]])
    lines = [[ring, truth(ring + 1)] for ring in (1, 2, 3, 4, 5, 6, 99)]
    write_csv(NEXT, [["Ring_ID", "kind"], *lines])
    summary = nearkin.json(
        f"label {TABLE} --labels next.csv --key 'ring id' -o out.csv"
    )
    assert column(OUT, "species")[::-1][:7] == [*SPECIES * 2, ""]
    assert ["'99'" in warning for warning in summary["warnings"]] == [True]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (
            [["row", "species"], [2, "robin"]],
            "",
            "Row 2 is 'wren' in the table, but 'robin' in next.csv",
        ),
        ([["row", "species"], [20, "wren"], [20, "robin"]], "", "Row 20 is 'wren'"),
        ([["row", "species"], [20, "wren"], [47, "wren"]], "", "from 2 to 46"),
        ([["row", "kind"], [20, "wren"]], "", "no column 'species'"),
        ([["mass", "species"], [1100, "wren"]], "", "Set --key"),
        ([["ring id", "species"], [900, "wren"]], "--key 1", "not in the table's"),
        ([["site", "species"], ["north", "wren"]], "--key site", "Several rows"),
        ([["row", "species"], [20, "wren"]], "--accept 0.9", "needs --audit"),
    ],
)
def test_nothing_is_guessed_at(nearkin, lines, options, message):
    write_csv(NEXT, lines)
    line = f"label {TABLE} --labels next.csv {options} -o out.parquet"
    assert message in nearkin.error(line)


def test_a_row_that_has_changed_is_noticed(nearkin):
    nearkin.run(f"suggest {TABLE} -n 3 -o next.csv")
    header, lines = typed(NEXT)
    write_csv(NEXT, [header, *lines])
    rows = birds()
    rows[int(lines[0][0]) - 2][2] = "99.99"
    write_csv(BIRDS, [HEADER, *rows])
    line = f"label {TABLE} --labels next.csv -o out.csv"
    assert "fits no row of the table: it has" in nearkin.error(line)
    assert nearkin.json(f"{line} --key 'ring id'")["n_given"] == 18


def correct(row, label):
    header, *lines = read_csv(OUT)
    lines[row - 2][header.index("predicted_species")] = label
    return header, lines


def test_corrections_in_a_sorted_output_become_labels(nearkin):
    nearkin.run(f"label {TABLE} -o out.csv")
    write_csv(OUT, as_excel_saves(*correct(20, "thrush")), delimiter=";")
    summary = nearkin.json(f"label {TABLE} --labels out.csv -o new.csv")
    assert summary["n_given"] == 16
    assert column("new.csv", "species")[18] == "thrush"
    other = nearkin.json("label birds.csv -t species --labels out.csv -o new.csv")
    assert (other["n_given"], other["warnings"]) == (16, [])


def test_a_second_run_replaces_its_own_columns(nearkin):
    nearkin.run(f"label {TABLE} --details -o out.csv")
    header, lines = correct(20, "thrush")
    write_csv(OUT, [header, *lines])
    again = TABLE.replace("birds", "out")
    assert nearkin.json(f"label {again} --replace -o new.csv")["n_given"] == 16
    assert read_csv(Path("new.csv"))[0] == [
        *HEADER,
        "predicted_species",
        "confidence",
        "label_source",
    ]


def test_labels_can_be_set_and_taken_away_in_python(nearkin):
    frame = pl.DataFrame(
        {"x": [0.1, 0.3, 0.2, 5.5, 5.1, 5.2], "kind": [0, None, None, 1, None, None]}
    )
    job = Labelling(frame, "kind", model=PULLMS())
    first = job.pipeline()
    assert job.predictions().labels.tolist() == [0, 0, 0, 1, 1, 1]
    job.set_labels({1: None, 2: 7})
    assert job.predictions().labels.tolist() == [7, 7, 7, 1, 1, 1]
    assert job.output().frame["kind"].to_list() == [None, 7, None, 1, None, None]
    assert first.classes_.tolist() == [0, 1]


@pytest.mark.parametrize("command", ["suggest", "label", "audit"])
def test_an_output_with_typing_in_it_is_kept(nearkin, command):
    for seed in range(2):
        assert not nearkin.json(f"{command} {TABLE} -o out.csv --seed {seed}")[
            "warnings"
        ]
    assert sorted(os.listdir()) == ["birds.csv", "out.csv"]
    header, lines = typed(OUT, label=lambda _: "typed")
    work = write_csv(OUT, [header, *lines]).read_bytes()
    (warning,) = nearkin.json(f"{command} {TABLE} -o out.csv")["warnings"]
    assert "kept as out.kept-1.csv" in warning
    assert Path("out.kept-1.csv").read_bytes() == work != OUT.read_bytes()


@pytest.mark.parametrize(
    ("command", "title"), [("suggest", []), ("label", [["Birds"]])]
)
def test_overwrite_keeps_an_input_that_holds_more(nearkin, command, title):
    before = write_csv(BIRDS, [*title, HEADER, *birds()]).read_bytes()
    nearkin.run(f"{command} {TABLE} -o birds.csv --overwrite")
    assert Path("birds.kept-1.csv").read_bytes() == before


def test_a_report_is_not_named_like_a_table(nearkin):
    Path("mine.csv").write_text("a,b\n1,2\n")
    assert "mine.html" in nearkin.error(f"label {TABLE} -o out.csv --report mine.csv")
    assert Path("mine.csv").read_text() == "a,b\n1,2\n"


@pytest.mark.slow
def test_the_output_is_written_when_nobody_reads_the_summary(nearkin):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "nearkin", *f"label {TABLE} -o out.csv".split()]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    # A slow machine also gets lines of progress.
    errors = [s for s in result.stderr.splitlines() if not s.startswith(b"Fitting")]
    assert (result.returncode, errors, len(read_csv(OUT))) == (0, [], 46)


def test_a_users_text_stays_text_in_messages(nearkin):
    rows = [[*row[:-1], row[-1].replace("wren", "wr\u202een")] for row in birds()]
    write_csv(BIRDS, [[*HEADER[:3], "it's `body_mass`", *HEADER[4:]], *rows])
    printed = nearkin.run(f"label {TABLE} -o out.csv").stdout
    assert "`body_mass`" in printed
    assert "(--numeric, --categorical)" in printed
    assert r"wr\u202een" in printed


def test_a_predicted_class_that_looks_like_a_gap_is_no_correction():
    regions = ["NA", "EU"] * 3 + [None] * 14
    table = pl.DataFrame({"x": [n % 2 + n / 100 for n in range(20)], "region": regions})
    output = Labelling(table, "region", unlabeled=[""]).output().frame
    assert (output["predicted_region"] == "NA").sum() == 10
    assert Labelling(table, "region", unlabeled=[""], labels=output).labels.count() == 6
