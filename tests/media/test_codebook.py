"""Classes with descriptions: in files, in the model, in saved work and in sheets."""

import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._core.record import weighting_of
from tests.media.samples import messages, with_labels

BOOK = {"A1": "a late parcel, a courier, tracking", "B2": "invoice, refund, payment"}
CODES = {"delivery": "A1", "billing": "B2"}
(A, B), TOPICS = BOOK.values(), messages(80)[1]
TRUTH = np.array([CODES[topic] for topic in TOPICS])


@pytest.fixture
def table(nearkin):
    messages(80)[0].write_csv("in.csv")
    Path("book.csv").write_text(f'class,description\nA1,"{A}"\nB2,"{B}"\n')
    return Path("in.csv")


def descriptions(table, classes):
    with Labelling(table, "topic").workbench(classes=classes) as bench:
        return bench.descriptions


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"n;Definition;Code\n1;{A};A1\n2;{B};B2\n"),
        ("a.csv", f'A1,"{A}"\nB2,"{B}"\n'),
        ("a.tsv", f"Klasse\tBeschreibung\nA1\t{A}\nB2\t{B}\n"),
        (
            "a.csv",
            f'class,description\n A1 ,"{A}"\n,\nB2,"invoice,\nrefund, payment"\n',
        ),
        ("a.txt", f"A1: {A}\n\nB2: {B}\n"),
        ("a.json", json.dumps(BOOK)),
        (
            "a.jsonl",
            "\n".join(json.dumps({"name": n, "meaning": BOOK[n]}) for n in BOOK),
        ),
    ],
)
def test_codebooks_as_people_write_them(table, name, content):
    Path(name).write_text(content)
    assert descriptions(table, Path(name)) == BOOK


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("A1,one\nA1,two", "'A1' has two descriptions"),
        ("A1,one\n,two", "'two' has no class"),
        (f"A1,{'long ' * 500}", "at most 2,000 characters"),
    ],
)
def test_a_bad_codebook_is_refused(nearkin, table, lines, message):
    Path("book.csv").write_text(f"class,description\n{lines}\n")
    assert message in nearkin.error("label in.csv --codebook book.csv -o out.csv")


def test_descriptions_alone_label_the_table_and_are_not_sure(nearkin, table):
    nearkin.run("label in.csv --codebook book.csv -o out.csv")
    out = pl.read_csv("out.csv")
    assert out["predicted_class"].to_list() == TRUTH.tolist()
    assert 0.5 < out["confidence"].min() <= out["confidence"].max() < 0.8
    labels = {row: TRUTH[row - 2] for row in range(2, 22)}
    job = Labelling(table, classes=BOOK).set_labels(labels)
    assert np.median(job.predictions().confidence[20:]) > 0.8
    assert "book.csv" in nearkin.error("label in.csv --codebook book.csv -o book.csv")


def test_a_column_of_large_numbers_does_not_choose_the_starting_rows():
    amounts = np.random.default_rng(0).normal(0, 1e4, 80)
    job = Labelling(messages(80)[0].with_columns(amount=amounts), classes=BOOK)
    started = job.results.fit.fitted_labels
    right = (started == pl.Series(TRUTH)).drop_nulls()
    assert (len(right), right.all()) == (16, True)
    plain = Labelling(messages(80)[0], classes=BOOK).results.fit.fitted_labels
    assert started.to_list() == plain.to_list()


def test_a_description_still_stands_for_a_class_that_has_labels():
    frame, truth, _ = messages(80)
    codes = [int(t == "billing") if i < 4 else None for i, t in enumerate(truth)]
    job = Labelling(
        frame.with_columns(code=pl.Series(codes)), "code", classes={0: A, 1: B}
    )
    named = weighting_of(job.encoded.X).rows_named([0, 1])
    texts = job.encoder.transform(pl.DataFrame({"message": [A, B]}))
    assert np.allclose(named, texts)


def test_without_text_or_open_rows_a_codebook_only_shows(nearkin):
    book = {"moa": "a bird that nobody has seen"}
    plain = Labelling("birds.csv", "species").predictions()
    shown = Labelling("birds.csv", "species", classes=book).predictions()
    assert np.array_equal(plain.probabilities, shown.probabilities)
    frame, truth, _ = messages(40)
    job = Labelling(with_labels(frame, truth), "topic", classes=book)
    assert (job.predictions().labels == truth).all()


def test_an_edit_stands_until_the_codebook_changes_that_class(table):
    with Labelling(table, "topic").workbench(classes=BOOK) as bench:
        bench.describe_class("A1", "parcels")
        bench.rename_class("A1", "post")
        bench.describe_class("B2", "a slip")
        bench.undo()
    edited = {"post": "parcels", "B2": B}
    assert descriptions(table, BOOK) == descriptions(table, None) == edited
    assert Labelling(table, "topic", classes=BOOK).results.ledger.descriptions == edited
    later = BOOK | {"A1": "couriers"}
    assert descriptions(table, later) == {"post": "couriers", "B2": B}
    job = Labelling(table, "topic", classes=later)
    assert set(job.predictions().labels) == {"post", "B2"}
    with job.workbench() as bench:
        bench.remove_class("post")
        with pytest.raises(InputError, match="no class 'post'"):
            bench.describe_class("post", "gone")
    assert descriptions(table, later) == {"B2": B}


def test_sheets_show_the_descriptions_and_are_read_back(nearkin, table):
    nearkin.run("suggest in.csv --codebook book.csv -o ask.xlsx")
    with zipfile.ZipFile("ask.xlsx") as book:
        assert f"B2: {B}" in book.read("xl/drawings/drawing1.xml").decode()
    command = "finish in.csv --codebook book.csv -o out.csv"
    sheet = pl.read_csv(path := nearkin.json(command)["sheet"])
    assert sheet["codebook"].drop_nulls().to_list() == [f"A1: {A}", f"B2: {B}"]
    answers = TRUTH[sheet["row"].to_numpy() - 2]
    sheet.with_columns(pl.Series("class", answers)).write_csv(path)
    nearkin.run(command)
    assert Labelling(table, "class").labels.count() == len(sheet)
