"""Read labels that were typed into a list, an output, or any table with keys."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Data, Index
from nearkin._core.wording import listed, quoted
from nearkin._io.cells import as_text, tidy, unnamed
from nearkin._io.folders import FOLDER, IMAGE
from nearkin._io.names import match_names
from nearkin._io.table import Table
from nearkin._io.write import without_formula_guards
from nearkin._labelling import matching
from nearkin._labelling.comparing import plain_text, same_cells
from nearkin._labelling.dataset import (
    as_table,
    earlier_results,
    notes_in,
    without_columns,
)
from nearkin._labelling.drawing import DRAW_COLUMN
from nearkin._labelling.matching import UNKNOWN, Matcher
from nearkin._labelling.output import CORRECTED, SOURCE_COLUMN
from nearkin._labelling.row_ids import Ids, from_hex
from nearkin._targets.base import Target

#: The columns that nearkin puts into its lists, besides the labels.
ROW, ROW_ID, REPLACED, CONFLICT, PROPOSED = (
    "row",
    "row_id",
    "replaced_label",
    "conflict",
    "proposed",
)


@dataclass(frozen=True, eq=False)
class LabelFile:
    """The lines of a file that have been matched to rows. Empty cells are null."""

    name: str
    path: Path | None
    #: For each line: its row's position now, and its number and id as written.
    rows: Index
    numbers: Index
    ids: Ids | None
    labels: pl.Series
    #: The label from elsewhere that each line takes back.
    replaced: pl.Series
    #: Whether each line takes back the table's own label too.
    overrules_table: pl.Series
    #: How each line was drawn for an audit, if the file is a sample.
    marks: pl.Series | None
    #: What an output has in its column of notes.
    notes: pl.Series
    #: Whether its labels settle conflicts between other files.
    settles: bool
    #: How many of its labels were typed over a result, or None if it is no output.
    n_corrections: int | None
    warnings: list[str]


def _find(name: str | None, file: Table) -> str | None:
    return None if name is None else match_names([name], file.cells.columns).get(name)


def _label_and_key(
    file: Table, target: str, key: str | None
) -> tuple[str | None, str | None]:
    """Return the file's names for both columns; in a file of two, one name will do."""
    label, found_key, columns = (
        _find(target, file),
        _find(key, file),
        file.cells.columns,
    )
    if key is not None and len(columns) == 2 and (label or found_key):
        other = next(name for name in columns if name != (label or found_key))
        label, found_key = label or other, found_key or other
    if key is not None and found_key is None:
        raise _no_column(key, file)
    return label, found_key


def _no_column(name: str, file: Table) -> InputError:
    columns = listed(file.cells.columns, 20)
    return InputError(f"There is no column {quoted(name)}. The columns are {columns}.")


def _filled(cells: pl.Series, kind: Target) -> pl.Series:
    """Return cells with null for those that hold only spaces."""
    cells = kind.plain(cells)
    is_empty = tidy(cells, ()).is_null()
    return cells.gather(pl.int_range(len(cells), eager=True).set(is_empty, None))


def _typed_over(written: pl.Series, cells: pl.Series, kind: Target) -> pl.Series:
    """Return the cells that differ from what was `written`, and null elsewhere."""
    text = as_text(_filled(cells, kind))
    # A spreadsheet may have turned a class "007" into 7, or "true" into "TRUE".
    is_same = pl.Series(same_cells(written, text)) & tidy(text).is_not_null()
    is_same = (is_same & ~text.is_in(written.unique().implode())) | (text == written)
    return text.set(is_same.fill_null(True), None)


class _OutputLabels(NamedTuple):
    """What people have said in an earlier output. The fields are `LabelFile`'s."""

    labels: pl.Series
    replaced: pl.Series
    overrules_table: pl.Series
    n_corrections: int


def _labels_in_output(
    file: Table, kind: Target, own: pl.Series
) -> _OutputLabels | None:
    """Read the labels of an output, whose column of labels is `own`.

    Its column of sources repeats each class as it was written, as in "predicted: wren".
    """
    target = kind.name
    names = earlier_results(file.cells.columns, kind)
    predicted = [name for name in names if name.startswith("predicted_")]
    if not predicted:
        return None
    latest = names[names.index(predicted[-1]) :]
    if not (sources := [name for name in latest if name.startswith(SOURCE_COLUMN)]):
        raise InputError(
            f"It has no column {quoted(SOURCE_COLUMN)}, as outputs of nearkin 0.1.0 "
            "did not, so it does not show which predictions were typed over. To keep "
            f"your corrections, copy them into column {quoted(target)}, and delete the "
            f"columns from {quoted(predicted[0])} on. If there was an audit, give its "
            "file as well."
        )
    origin, written = (
        as_text(file.cells[sources[0]]).str.splitn(": ", 2).struct.unnest()
    )
    origin, written = unnamed(origin), unnamed(written)
    is_predicted = (origin == "predicted").fill_null(True) | written.is_null()
    correction = _typed_over(written, file.cells[predicted[-1]], kind)
    if len(
        lost := (origin.is_null() & correction.is_not_null() & own.is_null()).arg_true()
    ):
        raise InputError(
            f"Its row {file.row_numbers[lost[0]]} has a class in column "
            f"{quoted(predicted[-1])}, but nothing in {quoted(sources[0])}. If that "
            f"class is yours, type it into column {quoted(target)}; if not, delete it."
        )
    own = as_text(own).set(kind.parse(own)[0].is_null(), None)
    typed = _typed_over(written, own, kind).zip_with(~is_predicted, own)
    # A correction completes a label that left some tags unknown.
    partial = [text for text in own.drop_nulls().unique() if not kind.is_whole(text)]
    typed = typed.set(
        own.is_in(partial).fill_null(False) & correction.is_not_null(), None
    )
    differs = (plain_text(typed) != plain_text(correction)).fill_null(False)
    changed = correction.zip_with(correction.is_not_null(), typed)
    if len(both := differs.arg_true()):
        raise InputError(
            f"Its row {file.row_numbers[both[0]]} was changed to "
            f"{quoted(typed[both[0]])} in column {quoted(target)}, but to "
            f"{quoted(correction[both[0]])} in {quoted(predicted[-1])}. Make them "
            "agree."
        )
    kept = written.set(is_predicted | own.is_null(), None)
    replaced = written.set(is_predicted | changed.is_null(), None)
    labels = changed.zip_with(changed.is_not_null(), kept)
    overrules = (origin == CORRECTED).fill_null(False)
    return _OutputLabels(labels, replaced, overrules, correction.count())


def shows_sources(table: Table, target: Target) -> bool:
    """Return whether a table is an output that shows where its classes came from."""
    names = earlier_results(table.cells.columns, target)
    return bool(names) and any(name.startswith(SOURCE_COLUMN) for name in names[-2:])


def _numbers(file: Table, name: str) -> Index:
    text = plain_text(file.cells[name])
    return text.cast(pl.Int64, strict=False).fill_null(0).to_numpy()


def _matched(name: str, file: Table, matcher: Matcher, all_lines: bool) -> LabelFile:
    dataset = matcher.dataset
    table, kind, target = dataset.table, dataset.labelled, dataset.labelled.name
    file = replace(file, cells=kind.gathered(file.cells))
    column, file_key = _label_and_key(file, target, dataset.key)
    own = {
        role: found
        for role in (ROW, ROW_ID, REPLACED, CONFLICT, PROPOSED, DRAW_COLUMN)
        if (found := _find(dataset.own_column(role), file))
    }
    nothing = pl.Series(dtype=pl.String).clear(len(file.cells))
    labels = nothing if column is None else _filled(file.cells[column], kind)
    replaced = _filled(file.cells[own[REPLACED]], kind) if REPLACED in own else nothing
    overrules_table, n_corrections, marks = nothing.is_not_null(), None, None
    # A list of rows may repeat the results that its table has from an earlier run.
    if ROW not in own and (output := _labels_in_output(file, kind, labels)):
        labels, replaced, overrules_table, n_corrections = output
    elif column is None:
        raise _no_column(kind.column_names[0], file)
    notes = nothing if n_corrections is None else notes_in(file, kind)
    is_used = (labels.is_not_null() | replaced.is_not_null()).to_numpy()
    is_used = is_used | notes.is_not_null().to_numpy()
    if DRAW_COLUMN in own:
        marks = as_text(file.cells[own[DRAW_COLUMN]])
        is_used = is_used | (marks.is_not_null().to_numpy() & all_lines)
    lines, warnings = np.flatnonzero(is_used), list[str]()

    numbers = file.row_numbers - file.row_numbers[0] + table.row_numbers[0]
    if ROW in own:
        numbers = _numbers(file, own[ROW])
    elif len(file.cells) == len(table.cells):
        numbers = table.row_numbers
    ids = from_hex(file.cells[own[ROW_ID]].gather(lines)) if ROW_ID in own else None
    if not len(lines):
        rows = lines
    elif dataset.key is not None and file_key is not None:
        keys = unnamed(file.cells[file_key])[lines]
        rows = matching.by_key(table.cells[dataset.key], keys, warnings)
    elif table.format == FOLDER and (pictures := _find(IMAGE, file)):
        rows = matching.by_picture(table, file.cells[pictures].gather(lines))
    else:
        apart = {
            column or "",
            *own.values(),
            *earlier_results(file.cells.columns, kind),
        }
        copies = without_columns(file, apart).cells
        content = [cells.name for cells in dataset.content]
        if (
            ROW not in own
            and n_corrections is None
            and not _is_whole(copies, content, len(table.cells))
        ):
            raise InputError(
                f"The file has no column {quoted(dataset.own_column(ROW))}, and is not "
                "a copy of the whole table. Set `key` to a column that identifies the "
                "rows in both."
            )
        part = Table(
            copies[lines] if copies.width else copies,
            file.row_numbers[lines],
            file.format,
        )
        hints = as_text(replaced).zip_with(replaced.is_not_null(), as_text(labels))[
            lines
        ]
        rows = matcher.by_cells(part, numbers[lines], hints, ids)
    is_known = rows != UNKNOWN
    lines = lines[is_known]
    return LabelFile(
        name,
        file.path,
        rows[is_known],
        numbers[lines],
        None if ids is None else ids[is_known],
        labels[lines],
        as_text(replaced)[lines],
        overrules_table[lines],
        None if marks is None else marks[lines],
        notes[lines],
        CONFLICT in own,
        n_corrections,
        [f"{name}: {warning}" for warning in warnings],
    )


def _is_whole(copies: pl.DataFrame, content: list[str], n_rows: int) -> bool:
    """Return whether a file has all the table's columns, or some for all its rows."""
    n_shared = len(match_names(content, copies.columns))
    return n_shared == len(content) or (n_shared > 0 and len(copies) == n_rows)


def read_label_file(
    source: Data, matcher: Matcher, *, all_lines: bool = False
) -> LabelFile:
    """Read a path, a table or a data frame of labels.

    Lines with no label are left out, unless they were drawn and `all_lines` is true.
    """
    file = as_table(source)
    if file.format == "csv" and _find(matcher.dataset.own_column(ROW), file):
        file = replace(file, cells=without_formula_guards(file.cells))
    name = "the frame of labels" if file.path is None else file.path.name
    try:
        return _matched(name, file, matcher, all_lines)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def label_cells(file: Table, target: Target) -> pl.Series:
    """Return the column of a file that has the name of `target`, or else no cells."""
    name = _find(target.name, file)
    return pl.Series(dtype=pl.String) if name is None else unnamed(file.cells[name])
