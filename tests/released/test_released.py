"""Programs written for a release, and the files that it saved, keep working.

Each folder here was written by the commit that it is named for, and is never changed.
Its ``examples`` are the code blocks of that release's manual.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from nearkin import Labelling, load
from nearkin.tables import read_table
from tests.cli.conftest import Shell
from tests.labelling.rows import OWN, species
from tests.test_docs import run_page

HERE = Path(__file__).parent
#: `nearkin fit` of d3370eb wrote the model, and its `nearkin predict` the results.
MODEL = HERE.parent / "persistence" / "version-1" / "table.nearkin"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "1fe7f0b" / "files", tmp_path / "files"))


@pytest.fixture
def files_without_page(files):
    for path in (*Path().glob("birds.species.*"), Path(".birds.species.nearkin.json")):
        path.unlink()


def assert_predicts(model, table, released, output):
    Shell().run(f"predict '{model}' '{table}' --details -o '{output}'")
    expected = pl.read_csv(released)
    assert_frame_equal(pl.read_csv(output)[expected.columns], expected, abs_tol=1e-4)


def labels_by_row(job):
    return {row: name for row, name in enumerate(job.labels, 2) if name is not None}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", sorted(HERE.glob("*/examples/*.md")), ids=lambda page: page.name
)
def test_the_examples_of_a_released_manual_run(page, tmp_path, monkeypatch):
    run_page(page, tmp_path, monkeypatch)


def test_the_first_table_model_reads_and_predicts_as_it_did(tmp_path):
    expected = json.loads(MODEL.with_suffix(".json").read_text())
    table = HERE / "d3370eb" / "new-birds.csv"
    model, cells = load(MODEL), read_table(table).cells
    assert model[0].kinds_ == expected["kinds"]
    assert {"number", "date", "category", "text"} <= set(expected["kinds"].values())
    assert model[0].get_feature_names_out().tolist() == expected["features"]
    assert_allclose(model[0].transform(cells), expected["transform"], atol=1e-9)
    released = table.with_name("new-birds-predicted.csv")
    assert_predicts(MODEL, table, released, tmp_path / "out.csv")


@pytest.mark.parametrize("table", ["birds.csv", "messages.csv", "photos"])
def test_models_of_numbers_text_and_pictures_predict_as_they_did(files, table):
    name = Path(table).stem
    assert_predicts(f"{name}.nearkin", table, f"{name}-predicted.csv", "out.csv")


@pytest.mark.slow
def test_the_page_resumes_in_the_middle_of_an_audit(files):
    expected = {row: name.replace("thrush", "song thrush") for row, name in OWN.items()}
    expected = {row: expected[row] for row in range(3, 8)} | {20: "wren", 21: "robin"}
    for _ in range(2):  # The second start reads what the first has written.
        with Labelling("birds.csv", "species").workbench() as bench:
            assert bench.classes == ("robin", "song thrush", "wren", "kite")
            assert labels_by_row(bench.result()) == expected
            assert bench.next_row() == 90
            bench.answer(90, species(90))
            bench.undo()
    with Labelling("birds.csv", "species").workbench() as bench:
        while (row := bench.next_row()) is not None:
            bench.answer(row, species(row).replace("thrush", "song thrush"))
        audit = bench.result().audit()
        assert (audit.n_audited, audit.accept, audit.warnings) == (40, 0.8, ())
        assert audit.accepted.sum() > 60
        bench.end_audit()
        while (row := bench.next_row()) is not None:
            assert row != 30, "This row was skipped."
            bench.label(row, "wren")


def test_a_typed_list_and_an_audit_are_read_whole(files_without_page):
    job = Labelling(
        "birds.csv", "species", labels="next.csv", audit="check.csv", accept=0.8
    )
    typed = {row: species(row) for row in pl.read_csv("next.csv")["row"]}
    assert labels_by_row(job) == OWN | typed
    assert (job.audit().n_audited, job.audit().warnings) == (50, ())
    assert job.audit().accepted.sum() > 60


def test_a_corrected_output_keeps_its_corrections_as_the_refusal_says(files_without_page):
    with pytest.raises(ValueError, match="copy them into column 'species'"):
        Labelling("birds.csv", "species", labels="corrected.csv")
    old = pl.read_csv("corrected.csv", infer_schema=False)
    owls = pl.when(pl.col("predicted_species") == "owl").then("predicted_species")
    new = old.with_columns(species=owls.otherwise("species"))
    job = Labelling("birds.csv", "species", labels=new.drop("predicted_species", "confidence"))
    assert [row for row, name in labels_by_row(job).items() if name == "owl"] == [40, 41, 42]
    assert job.labels.count() == 6 + 5 + 3
