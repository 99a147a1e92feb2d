import csv
import gzip
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nearkin.tables import TableEncoder, read_table
from tests.tables.samples import HEADER, as_csv, birds, changed

ROWS = birds()
CLEAN = as_csv([HEADER, *ROWS])
BODY = as_csv(ROWS)
HEAD = as_csv([HEADER])


def table_of(rows, **dialect):
    return as_csv([HEADER, *rows], **dialect)


def dated(pattern):
    return table_of(
        changed(ROWS, "seen", lambda d: f"{date.fromisoformat(d):{pattern}}")
    )


COMMAS = changed(ROWS, "bill", lambda cell: cell.replace(".", ","))
SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr and quotes": table_of(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "quoted header": as_csv([HEADER], quoting=csv.QUOTE_ALL) + BODY,
    "no last line end": CLEAN.rstrip("\n"),
    "ctrl-z": CLEAN + "\x1a",
    "semicolons": table_of(ROWS, delimiter=";"),
    "tabs": table_of(ROWS, delimiter="\t"),
    "bars": table_of(ROWS, delimiter="|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": table_of(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "whole rows in quotes": as_csv([line] for line in table_of(COMMAS).splitlines()),
    "markdown": "".join(
        f"| {' | '.join(row)} |\n" for row in [HEADER, ["---"] * 6, *ROWS]
    ),
    "sep line": "sep=;\n" + table_of(ROWS, delimiter=";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the body": HEAD + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Birds of the valley, 2024\n\n" + CLEAN,
    "padded title": "Birds,,,,,\n,,,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,45\nBy,lab 3\n\n" + CLEAN,
    "comments": "# birds\n# a, b, c\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": "where,where,size,size,,\n" + CLEAN,
    "units": HEAD + ",,mm,mg,,\n" + BODY,
    "dashes as units": HEAD + "-,-,-,-,-,-\n" + BODY,
    "empty rows": HEAD + "\n" + BODY.replace("\n010", "\n,,,,,\n  \n010") + ",,,,,\n",
    "a row of white space": CLEAN + '"\n",\u3000,,,,\n',
    "repeated header": HEAD + BODY.replace("\n020", f"\n{HEAD}020"),
    "source line": CLEAN + "\nSource: the ringing station\n",
    "mean row": CLEAN + "Mean,,15.0,2000,,\n",
    "header case": HEAD.upper().replace(",", " ,") + BODY,
    "column order": as_csv(row[::-1] for row in [HEADER, *ROWS]),
    "decimal commas": table_of(COMMAS, delimiter=";"),
    "quoted decimal commas": table_of(COMMAS),
    "mixed decimal marks": table_of(COMMAS[:20] + ROWS[20:], delimiter=";"),
    "thousands commas": table_of(changed(ROWS, "mass", lambda m: f"{int(m):,}")),
    "thousands points": table_of(
        changed(COMMAS, "mass", lambda m: f"{int(m):,}".replace(",", ".")),
        delimiter=";",
    ),
    "thousands spaces": table_of(
        changed(ROWS, "mass", lambda m: f"{int(m):,}".replace(",", "\u00a0"))
    ),
    "exponents": table_of(changed(ROWS, "bill", lambda b: f"{float(b):.4E}")),
    "units in cells": table_of(changed(ROWS, "bill", lambda b: f"{b} mm")),
    "currency": table_of(changed(ROWS, "mass", lambda m: f"${int(m):,}.00")),
    "category spellings": CLEAN.replace("north", " North.", 3),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "month names": dated("%d-%b-%y"),
    "long dates": dated("%B %d, %Y"),
    "dates with times": dated("%Y-%m-%dT01:00:00+01:00"),
    "midnight": dated("%m/%d/%Y 12:00 AM"),
}
ENCODED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "birds.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("name", SAME | ENCODED)
def test_every_way_of_saving_gives_the_same_numbers_and_labels(read, name):
    X, y = read((SAME | ENCODED)[name]).split("species")

    commonest = max(["north", "south"], key=[row[1] for row in ROWS].count)
    expected = [
        [
            bill,
            mass,
            (date.fromisoformat(seen) - date(1970, 1, 1)).days,
            site == commonest,
        ]
        for _, site, bill, mass, seen, _ in ROWS
    ]
    assert_allclose(TableEncoder().fit_transform(X), np.array(expected, dtype=float))
    assert y.to_list() == [row[-1] or None for row in ROWS]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "Île Müller 30 µm"),
        ("cp1251", "Северный остров"),
        ("cp932", "北の島のペンギン"),
        ("gb18030", "北方岛屿的企鹅"),
        ("cp949", "북쪽 섬의 펭귄"),
    ],
)
def test_windows_encodings_are_recognised_and_reported(read, encoding, word):
    table = read(CLEAN.replace("north", word).encode(encoding))
    assert set(table.cells["site"]) == {word, "south"}
    assert "`encoding`" in table.notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("name", ["bill (µm)", "temp °C", "µ", "m²", "Länge", "±"])
def test_a_lone_sign_is_read_right(read, name, encoding):
    table = read(CLEAN.replace("bill", name).encode(encoding))
    assert table.cells.columns[2] == name
    assert len(table.notes) == (encoding != "utf-8")


@pytest.mark.parametrize("word", ["😀🎉 ™®©", "∑∫≈≠ ≤≥", "αβγ-Дж-北京-서울", "Ã©Â£"])
def test_utf_8_stays_utf_8_however_odd_it_looks(read, word):
    assert set(read(CLEAN.replace("north", word)).cells["site"]) == {word, "south"}


def test_a_given_encoding_is_used_or_refused_with_the_line(read):
    content = CLEAN.replace("thrush", "drożdż").encode("cp1250")
    assert read(content, encoding="cp1250").cells["species"][2] == "drożdż"
    with pytest.raises(ValueError, match="Line 4 is not valid utf-8"):
        read(content, encoding="utf-8")


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    table = read('Title\n\na,b,c\n1,"two\nlines",3\n\n4,x,6\n')
    assert table.row_numbers.tolist() == [4, 6]
    assert "row 1 as a title: 'Title'" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        (BODY, [f"column_{i}" for i in range(1, 7)], 45),
        ("1 2.5  a\n 3\t4.5 b\n5 6.5 a\n", ["column_1", "column_2", "column_3"], 3),
        ("1,5 2,5 a\n3,5 4,5 b\n5,5 6,5 a\n", ["column_1", "column_2", "column_3"], 3),
        ("x,s,e\nx,f,p\nb,s,e\nb,f,p\n", ["column_1", "column_2", "column_3"], 4),
        ("cap,odor,kind\nx,f,p\nb,s,e\nb,f,p\n", ["cap", "odor", "kind"], 3),
        ("0,1,kind\n5.5,2.5,a\n7.5,1.5,b\n3.5,2.5,a\n", ["0", "1", "kind"], 3),
        ("400,410,420,id\n.5,.2,.3,1\n.7,.1,.4,2\n", ["400", "410", "420", "id"], 2),
        ('"x" "y"\n"r1" 1 2\n"r2" 3 4\n"r3" 5 6\n', ["row_name", "x", "y"], 3),
        (",x,x\n0,1.5,2\n1,3.5,4\n", ["column_1", "x", "x_2"], 2),
        ("id,2021,2022\n1,5,3\n2,4,6\n3,9,1\n", ["id", "2021", "2022"], 3),
        ("inf,.5,.2\n.1,.4,.6\n.3,.9,.1\n", ["column_1", "column_2", "column_3"], 3),
        ("x,y,kind\n1.5,2,a\n", ["x", "y", "kind"], 1),
        ("x,y,z,kind\n,,,a\n1,2,3,b\n4,5,6,\n7,8,9,\n", ["x", "y", "z", "kind"], 4),
        ('x,note,kind\n1,5" long,a\n2,short,b\n', ["x", "note", "kind"], 2),
        ("x,y,kind\nND,2,a\n1,3,b\n4,5,a\n6,7,b\n", ["x", "y", "kind"], 4),
        ("x,kind\nND,a\n1,b\n4,a\n6,b\n", ["x", "kind"], 4),
        ("text,kind\nthe cat sat,a\na dog ran,b\na hen,\n", ["text", "kind"], 3),
    ],
)
def test_headers_are_told_from_data(read, content, names, n_rows):
    cells = read(content).cells
    assert (cells.columns, cells.height) == (names, n_rows)


def test_each_guess_can_be_overridden(read):
    assert read(CLEAN, header_row=0).cells.row(0) == tuple(HEADER)
    assert read(CLEAN, header_row=2).cells.columns == ROWS[0]
    assert read(CLEAN, separator="tab").cells.width == 1
    assert read(CLEAN, data_rows=(3, 5)).row_numbers.tolist() == [3, 4, 5]
    assert read(SAME["units"], data_rows=(2, None)).cells["bill"][0] == "mm"
    assert read(SAME["mean row"], data_rows=(None, 99)).cells["ring id"][-1] == "Mean"
    assert read(CLEAN.replace(",\n", "\n"), pad_rows=True).cells.equals(
        read(CLEAN).cells
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEAD, "no data rows"),
        (CLEAN.replace("\n004,", "\n"), "Row 5 has 5 cells where 6 columns"),
        (CLEAN.replace("\n020,", "\n020,x,"), "Row 21 has 7 cells where 6 columns"),
        (CLEAN.replace(",\n", "\n"), r"Row 17 has 5 cells.*`pad_rows`"),
        (HEAD + "\n".join(map(",".join, COMMAS)), "Row 2 has 7 cells"),
        (
            HEAD
            + "\n".join(map(",".join, changed(birds(45, 45), "bill", lambda _: "1,5"))),
            "Row 2 has 7 cells",
        ),
        (CLEAN[:-20], "Row 46 has"),
        (CLEAN.replace("\n004,", '\n004,"'), "Row 5 has a quote that is not closed"),
        (bytes(range(256)) * 9, "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), r"old \.xls"),
        (ENCODED["gzip"][:-30], "damaged"),
    ],
    ids=lambda value: "" if len(value) > 40 else None,
)
def test_unusable_files_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"^birds\.csv: .*{message}"):
        read(content)


@given(
    st.lists(st.text(max_size=8), min_size=3, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_cell_comes_back_as_typed(read, cells, separator, quoting):
    rows = [[str(i), cell, "x"] for i, cell in enumerate(cells)]
    text = as_csv(
        [["a", "b", "c"], *rows],
        delimiter=separator,
        quoting=quoting,
        lineterminator="\r\n",
    )
    padding = f"9{separator}9{separator}9\r\n" * 200
    table = read(
        text + padding, separator=separator, header_row=1, data_rows=(2, len(rows) + 1)
    )
    assert table.cells["b"].to_list() == [cell or None for cell in cells]


@given(st.text('0123456789,;."\n\r\t ab:@-', max_size=60) | st.binary(max_size=60))
def test_any_content_is_read_or_refused_with_a_message(read, content):
    try:
        X = TableEncoder().fit_transform(read(content).cells)
    except ValueError as error:
        message = str(error)
    else:
        assert np.isfinite(X).all()
        return
    assert any(word in message for word in ("birds.csv", "olumn"))
