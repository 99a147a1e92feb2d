"""``label``, ``fit``, ``predict`` and ``neighbors`` on a cluster."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from nearkin._cli import inputs, models, neighbors, outputs, predictions
from nearkin._cli.cluster.large_table import LargeTable
from nearkin._cli.cluster.summary import summarize
from nearkin._cli.report import reporting
from nearkin._cli.session import Session
from nearkin._core.errors import InputError

Summary = dict[str, Any]


def _fitted(table: LargeTable, args: SimpleNamespace) -> tuple[Any, inputs.Dataset]:
    model = models.build(args.method, args)
    data = table.sample(model)
    return models.train(model, data, table.session), data


def _label(table: LargeTable, args: SimpleNamespace, session: Session) -> Summary:
    model, data = _fitted(table, args)
    result = predictions.of_training_rows(model, data, session)
    with reporting(model, data, result, args, session):
        parts = table.label(data.encoder, model, (data.table.row_numbers, result))
    return {"method": type(model).__name__, **summarize(parts, session)}


def _fit(table: LargeTable, args: SimpleNamespace, session: Session) -> Summary:
    from sklearn.pipeline import Pipeline

    from nearkin._persistence import save

    model, data = _fitted(table, args)
    result = predictions.of_training_rows(model, data, session)
    with reporting(model, data, result, args, session):
        save(Pipeline([("table", data.encoder), ("classifier", model)]), args.output)
    summary = predictions.summarize(result, data, session)
    return {"method": type(model).__name__, **summary}


def _predict(table: LargeTable, args: SimpleNamespace, session: Session) -> Summary:
    encoder, model = models.load_model(args.model)
    parts = table.label(encoder, model)
    return {"method": type(model).__name__, **summarize(parts, session)}


def _neighbors(table: LargeTable, args: SimpleNamespace, session: Session) -> Summary:
    if args.query:
        queries = inputs.read(args.query, args, session)
        order = neighbors.positions(args.rows, queries)
    else:
        if strays := [row for row in args.rows if not 1 <= row <= table.n_rows]:
            raise InputError(
                f"Row {strays[0]} holds no data. Rows are numbered from 1 to "
                f"{table.n_rows}."
            )
        numbers, order = np.unique(args.rows, return_inverse=True)
        queries = table.rows(numbers)
    own = not args.query
    count = neighbors.checked_count(
        args.count, table.n_rows - own, len(order), len(table.columns)
    )
    if args.model:
        encoder, model = models.load_model(args.model)
    else:
        model, data = _fitted(table, args)
        encoder = data.encoder
    X = inputs.apply(encoder, queries, args, session).X[order]
    distances, found = table.nearest(encoder, model, X, count + own)
    asked = queries.row_numbers[order]
    if own:
        distances, found = neighbors.without_self(distances, found, asked - 1)
    distinct, places = np.unique(found, return_inverse=True)
    listed = neighbors.show(
        asked, distances, table.rows(distinct + 1), places, encoder, args, session
    )
    return {"method": type(model).__name__, "neighbors": listed}


_COMMANDS: dict[str, Callable[[LargeTable, SimpleNamespace, Session], Summary]] = {
    "label": _label,
    "fit": _fit,
    "predict": _predict,
    "neighbors": _neighbors,
}


def run(name: str, table: LargeTable, args: SimpleNamespace) -> None:
    """Run the command `name` on `table`."""
    summary = _COMMANDS[name](table, args, table.session)
    table.session.finish({**summary, **outputs.announce(args, table.session)})
