"""What a worker does with one piece. Each task can be repeated safely."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from threading import Lock
from types import SimpleNamespace
from typing import Any

import numpy as np

from nearkin._cli import inputs, predictions
from nearkin._cli.cluster.pieces import Piece
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin.dask._nearest import Nearest, search_piece
from nearkin.dask._sample import Choice, chosen_rows, count_values
from nearkin.tables import Table, TableEncoder

#: Python keeps one warning filter for all threads.
_CATCHING = Lock()


@dataclass(frozen=True, eq=False)
class Job:
    """What all of a command's tasks share."""

    encoder: TableEncoder
    model: Any
    args: SimpleNamespace


class _Silent(Session):
    """Collects warnings and prints nothing."""

    def __init__(self) -> None:
        super().__init__(as_json=True)

    def flush(self) -> None:
        pass

    @contextmanager
    def progress(self, task: str) -> Iterator[Callable[[int, int], None]]:
        yield lambda done, total: None


def count_labels(piece: Piece, target: str) -> dict[Any, int]:
    """Return how often each value of the target occurs."""
    return count_values(piece.cells(target), target)


def sample(piece: Piece, target: str, choice: Choice) -> Table:
    """Return the piece's rows that join the fit."""
    return piece.table(chosen_rows(piece.cells(target), target, choice))


def _prepared(piece: Piece, job: Job, session: Session) -> inputs.Dataset:
    table = piece.table()
    with _CATCHING, warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = session.warn
        try:
            return inputs.apply(job.encoder, table, job.args, session)
        except ValueError as error:
            first, last = table.row_numbers[[0, -1]]
            raise InputError(f"Rows {first:,} to {last:,}: {error}") from None


def _per_row(result: predictions.Predictions) -> dict[str, Any]:
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    return {name: v for name, v in values.items() if isinstance(v, np.ndarray)}


def some_of(result: predictions.Predictions, rows: slice) -> predictions.Predictions:
    """Return the predictions for some of the rows."""
    return replace(result, **{name: v[rows] for name, v in _per_row(result).items()})


def label(
    piece: Piece,
    job: Job,
    path: Path,
    fitted: tuple[Index, predictions.Predictions] | None,
) -> tuple[dict[str, Any], list[str]]:
    """Write the piece with its predictions, and return its summary and warnings.

    `fitted` holds the numbers of the rows that were in the fit, and their results.
    """
    session = _Silent()
    data = _prepared(piece, job, session)
    result = predictions.of_new_rows(job.model, data, session)
    if fitted is not None:
        numbers, known = fitted
        for name, values in _per_row(known).items():
            getattr(result, name)[numbers - 1 - piece.offset] = values
    args = SimpleNamespace(**vars(job.args) | {"output": path})
    predictions.write(result, data, args, session)
    return predictions.summarize(result, data, session), session.warnings


def search(piece: Piece, job: Job, queries: Array, k: int) -> tuple[Nearest, list[str]]:
    """Return the piece's nearest rows to each query, and its warnings."""
    session = _Silent()
    X = _prepared(piece, job, session).X
    return search_piece(job.model.metric_, X, queries, k), session.warnings
