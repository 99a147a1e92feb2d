"""A label reaches its own row, or the file is refused."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nearkin import Labelling
from nearkin._labelling.comparing import same_cells
from nearkin._labelling.row_ids import as_hex, row_ids
from nearkin.tables import TableEncoder

#: For each kind of column: the cell of row i, and what a spreadsheet makes of a cell.
KINDS = {
    "long id": (lambda i: str(410000000000 + 7 * i), lambda c: f"{float(c):.5E}"),
    "epoch": (lambda i: str(1700000000 + i), str),
    "place": (lambda i: f"{52.52 + i * 2e-6:.6f}", lambda c: c.rstrip("0")),
    "log": (lambda i: f"2024-03-1{i % 3} pump failed at station {i}", str),
    "chinese": (lambda i: f"第{chr(0x4E00 + i)}号泵坏了", lambda c: "?" * len(c)),
    "padded": (lambda i: f"{i:04}", lambda c: str(int(c))),
    "code": (lambda i: f"{i % 12 + 1}-{i // 12 + 13}", str),
    "formula": (lambda i: f"=A{i}", lambda c: "#NAME?"),
}
N_ROWS = 24
TABLES = st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=3, unique=True)
ORDERS = st.permutations(range(N_ROWS + 4)) | st.just(list(range(N_ROWS + 4)))


def table_of(kinds, rows):
    """The last column tells only three groups of rows apart."""
    cells = {kind: [KINDS[kind][0](i) for i in rows] for kind in kinds}
    return pl.DataFrame(cells | {"size": [f"{i % 3}.5" for i in rows]})


def labelled(job, order):
    return {order[place]: name for place, name in enumerate(job.labels) if name}


@settings(max_examples=60)
@given(
    TABLES,
    ORDERS,
    st.sets(st.integers(0, N_ROWS - 1), min_size=1, max_size=6),
    st.booleans(),
    st.booleans(),
)
@pytest.mark.slow
def test_a_list_reaches_its_own_rows_or_is_refused(
    kinds, order, rows, is_resaved, is_renamed
):
    lines = table_of(kinds, rows := sorted(rows))
    if is_resaved:
        lines = lines.with_columns(
            pl.Series(k, [*map(KINDS[k][1], lines[k])]) for k in kinds
        )
    lines = lines.with_columns(
        row=np.array(rows) + 1, kind=pl.Series([f"k{i}" for i in rows])
    )
    table = table_of(kinds, order)
    if is_renamed:
        table = table.rename(lambda name: f"new {name}")
    is_intact = not is_resaved or {*kinds} - {"long id", "chinese", "formula"}
    try:
        job = Labelling(table, "kind", labels=lines)
    except ValueError:
        assert not is_intact, "These cells tell the rows apart."
    else:
        assert labelled(job, order) == {i: f"k{i}" for i in rows}


@settings(max_examples=12)
@given(
    TABLES,
    ORDERS,
    st.sets(st.integers(0, N_ROWS - 1), min_size=1, max_size=4),
    st.booleans(),
)
def test_the_saved_labels_follow_their_rows(kinds, order, rows, is_ignored):
    with TemporaryDirectory() as folder:
        table_of(kinds, range(N_ROWS)).write_csv(path := Path(folder, "t.csv"))
        encoder = TableEncoder(ignore=kinds if is_ignored else None)
        with Labelling(path, "kind", encoder=encoder).workbench() as bench:
            for row in rows:
                bench.label(row + 2, f"k{row}")
        table_of(kinds, order).rename(str.upper).write_csv(path)
        assert labelled(Labelling(path, "kind"), order) == {i: f"k{i}" for i in rows}


@given(st.permutations(range(12)))
@pytest.mark.slow
def test_identical_rows_each_keep_one_answer(order):
    table = pl.DataFrame(
        {"x": [i % 2 + 0.5 for i in range(12)], "kind": ["own"] + [None] * 11}
    )
    files = [
        table.with_row_index("row", 1)[[row]].with_columns(kind=pl.lit(f"k{row}"))
        for row in (2, 3, 4)
    ]
    # A line for the place where the labelled row now stands is a conflict, as ever.
    assume(0 not in order[2:5])
    job = Labelling(table[order], "kind", labels=files)
    found = job.table.cells.drop_nulls().rows()
    assert sorted(found) == [(0.5, "k2"), (0.5, "k4"), (0.5, "own"), (1.5, "k3")]


def test_a_list_of_garbled_texts_still_matches_a_table_that_has_not_moved():
    texts = ["泵" * (i + 1) + " 坏了" for i in range(30)]
    table = pl.DataFrame({"text": texts, "size": np.arange(30) % 2 + 0.5})
    lines = table.with_row_index("row", 1)[[3, 9]].with_columns(
        pl.col("text").str.replace_all(r"[^ ]", "?"), kind=pl.Series(["a", "b"])
    )
    assert labelled(Labelling(table, "kind", labels=lines), range(30)) == {
        3: "a",
        9: "b",
    }


@pytest.mark.parametrize(
    ("original", "saved", "same"),
    [
        *(("007", "7", True), ("1.50", "1,5", True), ("true", "TRUE", True)),
        *(("123456789012", "1.23457E+11", True), ("1-2", "02-Jan", True)),
        *(("2024-03-01 10:15:42", "3/1/24 10:15", True), ("=a", "#NAME?", True)),
        *(("Müller", "MÃ¼ller", True), ("北京", "??", True), ("北京", "東京", False)),
        *(("1.5", "1.6", False), ("2024-03-01", "05/03/2024", False)),
        *(("north", "south", False), (None, "5", False), ("A1", "A2", False)),
        *(
            ("SEPT2", "02-Sep", True),
            ("1.5", "01. Mai", True),
            ("1-2", "04-Mar", False),
        ),
        *(("4100000018", "4100000019", False), ("52.520036", "52.520038", False)),
        *(("1234567890123456789", "1234567890123450000", True), ("北京", "???", False)),
        *(("2024-03-10 pump", "2024-03-11 fan", False), ("été", "côté", False)),
        ("2024-03-01 10:15:42", "2024-03-01 10:15:50", False),
    ],
)
def test_only_what_a_spreadsheet_does_is_no_change(original, saved, same):
    cells = pl.Series([original], dtype=pl.String), pl.Series([saved])
    assert same_cells(*cells).tolist() == [same]


def test_ids_do_not_depend_on_how_a_number_is_written_and_never_change():
    text, typed = pl.Series(["1.50", "-0", None]), pl.Series([1.5, 0.0, None])
    words = pl.Series(["wren", "12345678901234567", "é"])
    ids = as_hex(row_ids([text, words], 3))
    assert (
        ids == as_hex(row_ids([typed, words], 3)) != as_hex(row_ids([words, text], 3))
    )
    # Saved files hold these.
    assert ids == ["r3150c6e77721fa82", "rbda44e2a603cb5e0", "r57fe12b834dd8f26"]


@given(st.permutations(range(12)), st.integers(1, 12))
def test_labels_reach_their_rows_in_any_order(order, n_lines):
    frame = pl.DataFrame({"x": [i * i / 7 for i in range(12)]})
    lines = frame.with_row_index("row", 1).with_columns(kind=pl.format("k{}", "row"))
    expected = [f"k{i + 1}" if i in order[:n_lines] else None for i in range(12)]
    job = Labelling(frame, "kind", labels=lines[order[:n_lines]])
    assert job.labels.to_list() == expected
    whole = frame.with_columns(kind=pl.Series(expected, dtype=pl.String))[order]
    assert Labelling(frame, "kind", labels=whole).labels.to_list() == expected
