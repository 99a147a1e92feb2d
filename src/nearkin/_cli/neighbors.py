"""``nearkin neighbors``."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl

from nearkin._cli import inputs, models, outputs
from nearkin._cli.listing import list_rows
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._estimators.neighbors import NeighborIndex
from nearkin.tables import Table, TableEncoder
from nearkin.tables._limits import MAX_CELLS

BATCH_ROWS = 10_000
_FITTING = (
    *("method", "parameters", "unlabeled", "match_case"),
    *("ignore", "numeric", "categorical", "dates", "text"),
)


def positions(numbers: tuple[int, ...], table: Table) -> Index:
    """Return where the rows with these numbers are; without numbers, all rows."""
    known = table.row_numbers
    if not numbers:
        return np.arange(len(known))
    for number in numbers:
        if number not in known:
            raise InputError(
                f"Row {number} holds no data. Rows are numbered as in a spreadsheet, "
                f"here from {known[0]} to {known[-1]}."
            )
    return np.searchsorted(known, numbers)


def without_self(distances: Array, found: Index, rows: Index) -> tuple[Array, Index]:
    """Drop each row itself, or the last one where its duplicates crowded it out."""
    itself = found == rows[:, None]
    itself[~itself.any(axis=1), -1] = True
    shape = len(rows), found.shape[1] - 1
    return distances[~itself].reshape(shape), found[~itself].reshape(shape)


def check_options(args: SimpleNamespace) -> None:
    """Raise unless the options say where the distance comes from."""
    if (args.target is None) == (args.model is None):
        raise InputError(
            "Give either --target, to learn the distance from labels, or --model, to "
            "take it from a saved model."
        )
    used = next((name for name in _FITTING if getattr(args, name)), None)
    if args.model and used:
        flag = "set" if used == "parameters" else used
        raise InputError(f"`{flag}` cannot change a saved model; use it with --target.")


def checked_count(wanted: int, available: int, n_queries: int, width: int) -> int:
    """Return how many neighbours each query gets, if so many can be listed."""
    count = min(wanted, available)
    if not count:
        raise InputError("The table has one row, so it has no neighbours.")
    if n_queries * count * (width + 4) > MAX_CELLS:
        raise InputError(
            f"The list would have over {MAX_CELLS:,} cells. Lower --count, or use "
            "--row."
        )
    return count


def show(
    asked: Index,
    distances: Array,
    table: Table,
    found: Index,
    encoder: TableEncoder,
    args: SimpleNamespace,
    session: Session,
) -> list[dict[str, Any]] | None:
    """List the rows `found` in `table` for the row numbers `asked`; return JSON."""
    count = distances.shape[1]
    pairs = pl.DataFrame(
        {
            "row": np.repeat(asked, count),
            "rank": np.tile(np.arange(1, count + 1), len(asked)),
            "neighbor_row": table.row_numbers[found.ravel()],
            "distance": distances.ravel(),
        }
    )
    target = encoder.target_name_
    list_rows(pairs.get_columns(), table, found.ravel(), target, args, session)
    return pairs.to_dicts() if args.as_json else None


def run(args: SimpleNamespace, session: Session) -> None:
    """List the rows that are nearest to each query row."""
    check_options(args)
    outputs.check_paths(args)
    if args.model:
        encoder, model = models.load_model(args.model)
        data = inputs.apply(
            encoder, inputs.read(args.table, args, session), args, session
        )
    else:
        model = models.build(args.method, args)
        data = inputs.prepare(args, session)
    queries = data
    if args.query:
        table = inputs.read(args.query, args, session)
        queries = inputs.apply(data.encoder, table, args, session)
    rows = positions(args.rows, queries.table)
    own = queries is data
    width = data.table.cells.width
    count = checked_count(args.count, len(data.X) - own, len(rows), width)
    if not args.model:
        models.train(model, data, session)

    distances = np.empty((len(rows), count + own))
    found = np.empty(distances.shape, np.intp)
    with session.progress("Searching") as advance:
        index = NeighborIndex(model.metric_).fit(data.X)
        for start in range(0, len(rows), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            distances[batch], found[batch] = index.kneighbors(
                queries.X[rows[batch]], n_neighbors=count + own
            )
            advance(min(batch.stop, len(rows)), len(rows))
    if own:
        distances, found = without_self(distances, found, rows)

    asked = queries.table.row_numbers[rows]
    listed = show(asked, distances, data.table, found, data.encoder, args, session)
    session.finish(
        {
            "method": type(model).__name__,
            "neighbors": listed,
            **outputs.announce(args, session),
        }
    )
