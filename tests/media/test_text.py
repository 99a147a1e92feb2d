"""Free text with no pretrained model."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from nearkin import PULLMS, FewLabelClassifier, Labelling, explain, load, save
from nearkin._core.class_names import _rows_for_names
from nearkin._core.errors import InputError
from nearkin._core.record import for_codes, weighting_of
from nearkin.tables import TableEncoder, read_table
from tests.media.samples import TOPICS, messages, with_labels

FRAME, TRUTH, Y = messages()
SCRIPTS = {
    "Chinese": (
        ["快递", "包裹", "送货"],
        ["退款", "付款", "发票"],
        ["我的", "今天"],
        "",
    ),
    "Thai": (["พัสดุ", "ส่งของ", "ล่าช้า"], ["คืนเงิน", "ราคา", "บัตร"], ["วันนี้", "ครับ"], ""),
    "Hindi": (["पार्सल", "देरी", "डाकिया"], ["भुगतान", "कीमत", "पैसे"], ["मेरा", "आज"], " "),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_any_script_is_recognised_and_learned_from(script):
    first, second, filler, glue = SCRIPTS[script]
    frame, truth, y = messages(80, 6, {"a": first, "b": second}, filler, glue)
    model = make_pipeline(TableEncoder(), FewLabelClassifier()).fit(frame, y)
    assert model[0].kinds_ == {"message": "text"}
    assert (model[-1].transduction_ == truth).mean() > 0.95
    if script != "Thai":
        assert set(first) <= set(model[0].class_words(frame, truth)["a"])


def test_the_words_of_a_class_leave_unlabelled_rows_out():
    first, second, filler, glue = next(iter(SCRIPTS.values()))
    frame, truth, _ = messages(80, 6, {"a": first, "b": second}, filler, glue)
    encoder = TableEncoder().fit(frame)
    words = encoder.class_words(frame, [*truth[:60], *[None] * (len(truth) - 60)])
    assert words == encoder.class_words(frame[:60], truth[:60])
    assert set(words) == {"a", "b"}


def test_a_pipeline_a_job_a_command_and_a_saved_model_agree(nearkin):
    frame = FRAME.with_columns(size=np.random.default_rng(1).normal(size=240).round(2))
    model = make_pipeline(TableEncoder(), FewLabelClassifier()).fit(frame, Y)
    expected = model[-1].label_distributions_
    assert expected.shape == (240, 2)
    # Labels that come one by one must give the weights of a single fit.
    job = Labelling(with_labels(frame, np.where(np.arange(240) < 4, Y, None)), "topic")
    job.set_labels({row + 1: Y[row] for row in range(4, 10)})
    assert_allclose(job.predictions().probabilities, expected, atol=1e-9)
    with_labels(frame, Y).write_csv("in.csv")
    nearkin.run("label in.csv -t topic -o out.csv")
    assert_allclose(pl.read_csv("out.csv")["confidence"], expected.max(1), atol=1e-4)
    save(model, "model.nearkin")
    assert_array_equal(
        load("model.nearkin").predict_proba(frame), model.predict_proba(frame)
    )


def test_one_column_of_sentences_is_not_split_at_a_semicolon(tmp_path):
    texts = [
        f"{'very ' * (i % 7)}late{';,'[i % 2] * (i % 9 < 2)} {i}" for i in range(40)
    ]
    pl.DataFrame({"text": texts}).write_csv(tmp_path / "in.csv")
    assert read_table(tmp_path / "in.csv").cells["text"].to_list() == texts


def test_the_order_of_the_rows_changes_no_number():
    order = np.random.default_rng(0).permutation(240)
    X = TableEncoder().fit_transform(FRAME, Y)
    assert_allclose(TableEncoder().fit_transform(FRAME[order], Y[order]), X[order])


def test_a_row_is_blank_without_its_text_and_not_without_its_number():
    frame = FRAME.with_columns(size=np.random.default_rng(1).normal(size=240))
    encoder = TableEncoder().fit(frame, Y)
    new = {"message": [None, "late parcel", "ζζζ"], "size": [0.5, None, 0.5]}
    encoded = encoder.encode(pl.DataFrame(new))
    assert encoded.blank.tolist() == [True, False, True]
    assert np.isfinite(encoded.X).all()


def test_names_count_only_if_they_are_words_that_the_labels_bear_out():
    def n_names_used(names):
        y = [dict(zip(TOPICS, names, strict=True)).get(label) for label in Y]
        X, classes = TableEncoder().fit_transform(FRAME, y), sorted(names)
        codes = np.array([classes.index(label) if label else -1 for label in y])
        named = weighting_of(X).rows_named(classes)
        assert_array_equal(
            weighting_of(for_codes(X, classes)).rows_named([0, 1]), named
        )
        return len(_rows_for_names(np.asarray(X), codes, named)[0])

    assert n_names_used(["late_parcel", "WrongInvoice"]) == 2
    assert n_names_used(["WrongInvoice", "late_parcel"]) == 0
    assert n_names_used(["1", "2"]) == 0


def test_a_name_teaches_a_word_that_no_labelled_text_has():
    texts = ["red apple", "green pear", "blue lorry", "old tractor"] * 30
    frame = pl.DataFrame({"message": [f"{t} number {i}" for i, t in enumerate(texts)]})
    fruit, vehicle = "apple or pear", "lorry or tractor"
    y = [fruit, None, vehicle, None] * 4 + [None] * 104
    model = make_pipeline(TableEncoder(), FewLabelClassifier()).fit(frame, y)
    assert model[-1].transduction_.tolist() == [fruit, fruit, vehicle, vehicle] * 30


def test_classes_start_a_table_with_no_labels(nearkin):
    FRAME.with_row_index("id").write_csv("in.csv")
    line = "label in.csv --classes delivery,billing -o out.csv --report r.html"
    assert nearkin.json(line)["n_given"] == 0
    out = pl.read_csv("out.csv")
    assert (out["predicted_class"].to_numpy() == TRUTH).mean() > 0.95
    assert out["class"].null_count() == 240
    assert "no label to hold out" in nearkin.error(
        "evaluate in.csv --classes delivery,billing"
    )
    assert "No text is like" in nearkin.error("label in.csv --classes 1,2 -o o.csv")
    assert "column of free text" in nearkin.error(
        "label birds.csv -t species --classes owl -o o.csv"
    )


def test_classes_add_to_the_labels_that_there_are():
    y = np.where(Y == "billing", "Billing", None)
    job = Labelling(with_labels(FRAME, y), "topic", classes=["billing", "delivery"])
    result = job.predictions()
    assert result.classes.tolist() == ["Billing", "delivery"]
    assert result.given.sum() == 5


def test_a_sentence_finds_its_like_without_labels(nearkin):
    FRAME.with_row_index("id").write_csv("in.csv")
    found = nearkin.json("neighbors in.csv --query 'refund my invoice, please'")
    assert {TRUTH[n["neighbor_row"] - 2] for n in found["neighbors"]} == {"billing"}
    assert found["method"] is None
    assert "does not exist" in nearkin.error("neighbors in.csv --query new.csv")
    assert "no column of free text" in nearkin.error("neighbors birds.csv --query owl")
    with pytest.raises(InputError, match="has a word like"):
        Labelling(FRAME).neighbors(query="ζζζ")


def test_without_labels_numbers_are_compared_as_standard_scores():
    X = np.random.default_rng(0).normal(size=(30, 3)) * [1, 100, 0.01]
    found = Labelling(pl.DataFrame(X)).neighbors([1], count=3).results
    distances = np.linalg.norm((X - X[0]) / X.std(axis=0), axis=1)
    assert_allclose(found["distance"], np.sort(distances)[1:4])


def test_explain_names_the_column_and_the_words():
    model = make_pipeline(TableEncoder(), PULLMS()).fit(FRAME, Y)
    result = explain(model, FRAME, Y, FRAME[20:21])
    assert set(result.words["delivery"]) <= set(TOPICS["delivery"])
    assert "near by message\n" in str(result)
    assert f"delivery apart: {result.words['delivery'][0]}" in str(result)
