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
from nearkin._core.wording import listed
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._encoding.kinds import column_options
from nearkin._io.cells import as_text, unnamed
from nearkin._io.folders import FOLDER, IMAGE
from nearkin._io.frames import table_of_frame
from nearkin._io.names import find_column, match_names, unique_names
from nearkin._io.read import read_table
from nearkin._io.table import Table
from nearkin._labelling.row_ids import Ids, row_ids
from nearkin._labelling.targets import find_columns, target_for
from nearkin._targets.base import Target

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


def earlier_results(columns: Sequence[str], target: Target) -> list[str]:
    """Return the columns that an earlier run added, which give the labels away."""
    names = "|".join(
        map(re.escape, {target.name, *target.column_names, *target.fixed_names})
    )
    first = re.compile(rf"predicted_({names})(_\d+)?")
    found: list[str] = []
    for name in columns:
        if first.fullmatch(name) or (found and re.fullmatch(_RESULTS, name)):
            found.append(name)
    return found


def notes_in(table: Table, target: Target) -> pl.Series:
    """Return each row's latest note among a table's earlier results, or null."""
    notes = pl.Series(dtype=pl.String).clear(len(table.cells))
    for name in earlier_results(table.cells.columns, target):
        if name.startswith(NOTE_COLUMN):
            notes = as_text(table.cells[name]).replace("", None).fill_null(notes)
    return notes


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


def own_cells(table: Table, target: Target | None) -> pl.Series:
    """Return a table's labels in one column, which is empty if it has none."""
    if target is None or target.column_names[0] not in table.cells.columns:
        return pl.Series(dtype=pl.String).clear(len(table.cells))
    own = pl.DataFrame([table.cells[name] for name in target.column_names])
    return unnamed(target.gathered(own)[target.name])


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

    @cached_property
    def own_cells(self) -> pl.Series:
        """The table's own column of labels, which is empty if it has none."""
        return own_cells(self.table, self.target)

    @property
    def content(self) -> list[pl.Series]:
        """The columns besides the labels and the results of earlier runs."""
        target, cells = self.labelled, self.table.cells
        hidden = {*target.column_names, *earlier_results(cells.columns, target)}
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


def read_dataset(
    table: Table,
    target: str | Sequence[str] | None,
    settings: TableEncoder,
    *,
    tags: bool | None,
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
    names = list[str]()
    if target is not None:
        names, no_column = find_columns(target, columns)
    if guess in names:
        raise InputError(
            "`guess` and `target` name the same column. Give `target` a new name, for "
            "the column that will hold the answers."
        )
    given, every = settings.get_params(), [*columns, *(names if no_column else [])]
    named = {
        option: _named_columns(given[option], every) for option in column_options()
    }
    labels = pl.Series(dtype=pl.String).clear(len(table.cells))
    if names:
        kind = target_for(
            table.cells,
            names,
            tags=tags,
            unlabeled=unlabeled,
            match_case=settings.match_case,
            is_categorical=names[0] in named["categorical"],
        )
        labels = kind.parse(own_cells(table, kind))[0].alias(kind.name)
    elif tags:
        raise InputError("`tags` needs a `target` column.")
    chosen = {name for listing in named.values() for name in listing}
    if table.format == FOLDER and IMAGE not in chosen:
        named["images"].append(IMAGE)
    earlier = [] if kind is None else earlier_results(columns, kind)
    earlier = [name for name in earlier if name not in chosen]
    named["ignore"] += [*earlier, *filter(None, (key, group, guess))]
    encoder = clone(settings).set_params(
        **{k: [n for n in own if n not in names] or None for k, own in named.items()}
    )
    features = without_columns(table, names).cells
    if features.is_empty():
        raise InputError(
            f"The table has no column besides {listed(names)}. If it should have "
            "more, set `separator`."
        )
    progress("Preparing the columns", 0, 0)
    encoded = encoder.fit_encode(
        features,
        labels,
        annotations=table.annotations,
        folder=table.folder,
        progress=progress,
    )
    notes = [*encoder.notes_]
    if earlier:
        notes.append(f"Ignored the results of an earlier run: {listed(earlier)}.")
    if no_column is not None:
        notes.append(f"Added the column {listed(names)} for labels.")
    return Dataset(
        table, kind, encoder, encoded, tuple(notes), key, group, guess, no_column
    )
