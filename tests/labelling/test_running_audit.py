"""An audit that is answered row by row, and can be looked at on the way."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._labelling.live.running_audit import audit_so_far
from nearkin._labelling.live.work import Sample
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
    bench.answer(row := bench.next_row(), species(row))
    assert bench.result().audit() is None
    assert len(answer_all(bench)) == 29
    answers = table.with_name("birds.species.audit.csv")
    job = Labelling(table, "species", labels=bench.path, audit=answers, accept=0.8)
    state = bench.fitted_state()
    for found in (
        bench.result().audit(),
        audit_so_far(state.status.fit, state.work.audit),
    ):
        assert (found.n_audited, found.warnings) == (30, ())
        assert str(found) == str(job.audit())
    assert job.audit().accepted.any()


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
        fit = bench.fitted_state().status.fit
    rows = rng.permutation(np.arange(20, 200))[:60]
    is_right = fit.predictions.labels[rows] == truth[rows]
    assert 0 < is_right.sum() < 60
    # The luckiest order: every mistake comes last.
    rows = rows[np.argsort(~is_right, kind="stable")].tolist()

    def after(n):
        answers = {row: str(truth[row]) for row in rows[:n]}
        return audit_so_far(fit, Sample(tuple(rows), 0.7, answers))

    whole = after(60)
    assert whole.accepted.any()
    assert whole.accuracy.low == pytest.approx(
        stats.beta.ppf(0.025, is_right.sum(), 61 - is_right.sum())
    )
    for early in map(after, range(1, 60, 6)):
        assert early.accuracy.low <= whole.accuracy.low
        assert early.accuracy.high >= whole.accuracy.high
        assert not (early.accepted & ~whole.accepted).any()
        for name, count in whole.counts.items():
            assert early.counts[name].low <= count.low + 1e-9
            assert early.counts[name].high >= count.high - 1e-9
