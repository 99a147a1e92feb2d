"""The numbers and cells that each part of the page shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.types import Array, Index, Mask
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._report.embedding import choose_points, embed
from nearkin._report.importance import column_shares
from nearkin._report.run import Run
from nearkin._tables.cells import as_text, unnamed

MAX_REGIONS, BARS_A_REGION = 12, 5
MAX_CASES, NEIGHBORS_A_CASE, CELLS_A_ROW = 8, 3, 5


@dataclass(frozen=True)
class Bar:
    """A column's share of the distance, and its usual value inside and outside."""

    column: str
    share: float
    inside: str
    outside: str


@dataclass(frozen=True)
class Line:
    """A row as the page shows it; `distance` is from the row under discussion."""

    number: int
    code: int
    cells: list[str]
    distance: float | None = None


@dataclass(frozen=True)
class Case:
    """A doubtful row, and the labelled rows that are nearest to it."""

    line: Line
    confidence: float
    neighbors: list[Line]


def cells_of(run: Run, column: str, rows: Any) -> list[str]:
    """Return some cells as they were typed."""
    if column not in run.table.cells.columns:  # It is one place of a vector.
        place = run.encoded.sources.tolist().index(column)
        return [f"{value:.4g}" for value in run.encoded.X[rows, place]]
    return (
        as_text(unnamed(run.table.cells[column]).gather(rows)).fill_null("").to_list()
    )


def _usual(run: Run, name: str, rows: Index) -> str:
    """Return a value that stands for some rows' cells of one column."""
    column = next(column for column in run.encoded.columns if column.name == name)
    block = run.encoded.X[np.ix_(rows, run.encoded.sources == name)]
    if name not in run.table.cells.columns:  # It is one place of a vector.
        return column.usual(pl.Series(block[:, 0]), block)
    return column.usual(unnamed(run.table.cells[name]).gather(rows), block)


def regions(run: Run) -> dict[int, list[Bar]]:
    """Return the columns that matter most around each of the largest classes."""
    rng = np.random.default_rng(run.seed)
    names, sources = np.unique(run.encoded.sources, return_inverse=True)
    measured = np.flatnonzero(~run.encoded.blank)
    X, codes = (
        (run.encoded.X[measured], run.result.codes[measured])
        if run.encoded.blank.any()
        else (run.encoded.X, run.result.codes)
    )
    found = {}
    for code in np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MAX_REGIONS]):
        members: Mask = codes == code
        shares = column_shares(run.model.metric_, X, sources, members, rng)
        found[int(code)] = [
            Bar(
                names[i],
                float(shares[i]),
                *(_usual(run, names[i], measured[m]) for m in (members, ~members)),
            )
            for i in np.argsort(-shares)[:BARS_A_REGION]
            if shares[i] >= 0.005
        ]
    return {code: bars for code, bars in found.items() if bars}


def shown_columns(run: Run, bars: dict[int, list[Bar]]) -> list[str]:
    """Return an identifier, if the table has one, and the columns that matter most."""
    totals = dict.fromkeys(run.encoded.sources, 0.0)
    for region in bars.values():
        for bar in region:
            totals[bar.column] += bar.share
    identifiers = [k for k, kind in run.encoder.kinds_.items() if kind == "identifier"]
    identifiers = [name for name in identifiers if name in run.table.cells.columns]
    return (
        identifiers[:1]
        + sorted(totals, key=totals.__getitem__, reverse=True)[:CELLS_A_ROW]
    )


def least_certain(run: Run) -> Index:
    """Return the predicted rows with the least confidence, apart from empty ones."""
    rows = np.flatnonzero(~run.result.given & ~run.encoded.blank)
    return rows[np.argsort(run.result.confidence[rows], kind="stable")[:MAX_CASES]]


def cases(run: Run, rows: Index, confidence: Array, columns: list[str]) -> list[Case]:
    """Return each of `rows` with its nearest other labelled rows."""
    if not len(rows):
        return []

    def line(row: int, distance: float | None = None) -> Line:
        cells = [cells_of(run, column, [row])[0] for column in columns]
        return Line(
            int(run.table.row_numbers[row]), int(run.result.codes[row]), cells, distance
        )

    labeled = np.flatnonzero(run.result.given)
    index = NeighborIndex(run.model.metric_).fit(run.encoded.X[labeled])
    count = min(NEIGHBORS_A_CASE + 1, len(labeled))
    distances, found = index.kneighbors(run.encoded.X[rows], n_neighbors=count)
    result = []
    for row, sure, near, far in zip(
        rows, confidence, labeled[found], distances, strict=True
    ):
        others = [line(i, d) for i, d in zip(near, far, strict=True) if i != row]
        result.append(Case(line(row), float(sure), others[:NEIGHBORS_A_CASE]))
    return result


def points(run: Run, wanted: Index) -> tuple[Index, Array]:
    """Return the rows on the map and their places, with labelled rows last."""
    rows = choose_points(
        run.result.codes, run.result.given, wanted, np.random.default_rng(run.seed)
    )
    rows = rows[np.argsort(run.result.given[rows], kind="stable")]
    return rows, embed(run.model.metric_, run.encoded.X[rows], run.seed)


def captions(codes: Index, places: Array) -> dict[int, Array]:
    """Return where each class's name goes: at the most central of its points."""
    found = {}
    for code in np.unique(codes):
        own = places[codes == code]
        apart = np.linalg.norm(own[:, None] - own, axis=2)
        found[int(code)] = own[apart.sum(axis=1).argmin()]
    return found
