import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

from nearkin import PULLMS, Labelling, load
from nearkin._encoding import kinds
from nearkin._encoding.columns.base import Column
from nearkin.tables import TableEncoder
from tests.cli.conftest import Shell
from tests.contracts import is_trespass
from tests.tables.samples import HEADER, SPECIES, birds, changed, write_csv


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_csv(tmp_path / "birds.csv", [HEADER, *birds()])


def test_python_writes_what_the_command_line_writes(path):
    job = Labelling(path, "species", encoder=TableEncoder(ignore="site"))
    for command, output in (
        ("label --details", job.output(details=True)),
        ("suggest -n 4", job.suggest(4)),
        ("neighbors --row 7 -n 2", job.neighbors([7], count=2)),
    ):
        Shell().run(f"{command} birds.csv -t species --ignore site -o shell.csv")
        output.write("python.csv")
        python, shell = (path.with_name(f"{name}.csv") for name in ("python", "shell"))
        assert python.read_text() == shell.read_text()
    printed = Shell().json("label birds.csv -t species --ignore site -o shell.csv")
    assert job.summary().items() <= printed.items()
    assert "logistic regression" in job.report()


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_data_frame_is_numbered_from_one(path, read):
    job = Labelling(read(path), "species", encoder=TableEncoder(ignore=["2", "seen"]))
    assert job.predictions().labels.tolist() == SPECIES * 15
    chosen = job.suggest(3)
    assert_array_equal(chosen.frame["row"], chosen.rows + 1)


def test_advice_is_returned_and_nothing_is_issued_or_printed(path, capsys):
    rows = changed(birds(), "species", lambda s: s.replace("wren", "Wren", 1))
    rows[0][-1], rows[1][-1], rows[20][2] = "wren", "loner", "lost"
    write_csv(path, [HEADER, *rows])
    with warnings.catch_warnings(action="error"):
        job = Labelling(path, "species", model=PULLMS())
        evaluation = job.evaluate(folds=2)
    assert ["read as one class" in w for w in job.warnings] == [True, False]
    assert "'lost'" in job.warnings[1]
    assert any("identifiers: 'ring id'" in note for note in job.notes)
    assert "only one label" in evaluation.warnings[0]
    assert capsys.readouterr() == ("", "")


def test_the_callers_objects_are_not_changed(path):
    encoder = TableEncoder(decimal=".")
    model = PULLMS()
    job = Labelling(path, "species", model=model, encoder=encoder)
    pipeline = job.pipeline()
    assert not hasattr(model, "metric_")
    assert not hasattr(encoder, "kinds_")
    assert model.unlabeled == -1

    commas = changed(birds(), "bill", lambda bill: bill.replace(".", ","))
    other = Labelling.from_model(pipeline, pl.DataFrame(commas, HEADER, orient="row"))
    assert_array_equal(other.encoded.X, job.encoded.X)
    assert pipeline[0].decimal == "."

    frame = pd.read_csv(path)[["bill", "mass"]]
    bare = PULLMS().fit(frame, SPECIES * 15)
    assert (
        Labelling.from_model(bare, path).predictions().labels.tolist() == SPECIES * 15
    )
    assert bare.feature_names_in_.tolist() == ["bill", "mass"]


def test_a_saved_job_labels_another_table(path):
    tasks = []
    job = Labelling(path, "species", progress=lambda task, *_: tasks.append(task))
    job.save("birds.nearkin")
    assert "Fitting FewLabelClassifier" in tasks
    assert load("birds.nearkin")[-1].callback is None
    other = Labelling.from_model("birds.nearkin", path)
    assert_array_equal(other.predictions().codes[15:], job.predictions().codes[15:])
    assert not other.predictions().given.any()
    with pytest.raises(ValueError, match="needs labels"):
        other.evaluate()


def test_mistakes_are_named_and_the_input_is_safe(path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="is an input"):
        Labelling(path, "species").output().write(path)
    assert path.read_bytes() == before
    with pytest.raises(ValueError, match="needs labels"):
        Labelling(path).output()
    with pytest.raises(TypeError, match="nearkin classifier"):
        Labelling(path, "species", model=LogisticRegression())


def test_the_encoder_says_which_cells_were_blank():
    frame = pl.DataFrame({"a": [1.5, None, 3.5, None], "b": [0.5, 2.5, 1.5, None]})
    encoded = TableEncoder().fit_encode(frame)
    assert_array_equal(encoded.gaps, np.isnan(frame.to_numpy()))
    assert encoded.blank.tolist() == [False, False, False, True]
    assert encoded.sources.tolist() == ["a", "b"]


@dataclass(frozen=True, eq=False)
class ColourColumn(Column):
    @classmethod
    def recognize(cls, cells):
        return "colour" if cells.text.str.contains("^#[0-9a-f]{6}$").all() else None

    @classmethod
    def fit(cls, cells, table_kinds):
        return cls(cells.name)

    def encode(self, cells):
        return np.array([[int(text[1:3], 16)] for text in cells.text], float)


def test_a_new_kind_is_one_class_and_one_row(monkeypatch):
    row = kinds.Kind("colour", "text", "colours", f"{__name__}:ColourColumn")
    monkeypatch.setattr(
        "nearkin._encoding.encoder.KINDS", {"colour": row} | kinds.KINDS
    )
    frame = pl.DataFrame({"paint": ["#ff0000", "#100000"], "size": [1.5, 2.5]})
    encoder = TableEncoder().fit(frame)
    assert encoder.transform(frame).tolist() == [[255, 1.5], [16, 2.5]]
    assert "Colours: 'paint'." in encoder.notes_


@pytest.mark.parametrize(
    ("importer", "imported", "expected"),
    [
        ("nearkin._cli.app", "nearkin._core.types", False),
        ("nearkin.plots", "nearkin.plots._maps", False),
        ("nearkin._cli.app", "nearkin.plots._maps", True),
        ("nearkin._learning.terms", "nearkin._search._compiled", True),
    ],
)
def test_lint_tells_which_imports_are_private(importer, imported, expected):
    assert is_trespass(importer, imported) == expected


def test_a_pandas_frame_comes_back_as_pandas_with_its_index(path):
    frame = pd.read_csv(path, dtype={"ring id": "string"}).set_index("ring id")
    job = Labelling(frame, "species")
    pd.testing.assert_frame_equal(job.output().to_pandas()[frame.columns], frame)
    chosen = job.suggest(3)
    assert chosen.to_pandas().index.tolist() == frame.index[chosen.rows].tolist()


def test_rows_of_a_repeated_identifier_are_held_out_together():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    X = rng.normal(size=(30, 8))[patient] + 0.1 * rng.normal(size=(120, 8))
    tosses = rng.choice(["a", "b"], 30)[patient]
    table = pl.DataFrame(X).with_columns(patient_id=patient, kind=tosses)
    result = Labelling(table, "kind", model=PULLMS()).evaluate()
    assert result.scores[0].error.value > 0.25
    assert "same 'patient_id'" in result.warnings[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "b", *["Unknown"] * 4], ["a", "b", *[None] * 4]),
        (["a", "b", "Unknown", *[None] * 3], ["a", "b", "Unknown", *[None] * 3]),
        ([["a"], ["b"], [], [], [], None], ["a", "b", *[None] * 4]),
        (["a", "b", "[]", "[]", None, None], ["a", "b", *[None] * 4]),
        (["AA", "Aa", "aa"] * 2, ["AA", "Aa", "aa"] * 2),
    ],
)
def test_what_is_a_label_and_what_is_none(cells, expected):
    table = pl.DataFrame({"x": np.arange(6) ** 1.5, "kind": cells})
    job = Labelling(table, "kind")
    assert job.labels.to_list() == expected
    written = job.set_labels({6: "new"}).table.cells["kind"].to_list()
    assert written == [*cells[:5], ["new"] if isinstance(cells[0], list) else "new"]


def test_only_a_slip_of_one_letter_is_taken_for_a_typo():
    names = [*["card_not_working", "pending_top_up"] * 2, "virtual_card_not_working"]
    table = pl.DataFrame({"x": np.arange(6) ** 1.5, "kind": [*names, "pendnig_top_up"]})
    (warning,) = Labelling(table, "kind").input_warnings
    assert "'pendnig_top_up' occurs once" in warning


def test_a_revised_job_is_a_copy_that_fits_again_only_if_it_must(path):
    job = Labelling(path, "species").set_labels({20: "wren"}).fit()
    sample = job.draw_audit(25)
    answers = sample.frame.with_columns(species=np.array(SPECIES)[sample.rows % 3])
    audited = job.revised(audit=answers, accept=0.8)
    assert audited.model is job.model
    assert (audited.audit().accepted.any(), job.audit()) == (True, None)
    assert job.revised({21: "owl"}).labels.count() == job.labels.count() + 1 == 17
