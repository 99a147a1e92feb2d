"""Make one column of labels from the table's own and those typed elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, quoted
from nearkin._io.cells import as_text, unnamed
from nearkin._io.labels import read_labels
from nearkin._labelling.label_files import TypedLabels


@dataclass(frozen=True, eq=False)
class Merged:
    """The labels of a table's rows from all sources, in one spelling for each class."""

    #: The labels to learn from, with null for the other rows and the audited ones.
    labels: pl.Series
    #: The table's own column, in which the rows that gained a label show it.
    cells: pl.Series
    #: The positions of the audited rows that have an answer, and those answers.
    audited: Index
    answers: pl.Series
    #: How many audited rows have a label elsewhere too.
    n_held_back: int
    warnings: list[str]


def _in_type(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Return labels as whole numbers or truth values, if `dtype` and they are."""
    if dtype == pl.Boolean:
        typed = text.str.to_lowercase().replace_strict(
            {"true": True, "false": False}, default=None, return_dtype=pl.Boolean
        )
    elif dtype.is_numeric():
        typed = text.cast(pl.Int64, strict=False)
    else:
        return text
    return typed if typed.null_count() == text.null_count() else text


def _check_conflicts(
    entries: pl.DataFrame, names: list[str], row_numbers: Index
) -> None:
    disputed = entries.filter(pl.col("label").n_unique().over("row") > 1)
    if len(disputed):
        row = disputed["row"][0]
        versions = disputed.filter(pl.col("row") == row).unique(
            "label", maintain_order=True
        )
        first, second = (
            f"{quoted(label)} in {names[source]}"
            for label, source in versions.head(2).select("label", "source").rows()
        )
        n_more = disputed["row"].n_unique() - 1
        more = f", and {count(n_more, 'other row')} differ too" if n_more else ""
        raise InputError(
            f"Row {row_numbers[row]} is {first}, but {second}{more}. Correct or empty "
            "the wrong cells."
        )


def merge_labels(
    own: pl.Series,
    row_numbers: Index,
    typed: Sequence[TypedLabels],
    answers: Sequence[TypedLabels],
    *,
    unlabeled: Sequence[str] | None,
    match_case: bool,
) -> Merged:
    """Merge the table's `own` column with `typed` labels and an audit's `answers`.

    Raises
    ------
    InputError
        If two sources give a row different labels.
    """
    target, own, sources = own.name, unnamed(own), [*typed, *answers]
    if not sources:
        labels, warnings = read_labels(
            own.alias(target), unlabeled, match_case=match_case
        )
        labels = unnamed(labels)
        return Merged(labels, own, np.empty(0, np.intp), labels[:0], 0, warnings)

    text = as_text(own)
    parts = [pl.DataFrame({"row": np.arange(len(own)), "label": text, "source": 0})]
    for place, source in enumerate(sources, 1):
        cells = as_text(source.cells)
        part = pl.DataFrame(
            {"row": source.rows.astype(int), "label": cells, "source": place}
        )
        # A list repeats the table's own cell, such as "?", until someone types over it.
        is_new = cells.ne_missing(text[source.rows]) | (place > len(typed))
        parts.append(part.filter(is_new & cells.is_not_null()))
    entries = pl.concat(parts)
    if unlabeled is None and own.dtype == pl.Enum:
        unlabeled = ["?"]  # The file declares its other values to be classes.
    labels, warnings = read_labels(
        entries["label"].alias(target), unlabeled, match_case=match_case
    )
    model = own if own.null_count() < len(own) else sources[0].cells
    labels = _in_type(unnamed(labels), model.dtype)
    entries = entries.with_columns(label=labels).drop_nulls()
    _check_conflicts(entries, ["the table", *(s.name for s in sources)], row_numbers)

    is_answer = pl.col("source") > len(typed)
    given = entries.filter(~is_answer).unique("row", keep="first", maintain_order=True)
    audited = entries.filter(is_answer).unique("row", maintain_order=True)
    labels = labels.clear(len(own)).scatter(given["row"], given["label"])
    gained = given.filter(pl.col("source") > 0)
    cells = own
    if len(gained):
        keeps_type = own.dtype == pl.Boolean or own.dtype.is_integer()
        cells = own.cast(labels.dtype) if keeps_type else text
        cells = cells.clone().scatter(gained["row"], gained["label"].cast(cells.dtype))
    rows = audited["row"].to_numpy()
    n_held_back = labels[rows].count()
    labels = labels.scatter(rows, None)
    return Merged(labels, cells, rows, audited["label"], n_held_back, warnings)
