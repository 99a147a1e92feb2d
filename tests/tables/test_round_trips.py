"""Any small table reads back as it was written; any damaged one is refused."""

import csv
import gzip
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin._core.errors import InputError
from nearkin.tables import read_table
from tests.tables.samples import as_csv, write_ods, write_xls, write_xlsx

NAMES = ["size", "note", "kind"]
WORDS = st.text("abXé北 ,;|'\"%{}\\=<&", min_size=1, max_size=6).map("w{}z".format)
NUMBERS = st.integers(-(10**6), 10**6).map(lambda n: n / 8)
TABLES = st.lists(
    st.tuples(NUMBERS, WORDS, st.sampled_from("ab")), min_size=3, max_size=8
)


def write_text(path, rows, encoding="utf-8", pack=bytes, **dialect):
    path.write_bytes(pack(as_csv(rows, **dialect).encode(encoding)))


def write_arff(path, rows, pattern="{},'{}',{}"):
    lines = [
        pattern.format(size, note.replace("\\", "\\\\").replace("'", "\\'"), kind)
        for size, note, kind in rows[1:]
    ]
    kinds = zip(NAMES, ["real", "string", "{a,b}"], strict=True)
    head = ["@relation r", *(f"@attribute {n} {k}" for n, k in kinds), "@data"]
    path.write_text("\n".join(head + lines), encoding="utf-8")


def write_numpy(path, rows, packed=False):
    columns = dict(zip(NAMES, map(np.array, zip(*rows[1:], strict=True)), strict=True))
    with path.open("wb") as file:
        if packed:
            np.savez_compressed(file, **columns)
        else:
            np.save(file, np.rec.fromarrays(list(columns.values()), names=NAMES))


def write_parquet(path, rows):
    pl.DataFrame(rows[1:], NAMES, orient="row").write_parquet(path)


WRITERS = {
    "commas": write_text,
    "semicolons": partial(write_text, delimiter=";", lineterminator="\r\n"),
    "tabs": partial(write_text, delimiter="\t", encoding="utf-16"),
    "bars": partial(write_text, delimiter="|", quoting=csv.QUOTE_ALL),
    "gzip": partial(write_text, pack=gzip.compress, encoding="utf-8-sig"),
    "arff": write_arff,
    "spaced arff": partial(write_arff, pattern="{} '{}' {} % it's so"),
    "sparse arff": partial(write_arff, pattern="{{0 {}, 1 '{}', 2 {}}}"),
    "xlsx": write_xlsx,
    "xls": write_xls,
    "ods": write_ods,
    "parquet": write_parquet,
    "npy": write_numpy,
    "npz": partial(write_numpy, packed=True),
}
BINARY = ["gzip", "xlsx", "xls", "ods", "parquet", "npy", "npz"]
quickly = settings(max_examples=20, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("trips") / "table"


@pytest.mark.parametrize("format", WRITERS)
@quickly
@given(rows=TABLES)
def test_any_table_reads_back(path, format, rows):
    WRITERS[format](path, [NAMES, *rows])
    cells = read_table(path).cells
    assert cells.columns == NAMES
    assert [(float(size), *rest) for size, *rest in cells.rows()] == rows


@quickly
@given(st.lists(st.tuples(st.sampled_from("ab"), NUMBERS, NUMBERS), min_size=1))
def test_any_libsvm_table_reads_back(path, rows):
    path.write_text("".join(f"{y} 1:{a} 2:{b}\n" for y, a, b in rows))
    assert read_table(path).cells.rows() == rows


@pytest.mark.parametrize("format", BINARY)
@quickly
@given(rows=TABLES, share=st.floats(0.1, 0.35))
def test_a_file_that_is_cut_short_is_refused(path, format, rows, share):
    WRITERS[format](path, [NAMES, *rows])
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError):
        read_table(path)


@pytest.mark.parametrize("format", WRITERS)
@quickly
@given(rows=TABLES, share=st.floats(0, 1), noise=st.binary(min_size=1, max_size=4))
def test_a_changed_file_is_read_or_refused(path, format, rows, share, noise):
    WRITERS[format](path, [NAMES, *rows])
    whole = path.read_bytes()
    place = int(share * len(whole))
    path.write_bytes(whole[:place] + noise + whole[place + len(noise) :])
    try:
        message = "" if len(read_table(path).cells) else "no rows"
    except InputError as error:
        message = str(error)
    assert not message or message.startswith("table: ")
