"""The results of a job that are lists of its rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin._checking.audit import DEFAULT_ACCEPT
from nearkin._core.errors import InputError
from nearkin._core.types import Data
from nearkin._io.cells import unnamed
from nearkin._io.folders import FOLDER
from nearkin._labelling import neighbors as near
from nearkin._labelling import queries
from nearkin._labelling.choosing import informative_rows
from nearkin._labelling.dataset import positions, without_columns
from nearkin._labelling.drawing import DRAW_COLUMN, draw_audit
from nearkin._labelling.output import Output, aids_for, rows_to_answer
from nearkin._labelling.results import Results
from nearkin._search.exact import without_own


def suggestions(results: Results, count: int) -> Output:
    """Return the unlabelled rows whose labels would help most."""
    dataset, ledger, table = results.dataset, results.ledger, results.table
    among = ledger.is_open.copy()
    among[[] if ledger.audit is None else ledger.audit.rows] = False
    if not len(rows := informative_rows(results.fit, among, count, results.seed)):
        raise InputError(
            "Every row with measurements has a label, so none is left to suggest."
        )
    leading = {"row": pl.Series(table.row_numbers[rows])}
    if dataset.target is not None and dataset.no_column is not None:
        # A new column goes first, where it is easy to find and to type into.
        name = dataset.target.name
        leading[name] = unnamed(table.cells[name])[rows]
        table = without_columns(table, [name])
    return Output(table, pl.DataFrame(leading), rows, aids_for(dataset, rows, ledger))


def audit_sample(results: Results, count: int, seed: int | None) -> Output:
    """Return unlabelled rows drawn at random, with an empty column for answers."""
    results.fit.check_classes()
    dataset, ledger = results.dataset, results.ledger
    drawn = draw_audit(
        dataset,
        ledger,
        count,
        DEFAULT_ACCEPT,
        (results.seed if seed is None else seed) % 2**32,
    )
    return rows_to_answer(
        dataset, drawn.rows, ledger, pl.Series(DRAW_COLUMN, drawn.marks)
    )


def neighbors(
    results: Results, rows: Sequence[int] | None, query: Data, count: int
) -> Output:
    """Return the rows that are nearest to others, as `Labelling.neighbors` does."""
    fit, own = results.fit, query is None
    table, X = results.table, fit.encoded.X
    wanted, notes, warnings = X, list[str](), list[str]()
    if not own:
        table, wanted, notes, warnings = queries.encode_query(
            query, fit.encoder, fit.encoded, fit.progress
        )
    asked, usable = positions(rows, table), np.flatnonzero(~fit.encoded.unreadable)
    if own:
        if rows is not None and len(unread := asked[fit.encoded.unreadable[asked]]):
            raise InputError(
                f"The picture of row {table.row_numbers[unread[0]]} cannot be read."
            )
        asked = asked[~fit.encoded.unreadable[asked]]
    count = near.checked_count(
        count, len(usable) - own, len(asked), results.table.cells.width
    )
    if results.dataset.target is not None and results.table.format != FOLDER:
        fit.check_classes()
    among = X if len(usable) == len(X) else X[usable]
    distances, found = near.search(
        fit.metric, among, wanted[asked], count + own, fit.progress
    )
    found = usable[found]
    if own:
        distances, found = without_own(distances, found, asked)
    result = near.neighbor_list(
        table.row_numbers[asked], distances, results.table, found
    )
    result.notes += notes
    result.warnings += warnings
    return result
