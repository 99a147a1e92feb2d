"""Start a class that has only a name from the texts that are most like that name."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import softmax

from nearkin._core.class_names import likeness
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Mask
from nearkin._core.wording import listed
from nearkin._encoding.blocks import name_rows
from nearkin._encoding.columns.text import TextColumn
from nearkin._encoding.encoded import Encoded
from nearkin._io.cells import tidy, value_keys

#: A class starts from so many texts, or from a fifth of an equal share of the rows.
_SEEDS, _SEED_SHARE = 8, 0.2
#: Each name is moved toward the texts that are like it, so often and this sharply.
_ROUNDS, _SHARPNESS = 2, 3.0


def class_names(classes: Sequence[str] | str | None) -> list[str]:
    """Return the different names in a list, or in one text with commas."""
    parts = classes.split(",") if isinstance(classes, str) else classes or ()
    return list(dict.fromkeys(filter(None, (str(part).strip() for part in parts))))


def without_labels(names: list[str], labels: pl.Series, match_case: bool) -> list[str]:
    """Return the names that are no spelling of any label, or of an earlier name."""
    given = labels.drop_nulls().unique().to_list()
    text = tidy(pl.Series([*map(str, given), *names], dtype=pl.String), ())
    is_new = value_keys(text, match_case=match_case).is_first_distinct()[len(given) :]
    return [name for name, new in zip(names, is_new, strict=True) if new]


def _has_text(encoded: Encoded) -> bool:
    return any(isinstance(column, TextColumn) for column in encoded.columns)


def like_some_text(names: list[str], encoded: Encoded) -> list[str]:
    """Return the names from which a class could start."""
    if not names or not _has_text(encoded):
        return []
    named = name_rows(encoded.columns, names, no_progress)
    return [n for n, row in zip(names, named, strict=True) if not np.isnan(row).all()]


def _likeness_to_groups(X: Array, named: Array) -> Array:
    """Return each row's likeness to each name and to the texts around that name."""
    to_names = scores = likeness(X, named)
    for _ in range(_ROUNDS):
        centers = softmax(_SHARPNESS * scores, axis=1).T @ (X - X.mean(axis=0))
        scores = (to_names + likeness(X, centers)) / 2
    return scores


def with_seeds(
    labels: pl.Series,
    names: list[str],
    encoded: Encoded,
    open_rows: Mask,
    progress: TaskProgress,
) -> pl.Series:
    """Return `labels`, with some `open_rows` given to each of the classes `names`."""
    if not _has_text(encoded):
        raise InputError(
            "`classes` needs a column of free text, to compare the names with. Name it "
            "with `text`, or label a few rows of each class."
        )
    every = [*names, *map(str, labels.drop_nulls().unique().sort())]
    named = name_rows(encoded.columns, every, progress)
    if empty := [
        n for n, row in zip(names, named, strict=False) if np.isnan(row).all()
    ]:
        raise InputError(
            f"No text is like the class name {listed(empty)}. Give `classes` words "
            "that describe the texts, or label a few rows of each class."
        )
    X, rows = encoded.plain, np.flatnonzero(open_rows & ~encoded.blank)
    if len(rows) < len(names):
        raise InputError("`classes` names more classes than there are texts to label.")
    scores = _likeness_to_groups(X, named)[rows]
    seeded = labels.cast(pl.String).to_list()
    n_seeds = int(np.clip(_SEED_SHARE * len(rows) / len(every), 1, _SEEDS))
    # The classes take turns, so that each gets rows even if another name is like it.
    for code in np.tile(np.arange(len(names)), n_seeds):
        best = scores[:, code].argmax()
        seeded[rows[best]], scores[best] = names[code], -np.inf
    return pl.Series(labels.name, seeded, dtype=pl.String)
