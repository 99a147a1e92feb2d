"""Every command on a table of tags."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import Labelling
from nearkin.tables import read_table
from tests.tags.survey import (
    TAGS,
    TEXTS,
    TRUTH,
    frame,
    joined,
    share_right,
    survey,
    tick_frame,
)

EACH = " ".join(f"-t {tag}" for tag in TAGS)


def cells(path):
    return read_table(path).cells


def test_label_counts_each_tag_and_says_how_it_read_them(nearkin):
    frame().write_csv("t.csv")
    said = nearkin.run("label t.csv -t topics -o o.csv --report r.html").output
    assert "several tags a row, joined by ';'" in said
    assert "--no-tags" in said
    assert "in all, with a 95% interval" in said
    assert share_right(cells("o.csv")["predicted_topics"]) > 0.95
    assert "Mistakes on each tag" in Path("r.html").read_text()
    for entry in nearkin.json("label t.csv -t topics -o o.csv")["tags"]:
        size = sum(entry["label"] in tags for tags in TRUTH)
        assert entry["low"] <= size <= entry["high"] < entry["low"] + size / 2
    classes = nearkin.json("label t.csv -t topics -o o.csv --no-tags")["classes"]
    assert "price; delivery" in [entry["label"] for entry in classes]


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (frame(json.dumps), "-t topics"),
        (frame(lambda tags: "|".join(tags) or "none"), "-t topics"),
        (tick_frame("x", None), EACH),
    ],
    ids=["json", "bars", "ticks"],
)
def test_a_saved_model_predicts_as_label_did(nearkin, table, target):
    table.write_csv("t.csv")
    table.select("answer").with_row_index("id").write_csv("new.csv")
    nearkin.run(f"label t.csv {target} -o o.csv")
    nearkin.run(f"fit t.csv {target} -o m.nearkin")
    summary = nearkin.json("predict m.nearkin new.csv -o p.csv")
    found, before = (cells(n).select("^predicted_.*$")[60:] for n in ("p.csv", "o.csv"))
    assert found.columns == before.columns
    assert (
        np.mean([a == b for a, b in zip(found.rows(), before.rows(), strict=True)])
        > 0.97
    )
    assert [entry["label"] for entry in summary["tags"]] == TAGS
    near = nearkin.json("neighbors new.csv --model m.nearkin -n 1")["neighbors"]
    sets = [[set(TRUTH[line[k] - 2]) for k in ("row", "neighbor_row")] for line in near]
    # Under the plain distance, 62% of the rows have their nearest row's set.
    assert np.mean([own == other for own, other in sets]) > 0.7


def test_evaluate_scores_whole_sets(nearkin):
    frame().write_csv("t.csv")
    result = nearkin.json("evaluate t.csv -t topics")
    own, baseline = result["scores"]
    assert (own["method"], result["n_tested"]) == ("FewLabelTagger", 60)
    assert own["error"]["value"] < 0.1 < result["commonest_class"]["error"]["value"]
    assert 0.9 < own["f1"]["low"] < own["f1"]["value"] <= own["f1"]["high"]
    assert (baseline["method"], baseline["extra_error"]) == (
        "logistic regression",
        None,
    )
    sizes = [sum(tag in tags for tags in TRUTH[:60]) for tag in TAGS]
    assert [entry["n_rows"] for entry in result["tags"]] == sizes


def test_evaluate_finds_no_signal_in_tags_of_other_rows():
    table = frame().with_columns(answer=pl.Series(survey(seed=1)[0]))
    table = table.filter(pl.int_range(pl.len()) % 12 != 11)
    own = Labelling(table, "topics").evaluate().scores[0]
    assert own.auc.low < 0.5 < own.auc.high
    assert own.error.value > 0.7


def test_a_slip_is_suspected():
    job = Labelling(frame(n_labels=120), "topics")
    row = TRUTH.index(["price"])
    suspects, _ = job.set_labels({row + 1: ["support"]}).evaluate().suspects()
    assert suspects.tolist() == [row]


def type_tags(path):
    """Answer a list of rows, in whichever columns it has for that."""
    sheet = cells(path)
    truth = [TRUTH[int(number) - 2] for number in sheet["row"]]
    typed = {"topics": [joined(tags) for tags in truth]}
    if "topics" not in sheet.columns:
        typed = {
            tag: ["1" if tag in tags else None if tags else "0" for tags in truth]
            for tag in TAGS
        }
    sheet.with_columns(
        **{k: pl.Series(v, dtype=pl.String) for k, v in typed.items()}
    ).write_csv(path)
    return len(sheet)


@pytest.mark.parametrize(
    ("table", "target"),
    [(frame(n_labels=0), "-t topics"), (tick_frame(1, 0, 10), EACH)],
    ids=["no labels", "columns"],
)
def test_suggested_rows_are_typed_into_and_given_back(nearkin, table, target):
    table.write_csv("t.csv")
    said = nearkin.run(f"suggest t.csv {target} -n 40 -o next.csv").stdout
    assert target.replace("-t", "--target") in said
    type_tags("next.csv")
    summary = nearkin.json(f"label t.csv {target} --labels next.csv -o o.csv")
    assert summary["n_given"] == 40 + table[:, -1].count()
    written = cells("o.csv")["label_source"].str.split(": ").list.last()
    assert share_right(written) > 0.9


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
@pytest.mark.parametrize("write", [joined, list], ids=["joined", "lists"])
def test_an_untouched_output_has_no_corrections(nearkin, write, suffix):
    frame(write).write_parquet("t.parquet")
    nearkin.run(f"label t.parquet -t topics -o o.{suffix}")
    again = nearkin.json(f"label t.parquet -t topics --labels o.{suffix} -o again.csv")
    assert again["n_given"] == 60


def test_corrections_are_read_from_an_output():
    job = Labelling(frame(), "topics")
    output = job.output().frame
    output[100, "predicted_topics"] = "Support, price"
    output[101, "predicted_topics"] = "none"
    # Another order is no correction.
    row = next(row for row in range(102, 240) if len(TRUTH[row]) == 2)
    output[row, "predicted_topics"] = joined(sorted(TRUTH[row])[::-1])
    labels = Labelling(frame(), "topics", labels=output).labels
    assert labels[100:].drop_nulls().to_list() == ["price; support", "none"]


def test_corrections_are_read_from_columns_of_ticks():
    table = tick_frame("x", None)
    output = Labelling(table, TAGS).output().frame
    for tag in TAGS:
        output[100, f"predicted_{tag}"] = "x"
        output[101, f"predicted_{tag}"] = None
    job = Labelling(table, TAGS, labels=output)
    assert job.labels[60:].drop_nulls().to_list() == [joined(TAGS), "none"]
    # The table that comes back says so too.
    again = Labelling(job.table.cells, TAGS)
    assert again.labels.to_list() == job.labels.to_list()


@pytest.mark.parametrize(
    ("table", "target"),
    [(frame(n_labels=0), "-t topics"), (tick_frame(1, 0, 0), EACH)],
    ids=["no labels", "columns"],
)
def test_sheets_lead_to_a_certified_table(nearkin, table, target):
    table.write_csv("t.csv")
    command, n_answers = f"finish t.csv {target} --accuracy 0.9 -o o.csv", 0
    while sheet := (result := nearkin.json(command))["sheet"]:
        n_answers += type_tags(sheet)
    assert result["verdict"]["certified"]
    assert result["verdict"]["n_answered"] == n_answers < 150
    assert {entry["label"] for entry in result["verdict"]["counts"]} == set(TAGS)
    assert (
        share_right(cells("o.csv")["label_source"].str.split(": ").list.last()) >= 0.9
    )


def answer(lines):
    return [TRUTH[number - 1] for number in lines["row"]]


@pytest.mark.parametrize("save", [False, True])
def test_lists_from_ask_make_a_job_of_tags(tmp_path, save):
    job, asked = Labelling(pl.DataFrame({"answer": TEXTS}), "topics"), []

    def ask(lines):
        asked.extend(lines["row"])
        return answer(lines)

    verdict = job.finish(ask, 0.9, save=save and tmp_path / "work.csv")
    assert verdict.certified
    assert verdict.n_answered == len(asked) == len(set(asked)) < 150
    assert share_right(job.predictions().labels, list) >= 0.9
    for tag, size in verdict.counts.items():
        assert size.low <= sum(tag in tags for tags in TRUTH) <= size.high


def test_a_row_with_one_wrong_tag_is_an_error():
    """One tag is a coin toss, so nearly every row must be answered."""
    tosses = np.random.default_rng(0).random(80) < 0.5
    truth = [tags + ["urgent"] * int(t) for tags, t in zip(TRUTH, tosses, strict=False)]
    job = Labelling(pl.DataFrame({"answer": TEXTS[:80]}), "topics", tags=True)
    verdict = job.finish(lambda lines: [truth[n - 1] for n in lines["row"]], 0.9)
    found = job.predictions().labels
    n_wrong = sum(a != joined(sorted(b)) for a, b in zip(found, truth, strict=True))
    assert n_wrong <= verdict.most_wrong <= 8
    assert verdict.n_answered > 55


def test_one_tag_can_be_searched_for():
    job = Labelling(frame(n_labels=20), "topics")
    verdict = job.finish(answer, find="support", recall=0.9)
    size = sum("support" in tags for tags in TRUTH)
    assert verdict.certified
    assert "of all rows tagged 'support'" in verdict.sentence
    assert 0.9 * size <= verdict.n_found == job.labels.str.contains("support").sum()
    assert verdict.n_answered < 200


@pytest.mark.parametrize(
    "command",
    [
        "audit t.parquet -t topics -o a.csv",
        "label t.parquet -t topics -m PULLMS -o o.csv",
        "evaluate t.parquet -t topics --class-weight balanced",
        "label t.parquet -t topics --guess hint -o o.csv",
        "label t.parquet -t topics --tags --scheduler local -o o.parquet",
    ],
)
def test_what_needs_one_class_a_row_says_so(nearkin, command):
    frame().with_columns(hint=pl.lit("price")).write_parquet("t.parquet")
    assert "needs one class a row" in nearkin.error(command)


@pytest.mark.parametrize("write", [joined, list], ids=["joined", "lists"])
def test_a_cluster_refuses_tags(nearkin, write):
    pytest.importorskip("distributed")
    frame(write).write_parquet("t.parquet")
    nearkin.run("fit t.parquet -t topics -o m.nearkin")
    for command in ("label t.parquet -t topics", "predict m.nearkin t.parquet"):
        said = nearkin.run(f"{command} --scheduler local -o o.parquet", 2).stderr
        assert "several tags" in said
