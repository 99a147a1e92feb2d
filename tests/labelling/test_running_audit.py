"""An audit that is answered row by row, and can be looked at on the way."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from nearkin import Labelling
from nearkin._core.errors import InputError
from tests.labelling.rows import OWN, labels_of, species


def answer_all(bench):
    rows = []
    while (row := bench.next_row()) is not None:
        bench.answer(row, species(row))
        rows.append(row)
    return rows


def test_the_result_is_that_of_the_two_files_on_the_command_line(bench, table):
    bench.label(20, "wren")
    bench.start_audit(30, 0.8)
    assert bench.result().audit() is None
    bench.answer(row := bench.next_row(), species(row))
    assert not bench.result().audit().accepted.any()
    assert len(answer_all(bench)) == 29
    answers = table.with_name("birds.species.audit.csv")
    job = Labelling(table, "species", labels=bench.path, audit=answers, accept=0.8)
    for found in (bench.result().audit(), Labelling(table, "species").audit()):
        assert (found.n_audited, found.warnings) == (30, ())
        assert str(found) == str(job.audit())
    assert job.audit().accepted.any()


def test_the_advice_to_audit_more_can_be_followed(bench):
    bench.start_audit(5, 0.8)
    answer_all(bench)
    bench.enlarge_audit(bench.result().audit().n_more)
    answer_all(bench)
    assert bench.result().audit().accepted.any()


def test_the_sample_is_fixed_and_the_labels_are_frozen(bench):
    bench.label(20, "wren")
    bench.start_audit(5)
    row = bench.next_row()
    for change, cause in [
        (lambda: bench.label(21, "robin"), "stay as they are"),
        (lambda: bench.rename_class("wren", "robin"), "stay as they are"),
        (lambda: bench.remove_class("wren"), "stay as they are"),
        (lambda: bench.skip(row), "flatter"),
        (lambda: bench.start_audit(9), "under way"),
        (lambda: bench.answer(2, "wren"), "not part of an audit"),
        (bench.undo, "nothing to undo"),
    ]:
        with pytest.raises(InputError, match=cause):
            change()


def test_answers_become_labels_at_the_end_and_the_next_audit_is_another(bench):
    bench.start_audit(5)
    first = bench.next_row()
    bench.end_audit()
    bench.start_audit(5)
    rows = answer_all(bench)
    assert rows[0] != first
    assert labels_of(bench) == OWN
    bench.end_audit()
    assert labels_of(bench) == OWN | {row: species(row) for row in rows}


def test_one_class_cannot_be_audited(bench):
    bench.remove_class("wren")
    bench.remove_class("robin")
    with pytest.raises(InputError, match="at least two classes"):
        bench.start_audit()


def test_no_early_stop_looks_better_than_the_whole_sample(tmp_path):
    rng = np.random.default_rng(0)
    truth = np.array(["a", "b"] * 100)
    x = rng.normal(size=(200, 2)) + 2.0 * (truth == "a")[:, None]
    labels = [*truth[:20], *[None] * 180]
    frame = pl.DataFrame({"u": x[:, 0], "v": x[:, 1], "y": labels})
    with Labelling(frame, "y").workbench(tmp_path / "y.csv") as bench:
        predicted = bench.result().predictions().labels
        bench.start_audit(60, 0.7)
        rows = pl.read_csv(tmp_path / "y.audit.csv")["row"].to_numpy() - 1
        is_right, looks = predicted[rows] == truth[rows], []
        assert 0 < is_right.sum() < 60
        # The luckiest order: every mistake comes last.
        for row in rows[np.argsort(~is_right, kind="stable")].tolist():
            bench.answer(row + 1, truth[row])
            looks.append(bench.result().audit())
    whole = looks.pop()
    assert whole.accepted.any()
    assert whole.accuracy.low == pytest.approx(
        stats.beta.ppf(0.025, is_right.sum(), 61 - is_right.sum())
    )
    for early in looks:
        assert early.accuracy.low <= whole.accuracy.low
        assert early.accuracy.high >= whole.accuracy.high
        assert not (early.accepted & ~whole.accepted).any()
        for name, count in whole.counts.items():
            assert early.counts[name].low <= count.low + 1e-9
            assert early.counts[name].high >= count.high - 1e-9
