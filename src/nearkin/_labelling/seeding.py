"""Start a class that has no label from the texts most like its name and description."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import softmax

from nearkin._core.class_names import likeness
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Mask
from nearkin._core.wording import listed
from nearkin._encoding.blocks import class_text, text_rows
from nearkin._encoding.columns.text import TextColumn
from nearkin._encoding.encoded import Encoded
from nearkin._labelling.ledger import TrainingLabels
from nearkin._targets.predictions import Predictions

#: A class starts from so many texts, or from a fifth of an equal share of the rows.
_SEEDS, _SEED_SHARE = 8, 0.2
#: Each name is moved toward the texts that are like it, so often and this sharply.
_ROUNDS, _SHARPNESS = 2, 3.0
#: This share of the belief in a class that has no label is spread over all classes.
#: ``python -m benchmarks.media classes`` sets the confidence beside the accuracy.
_DOUBT = 0.45


def _has_text(encoded: Encoded) -> bool:
    return any(isinstance(column, TextColumn) for column in encoded.columns)


def like_some_text(names: list[str], encoded: Encoded) -> list[str]:
    """Return the names from which a class could start."""
    if not names or not _has_text(encoded):
        return []
    named = text_rows(encoded.columns, [*map(class_text, names)], no_progress)
    return [n for n, row in zip(names, named, strict=True) if not np.isnan(row).all()]


def _text_scales(encoded: Encoded) -> Array:
    """Return factors that give each block of text its weight, and other columns none.

    Some models put all texts close together, so that the words would drown them out.
    """
    scales, start = np.zeros(encoded.plain.shape[1]), 0
    for column in encoded.columns:
        stop = start + len(column.feature_names)
        for block in column.blocks if isinstance(column, TextColumn) else ():
            own = slice(start, start := start + block.width)
            spread = np.sqrt(encoded.plain[:, own].var(axis=0).sum())
            scales[own] = block.weight / (spread or 1)
        start = stop
    return scales


def _likeness_to_groups(X: Array, named: Array) -> Array:
    """Return each row's likeness to each name and to the texts around that name."""
    to_names = scores = likeness(X, named)
    for _ in range(_ROUNDS):
        centers = softmax(_SHARPNESS * scores, axis=1).T @ (X - X.mean(axis=0))
        scores = (to_names + likeness(X, centers)) / 2
    return scores


def _starting_rows(
    taught: TrainingLabels,
    labelled: list[str],
    encoded: Encoded,
    progress: TaskProgress,
) -> tuple[list[str], Array]:
    """Return the classes that start from a text, and its row for each class.

    The rows of the `labelled` classes come last.
    """
    described = taught.descriptions
    wanted = [n for n in {**taught.seeds, **described} if n not in labelled]
    bare = [name for name in wanted if name not in described]
    if bare and not _has_text(encoded):
        raise InputError(
            "`classes` needs a column of free text, to compare the names with. Name it "
            "with `text`, or label a few rows of each class."
        )
    texts = [
        class_text(
            name if name in described else taught.seeds.get(name, name),
            described.get(name),
        )
        for name in [*wanted, *labelled] * bool(wanted)
    ]
    rows = text_rows(encoded.columns, texts, progress)
    empty = [n for n, row in zip(wanted, rows, strict=False) if np.isnan(row).all()]
    if refused := [name for name in empty if name in bare]:
        raise InputError(
            f"No text is like the class name {listed(refused)}. Give `classes` words "
            "that describe the texts, or label a few rows of each class."
        )
    # A description that is like no text is only shown.
    kept = np.delete(rows, [wanted.index(name) for name in empty], axis=0)
    return [name for name in wanted if name not in empty], kept


def with_seeds(
    labels: pl.Series, taught: TrainingLabels, encoded: Encoded, progress: TaskProgress
) -> pl.Series:
    """Return `labels`, where a class that has none gets the rows most like its text."""
    if not (taught.seeds or taught.descriptions):
        return labels
    labelled = labels.drop_nulls().unique().sort().to_list()
    names, named = _starting_rows(taught, labelled, encoded, progress)
    rows = np.flatnonzero(labels.is_null().to_numpy() & ~encoded.blank)
    if len(rows) < len(names) and len(labelled) < 2:
        raise InputError("`classes` names more classes than there are texts to label.")
    if not 0 < len(names) <= len(rows):
        return labels
    scales = _text_scales(encoded)
    scores = _likeness_to_groups(encoded.plain * scales, named * scales)[rows]
    seeded = labels.cast(pl.String).to_list()
    n_seeds = int(np.clip(_SEED_SHARE * len(rows) / len(named), 1, _SEEDS))
    # The classes take turns, so that each gets rows even if another name is like it.
    for code in np.tile(np.arange(len(names)), n_seeds):
        best = scores[:, code].argmax()
        seeded[rows[best]], scores[best] = names[code], -np.inf
    return pl.Series(labels.name, seeded, dtype=pl.String)


def modest(result: Predictions, is_seeded: Mask) -> Predictions:
    """Return predictions that doubt the classes which rest on no label.

    A model takes the rows that start such a class for true, and cannot see that the
    text found the wrong group. Each row's order of classes stays as it is.
    """
    chances = result.probabilities
    doubt = _DOUBT * chances[:, is_seeded].sum(axis=1, keepdims=True)
    return replace(result, probabilities=(1 - doubt) * chances + doubt / len(is_seeded))
