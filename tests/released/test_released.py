"""Programs written for a release, and the models that it saved, keep working."""

import json
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from nearkin import load
from nearkin.tables import read_table
from tests.cli.conftest import Shell
from tests.released.surface import broken, surface

HERE = Path(__file__).parent
#: `nearkin fit` of d3370eb wrote the model, and its `nearkin predict` the results.
MODEL = HERE.parent / "persistence" / "version-1" / "table.nearkin"


def test_everything_released_is_still_there():
    current = surface()
    records = sorted(HERE.glob("*.txt"))
    assert records
    for record in records:
        assert broken(set(record.read_text().splitlines()), current) == []


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"f(a) optional", "f(b) optional"}, []),
        ({"f(a) optional", "g(b) required"}, []),
        (set(), ["f(a) optional"]),
        ({"f(a) required"}, ["f(a) optional", "f(a) required"]),
        ({"f(a) optional", "f(b) required"}, ["f(b) required"]),
    ],
)
def test_a_break_is_noticed(now, expected):
    assert broken({"f(a) optional"}, now) == expected


def test_a_released_table_model_reads_and_predicts_as_it_did(tmp_path):
    expected = json.loads(MODEL.with_suffix(".json").read_text())
    model, cells = load(MODEL), read_table(HERE / "new-birds.csv").cells
    assert model[0].kinds_ == expected["kinds"]
    assert {"number", "date", "category", "text"} <= set(expected["kinds"].values())
    assert model[0].get_feature_names_out().tolist() == expected["features"]
    assert_allclose(model[0].transform(cells), expected["transform"], atol=1e-9)

    output = tmp_path / "out.csv"
    Shell().run(f"predict '{MODEL}' '{HERE}/new-birds.csv' --details -o '{output}'")
    released = pl.read_csv(HERE / "new-birds-predicted.csv")
    assert_frame_equal(pl.read_csv(output), released, abs_tol=1e-4)
