"""Read CSV, TSV and other text with separated fields.

CleverCSV's guess splits one column of sentences at its spaces, cuts "1,5 2,5" at the
commas, and knows no runs of spaces. Polars' reader knows no stray quotes.
"""

import csv
import re
from collections import Counter
from itertools import islice

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, quoted
from nearkin._io.layout import LayoutOptions, blank_rows, find_layout
from nearkin._io.limits import check_shape
from nearkin._io.names import numbered, unique_names
from nearkin._io.quotes import SAMPLE, csv_rows, unquoted
from nearkin._io.table import Table

#: In order of preference: a comma is the likeliest to occur inside a field.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_ALIASES = {"tab": "\t", "\\t": "\t", "space": " "}


def unused_character(text: str) -> str:
    """Return a character that can join the cells of `text` and split them again."""
    candidates = map(chr, (0x1F, *range(0xF0000, 0xF0100)))
    if free := next((c for c in candidates if c not in text), None):
        return free
    raise InputError("The file is not text; it may be damaged.")


def split_lines(text: str) -> pl.Series:
    """Return the lines of `text`, whichever line ends it has."""
    check_shape(max(text.count("\n"), text.count("\r")) - 1, 1)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return pl.Series(text.removesuffix("\n").split("\n"), dtype=pl.String)


def _usual_share(widths: list[int]) -> float:
    common = Counter(width for width in widths if width > 1).most_common(1)
    return common[0][1] / len(widths) if common else 0.0


def _regularity(sample: str, separator: str) -> float:
    """Return the share of rows that `separator` splits into the usual number."""
    bare = [line.count(separator) + 1 for line in sample.splitlines()[:200] if line]
    try:
        widths = [len(row) for row in islice(csv_rows(sample, separator), 200) if row]
    except csv.Error:
        return _usual_share(bare)
    # Text with tabs is commonly written with no regard for quotes.
    return max(_usual_share(widths), _usual_share(bare) if separator == "\t" else 0)


def is_regular(sample: str, *, spaces: bool) -> bool:
    """Return whether some separator splits nearly all rows into equally many cells."""
    marks = [*_SEPARATORS, " "] if spaces else _SEPARATORS
    return any(_regularity(sample, mark) > 0.9 for mark in marks)


def guess_separator(text: str) -> str:
    """Return the separator that gives the most regular rows."""
    sample = text[:SAMPLE]
    scores = {separator: _regularity(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    spaces = _regularity(sample, " ")
    lines = sample.strip().splitlines()[:200]
    words = lines[len(lines) // 2].split() if lines else []
    decimals = len(words) > 2 and all(
        "," not in word or re.fullmatch(r"-?\d+,\d+", word) for word in words
    )
    # Sentences from a template have equally many words, but only one name above them.
    is_prose = (
        2 * sum(word.isalpha() for word in words) > len(words)
        and lines[0].isidentifier()
    )
    if (
        not is_prose
        and spaces >= max(scores[best], 0.5)
        and (scores[best] < 0.5 or (best == "," and decimals))
    ):
        return " "
    # In one column of sentences, a few have a semicolon and any commas are in quotes.
    is_scattered = scores[best] < 0.25 and not all(best in line for line in lines[-3:])
    if not scores[best] or (is_scattered and not scores[","] and best not in lines[0]):
        return ","
    return best


def _check_size(text: str, separator: str) -> None:
    """Refuse a table that is too large before splitting it, judging by its start."""
    sample = text[: SAMPLE // 10]
    widths = [len(row) for row in csv_rows(sample, separator)]
    n_lines = max(text.count("\n"), text.count("\r"))
    # Cells with line breaks in them make the lines no guide to the rows.
    regular = len(widths) > 1 and len(widths) >= len(sample.splitlines())
    check_shape(n_lines - 1, int(np.median(widths)) if regular else 1)


def _rows_in_quotes(text: str) -> str | None:
    """Unwrap a table that a spreadsheet took for one column, and saved as such."""
    lines = [line for line in text[: SAMPLE // 10].splitlines()[:50] if line]
    if len(lines) < 2 or not all(
        re.fullmatch(r'"(?:[^"]|"")*"', x) for x in lines[:-1]
    ):
        return None
    inner = "\n".join(unquoted(text, "\0", "\0", []))
    return inner if is_regular(inner[:SAMPLE], spaces=False) else None


def _records(text: str, separator: str, notes: list[str]) -> tuple[pl.Series, str]:
    """Return one string a row, and the character that separates its cells."""
    body = text.find("\n") + 1
    if (
        not body
        or text.find('"', body) >= 0
        or ('"' in text[:body] and (text.count('"') % 2 or "\r" in text[: body - 2]))
    ):
        joint = unused_character(text)
        return pl.Series(
            unquoted(text, separator, joint, notes), dtype=pl.String
        ), joint
    lines = split_lines(text)
    if separator == " ":
        lines = lines.str.strip_chars().str.replace_all(r"[ \t]+", " ")
    if '"' not in text[:body]:
        return lines, separator
    joint = unused_character(text)
    lines = lines[1:].str.replace_all(separator, joint, literal=True)
    return pl.concat(
        [pl.Series(unquoted(text[:body], separator, joint, [])), lines]
    ), joint


def split_cells(records: pl.Series, joint: str, width: int) -> list[pl.Series]:
    """Return the columns of `records`, with null for empty cells."""
    check_shape(len(records), width)
    fields = records.str.split_exact(joint, width - 1).struct.unnest()
    return fields.select(pl.all().replace("", None)).get_columns()


def check_widths(widths: Index, expected: int, rows: Index, advice: str = "") -> None:
    """Raise if some row has not the `expected` number of cells."""
    ragged = np.flatnonzero(widths != expected)
    if len(ragged):
        more = len(ragged) - 1
        raise InputError(
            f"Row {rows[ragged[0]]:,} has {count(int(widths[ragged[0]]), 'cell')} "
            f"where {expected:,} columns are expected"
            f"{f' (and so do {more:,} more)' if more else ''}.{advice}"
        )


def named_span(columns: list[pl.Series], header: list[str] | None) -> slice:
    """Return which columns are left without the nameless empty ones at either side."""
    used = [
        i
        for i, (name, column) in enumerate(zip(header or (), columns, strict=False))
        if name.strip() or column.null_count() < len(column)
    ]
    return slice(used[0], used[-1] + 1) if used else slice(0, len(columns))


def name_columns(
    columns: list[pl.Series], header: list[str] | None, notes: list[str]
) -> pl.DataFrame:
    """Return the columns of `named_span`, with their names."""
    kept = named_span(columns, header)
    names, columns = (header or [""] * len(columns))[kept], columns[kept]
    final = unique_names(names) if header else numbered(len(columns))
    repeats = [
        (a, b) for a, b in zip(names, final, strict=True) if a.strip() and a != b
    ]
    if repeats:
        notes.append(
            f"Numbered {count(len(repeats), 'repeated column name')}: the second "
            f"{quoted(repeats[0][0])} is {quoted(repeats[0][1])}."
        )
    return pl.DataFrame(dict(zip(final, columns, strict=True)))


def read_delimited(
    text: str,
    separator: str | None,
    options: LayoutOptions,
    pad_rows: bool,
    notes: list[str],
) -> Table:
    """Return the table in `text`."""
    if declared := re.match(r'"?sep=(.)"?[^\w\r\n]*(?=[\r\n])', text, re.IGNORECASE):
        text, separator = text[declared.end() :], separator or declared[1]
    if separator is None:
        if inner := _rows_in_quotes(text):
            text = inner
            notes.append("Each row was one quoted cell, and was split (`separator`).")
        separator = guess_separator(text)
        if separator != ",":
            kind = _SEPARATORS.get(separator, "spaces")
            notes.append(f"Cells are separated by {kind} (`separator`).")
    separator = _ALIASES.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"`separator` must be one character, tab or space; got {quoted(separator)}."
        )

    _check_size(text, separator)
    records, joint = _records(text, separator, notes)
    blank = blank_rows(records, joint)
    widths = records.str.count_matches(joint, literal=True).to_numpy().astype(int) + 1
    check_shape(
        len(records) - 1, int(np.median(widths[~blank])) if not blank.all() else 1
    )
    check_shape(1, int(widths.max(initial=1)))
    layout = find_layout(records, joint, blank, options, notes)
    header = layout.names
    records, widths = records.gather(layout.rows), widths[layout.rows]
    if options.transpose and set(widths[1:]) == {widths[0] + 1}:
        # R writes no name above its row names.
        records[0], widths[0] = joint + records[0], widths[0] + 1

    width = int(np.bincount(widths).argmax())
    if header is not None:
        n_named = max(i for i, name in enumerate(header) if name.strip()) + 1
        if (widths != width).any() or not n_named <= width <= len(header) + 1:
            width = len(header)
    if pad_rows:
        width = width if header else int(widths.max())
        widths = np.maximum(widths, width)
    advice = (
        " Look there for a missing or extra separator, or an unquoted one in a cell."
    )
    if header is None or (widths < width).any():
        advice += " If short rows only lack their last cells, set `pad_rows`."
    check_widths(widths, width, layout.rows + 1, advice)

    columns = split_cells(records, joint, width)
    if header is not None:
        if width > len(header) and columns[-1].null_count() < len(records):
            # R writes no name above its row names, which are all different.
            # Between commas, the extra cell is likelier half of a number such as 1,5.
            if separator == "," or columns[0].n_unique() < len(records):
                check_widths(widths, len(header), layout.rows + 1, advice)
            header = ["row_name", *header]
            notes.append("The header is one cell short, so column 1 holds row names.")
        header = [*header, ""][:width]
    cells = name_columns(columns, header, notes)
    return Table(cells, layout.rows + 1, "csv", tuple(notes), partial=layout.partial)
