"""Point out columns that give the labels away, and so make estimates flatter."""

import numpy as np
from scipy import stats

from nearkin._core.types import Mask
from nearkin._core.wording import listed
from nearkin._encoding.encoded import Encoded
from nearkin._io.cells import unnamed
from nearkin._io.table import Table

#: With fewer labelled or unlabelled rows than this, a pattern may be chance.
_FEWEST_ROWS = 5
#: A column follows the labels if it is filled in at least the first share of labelled
#: rows, and in at most the second share of the others.
_FILLED_IF_LABELED, _FILLED_IF_NOT = 0.7, 0.15
#: A column follows the row order if its rank correlation with it is beyond this.
_ORDERED = 0.98
#: That is measured on at most so many rows, and on no fewer than the second number.
_MOST_ROWS, _FEWEST_ORDERED = 1000, 20


def filled_where_labeled(table: Table, encoded: Encoded, labeled: Mask) -> list[str]:
    """Return a warning about the columns that have values only where labels are."""
    if min(labeled.sum(), (~labeled).sum()) < _FEWEST_ROWS:
        return []
    names, first = np.unique(encoded.sources, return_index=True)
    found, in_table = [], set(table.cells.columns)
    for name, place in zip(names, first, strict=True):
        filled = ~encoded.gaps[:, place]
        if name in in_table and table.cells[name].null_count():
            filled &= unnamed(table.cells[name]).is_not_null().to_numpy()
        if (
            filled[labeled].mean() >= _FILLED_IF_LABELED
            and filled[~labeled].mean() <= _FILLED_IF_NOT
        ):
            found.append(name)
    warning = (
        f"Filled almost only where the labels are: {listed(found)}. If that was "
        "recorded with the class, the estimates flatter and the other rows suffer. "
        "Leave it out with `ignore`."
    )
    return [warning] if found else []


def following_row_order(encoded: Encoded) -> list[str]:
    """Return a warning about the columns that rise or fall from row to row."""
    X = encoded.plain[:: -(-len(encoded.X) // _MOST_ROWS)]
    if len(X) < _FEWEST_ORDERED:
        return []
    ranks = stats.rankdata(X, axis=0) - (len(X) + 1) / 2
    order = np.arange(len(X)) - (len(X) - 1) / 2
    lengths = np.linalg.norm(ranks, axis=0) * np.linalg.norm(order)
    found = dict.fromkeys(encoded.sources[np.abs(order @ ranks) > _ORDERED * lengths])
    warning = (
        f"Follows the order of the rows: {listed(found)}. If that is a counter or the "
        "time of entry, and the rows came in by class, the estimates flatter. Leave it "
        "out with `ignore`."
    )
    return [warning] if found else []
