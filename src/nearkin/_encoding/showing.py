"""What there is to show of texts and pictures, besides their numbers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.labels import labeled_mask
from nearkin._core.types import LabelArray
from nearkin._encoding.placeholders import find_placeholders
from nearkin._encoding.words import telling_words
from nearkin._io.cells import tidy
from nearkin._io.folders import picture_paths
from nearkin._io.names import match_names

#: The words of the classes are counted in at most so many rows.
_MOST_TEXTS = 5000


def _of_kind(
    frame: pl.DataFrame, kinds: Mapping[str, str], kind: str
) -> list[pl.Series]:
    wanted = [name for name in kinds if kinds[name] == kind]
    return [frame[name] for name in match_names(wanted, frame.columns).values()]


def row_pictures(
    frame: pl.DataFrame, kinds: Mapping[str, str], folder: Path | None
) -> list[Path | None]:
    """Return each row's file in the first column of pictures."""
    columns = _of_kind(frame, kinds, "image")
    return picture_paths(columns[0], folder) if columns else [None] * len(frame)


def _real_texts(cells: pl.Series) -> pl.Series:
    text = tidy(cells).fill_null("")
    return text.set(text.is_in(find_placeholders(text)), "")


def class_words(
    frame: pl.DataFrame, kinds: Mapping[str, str], labels: LabelArray
) -> dict[Any, list[str]]:
    """Return the words that set each class apart, in all columns of free text."""
    if len(labels) != len(frame):
        raise InputError(f"There are {len(frame)} rows, but {len(labels)} labels.")
    rows = np.flatnonzero(labeled_mask(labels))
    rows = rows[:: 1 + len(rows) // _MOST_TEXTS]
    columns = [_real_texts(c[rows]) for c in _of_kind(frame, kinds, "text")]
    classes, codes = np.unique(labels[rows], return_inverse=True)
    if not columns or len(classes) < 2:
        return {}
    texts = [" ".join(parts) for parts in zip(*columns, strict=True)]
    found = telling_words(texts, [codes == code for code in range(len(classes))])
    return dict(zip(classes.tolist(), found, strict=True))
