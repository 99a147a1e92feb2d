"""Tell the rows of a header from data, and make one name for each column of them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nearkin._io.cells import MISSING, PLACEHOLDERS

Row = Sequence[str]

GAPS = frozenset(("", *MISSING, *PLACEHOLDERS))
_NUMBER = re.compile(
    r"[<>~(]?[-+\u2212]?[$\u20ac\u00a3]?[.,]?\d[\d.,' :/-]*(?:[eE][-+]?\d+)? ?[%)]?"
)
#: A column holds categories if it has so many cells, of which at most this share
#: occurs only once. That share is also the chance that one more cell is a new value.
_LEAST_CELLS, _NEW_SHARE = 6, 0.05


def filled(row: Row) -> list[str]:
    """Return the cells that are not empty."""
    return [cell for cell in row if cell]


def is_number(cell: str) -> bool:
    """Return whether `cell` looks like a number or a date, however it is written."""
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell[:100])) is not None


@dataclass(frozen=True)
class Columns:
    """What the columns of some rows usually hold."""

    #: The positions of those with numbers in the later rows, which are surely data.
    numeric: list[int]
    values: dict[int, Counter[str]]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """Describe the columns of the first rows of a table."""
        numbers: Counter[int] = Counter()
        used: Counter[int] = Counter()
        for row in rows[len(rows) // 2 :][:30]:
            for column, cell in enumerate(row):
                if cell.lower() not in GAPS:
                    used[column] += 1
                    numbers[column] += is_number(cell)
        numeric = {column for column in used if numbers[column] > 0.7 * used[column]}
        values: dict[int, Counter[str]] = defaultdict(Counter)
        for row in rows:
            for column, cell in enumerate(row):
                if column not in numeric and cell.lower() not in GAPS:
                    values[column][cell] += 1
        return cls(sorted(numeric), values)

    def tally(self, row: Row) -> tuple[int, int]:
        """Count the numbers and the words that `row` has in the numeric columns."""
        cells = [row[i] for i in self.numeric if i < len(row)]
        cells = [cell for cell in cells if cell.lower() not in GAPS]
        numbers = sum(map(is_number, cells))
        return numbers, len(cells) - numbers

    def misfits(self, row: Row) -> int:
        """Count the cells of `row` that are unlike their column; 0 if any is like it.

        `row` is one of those that were described.
        """
        numbers, misfits = self.tally(row)
        for column, values in self.values.items():
            cell = row[column] if column < len(row) else ""
            recurring = sum(size > 1 for size in values.values())
            if values[cell] > 1 and recurring > 1:  # A tick repeats its option's name.
                return 0
            if values[cell] == 1:
                # Three of the values that occur once may be the header's own.
                once = len(values) - recurring
                size = values.total() - once
                misfits += size >= _LEAST_CELLS and once <= max(3, _NEW_SHARE * size)
        return 0 if numbers else misfits


def n_unnamed(names: Row) -> int:
    """Count the columns that have no name, or that of another."""
    return len(names) - len(set(filled(names)))


def merged_names(upper: Row, lower: Row) -> list[str]:
    """Return the names that two header rows give together.

    An upper cell heads the columns up to the next one. Over one column it is the name.
    Over several, each has its lower cell, after the upper one unless that is unique.
    """
    width = max(len(upper), len(lower))
    upper, lower = ([*row, *[""] * (width - len(row))] for row in (upper, lower))
    heads: list[str] = []
    for cell, below in zip(upper, lower, strict=True):
        heads.append(cell or (heads[-1] if heads and below else ""))
    spans, repeats = Counter(heads), Counter(lower)
    return [
        head
        if head and (spans[head] == 1 or not below)
        else below
        if repeats[below] == 1
        else f"{head} {below}".strip()
        for head, below in zip(heads, lower, strict=True)
    ]
