"""Which columns hold tags, and that the results come back in their form."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import Labelling
from nearkin._targets.tag_sets import TagSet, tag_set
from tests.tags.survey import TAGS, TRUTH, frame, joined, share_right, tick_frame


def job_with(cells, **options):
    """Return a job whose column of labels starts with these cells."""
    cells = [*cells, *[None] * 6]
    table = pl.DataFrame({"size": np.arange(len(cells)) * 1.5, "y": cells})
    return Labelling(table, "y", **options)


def has_tags(job):
    return any("several tags a row" in note for note in job.notes)


FORMS = {
    "semicolon": joined,
    "tight comma": lambda tags: ",".join(tags) or "none",
    "bar": lambda tags: " | ".join(tags) or "none",
    "hash": lambda tags: "#".join(tags) or "none",
    "hashtags": lambda tags: " ".join(f"#{tag}" for tag in tags) or "none",
    "json": json.dumps,
    "python": repr,
    "lists": list,
}


@pytest.mark.parametrize("write", FORMS.values(), ids=FORMS)
def test_tags_come_back_as_the_table_writes_them(write):
    job = Labelling(frame(write), "topics")
    output = job.output(details=True).frame
    assert has_tags(job)
    assert share_right(output["predicted_topics"].to_list(), write) > 0.95
    assert job.predictions().labels.tolist() == output["predicted_topics"].to_list()
    assert output["topics"].to_list() == frame(write)["topics"].to_list()
    assert output.columns[-5:-1] == [f"probability_{tag}" for tag in TAGS]
    assert job.summary()["n_given"] == 60


@pytest.mark.parametrize(
    "cells",
    [
        ["Smith, J.", "Smith, A.", "Jones, J.", "Jones, A.", "Smith"],
        ["C#", "C", "F#", "F", "Java"],
        ["Paris, France", "Lyon, France", "France", "Bonn, Germany"],
        ["burn", "burn, mild", "cut", "cut, mild", "cut, deep"],
        ["Room #1", "Room #2", "Lab #1", "Lab #2"],
        ["1", "5", "1,5", "2", "2,5"],
        ["Bacteria;Firmicutes;Bacilli", "Bacteria;Firmicutes;Clostridia"],
        ["['a']", "['b']"],
        ["(0, 10]", "(10, 20]"],
    ],
    ids=lambda cells: cells[0],
)
def test_names_with_such_signs_stay_classes(cells):
    job = job_with(cells)
    assert not has_tags(job)
    assert job.labels.drop_nulls().to_list() == cells


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["a;b", "b;a", "a"], ["a;b", "a;b", "a"]),
        (["a;x", "a;y", "b;x", "b;y"], ["a;x", "a;y", "b;x", "b;y"]),
        (["C#; Java", "Java", "C#"], ["C#; Java", "Java", "C#"]),
        (["Smith, J.|Li", "Li", "Smith, J."], ["Li|Smith, J.", "Li", "Smith, J."]),
        (["a;b|c", "c", "c|a;b"], ["a;b|c", "c", "a;b|c"]),
        (["1,2,3", "2", "3,1"], ["1,2,3", "2", "1,3"]),
        (["a; b", "B ;a;", "b", "a; a", "NONE"], ["a; b", "a; b", "b", "a", "none"]),
        (["a; b", "b", "a", "b, a", "?", " ; "], ["a; b", "b", "a", "a; b"]),
        (["['b' 'a']", "['x, y']", "[]"], ["['a', 'b']", "['x, y']", "[]"]),
        (["[2, 1]", "[1]"], ["[1, 2]", "[1]"]),
        ([[2, 1], [1], []], [[1, 2], [1], []]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_each_set_has_one_spelling(cells, labels):
    job = job_with(cells)
    assert has_tags(job)
    assert job.labels.drop_nulls().to_list() == labels


def test_the_reading_can_be_overridden():
    classes = job_with(["a;b", "a", "b"], tags=False)
    assert (classes.summary()["method"], classes.warnings) == ("FewLabelClassifier", [])
    assert has_tags(job_with(["a", "b"], tags=True))
    doubtful = job_with(["a", "b", "c;d"])
    assert "If they are tags, set `tags`" in doubtful.input_warnings[0]
    assert job_with(["a", "d;c"], tags=True).labels[1] == "c;d"


def test_an_empty_list_is_a_label_only_beside_empty_cells():
    table = frame(list).with_columns(pl.col("topics").fill_null([]))
    job = Labelling(table, "topics")
    assert job.labels.count() == 55
    assert "an empty list is read as unlabelled" in job.input_warnings[0]
    assert Labelling(table, "topics", unlabeled=[""]).labels.count() == 240
    # The answer "no tag" must not be written as what would be read as no answer.
    answered = job.set_labels({100: []}).table.cells
    assert answered["topics"][99].to_list() == ["none"]
    assert Labelling(answered, "topics").labels[99].to_list() == []


@pytest.mark.parametrize("kind", [set, tuple, np.array])
def test_a_pandas_column_may_hold_any_collection(kind):
    table = pd.DataFrame({"answer": frame()["answer"].to_list()})
    table["topics"] = [
        kind(tags) if row < 60 else None for row, tags in enumerate(TRUTH)
    ]
    summary = Labelling(table, "topics").summary()
    assert [entry["label"] for entry in summary["tags"]] == TAGS
    assert summary["n_given"] == 60


@pytest.mark.parametrize(
    ("yes", "no", "n_given"),
    [
        (1, 0, 60),
        (True, False, 60),
        ("yes", "no", 60),
        ("x", None, 55),
        ("✓", None, 55),
    ],
)
def test_a_column_for_each_tag(yes, no, n_given):
    job = Labelling(tick_frame(yes, no), TAGS)
    output = job.output().frame
    assert job.summary()["n_given"] == n_given
    assert list(job.encoder.kinds_) == ["answer"]
    for tag in TAGS:
        wanted = [yes if tag in tags else no for tags in TRUTH]
        assert np.mean(np.array(output[f"predicted_{tag}"].to_list()) == wanted) > 0.9


@pytest.mark.parametrize("marks", [(1, 0), ("x", None), ("1.0", "0E+00")])
def test_a_tag_may_have_any_name_of_a_column(marks):
    names = [" late ", "(b) cost; fees", "NA", "Q1 [rude, slow]"]
    table = tick_frame(*marks).rename(dict(zip(TAGS, names, strict=True)))
    job = Labelling(table, names).set_labels({100: ["late", "NA"], 101: names[1:2]})
    output = job.output().frame
    assert output[99, "predicted_late"] == output[99, " late "] == marks[0]
    assert output[100, names[1]] == marks[0] != output[100, names[3]]
    assert Labelling(table, names, labels=output).labels.equals(job.labels)
    assert len(Labelling(output, names).encoded.columns) == 1


def test_an_empty_cell_among_ones_and_zeros_is_predicted():
    late = pl.when(pl.int_range(pl.len()) >= 20).then("support")
    job = Labelling(tick_frame(1, 0).with_columns(late), ",".join(TAGS))
    output = job.output().frame.head(20)
    assert job.summary()["n_given"] == 40
    assert output["predicted_support"].to_list() == [
        "support" in tags for tags in TRUTH[:20]
    ]
    assert output["predicted_price"].equals(output["price"], check_dtypes=False)


def test_columns_that_are_not_clearly_tags_are_refused():
    zeros = tick_frame(1, 0).fill_null(0)
    with pytest.raises(ValueError, match="Most rows have none of the tags"):
        Labelling(zeros, TAGS)
    assert Labelling(zeros, TAGS, unlabeled=["0"]).labels.count() == 55
    assert Labelling(zeros, TAGS, unlabeled=[""]).labels.count() == 240
    with pytest.raises(ValueError, match="But 'answer' has"):
        Labelling(zeros, ["price", "answer"])
    with pytest.raises(ValueError, match="add its column"):
        Labelling(tick_frame(1, 0), TAGS).set_labels({100: ["refund"]})


def test_a_mistyped_tag_is_pointed_out():
    job = Labelling(frame(), "topics").set_labels({100: "price; delivry"})
    [warning] = job.input_warnings
    assert "'delivry' occurs once and is a tag of its own" in warning
    assert "row 100" in warning


_NAMES = st.sets(st.text("ab;,|#[('\" ?", min_size=1, max_size=5), max_size=4)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(_NAMES, _NAMES)
def test_any_set_is_read_back_from_its_text(present, unknown):
    tags = TagSet(frozenset(present), frozenset(unknown - present))
    assert tag_set(tags.text) == tags
