"""Workbooks, Parquet and AnnData, and what is written of them."""

import os
import shutil
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import Labelling
from nearkin._io.write import write_table
from nearkin.tables import TableEncoder, read_table
from tests.tables.samples import ods_cell, read_csv, write_ods, write_xls, write_xlsx

ROWS = [["x", "kind"], [1.5, "a"], [2.5, "b"], [4, None]]


def formatted(path, columns, **options):
    """Write a workbook whose columns are given as a name, a format and cells."""
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for place, (name, pattern, cells) in enumerate(columns):
            look = book.add_format({"num_format": pattern})
            sheet.write_column(0, place, [name, *cells], look)
    return path


def rewritten(cells, path):
    write_table(cells, path, path.suffix)
    return path


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("last", [0.5, "NA", "unknown"])
def test_times_of_day_have_no_date(tmp_path, date_1904, last):
    column = ("at", "hh:mm", [0.25, 0.75, 0.125, 0.875, last])
    path = formatted(tmp_path / "a", [column], date_1904=date_1904)
    X = TableEncoder().fit_transform(read_table(path).cells)
    assert_allclose(X[:, 0], [0.25, 0.75, 0.125, 0.875, 0.5])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("fit_on_copy", [False, True])
def test_truth_and_durations_mean_the_same_in_an_output(tmp_path, suffix, fit_on_copy):
    columns = [
        ("ok", "General", [True, False, True]),
        ("t", "[h]:mm:ss", [0.25, 1.5, 7]),
    ]
    cells = read_table(formatted(tmp_path / "a", columns)).cells
    copy = read_table(rewritten(cells, tmp_path / f"b{suffix}")).cells
    encoder = TableEncoder().fit(copy if fit_on_copy else cells)
    assert len(encoder.get_feature_names_out()) == 2
    assert_allclose(encoder.transform(copy), encoder.transform(cells))


def test_merged_cells_and_hidden_rows_are_noted(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a") as book:
        sheet = book.add_worksheet("R&D")
        sheet.write_column(0, 0, ["x", 1.5, 2.5, 3.5])
        sheet.write(0, 1, "kind")
        sheet.merge_range("B2:B3", "a")
        sheet.set_row(3, options={"hidden": True})
    merged, hidden = read_table(tmp_path / "a").notes
    assert "merged in row 2" in merged
    assert hidden == "Read 1 hidden row too: 4."


@pytest.mark.parametrize(("write", "format"), [(write_xls, "xls"), (write_ods, "ods")])
def test_other_workbooks(tmp_path, write, format):
    table = read_table(write(tmp_path / "a.dat", ROWS))
    assert (table.format, table.cells.rows()) == (format, list(map(tuple, ROWS[1:])))


def test_sheets_that_would_be_padded_to_gigabytes_are_refused(tmp_path):
    far = [*ROWS, *[[]] * 65_000, [*[None] * 250, "x"]]
    wide = ods_cell(1, 'table:number-columns-repeated="1000"')
    tall = '<table:table-row table:number-rows-repeated="90000">{}</table:table-row>'
    for path in (
        write_xlsx(tmp_path / "a", far),
        write_xls(tmp_path / "b", far),
        write_ods(tmp_path / "c", ROWS, tall.format(wide)),
    ):
        with pytest.raises(ValueError, match="the limit"):
            read_table(path)
    # Office programs end a sheet with a great many empty cells.
    empty = tall.format(ods_cell(None, 'table:number-columns-repeated="1000"'))
    assert len(read_table(write_ods(tmp_path / "d", ROWS, empty)).cells) == 3


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="Pipes have no path here.")
def test_a_workbook_comes_through_a_pipe(tmp_path):
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as pipe:
            pipe.write(write_xlsx(tmp_path / "a", ROWS).read_bytes())
        assert read_table(f"/dev/fd/{reader}").cells["x"].to_list() == [1.5, 2.5, 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "a picture"),
        (
            b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n",
            "Matrix Market",
        ),
    ],
)
def test_other_files_are_named(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / "a.csv")


def test_unusual_parquet_types_are_read_and_written(tmp_path):
    ids = [uuid.UUID(int=i * 10**30) for i in (1, 2)]
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "band": pd.interval_range(0, 2),
        }
    )
    table = pa.Table.from_pandas(frame)
    for name, column in {
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(
            np.arange(4.0).reshape(2, 2)
        ),
        "json": pa.array(['{"a": 1}', "[]"], pa.json_()),
        "key": pa.array([i.bytes for i in ids], pa.uuid()),
        "at": pa.array([0, 10**6], pa.timestamp("us", "+05:30")),
        "long": pa.array([Decimal(1), Decimal(2)], pa.decimal256(50, 2)),
    }.items():
        table = table.append_column(name, column)
    pq.write_table(table, tmp_path / "a")
    read = read_table(tmp_path / "a")
    assert "Left out 'long'" in read.notes[0]
    assert read.cells["at"][1] == datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    kinds = TableEncoder().fit(read.cells).kinds_
    assert [kinds[n] for n in ("month", "band", "tensor[1]")] == [
        "number",
        "nested",
        "number",
    ]
    row = dict(
        zip(*read_csv(rewritten(read.cells, tmp_path / "b.csv"))[:2], strict=True)
    )
    assert (row["month"], row["json"], row["key"]) == (
        "2020-01",
        '{"a": 1}',
        str(ids[0]),
    )
    assert (
        read_table(rewritten(read.cells, tmp_path / "b.xlsx")).cells["month"][0]
        == "2020-01"
    )
    copy = pd.read_parquet(rewritten(read.cells, tmp_path / "b.parquet"))
    assert copy["month"].equals(frame["month"])


@pytest.mark.parametrize(
    "way", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]
)
def test_text_in_parquet_is_read_however_it_is_stored(tmp_path, way):
    table = pa.table({"t": ["ab", "ac", None]})
    pq.write_table(table, tmp_path / "a", use_dictionary=False, column_encoding=way)
    assert read_table(tmp_path / "a").cells["t"].to_list() == ["ab", "ac", None]


def test_int96_dates_reach_the_year_9999(tmp_path):
    moments = [datetime(9999, 12, 31), datetime(2020, 1, 1, 0, 0, 0, 5)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"at": moments}), tmp_path / "a", **options)
    assert read_table(tmp_path / "a").cells["at"].to_list() == moments


@pytest.mark.parametrize("name", [None, "visit"])
def test_a_saved_index_is_not_learned_from(tmp_path, name):
    index = pd.Index([3, 70, 500], name=name)
    pd.DataFrame(ROWS[1:], index, ROWS[0]).to_parquet(tmp_path / "a")
    assert list(Labelling(tmp_path / "a", "kind").encoded.sources) == ["x"]
    X, _ = read_table(tmp_path / "a").split("kind")
    assert TableEncoder().fit_transform(X).shape == (3, 1)


@pytest.mark.parametrize("nested", [False, True])
def test_repeated_text_in_parquet_counts_in_full(tmp_path, nested):
    text = pa.DictionaryArray.from_arrays(np.zeros(9000, "i4"), ["word " * 6000])
    column = pa.ListArray.from_arrays([0, 9000], text) if nested else text
    pq.write_table(pa.table({"t": column}), tmp_path / "a", compression="zstd")
    with pytest.raises(ValueError, match="Unpacked, the file is larger"):
        read_table(tmp_path / "a")


def test_the_output_keeps_every_digit_and_every_day(tmp_path):
    columns = {
        "clock": [time(1, 2, 3, 250_000), time(1, 2, 3, 4)],
        "at": [datetime(2024, 1, 2, 3, 4, 5, 678_000), datetime(1900, 1, 1, 6)],
        "day": [date(1900, 1, 1), date(1900, 3, 1)],
        "span": [timedelta(hours=30, milliseconds=500), timedelta(minutes=-1)],
        "version": ["1.10", "1.1"],
    }
    frame = pl.DataFrame(columns)
    book = openpyxl.load_workbook(rewritten(frame, tmp_path / "a.xlsx"))
    assert [column[1:] for column in zip(*book.active.values, strict=True)] == [
        (columns["clock"][0], "01:02:03.000004"),
        tuple(columns["at"]),
        (datetime(1900, 1, 1), datetime(1900, 3, 1)),
        (columns["span"][0], "-00:01:00"),
        ("1.10", "1.1"),
    ]
    first = read_csv(rewritten(frame, tmp_path / "a.csv"))[1]
    assert (first[0], first[3]) == ("01:02:03.250", "30:00:00.5")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="No device is always full.")
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_full_disk_is_the_system_s_own_error(tmp_path, suffix):
    (path := tmp_path / "a").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_table(pl.DataFrame({"x": [1]}), path, suffix)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["h5ad", "zarr", "zip"])
@pytest.mark.parametrize("matrix", [np.asarray, sparse.csr_matrix])
def test_anndata_gives_its_matrix_and_the_labels_in_obs(tmp_path, kind, matrix):
    anndata = pytest.importorskip("anndata")
    X = np.random.default_rng(0).normal(size=(4, 2)).astype(np.float32)
    with pd.option_context("future.infer_string", False):
        obs = pd.DataFrame(
            {"type": ["T", "B", None, "T"], "cluster": [0, 1, 1, 0]}, list("wxyz")
        )
        data = anndata.AnnData(
            matrix(X), obs, pd.DataFrame(index=["CD4", "CD8"]), obsm={"pca": -X}
        )
        path = tmp_path / "a"
        data.write_h5ad(path) if kind == "h5ad" else data.write_zarr(path)
    path = shutil.make_archive(path, "zip", tmp_path, "a") if kind == "zip" else path
    job = Labelling(path, "type")
    assert job.table.cells.columns == ["obs_names", "type", "cluster", "CD4", "CD8"]
    assert job.labels.to_list() == ["T", "B", None, "T"]
    assert_array_equal(job.encoded.X, X)
    assert_array_equal(read_table(path, sheet="pca").split("type")[0], -X)


def test_an_old_workbook_keeps_its_types_whatever_size_it_claims(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    row = (date(2024, 1, 2), time(6), timedelta(1.5), True, "007")
    stored = (45293, 0.25, 1.5, True, "007")
    patterns = ("yyyy-mm-dd", "hh:mm", "[h]:mm", "General", "General")
    for place, (cell, pattern) in enumerate(zip(stored, patterns, strict=True)):
        sheet.write(0, place, "abcde"[place])
        sheet.write(1, place, cell, xlwt.easyxf(num_format_str=pattern))
    book.save(path := tmp_path / "a")
    extent = b"\x00\x02\x0e\x00" + bytes(4) + b"\x02\x00\x00"
    assert path.read_bytes().count(extent + b"\x00") == 1
    path.write_bytes(path.read_bytes().replace(extent + b"\x00", extent + b"\xff"))
    assert read_table(path).cells.rows() == [row]


def test_an_array_of_impossible_characters_is_damaged(tmp_path):
    np.save(tmp_path / "a.npy", np.full((2, 2), 2**31, "<u4").view("<U1"))
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "a.npy")
