"""What every kind of column offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Mask
from nearkin._core.wording import count, listed, quoted
from nearkin._encoding.parse import ColumnReader
from nearkin._io.cells import as_text


class Block(NamedTuple):
    """Numbers of a column that keep their relative sizes, as an embedding's do."""

    #: What its features are called.
    name: str
    width: int
    #: What it counts for before there is any evidence.
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """The fitted encoding of one column, which applies to any chunk of rows.

    Its methods add what the user should know to ``cells.notes`` and ``cells.warnings``.
    """

    #: A row that lacks most of its measurements is blank, whatever else it has.
    is_measurement: ClassVar[bool] = False

    name: str

    @classmethod
    @abstractmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Return the name of the column's kind, or None to ask the next class.

        The answer need not be the class's own kind: whole numbers may be identifiers.
        """

    @classmethod
    @abstractmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self | None:
        """Return the encoding, or None if no two cells have anything in common."""

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The blocks that `encode` returns side by side, if it returns such."""
        return ()

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        names = [f"{b.name}{i + 1}" for b in self.blocks for i in range(b.width)]
        return [f"{self.name}:{name}" for name in names] or [self.name]

    @abstractmethod
    def encode(self, cells: ColumnReader) -> Array:
        """Return a block of numbers with a row for each cell, and NaN for gaps."""

    def n_known(self, block: Array) -> Array:
        """Count for each row of an encoded `block` the numbers that its cell gave."""
        return (~np.isnan(block)).sum(axis=1, dtype=float)

    def compare(self, cells: ColumnReader) -> None:  # noqa: B027
        """Warn if new cells are unlike those of the fit."""

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """Say how the `members` differ from the other rows, as in "3.1 vs 1.4".

        `block` is the encoded `cells`. An empty text means that there is little to say.
        """
        return ""


def readable(cells: ColumnReader, values: Array, noun: str) -> Array:
    """Return `values` as a block, with NaN for what could not be read, and say so."""
    if (bad := cells.unreadable(values)).any():
        examples = listed(
            as_text(cells.series).filter(bad).unique(maintain_order=True), 3
        )
        if bad.sum() > max(1, np.isfinite(values).sum()):
            raise InputError(
                f"Column {quoted(cells.name)} should hold {noun}s, but most of its "
                f"cells are not: {examples}."
            )
        cells.warnings.append(
            f"Column {quoted(cells.name)} has {count(int(bad.sum()), 'cell')} with no "
            f"{noun} in it, read as missing: {examples}."
        )
        values = np.where(bad, np.nan, values)
    return values[:, None]


def median_row(block: Array) -> int:
    """Return the position of the row whose first number is the median."""
    return int(np.argsort(block[:, 0])[len(block) // 2])


def share_contrast(names: Sequence[str], indicators: Array, members: Mask) -> str:
    """Name the indicator that the `members` have most in excess of the other rows."""
    inside, outside = (
        indicators[members].mean(axis=0),
        indicators[~members].mean(axis=0),
    )
    best = int(np.argmax(inside - outside))
    shares = f"{inside[best]:.0%}", f"{outside[best]:.0%}"
    if inside[best] < outside[best] or shares[0] == shares[1]:
        return ""
    return f"{names[best]} in {shares[0]} vs {shares[1]}"
