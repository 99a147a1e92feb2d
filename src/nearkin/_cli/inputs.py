"""From a command's table and options to numbers and labels."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl

from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.types import Array, LabelArray, Mask
from nearkin._core.wording import count, listed, quoted
from nearkin.tables import Table, TableEncoder, read_table
from nearkin.tables._cells import unnamed
from nearkin.tables._names import find_column, match_names, numbered

_READING = (
    *("format", "sheet", "encoding", "separator"),
    *("header_row", "data_rows", "pad_rows"),
)
_KINDS = ("ignore", "numeric", "categorical", "dates", "text")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, and what an estimator needs of it."""

    table: Table
    encoder: TableEncoder
    X: Array
    #: Rows with no measurement at all.
    blank: Mask
    #: Null for unlabelled rows; None without a target.
    labels: pl.Series | None

    @property
    def y(self) -> LabelArray:
        """The labels, with None for unlabelled rows."""
        labels = [None] * len(self.X) if self.labels is None else self.labels.to_list()
        return np.array(labels, dtype=object)


def read(path: Path, args: SimpleNamespace, session: Session) -> Table:
    """Read a table as the options say, and note what was guessed."""
    with session.progress(f"Reading {path.name}"):
        table = read_table(path, **{name: getattr(args, name) for name in _READING})
    rows, columns = table.cells.shape
    session.note(
        f"Read {path.name}: {count(rows, 'row')}, {count(columns, 'column')}.",
        table.notes,
    )
    return table


def _named_columns(values: tuple[str, ...], columns: list[str]) -> list[str]:
    """Resolve names and numbers, also when they come as one list with commas."""
    parts = [v.split(",") if not match_names([v], columns) else [v] for v in values]
    return [find_column(name.strip(), columns) for part in parts for name in part]


def _earlier_results(columns: list[str], target: str) -> list[str]:
    """Return the columns that an earlier run added, which give the labels away."""
    first = re.compile(rf"predicted_{re.escape(target)}(_\d+)?")
    rest = re.compile(r"(confidence|unfamiliar)(_\d+)?|probability_.*")
    found: list[str] = []
    for name in columns:
        if first.fullmatch(name) or (found and rest.fullmatch(name)):
            found.append(name)
    return found


def check_labels(labels: pl.Series, target: str) -> None:
    """Raise unless there are classes to learn."""
    name, given = quoted(target), unnamed(labels).drop_nulls()
    n_classes = given.n_unique()
    if not n_classes:
        raise InputError(
            f"Column {name} has no labels. Label a few rows of at least two classes; "
            "'nearkin suggest' chooses good ones."
        )
    if n_classes == 1:
        raise InputError(
            f"Column {name} has only one class, {quoted(given[0])}. Label rows of at "
            "least two classes."
        )
    numbers = given.cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    many_numbers = n_classes > 20 and not numbers.has_nulls()
    distinct = not labels.has_nulls() and n_classes > max(20, len(given) / 2)
    doubt = (
        f"Column {name} has {n_classes:,} different values in {len(given):,} rows, "
        f"such as {listed(given.unique(maintain_order=True).head(3))}. It looks "
        "like a measurement or an identifier, and nearkin predicts classes."
    )
    if distinct or (many_numbers and (numbers != numbers.floor()).any()):
        raise InputError(doubt)
    # Whole numbers may be codes, but the codes of classes are seldom this scattered.
    if many_numbers and np.ptp(numbers.to_numpy()) > 2 * n_classes:
        warnings.warn(f"{doubt} Each value is read as a class.", stacklevel=2)


def prepare(
    args: SimpleNamespace,
    session: Session,
    *,
    need_labels: bool = True,
    table: Table | None = None,
) -> Dataset:
    """Read the command's table, unless it is given, and fit its preparation."""
    if table is None:
        table = read(args.table, args, session)
    columns = table.cells.columns
    kinds = {name: _named_columns(getattr(args, name), columns) for name in _KINDS}
    features, labels, earlier = table.cells, None, []
    if args.target is not None:
        features, labels = table.split(
            args.target, unlabeled=args.unlabeled or None, match_case=args.match_case
        )
        if need_labels:
            check_labels(labels, labels.name)
        kinds = {
            k: [n for n in names if n != labels.name] for k, names in kinds.items()
        }
        chosen = {name for names in kinds.values() for name in names}
        earlier = [n for n in _earlier_results(columns, labels.name) if n not in chosen]
        if features.is_empty():
            raise InputError(
                f"The table has no column besides {quoted(labels.name)}. If it should "
                "have more, set `separator`."
            )
    kinds["ignore"] += earlier
    encoder = TableEncoder(
        **{name: names or None for name, names in kinds.items()},
        missing=list(args.missing) or None,
        decimal=args.decimal,
        date_order=args.date_order,
        match_case=args.match_case,
    )
    with session.progress("Preparing the columns"):
        X, blank = encoder._fill(encoder._fit(features, labels))
    notes = list(encoder.notes_)
    if earlier:
        notes.append(f"Ignored the results of an earlier run: {listed(earlier)}.")
    session.note(f"Learning from {count(len(encoder._columns), 'column')}.", notes)
    labels = None if labels is None else unnamed(labels)
    return Dataset(table, encoder, X, blank, labels)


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


def apply(
    encoder: TableEncoder, table: Table, args: SimpleNamespace, session: Session
) -> Dataset:
    """Prepare another table as the model's own was."""
    cells = _aligned(table, encoder)
    # How numbers and dates are written belongs to each file, not to the model.
    encoder.set_params(
        decimal=args.decimal,
        date_order=args.date_order,
        missing=list(args.missing) or encoder.missing,
    )
    with session.progress("Preparing the columns"):
        values = encoder._encode(cells)
    if n_gaps := int(np.isnan(values).any(axis=1).sum()):
        session.note(
            "Prepared the columns as for the model.",
            [f"Filled gaps in {count(n_gaps, 'row')} with the model's column means."],
        )
    return Dataset(table, encoder, *encoder._fill(values), None)
