"""Read saved work back into a ledger.

The log has the history. The two CSV files have the last word on each row's label,
since people may edit them, and may copy them without the hidden log.
"""

import hashlib
import json
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._checking.audit import DEFAULT_ACCEPT
from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, quoted
from nearkin._io.names import match_names
from nearkin._io.read import read_table
from nearkin._labelling import log
from nearkin._labelling.conflicts import check_agreement
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.drawing import DRAW_COLUMN
from nearkin._labelling.events import (
    THE_PAGE,
    Answers,
    AuditDrawn,
    AuditEnded,
    Check,
    CheckEnded,
    ClassAdded,
    ClassRemoved,
    ClassRenamed,
    Event,
    LabelOrigin,
    Marked,
)
from nearkin._labelling.label_files import REPLACED, LabelFile, read_label_file
from nearkin._labelling.ledger import NO_CLASS, Ledger
from nearkin._labelling.matching import UNKNOWN, Matcher
from nearkin._labelling.naming import check_name
from nearkin._labelling.row_ids import Ids
from nearkin._labelling.sources import THE_TABLE, Start
from nearkin._targets.base import Target
from nearkin._targets.classes import Classes

#: The version of the log. The first had no number, and held no events.
VERSION = 2


@dataclass(frozen=True)
class WorkPaths:
    """Where the work on one column is kept, given its file of `labels`."""

    labels: Path

    def _beside(self, pattern: str) -> Path:
        return self.labels.with_name(
            pattern.format(self.labels.stem.removesuffix(".labels"))
        )

    @property
    def audit(self) -> Path:
        """The rows and answers of the audit that is under way."""
        return self._beside("{}.audit.csv")

    @property
    def conflicts(self) -> Path:
        """The rows on which files disagree."""
        return self._beside("{}.conflicts.csv")

    @property
    def log(self) -> Path:
        """The events."""
        return self._beside(".{}.nearkin.json")

    @property
    def check(self) -> Path:
        """The predictions that are being checked, which are too many for the log."""
        return self._beside(".{}.check.npz")

    @property
    def lock(self) -> Path:
        """What keeps two programs from writing at once."""
        return self._beside(".{}.lock")

    def exist(self) -> bool:
        """Return whether any work has been saved."""
        return any(path.exists() for path in (self.labels, self.audit, self.log))


def _safe(name: str) -> str:
    """Return a part of a file's name, which no other name gives."""
    if re.fullmatch(r"[\w -]{1,40}", name):
        return name
    return (
        re.sub(r"\W+", "_", name)[:30] + hashlib.sha256(name.encode()).hexdigest()[:6]
    )


def usual_paths(dataset: Dataset) -> WorkPaths | None:
    """Return where the work goes unless someone names a file; None for a data frame."""
    path, sheet = dataset.table.path, dataset.table.sheet
    if path is None or not path.exists():
        return None
    path = path.resolve() if path.is_dir() else path
    stem, column = (
        path.name if path.is_dir() else path.stem,
        _safe(dataset.labelled.name),
    )
    plain = WorkPaths(path.with_name(f"{stem}.{column}.labels.csv"))
    if sheet is None:
        return plain
    # The plain name belongs to the sheet that was labelled first.
    own = WorkPaths(path.with_name(f"{stem}.{_safe(sheet)}.{column}.labels.csv"))
    is_taken = _read_log(plain.log).get("sheet") not in (None, sheet)
    return own if is_taken or own.exist() else plain


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged. Delete it: that loses the history and any check under "
        "way, but no label and no audit."
    )


def _read_log(path: Path) -> log.Json:
    try:
        content = dict(json.loads(path.read_bytes())) if path.exists() else {}
        is_newer = content.get("version", 1) > VERSION
    except (ValueError, TypeError):
        raise _damaged(path) from None
    if is_newer:
        raise InputError(f"{path} was written by a later nearkin. Upgrade to open it.")
    return content


def said_of_tags(target: Target, ledger: Ledger) -> bool | None:
    """Return whether the labels are tags, or None if later ones may still show that."""
    if not isinstance(target, Classes):
        return True
    on_page = (getattr(event, "source", None) == THE_PAGE for event in ledger.events)
    return False if target.are_single or any(on_page) else None


def saved_kind(paths: WorkPaths) -> tuple[bool | None, list[Path]]:
    """Return `said_of_tags` for saved work, and the files that hold its labels."""
    content = _read_log(paths.log)
    if not paths.labels.exists() and content.get("has_labels"):
        return None, []
    try:
        sheets = [e["path"] for e in content.get("events", ()) if e["event"] == "sheet"]
        files = [paths.labels, *(paths.labels.parent / sheet for sheet in sheets)]
    except (KeyError, TypeError):
        raise _damaged(paths.log) from None
    is_first_version = bool(content) and "events" not in content
    are_tags = False if is_first_version else content.get("tags")
    return are_tags, [file for file in files if file.exists()]


def _read_file(path: Path, own_column: str, matcher: Matcher) -> LabelFile | None:
    if not path.exists():
        return None
    try:
        file = read_table(path, format="csv", header_row=1, data_rows=(2, None))
    except InputError as error:
        raise InputError(
            f"{error} The labelling resumes from this file, so mend it, or delete it "
            "if it holds no labels."
        ) from None
    if not match_names([matcher.dataset.own_column(own_column)], file.cells.columns):
        raise InputError(
            f"{path.name} has no column {quoted(own_column)} in its first row, so it "
            "is other work and must not be written over. Give it as `labels`, and set "
            "`save` to another file."
        )
    try:
        return read_label_file(file, matcher, all_lines=True)
    except InputError as error:
        raise InputError(
            f"{error} To start afresh, set `save` to another file."
        ) from None


class _Resuming:
    """One reading of the saved work."""

    def __init__(self, paths: WorkPaths, matcher: Matcher, start: Start) -> None:
        self.paths, self.matcher, self.start = paths, matcher, start
        self.dataset, self.notes = matcher.dataset, list[str]()
        self.labels = _read_file(paths.labels, REPLACED, matcher)
        self.audit = _read_file(paths.audit, DRAW_COLUMN, matcher)
        self.log = _read_log(paths.log)
        if self.labels is None and self.log.get("has_labels"):
            self.log = {}  # Someone has deleted the labels, to start afresh.

    def _locate(self, ids: Ids, numbers: Index) -> Index:
        """Find rows by their ids, or else as their lines in the CSV files were."""
        matched = {
            (id_, number): row
            for file in (self.labels, self.audit)
            if file is not None and file.ids is not None
            for id_, number, row in zip(
                file.ids.tolist(),
                file.numbers.tolist(),
                file.rows.tolist(),
                strict=True,
            )
        }
        rows = self.matcher.by_ids(ids, numbers)
        for place in np.flatnonzero(rows == UNKNOWN).tolist():
            rows[place] = matched.get((int(ids[place]), int(numbers[place])), UNKNOWN)
        return rows

    def _with_predictions(self, ledger: Ledger) -> Ledger:
        """Put the rows of the check under way back, or end it if their file is gone."""
        if (check := ledger.check) is None:
            return ledger
        if self.paths.check.exists():
            with np.load(self.paths.check) as saved:
                if (saved["expected"], len(saved["ids"])) == (
                    check.expected,
                    check.size,
                ):
                    last = [e for e in ledger.events if isinstance(e, Check)][-1]
                    whole = replace(
                        last,
                        rows=self._locate(saved["ids"], saved["numbers"]),
                        codes=saved["codes"].astype(np.intp),
                        confidence=saved["confidence"],
                    )
                    events = (
                        whole if event is last else event for event in ledger.events
                    )
                    return ledger.replayed(events)
        self.notes.append(
            f"{self.paths.check.name} is gone, so the check starts again."
        )
        return ledger.add(CheckEnded(check))

    def _replayed(self) -> Ledger:
        base = self.start.ledger
        try:
            events = log.from_json(self.log["events"], self._locate)
            events = log.in_spelling(events, base)
            return self._with_predictions(base.add(*events))
        except (KeyError, TypeError, IndexError, AttributeError, zipfile.BadZipFile):
            raise _damaged(self.paths.log) from None

    def _class_changes(self) -> list[Event]:
        """Tell from the labels which classes were renamed, where no log says so."""
        base, file, events = self.start.ledger, self.labels, list[Event]()
        listed = self.log.get("classes", [])
        lines = (
            {}
            if file is None
            else dict(zip(file.rows.tolist(), file.labels, strict=True))
        )
        for old in base.classes if base.labels == base.classes else ():
            names = Counter(
                lines.get(r, old)
                for r in np.flatnonzero(base.have(old, base.codes)).tolist()
            )
            if names and old not in names and old not in listed:
                new = names.most_common(1)[0][0]
                is_new = new is not None and new not in base.classes
                events.append(
                    ClassRenamed(old, new.strip()) if is_new else ClassRemoved(old)
                )
        added = self.dataset.labelled.named(listed, base.add(*events).classes)
        return events + [ClassAdded(name, is_offered=True) for name in added if name]

    def _first_version_marks(self) -> list[Event]:
        """Return the skipped and kept rows of a first log, which has positions."""
        file = self.labels
        has_moved = (
            file is not None
            and (self.matcher.at_numbers(file.numbers) != file.rows).any()
        )
        if has_moved or self.log.get("n_rows") != len(self.dataset):
            return []
        return [
            Marked(np.array(rows, np.intp), mark)
            for mark in ("skipped", "confirmed")
            if (rows := self.log.get(mark))
        ]

    def _first_version_audit_holds(self, ledger: Ledger) -> bool:
        """Return whether the labels are still those that a first log's audit was of."""
        order = np.full(len(ledger.classes) + 1, NO_CLASS)
        order[ledger.codes_of(self.log["classes"])] = np.arange(
            len(self.log["classes"])
        )
        order[-1] = NO_CLASS
        codes = order[ledger.learned_codes].astype("<i8")
        return (
            hashlib.sha256(codes.tobytes()).hexdigest() == self.log["audit"]["labels"]
        )

    def _names_in(self, file: LabelFile, ledger: Ledger) -> list[str | None]:
        for row, name in zip(
            file.rows[(firsts := file.labels.arg_unique())],
            file.labels[firsts],
            strict=True,
        ):
            try:
                if name is not None and name not in ledger.labels:
                    for part in ledger.target.names_in(name):
                        check_name(part.strip())
            except InputError as error:
                number = self.dataset.table.row_numbers[row]
                raise InputError(f"{file.name}, for row {number}: {error}") from None
        return self.dataset.labelled.spelled(file.labels.to_list(), ledger.classes)

    def _agreed(self, file: LabelFile, ledger: Ledger) -> dict[int, str | None]:
        """Return a file's labels, unless another source has since said otherwise."""
        base, target = self.start.ledger, self.dataset.labelled
        labels = dict(
            zip(file.rows.tolist(), self._names_in(file, ledger), strict=True)
        )
        replaced = target.spelled(file.replaced.to_list(), base.classes)
        renamed = [*ledger.labels, None]
        now = [renamed[code] for code in ledger.codes_of(base.labels)]
        disputed = []
        for row, old in zip(file.rows.tolist(), replaced, strict=True):
            if (other := base.label_of(row)) in (None, old, labels[row]):
                continue
            if row in self.start.settled or labels[row] in (None, now[base.codes[row]]):
                labels[row] = now[base.codes[row]] or other
            else:
                source = getattr(base.events[base.steps[row]], "source", THE_TABLE)
                disputed += [(row, other, source), (row, labels[row], file.name)]
        if disputed:
            agreeing = [
                (row, name, source)
                for row, name in labels.items()
                if name and name == base.label_of(row)
                for source in (
                    getattr(base.events[base.steps[row]], "source", THE_TABLE),
                    file.name,
                )
            ]
            entries = pl.DataFrame(
                disputed + agreeing, ["row", "label", "source"], orient="row"
            )
            check_agreement(self.dataset, entries)
        return labels

    def _with_edits(
        self,
        ledger: Ledger,
        labels: dict[int, str | None],
        name: str,
        origin: LabelOrigin,
    ) -> Ledger:
        edits = {row: new for row, new in labels.items() if new != ledger.label_of(row)}
        if not edits:
            return ledger
        return ledger.add(
            Answers(np.fromiter(edits, np.intp), tuple(edits.values()), name, origin)
        )

    def _with_labels(self, ledger: Ledger) -> Ledger:
        base = self.start.ledger
        labels = {} if self.labels is None else self._agreed(self.labels, ledger)
        held = set() if ledger.audit is None else set(ledger.audit.rows.tolist())
        names = [*ledger.labels, None]
        before = [names[code] for code in ledger.codes_of([*base.labels, None])]
        # A row whose line was deleted has the label again that it began with.
        deleted = {
            row: before[base.codes[row]]
            for event in ledger.events[len(base.events) :]
            if isinstance(event, Answers)
            for row in event.rows.tolist()
            if row not in labels and row not in held
        }
        return self._with_edits(
            ledger, labels | deleted, self.paths.labels.name, LabelOrigin.ANSWERED
        )

    def _with_audit(self, ledger: Ledger) -> Ledger:
        if (file := self.audit) is None or file.marks is None:
            return ledger
        first = self.log.get("audit") or {}
        if ledger.audit is None or not np.isin(file.rows, ledger.audit.rows).all():
            accept = first.get("accept", DEFAULT_ACCEPT)
            ledger = ledger.add(AuditDrawn(file.rows, tuple(file.marks), accept))
        ledger = self._with_edits(
            ledger, self._agreed(file, ledger), file.name, LabelOrigin.CHECKED
        )
        if first and not self._first_version_audit_holds(ledger):
            self.notes.append(
                "The rows or their labels have changed since the audit was drawn, so "
                "it has ended. Its answers are labels now."
            )
            return ledger.add(AuditEnded())
        return ledger

    def ledger(self) -> Ledger:
        if "events" in self.log:
            ledger = self._with_labels(self._replayed())
        else:
            ledger = self._with_labels(self.start.ledger.add(*self._class_changes()))
            ledger = ledger.add(*self._first_version_marks())
        return self._with_audit(ledger)


def resume(
    paths: WorkPaths, matcher: Matcher, start: Start
) -> tuple[Ledger, list[str]]:
    """Return the ledger after the saved work, and notes on it. No file is changed."""
    reading = _Resuming(paths, matcher, start)
    ledger, files = (
        reading.ledger(),
        ((reading.labels, "label"), (reading.audit, "answer")),
    )
    notes = [
        f"Read {count(file.labels.count(), noun)} from {file.name}."
        for file, noun in files
        if file is not None
    ]
    return ledger, notes + reading.notes
