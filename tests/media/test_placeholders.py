"""Cells of free text that only say that there is none."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from nearkin import Labelling
from nearkin.tables import TableEncoder
from tests.media.samples import messages, with_labels


def papers(mark, share=0.25):
    """Return titles and long abstracts, of which a share are `mark`."""
    frame, _, y = messages(200)
    lacking = np.random.default_rng(1).random(200) < share
    abstracts = [
        mark if is_lacking else " ".join([title] * 8)
        for title, is_lacking in zip(frame["message"], lacking, strict=True)
    ]
    return with_labels(frame, y).with_columns(abstract=pl.Series(abstracts))


@pytest.mark.parametrize(
    ("mark", "share"),
    [
        ("[No abstract available]", 0.25),
        ("No abstract.", 0.02),
        ("[removed]", 0.25),
        ("Keine Zusammenfassung vorhanden", 0.25),
        ("--", 0.25),
        ("[No abstract available]", 0.9),
    ],
)
def test_a_placeholder_gives_what_an_empty_cell_does(mark, share):
    marked, empty = (Labelling(papers(m, share), "topic") for m in (mark, None))
    assert marked.encoder.kinds_ == empty.encoder.kinds_
    assert_allclose(marked.encoded.X, empty.encoded.X)


def test_a_stored_model_knows_the_placeholders_of_its_table_and_plain_ones(tmp_path):
    job = Labelling(papers("(sin resumen)"), "topic")
    assert any("Read as gaps in 'abstract': '(sin resumen)'" in n for n in job.notes)
    job.save(path := tmp_path / "model.nearkin")
    marks = [None, "(sin resumen)", "Abstract not available"]
    new = pl.DataFrame({"message": ["my late parcel"] * 3, "abstract": marks})
    X = Labelling.from_model(path, new).encoded.X
    assert_allclose(X[1:], X[[0, 0]])


def test_messages_that_recur_are_no_placeholders():
    common = ["where is my parcel", "no refund available", "thanks"] * 20
    texts = [*messages(100)[0]["message"], *common]
    assert not TableEncoder().fit_encode(pl.DataFrame({"text": texts})).gaps.any()


def test_naming_the_marks_of_gaps_keeps_a_placeholder_as_text():
    table = papers("[No abstract available]").drop("topic")
    assert TableEncoder().fit_encode(table).gaps.any()
    assert not TableEncoder(missing=["?"]).fit_encode(table).gaps.any()
