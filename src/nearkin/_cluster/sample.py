"""Gather the rows that a fit needs from a table that comes in pieces."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.sampling import sampled_ranks
from nearkin._core.types import Index, Mask
from nearkin._core.wording import quoted
from nearkin._io.frames import as_frame

#: Unlabelled rows for a method that has no limit of its own; an encoder may use them.
_DEFAULT_UNLABELED = 20_000
#: A column with more different values than this does not hold classes.
_MAX_VALUES = 10_000


@dataclass(frozen=True, eq=False)
class Choice:
    """Which rows of one piece join the sample."""

    #: The values of the target that are labels.
    labels: list[Any]
    #: Positions among the piece's unlabelled rows.
    ranks: Index


def unlabeled_limit(classifier: Any) -> int | None:
    """Return how many unlabelled rows to gather for `classifier`; None is all."""
    limit = getattr(classifier, "max_unlabeled", 0)
    return None if limit is None else limit or _DEFAULT_UNLABELED


def _target(frame: Any, target: str) -> pl.Series:
    column = nw.from_native(frame, eager_only=True).get_column(target).alias("value")
    values = as_frame(column.to_frame().to_native())[0].to_series()
    return values.fill_nan(None) if values.dtype.is_float() else values


def _check_classes(n_values: int, target: str) -> None:
    if n_values > _MAX_VALUES:
        raise InputError(
            f"Column {quoted(target)} has over {_MAX_VALUES:,} different values. It "
            "looks like a measurement or an identifier, and nearkin predicts classes."
        )


def count_values(frame: Any, target: str) -> dict[Any, int]:
    """Return how often each value of `target` occurs in a piece; None is a gap."""
    values = _target(frame, target)
    if values.dtype.is_nested():
        raise InputError(
            f"Column {quoted(target)} holds lists or records, but Dask needs one "
            "class a row, and not several tags."
        )
    counts = values.value_counts()
    _check_classes(len(counts), target)
    return dict(counts.iter_rows())


def choose(
    counts: Sequence[dict[Any, int]],
    target: str,
    are_labels: Callable[[list[Any]], Iterable[bool]],
    limit: int | None,
) -> tuple[list[Choice], int]:
    """Return each piece's share of the sample, and the sample's number of rows.

    It is the sample that an estimator would draw from the whole table, however the
    table is cut. `are_labels` gets the target's distinct values.
    """
    values = list(dict.fromkeys(value for piece in counts for value in piece))
    _check_classes(len(values), target)
    if not values:
        raise InputError("The table has no rows.")
    is_label = dict(zip(values, are_labels(values), strict=True))
    others = [sum(n for v, n in piece.items() if not is_label[v]) for piece in counts]
    starts = np.cumsum([0, *others])
    ranks = sampled_ranks(int(starts[-1]), limit)
    shares = np.split(ranks, np.searchsorted(ranks, starts[1:-1]))
    choices = [
        Choice([value for value in piece if is_label[value]], share - start)
        for piece, share, start in zip(counts, shares, starts, strict=False)
    ]
    n_labeled = sum(sum(piece.values()) for piece in counts) - int(starts[-1])
    return choices, n_labeled + len(ranks)


def chosen_rows(frame: Any, target: str, choice: Choice) -> Index:
    """Return the positions of a piece's rows that join the sample."""
    values = _target(frame, target)
    labels = pl.Series(choice.labels, dtype=values.dtype).implode()
    keep: Mask = values.is_in(labels).fill_null(False).to_numpy(writable=True)
    keep[np.flatnonzero(~keep)[choice.ranks]] = True
    return np.flatnonzero(keep)
