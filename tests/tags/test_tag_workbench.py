"""Tags given row by row: late ones, single ones, and what is kept of them."""

import json

import numpy as np
import polars as pl
import pytest

from nearkin import Labelling
from nearkin._core.tasks import no_progress
from nearkin._embedding import vectors
from nearkin._embedding.hub import Pretrained
from nearkin._encoding.columns import text
from nearkin._labelling.embedding import with_meaning
from tests.tags.survey import TAGS, TEXTS, TRUTH, frame, joined, tick_frame

HAVE_SUPPORT = [row + 2 for row, tags in enumerate(TRUTH) if "support" in tags]


def truth(number):
    return TRUTH[number - 2]


def early(tags):
    return [tag for tag in tags if tag != "support"]


@pytest.fixture
def table(tmp_path):
    """Forty rows were labelled before anyone thought of the tag "support"."""
    frame(lambda tags: joined(early(tags)), 40).write_csv(path := tmp_path / "t.csv")
    return path


def labels(path):
    return Labelling(path, "topics").labels


def test_a_late_tag_is_unknown_and_its_likeliest_rows_come_again(table):
    with Labelling(table, "topics").workbench() as bench:
        bench.label(HAVE_SUPPORT[-1], truth(HAVE_SUPPORT[-1]))
        assert bench.result().summary()["n_given"] == 1
        again = []
        for _ in range(32):
            bench.label(row := bench.next_row(), truth(row))
            again += [row] * (row < 42)
        job = bench.result()
    wanted = [row for row in HAVE_SUPPORT if row < 42]
    assert set(wanted) <= set(again)
    assert len(again) <= len(wanted) + 4
    found = ["support" in tags for tags in job.predictions().labels]
    assert np.mean(np.array(found) == ["support" in tags for tags in TRUTH]) > 0.95
    left = next(row for row in range(2, 42) if row not in again and truth(row))
    assert labels(table)[left - 2] == joined([*sorted(truth(left)), "support (?)"])


def test_undoing_a_late_tag_makes_the_rows_whole_again(table):
    before = labels(table)
    with Labelling(table, "topics").workbench() as bench:
        bench.add_class("support")
        assert bench.result().summary()["n_given"] == 0
        bench.undo()
    assert labels(table).equals(before)


def test_a_late_tag_can_be_denied_for_all_rows(table):
    before = labels(table)
    with Labelling(table, "topics").workbench() as bench:
        bench.add_class("support")
        bench.tag(200, "price")
        bench.deny_late_tags()
    assert labels(table)[:40].equals(before[:40])
    assert labels(table)[198] == "price; delivery (?); quality (?); support (?)"


def test_a_tag_in_a_file_is_not_late(table):
    typed = pl.DataFrame({"row": [100], "answer": [TEXTS[98]], "topics": ["support"]})
    assert Labelling(table, "topics", labels=typed).summary()["n_given"] == 41


def test_a_tag_that_a_later_command_offers_is_late_for_the_page_alone(table):
    with Labelling(table, "topics").workbench() as bench:
        bench.label(100, ["price"])
    with Labelling(table, "topics").workbench(classes=["support"]) as bench:
        job = bench.result()
    assert (job.summary()["n_given"], job.labels[98]) == (40, "price; support (?)")


def test_one_tag_says_nothing_of_the_others(table):
    rows = [row for row in HAVE_SUPPORT if row > 100][:25]
    with Labelling(table, "topics").workbench() as bench:
        bench.tag(rows, "support")
        bench.tag(2, "price", present="price" not in truth(2))
        found = bench.result().predictions().labels
    assert all("support" in found[row - 2] for row in rows)
    others = [
        (tag in found[n - 2]) == (tag in truth(n)) for n in rows for tag in TAGS[:3]
    ]
    assert np.mean(others) > 0.9
    # Rows that have it are all that is known of the tag, yet not every row gets it.
    has = np.array(["support" in tags for tags in found])
    assert np.mean(has == ["support" in tags for tags in TRUTH]) > 0.85
    assert ("price" in found[0]) != ("price" in truth(2))
    # The file of labels says the same without its log.
    wanted = "support; delivery (?); price (?); quality (?)"
    assert labels(table)[rows[0] - 2] == wanted
    table.with_name(".t.topics.nearkin.json").unlink()
    assert labels(table)[rows[0] - 2] == wanted


def test_renaming_merging_and_removing_reach_every_set(table):
    with Labelling(table, "topics").workbench() as bench:
        bench.label(100, ["price", "quality"])
        bench.rename_class("price", "cost")
        bench.rename_class("quality", "cost")
        bench.remove_class("delivery")
        assert bench.classes == ("cost",)
    wanted = [
        "cost" if {"price", "quality"} & {*tags} else "none" for tags in TRUTH[:40]
    ]
    assert labels(table).drop_nulls().to_list() == [*wanted, "cost"]


@pytest.mark.parametrize("name", ["a; b", "none", "a (?)", "?"])
def test_a_name_that_would_be_misread_is_refused(table, name):
    job = Labelling(table, "topics")
    with job.workbench() as bench, pytest.raises(ValueError, match="would"):
        bench.add_class(name)


def test_tags_with_separators_in_their_names_stay_whole(tmp_path):
    odd = {"price": "cost; fees", "delivery": "[late], lost", "quality": "a|b"}
    table = frame(lambda tags: json.dumps([odd.get(tag, tag) for tag in tags]))
    table.write_csv(path := tmp_path / "t.csv")
    with Labelling(path, "topics").workbench() as bench:
        assert set(bench.classes) == {*odd.values(), "support"}
        bench.label(100, ["cost; fees"])
        bench.label(101, ["a|b", "support"])
        bench.tag(101, "[late], lost")
        bench.rename_class("a|b", "flaws")
        bench.set_goal(find="cost; fees")
        bench.label(row := bench.next_row(), [])
        before = bench.result().labels
    assert "price" in truth(row)
    assert labels(path).equals(before)
    assert [*map(json.loads, before[98:100])] == [
        ["cost; fees"],
        ["[late], lost", "flaws", "support"],
    ]


def test_saved_work_remembers_its_kind(tmp_path):
    frame(n_labels=0).write_csv(path := tmp_path / "t.csv")
    with Labelling(path, "topics", tags=True).workbench() as bench:
        bench.label(2, ["a"])
        bench.label(3, [])
    assert Labelling(path, "topics").summary()["method"] == "FewLabelTagger"
    with Labelling(path, "kind").workbench() as bench:
        for row, name in enumerate(["a", "b", "a; b"], 2):
            bench.label(row, name)
    assert Labelling(path, "kind").summary()["method"] == "FewLabelClassifier"


def test_a_late_tag_ends_a_certificate(table):
    job = Labelling(table, "topics")
    job.finish(lambda lines: [early(truth(n)) for n in lines["row"]], 0.9, save=True)
    assert Labelling(table, "topics").verdict().certified
    with Labelling(table, "topics").workbench() as bench:
        bench.add_class("support")
        verdict = bench.result().verdict()
    assert (verdict.certified, verdict.most_wrong) == (False, 240)
    job = Labelling(table, "topics")
    verdict = job.finish(lambda lines: [*map(truth, lines["row"])], 0.9, save=True)
    found = job.predictions().labels
    n_wrong = sum(a != joined(sorted(b)) for a, b in zip(found, TRUTH, strict=True))
    assert verdict.certified
    assert n_wrong <= verdict.most_wrong


def test_reading_by_meaning_does_not_learn_from_the_tags_columns(monkeypatch):
    monkeypatch.setattr(text, "model_for", lambda texts: ("someone/model", "it suits"))
    monkeypatch.setattr(text, "identify", lambda name, *_: Pretrained(name, "tags", ""))
    lengths = lambda texts, prefix: np.array([[1, len(t)] for t in texts], np.float32)  # noqa: E731
    monkeypatch.setattr(vectors, "_network", lambda *_: lengths)
    dataset = Labelling(tick_frame(1, 0), TAGS).results.dataset
    assert list(with_meaning(dataset, no_progress).encoder.kinds_) == ["answer"]


@pytest.mark.parametrize("seed", range(4))
def test_any_work_outlives_a_restart_and_a_sorting(tmp_path, seed):
    """The oracle holds 1, 0 or None for each labelled row and each tag."""
    rng, table = np.random.default_rng(seed), frame(n_labels=8).head(30)
    table.write_csv(path := tmp_path / "t.csv")
    said = {n: {tag: tag in truth(n) for tag in TAGS} for n in range(2, 10)}
    names, fresh = list(TAGS), (f"new {number}" for number in range(99))
    for _ in range(3):
        with Labelling(path, "topics").workbench() as bench:
            for step in rng.integers(6, size=8):
                rows = rng.choice(range(2, 32), 3, replace=False).tolist()
                name, other = rng.choice(names, 2, replace=False).tolist()
                if step < 2:
                    bench.label(rows, [name, other][: step + 1])
                    for row in rows:
                        said[row] = {n: n in [name, other][: step + 1] for n in names}
                elif step == 2:
                    bench.tag(rows, name, present=(present := rng.random() < 0.5))
                    for row in rows:
                        said.setdefault(row, dict.fromkeys(names))[name] = present
                elif step == 3:
                    bench.add_class(name := next(fresh))
                    names.append(name)
                    said = {row: cells | {name: None} for row, cells in said.items()}
                elif step == 4:
                    bench.rename_class(name, new := next(fresh))
                    names[names.index(name)] = new
                    for cells in said.values():
                        cells[new] = cells.pop(name)
                elif len(names) > 2:
                    bench.remove_class(name)
                    names.remove(name)
                    for cells in said.values():
                        del cells[name]
    wanted = [
        joined(
            sorted(n for n, cell in said[row].items() if cell)
            + [f"{n} (?)" for n in sorted(names) if said[row][n] is None]
        )
        if row in said
        else None
        for row in range(2, 32)
    ]
    assert labels(path).to_list() == wanted
    table.reverse().write_csv(path)
    assert labels(path).to_list() == wanted[::-1]
