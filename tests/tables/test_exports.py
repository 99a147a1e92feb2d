"""Text files as survey tools, data-mining tools and laboratories write them."""

import gzip
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from nearkin.tables import TableEncoder, read_table
from tests.tables.samples import HEADER, as_csv, birds, write_csv, write_xlsx

RNG = np.random.default_rng(0)
ANSWERS = [
    [
        *RNG.choice(["yes", "no"], 2),
        *(RNG.choice([option, ""]) for option in ("bus", "car")),
        ["town", "farm"][i % 2] if i < 20 else "",
    ]
    for i in range(60)
]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "a.txt").write_text(text)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
@pytest.mark.parametrize(
    "more",
    [
        [
            [f"What is its {name}?" for name in HEADER],
            [f'{{"id":{i}}}' for i in range(6)],
        ],
        [
            ["string", "discrete", "c", "c", "time", "discrete"],
            ["meta", *[""] * 4, "class"],
        ],
        [["s", "d", "c", "c", "t", "d"], [*[""] * 5, "class"]],
        [["", "Response", "", "", "", "Response"]],
    ],
)
def test_further_header_rows_are_not_data(tmp_path, write, more):
    table = read_table(write(tmp_path / "a", [HEADER, *more, *birds()]))
    assert table.cells.columns == HEADER
    assert table.cells.rows() == [
        tuple(cell or None for cell in row) for row in birds()
    ]
    assert table.partial


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        (
            "Cook?,Bake?,Travel by,,Home",
            "Response,Response,bus,car,Response",
            "Cook?,Bake?,bus,car,Home",
        ),
        (
            "Likes,,Travel by,,Home",
            "soup,cake,bus,car,",
            "soup,cake,bus,car,Home",
        ),
        ("am,,pm,,Home", "x,y,x,y,", "am x,am y,pm x,pm y,Home"),
        (
            "a,b,c,d,Home",
            "Do you cook?,Do you bake?,By bus?,By car?,Where?",
            "a,b,c,d,Home",
        ),
    ],
)
def test_two_header_rows_name_the_columns_together(read, upper, lower, names, numbered):
    rows = [upper.split(","), lower.split(","), *ANSWERS]
    if numbered:
        ids = ["id", "", *range(100, 160)]
        rows = [[i, *row] for i, row in zip(ids, rows, strict=True)]
    cells = read(as_csv(rows)).cells
    assert (cells.columns[numbered:], len(cells)) == (names.split(","), 60)


def test_a_first_row_with_a_rare_value_or_two_is_data(read):
    rows = [list("abcde"), ["maybe", "no", "tram", "", "boat"], *ANSWERS]
    table = read(as_csv(rows))
    assert (len(table.cells), table.partial) == (61, False)


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("second", ['2 by 4"', '"fine'])
def test_stray_quotes_swallow_no_rows(read, separator, second):
    notes = ["ok", '"so far', *["ok"] * 9, second, "ok"]
    lines = [separator.join([f"{i}.5", note, "a"]) for i, note in enumerate(notes)]
    table = read("\n".join([separator.join("xyz"), *lines]))
    assert table.cells["y"].to_list() == notes


def test_a_cell_may_break_into_lines_that_look_like_rows(read):
    rows = [[1.5, "ok", "a"], [2.5, "red, round\nsoft, ripe", "b"], [3.5, "ok", "a"]]
    assert read(as_csv([list("xyz"), *rows])).cells["y"][1] == rows[1][1]


def test_arff_is_read_as_its_specification_says(read):
    table = read(
        "@relation r\n@attribute size real % in mm\n@attribute gene {AA, Aa, NA}\n"
        '@attribute day date "yy-dd-MM"\n'
        "@attribute at date \"yyyyMMdd'T'HH:mm\"\n@attribute c {-1,0,1,'5%'} % last\n"
        "@data\n1,AA,24-01-02,20240101T09:30,-1 % it's checked\n"
        "2 Aa 24-13-02 ? '5%'\n3,NA,?,?,0,{0.5}\n{0 4,2 24-01-01,3 ?,4 1}, {2}\n"
        "5,?,?,?,?\n"
    )
    X, y = table.split("c")
    assert y.to_list() == ["-1", "5%", "0", "1", None]
    assert X["size"].to_list() == list("12345")
    assert X["day"][:2].to_list() == [date(2024, 2, 1), date(2024, 2, 13)]
    assert X["at"][0] == datetime(2024, 1, 1, 9, 30)
    assert table.split("gene")[1].to_list() == ["AA", "Aa", "NA", "AA", None]
    encoder = TableEncoder().fit(X.select("gene"))
    assert list(encoder.get_feature_names_out()) == ["gene=AA", "gene=Aa", "gene=NA"]
    typed = pl.DataFrame({"gene": ["NA", "Aa"]})
    assert encoder.transform(typed).tolist() == [[0, 0, 1], [0, 1, 0]]
    assert "weights" in table.notes[0]


def test_a_period_is_no_label_and_a_list_of_labels_is_pointed_out(read):
    table = read("x,y\n1.5,a\n2.5,b\n3.5,.\n4.5,.\n")
    assert table.split("y")[1].to_list() == ["a", "b", None, None]
    for text, target in (
        ("x,y\n1,a\n2,b\n3,a;c\n", "y"),
        ("1 1:1\n1,2 1:3\n", "label"),
    ):
        with pytest.warns(UserWarning, match="seem to hold several labels"):
            read(text).split(target)


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_a_transposed_table_is_the_plain_one(tmp_path, write):
    rows = [["Birds"], *map(list, zip(HEADER, *birds(), strict=True))]
    table = read_table(write(tmp_path / "a", rows), transpose=True)
    plain = read_table(write_csv(tmp_path / "b", [HEADER, *birds()]))
    assert table.cells.equals(plain.cells)
    assert table.row_numbers.tolist() == plain.row_numbers.tolist()


@pytest.mark.parametrize("corner", ["#OTU ID\t", "\t", "", None])
def test_a_transposed_header_names_the_samples(read, tmp_path, corner):
    if corner is None:
        frame = pl.DataFrame({"otu": ["p", "q"], "s1": ["1", "0"], "s2": ["5", "2"]})
        frame.with_columns(s3=pl.Series(["0", "7"])).write_parquet(tmp_path / "a")
        table = read_table(tmp_path / "a", transpose=True)
    else:
        table = read(f"{corner}s1\ts2\ts3\np\t1\t5\t0\nq\t0\t2\t7\n", transpose=True)
    assert table.cells.columns == ["sample", "p", "q"]
    assert table.cells.rows() == [("s1", "1", "0"), ("s2", "5", "2"), ("s3", "0", "7")]
    assert table.annotations == ("sample",)


def test_a_published_table_of_counts_meets_its_labels(shared_data):
    counts = read_table(shared_data / "raw" / "ravel_otutable.txt", transpose=True)
    labels = read_table(shared_data / "raw" / "ravel_task-nugent-category.txt")
    assert (counts.cells.shape, labels.cells.shape) == ((394, 587), (342, 2))
    assert set(labels.cells["#SampleID"]) < set(counts.cells["sample"])


def test_a_line_or_a_gzip_file_may_not_grow_without_end(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(gzip.compress(b"w" * 2**22, 1) * 5)
    with pytest.raises(ValueError, match="Line 1 is longer than the limit"):
        read_table(path)
    path.write_bytes(gzip.compress(b"w" * 2**22 + b"\n") * 40)
    with pytest.raises(ValueError, match="limit for a file so small"):
        read_table(path)


def test_one_column_keeps_its_quoted_line_breaks(tmp_path):
    messages = [f"where is parcel number {i}" for i in range(12)]
    messages[2], messages[9] = "hello\nmy card is lost", "it broke\nplease help"
    pl.DataFrame({"message": messages}).write_csv(tmp_path / "inbox.csv")
    assert read_table(tmp_path / "inbox.csv").cells["message"].to_list() == messages
