"""Every cell comes back as it went in, whatever the formats."""

import json
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin._io.frames import table_of_frame
from nearkin._io.restore import to_pandas
from nearkin._io.write import SUFFIXES, without_formula_guards, write_table
from nearkin.tables import read_table
from tests.tables.samples import read_csv, write_csv, write_ods, write_xls, write_xlsx

NAMES = ["size", "count", "note"]
NOTES = st.sampled_from(["007", "1.50", "=1+1", "TRUE", "NA", "1e5", "_x0041_", " a "])
NOTES |= st.text("aé北😀 ,;\"'\n<&", min_size=1).map("w{}z".format)
ROWS = st.lists(
    st.tuples(
        st.integers(-(10**6), 10**6).map(lambda n: n / 8 + 1 / 16),
        st.none() | st.integers(-(10**9), 10**9),
        NOTES,
    ),
    min_size=3,
    max_size=6,
)


def write_jsonl(path, rows):
    lines = (json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])
    path.write_text("\n".join(lines))


SOURCES = {
    "csv": write_csv,
    "xlsx": write_xlsx,
    "xls": write_xls,
    "ods": write_ods,
    "jsonl": write_jsonl,
    "parquet": lambda p, r: pl.DataFrame(r[1:], r[0], orient="row").write_parquet(p),
}


def through(source, path, rows=None, **options):
    """Write the cells of `source`, or some rows of them, with one more column."""
    cells = source.cells if rows is None else source.cells[rows]
    frame = cells.with_columns(predicted=pl.lit("new"))
    write_table(frame, path, path.suffix, source=source, rows=rows, **options)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pairs")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("format", SOURCES)
@settings(max_examples=8)
@given(rows=ROWS)
def test_cells_survive_any_pair_of_formats(folder, format, suffix, rows):
    rows = [(0.5, 1, "first"), *rows]
    SOURCES[format](folder / "in", [NAMES, *rows])
    source = read_table(folder / "in", header_row=1)
    cells = read_table(through(source, folder / f"out{suffix}"), header_row=1).cells
    back = [(float(a), b and int(b), str(c)) for a, b, c, _ in cells.rows()]
    if (format, suffix) == ("csv", ".xlsx"):  # It is a number that shows as 1.50.
        rows = [(a, b, "1.5" if c == "1.50" else c) for a, b, c in rows]
    assert back == rows


def test_a_workbook_gives_back_each_cell_in_its_own_type(tmp_path):
    mixed = ["#N/A", "#DIV/0!", 1.5, "10", 10, True, "true", datetime(2024, 1, 2)]
    mixed += [time(3, 4), timedelta(1.5), datetime(2024, 1, 2, 3, 4, 5)]
    book = openpyxl.Workbook()
    book.active.title = "Lab"
    for row in [("x", "mixed", "code"), *((0.5, cell, "20") for cell in mixed)]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    source = read_table(tmp_path / "in.xlsx", header_row=1, data_rows=(2, 99))
    assert source.sheet == "Lab"

    def cells(name):
        rows = openpyxl.load_workbook(tmp_path / name).active.iter_rows(2, max_col=3)
        return [[(cell.value, cell.data_type) for cell in row] for row in rows]

    through(source, tmp_path / "all.xlsx")
    through(source, tmp_path / "some.xlsx", np.array([4, 3, 0]))
    assert cells("all.xlsx") == cells("in.xlsx")
    assert cells("some.xlsx") == [cells("in.xlsx")[row] for row in (4, 3, 0)]


def test_a_workbook_holds_all_17_digits_and_no_cell_that_is_too_long(tmp_path):
    values = np.random.default_rng(0).normal(size=50) * np.geomspace(1e-30, 1e30, 50)
    write_table(pl.DataFrame({"x": values}), path := tmp_path / "a", ".xlsx")
    assert_array_equal(read_table(path).cells["x"], values)
    with pytest.raises(ValueError, match="an emoji counts twice"):
        write_table(pl.DataFrame({"x": ["😀" * 16_384]}), path, ".xlsx")


def test_a_workbook_offers_classes_and_links_to_pictures(tmp_path):
    classes = ["a, b", "=c", *(f"class {i}" for i in range(60))]
    frame = pl.DataFrame({"kind": [None, "=c"], "image": ["a b#1.png", "gone.png"]})
    links = {"image": [tmp_path / "a b#1.png", None]}
    path = tmp_path / "a.xlsx"
    write_table(frame, path, ".xlsx", choices={"kind": classes}, links=links)
    sheet, lists = openpyxl.load_workbook(path)
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.showErrorMessage) == ("A2:A3", False)
    assert [c.value for (c,) in lists[rule.formula1.partition("!")[2]]] == classes
    assert sheet["B2"].hyperlink.target.replace("\\", "/").endswith("/a%20b%231.png")
    assert sheet["B3"].hyperlink is None
    table = read_table(path, header_row=1)
    assert (table.cells.rows(), table.notes, table.partial) == (frame.rows(), (), False)


def test_json_lines_come_back_as_they_were(tmp_path):
    records = [
        {
            "id": 2**70,
            "text": "a, b\u2028c",
            "label": ["x"],
            "meta": {"k": [1]},
            "n": 1,
        },
        {"id": 2, "text": "cut \ud83d", "label": [], "meta": [[0, 1, "x"]], "n": 2.5},
    ]
    (path := tmp_path / "a").write_text(
        "".join(f"{json.dumps(r)}\n\n" for r in records)
    )
    source = read_table(path)
    assert source.cells["label"].to_list() == [["x"], []]
    assert (source.row_numbers.tolist(), source.annotations) == ([1, 3], ("meta",))
    lines = through(source, tmp_path / "b.jsonl").read_bytes().splitlines()
    assert [repr(json.loads(line)) for line in lines] == [
        repr(record | {"predicted": "new"}) for record in records
    ]


def pandas_frame():
    index = pd.MultiIndex.from_arrays([list("pqr"), [7, 5, 3]], names=["cell", None])
    columns = {
        "id": pd.array([2**60 + 1, None, 3], "Int64"),
        "tokyo": pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"),
        "delhi": pd.date_range("2024-01-01", periods=3, tz="+05:30", unit="ns"),
        "grade": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], True),
        "ok": pd.array([True, None, False], "boolean"),
        "day": [date(2024, 1, 2)] * 3,
        "price": [Decimal("1.10")] * 3,
    }
    return pd.DataFrame({k: pd.array(v) for k, v in columns.items()}, index)


@pytest.mark.parametrize("rows", [None, np.array([2, 0])])
@pytest.mark.parametrize("saved", [False, True])
def test_a_pandas_frame_keeps_its_index_and_types(tmp_path, saved, rows):
    frame = pandas_frame()
    frame.to_parquet(tmp_path / "in")
    source = read_table(tmp_path / "in") if saved else table_of_frame(frame)
    chosen = slice(None) if rows is None else rows
    stored = pd.read_parquet(tmp_path / "in").iloc[chosen]
    found = to_pandas(source.cells[chosen], source, rows)
    pd.testing.assert_frame_equal(found, stored if saved else frame.iloc[chosen])
    written = pd.read_parquet(through(source, tmp_path / "out.parquet", rows))
    pd.testing.assert_frame_equal(written.drop(columns="predicted"), stored)
    first = dict(zip(*read_csv(through(source, tmp_path / "a.csv"))[:2], strict=True))
    assert (first["id"], first["cell"]) == (str(2**60 + 1), "p")
    assert str(pd.Timestamp(first["tokyo"])) == "2024-01-01 00:00:00+09:00"
    assert first["delhi"] == "2024-01-01 00:00:00+05:30"


def test_a_changed_column_and_odd_names_reach_pandas():
    frame = pd.DataFrame({7: [1, "a"], "kind": [np.nan, 1.0]}, index=[5, 3])
    source = table_of_frame(frame)
    found = to_pandas(source.cells.with_columns(kind=pl.Series(["x", "y"])), source)
    assert found.to_dict() == {7: {5: 1, 3: "a"}, "kind": {5: "x", 3: "y"}}
    assert table_of_frame(frame.reset_index(drop=True)).cells.width == 2


def test_parquet_keeps_its_metadata_and_types(tmp_path):
    table = pa.table(
        {
            "key": pa.array([uuid.UUID(int=1).bytes], pa.uuid()),
            "text": pa.array(["a"], pa.string()),
            "at": pa.array([1], pa.time32("ms")),
            "pairs": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        },
        metadata={"geo": "{}"},
    )
    pq.write_table(table, tmp_path / "in")
    written = pq.read_table(
        through(read_table(tmp_path / "in"), tmp_path / "a.parquet")
    )
    assert written.drop_columns("predicted").equals(pq.read_table(tmp_path / "in"))
    assert written.schema.metadata == {b"geo": b"{}"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excel_can_read_the_csv_if_it_could_read_the_input(tmp_path, encoding):
    (path := tmp_path / "in").write_text("x,name\n1.5,Müller\n2.5,b\n", encoding)
    source = read_table(path)
    content = through(source, tmp_path / "out.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf") == (encoding != "utf-8")
    assert source.partial == (encoding == "cp1252")


@given(st.lists(st.text("'=+-@ \t1a.(", min_size=1, max_size=5), min_size=1))
def test_a_list_for_a_spreadsheet_holds_no_formula(folder, texts):
    frame = pl.DataFrame({"=name": ["=1+1", "-1.5", "é", *texts]})
    write_table(frame, path := folder / "a.csv", ".csv", for_spreadsheet=True)
    assert path.read_bytes().startswith("\ufeff'=name\n'=1+1\n-1.5\n".encode())
    written = pl.read_csv(path, infer_schema=False)
    for cell in written.to_series():
        assert cell.strip()[:1] not in ("=", "@")
        assert not cell.strip().startswith(("+", "-")) or not {*cell} & {*"a(=@"}
    assert without_formula_guards(written).to_dicts() == frame.to_dicts()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_anndata_comes_back_whole_with_the_results_in_obs(tmp_path, kind):
    anndata = pytest.importorskip("anndata")
    X = np.arange(6.0).reshape(3, 2)
    with pd.option_context("future.infer_string", False):
        obs = pd.DataFrame({"type": ["T", None, "T"], "age": [1, 2, 3]}, list("xyz"))
        data = anndata.AnnData(X, obs, uns={"about": "blood"})
        data.obsm["protein"] = pd.DataFrame(-X, obs.index, ["CD3", "CD4"])
        getattr(data, f"write_{kind}")(path := tmp_path / "in")
    source = read_table(path, sheet="protein")
    assert source.cells.row(2) == ("z", "T", 3, -4, -5)
    results = {"type": ["T", "B", None], "p_T/B": [0.5, 1, 0], "n": [1, None, 2]}
    frame = source.cells.with_columns(pl.DataFrame(results, strict=False))
    write_table(frame, tmp_path / "out", ".h5ad", source=source)
    back = anndata.read_h5ad(tmp_path / "out")
    assert list(back.obs) == ["type", "age", "p_T_B", "n"]
    assert back.obs.loc["y"].tolist()[:3] == ["B", 2, 1]
    assert (back.X.tolist(), back.uns["about"]) == (X.tolist(), "blood")
    with pytest.raises(ValueError, match="Only AnnData"):
        write_table(frame, tmp_path / "out", ".h5ad", source=table_of_frame(frame))
