"""The options of a command reach the job, and the next command, whole."""

import shlex
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from nearkin._cli import next_steps
from tests.media.samples import TOPICS, messages, picture_folder
from tests.tables.samples import HEADER, birds, changed, write_csv

WORDS = ["data\\t.csv", "my file.csv", "R&D", "plain"]


def test_a_command_is_quoted_for_the_users_shell(monkeypatch):
    words = [*WORDS, "$HOME", "it's", 'a"b', "end\\", ""]
    assert shlex.split(next_steps.pasteable(words)) == words
    monkeypatch.setattr(next_steps, "os", SimpleNamespace(name="nt"))
    assert next_steps.pasteable(WORDS) == 'data\\t.csv "my file.csv" "R&D" plain'


def test_repeated_classes_add_up(nearkin):
    messages(60)[0].write_csv("t.csv")
    summary = nearkin.json("label t.csv --classes billing --classes delivery -o o.csv")
    assert {entry["label"] for entry in summary["classes"]} == set(TOPICS)


@pytest.mark.parametrize("is_absent", [False, True])
def test_predict_goes_on_without_a_needed_column_only_if_told(nearkin, is_absent):
    assert (
        "share it as you would" in nearkin.run("fit birds.csv -t species -o m").stdout
    )
    rows = [HEADER, *changed(birds(), "mass", lambda _: "")]
    write_csv(Path("new.csv"), [row[:3] + row[3 + is_absent :] for row in rows])
    message = nearkin.error("predict m new.csv -o out.csv")
    assert ("'mass'" in message, "--without" in message) == (True, True)
    assert nearkin.json("predict m new.csv -o out.csv --without mass")["n_rows"] == 45


def test_pictures_are_copied_into_a_folder_for_each_class(nearkin):
    before = sorted(picture_folder(Path("photos")).rglob("*"))
    line = "label photos --image-model pixels -o"
    for _ in range(2):
        nearkin.run(f"{line} sorted/")
    copies = [(p.parent.name, p.stem.split("-")[0]) for p in Path("sorted").glob("*/*")]
    assert sorted(copies) == [("blue", "blue")] * 8 + [("red", "red")] * 8
    assert sorted(Path("photos").rglob("*")) == before
    assert "outside" in nearkin.error(f"{line} photos/sorted")
    assert "extension" in nearkin.error("label birds.csv -t species -o sorted")


def test_a_list_hands_a_spreadsheet_no_formula_and_still_matches(nearkin):
    write_csv(Path("birds.csv"), [HEADER, *changed(birds(), "site", "=cmd|{}".format)])
    nearkin.run("suggest birds.csv -t species -n 3 -o next.csv")
    lines = pl.read_csv("next.csv", infer_schema=False)
    assert lines["site"].str.starts_with("'=").all()
    lines.with_columns(species=pl.lit("owl")).write_csv("next.csv")
    assert (
        nearkin.json("label birds.csv -t species --labels next.csv -o o.csv")["n_given"]
        == 18
    )
