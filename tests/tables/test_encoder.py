import zipfile
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearkin import PULLMS, load, save
from nearkin.tables import TableEncoder
from tests.tables.samples import HEADER, SPECIES, birds

pytestmark = pytest.mark.filterwarnings("error")

BIRDS = pl.DataFrame(birds(), HEADER, orient="row").drop("species")
NOISE = np.random.default_rng(0).normal(size=30)


def encoded(cells, **options):
    return TableEncoder(**options).fit_transform(pl.DataFrame({"x": cells}))[:, 0]


@pytest.mark.filterwarnings("default")
@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", range(1, 31), "identifier"),
        ("x", [f"S{i * 7}" for i in range(30)], "identifier"),
        ("x", [f"{i * 7:04}" for i in range(30)], "identifier"),
        ("PatientID", [i * i for i in range(30)], "identifier"),
        ("sample no.", [i * i for i in range(30)], "identifier"),
        ("cell number", [i * i for i in range(30)], "number"),
        ("fatty acid", [i * i for i in range(30)], "number"),
        ("price", [100_000 + 37 * i for i in range(30)], "number"),
        ("plate id", [1, 2, 3] * 10, "category"),
        ("x", ["1", "2", "more"] * 10, "category"),
        ("x", ["1st", "2nd", "3rd"] * 10, "category"),
        ("x", ["10-19", "20-29", "30-39"] * 10, "category"),
        ("x", ["Jan", "Feb", "March"] * 10, "category"),
        ("x", ["none", "mild", "NA"] * 10, "category"),
        ("x", ["09:30", "11:15", "2:05 pm"] * 10, "date"),
        ("x", [True, False] * 15, "number"),
        ("x", [f"seen near nest {i} at dusk" for i in range(30)], "text"),
        ("x", ["cracked", "lost"] + [None] * 28, "sparse"),
        ("x", ["same"] * 28 + ["Same "] * 2, "constant"),
        ("x", [None] * 30, "constant"),
        ("x", [{"a": 1}] * 30, "nested"),
    ],
)
def test_kinds(name, cells, kind):
    encoder = TableEncoder().fit(pl.DataFrame({name: cells, "noise": NOISE}))
    assert encoder.kinds_[name] == kind
    assert any(repr(name) in note for note in encoder.notes_)


def test_given_kinds_overrule_the_guesses():
    encoder = TableEncoder(numeric=["Ring_ID"], categorical="mass", ignore=["seen"])
    assert list(encoder.fit(BIRDS).kinds_.values()) == [
        *("number", "category", "number", "category", "ignored")
    ]
    with pytest.raises(ValueError, match="'site' should hold numbers"):
        TableEncoder(numeric=["site"]).fit(BIRDS)
    with pytest.raises(ValueError, match="in both `numeric` and `ignore`"):
        TableEncoder(numeric=["mass"], ignore=["mass"]).fit(BIRDS)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=6, unique=True),
    st.sampled_from(["", ",", ".", " ", "'", "\u202f"]),
    st.sampled_from(["{}", "{} %", "{} mg/dL", " {} ", "\u20ac{}"]),
)
def test_numbers_in_any_locale(hundredths, group, pattern):
    marks = str.maketrans({",": group, ".": "," if group in ". " else "."})
    cells = [pattern.format(f"{h / 100:,.2f}".translate(marks)) for h in hundredths]
    assert_allclose(encoded(cells), np.array(hundredths) / 100)


def test_negative_numbers():
    assert_array_equal(
        encoded(["(1.5)", "2.5-", "\u22123", "-$4"]), [-1.5, -2.5, -3, -4]
    )


def test_gaps_bounds_and_unreadable_cells():
    assert_array_equal(encoded(["1", "?", "-", "#DIV/0!", "<5"]), [1, 3, 3, 3, 5])
    assert_array_equal(encoded([1.0, -999, 5], missing=["-999"]), [1, 3, 5])
    assert_array_equal(
        encoded(["1", "-999.0", "5", "x"], missing=["-999", "x"]), [1, 3, 5, 3]
    )
    assert_array_equal(encoded([1.0, -999, 5]), [1, 3, 5])
    with pytest.warns(UserWarning, match="'x' has 1 cell .* missing: '2 g'"):
        assert_array_equal(encoded(["1 mg", "2 g", "5 mg", "3 mg"]), [1, 3, 5, 3])
    with pytest.warns(UserWarning, match="'inf'"):
        assert_array_equal(encoded([1.0, np.inf, 5]), [1, 3, 5])
    with pytest.warns(UserWarning, match="2 cells with no number"):
        assert_array_equal(encoded(["1", "1.79e308", "5", "1.79e308"]), [1, 3, 5, 3])


def test_ambiguous_numbers_and_dates_must_be_settled():
    with pytest.raises(ValueError, match=r"'1,200' may mark decimals or thousands"):
        encoded(["1,200", "950"])
    assert_array_equal(encoded(["1,200", "950"], decimal="."), [1200, 950])
    assert_array_equal(encoded(["1,200", "950"], decimal=","), [1.2, 950])
    with pytest.warns(UserWarning, match=r"point in '1\.200' is read as a decimal"):
        assert_array_equal(encoded(["1.200", "950"]), [1.2, 950])
    dates = ["01/02/1970", "03/01/1970"]
    with pytest.raises(ValueError, match="'01/02/1970' may have its day or its month"):
        encoded(dates)
    assert_array_equal(encoded(dates, date_order="day-first"), [31, 2])
    assert_array_equal(encoded(dates, date_order="month-first"), [1, 59])


def test_any_chunk_gives_the_rows_of_the_whole():
    frame = pl.DataFrame(
        {
            "mass": ["1.200", "1.350,5", "1.100", None, "1.250", "1.300"],
            "seen": ["01/02/2024", "13/02/2024", None, "02/02/2024", "03/04/2024", "?"],
            "code": ["01", "x", "x", "01", None, "y"],
            "note": ["a red wing", "red tail", None, "long tail", "wing", "long wing"],
        }
    )
    encoder = TableEncoder(text=["note"])
    whole = encoder.fit_transform(frame)
    mass = encoder.get_feature_names_out().tolist().index("mass")
    assert encoder.encode(frame).plain[0, mass] == 1200
    assert_allclose(whole[1, mass] / whole[0, mass], 1350.5 / 1200)
    assert_allclose(
        np.vstack([encoder.transform(row) for row in frame.iter_slices(1)]), whole
    )


def test_text_that_shares_words_is_near():
    topics = [["sharp", "sour", "lemon", "acid"], ["soft", "sweet", "honey", "ripe"]]
    rng = np.random.default_rng(0)
    notes = [" ".join(rng.permutation(topics[i % 2])[:3]) for i in range(40)]
    X = TableEncoder(text=["note"]).fit_transform(pl.DataFrame({"note": notes}))
    similarity = X @ X.T
    assert similarity[::2, ::2].min() > 0.3 > np.abs(similarity[::2, 1::2]).max()


def test_new_tables_may_reorder_rename_and_add_columns():
    encoder = TableEncoder().fit(BIRDS)
    other = BIRDS.select("seen", "site", "mass", BILL="bill", extra=1)
    assert_array_equal(encoder.transform(other), encoder.transform(BIRDS))
    with pytest.raises(
        ValueError, match=r"lacks: 'mass'\. Its other columns are 'weight'"
    ):
        encoder.transform(BIRDS.rename({"mass": "weight"}))


def test_an_unseen_category_is_a_gap():
    encoder = TableEncoder().fit(BIRDS)
    with pytest.warns(UserWarning, match="'site' has values .* 'east'"):
        unseen = encoder.transform(BIRDS.with_columns(site=pl.lit("east")))
    assert_array_equal(unseen, encoder.transform(BIRDS.with_columns(site=None)))


@pytest.mark.parametrize("n_rows", [1, 45])
@pytest.mark.parametrize(
    ("factor", "shift"), [(1e-3, 0), (0.1, 0), (25.4, 0), (1, 273)]
)
def test_other_units_are_named(factor, shift, n_rows):
    encoder = TableEncoder().fit(BIRDS)
    other = BIRDS.with_columns(pl.col("bill").cast(float) * factor + shift).head(n_rows)
    with pytest.warns(UserWarning, match="'bill' may be in other units") as caught:
        encoder.transform(other)
    assert len(caught) == 1


def test_later_years_are_said_to_have_shifted():
    encoder = TableEncoder().fit(pl.DataFrame({"year": [2007, 2008, 2009] * 5}))
    with pytest.warns(UserWarning, match="may have shifted: .* around 2013"):
        encoder.transform(pl.DataFrame({"year": [2013]}))


def test_new_rows_of_one_class_are_not_taken_for_other_units():
    encoder = TableEncoder().fit(BIRDS)
    new = pl.DataFrame(birds(seed=1), HEADER, orient="row")
    for first in range(3):
        encoder.transform(new.gather_every(3, first))


def test_pandas_types_need_no_pyarrow():
    frame = pd.DataFrame(
        {
            "a": pd.array([1, None, 5], dtype="Int64"),
            "b": pd.Categorical([7, 7, 9]),
            "c": pd.to_datetime(["1970-01-02", None, "1970-01-04"]),
            "d": pd.array([True, None, False], dtype="boolean"),
            "e": [1.5, "?", "2.5"],
            "f": pd.array(["u", pd.NA, "v"], dtype="string"),
            "g": [date(1970, 1, 2), None, date(1970, 1, 6)],
            "h": pd.to_datetime(
                ["1970-01-02 01:00"] * 2 + ["1970-01-03 01:00"]
            ).tz_localize("Etc/GMT-1"),
            "i": pd.to_timedelta([1, 2, 4], unit="s"),
            7: [0.5, np.nan, 1.5],
        }
    )
    result = TableEncoder().set_output(transform="pandas").fit_transform(frame)
    assert result.to_dict("list") == {
        "7": [0.5, 1, 1.5],
        "a": [1, 3, 5],
        "b=7": [1, 1, 0],
        "c": [1, 2, 3],
        "d": [1, 0.5, 0],
        "e": [1.5, 2, 2.5],
        "f=u": [1, 0.5, 0],
        "g": [1, 3, 5],
        "h": [1, 1, 2],
        "i": [1, 2, 4],
    }


def test_a_column_of_embeddings_is_spread_out():
    vectors = np.random.default_rng(0).normal(size=(5, 12))
    assert_array_equal(
        TableEncoder().fit_transform(pl.DataFrame({"v": vectors})), vectors
    )


@pytest.mark.parametrize("library", [pl, pd])
def test_a_raw_frame_goes_through_a_pipeline(library):
    frame = library.DataFrame(BIRDS.to_dict(as_series=False))
    y = library.Series([row[-1] or None for row in birds()])
    model = make_pipeline(TableEncoder(ignore=["seen", "site"]), PULLMS()).fit(frame, y)
    assert model.predict(frame).tolist() == SPECIES * 15


@pytest.mark.parametrize("pattern", ["{}", "{};x"])
def test_spellings_that_are_each_common_are_different_values(pattern):
    genotypes = ["AA"] * 60 + ["Aa"] * 30 + ["aa"] * 3
    frame = pl.DataFrame({"g": [pattern.format(g) for g in genotypes]})
    encoder = TableEncoder(options=["g"] if ";" in pattern else None).fit(frame)
    names = list(encoder.get_feature_names_out())
    X = np.vstack([encoder.transform(row) for row in frame.iter_slices(1)])
    for value in set(genotypes):
        assert_array_equal(X[:, names.index(f"g={value}")], np.equal(genotypes, value))
    assert "'aA'" in encoder.encode(pl.DataFrame({"g": ["aA"]})).warnings[0]


@pytest.mark.parametrize("name", ["bill", "site", "seen"])
def test_an_empty_column_is_treated_as_an_absent_one(name):
    encoder = TableEncoder().fit(BIRDS)
    empty = BIRDS.with_columns(pl.lit("NA").alias(name))
    for frame in (empty, BIRDS.drop(name)):
        with pytest.raises(ValueError, match=f"needs 1 column .*'{name}'.*`without`"):
            encoder.encode(frame)
    for frame in (empty, BIRDS.drop(name), BIRDS):
        found = encoder.encode(frame, without=[name.upper()])
        assert_array_equal(found.X, encoder.transform(empty))
        assert set(found.sources[found.gaps.all(axis=0)]) == {name}
    assert encoder.encode(empty[:1]).gaps.any()


@pytest.mark.parametrize(
    ("name", "cells", "repeats"),
    [
        ("patient_id", np.arange(120) // 4, True),
        ("Subject", [f"s{i % 6}" for i in range(120)], True),
        ("x", [f"P{i * 2 // 3}" for i in range(120)], True),
        ("patient_id", np.arange(120), False),
        ("plate id", np.arange(120) % 3, False),
        ("Unnamed: 0", np.arange(120) % 60, False),
    ],
)
def test_repeated_identifiers_are_named(name, cells, repeats):
    frame = pl.DataFrame({name: cells, "y": np.sqrt(range(120))})
    assert TableEncoder().fit(frame).repeated_identifiers(frame) == [name] * repeats


def test_small_counts_are_not_taken_for_other_units():
    X, y = load_digits(return_X_y=True)
    encoder = TableEncoder()
    assert encoder.fit_encode(X[:300]).warnings == ()
    for rows in (X[300:], X[300:301], *(X[y == digit] for digit in range(10))):
        assert encoder.encode(rows).warnings == ()


def test_a_model_file_holds_no_word_and_no_rare_value(tmp_path):
    frame = pl.DataFrame(
        {
            "note": [f"please call 0770090{i // 2:04} today {i}" for i in range(300)],
            "doctor": ["Okonkwo", *["a", "b"] * 149, "a"],
        }
    )
    save(encoder := TableEncoder().fit(frame), path := tmp_path / "a")
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    assert [w for w in (b"0770090", b"please", b"okonkwo") if w in content] == []
    assert_array_equal(load(path).transform(frame), encoder.transform(frame))
