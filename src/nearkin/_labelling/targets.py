"""Decide whether a job's labels are classes or tags."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.pipelines import gives_tags
from nearkin._core.wording import listed, quoted
from nearkin._encoding.encoder import TableEncoder
from nearkin._io.cells import as_text
from nearkin._io.labels import cased_classes
from nearkin._io.names import find_column, match_names
from nearkin._targets.base import Target
from nearkin._targets.classes import Classes
from nearkin._targets.tag_columns import TagColumns
from nearkin._targets.tag_forms import TagForm, listed_items
from nearkin._targets.tags import Tags, form_of


def find_columns(
    target: Any, columns: list[str]
) -> tuple[list[str], InputError | None]:
    """Return the columns of labels and, if the table lacks the one, the error for that.

    Several come as a list, or as one text with commas.
    """
    names = [*map(str, target)] if isinstance(target, list | tuple) else [str(target)]
    if len(names) == 1 and not match_names(names, columns):
        parts = [part.strip() for part in names[0].split(",")]
        if len(parts) > 1 and (match_names(parts, columns) or names[0][0].isdigit()):
            names = parts
    if len(names) != 1:
        if len(found := [*dict.fromkeys(find_column(n, columns) for n in names)]) < 1:
            raise InputError("`target` names no column.")
        return found, None
    try:
        return [find_column(names[0], columns)], None
    except InputError as error:
        if names[0].isdecimal() or not names[0].strip():
            raise
        return names, error


def target_for(
    cells: pl.DataFrame,
    names: Sequence[str],
    *,
    tags: bool | None,
    unlabeled: Sequence[str] | None,
    match_case: bool,
    is_categorical: bool,
) -> Target:
    """Return the target for the columns with these names, or for one that is new."""
    unlabeled = [unlabeled] if isinstance(unlabeled, str) else unlabeled
    if len(names) > 1:
        if tags is False:
            raise InputError(
                f"`target` names {listed(names)}, and several columns are read as "
                "tags. For classes, name one."
            )
        return TagColumns.of_columns(cells, names, unlabeled)
    [name] = names
    own = cells.get_column(name, default=pl.Series(dtype=pl.String).clear(1))
    if unlabeled is None and own.dtype == pl.Enum:
        unlabeled = ["?"]  # The file declares its other values to be classes.
    is_single = tags is False or (is_categorical and not tags)
    classes = Classes(
        name, unlabeled, match_case, is_categorical, cased_classes(own), is_single
    )
    if is_single:
        return classes
    form, shows_tags = form_of(own)
    return Tags.of(classes, own, form) if tags or shows_tags else classes


def with_answers(
    target: Target, own: pl.Series, others: Iterable[pl.Series], *, are_tags: bool
) -> Target:
    """Return the target once labels from elsewhere are known, besides its `own` cells.

    Where the table does not show that it holds tags, those labels may.
    """
    if not isinstance(target, Classes) or target.are_single:
        return target
    if columns := [cells for cells in others if cells.count()]:
        texts = [as_text(target.plain(c.drop_nulls())) for c in (own, *columns)]
        columns.append(pl.concat(texts))
    shown = [form for form, shows_tags in map(form_of, columns) if shows_tags]
    if not (shown or are_tags):
        return target
    form = shown[-1] if shown else TagForm()
    if own.count() and (own_form := form_of(own)[0]).style != form.style:
        form = own_form
    return Tags.of(target, own, form)


def with_ledger(target: Target, own: pl.Series, labels: Sequence[str]) -> Target:
    """Do as `with_answers` for labels from Python, where any list is a row's tags."""
    if not isinstance(target, Classes):
        return target
    lists = set(filter(listed_items, labels))
    has_lists = bool(lists and lists.difference(as_text(own).unique()))
    if has_lists and not (own.count() or target.are_single):
        return Tags.of(target, own, TagForm("list"))
    cells = pl.Series(labels, dtype=pl.String)
    return with_answers(target, own, [cells], are_tags=has_lists)


def stored_target(encoder: TableEncoder, model: Any) -> Target:
    """Return the target that a fitted encoder and model were made for."""
    name, form = encoder.target_name_, encoder.tag_form_ or {}
    if not gives_tags(model):
        return Classes(name or "label")
    try:
        if "columns" in form:
            return TagColumns.of_names(name or "tags", **form)
        return Tags(name or "tags", TagForm(**form))
    except (TypeError, AttributeError):
        raise InputError(
            f"The model's tags have no usable form: {quoted(form)}."
        ) from None
