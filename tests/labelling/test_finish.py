"""From no labels to a certified table, in Python, in sheets and row by row."""

from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from nearkin import Labelling
from tests.labelling.test_loop import column
from tests.media.samples import messages, picture_folder
from tests.tables.samples import read_csv, write_csv


def blobs(n_rows=400, gap=4.0, shares=(0.5, 0.5)):
    rng = np.random.default_rng(0)
    codes = rng.choice(len(shares), n_rows, p=shares)
    X = rng.normal(size=(n_rows, 2)) + gap * np.array([[0, 0], [1, 0], [0, 1]])[codes]
    return pl.DataFrame(X.round(4), ["x", "y"]), np.array(["a", "b", "c"])[codes]


class Oracle:
    """Answers from the truth, and remembers what it was asked."""

    def __init__(self, truth, skipped=()):
        self.truth, self.skipped, self.asked = truth, skipped, []

    def __call__(self, frame):
        self.asked += (rows := (frame["row"] - 1).to_list())
        self.columns = frame.columns
        return [None if row in self.skipped else self.truth[row] for row in rows]


@pytest.mark.slow
def test_a_table_is_finished_from_no_labels():
    frame, truth = blobs()
    job, ask = Labelling(frame, "kind"), Oracle(truth)
    verdict = job.finish(ask, accuracy=0.95)
    result = job.predictions()
    assert (verdict.certified, ask.columns) == (True, ["row", "x", "y"])
    assert len(set(ask.asked)) == len(ask.asked) == verdict.n_answered < 200
    assert np.flatnonzero(result.given).tolist() == sorted(ask.asked)
    assert (result.labels != truth).sum() <= verdict.most_wrong <= 20
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1)
    for label, size in verdict.counts.items():
        assert size.low <= (truth == label).sum() <= size.high
    assert "at least 95% of the 400 rows are right" in str(verdict)
    assert verdict.sentence in job.report()
    said = job.output().frame["verdict"].filter(~result.given).unique().item()
    assert said.startswith(f"one of {verdict.n_predicted} predicted; ")
    assert said.endswith(f"; {verdict.most_wrong} wrong, at most")
    assert job.finish(lambda _: 1 / 0).certified


def test_a_hopeless_model_still_ends_with_a_true_promise():
    frame, truth = blobs(120, gap=0)
    job = Labelling(frame, "kind")
    assert job.finish(Oracle(truth), 0.9).certified
    assert (job.predictions().labels == truth).mean() >= 0.9


@pytest.mark.parametrize("values", [[7], [True, False], [2, 10]])
def test_answers_keep_their_type_and_may_be_of_one_class(values):
    frame, truth = blobs(200, gap=8)
    truth = np.array(values)[(truth == "b") * (len(values) - 1)]
    job = Labelling(frame, "kind")
    assert job.finish(Oracle(truth), 0.9).n_answered < 80
    assert job.predictions().labels.tolist() == truth.tolist()


def test_skipped_rows_count_as_errors():
    frame, truth = blobs(200, gap=8)
    job = Labelling(frame, "kind")
    verdict = job.finish(Oracle(truth, skipped=range(0, 200, 3)), 0.9)
    assert not verdict.certified
    assert verdict.most_wrong >= verdict.n_skipped > 20
    assert "too many were skipped" in verdict.sentence


def test_an_interrupted_job_keeps_its_answers_and_goes_on(tmp_path):
    frame, truth = blobs()
    ask, path = Oracle(truth), tmp_path / "kinds.csv"

    def tiring(rows):
        return ask(rows) if len(ask.asked) < 30 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        Labelling(frame, "kind").finish(tiring, save=path)
    assert Labelling(frame, "kind").finish(ask, save=path).certified
    assert len(set(ask.asked)) == len(ask.asked)


def test_a_corrected_answer_is_counted_again():
    frame, truth = blobs(gap=8)
    job = Labelling(frame, "kind")
    job.finish(Oracle(truth))
    checked = job.output().frame["label_source"].str.starts_with("checked").arg_true()
    assert not job.set_labels(dict.fromkeys(checked[:5] + 1, "c")).verdict().certified


@pytest.mark.slow
def test_a_certificate_follows_a_sorted_table_but_covers_no_new_row(tmp_path):
    frame, truth = blobs(500)
    frame[:400].write_parquet(path := tmp_path / "t.parquet")
    job = Labelling(path, "kind")
    job.finish(Oracle(truth), save=True)
    frame[:400].reverse().write_parquet(path)
    again = Labelling(path, "kind")
    assert again.verdict().certified
    assert (
        again.predictions().labels[::-1].tolist() == job.predictions().labels.tolist()
    )
    frame.write_parquet(path)
    ask = Oracle(truth)
    assert Labelling(path, "kind").finish(ask, save=True).certified
    assert max(ask.asked) >= 400


def test_a_rare_class_is_found():
    frame, truth = blobs(500, gap=5, shares=(0.5, 0.42, 0.08))
    job, ask = Labelling(frame, "kind"), Oracle(truth)
    verdict = job.finish(ask, find="c", recall=0.9)
    is_rare = truth[ask.asked] == "c"
    assert verdict.certified
    assert verdict.n_found == is_rare.sum() >= 0.9 * (truth == "c").sum()
    assert is_rare[:100].sum() >= 0.9 * (truth == "c").sum()
    assert verdict.n_answered < 400


def test_a_rare_topic_comes_first_among_texts():
    frame, truth, _ = messages(400)
    keep = (truth == "billing") | (np.arange(400) < 30)
    ask = Oracle(truth[keep])
    Labelling(frame.filter(keep), "topic").finish(ask, find="delivery", recall=0.8)
    assert (ask.truth[ask.asked[:50]] == "delivery").sum() >= 12


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"accuracy": 95}, "accuracy must be"),
        ({"accuracy": 1}, "below 1"),
        ({"recall": 0.9}, "needs `find`"),
        ({"accuracy": 0.9, "find": "a"}, "either"),
        ({}, "Got 1 answer for 10 rows"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Labelling(blobs(60)[0], "kind").finish(lambda _: ["a"], **options)


def with_guesses(frame, truth, share_wrong):
    wrong = np.random.default_rng(1).random(len(truth)) < share_wrong
    hints = np.where(wrong, np.where(truth == "a", "b", "a"), truth)
    return frame.with_columns(hint=hints), hints


@pytest.mark.slow
def test_guesses_stand_without_a_label_and_the_wrong_ones_are_listed_first():
    frame, truth = blobs()
    frame, hints = with_guesses(frame, truth, 0.1)
    job = Labelling(frame, "kind", guess="hint")
    assert job.predictions().labels.tolist() == hints.tolist()
    assert (hints != truth)[job.suggest(20).rows].mean() > 0.8
    assert job.finish(ask := Oracle(truth)).certified
    assert "hint" not in ask.columns
    assert (job.predictions().labels == truth).mean() >= 0.95


@pytest.mark.parametrize(
    ("gap", "share_wrong", "most"), [(0, 0.05, 0.07), (4, 0.5, 0.06)]
)
def test_true_labels_show_how_far_to_trust_the_guesses(gap, share_wrong, most):
    frame, truth = blobs(gap=gap)
    job = Labelling(with_guesses(frame, truth, share_wrong)[0], "kind", guess="hint")
    job.set_labels(dict(enumerate(truth[:40], 1)))
    assert (job.predictions().labels != truth)[40:].mean() < most


@pytest.mark.slow
def test_row_by_row_a_check_hides_its_predictions_and_survives_restarts(tmp_path):
    frame, truth = blobs(300, gap=8)
    frame.write_parquet(path := tmp_path / "t.parquet")
    n_checked = 0
    for _ in range(6):
        with Labelling(path, "kind").workbench() as bench:
            bench.set_goal(0.9)
            for _ in range(12):
                if (row := bench.next_row()) is None:
                    break
                if (state := bench.state()).is_checking:
                    n_checked += 1
                    assert state.probabilities(row - 1) is None
                    bench.label(row, "a" if truth[row - 1] == "b" else "b")
                    bench.undo()
                    assert bench.next_row() == row
                bench.label(row, truth[row - 1])
            verdict = bench.result().verdict()
    assert (verdict.certified, n_checked > 20) == (True, True)


def fill(path, truth, keep=lambda place: True):
    header, *lines = read_csv(Path(path))
    for place, line in enumerate(lines):
        line[header.index("kind")] = truth[int(line[0]) - 2] if keep(place) else ""
    write_csv(Path(path), [header, *lines[::-1]])
    return header, [int(line[0]) for line in lines]


LINE = "finish t.csv -t kind --accuracy 0.95 -o done.csv"


@pytest.mark.slow
def test_the_same_command_goes_from_sheet_to_sheet_to_the_table(nearkin):
    frame, truth = blobs()
    frame.write_csv("t.csv")
    headers = []
    while sheet := (said := nearkin.json(LINE))["sheet"]:
        assert not Path("done.csv").exists()
        assert nearkin.json(LINE)["sheet"] == sheet, "Nothing was typed."
        headers.append(fill(sheet, truth)[0])
        frame, truth = frame.reverse(), truth[::-1]
        frame.write_csv("t.csv")
    assert said["verdict"]["certified"]
    assert len(headers) <= 5
    assert headers[-1] == ["row", "kind", "x", "y"]
    assert (column("done.csv", "predicted_kind") == truth).mean() >= 0.95
    printed = nearkin.run("label t.csv -t kind -o again.csv").stdout
    assert said["verdict"]["sentence"] in printed
    assert Path("again.csv").read_bytes() == Path("done.csv").read_bytes()


def test_a_slip_in_an_earlier_sheet_is_mended_there(nearkin):
    frame, truth = blobs(gap=2)
    frame.write_csv("t.csv")
    slips = truth.astype(object)
    slips[:] = "?"
    first = nearkin.json(LINE)["sheet"]
    rows = np.array(fill(first, truth)[1]) - 2
    slips[rows[1:]] = truth[rows[1:]]
    slips[rows[1]] = "typo"
    fill(first, slips)
    said = nearkin.json(LINE)
    assert said["verdict"]["n_skipped"] == 1
    assert "proposed" in read_csv(Path(said["sheet"]))[0]
    fill(first, truth)
    stopped = nearkin.json(f"{LINE} --stop")["verdict"]
    assert (stopped["certified"], stopped["n_skipped"], stopped["n_answered"]) == (
        False,
        0,
        40,
    )
    assert set(column("done.csv", "kind")) == {"", "a", "b"}


def test_a_row_that_is_always_left_empty_does_not_hold_the_work_up(nearkin):
    frame, truth = blobs(gap=8)
    frame.write_csv("t.csv")
    for _ in range(12):
        if not (sheet := nearkin.json(LINE)["sheet"]):
            break
        fill(sheet, truth, keep=lambda place: place > 0)
    assert sheet is None


def test_a_workbook_offers_the_classes_and_links_the_pictures(nearkin):
    picture_folder(Path("photos"), 12)
    line = "finish photos --image-model pixels --classes green -o done.xlsx"
    sheet = openpyxl.load_workbook(nearkin.json(line)["sheet"]).active
    (rule,) = sheet.data_validations.dataValidation
    assert not rule.showErrorMessage
    assert sheet.cell(2, sheet.max_column).hyperlink.target.endswith(".png")
