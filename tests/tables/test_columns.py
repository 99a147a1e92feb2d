"""Ticks, gaps, counters and codes; and models that were fitted before these."""

import json
import subprocess
import sys
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import load, save
from nearkin.tables import TableEncoder

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=200)
OPTIONS = np.array(["by bus", "by car", "on foot", "tram"])
TICKS = RNG.random((200, 4)) < [0.5, 0.3, 0.6, 0.1]


def features(columns, y=None, **options):
    encoder = TableEncoder(**options)
    X = encoder.fit_transform(pl.DataFrame(columns, nan_to_null=True), y)
    return dict(zip(encoder.get_feature_names_out(), X.T, strict=True))


def kind(cells, name="x"):
    (encoder := TableEncoder()).fit_encode(pl.DataFrame({name: cells, "z": NOISE}))
    return encoder.kinds_[name]


@pytest.mark.parametrize("separator", [";", "; ", ", ", "|"])
def test_a_list_of_options_gives_an_indicator_for_each(separator, tmp_path):
    frame = pl.DataFrame({"x": [separator.join(OPTIONS[row]) for row in TICKS]})
    found = features(frame)
    assert_array_equal(np.transpose([found[f"x={o}"] for o in OPTIONS]), TICKS)
    save(TableEncoder().fit(frame), tmp_path / "a")
    with pytest.warns(UserWarning, match="passes over: 'boat'"):
        X = load(tmp_path / "a").transform(
            pl.DataFrame({"x": [f"boat{separator}tram"]})
        )
    assert X.tolist() == [[0, 0, 0, 1]]


def test_values_with_commas_are_no_options():
    places = [f"{a}, {b}" for a in ("red", "tan", "blue") for b in ("big", "small")]
    assert kind(RNG.choice(places, 200)) == "category"


@pytest.mark.parametrize("mark", ["x", "1", "by bus"])
def test_a_tick_or_nothing_is_an_indicator(mark):
    found = features({f"q{i}": np.where(TICKS[:, i], mark, "") for i in range(4)})
    assert_array_equal(np.transpose(list(found.values())), TICKS)


def test_many_gaps_get_an_indicator_which_like_columns_share():
    gaps, sites = TICKS[:, 1], np.where(TICKS[:, 0], "north", "south")
    number = np.where(gaps, np.nan, NOISE)
    found = features({"a": number, "b": 2 * number, "c": np.where(gaps, "", sites)})
    assert sorted(found) == ["a", "a=(blank)", "b", "c=(blank)", "c=north", "c=south"]
    assert_array_equal(found["a=(blank)"], gaps)
    assert_array_equal(found["c=(blank)"], gaps)
    assert_array_equal(found["c=north"], ~gaps & TICKS[:, 0])


@pytest.mark.parametrize("n_labels", [12, 100])
def test_gaps_that_follow_the_labels_get_no_indicator(n_labels):
    given = np.arange(200) < n_labels
    columns = {
        "a": np.where(given, NOISE, np.nan),
        "seen": np.where(given, "x", ""),
        "site": np.where(given, np.where(TICKS[:, 0], "north", "south"), ""),
    }
    found = features(columns, np.where(given, np.arange(200) % 2, -1))
    assert not [name for name in found if "blank" in name or "seen" in name]


def test_a_row_of_nothing_but_gaps_is_still_blank():
    columns = {name: RNG.choice(["u", "v", ""], 200) for name in "abcd"}
    for frame in (columns, {"a": np.where(TICKS[:, 1], np.nan, NOISE)}):
        encoder = TableEncoder().fit(frame := pl.DataFrame(frame))
        assert encoder.encode(frame.clear(1)).blank.tolist() == [True]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", np.sort(RNG.choice(900, 200, replace=False)), "identifier"),
        ("x", RNG.choice(900, 200, replace=False), "identifier"),
        ("column_1", RNG.choice(10**5, 200) // 50, "identifier"),
        ("Unnamed: 0", np.tile(np.arange(100), 2), "identifier"),
        ("__index_level_0__", RNG.choice(10**6, 200, replace=False), "identifier"),
        ("x", np.sort(RNG.choice(10**6, 200, replace=False)), "number"),
        ("x", [f"{'PC ' * (i % 4 == 0)}{i * i}" for i in range(200)], "identifier"),
        ("x", ["ND" if i % 4 == 0 else f"{i}.5" for i in range(200)], "number"),
    ],
)
def test_counters_and_codes_are_no_measurements(name, cells, expected):
    assert kind(cells, name) == expected


@pytest.mark.parametrize(
    ("top", "codes"),
    [(7, [99]), (10, [98, 99]), (90, [999]), (5000, [-999]), (40, [-99.9, -9999])],
)
def test_codes_for_no_answer_are_gaps(top, codes):
    answers = np.random.default_rng(0).integers(1, top + 1, 200).astype(float)
    coded, gaps = (np.append(answers, c * 4) for c in (codes, [np.nan] * len(codes)))
    assert_allclose(features({"x": coded})["x"], features({"x": gaps})["x"])
    # The table of the fit need not have had any.
    encoder = TableEncoder().fit(pl.DataFrame({"x": answers}))
    assert encoder.encode(pl.DataFrame({"x": codes})).gaps.all()
    kept = TableEncoder(missing=["NA"]).fit_encode(pl.DataFrame({"x": coded}))
    assert_array_equal(kept.X[:, 0], coded)


@pytest.mark.parametrize(
    "values", [[-800, -999, 40.5] * 9, [0, 99] * 9, [12.5, 60, 99] * 9, [1, 2, 4, 99]]
)
def test_nines_that_may_be_measured_stay(values):
    assert_array_equal(features({"x": np.array(values, float)})["x"], values)


def test_a_single_nine_on_a_short_scale_is_pointed_out():
    with pytest.warns(UserWarning, match="'x' holds 9. If that marks a gap"):
        features({"x": [1, 2, 3, 4, 5, 9] * 4})


@pytest.mark.parametrize(
    "stamp",
    [
        "1970/01/{} 1:00:00 PM GMT+1",
        "1970/01/{} 6:30:00 a.m. UTC-5:30",
        "Fri Jan {} 1970 14:00:00 GMT+0200 (Eastern European Time)",
        "1970-01-{} 12:00 CET",
    ],
)
def test_timestamps_with_zones(stamp):
    assert_allclose(
        features({"x": [stamp.format(2), stamp.format(4)]})["x"], [1.5, 3.5]
    )


def test_serial_dates_are_read_where_dates_are_expected():
    encoder = TableEncoder().fit(
        dates := pl.DataFrame({"x": [date(2024, 1, 1), date(2024, 3, 1)]})
    )
    with pytest.warns(UserWarning, match="days since 1900"):
        X = encoder.transform(pl.DataFrame({"x": ["45292", "45352"]}))
    assert_array_equal(X, encoder.transform(dates))
    with pytest.raises(ValueError, match="should hold dates"):
        encoder.transform(pl.DataFrame({"x": [2024, 2025]}))


def test_cells_of_arrays_in_pandas_are_spread_out():
    vectors = RNG.normal(size=(6, 3)).astype(np.float32)
    X = TableEncoder().fit_transform(pd.DataFrame({"v": [*vectors, None]}))
    assert_allclose(X, [*vectors, vectors.mean(axis=0)], atol=1e-6)


def test_an_old_model_finds_times_on_the_day_that_it_saw_them(tmp_path):
    frame = pl.DataFrame({"at": ["1899-12-31 06:00:00", "1899-12-31 18:00:00"]})
    save(encoder := TableEncoder().fit(frame), path := tmp_path / "a")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    manifest["model"]["class"] = "TableEncoder"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    times = pl.DataFrame({"at": ["06:00:00", "18:00:00"]})
    assert_array_equal(load(path).transform(times), encoder.transform(frame))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default.")
def test_a_forked_child_works_or_says_why_not():
    script = """
import multiprocessing
from nearkin.tables import TableEncoder
def work():
    return TableEncoder().fit([["a", 1.5], ["b", 2.5], ["a", 0.5]]).n_features_in_
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            print(pool.apply_async(work).get(60))
        except RuntimeError as error:
            print(error)
    work()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    )
    before, after = done.stdout.splitlines()
    assert before == "2"
    assert "spawn" in after


def test_the_first_of_some_numbered_columns_is_no_index():
    counts = RNG.poisson(3, size=(2, 200))
    assert (
        len(features({"column_1": counts[0], "column_2": counts[1], "z": NOISE})) == 3
    )
