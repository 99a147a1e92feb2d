"""The numbers and cells that each part of the page shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.types import Array, Index, Mask
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._io.cells import as_text, unnamed
from nearkin._report.embedding import choose_points, embed
from nearkin._report.importance import column_shares
from nearkin._report.run import Run

MAX_REGIONS, MAX_REGIONS_OF_ONE_COLUMN, BARS_A_REGION = 12, 100, 5
MAX_CASES, NEIGHBORS_A_CASE, CELLS_A_ROW = 8, 3, 5
_GALLERY_CLASSES, _PICTURES_A_CLASS = 30, 10
#: A cell of more characters than this is wrapped.
_SHORT_CELL = 24
#: A class is compared with the others on at most so many rows from each side.
_COMPARED_ROWS = 1000
#: A column with less of the distance than this gets no bar.
_LEAST_SHARE = 0.005
#: A character of a name on the map is about this wide, and a line this high, as shares
#: of the map. Names are cut to so many characters there.
_LETTER_WIDTH, _LINE_HEIGHT, CAPTION_LENGTH = 0.014, 0.06, 24


@dataclass(frozen=True)
class Bar:
    """A column's share of the distance, and how it differs inside the class."""

    column: str
    share: float
    contrast: str


@dataclass(frozen=True)
class Line:
    """A row as the page shows it; `distance` is from the row under discussion."""

    number: int
    #: The positions of its class or its tags.
    codes: list[int]
    cells: list[str]
    #: The address of its thumbnail.
    picture: str | None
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
        return [f"{value:.4g}" for value in run.encoded.plain[rows, place]]
    return (
        as_text(unnamed(run.table.cells[column]).gather(rows)).fill_null("").to_list()
    )


def _contrast(run: Run, name: str, rows: Index, members: Mask) -> str:
    """Say how the `members` among `rows` differ from the others in one column."""
    column = next(column for column in run.encoded.columns if column.name == name)
    block = run.encoded.plain[np.ix_(rows, run.encoded.sources == name)]
    if name not in run.table.cells.columns:  # It is one place of a vector.
        return column.contrast(pl.Series(block[:, 0]), block, members)
    return column.contrast(unnamed(run.table.cells[name]).gather(rows), block, members)


def regions(run: Run) -> dict[int, list[Bar]]:
    """Return the columns that matter most around each of the largest classes."""
    rng = np.random.default_rng(run.seed)
    names, sources = np.unique(run.encoded.sources, return_inverse=True)
    measured = np.flatnonzero(~run.encoded.blank)
    sizes = run.result.sizes(measured)
    # With one column there are no shares to measure, and a class takes one line.
    most = MAX_REGIONS if len(names) > 1 else MAX_REGIONS_OF_ONE_COLUMN
    found = {}
    for code in np.sort(np.argsort(-sizes, kind="stable")[:most]):
        is_member = run.result.has(code)[measured]
        if is_member.all() or not is_member.any():
            continue
        inside, outside = (
            rng.permutation(measured[side])[:_COMPARED_ROWS]
            for side in (is_member, ~is_member)
        )
        rows = np.concatenate([inside, outside])
        members, shares = np.arange(len(rows)) < len(inside), np.ones(1)
        if len(names) > 1:
            X = run.encoded.X[rows]
            shares = column_shares(run.model.metric_, X, sources, members, rng)
        found[int(code)] = [
            Bar(names[i], float(shares[i]), _contrast(run, names[i], rows, members))
            for i in np.argsort(-shares)[:BARS_A_REGION]
            if shares[i] >= _LEAST_SHARE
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
            int(run.table.row_numbers[row]),
            run.result.codes_in(row),
            cells,
            run.thumbnail(row),
            distance,
        )

    labeled = np.flatnonzero(run.result.given)
    if not len(labeled):
        return [
            Case(line(r), float(c), []) for r, c in zip(rows, confidence, strict=True)
        ]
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


def gallery(run: Run) -> dict[int, list[tuple[int, str]]]:
    """Return the positions and thumbnails of a few pictures of the largest classes.

    They are predicted ones, evenly from the surest to the least sure.
    """
    if "image" not in run.encoder.kinds_.values():
        return {}
    result, found = run.result, {}
    sizes = result.sizes(np.arange(len(result.codes)))
    for code in np.sort(np.argsort(-sizes, kind="stable")[:_GALLERY_CLASSES]).tolist():
        rows = np.flatnonzero(result.has(code) & ~run.encoded.blank)
        if not result.given[rows].all():
            rows = rows[~result.given[rows]]
        rows = rows[np.argsort(-result.confidence[rows], kind="stable")]
        places = np.linspace(0, len(rows) - 1, min(len(rows), _PICTURES_A_CLASS))
        shown = [(row, run.thumbnail(row)) for row in rows[places.round().astype(int)]]
        found[code] = [(row, address) for row, address in shown if address]
    return {code: shown for code, shown in found.items() if shown}


def long_columns(columns: list[str], shown: list[Case]) -> set[str]:
    """Return the columns whose cells need several lines."""
    lines = [line for case in shown for line in (case.line, *case.neighbors)]
    return {
        name
        for place, name in enumerate(columns)
        if any(len(line.cells[place]) > _SHORT_CELL for line in lines)
    }


def points(run: Run, wanted: Index) -> tuple[Index, Array]:
    """Return the rows on the map and their places, with labelled rows last."""
    rows = choose_points(
        run.result.codes, run.result.given, wanted, np.random.default_rng(run.seed)
    )
    rows = rows[np.argsort(run.result.given[rows], kind="stable")]
    return rows, embed(run.model.metric_, run.encoded.X[rows], run.seed)


def captions(codes: Index, places: Array, names: list[str]) -> dict[int, Array]:
    """Return where each class's name goes: at the most central of its points.

    A name that would cover that of a larger class is left out.
    """
    found: dict[int, Array] = {}
    widths = [_LETTER_WIDTH * min(len(name), CAPTION_LENGTH) for name in names]
    sizes = np.bincount(codes[codes >= 0])
    for code in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
        own = places[codes == code]
        x, y = own[np.linalg.norm(own[:, None] - own, axis=2).sum(axis=1).argmin()]
        x = np.clip(x, widths[code] / 2, 1 - widths[code] / 2)
        if all(
            abs(x - a) > (widths[code] + widths[other]) / 2 or abs(y - b) > _LINE_HEIGHT
            for other, (a, b) in found.items()
        ):
            found[code] = np.array([x, y])
    return found
