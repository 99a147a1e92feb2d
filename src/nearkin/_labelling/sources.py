"""Start a ledger from the table's own labels, files of labels, and audits."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Data, Index
from nearkin._core.wording import count
from nearkin._io.cells import as_text
from nearkin._io.names import unique_names
from nearkin._labelling.conflicts import check_agreement
from nearkin._labelling.drawing import AN_AUDIT
from nearkin._labelling.events import (
    Answers,
    AuditDrawn,
    ClassAdded,
    Event,
    LabelOrigin,
    Noted,
)
from nearkin._labelling.label_files import LabelFile, read_label_file
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.matching import Matcher

THE_TABLE = "the table"


class Start(NamedTuple):
    """The labels from before any work on the page, and what to say about them."""

    ledger: Ledger
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    #: The rows whose label comes from a sheet of settled conflicts.
    settled: frozenset[int] = frozenset()
    #: The files that were read.
    paths: tuple[Path, ...] = ()


def each(sources: Data) -> list[Data]:
    """Return one source, several or None as a list."""
    if sources is None or isinstance(sources, list | tuple):
        return list(sources or ())
    return [sources]


def _entries(
    rows: Index, cells: pl.Series, place: int, takes_back: bool = False
) -> pl.DataFrame:
    entries = {"row": rows.astype(int), "label": as_text(cells), "place": place}
    return pl.DataFrame(entries | {"takes_back": takes_back})


def _all_entries(
    matcher: Matcher, files: Sequence[LabelFile], n_plain: int
) -> tuple[pl.DataFrame, list[str]]:
    """Return every label with its row and its source's place, the table's being 0."""
    dataset = matcher.dataset
    own = as_text(dataset.labelled.plain(dataset.own_cells))
    parts = [_entries(np.arange(len(own)), own, 0)]
    for place, file in enumerate(files, 1):
        # A list repeats the table's own cell, such as "?", until someone types over it.
        is_new = as_text(file.labels).ne_missing(own[file.rows])
        is_new |= place > n_plain or file.settles
        parts.append(
            _entries(file.rows, file.labels, place).filter(is_new).drop_nulls()
        )
        parts.append(_entries(file.rows, file.replaced, place, True).drop_nulls())
        rows = file.rows[(file.overrules_table & is_new).to_numpy()]
        parts.append(_entries(rows, own[rows], place, True).drop_nulls())
    entries = pl.concat(parts)
    labels, warnings = dataset.labelled.parse(entries["label"])
    return entries.with_columns(label=labels).drop_nulls(), warnings


def _standing(entries: pl.DataFrame, settling: list[int]) -> pl.DataFrame:
    """Return the labels that no other file has taken back or settled."""
    given, taken_back = (
        entries.filter(pl.col("takes_back") == b) for b in (False, True)
    )
    overruled = given.join(taken_back, on=["row", "label"])
    overruled = overruled.filter(pl.col("place") != pl.col("place_right"))
    kept = given.join(
        overruled, on=["row", "label", "place"], how="anti", maintain_order="left"
    )
    # Two files that each take back the other's label are in conflict.
    both = overruled.filter(pl.col("label").n_unique().over("row") > 1)
    both = both.join(kept, on="row", how="anti").select(given.columns)
    kept, settles = pl.concat([kept, both]), pl.col("place").is_in(settling)
    return kept.filter(settles | ~settles.any().over("row")) if settling else kept


def _notes(files: Sequence[LabelFile], audits: Sequence[LabelFile]) -> list[str]:
    notes = [
        f"Read {count(file.labels.count(), noun)} from {file.name}."
        for group, noun in ((files, "label"), (audits, "answer"))
        for file in group
    ]
    return notes + [
        f"Of those in {file.name}, {file.n_corrections:,} were typed over its results."
        for file in files
        if file.n_corrections
    ]


def start_ledger(matcher: Matcher, labels: Data, audit: Data, accept: float) -> Start:
    """Merge the table's own column with `labels`, and with the answers in `audit`.

    Raises
    ------
    ConflictError
        If two sources give a row different labels.
    """
    dataset = matcher.dataset
    if each(audit):
        dataset.labelled.need_classes(AN_AUDIT)
    files = [read_label_file(source, matcher) for source in each(labels)]
    audits = [
        read_label_file(source, matcher, all_lines=True) for source in each(audit)
    ]
    every = [*files, *audits]
    entries, warnings = _all_entries(matcher, every, len(files))
    settling = [place for place, file in enumerate(every, 1) if file.settles]
    taken_back = entries.filter("takes_back")
    names = pl.Series(unique_names([THE_TABLE, *(file.name for file in every)]))
    standing = _standing(entries, settling) if every else entries
    if every:
        check_agreement(dataset, standing.with_columns(source=names[standing["place"]]))
    warnings += dataset.labelled.check(_by_row(standing, len(dataset)))

    dtypes = [dataset.own_cells.dtype, *(file.labels.dtype for file in every)]
    dtype = dtypes[int(standing["place"].to_numpy().min(initial=len(every)))]
    target = dataset.labelled
    used = {n for label in standing["label"].unique() for n in target.names_in(label)}
    classes = pl.Series(sorted(used.union(target.fixed_names)), dtype=pl.String)
    classes = classes[target.typed(classes, dtype).arg_sort()]
    events: list[Event] = [ClassAdded(name) for name in classes]
    own = entries.filter(pl.col("place") == 0).join(taken_back, on=["row", "label"])
    if len(gone := np.setdiff1d(own["row"], standing["row"])):
        events.append(Answers(gone, (None,) * len(gone), "another file"))
    is_audited = pl.col("place") > len(files)
    first = standing.sort(~is_audited, "place", maintain_order=True)
    first = first.unique("row", keep="first", maintain_order=True)
    for place, part in sorted(first.partition_by("place", as_dict=True).items()):
        origin = LabelOrigin.CHECKED if place[0] > len(files) else LabelOrigin.ANSWERED
        origin = origin if place[0] else LabelOrigin.GIVEN
        rows, values = part["row"].to_numpy(), tuple(part["label"])
        events.append(Answers(rows, values, names[place[0]], origin, dtype=dtype))
    for file in files:
        lines = file.notes.is_not_null().arg_true()
        events += [Noted(file.rows[[line]], file.notes[line]) for line in lines]
    for file in audits:
        marks = (None,) * len(file.rows) if file.marks is None else tuple(file.marks)
        events.append(AuditDrawn(file.rows, marks, accept))

    warnings += [warning for file in every for warning in file.warnings]
    audited = {file.name for file in audits}
    warnings += [
        f"{file.name} was drawn for an audit, and is also given as labels. Its rows "
        "are not learned from, since that would end the audit's guarantee."
        for file in files
        if file.name in audited and file.marks is not None
    ]
    settled = standing.filter(pl.col("place").is_in(settling))["row"]
    notes = tuple(_notes(files, audits))
    return Start(
        Ledger(len(dataset), events, target),
        notes,
        tuple(warnings),
        frozenset(settled),
        tuple(file.path for file in every if file.path),
    )


def check_answered(ledger: Ledger) -> None:
    """Raise if a file of an audit was given before anyone typed into it."""
    if ledger.audit is not None and not ledger.is_known[ledger.audit.rows].any():
        raise InputError("The audit has no answers. Type each drawn row's class first.")


def _by_row(entries: pl.DataFrame, n_rows: int) -> pl.Series:
    labels = pl.Series(dtype=pl.String).clear(n_rows)
    return labels.scatter(entries["row"], entries["label"])
