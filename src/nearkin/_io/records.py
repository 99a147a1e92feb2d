"""Read text that holds one record after another: JSON Lines, RIS, or plain lines."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._io.cells import column_of, mixed_columns
from nearkin._io.delimited import is_regular, split_lines
from nearkin._io.limits import check_bytes, check_shape
from nearkin._io.names import unique_names
from nearkin._io.table import Origin, Table

#: What Python takes for one value of a record, at the least.
_VALUE_BYTES = 16
#: How lines start that are no records.
_REMARKS = ("#", "//", "```")
#: The fields of a reference that say what it is about.
_RIS_CONTENT = ("title", "abstract", "keywords")
_RIS_START = re.compile(r"^TY  -", re.MULTILINE)
#: A first line that is one of these names the column, and is no message.
_TEXT_NAME = re.compile(
    r"(?i)(?:text|message|sentence|comment|review|title|abstract|content)s?"
)


def _first_lines(text: str) -> list[str]:
    return [line.strip() for line in text[: 2**20].splitlines() if line.strip()][:200]


def _filled_lines(text: str) -> tuple[pl.Series, np.ndarray]:
    """Return the lines that hold something, and their numbers."""
    lines = split_lines(text)
    filled = lines.str.strip_chars() != ""
    return lines.filter(filled), np.flatnonzero(filled.to_numpy()) + 1


def _columns(records: Sequence[dict[str, Any]], file_size: int) -> dict[str, list[Any]]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_shape(len(records), len(keys))
    check_bytes(8 * len(records) * len(keys), file_size)
    columns = ([record.get(key) for record in records] for key in keys)
    return dict(zip(unique_names(keys), columns, strict=True))


def is_jsonl(text: str) -> bool:
    """Return whether `text` starts with a JSON object that has a key."""
    first = next((x for x in _first_lines(text) if not x.startswith(_REMARKS)), "")
    return re.match(r'\{\s*"(?:[^"\\]|\\.)*"\s*:', first[:1000]) is not None


def read_jsonl(text: str, file_size: int, notes: list[str]) -> Table:
    """Return a row for each line, and a column for each key."""
    check_bytes(_VALUE_BYTES * text.count(","), file_size)
    lines, numbers = _filled_lines(text)
    is_remark = lines.str.contains(rf"^\s*(?:{'|'.join(_REMARKS)})").to_numpy()
    lines, numbers, records = lines.filter(~is_remark), numbers[~is_remark], []
    for number, line in zip(numbers, lines, strict=True):
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large")
            raise InputError(
                f"Line {number:,} is not valid JSON ({cause}). JSON Lines has one "
                "whole object on each line."
            ) from None
        if not isinstance(records[-1], dict):
            raise InputError(f"Line {number:,} is no JSON object with keys.")
    values = _columns(records, file_size)
    cells = pl.DataFrame({name: column_of(column) for name, column in values.items()})
    # As text, such details of an export would pass for a category or a message.
    nested = tuple(
        name
        for name, column in values.items()
        if cells[name].dtype == pl.String and {*map(type, column)} & {dict, list}
    )
    origin = Origin(cells, mixed_columns(cells, values.values()))
    return Table(
        cells,
        numbers,
        "jsonl",
        tuple(notes),
        partial=bool(is_remark.any()),
        annotations=nested,
        origin=origin,
    )


def is_ris(text: str) -> bool:
    """Return whether a reference starts in the first lines."""
    return any(map(_RIS_START.match, _first_lines(text)[:10]))


def read_ris(text: str, file_size: int, notes: list[str]) -> Table:
    """Return a row for each reference. Several authors or keywords share a cell."""
    import rispy

    # A word processor changes the spaces and the dash after a tag.
    tag = r"^([A-Z][A-Z0-9])\s\s[-\u2013](?:\s|$)"
    text = "\n".join(_filled_lines(text)[0].str.replace(tag, "${1}  - "))
    names = dict.fromkeys(re.findall(r"^([A-Z]\w)  -", text, re.MULTILINE))
    names = {tag: tag for tag in names} | rispy.TAG_KEY_MAPPING
    names |= {"T1": "title", "N2": "abstract"}
    several = {names[tag] for tag in rispy.LIST_TYPE_TAGS}
    # Of a repeated tag that is not declared a list, the library keeps only the first.
    found = rispy.loads(
        re.sub(r"(?m)^(TY  -.*)(\n(?![A-Z]\w  -).*)+", r"\1", text),
        mapping=names,
        list_tags=[tag for tag in names if tag != "TY"],
        delimiter_tags_mapping={},
    )
    if len(found) != len(_RIS_START.findall(text)):
        raise InputError(
            "A reference lacks its last line, 'ER  -'; the file is damaged."
        )
    records = [
        {
            name: ("; " if name in several else " ").join(np.atleast_1d(parts)) or None
            for name, parts in reference.items()
        }
        for reference in found
    ]
    columns = _columns(records, file_size)
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    others = tuple(name for name in columns if name not in _RIS_CONTENT)
    numbers = np.arange(1, len(cells) + 1)
    return Table(cells, numbers, "ris", tuple(notes), partial=True, annotations=others)


def is_lines(text: str) -> bool:
    """Return whether most lines are sentences, with no sign of separated cells."""
    lines = _first_lines(text)

    def is_sentence(line: str) -> bool:
        n_letters = sum(map(str.isalpha, line))
        n_words = len(line.split()) + sum(letter > "\u0e00" for letter in line) // 3
        # A writer puts a space after a comma.
        has_cells = re.search(r"[\t|]|[,;](?!\s|\d{3}\b)", line)
        return n_words > 2 and 2 * n_letters > len(line) and not has_cells

    # Sentences from a template have equally many words.
    have_ends = 2 * sum(line[-1] in ".?!" for line in lines) > len(lines)
    are_sentences = 2 * sum(map(is_sentence, lines)) > len(lines)
    return are_sentences and not is_regular("\n".join(lines), spaces=not have_ends)


def read_lines(text: str, header_row: int | None, notes: list[str]) -> Table:
    """Return a row for each line that is not empty, in the column ``text``."""
    lines, numbers = _filled_lines(text)
    if header_row is None and len(lines) and _TEXT_NAME.fullmatch(lines[0].strip()):
        header_row = int(numbers[0])
    names = lines.filter(numbers == header_row)
    is_data = numbers > (header_row or 0)
    cells = lines.filter(is_data).to_frame(names[0].strip() if len(names) else "text")
    notes.append("Read each line as one text (`format`).")
    partial = len(cells) + len(names) < len(lines)
    return Table(cells, numbers[is_data], "lines", tuple(notes), partial=partial)
