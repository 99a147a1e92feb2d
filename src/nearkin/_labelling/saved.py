"""Bring a saved model and another table together."""

import copy
import os
import re
from collections.abc import Sequence
from typing import Any

import polars as pl
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.pipelines import earlier_steps, last_step
from nearkin._core.tasks import TaskProgress
from nearkin._core.wording import count
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import NumberReader, TableEncoder
from nearkin._io.names import numbered
from nearkin._io.table import Table
from nearkin._persistence import load


def encoder_and_classifier(model: Any) -> tuple[TableEncoder, Any]:
    """Return the two parts of a fitted model or a model file, which is not changed."""
    if isinstance(model, str | os.PathLike):
        model = load(model)
    steps, classifier = earlier_steps(model), copy.copy(last_step(model))
    encodes = steps is None or (len(steps) == 1 and isinstance(steps[0], TableEncoder))
    if not (encodes and hasattr(classifier, "predict_proba")):
        raise InputError(
            "The model is neither a classifier nor a TableEncoder followed by one. "
            "Call its own methods from Python."
        )
    check_is_fitted(classifier)
    # From here on the classifier gets arrays, and would warn that they have no names.
    names = vars(classifier).pop("feature_names_in_", None)
    if steps is not None:
        return steps[0], classifier
    if names is None:
        raise InputError(
            "The model was fitted on an array, so its columns have no names to find "
            "in a table. Fit it on a data frame, or in a pipeline after TableEncoder."
        )
    return NumberReader().expecting(list(names)), classifier


def _by_position(
    cells: pl.DataFrame, fitted: list[str], varying: set[str]
) -> pl.DataFrame:
    """Match the columns of a file without a header, which may lack the labels."""

    def last_is_empty() -> bool:
        return cells[:, -1].null_count() == len(cells)

    # A separator at the end of each row reads as one more column, with no values.
    while cells.width > len(fitted) + 1 and last_is_empty():
        cells = cells[:, :-1]
    start = f"The table has no header and {count(cells.width, 'column')}"
    if cells.width == len(fitted) + 1:
        names = {name: name for name in cells.columns}
        unclear = last_is_empty() and cells.columns[-1] in varying
    elif cells.width == len(fitted):
        names = dict(zip(cells.columns, fitted, strict=True))
        moved = any(old != new and new in varying for old, new in names.items())
        unclear = moved and fitted[-1] not in varying and cells[:, -1].n_unique() > 1
    else:
        raise InputError(
            f"{start}, but the model was fitted on {len(fitted):,} and the labels, so "
            "they cannot be matched."
        )
    if unclear:
        raise InputError(
            f"{start}, and the last is empty here or was for the model, so it is not "
            "clear whether the labels are among them. End the rows as in the model's "
            "table, or give both tables a header."
        )
    return cells.rename(names)


def _aligned(table: Table, encoder: TableEncoder) -> pl.DataFrame:
    """Return the cells under the model's names, for formats that give no names."""
    cells = table.cells
    fitted = list(getattr(encoder, "feature_names_in_", encoder.kinds_))
    if table.format == "libsvm":  # Columns that are all zero are not written.
        absent = set(fitted).difference(cells.columns)
        zeros = [name for name in sorted(absent) if re.fullmatch(r"feature_\d+", name)]
        return cells.with_columns(pl.lit(0.0).alias(name) for name in zeros)
    nameless = set(fitted) <= set(numbered(len(fitted) + 1))
    if nameless and cells.columns == numbered(cells.width):
        varying = {name for name, kind in encoder.kinds_.items() if kind != "constant"}
        return _by_position(cells, fitted, varying)
    return cells


def encode_other(
    encoder: TableEncoder,
    table: Table,
    progress: TaskProgress,
    without: Sequence[str] = (),
    *,
    allow_empty: bool = True,
) -> tuple[Encoded, list[str]]:
    """Encode another table than the one that `encoder` was fitted on, with notes."""
    encoded = encoder.encode(
        _aligned(table, encoder),
        without=without,
        allow_empty=allow_empty,
        folder=table.folder,
        progress=progress,
    )
    n_rows = int(encoded.gaps.any(axis=1).sum())
    note = f"Filled gaps in {count(n_rows, 'row')} with the model's column means."
    return encoded, [note] if n_rows else []
