"""What a worker does with one piece. Each task can be repeated safely."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin._cluster.nearest import Nearest, search_piece
from nearkin._cluster.pieces import Piece
from nearkin._cluster.sample import Choice, chosen_rows, count_values
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._io.cells import as_text
from nearkin._io.table import Table
from nearkin._io.write import write_table
from nearkin._labelling.comparing import plain_text
from nearkin._labelling.job import Labelling
from nearkin._labelling.opening import open_with_model
from nearkin._labelling.output import labelled_table
from nearkin._labelling.summary import Summary, summarize
from nearkin._persistence.atomic import atomic_path
from nearkin._targets.predictions import Predictions


@dataclass(frozen=True, eq=False)
class SharedModel:
    """What all tasks need to turn their piece into a `Labelling`."""

    pipeline: Any
    #: As for `Labelling.from_model`.
    conventions: dict[str, Any]
    without: tuple[str, ...]

    def job(self, piece: Piece) -> Labelling:
        """Return the job of labelling `piece`."""
        table = piece.table()
        try:
            return Labelling(
                open_with_model(
                    self.pipeline,
                    table,
                    self.conventions,
                    without=self.without,
                    is_piece=True,
                )
            )
        except InputError as error:
            first, last = table.row_numbers[[0, -1]]
            raise InputError(f"Rows {first:,} to {last:,}: {error}") from None


def count_labels(piece: Piece, target: str) -> dict[Any, int]:
    """Return how often each value of the target occurs."""
    return count_values(piece.cells(target), target)


def sample(piece: Piece, target: str, choice: Choice) -> Table:
    """Return the piece's rows that join the fit."""
    return piece.table(chosen_rows(piece.cells(target), target, choice))


def rows_with_keys(piece: Piece, key: str, wanted: pl.Series) -> Index:
    """Return the numbers of the piece's rows that have one of some keys."""
    is_wanted = plain_text(piece.cells(key).to_series()).is_in(wanted.implode())
    return piece.offset + 1 + np.flatnonzero(is_wanted.fill_null(False).to_numpy())


@dataclass(frozen=True, eq=False)
class Settled:
    """Rows whose results are known already, from the fit or from an audit."""

    numbers: Index
    result: Predictions
    origins: pl.Series
    #: Their cells in the column of labels, if files have added to those.
    cells: pl.Series | None
    #: Where the model's own classes stand among those of `result`.
    places: Index
    #: With an audit, the lowest confidence that it accepts.
    threshold: float | None

    def within(self, piece: Piece) -> "Settled":
        """Return those of the rows that lie in `piece`."""
        share = piece.share(self.numbers)
        cells = None if self.cells is None else self.cells[share]
        rows = self.numbers[share], self.result[share], self.origins[share], cells
        return Settled(*rows, self.places, self.threshold)


def _with_labels(table: Table, target: str, rows: Index, labels: pl.Series) -> Table:
    columns = {column.name: column for column in table.cells}
    own = columns.get(target, labels.clear(len(table.cells)))
    own = as_text(own) if labels.dtype == pl.String else own.cast(labels.dtype)
    columns[target] = own.clone().scatter(rows, labels)
    return replace(table, cells=pl.DataFrame(columns))


def label(
    piece: Piece, model: SharedModel, path: Path, settled: Settled | None, details: bool
) -> tuple[Summary, list[str]]:
    """Write the piece with its predictions, and return its summary and warnings."""
    job = model.job(piece)
    result, table, target = job.predictions(), job.table, job.results.dataset.labelled
    origins, claims, n_accepted = job.results.origins, [], 0
    if settled is not None:
        rows = settled.numbers - 1 - piece.offset
        result = result.widened(settled.result.classes, settled.places)
        result = result.with_rows(rows, settled.result)
        origins = origins.clone().scatter(rows, settled.origins)
        if settled.cells is not None:
            table = _with_labels(table, target.name, rows, settled.cells)
        if settled.threshold is not None:
            is_sure = (result.confidence >= settled.threshold) & ~result.unfamiliar
            claims.append(pl.Series("accepted", is_sure | result.given))
            n_accepted = int((is_sure & ~result.given).sum())
    output = labelled_table(
        table, target, result, details=details, origins=origins, claims=tuple(claims)
    )
    with atomic_path(path, piece.path) as draft:
        write_table(output.frame, draft, path.suffix, source=table)
    counts = summarize(result, table.row_numbers) | {"n_accepted": n_accepted}
    return job.summary() | counts, job.warnings + output.renamed_columns()


def search(
    piece: Piece, model: SharedModel, queries: Array, k: int
) -> tuple[Nearest, list[str]]:
    """Return the piece's nearest rows to each query, and its warnings."""
    job = model.job(piece)
    return search_piece(
        job.model.metric_, job.encoded.X, queries, k
    ), job.input_warnings
