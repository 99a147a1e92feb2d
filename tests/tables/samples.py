"""A made-up table of birds, and ways to save it."""

import csv
import io
import zipfile
from datetime import date, timedelta
from xml.sax.saxutils import escape

import numpy as np
import xlsxwriter
import xlwt

HEADER = ["ring id", "site", "bill", "mass", "seen", "species"]
SPECIES = ["wren", "robin", "thrush"]


def birds(n_rows=45, n_labeled=15, seed=0):
    """Return rows of text; row i is a SPECIES[i % 3], and bill and mass tell which."""
    rng = np.random.default_rng(seed)
    return [
        [
            f"{i + 1:03}",
            ["north", "south"][rng.integers(2)],
            f"{10 + 5 * (i % 3) + rng.normal(0, 0.6):.2f}",
            f"{1100 + 900 * (i % 3) + rng.normal(0, 90):.0f}",
            (date(2024, 3, 1) + timedelta(int(rng.integers(60)))).isoformat(),
            SPECIES[i % 3] if i < n_labeled else "",
        ]
        for i in range(n_rows)
    ]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def write_csv(path, rows, **dialect):
    path.write_bytes(as_csv(rows, **dialect).encode())
    return path


def read_csv(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def changed(rows, column, change):
    """Return `rows` with `change` applied to the cells of one column."""
    place = HEADER.index(column)
    return [[*row[:place], change(row[place]), *row[place + 1 :]] for row in rows]


def write_xlsx(path, rows, **options):
    options = {"default_date_format": "yyyy-mm-dd", **options}
    options |= {"strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            if cell is not None:
                sheet.write(number, place, cell)
    book.save(path)
    return path


def ods_cell(cell, attributes=""):
    if cell is None:
        return f"<table:table-cell {attributes}/>"
    kind = '"string"' if isinstance(cell, str) else f'"float" office:value="{cell}"'
    return (
        f"<table:table-cell {attributes} office:value-type={kind}>"
        f"<text:p>{escape(str(cell))}</text:p></table:table-cell>"
    )


def write_ods(path, rows, more=""):
    """Write `rows`, and then the XML in `more`."""
    body = "".join(
        f"<table:table-row>{''.join(map(ods_cell, row))}</table:table-row>"
        for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{body}{more}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path
