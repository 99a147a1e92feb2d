"""What a worker does with one piece. Each task can be repeated safely."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearkin._cluster.nearest import Nearest, search_piece
from nearkin._cluster.pieces import Piece
from nearkin._cluster.sample import Choice, chosen_rows, count_values
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._io.table import Table
from nearkin._labelling.job import Labelling
from nearkin._labelling.output import labelled_table
from nearkin._labelling.summary import Summary, summarize
from nearkin._targets.predictions import Predictions, replace_rows


@dataclass(frozen=True, eq=False)
class SharedModel:
    """What all tasks need to turn their piece into a `Labelling`."""

    pipeline: Any
    #: The keyword arguments of `Labelling.from_model`.
    conventions: dict[str, Any]

    def job(self, piece: Piece) -> Labelling:
        """Return the job of labelling `piece`."""
        table = piece.table()
        try:
            return Labelling.from_model(self.pipeline, table, **self.conventions)
        except InputError as error:
            first, last = table.row_numbers[[0, -1]]
            raise InputError(f"Rows {first:,} to {last:,}: {error}") from None


def count_labels(piece: Piece, target: str) -> dict[Any, int]:
    """Return how often each value of the target occurs."""
    return count_values(piece.cells(target), target)


def sample(piece: Piece, target: str, choice: Choice) -> Table:
    """Return the piece's rows that join the fit."""
    return piece.table(chosen_rows(piece.cells(target), target, choice))


def label(
    piece: Piece,
    model: SharedModel,
    path: Path,
    fitted: tuple[Index, Predictions] | None,
    details: bool,
) -> tuple[Summary, list[str]]:
    """Write the piece with its predictions, and return its summary and warnings.

    `fitted` holds the numbers of the rows that were in the fit, and their results.
    """
    job = model.job(piece)
    result = job.predictions()
    if fitted is not None:
        result = replace_rows(result, fitted[0] - 1 - piece.offset, fitted[1])
    output = labelled_table(job.table, job.target, result, details=details)
    warnings = job.warnings + output.write(path)
    return job.summary() | summarize(result, job.table.row_numbers), warnings


def search(
    piece: Piece, model: SharedModel, queries: Array, k: int
) -> tuple[Nearest, list[str]]:
    """Return the piece's nearest rows to each query, and its warnings."""
    job = model.job(piece)
    return search_piece(job.model.metric_, job.encoded.X, queries, k), job.warnings
