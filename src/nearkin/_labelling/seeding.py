"""Start a class that has only a name from the texts that are most like that name."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy.special import softmax

from nearkin._core.class_names import likeness
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array
from nearkin._core.wording import listed
from nearkin._encoding.blocks import name_rows
from nearkin._encoding.columns.text import TextColumn
from nearkin._encoding.encoded import Encoded

#: A class starts from so many texts, or from a fifth of an equal share of the rows.
_SEEDS, _SEED_SHARE = 8, 0.2
#: Each name is moved toward the texts that are like it, so often and this sharply.
_ROUNDS, _SHARPNESS = 2, 3.0


def class_names(classes: Sequence[str] | str | None) -> list[str]:
    """Return the different names in a list, or in one text with commas."""
    parts = classes.split(",") if isinstance(classes, str) else classes or ()
    return list(dict.fromkeys(filter(None, (str(part).strip() for part in parts))))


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
    seeds: Mapping[str, str],
    encoded: Encoded,
    progress: TaskProgress,
) -> pl.Series:
    """Return `labels`, with each class given the rows most like its text."""
    names = list(seeds)
    if not _has_text(encoded):
        raise InputError(
            "`classes` needs a column of free text, to compare the names with. Name it "
            "with `text`, or label a few rows of each class."
        )
    every = [*seeds.values(), *map(str, labels.drop_nulls().unique().sort())]
    named = name_rows(encoded.columns, every, progress)
    if empty := [
        n for n, row in zip(names, named, strict=False) if np.isnan(row).all()
    ]:
        raise InputError(
            f"No text is like the class name {listed(empty)}. Give `classes` words "
            "that describe the texts, or label a few rows of each class."
        )
    X, rows = (
        encoded.plain,
        np.flatnonzero(labels.is_null().to_numpy() & ~encoded.blank),
    )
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
