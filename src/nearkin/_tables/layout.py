"""Find the header and the data in a grid of cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index, Mask
from nearkin._core.wording import count, listed, quoted
from nearkin._tables.cells import MISSING, PLACEHOLDERS

Row = Sequence[str]

_SAMPLE = 300
_GAPS = frozenset(("", *MISSING, *PLACEHOLDERS))
_NUMBER = re.compile(
    r"[<>~(]?[-+\u2212]?[$\u20ac\u00a3]?[.,]?\d[\d.,' :/-]*(?:[eE][-+]?\d+)? ?[%)]?"
)
_SUMMARY = re.compile(r"(?:grand )?totals?|sum|mean|average|median|sd|std|stdev", re.I)


@dataclass(frozen=True)
class LayoutOptions:
    """The options of :func:`read_table` that overrule what is found here."""

    header_row: int | None = None
    data_rows: tuple[int | None, int | None] | None = None


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions in the grid, counting from 0."""

    header: int | None
    rows: Index
    #: Whether a row that holds something is neither the header nor data.
    partial: bool


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def _number_columns(rows: Sequence[Row]) -> list[int]:
    """Return the columns that hold numbers in the later rows, which are surely data."""
    numbers: Counter[int] = Counter()
    filled: Counter[int] = Counter()
    for row in rows[len(rows) // 2 :][:30]:
        for column, cell in enumerate(row):
            if cell.lower() not in _GAPS:
                filled[column] += 1
                numbers[column] += _is_number(cell)
    return sorted(column for column in filled if numbers[column] > 0.7 * filled[column])


def _tally(row: Row, columns: Sequence[int]) -> tuple[int, int]:
    """Count the numbers and the words that `row` has in `columns`."""
    cells = [row[i] for i in columns if i < len(row) and row[i].lower() not in _GAPS]
    numbers = sum(map(_is_number, cells))
    return numbers, len(cells) - numbers


def _rises(row: Row, columns: Sequence[int], least: int = 5) -> bool:
    """Return whether at least `least` steps along `row` all go the same way."""
    cells = [row[i] for i in columns if i < len(row) and row[i]]
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    steps = [b - a for a, b in pairwise(values)]
    if steps and values[0] == 0 and set(steps) == {1}:  # as pandas numbers columns
        return True
    return len(steps) >= least and (
        all(s > 0 for s in steps) or all(s < 0 for s in steps)
    )


def _recurring(row: Row, below: Sequence[Row], columns: Sequence[int]) -> int:
    """Count the cells of `row` that their own column holds again."""
    others = [other for other in below if other != row]
    return sum(
        any(i < len(other) and other[i] == row[i] for other in others)
        for i in columns
        if i < len(row) and row[i]
    )


def _names_numbers(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Return whether a row of numbers is a header, as wavelengths or years are."""
    if len(set(_filled(row))) < len(_filled(row)) or not below:
        return False
    counts = [row[i] for i in numeric if i < len(row) and _is_number(row[i])]
    if _tally(row, numeric)[1]:  # As in "id, 2021, 2022", unless it is one bad cell.
        whole = all(map(str.isdecimal, counts))
        return _rises(counts, range(len(counts)), least=0 if whole else 5)
    if _rises(row, numeric) and not any(_rises(other, numeric) for other in below[:5]):
        return True
    text = sorted(set(range(len(row))).difference(numeric))
    categories = [i for i in text if len({r[i] for r in below if i < len(r)}) <= 12]
    return (
        len(below) > 30
        and any(row[i].lower() not in _GAPS for i in categories)
        and not _recurring(row, below, text)
        and all(row[i].isdecimal() for i in numeric if i < len(row))
        and not all(below[0][i].isdecimal() for i in numeric if i < len(below[0]))
    )


def _guess_top(rows: Sequence[Row], numeric: Sequence[int]) -> tuple[int | None, int]:
    """Return the header's position, if there is one, and that of the first data row."""
    usual = median(len(_filled(row)) for row in rows[len(rows) // 2 :])
    width = Counter(map(len, rows)).most_common(1)[0][0]
    full = [
        i
        for i, row in enumerate(rows)
        if len(_filled(row)) > usual / 2 and 2 * len(row) > width
    ] or [0]
    if not numeric:
        top = max(full[:10], key=lambda i: len(set(_filled(rows[i]))))
        top = next(i for i in full if len(_filled(rows[i])) >= len(_filled(rows[top])))
        columns = range(len(rows[top]))
        repeats = _recurring(rows[top], rows[top + 1 :], columns)
        return (None, full[0]) if 2 * repeats > len(columns) else (top, top + 1)

    def is_data(row: Row) -> bool:
        numbers, words = _tally(row, numeric)
        return numbers > words

    first = next((i for i in full if is_data(rows[i])), len(rows))
    above = [i for i in full if i < first and _tally(rows[i], numeric)[1]]
    # In a narrow table, export details such as "Rows, 344" look like data.
    later = [
        i
        for i in full[:20]
        if _tally(rows[i], numeric) == (0, len(numeric))
        and len(set(_filled(rows[i]))) >= max(usual, 3)
        and all(len(_filled(row)) < len(_filled(rows[i])) for row in rows[:i])
    ]
    if above or later:
        top = max(above + later, key=lambda i: len(set(_filled(rows[i]))))
        return top, top + 1
    if first < len(rows) and _names_numbers(rows[first], rows[first + 1 :], numeric):
        return first, first + 1
    while first and len(rows[first - 1]) == width and len(_filled(rows[first - 1])) > 1:
        first -= 1
    return None, first


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    numbers, words = _tally(row, numeric)
    others = len(_filled(row)) - words
    if set(_filled(row)) == {"-"} or all(
        re.fullmatch(":?--+:?", c) for c in _filled(row)
    ):
        return True
    return not numbers and words > 0 and (words > 1 or not others)


def _footer_start(rows: Sequence[Row], positions: Index, width: int) -> int:
    """Return how many of the last `rows` are still data."""
    end = len(rows)
    for i in range(len(rows) - 1, 0, -1):
        cells = _filled(rows[i])
        remark = len(cells) == 1 and width > 2 and not _is_number(cells[0])
        summary = _SUMMARY.fullmatch(cells[0].rstrip(":")) and not any(
            cells[0] in row for row in rows[:i]
        )
        if not (remark or summary):
            break
        apart = positions[i] - positions[i - 1] > 1 and " " in cells[0]
        if summary or apart or cells[0].startswith(("#", "```")):
            end = i
    return end


def blank_rows(records: pl.Series, separator: str) -> Mask:
    """Return which records hold nothing but separators and white space."""
    return ~records.str.contains(
        rf"[^\s\x00\x1c-\x1f\x{{{ord(separator):x}}}]"
    ).to_numpy()


def find_layout(
    records: pl.Series,
    separator: str,
    blank: Mask,
    options: LayoutOptions,
    notes: list[str],
) -> Layout:
    """Return where the header and the data rows are, and note what is skipped.

    Each record holds one row's cells, joined by `separator`.
    """

    def cells(positions: Index) -> list[Row]:
        rows = records.gather(positions).to_list()
        return [[cell.strip() for cell in row.split(separator)] for row in rows]

    def skip(positions: Index, what: str) -> None:
        if len(positions):
            shown = quoted(" ".join(_filled(cells(positions[:1])[0])))
            notes.append(
                f"Skipped row {listed(positions + 1, quote=False)} as {what}: {shown} "
                "(`header_row`, `data_rows`)."
            )

    used = np.flatnonzero(~blank)
    if not len(used):
        raise InputError("The file is empty.")
    first, last = options.data_rows or (None, None)
    if options.header_row is None:
        rows = cells(used[:_SAMPLE])
        top, start = _guess_top(rows, _number_columns(rows))
        header = None if top is None else int(used[top])
        if top is not None and 2 * sum(map(_is_number, rows[top])) > len(rows[top]):
            notes.append(
                f"Took the numbers in row {used[top] + 1} for names (`header_row`)."
            )
        if first is None:
            skip(used[: start if top is None else top], "a title")
            used = used[start:]
        if header is None:
            notes.append(
                "Found no header row, so the columns are named column_1, column_2 and "
                "so on (`header_row`)."
            )
    else:
        header = options.header_row - 1 if options.header_row else None
        if header is not None and header not in used:
            raise InputError(f"`header_row` is {header + 1}, but that row is empty.")
    if header is not None:
        used = used[used > header]
    used = used[(used >= (first or 1) - 1) & (used < (last or len(records)))]

    if header is not None and first is None and len(used) > 2:
        rows = cells(used[:40])
        if _is_units(rows[0], _number_columns(rows)):
            skip(used[:1], "units")
            used = used[1:]
        repeated = (records.gather(used) == records[header]).to_numpy()
        skip(used[repeated], "a repeat of the header")
        used = used[~repeated]
    if last is None and len(used) > 2:
        tail = used[-20:]
        rows = cells(tail)
        end = _footer_start(rows, tail, max(map(len, rows)))
        skip(tail[end:], "a footer")
        used = used[: len(used) - len(tail) + end]
    if not len(used):
        raise InputError("The table has no data rows.")
    if n_empty := int(used[-1] - used[0] + 1 - (~blank[used[0] : used[-1] + 1]).sum()):
        notes.append(f"Skipped {count(n_empty, 'empty row')}.")
    return Layout(header, used, len(used) + (header is not None) < int((~blank).sum()))
