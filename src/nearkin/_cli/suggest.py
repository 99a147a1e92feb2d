"""``nearkin suggest``."""

from types import SimpleNamespace

import numpy as np
import polars as pl

import nearkin
from nearkin._cli import inputs, models, outputs
from nearkin._cli.listing import list_rows
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.wording import count


def run(args: SimpleNamespace, session: Session) -> None:
    """List the unlabelled rows whose labels would help most."""
    outputs.check_paths(args)
    model = models.build(args.method, args)
    data = inputs.prepare(args, session, need_labels=False)
    y = data.y
    unlabeled = np.array([label is None for label in y])
    # A label for a row without measurements teaches nothing.
    usable = np.flatnonzero(~(data.blank & unlabeled))
    n_rows = min(args.count, int(unlabeled[usable].sum()))
    if not n_rows:
        raise InputError(
            "Every row with measurements has a label, so none is left to suggest."
        )
    if data.labels is not None and data.labels.drop_nulls().n_unique() > 1:
        inputs.check_labels(data.labels, args.target)
        models.train(model, data, session)
    else:
        model = None
    with session.progress("Choosing rows"):
        chosen = nearkin.suggest(
            data.X[usable],
            y[usable],
            n_rows,
            model=model,
            unlabeled=None,
            random_state=args.seed,
        )
    rows = usable[chosen]
    numbers = pl.Series("row", data.table.row_numbers[rows])
    list_rows([numbers], data.table, rows, None, args, session)
    session.say(f"Label these {count(len(rows), 'row')} in {args.table.name}.")
    session.finish({"rows": numbers.to_list(), **outputs.announce(args, session)})
