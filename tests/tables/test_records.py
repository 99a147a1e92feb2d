"""References, lines of text, and files that are refused by their name or size."""

import re
import subprocess
import sys
import zipfile

import polars as pl
import pytest

from nearkin.tables import read_table
from tests.tables.samples import write_xlsx

RIS = """Provider: a library

TY  - JOUR
T1  - Frogs, toads
AU  - Ito, A.
AU  - Berg, B.
AB  - They sing
  at night.
AB  - Loudly.
ZZ  - odd
ER  -

TY  - BOOK
TI  - Newts
KW  - ponds
ER  -
"""
MESSAGES = [
    "Where is my parcel?",
    "hello, I was charged twice, and 1,200 is a lot",
    '"Broken on arrival; please help',
    "thanks",
    "我的快递还没有到",
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_reference_is_a_row_with_all_its_fields(read, end):
    table = read(RIS.replace("\n", end))
    assert table.cells.to_dict(as_series=False) == {
        "type_of_reference": ["JOUR", "BOOK"],
        "title": ["Frogs, toads", "Newts"],
        "authors": ["Ito, A.; Berg, B.", None],
        "abstract": ["They sing at night. Loudly.", None],
        "ZZ": ["odd", None],
        "keywords": [None, "ponds"],
    }
    assert table.annotations == ("type_of_reference", "authors", "ZZ")


def test_remarks_and_retyped_tags_change_no_record(read):
    retyped = RIS.replace("AB  - They", "AB\u00a0\u00a0\u2013 They")
    assert read(retyped).cells.equals(read(RIS).cells)
    table = read('```json\n// export\n{"a": "b, c"}\n```')
    assert (table.cells.to_dicts(), table.partial) == ([{"a": "b, c"}], True)


@pytest.mark.parametrize("header", [[], ["Message"]])
def test_each_line_of_a_text_file_is_one_message(read, header):
    table = read("\n".join([*header, *MESSAGES]))
    assert table.cells.to_dict(as_series=False) == {[*header, "text"][0]: MESSAGES}
    assert read("a,b\nc,d", format="lines").cells["text"].to_list() == ["a,b", "c,d"]


@pytest.mark.parametrize("separator", [",", ", ", "\t", ";"])
def test_a_table_of_sentences_is_still_a_table(read, separator):
    rows = [f"kind {i % 2}{separator}it came {'very ' * i}late." for i in range(9)]
    assert read("\n".join([f"kind{separator}text", *rows])).cells.shape == (9, 2)


def test_a_stray_quote_does_not_make_semicolons_the_separator(read):
    rows = [f"J\tIto, A; Berg, B\ttitle {i}\t{2000 + i}\t" for i in range(30)]
    rows[3] = rows[3].replace("title", '"title')
    cells = read("\n".join(["PT\tAU\tTI\tPY", *rows])).cells
    assert (cells.shape, cells["TI"][3]) == ((30, 4), '"title 3')


@pytest.mark.parametrize(
    ("word", "encoding"), [("Łódź", "cp1250"), ("Győr", "cp1250"), ("Sète", "cp1252")]
)
def test_text_that_reads_two_ways_is_not_guessed(read, word, encoding):
    content = f"x,town\n1.5,{word}\n2.5,Bern\n".encode(encoding)
    with pytest.raises(ValueError, match=f"to {encoding} if it holds '{word}'"):
        read(content)
    assert read(content, encoding=encoding).cells["town"][0] == word


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\ufeffPMID- 1\nTI  - Frogs, toads\n", "PubMed"),
        ("% mine\n@article{ito2020,\n title={Frogs}\n}", "BibTeX"),
        ("FN Clarivate\nVR 1.0\nPT J\n", "Web of Science"),
        ('[{"id": 1, "text": "a"}]', "one JSON document"),
        ('{\n "data": []\n}', "one JSON document"),
        (">seq 1\n" + "ACGT" * 9 + "\n", "FASTA"),
        ('{"a": 1}\n{"a": \n', "Line 2 is not valid JSON"),
        ('{"a": 1}\n[1]\n', "Line 2 is no JSON object"),
        ('{"a": ' + "[" * 10**5, "Line 1 is not valid JSON"),
        (RIS.removesuffix("ER  -\n"), "lacks its last line"),
        (RIS.replace("ER  -\n", "", 1), "lacks its last line"),
    ],
    ids=lambda value: value[:20],
)
def test_other_and_broken_formats_are_named(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_false_counts_are_refused_under_a_memory_cap(tmp_path):
    sound = write_xlsx(tmp_path / "sound", [["x", "kind"], [1.5, "a"]])
    with zipfile.ZipFile(sound) as old, zipfile.ZipFile(tmp_path / "0", "w") as new:
        for name in old.namelist():
            claim = rb'uniqueCount="4000000000"'
            new.writestr(name, re.sub(rb'uniqueCount="\d+"', claim, old.read(name)))
    frame = pl.DataFrame({"x": list("abcabc"), "y": [[1.5]] * 6})
    frame.write_parquet(sound, compression="uncompressed")
    whole = sound.read_bytes()
    for place in range(4, 200):  # Sizes and counts in the headers of the pages.
        changed = whole[:place] + b"\xfe\xff\xff\xff\x0f" + whole[place + 5 :]
        (tmp_path / str(place)).write_bytes(changed)
    script = """
import pathlib, resource
from nearkin.tables import read_table
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sorted(pathlib.Path().iterdir()):
    try:
        read_table(path)
    except ValueError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("0: The workbook is damaged")
    assert done.stdout.count("damaged") > 50
