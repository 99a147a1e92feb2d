from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from nearkin import PULLMS, FewLabelClassifier, Labelling, audit, suspect_labels
from nearkin._checking.certification import Tallies, fewest_answers
from nearkin._checking.counts import class_count
from nearkin._checking.suspects import contradicted
from nearkin.model_selection import hide_labels
from nearkin.tables import TableEncoder
from tests.labelling.test_loop import TABLE, column, truth, typed
from tests.tables.samples import HEADER, birds, read_csv, write_csv

CHECK = Path("check.csv")


@pytest.mark.parametrize(("lowest", "least_power"), [(0.6, 0.5), (0.899, None)])
def test_accepted_rows_seldom_fall_short(lowest, least_power):
    """Accuracy rises from `lowest`; at 0.899 it is flat, so any claim is wrong."""
    rng, confidence = np.random.default_rng(0), np.linspace(0, 1, 5000)
    chance = np.minimum(1, lowest + confidence * (least_power is not None) * 0.6)
    best = max(
        (1 - c for c in confidence[::50] if chance[confidence >= c].mean() >= 0.9),
        default=0,
    )
    short, shares = 0, []
    for _ in range(300):
        sample = rng.choice(5000, 200, replace=False)
        right = rng.random(200) < chance[sample]
        threshold = Tallies.of(confidence, sample, right).threshold(0.9)
        short += threshold is not None and chance[confidence >= threshold].mean() < 0.9
        shares.append(0 if threshold is None else 1 - threshold)
    assert short <= 0.05 * 300
    assert least_power is None or np.mean(shares) > least_power * best


def test_enlarging_a_sample_until_it_passes_is_safe():
    """Every threshold's rows are just under 90% right, so each certificate is false."""
    rng, places = np.random.default_rng(0), np.arange(3000)
    right = np.floor((places + 1) * 0.102) == np.floor(places * 0.102)
    right[-1], confidence = False, np.linspace(0.5, 1, 3000)
    n_false = 0
    for order in (rng.permutation(3000) for _ in range(100)):
        looks = (
            Tallies.of(confidence, order[:n], right[order[:n]])
            for n in range(50, 400, 50)
        )
        n_false += any(look.threshold(0.9) for look in looks)
    assert n_false <= 5


@pytest.mark.parametrize("accept", [0.95, 0.9])
def test_the_fewest_answers_that_certify_are_named(accept):
    confidence, fewest = (
        np.random.default_rng(0).random(1000),
        fewest_answers(1000, accept),
    )
    # No test at all can do with fewer than this.
    assert 1 < fewest / (np.log(0.05) / np.log(accept)) < 1.7
    for n in (5, fewest - 1, fewest):
        tallies = Tallies.of(confidence, np.arange(n), np.ones(n, bool))
        assert (tallies.threshold(accept) is None) == (n < fewest)
        assert n == fewest or 0 <= tallies.rows_needed(accept, n, 1000) + n - fewest < 6


def test_a_rare_class_that_the_model_overlooks_is_covered():
    rng, member = np.random.default_rng(0), np.arange(5000) < 90
    samples = (rng.choice(5000, 100, replace=False) for _ in range(300))
    counts = [class_count(np.zeros(5000), rows, member[rows]) for rows in samples]
    assert np.mean([count.low <= 90 <= count.high for count in counts]) >= 0.95


@pytest.mark.parametrize(
    ("share", "gap", "widest"), [(0.3, 4, 0.5), (0.3, 0, 1.15), (0.01, 4, 1)]
)
def test_counts_cover_the_truth_though_the_probabilities_are_biased(share, gap, widest):
    rng = np.random.default_rng(0)
    member = rng.random(3000) < share
    probabilities = stats.logistic.cdf(
        3 * (gap * (member - 0.6) + rng.normal(size=3000))
    )
    covered, widths = [], []
    for _ in range(400):
        sample = rng.choice(3000, 200, replace=False)
        count = class_count(probabilities, sample, member[sample])
        covered.append(count.low <= member.sum() <= count.high)
        widths.append(count.high - count.low)
    low, high = stats.binomtest(round(200 * share), 200).proportion_ci(method="wilson")
    assert np.mean(covered) >= 0.93
    assert np.mean(widths) < widest * 3000 * (high - low)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=30),
    st.integers(1, 30),
)
def test_a_count_stays_within_what_is_known(rows, n):
    probabilities, member = map(np.array, zip(*rows, strict=True))
    sample = np.arange(len(rows))[:n]
    count, seen = (
        class_count(probabilities, sample, member[sample]),
        member[sample].sum(),
    )
    assert (
        seen <= count.low <= count.value <= count.high <= seen + len(rows) - len(sample)
    )


@pytest.fixture(scope="module")
def wine():
    X, truth = load_wine(return_X_y=True)
    y = hide_labels(truth, 3, random_state=0)
    rows = np.random.default_rng(0).choice(np.flatnonzero(y < 0), 80, replace=False)
    return PULLMS().fit(X, y), X, y, rows, truth


def test_an_audit_in_python(wine):
    model, X, y, rows, truth = wine
    result = audit(model, X, y, rows, truth[rows], accept=0.8)
    n_right = np.sum(model.predict(X[rows]) == truth[rows])
    assert result.accuracy.value == n_right / 80
    assert_allclose(stats.binom.sf(n_right - 1, 80, result.accuracy.low), 0.025)
    confidence = model.predict_proba(X).max(axis=1)
    assert (
        result.accepted.tolist()
        == ((confidence >= result.threshold) & (y < 0)).tolist()
    )
    for label, size in enumerate(np.bincount(truth)):
        assert result.counts[label].low <= size <= result.counts[label].high
    assert "at least 80% of them" in str(result)


def test_any_classifier_can_be_audited_and_a_new_class_is_counted():
    X, truth = load_iris(return_X_y=True)
    y = np.where((np.arange(150) % 10 == 0) & (truth < 2), truth, -1)
    model, rows = LogisticRegression().fit(X[y >= 0], y[y >= 0]), np.arange(1, 150, 2)
    answers = [None, *truth[rows[1:]]]
    with pytest.warns(UserWarning, match="no label yet|got no answer") as caught:
        result = audit(model, X, y, rows, answers)
    assert (len(caught), result.n_audited) == (2, 74)
    assert result.counts[2].low < 50 < result.counts[2].high


def test_an_audit_that_cannot_hold_is_refused(wine):
    model, X, y, rows, truth = wine
    for bad, answers, message in (
        (np.flatnonzero(y >= 0), truth[y >= 0], "learned from them"),
        (rows[[0, 0]], [0, 0], "twice"),
        ([178], [0], "has 178 rows"),
        (y < 0, truth, "positions"),
        (rows, [0], "but 1 answers"),
        (rows[:1], ["a"], "one type"),
        (rows[:1], [None], "no answers"),
    ):
        with pytest.raises(ValueError, match=message):
            audit(model, X, y, bad, answers)


def test_from_a_drawn_sample_to_certified_rows(nearkin):
    write_csv(Path("birds.csv"), [HEADER, *birds(150)])
    plain = nearkin.run(f"label {TABLE} -o out.csv").stdout
    assert "are estimates" in plain
    assert "nearkin audit" in plain
    nearkin.run(f"audit {TABLE.replace('birds', 'out')} -n 20 -o check.csv")
    assert read_csv(CHECK)[0] == ["row", "audit_draw", "species", *HEADER[:-1]]
    header, lines = typed(CHECK)
    write_csv(CHECK, [header, *lines])
    line = f"label {TABLE} --audit check.csv --accept 0.9 -o audited.csv"
    small = nearkin.json(line)["audit"]
    assert (small["n_accepted"], small["n_more"]) == (0, 16)
    assert column("audited.csv", "accepted").count("true") == 15 + 20

    nearkin.run(f"audit {TABLE} --audit check.csv -n {small['n_more']} -o more.csv")
    header, lines = typed("more.csv")
    write_csv(Path("more.csv"), [header, *lines])
    summary = nearkin.json(f"{line} --audit more.csv")
    assert (summary["audit"]["n_accepted"], summary["warnings"]) == (135, [])
    assert all(n["low"] <= 50 <= n["high"] for n in summary["audit"]["counts"])
    assert set(column("audited.csv", "accepted")) == {"true"}


@pytest.fixture
def audited(nearkin):
    """Answer an audit of 150 birds, and return what `label` then says with options."""
    write_csv(Path("birds.csv"), [HEADER, *birds(150)])
    nearkin.run(f"audit {TABLE} -n 60 -o check.csv")
    header, lines = typed(CHECK)
    write_csv(CHECK, [header, *lines])
    return lambda more="": nearkin.json(
        f"label {TABLE} --audit check.csv --accept 0.9 -o out.csv {more}"
    )


def test_an_audit_follows_a_sorted_table_and_covers_no_later_row(audited):
    assert audited()["audit"]["n_accepted"] == 135
    write_csv(Path("birds.csv"), [HEADER, *birds(150)[::-1]])
    assert audited()["audit"]["n_accepted"] == 135
    write_csv(Path("birds.csv"), [HEADER, *birds(180)])
    assert "does not cover 30 rows" in audited()["warnings"][0]
    assert column("out.csv", "accepted") == ["true"] * 150 + ["false"] * 30


@pytest.mark.parametrize("is_deleted", [False, True])
def test_drawn_rows_without_an_answer_count_as_wrong(audited, is_deleted):
    header, *lines = read_csv(CHECK)
    emptied = [] if is_deleted else [[*line[:2], "", *line[3:]] for line in lines[:12]]
    write_csv(CHECK, [header, *emptied, *lines[12:]])
    summary = audited()
    assert summary["audit"]["n_accepted"] == 0
    assert summary["audit"]["accuracy"]["low"] < 0.8
    assert "12 drawn rows got no answer" in summary["warnings"][0]


@pytest.mark.parametrize("slip", ["more labels", "no marks", "another row"])
def test_what_is_no_random_sample_certifies_nothing(audited, slip):
    header, *lines = read_csv(CHECK)
    other = min({*range(20, 150)} - {int(line[0]) for line in lines})
    write_csv(Path("more.csv"), [["row", "species"], [other, truth(other)]])
    if slip == "no marks":
        write_csv(CHECK, [[line[0], line[2]] for line in (header, *lines)])
    elif slip == "another row":
        lines[0] = [other, lines[0][1], truth(other), *birds(150)[other - 2][:-1]]
        write_csv(CHECK, [header, *lines])
    found = audited("--labels more.csv" * (slip == "more labels"))["audit"]
    assert (found["n_accepted"], found["accuracy"]["low"]) == (0, 0)
    assert "certifies nothing" in found["verdict"]
    assert sum(map(bool, column("out.csv", "species"))) >= 15 + 60


def test_the_answers_are_in_the_output_and_survive_as_labels(audited, nearkin):
    header, *lines = read_csv(CHECK)
    lines[0][2] = "owl"
    write_csv(CHECK, [header, *lines])
    audited()
    assert column("out.csv", "label_source")[int(lines[0][0]) - 2] == "checked: owl"
    assert nearkin.json(f"label {TABLE} --labels out.csv -o new.csv")["n_given"] == 75
    assert column("new.csv", "species") == column("out.csv", "species")
    assert audited("--labels new.csv")["audit"]["n_accepted"] > 0


def test_a_new_sample_is_another_unless_the_seed_is_given(nearkin):
    lines = [
        f"audit {TABLE} -n 10 -o check.csv {seed}"
        for seed in ("", "", "--seed 1", "--seed 1")
    ]
    first, second, third, fourth = (nearkin.json(line)["rows"] for line in lines)
    assert first != second
    assert third == fourth


def test_a_poor_model_is_not_blamed_on_the_sample():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(2000, 2)), rng.integers(2, size=2000)
    y, rows = np.where(np.arange(2000) < 20, truth, -1), np.arange(20, 120)
    found = audit(
        LogisticRegression().fit(X[:20], y[:20]), X, y, rows, truth[rows], 0.9
    )
    assert found.n_more is None
    assert "not good enough" in found.verdict


def test_a_group_without_labels_is_named_and_visited_first():
    X, truth = load_wine(return_X_y=True, as_frame=True)
    y = hide_labels(truth, 5, random_state=1)
    job = Labelling(X.assign(kind=np.where(y < 2, y, -1)), "kind", unlabeled=["-1"])
    group, *_ = job.summary()["unreached_groups"]
    assert 30 < group["n_rows"] < 55
    assert truth[np.array(group["rows"]) - 1].tolist() == [2, 2, 2]
    assert f"Look at row {group['rows'][0]}, " in job.warnings[0]
    assert truth[job.suggest(1).rows[0]] == 2
    job.set_labels(dict.fromkeys(group["rows"], 2))
    assert job.summary()["unreached_groups"] == job.warnings == []


def noise(n_rows):
    values = np.random.default_rng(0).normal(size=(n_rows, 5))
    return pl.DataFrame(values).with_columns(kind=pl.Series(["a", "b"] * (n_rows // 2)))


@pytest.mark.parametrize("group", [None, "batch"])
def test_copies_of_a_row_are_held_out_together(group):
    frame = pl.concat([noise(60)] * 3)
    frame = (
        frame.with_columns(
            batch=np.r_[
                np.arange(120) % 60 // 4, np.arange(60) // 4 + 15 * (np.arange(60) < 8)
            ]
        )
        if group
        else frame
    )
    result = Labelling(frame, "kind", model=PULLMS(), group=group).evaluate()
    assert result.scores[0].error.value > 0.3
    assert "120 labelled rows identical" in result.warnings[0]
    assert (result.n_tested, result.commonest_error.value) == (180, 0.5)


@pytest.mark.parametrize("values", [[1.5, 2.5], ["low", "high"]])
def test_columns_that_give_the_labels_away_are_named(values):
    labeled = pl.row_index() < 30
    frame = noise(100).with_columns(
        tier=pl.Series(values * 50), entered=np.arange(100) ** 1.1
    )
    frame = frame.with_columns(pl.when(labeled).then(pl.col("tier", "kind")))
    job = Labelling(frame, "kind", model=PULLMS())
    assert ["only where the labels are: 'tier'." in w for w in job.warnings] == [True]
    assert ["rows: 'entered'." in w for w in job.evaluate().warnings] == [True]


def test_suspects_in_a_raw_frame():
    frame = pl.DataFrame(birds(45, 45), HEADER, orient="row")
    y = frame["species"].to_list()
    y[3] = "thrush"
    model = make_pipeline(TableEncoder(ignore=["site", "seen"]), FewLabelClassifier())
    assert suspect_labels(frame.drop("species"), y, model=model).tolist() == [3]


def test_among_many_classes_a_second_choice_is_not_suspect():
    probabilities = np.array([[0.7, 0.2, 0.0001, *[0.0999 / 47] * 47]] * 3)
    assert contradicted(probabilities, np.arange(3)).tolist() == [2]
