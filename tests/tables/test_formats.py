import gzip
import io
import zipfile
from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from nearkin._io import limits
from nearkin.tables import TableEncoder, read_table
from tests.tables.samples import HEADER, birds, write_csv


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def typed_birds():
    return [
        [ring, site, float(bill), int(mass), date.fromisoformat(seen), species or None]
        for ring, site, bill, mass, seen, species in birds()
    ]


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_typed_files_keep_their_types_and_give_the_result_of_text(tmp_path, kind):
    path, rows = tmp_path / "birds [2].dat", typed_birds()
    if kind == "xlsx":
        data = [[], [None, "Birds"], [], *([None, *row] for row in [HEADER, *rows])]
        workbook(path, about=[["Read me"]], data=data)
    else:
        pl.DataFrame(rows, HEADER, orient="row").write_parquet(path)
    table = read_table(path)
    assert (table.format, table.cells.columns) == (kind, HEADER)
    assert table.cells.rows() == list(map(tuple, rows))
    assert table.row_numbers[0] == (5 if kind == "xlsx" else 1)

    text = read_table(write_csv(tmp_path / "birds.csv", [HEADER, *birds()]))
    encoded = [
        TableEncoder().fit_transform(t.split("species")[0]) for t in (table, text)
    ]
    assert_array_equal(*encoded)


def test_mixed_workbook_columns_lose_no_cell(tmp_path):
    rows = [
        ["mass", "code", "flag", "at", "clock"],
        [0.123456789012345, "007", True, datetime(2024, 1, 2, 3, 4), time(9, 30)],
        ["NA", 12, False, datetime(2024, 1, 3), time(10)],
        [1e-12, "x", None, None, None],
        [2.5, "y", None, None, None],
    ]
    cells = read_table(workbook(tmp_path / "a.xlsx", a=rows)).cells
    assert cells["mass"][1] == "NA"
    assert [float(cells["mass"][i]) for i in (0, 2, 3)] == [
        0.123456789012345,
        1e-12,
        2.5,
    ]
    assert cells["code"].to_list() == ["007", "12", "x", "y"]
    assert cells.row(0)[2:] == tuple(rows[1][2:])


def test_sheets_are_chosen_by_name_or_number(tmp_path):
    path = workbook(tmp_path / "a.xlsx", small=[["x"], [1]], large=[["y"], [1], [2]])
    assert "'large'" in read_table(path).notes[0]
    assert read_table(path, sheet="Small").cells.columns == ["x"]
    assert read_table(path, sheet="1").cells.columns == ["x"]
    with pytest.raises(ValueError, match="no sheet 'other', only 'small', 'large'"):
        read_table(path, sheet="other")


def test_arff_with_quotes_gaps_and_sparse_rows(tmp_path):
    path = tmp_path / "a.arff"
    path.write_text(
        "% about\n@RELATION a\n@attribute 'the size' real\n@attribute grade {3, 1}\n"
        "@attribute note string\n@attribute class{'a, b',c}\n\n@DATA\n"
        "1.50, 1, 'it\\'s, fine', c\n% skipped\n?,3,\"x\",?\n{2 'p, q'}\n"
    )
    table = read_table(path)
    assert table.cells.columns == ["the size", "grade", "note", "class"]
    assert table.cells.rows() == [
        ("1.50", "1", "it's, fine", "c"),
        ("?", "3", "x", "?"),
        ("0", "3", "p, q", "a, b"),
    ]
    X, y = table.split("class")
    assert y.to_list() == ["c", None, "a, b"]
    assert TableEncoder().fit(X).kinds_["grade"] == "category"
    path.write_text(path.read_text() + "1,2\n")
    with pytest.raises(ValueError, match="Row 13 has 2 cells"):
        read_table(path)


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_as_scikit_learn_writes_it(tmp_path, zero_based):
    X = np.array([[0.5, 0, -2e-9], [0, 0, 0], [1, 3, 0]])
    path = tmp_path / "a"
    dump_svmlight_file(
        X, [1, -1, 1], str(path), zero_based=zero_based, comment="c", query_id=[1, 1, 2]
    )
    features, y = read_table(path).split("label")
    assert_array_equal(features.to_numpy(), X)
    assert y.to_list() == ["1", "-1", "1"]


def test_libsvm_rows_may_lack_a_label_but_not_a_value(tmp_path):
    path = tmp_path / "a"
    path.write_text("a 1:1\n2:5 3:1\nb 1:2\n")
    assert read_table(path).cells.rows()[1] == (None, 0, 5, 1)
    path.write_text("a 1:1\nb 1:2\na 1:3 2:\n")
    with pytest.raises(ValueError, match="Row 3 has '2:'"):
        read_table(path)


def test_numpy_files(tmp_path):
    X = np.arange(6.0).reshape(3, 2)
    np.save(tmp_path / "a.npy", X.astype(">f2"))
    assert_array_equal(read_table(tmp_path / "a.npy").cells.to_numpy(), X)
    np.save(tmp_path / "b.npy", np.array([(1, b"x")], [("n", int), ("kind", "S1")]))
    assert read_table(tmp_path / "b.npy").cells.to_dicts() == [{"n": 1, "kind": "x"}]
    np.savez(
        tmp_path / "c.npz",
        X=X,
        y=[0, 1, 0],
        feature_names=["p", "q"],
        classes=["u", "v"],
    )
    table = read_table(tmp_path / "c.npz")
    assert table.cells.to_dicts()[1] == {"p": 2, "q": 3, "y": 1}
    assert "'classes'" in table.notes[0]


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]], dtype=object))
    with pytest.raises(ValueError, match="only pickle can read"):
        read_table(tmp_path / "a.npy")


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "npy", "npz"])
def test_files_that_are_cut_short_or_overwritten_are_refused(tmp_path, kind):
    path, X = tmp_path / f"a.{kind}", np.random.default_rng(0).normal(size=(50, 3))
    {
        "xlsx": lambda: workbook(path, a=X.tolist()),
        "parquet": lambda: pl.DataFrame(X).write_parquet(path),
        "npy": lambda: np.save(path, X),
        "npz": lambda: np.savez(path, X=X),
    }[kind]()
    whole = path.read_bytes()
    for content in (
        whole[: len(whole) // 2],
        whole[:10] + bytes(len(whole) - 40) + whole[-30:],
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            read_table(path)


def test_small_files_that_claim_to_be_huge_are_refused(tmp_path):
    path = tmp_path / "a"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(ValueError, match=r"row 1,048,576 and column 16,384.*stray"):
        read_table(path)

    workbook(path, a=[["x" * 30_000] * 40] * 1000)
    with pytest.raises(ValueError, match="Unpacked, the file is larger"):
        read_table(path)

    path.write_text("1 1:1\n2 2000000000:1\n")
    with pytest.raises(ValueError, match="columns, and the limit is 50,000"):
        read_table(path)

    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    path.write_bytes(header.getvalue())
    with pytest.raises(ValueError, match="cut short"):
        read_table(path)

    path.write_text("x," * 60_000 + "\n" + "1," * 60_000)
    with pytest.raises(ValueError, match="60,001 columns"):
        read_table(path)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 900, "rows, and the limit is 900"),
        ("MAX_COLUMNS", 2, "columns, and the limit is 2. Keep fewer"),
        ("MAX_CELLS", 2000, "cells .* limit is 2,000"),
        ("MAX_BYTES", 5000, "limit of 5,000 bytes"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "gz", "xlsx", "parquet", "npz"])
def test_every_format_observes_every_limit(
    tmp_path, monkeypatch, kind, limit, value, message
):
    path, X = tmp_path / f"a.{kind}", np.ones((1000, 3))
    {
        "csv": lambda: write_csv(path, X),
        "gz": lambda: path.write_bytes(gzip.compress(b"1.0,1.0,1.0\n" * 1000)),
        "xlsx": lambda: workbook(path, a=X.tolist()),
        "parquet": lambda: pl.DataFrame(X).write_parquet(path),
        "npz": lambda: np.savez_compressed(path, X=X),
    }[kind]()
    assert read_table(path).cells.shape == X.shape
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ValueError, match=message):
        read_table(path)


def test_a_wrong_offset_in_an_archive_is_damage_but_an_absent_file_is_not(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_table(path := tmp_path / "a.npz")
    np.savez(path, X=np.eye(2))
    whole = path.read_bytes()
    path.write_bytes(whole[:-4] + b"\x01" + whole[-3:])
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)


def test_other_archives_are_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
    with pytest.raises(ValueError, match="not an xlsx or npz file"):
        read_table(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("name", "target", "shape", "sizes", "left_out"),
    [
        ("breast-cancer-wisconsin.data", "11", (699, 11), (241, 458), ["column_1"]),
        ("credit-g.arff", "class", (1000, 21), (300, 700), []),
        ("ecoli.data", "9", (336, 9), (2, 143), ["column_1"]),
        ("heart_scale", "label", (270, 14), (120, 150), []),
        ("horse-colic.data", "24", (300, 28), (109, 191), ["column_3"]),
        ("penguins.csv", "species", (344, 8), (68, 152), []),
        (
            "penguins_raw.csv",
            "species",
            (344, 17),
            (68, 152),
            ["Sample Number", "Individual ID"],
        ),
        ("sonar.csv", "61", (208, 61), (97, 111), []),
        ("winequality-red.csv", "quality", (1599, 12), (10, 681), []),
    ],
)
def test_published_files(shared_data, name, target, shape, sizes, left_out):
    table = read_table(shared_data / "raw" / name)
    X, y = table.split(target)
    counts = y.value_counts()["count"]
    assert (table.cells.shape, (counts.min(), counts.max())) == (shape, sizes)
    kinds = TableEncoder().fit(X).kinds_
    assert [name for name in kinds if kinds[name] == "identifier"] == left_out
