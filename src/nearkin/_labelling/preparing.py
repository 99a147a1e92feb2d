"""From what a user gives to a table, labels worth learning from, and an encoder."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.base import clone

from nearkin._core.errors import InputError
from nearkin._core.types import Data
from nearkin._core.wording import listed, quoted
from nearkin._encoding.encoder import TableEncoder
from nearkin._encoding.kinds import column_options
from nearkin._io.cells import unnamed
from nearkin._io.folders import CLASS, FOLDER, IMAGE
from nearkin._io.frames import as_frame
from nearkin._io.names import find_column, match_names
from nearkin._io.read import read_table
from nearkin._io.table import Table

#: A column with more different numbers than this may be a measurement.
_MANY_CLASSES = 20


def as_table(source: Data) -> Table:
    """Return a path's table, a data frame as one, or a table itself."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(source)
    cells = as_frame(source)[0]
    if cells.is_empty():
        raise InputError("The table has no data rows.")
    return Table(cells, np.arange(1, len(cells) + 1), "frame")


def find_target(name: str, columns: list[str]) -> tuple[str, InputError | None]:
    """Return the column of labels and, if the table lacks it, the error for that."""
    try:
        return find_column(name, columns), None
    except InputError as error:
        if name.isdecimal() or not name.strip():
            raise
        return name, error


def usual_target(table: Table, classes: Sequence[str]) -> str | None:
    """Return the column of labels where it goes without saying."""
    return CLASS if table.format == FOLDER or classes else None


def _named_columns(values: Data, columns: list[str]) -> list[str]:
    """Resolve names and numbers, also when they come as one list with commas."""
    values = [] if values is None else [values] if np.isscalar(values) else values
    parts = [
        [name] if match_names([name], columns) else name.split(",")
        for name in map(str, values)
    ]
    return [find_column(name.strip(), columns) for part in parts for name in part]


def earlier_results(columns: Sequence[str], target: str) -> list[str]:
    """Return the columns that an earlier run added, which give the labels away."""
    first = re.compile(rf"predicted_{re.escape(target)}(_\d+)?")
    rest = re.compile(r"(confidence|accepted|unfamiliar)(_\d+)?|probability_.*")
    found: list[str] = []
    for name in columns:
        if first.fullmatch(name) or (found and rest.fullmatch(name)):
            found.append(name)
    return found


def without_columns(table: Table, names: Collection[str]) -> Table:
    """Return `table` without some columns, whatever their names."""
    kept = [column for column in table.cells if column.name not in names]
    partial = table.partial or len(kept) < table.cells.width
    return replace(table, cells=pl.DataFrame(kept), partial=partial)


def encoder_for(
    table: Table, target: str | None, settings: TableEncoder, ignore: Sequence[str]
) -> tuple[TableEncoder, list[str]]:
    """Return an unfitted encoder for the columns besides `target`, and notes.

    Numbers in the options of `settings` count the whole table's columns. The encoder
    also leaves out `ignore`, and the results of an earlier run unless they are named.
    """
    columns, given = table.cells.columns, settings.get_params()
    named = {
        option: [n for n in _named_columns(given[option], columns) if n != target]
        for option in column_options()
    }
    chosen = {name for names in named.values() for name in names}
    if table.format == FOLDER and IMAGE not in chosen:
        named["images"].append(IMAGE)
    earlier = [] if target is None else earlier_results(columns, target)
    earlier = [name for name in earlier if name not in chosen]
    named["ignore"] += [*earlier, *(name for name in ignore if name != target)]
    encoder = clone(settings).set_params(**{k: v or None for k, v in named.items()})
    note = f"Ignored the results of an earlier run: {listed(earlier)}."
    return encoder, [note] if earlier else []


def check_classes(labels: pl.Series, target: str) -> None:
    """Raise unless there are two classes to tell apart."""
    name, classes = quoted(target), labels.drop_nulls().unique()
    if not len(classes):
        raise InputError(
            f"Column {name} has no labels. Label a few rows of at least two classes; "
            "'nearkin suggest' chooses good ones."
        )
    if len(classes) == 1:
        raise InputError(
            f"Column {name} has only one class, {quoted(classes[0])}. Label rows of at "
            "least two classes."
        )


def doubts_about_classes(labels: pl.Series) -> list[str]:
    """Raise if the labels are measurements or identifiers, and warn if they may be."""
    given = unnamed(labels).drop_nulls()
    n_classes = given.n_unique()
    if n_classes <= _MANY_CLASSES:
        return []
    numbers = given.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    numeric = not numbers.has_nulls()
    distinct = len(given) == len(labels) and n_classes > len(given) / 2
    doubt = (
        f"Column {quoted(labels.name)} has {n_classes:,} different values in "
        f"{len(given):,} rows, such as "
        f"{listed(given.unique(maintain_order=True).head(3))}. It looks like a "
        "measurement or an identifier, and nearkin predicts classes."
    )
    if distinct or (numeric and (numbers != numbers.floor()).any()):
        raise InputError(doubt)
    # Whole numbers may be codes, but the codes of classes are seldom this scattered.
    if numeric and np.ptp(numbers.to_numpy()) > 2 * n_classes:
        return [f"{doubt} Each value is read as a class."]
    return []
