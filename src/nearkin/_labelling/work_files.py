"""Keep a ledger on disk, in files that ``--labels`` and ``--audit`` read too."""

import hashlib
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._io.cells import as_text
from nearkin._io.write import spreadsheet_text
from nearkin._labelling import log
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.drawing import DRAW_COLUMN
from nearkin._labelling.events import Check, Event
from nearkin._labelling.label_files import REPLACED, ROW, ROW_ID
from nearkin._labelling.ledger import NO_CLASS, Ledger
from nearkin._labelling.matching import Matcher
from nearkin._labelling.replacing import check_destination, digest_of, same_file
from nearkin._labelling.resuming import VERSION, WorkPaths, resume, said_of_tags
from nearkin._labelling.row_ids import as_hex
from nearkin._labelling.sources import Start
from nearkin._persistence.atomic import atomic_path

#: Each line repeats so many of its row's cells. They tell a reader which row it is, and
#: find the row if its id has changed. Whole rows would make each save slow.
_CELLS_REPEATED = 4
#: They are chosen among the first so many columns, and none has a longer cell.
_COLUMNS_TRIED, _LONGEST_CELL = 50, 10_000


def _telling_columns(dataset: Dataset) -> list[pl.Series]:
    """Return the key, and the few columns that best tell the rows apart."""
    kinds = dataset.encoder.kinds_
    texts = [
        as_text(column).alias(column.name)
        for column in dataset.content[:_COLUMNS_TRIED]
        if kinds.get(column.name) != "ignored"
        and (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical))
    ]
    texts = [t for t in texts if not (t.str.len_chars() > _LONGEST_CELL).any()]
    order = np.argsort([-text.n_unique() for text in texts], kind="stable")
    keys = [dataset.table.cells[dataset.key]] if dataset.key else []
    chosen = [texts[place] for place in sorted(order[:_CELLS_REPEATED])]
    return [as_text(key).alias(key.name) for key in keys] + chosen


def _check_paths(paths: WorkPaths, dataset: Dataset, inputs: Sequence[Path]) -> None:
    path, table = paths.labels, dataset.table.path
    if path.suffix.lower() != ".csv":
        raise InputError(f"`save` must name a .csv file, not {path.name}.")
    if any(same_file(path, source) for source in inputs):
        raise InputError(
            f"{path.name} is where new labels go, and it is read anyway. Leave it "
            "out of `labels`, or set `save` to another file."
        )
    try:
        check_destination(path)
    except InputError as error:
        raise InputError(f"{error} Set `save` to a file elsewhere.") from None
    for own in (paths.labels, paths.audit):
        if table is not None and same_file(own, table):
            raise InputError(f"{own.name} is the table. Set `save` to another file.")


class WorkFiles:
    """The files of one column's work, which nobody else may write until `close`.

    Attributes
    ----------
    ledger : Ledger
        What was saved last, or was found in the files.
    notes : list of str
        What was found there.
    """

    def __init__(self, paths: WorkPaths, dataset: Dataset, start: Start) -> None:
        _check_paths(paths, dataset, start.paths)
        self.paths, self.matcher = WorkPaths(paths.labels.resolve()), Matcher(dataset)
        self._dataset, self._start = dataset, start.ledger
        self._columns = _telling_columns(dataset)
        self._lock = FileLock(self.paths.lock, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{paths.labels.name} is in use by another 'nearkin serve' or 'nearkin "
                "finish'. Use the page that it printed, or stop it first."
            ) from None
        try:
            editable = self.paths.labels, self.paths.audit
            self._digests = {path: digest_of(path) for path in editable}
            self.ledger, self.notes = resume(self.paths, self.matcher, start)
        except BaseException:
            self.close()
            raise
        self._entries: dict[Event, str] = {}
        self._check: Index | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let others have the files."""
        self._lock.release()

    def _lines(
        self, ledger: Ledger, rows: Index, role: str, cells: Sequence[str | None]
    ) -> bytes | None:
        """Return a CSV file of some rows' labels, with one more column of its own."""
        if not len(rows):
            return None
        dataset, names = self._dataset, [*ledger.labels, None]
        labels = [names[code] for code in ledger.codes[rows].tolist()]
        texts = [
            pl.Series(dataset.labelled.name, labels, pl.String),
            pl.Series(dataset.own_column(role), cells, pl.String),
        ]
        columns = [
            pl.Series(dataset.own_column(ROW), dataset.table.row_numbers[rows]),
            *(texts if role == REPLACED else texts[::-1]),
            pl.Series(dataset.own_column(ROW_ID), as_hex(dataset.row_ids[rows])),
            *(column[rows] for column in self._columns),
        ]
        return spreadsheet_text(pl.DataFrame(columns))

    def _label_lines(self, ledger: Ledger) -> bytes | None:
        start = self._start
        is_own = (ledger.steps >= len(start.events)) & (
            np.maximum(ledger.codes, start.codes) != NO_CLASS
        )
        is_own[[] if ledger.audit is None else ledger.audit.rows] = False
        rows = np.flatnonzero(is_own)
        rows = rows[np.argsort(ledger.steps[rows], kind="stable")]
        old, new = ([*side.labels, None] for side in (start, ledger))
        pairs = zip(
            start.codes[rows].tolist(), ledger.codes[rows].tolist(), strict=True
        )
        replaced = [None if old[a] == new[b] else old[a] for a, b in pairs]
        return self._lines(ledger, rows, REPLACED, replaced)

    def _entry(self, event: Event) -> str:
        if event not in self._entries:
            kept = event
            if isinstance(event, Check):  # Its rows have a file of their own.
                kept = replace(
                    event,
                    rows=event.rows[:0],
                    codes=event.codes[:0],
                    confidence=event.confidence[:0],
                )
            self._entries[event] = json.dumps(log.to_json(kept, self._dataset))
        return self._entries[event]

    def _log(self, ledger: Ledger, has_labels: bool) -> bytes:
        about = {
            "version": VERSION,
            "sheet": self._dataset.table.sheet,
            "has_labels": has_labels,
            "tags": said_of_tags(self._dataset.labelled, ledger),
        }
        entries = ",\n".join(map(self._entry, ledger.events[len(self._start.events) :]))
        return f'{json.dumps(about)[:-1]}, "events": [\n{entries}\n]}}\n'.encode()

    def _frozen(self, check: Check) -> bytes:
        ids, numbers = log.row_keys(self._dataset, check.rows)
        np.savez(
            content := io.BytesIO(),
            ids=ids,
            numbers=numbers,
            expected=check.expected,
            codes=check.codes.astype(np.int32),
            confidence=check.confidence,
        )
        return content.getvalue()

    def _write(self, path: Path, content: bytes | None) -> None:
        """Replace a file whole, or remove it for None."""
        digest = content and hashlib.sha256(content).hexdigest()
        if path in self._digests:
            if (found := digest_of(path)) not in (self._digests[path], None):
                raise InputError(
                    f"Another program has changed {path.name}, so nothing was saved. "
                    "Start again to read that change."
                )
            if found == digest:
                return
        if content is None:
            path.unlink(missing_ok=True)
        else:
            with atomic_path(path, self._dataset.table.path) as draft:
                draft.write_bytes(content)
        if path in self._digests:
            self._digests[path] = digest or None

    def save(self, ledger: Ledger) -> None:
        """Write what has changed, and return only when it is on disk."""
        audit, check = ledger.audit, ledger.check
        if check is not None and check.rows is not self._check:
            self._write(self.paths.check, self._frozen(check))
            self._check = check.rows
        # An answer is in one of the two CSV files at every moment, also if it moves.
        self._write(self.paths.labels, labels := self._label_lines(ledger))
        lines = (
            self._lines(ledger, audit.rows, DRAW_COLUMN, audit.marks) if audit else None
        )
        self._write(self.paths.audit, lines)
        self._write(self.paths.log, self._log(ledger, labels is not None))
        self.ledger = ledger
        if check is None:
            with suppress(OSError):
                self.paths.check.unlink()
