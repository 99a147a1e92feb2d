"""Find the groups of an encoder's columns, and what its classes' names mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.labels import as_labels, labeled_mask, tag_cells
from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Data, Index
from nearkin._encoding.columns.base import Column
from nearkin._encoding.columns.text import TextColumn
from nearkin._encoding.weights import Weights
from nearkin._encoding.words import UNSPACED
from nearkin._io.cells import tidy

#: A vector of so many numbers is an embedding. A shorter one holds measurements.
_LONG_VECTOR = 16
#: More different labels than this are no classes.
_MOST_NAMES = 1000
#: A name says something if it has three letters in a row, or one of these scripts.
_WORDLIKE = re.compile(rf"[^\W\d_]{{3}}|[{UNSPACED}\u0900-\u0dff\uac00-\ud7af]")


def unfitted_weights(columns: Sequence[Column], vectors: set[str]) -> Weights | None:
    """Return equal weights, or None if there is no block.

    `vectors` are the table's columns that were spread out, as ``name[0]`` and so on.
    """

    def source(column: Column) -> str:
        vector = column.name.rpartition("[")[0]
        return vector if vector in vectors else column.name

    groups: list[tuple[int, float | None]] = []
    for _, found in groupby(columns, source):
        alike = list(found)
        widths = [len(column.feature_names) for column in alike]
        if len(alike) >= _LONG_VECTOR:
            groups.append((sum(widths), 1.0))
        elif alike[0].blocks:
            groups += [(block.width, block.weight) for block in alike[0].blocks]
        elif alike[0].is_measurement:  # The mark of a gap has a scale of its own.
            groups += [(1, None)] * sum(widths)
        else:
            groups += [(width, None) for width in widths]
    return Weights.unfitted(groups) if any(prior for _, prior in groups) else None


def _as_words(name: str) -> str:
    """Return "card_not_working" or "CardNotWorking" with spaces."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_/.-]", " ", name).split())


def class_text(name: str, description: str | None = None) -> str:
    """Return the text that stands for a class. A code such as "A1" is no part of it."""
    words = _as_words(name)
    if not description:
        return words
    return f"{words}: {description}" if _WORDLIKE.search(words) else description


def text_rows(
    columns: Sequence[Column], texts: Sequence[str], progress: TaskProgress
) -> Array:
    """Return the unscaled rows that have each of these texts, and NaN elsewhere."""
    parts, texts = (
        [],
        tidy(pl.Series(texts, dtype=pl.String), ()).fill_null("").to_list(),
    )
    for column in columns:
        if texts and isinstance(column, TextColumn):
            parts.append(column.vectors(texts, progress))
        else:
            parts.append(np.full((len(texts), len(column.feature_names)), np.nan))
    rows = np.hstack(parts)
    rows[np.array([not _WORDLIKE.search(text) for text in texts], bool)] = np.nan
    return rows


def _classes(y: Data, n_rows: int) -> tuple[list[object], Index]:
    """Return the classes and codes of any `y`; the classifier will judge it.

    For a column of each tag, those are the tags' names and a code for each set.
    """
    codes = np.full(n_rows, -1)
    if (cells := tag_cells(y, n_rows)) is not None:
        sets = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
        return [*getattr(y, "columns", ())], np.where(cells.max(axis=1) < 0, -1, sets)
    if y is None or np.asarray(y, dtype=object).shape != (n_rows,):
        return [], codes
    values = as_labels(y)
    known = labeled_mask(values)
    labels = values[known].tolist()
    classes = sorted(set(labels), key=str)
    places = {label: code for code, label in enumerate(classes)}
    codes[known] = [places[label] for label in labels]
    return classes, codes


def learned(
    weights: Weights,
    columns: Sequence[Column],
    X: Array,
    y: Data,
    descriptions: Mapping[Any, str],
    progress: TaskProgress,
) -> Weights:
    """Return the weights, with the classes' names, for unscaled rows and labels."""
    classes, codes = _classes(y, len(X))
    is_text = any(isinstance(column, TextColumn) for column in columns)
    names = [
        c for c in classes if is_text and (isinstance(c, str) or c in descriptions)
    ]
    if len(names) > _MOST_NAMES:
        names = []
    texts = [class_text(str(name), descriptions.get(name)) for name in names]
    named = text_rows(columns, texts, progress)
    names = [str(name) if isinstance(name, str) else name for name in names]
    return replace(weights.fitted(X, codes), names=tuple(names), named=named)
