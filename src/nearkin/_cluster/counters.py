"""Find the row counters of a whole table, which in a sample look like measurements."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin._cluster.pieces import Piece
from nearkin._core.types import Array
from nearkin._encoding.guesses import is_counter, is_monotonic
from nearkin._io.cells import unnamed
from nearkin._io.numbers import plain_numbers


class Run(NamedTuple):
    """The whole numbers of a column in one piece, which all differ."""

    n_values: int
    least: float
    most: float
    is_sorted: bool


def _run(cells: pl.Series) -> Run | None:
    values: Array | None = plain_numbers(unnamed(cells), ".")
    if values is None or not len(values := values[np.isfinite(values)]):
        return None
    if (values != np.floor(values)).any() or len(np.unique(values)) < len(values):
        return None
    return Run(len(values), values.min(), values.max(), is_monotonic(values))


def candidates(sample: pl.DataFrame) -> list[str]:
    """Return the columns whose whole numbers all differ in a sample."""
    return [column.name for column in sample if _run(column)]


def runs_of(piece: Piece, names: list[str]) -> list[Run | None]:
    """Return the run of each of these columns in a piece, if it is one."""
    return [_run(piece.cells(name).to_series()) for name in names]


def counts_rows(runs: Sequence[Run | None]) -> bool:
    """Return whether a column with these runs, one for each piece, is a counter."""
    found = [run for run in runs if run]
    if len(found) < len(runs):
        return False
    n_values, least, most, in_order = zip(*found, strict=True)
    return is_counter(sum(n_values), max(most) - min(least), is_sorted=all(in_order))
