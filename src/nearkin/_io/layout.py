"""Find the header and the data in a grid of cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Data, Index, Mask
from nearkin._core.wording import count, listed, quoted
from nearkin._io.headers import (
    GAPS,
    Columns,
    Row,
    filled,
    is_number,
    merged_names,
    n_unnamed,
)

#: Guesses look at so many rows, or in a wide table at those that hold so many cells.
_SAMPLE, _SAMPLE_CELLS = 300, 1_000_000
#: Names, then perhaps questions, units, types or an export's own codes.
_MOST_HEADER_ROWS = 4
_SUMMARY = re.compile(r"(?:grand )?totals?|sum|mean|average|median|sd|std|stdev", re.I)


@dataclass(frozen=True)
class LayoutOptions:
    """The options of :func:`read_table` that overrule what is found here."""

    header_row: int | None = None
    data_rows: tuple[int | None, int | None] | None = None
    #: Whether each column is a sample, so that the header is a row like any other.
    transpose: bool = False


@dataclass(frozen=True, eq=False)
class Layout:
    """The names of the columns, if any, and the positions of the data, from 0."""

    names: list[str] | None
    rows: Index
    #: Whether a row that holds something is neither the header nor data.
    partial: bool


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


def _names_numbers(row: Row, below: Sequence[Row], columns: Columns) -> bool:
    """Return whether a row of numbers is a header, as wavelengths or years are."""
    if len(set(filled(row))) < len(filled(row)) or not below:
        return False
    numeric = columns.numeric
    counts = [row[i] for i in numeric if i < len(row) and is_number(row[i])]
    if columns.tally(row)[1]:  # As in "id, 2021, 2022", unless it is one bad cell.
        whole = all(map(str.isdecimal, counts))
        return _rises(counts, range(len(counts)), least=0 if whole else 5)
    if _rises(row, numeric) and not any(_rises(other, numeric) for other in below[:5]):
        return True
    text = sorted(set(range(len(row))).difference(numeric))
    categories = [i for i in text if len({r[i] for r in below if i < len(r)}) <= 12]
    return (
        len(below) > 30
        and any(row[i].lower() not in GAPS for i in categories)
        and not _recurring(row, below, text)
        and all(row[i].isdecimal() for i in numeric if i < len(row))
        and not all(below[0][i].isdecimal() for i in numeric if i < len(below[0]))
    )


def _guess_top(rows: Sequence[Row], columns: Columns) -> tuple[int | None, int]:
    """Return the header's position, if there is one, and that of the first data row."""
    usual = median(len(filled(row)) for row in rows[len(rows) // 2 :])
    width = Counter(map(len, rows)).most_common(1)[0][0]
    full = [
        i
        for i, row in enumerate(rows)
        if len(filled(row)) > usual / 2 and 2 * len(row) > width
    ] or [0]
    numeric = columns.numeric
    if not numeric:
        odd = list(takewhile(lambda i: columns.misfits(rows[i]) > 1, full[:10]))
        if odd:
            top = max(odd, key=lambda i: len(set(filled(rows[i]))))
            return top, top + 1
        top = max(full[:10], key=lambda i: len(set(filled(rows[i]))))
        top = next(i for i in full if len(filled(rows[i])) >= len(filled(rows[top])))
        places = range(len(rows[top]))
        repeats = _recurring(rows[top], rows[top + 1 :], places)
        return (None, full[0]) if 2 * repeats > len(places) else (top, top + 1)

    def is_data(row: Row) -> bool:
        numbers, words = columns.tally(row)
        return numbers > words

    first = next((i for i in full if is_data(rows[i])), len(rows))
    above = [
        i
        for i in full
        if i < first and (columns.tally(rows[i])[1] or columns.misfits(rows[i]) > 1)
    ]
    # In a narrow table, export details such as "Rows, 344" look like data.
    later = [
        i
        for i in full[:20]
        if columns.tally(rows[i]) == (0, len(numeric))
        and len(set(filled(rows[i]))) >= max(usual, 3)
        and all(len(filled(row)) < len(filled(rows[i])) for row in rows[:i])
    ]
    if above or later:
        top = max(above + later, key=lambda i: len(set(filled(rows[i]))))
        return top, top + 1
    if first < len(rows) and _names_numbers(rows[first], rows[first + 1 :], columns):
        return first, first + 1
    while first and len(rows[first - 1]) == width and len(filled(rows[first - 1])) > 1:
        first -= 1
    return None, first


def _is_more_header(row: Row, names: Row, columns: Columns, *, is_second: bool) -> bool:
    """Return whether a row below the `names` describes the columns too."""
    cells = filled(row)
    if set(cells) == {"-"} or all(re.fullmatch(":?--+:?", cell) for cell in cells):
        return True
    numbers, words = columns.tally(row)
    if not numbers and words > 1 and is_second:  # Units, such as "-" or "none".
        return True
    misfits = columns.misfits(row)
    # One odd cell may be data, unless it stands alone or the names are incomplete.
    alone = len(cells) == 1 and (words == 1 or not is_second)
    return misfits > 1 or (misfits == 1 and (alone or n_unnamed(names) > 1))


def _better_names(names: Row, upper: Row, lower: Row) -> Row:
    """Return the names of two rows together, if they tell more columns apart."""
    both = merged_names(upper, lower)
    return both if n_unnamed(both) < n_unnamed(names) else names


def _footer_start(rows: Sequence[Row], positions: Index, width: int) -> int:
    """Return how many of the last `rows` are still data."""
    end = len(rows)
    for i in range(len(rows) - 1, 0, -1):
        cells = filled(rows[i])
        remark = len(cells) == 1 and width > 2 and not is_number(cells[0])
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


@dataclass(frozen=True, eq=False)
class _Grid:
    """Records that each hold one row's cells, joined by `separator`."""

    records: pl.Series
    separator: str
    notes: list[str]

    def cells(self, positions: Data) -> list[Row]:
        rows = self.records.gather(positions).to_list()
        return [[cell.strip() for cell in row.split(self.separator)] for row in rows]

    def sample(self, positions: Index) -> list[Row]:
        first = self.records.gather(positions[:_SAMPLE])
        sizes = first.str.count_matches(self.separator, literal=True).cum_sum()
        return self.cells(positions[: max(1, int((sizes < _SAMPLE_CELLS).sum()))])

    def skip(self, positions: Index, what: str) -> None:
        if len(positions):
            shown = quoted(" ".join(filled(self.cells(positions[:1])[0])))
            self.notes.append(
                f"Skipped row {listed(positions + 1, quote=False)} as {what}: {shown} "
                "(`header_row`, `data_rows`)."
            )


def _find_header(
    grid: _Grid, used: Index, options: LayoutOptions
) -> tuple[int | None, Row | None, Index]:
    """Return the header's position and names, if any, and the rows below."""
    if options.header_row == 0:
        return None, None, used
    if options.header_row is not None:
        if (header := options.header_row - 1) not in used:
            raise InputError(f"`header_row` is {header + 1}, but that row is empty.")
        return header, grid.cells([header])[0], used[used > header]
    rows = grid.sample(used)
    top, start = _guess_top(rows, Columns.of(rows))
    skips_titles = (options.data_rows or (None,))[0] is None
    if top is None:
        grid.skip(used[: start * skips_titles], "a title")
        grid.notes.append(
            "Found no header row, so the columns are named column_1, column_2 and so "
            "on (`header_row`)."
        )
        return None, None, used[start * skips_titles :]
    names, upper = rows[top], rows[top - 1]
    if 2 * sum(map(is_number, names)) > len(names):
        grid.notes.append(
            f"Took the numbers in row {used[top] + 1} for names (`header_row`)."
        )
    # A title fills one cell, and a detail such as "Rows, 344" the first two.
    if top and used[top - 1] == used[top] - 1 and len(upper) == len(names):
        heads_columns = len(filled(upper)) > 1 and any(upper[2:])
        names = _better_names(names, upper, names) if heads_columns else names
    if names is not rows[top]:
        grid.notes.append(
            f"Named the columns after rows {used[top]} and {used[top] + 1} "
            "(`header_row`)."
        )
    grid.skip(used[: (top - (names is not rows[top])) * skips_titles], "a title")
    return int(used[top]), names, used[top + 1 :]


def _skip_more_header(grid: _Grid, used: Index, names: Row) -> tuple[Row, Index]:
    """Return the names with what rows below add to them, and the rows after those."""
    rows, end = grid.sample(used), 0
    columns = Columns.of(rows)
    while end < min(_MOST_HEADER_ROWS - 1, len(rows) - 2) and _is_more_header(
        rows[end], names, columns, is_second=not end
    ):
        end += 1
    grid.skip(used[:end], "units or more of the header")
    # Repeated names above units are numbered; it is blank ones that need the row.
    if end and len(rows[0]) == len(names) and "" in names[1:]:
        names = _better_names(names, names, rows[0])
    return names, used[end:]


def _transposed_rows(grid: _Grid, used: Index, options: LayoutOptions) -> Index:
    """Return the rows from the first full one, since any may be a column's words."""
    if options.header_row:
        return used[used >= options.header_row - 1]
    sizes = [len(filled(row)) for row in grid.sample(used)]
    start = next(
        i for i, size in enumerate(sizes) if 2 * size > max(sizes) or not any(sizes)
    )
    grid.skip(used[:start], "a title")
    return used[start:]


def find_layout(
    records: pl.Series,
    separator: str,
    blank: Mask,
    options: LayoutOptions,
    notes: list[str],
) -> Layout:
    """Return the names and where the data rows are, and note what is skipped.

    Each record holds one row's cells, joined by `separator`.
    """
    grid, used = _Grid(records, separator, notes), np.flatnonzero(~blank)
    if not (n_used := len(used)):
        raise InputError("The file is empty.")
    first, last = options.data_rows or (None, None)
    if options.transpose:
        header, names, used = None, None, _transposed_rows(grid, used, options)
    else:
        header, names, used = _find_header(grid, used, options)
    wanted = (used >= (first or 1) - 1) & (used < (last or len(records)))
    wanted[:1] |= options.transpose and options.header_row != 0
    used = used[wanted]

    if names is not None and first is None and len(used) > 2:
        longer, used = _skip_more_header(grid, used, names)
        names = names if options.header_row else longer
        repeated = (records.gather(used) == records[header or 0]).to_numpy()
        grid.skip(used[repeated], "a repeat of the header")
        used = used[~repeated]
    if last is None and len(used) > 2 and not options.transpose:
        tail = used[-20:]
        rows = grid.cells(tail)
        end = _footer_start(rows, tail, max(map(len, rows)))
        grid.skip(tail[end:], "a footer")
        used = used[: len(used) - len(tail) + end]
    if not len(used):
        raise InputError("The table has no data rows.")
    if n_empty := int(used[-1] - used[0] + 1 - (~blank[used[0] : used[-1] + 1]).sum()):
        notes.append(f"Skipped {count(n_empty, 'empty row')}.")
    if header is not None and names == grid.cells([header])[0]:
        names = records[header].split(separator)  # With their spaces, as typed.
    partial = len(used) + (header is not None) < n_used
    return Layout(None if names is None else list(names), used, partial)
