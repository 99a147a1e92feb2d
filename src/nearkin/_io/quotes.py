"""Split text that has quotes, some of which may be plain characters."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

from nearkin._core.errors import InputError
from nearkin._io.headers import Columns

#: How much of a file's start is searched for signs of its dialect.
SAMPLE = 2**20


def csv_rows(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    """Yield the cells of each row; a `separator` of " " stands for runs of spaces."""
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # A space after the separator hides an opening quote, unless it is skipped.
    padded = separator == " " or f'{separator} "' in text[:SAMPLE]
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=padded, strict=strict
    )


def _cells_of_line(line: str, separator: str) -> list[str]:
    if '"' in line and not line.count('"') % 2:
        try:
            return next(csv_rows(line, separator, strict=True))
        except csv.Error:
            pass
    return line.split(separator)


def _line_by_line(
    text: str, separator: str, joint: str, *, is_valid: bool
) -> list[str] | None:
    """Return each line as a row, if those that stray quotes would join are whole rows.

    A cell that really has a line break leaves lines that are too short, or that have
    words where the others have numbers. One column of text gives neither sign, so there
    the quotes count if the text `is_valid` with them.
    """
    lines = [line.rstrip("\r\n") for line in io.StringIO(text, newline="")]
    odd = [i for i, line in enumerate(lines) if line.count('"') % 2]
    # Only text with tabs is commonly written with no regard for quotes.
    if separator == " " or len(odd) < (1 if separator == "\t" else 2):
        return None
    unsure = set(odd)
    others = [
        _cells_of_line(line, separator)
        for i, line in enumerate(lines[:300])
        if line and i not in unsure
    ]
    if not others:
        return None
    width = Counter(map(len, others)).most_common(1)[0][0]
    columns = Columns.of(others)
    if is_valid and width == 1 and not columns.numeric:
        return None
    if not columns.numeric and separator != "\t" and odd[-1] - odd[0] < 2:
        return None
    for i in range(odd[0], odd[-1] + 1):
        cells = _cells_of_line(lines[i], separator)
        if lines[i] and (
            len(cells) != width or (i in unsure and i and columns.tally(cells)[1])
        ):
            return None
    return [joint.join(_cells_of_line(line, separator)) for line in lines]


def unquoted(text: str, separator: str, joint: str, notes: list[str]) -> list[str]:
    """Return the rows of text that has quotes, with their cells joined by `joint`."""
    records: list[str] = []
    problem = None
    try:
        records.extend(map(joint.join, csv_rows(text, separator, strict=True)))
    except csv.Error as error:
        problem = InputError(
            f"Row {len(records) + 1:,} has a quote that is not closed, or a cell of "
            f"over {csv.field_size_limit():,} characters ({error})."
        )
        # Text after a closing quote is harmless, unless the quotes span rows.
        try:
            records = list(map(joint.join, csv_rows(text, separator)))
        except csv.Error:
            records = ["\n"]
    if not any("\n" in record or "\r" in record for record in records):
        return records
    lines = _line_by_line(text, separator, joint, is_valid=problem is None)
    if lines is not None:
        notes.append("Quotes that would join whole rows are read as plain characters.")
        return lines
    if problem:
        raise problem
    return records
