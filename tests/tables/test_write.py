from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import polars as pl
import pytest

from nearkin._io.write import check_output, write_table
from nearkin.tables import Table
from tests.tables.samples import read_csv

TEXT = [
    *(
        "007",
        "=1+1",
        "<script>alert(1)</script>",
        "+1",
        "@a",
        "{=1+1}",
        "http://a.example",
    ),
    *("<r><t>x</t></r>", "1e5", "12345678901234567890", " 5", "-0", "TRUE", 'a,"b"\nc'),
]


def written(tmp_path, suffix, columns):
    path = tmp_path / f"out{suffix}"
    frame = pl.DataFrame(columns)
    source = Table(frame, np.arange(len(frame)) + 2, "csv")
    write_table(frame, path, suffix, source=source)
    return path


def sheet_column(path):
    return next(openpyxl.load_workbook(path).active.iter_cols())


def test_text_stays_text_in_a_workbook(tmp_path):
    cells = sheet_column(written(tmp_path, ".xlsx", {"=2+2": TEXT}))
    assert [cell.value for cell in cells] == ["=2+2", *TEXT]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


@pytest.mark.parametrize("mark", ".,")
def test_numbers_become_numbers_that_look_as_typed(tmp_path, mark):
    typed = [cell.replace(".", mark) for cell in ("39.1", "0.50", "-7", "NA")]
    cells = sheet_column(written(tmp_path, ".xlsx", {"x": typed}))[1:]
    assert [cell.value for cell in cells] == [39.1, 0.5, -7, "NA"]
    assert cells[1].number_format == "0.00"


def test_values_that_a_workbook_cannot_hold_become_text(tmp_path):
    columns = {
        "a": [date(2024, 1, 2)],
        "b": [date(1850, 1, 2)],
        "c": [datetime(2024, 1, 2, tzinfo=UTC)],
        "d": [2**60],
        "e": [float("inf")],
    }
    _, row = openpyxl.load_workbook(written(tmp_path, ".xlsx", columns)).active.values
    assert row == (
        datetime(2024, 1, 2),
        "1850-01-02",
        "2024-01-02 00:00:00+00:00",
        str(2**60),
        "inf",
    )
    with pytest.raises(ValueError, match="32,767 characters"):
        written(tmp_path, ".xlsx", {"x": ["a" * 40_000]})
    with pytest.raises(ValueError, match="outside the years"):
        written(tmp_path, ".xlsx", {"x": pl.Series([2**31 - 1]).cast(pl.Date)})
    with pytest.raises(ValueError, match="Write CSV or Parquet"):
        check_output(".xlsx", 2**20, 1)


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".TSV", "\t")])
def test_text_files_hold_every_cell_as_typed(tmp_path, suffix, delimiter):
    path = written(tmp_path, suffix, {"x": TEXT})
    assert read_csv(path, delimiter=delimiter) == [[cell] for cell in ["x", *TEXT]]


def test_parquet_has_numbers_only_where_nothing_is_lost(tmp_path):
    columns = {
        "a": ["1", None],
        "b": ["1.5", "2"],
        "c": ["007", "8"],
        "d": ["0.50", "1"],
    }
    frame = pl.read_parquet(written(tmp_path, ".parquet", columns))
    assert frame.rows() == [(1, 1.5, "007", "0.50"), (None, 2.0, "8", "1")]
