"""A table with its encoder and its numbers: all that does not depend on the answers."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from sklearn.base import clone

from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Data, Index
from nearkin._core.wording import listed, quoted
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._encoding.kinds import column_options
from nearkin._io.cells import unnamed
from nearkin._io.folders import FOLDER, IMAGE
from nearkin._io.frames import table_of_frame
from nearkin._io.labels import cased_classes
from nearkin._io.names import find_column, match_names, unique_names
from nearkin._io.read import read_table
from nearkin._io.table import Table
from nearkin._labelling.row_ids import Ids, row_ids
from nearkin._targets.base import Target
from nearkin._targets.classes import Classes

#: The column of an output that holds the notes on its rows.
NOTE_COLUMN = "label_note"
#: The columns that follow the predictions in an output.
_RESULTS = (
    rf"(confidence|accepted|unfamiliar|label_source|verdict|{NOTE_COLUMN})(_\d+)?"
    r"|probability_.*"
)


def as_table(source: Data) -> Table:
    """Return a path's table, a data frame as one, or a table itself."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_table(source)
    return table_of_frame(source)


def earlier_results(columns: Sequence[str], target: str) -> list[str]:
    """Return the columns that an earlier run added, which give the labels away."""
    first = re.compile(rf"predicted_{re.escape(target)}(_\d+)?")
    found: list[str] = []
    for name in columns:
        if first.fullmatch(name) or (found and re.fullmatch(_RESULTS, name)):
            found.append(name)
    return found


def without_columns(table: Table, names: Collection[str]) -> Table:
    """Return `table` without some columns, whatever their names."""
    kept = [column for column in table.cells if column.name not in names]
    partial = table.partial or len(kept) < table.cells.width
    return replace(table, cells=pl.DataFrame(kept), partial=partial)


def positions(numbers: Sequence[int] | None, table: Table) -> Index:
    """Return where the rows with these numbers are; for None, all rows."""
    known = table.row_numbers
    if numbers is None:
        return np.arange(len(known))
    if len(strays := np.asarray(numbers)[~np.isin(numbers, known)]):
        raise InputError(
            f"Row {strays[0]} holds no data. Rows are numbered as in a spreadsheet, "
            f"here from {known[0]} to {known[-1]}."
        )
    return np.searchsorted(known, numbers)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as it was read, and as numbers."""

    table: Table
    target: Target | None
    encoder: TableEncoder
    encoded: Encoded
    #: What was guessed about the columns.
    notes: tuple[str, ...] = ()
    #: The columns that identify a row, its group, and someone else's guess for it.
    key: str | None = None
    group: str | None = None
    guess: str | None = None
    #: Why the target was not found among the columns, if it was not.
    no_column: InputError | None = None

    def __len__(self) -> int:
        return len(self.table.cells)

    @property
    def labelled(self) -> Target:
        """The target, for work that cannot do without one."""
        if self.target is None:
            raise InputError("This needs labels; give the table's `target` column.")
        return self.target

    @property
    def own_cells(self) -> pl.Series:
        """The table's own column of labels, which is empty if it has none."""
        if self.target is not None and self.target.name in self.table.cells.columns:
            return unnamed(self.table.cells[self.target.name])
        return pl.Series(dtype=pl.String).clear(len(self))

    @property
    def content(self) -> list[pl.Series]:
        """The columns besides the labels and the results of earlier runs."""
        name, cells = self.labelled.name, self.table.cells
        hidden = {name, *earlier_results(cells.columns, name)}
        return [column for column in cells if column.name not in hidden]

    @cached_property
    def row_ids(self) -> Ids:
        """A number for each row, which only rows with the same content share."""
        columns, path = self.content, self.table.path
        if self.table.format == FOLDER and path is not None:
            # A picture is the same from wherever its folder is named.
            paths = self.table.cells[IMAGE].str.strip_prefix(f"{path.as_posix()}/")
            columns = [paths]
        return row_ids(columns, len(self))

    def own_column(self, name: str) -> str:
        """Return what a list of rows calls a column of its own, such as "row"."""
        return unique_names([*self.table.cells.columns, name])[-1]


def _named_columns(values: Data, columns: list[str]) -> list[str]:
    """Resolve names and numbers, also when they come as one list with commas."""
    values = [] if values is None else [values] if np.isscalar(values) else values
    parts = [
        [name] if match_names([name], columns) else name.split(",")
        for name in map(str, values)
    ]
    return [find_column(name.strip(), columns) for part in parts for name in part]


def _find_target(name: str, columns: list[str]) -> tuple[str, InputError | None]:
    """Return the column of labels and, if the table lacks it, the error for that."""
    try:
        return find_column(name, columns), None
    except InputError as error:
        if name.isdecimal() or not name.strip():
            raise
        return name, error


def read_dataset(
    table: Table,
    target: str | None,
    settings: TableEncoder,
    *,
    unlabeled: Sequence[str] | None,
    key: str | None,
    group: str | None,
    guess: str | None,
    progress: TaskProgress,
) -> Dataset:
    """Fit a copy of `settings` to the columns of `table` that may be learned from.

    Numbers in its options count the whole table's columns.
    """
    columns, no_column, kind = table.cells.columns, None, None
    key, group, guess = (
        None if name is None else find_column(str(name), columns)
        for name in (key, group, guess)
    )
    if target is not None:
        target, no_column = _find_target(str(target), columns)
    if guess is not None and guess == target:
        raise InputError(
            "`guess` and `target` name the same column. Give `target` a new name, for "
            "the column that will hold the answers."
        )
    given, every = (
        settings.get_params(),
        [*columns, *([str(target)] if no_column else [])],
    )
    named = {
        option: _named_columns(given[option], every) for option in column_options()
    }
    labels = pl.Series(dtype=pl.String).clear(len(table.cells))
    if target is not None:
        if unlabeled is None and table.cells.schema.get(target) == pl.Enum:
            unlabeled = ["?"]  # The file declares its other values to be classes.
        kind = Classes(
            target, unlabeled, settings.match_case, target in named["categorical"]
        )
        if no_column is None:
            kind = replace(kind, cased=cased_classes(table.cells[target]))
            labels = kind.parse(table.cells[target])[0]
    chosen = {name for names in named.values() for name in names}
    if table.format == FOLDER and IMAGE not in chosen:
        named["images"].append(IMAGE)
    earlier = [] if target is None else earlier_results(columns, target)
    earlier = [name for name in earlier if name not in chosen]
    named["ignore"] += [*earlier, *filter(None, (key, group, guess))]
    encoder = clone(settings).set_params(
        **{k: [n for n in names if n != target] or None for k, names in named.items()}
    )
    features = without_columns(table, [target or ""]).cells
    if features.is_empty():
        raise InputError(
            f"The table has no column besides {quoted(target)}. If it should have "
            "more, set `separator`."
        )
    progress("Preparing the columns", 0, 0)
    encoded = encoder.fit_encode(
        features,
        labels.alias(target or ""),
        annotations=table.annotations,
        folder=table.folder,
        progress=progress,
    )
    notes = [*encoder.notes_]
    if earlier:
        notes.append(f"Ignored the results of an earlier run: {listed(earlier)}.")
    if no_column is not None:
        notes.append(f"Added the column {quoted(target)} for labels.")
    return Dataset(
        table, kind, encoder, encoded, tuple(notes), key, group, guess, no_column
    )
