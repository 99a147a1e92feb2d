"""Keep the work on disk, in files that ``--labels`` and ``--audit`` read too."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._io.cells import as_text
from nearkin._io.names import match_names
from nearkin._io.read import read_table
from nearkin._io.table import Table
from nearkin._labelling.destinations import check_destination, same_file
from nearkin._labelling.label_files import (
    DRAW_COLUMN,
    LabelFile,
    read_label_file,
    replaced_column,
)
from nearkin._labelling.live.work import Sample, StartingLabels, Work
from nearkin._labelling.matching import row_column
from nearkin._labelling.preparing import earlier_results
from nearkin._persistence.atomic import atomic_path

#: Each line repeats so many of its row's cells, by which a changed table is noticed.
#: Whole rows would make each save slow.
_CELLS_REPEATED = 4
#: They are chosen among the first so many columns, and none has a longer cell.
_COLUMNS_TRIED, _LONGEST_CELL = 50, 10_000


def usual_path(table: Table, target: str) -> Path:
    """Return where the labels for a column go, unless someone names a file."""
    if table.path is None or not (table.path.is_file() or table.path.is_dir()):
        raise InputError("The table is no file, so set `save` to one for the labels.")
    path = table.path.resolve() if table.path.is_dir() else table.path
    stem, column = path.name if path.is_dir() else path.stem, target
    if not re.fullmatch(r"[\w -]{1,40}", target):
        # Two columns must not share a file, whatever their names lose here.
        digest = hashlib.sha256(target.encode()).hexdigest()[:6]
        column = re.sub(r"\W+", "_", target)[:30] + digest
    return path.with_name(f"{stem}.{column}.labels.csv")


def _telling_columns(table: Table, target: str) -> list[pl.Series]:
    """Return the few columns that best tell the rows apart, in the table's order."""
    hidden = {target, DRAW_COLUMN, *earlier_results(table.cells.columns, target)}
    usable = [
        column
        for column in table.cells.get_columns()[:_COLUMNS_TRIED]
        if column.name not in hidden
        and (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Categorical))
    ]
    texts = [as_text(column).alias(column.name) for column in usable]
    texts = [t for t in texts if not (t.str.len_chars() > _LONGEST_CELL).any()]
    order = np.argsort([-text.n_unique() for text in texts], kind="stable")
    return [texts[place] for place in sorted(order[:_CELLS_REPEATED])]


def _stamp(path: Path) -> tuple[int, int] | None:
    """Return what changes when a file is written, or None if there is none."""
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def _by_row(file: LabelFile, column: str) -> dict[int, str | None]:
    names = (name and name.strip() for name in file.lines[column])
    return {r: name or None for r, name in zip(file.rows.tolist(), names, strict=True)}


class WorkFiles:
    """The labels, the audit, and a hidden file for the rest. One object owns them.

    Attributes
    ----------
    labels, audit : pathlib.Path
        The two tables.
    notes : list of str
        What `load` had to change.
    """

    def __init__(
        self,
        path: Path,
        table: Table,
        target: str,
        start: StartingLabels,
        inputs: Sequence[Path],
    ) -> None:
        if path.suffix.lower() != ".csv":
            raise InputError(f"`save` must name a .csv file, not {path.name}.")
        if any(same_file(path, source) for source in inputs):
            raise InputError(
                f"{path.name} is where new labels go, and it is read anyway. Leave it "
                "out of `labels`, or set `save` to another file."
            )
        try:
            check_destination(path, [], overwrite=False)
        except InputError as error:
            raise InputError(f"{error} Set `save` to a file elsewhere.") from None
        path, self.notes = path.resolve(), list[str]()
        stem = path.stem.removesuffix(".labels")
        self.labels, self.audit = path, path.with_name(f"{stem}.audit.csv")
        self._rest = path.with_name(f".{stem}.nearkin.json")
        for own in (self.labels, self.audit):
            if table.path is not None and same_file(own, table.path):
                raise InputError(
                    f"{own.name} is the table. Set `save` to another file."
                )
        self._table, self._target, self._start = table, target, start
        self._columns = _telling_columns(table, target)
        self._saved, self._saved_rest = Work(), dict[str, Any]()
        self._lock = FileLock(path.with_name(f".{stem}.lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"{path.name} is in use by another 'nearkin serve'. Use the page that "
                "it printed, or stop it first."
            ) from None
        self._stamps = {own: _stamp(own) for own in (self.labels, self.audit)}

    def close(self) -> None:
        """Let others have the files."""
        self._lock.release()

    def _read(self, path: Path, own_column: str) -> LabelFile | None:
        if not path.exists():
            return None
        try:
            file = read_table(path, format="csv", header_row=1, data_rows=(2, None))
        except InputError as error:
            raise InputError(
                f"{error} The labelling resumes from this file, so mend it, or delete "
                "it if it holds no labels."
            ) from None
        if not match_names([own_column], file.cells.columns):
            raise InputError(
                f"{path.name} has no column {quoted(own_column)} in its first row, so "
                "it is other work and must not be written over. Give it as `labels`, "
                "and set `save` to another file."
            )
        try:
            return read_label_file(file, self._table, self._target, None)
        except InputError as error:
            raise InputError(
                f"{error} To start afresh, set `save` to another file. To keep these "
                "labels by a `key`, also give this file as `labels`."
            ) from None

    def _read_labels(self, spell: Callable[[str], str]) -> dict[int, str | None]:
        if (file := self._read(self.labels, replaced_column(self._table))) is None:
            return {}
        assert file.replaced_column is not None
        labels = _by_row(file, file.column)
        replaced = _by_row(file, file.replaced_column)
        for row, name in labels.items():
            try:
                labels[row] = name = name and spell(name)
            except InputError as error:
                raise InputError(
                    f"{self.labels.name}, for row {self._table.row_numbers[row]}: "
                    f"{error}"
                ) from None
            old, now = replaced[row], self._start[row]
            if now is not None and now not in (name, old and spell(old)):
                raise InputError(
                    f"Row {self._table.row_numbers[row]} has been labelled "
                    f"{quoted(now)} since {self.labels.name} called it "
                    f"{quoted(name or '')}. Correct the one that is wrong."
                )
        return labels

    def _read_rest(self) -> dict[str, Any]:
        try:
            return json.loads(self._rest.read_bytes()) if self._rest.exists() else {}
        except ValueError:
            raise InputError(
                f"{self._rest} is damaged. Delete it; it holds no labels."
            ) from None

    def load(self, spell: Callable[[str], str]) -> Work:
        """Return the saved work. `spell` gives a name as its class is written."""
        rest = self._read_rest()
        work = Work().with_classes(map(spell, rest.get("classes", ())))
        work = work.with_labels(self._read_labels(spell), self._start)
        # Classes that were renamed or merged are still among the starting labels.
        kept = np.delete(self._start.codes, list(work.labels))
        work = work.with_classes(
            self._start.classes[c] for c in np.unique(kept) if c >= 0
        )
        work = replace(work, n_audits=rest.get("n_audits", 0))
        # Positions mean nothing once rows have come or gone.
        if rest.get("n_rows") == len(self._table.cells):
            skipped, confirmed = (frozenset(rest[k]) for k in ("skipped", "confirmed"))
            work = replace(work, skipped=skipped, confirmed=confirmed)
        self._saved = work = self._with_audit(work, rest.get("audit"), spell)
        return work

    def _with_audit(
        self, work: Work, drawn: dict[str, Any] | None, spell: Callable[[str], str]
    ) -> Work:
        file = self._read(self.audit, DRAW_COLUMN)
        typed = {} if file is None else _by_row(file, file.column)
        answers = {row: spell(name) for row, name in typed.items() if name}
        if file is None and drawn is None:
            return work
        if (
            drawn is not None
            and drawn["labels"] == self._checksum(work)
            and answers.keys() <= set(drawn["rows"])
        ):
            sample = Sample(tuple(drawn["rows"]), drawn["accept"], answers)
            return replace(work.with_classes(answers.values()), audit=sample)
        self.notes.append(
            "The rows or their labels have changed since the audit was drawn, so it "
            "has ended. Its answers are labels now."
        )
        self._saved = replace(work, audit=Sample((), 0))
        codes = work.label_codes(self._start)
        new = {row: name for row, name in answers.items() if codes[row] < 0}
        self.save(work := work.with_labels(new, self._start))
        return work

    def _checksum(self, work: Work) -> str:
        """Return what changes if the labels that an audit is about do."""
        codes = work.label_codes(self._start).astype("<i8")
        return hashlib.sha256(codes.tobytes()).hexdigest()

    def _lines(
        self, rows: Sequence[int], own: Mapping[str, Sequence[str | None]]
    ) -> pl.DataFrame:
        places = np.array(rows, np.intp)
        return pl.DataFrame(
            [
                pl.Series(row_column(self._table), self._table.row_numbers[places]),
                *(pl.Series(name, cells, pl.String) for name, cells in own.items()),
                *(column[places] for column in self._columns),
            ]
        )

    def _label_lines(self, labels: Mapping[int, str | None]) -> pl.DataFrame:
        start = self._start
        replaced = [
            None if start[r] == name else start[r] for r, name in labels.items()
        ]
        own = {self._target: [*labels.values()], replaced_column(self._table): replaced}
        return self._lines([*labels], own)

    def audit_lines(self, sample: Sample) -> pl.DataFrame:
        """Return a sample as ``nearkin audit`` writes it, with the answers so far."""
        n_rows = len(sample.rows)
        own: dict[str, Sequence[str | None]] = {
            DRAW_COLUMN: [f"{place + 1} of {n_rows}" for place in range(n_rows)],
            self._target: [sample.answers.get(row) for row in sample.rows],
        }
        return self._lines(sample.rows, own)

    def _rest_of(self, work: Work) -> dict[str, Any]:
        audit = work.audit and {
            "rows": work.audit.rows,
            "accept": work.audit.accept,
            "labels": self._checksum(work),
        }
        return {
            "n_rows": len(self._table.cells),
            "classes": work.classes,
            "skipped": sorted(work.skipped),
            "confirmed": sorted(work.confirmed),
            "n_audits": work.n_audits,
            "audit": audit,
        }

    def _write(self, path: Path, content: str | None) -> None:
        """Replace a file whole, or remove it for None."""
        if path in self._stamps and _stamp(path) not in (self._stamps[path], None):
            raise InputError(
                f"Another program has changed {path.name}, so nothing was saved. Start "
                "again to read that change."
            )
        if content is None:
            path.unlink(missing_ok=True)
        else:
            with atomic_path(path) as draft:
                draft.write_bytes(content.encode())
        if path in self._stamps:
            self._stamps[path] = _stamp(path)
        if os.name == "posix":  # A new name survives a power cut once its folder does.
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def save(self, work: Work) -> None:
        """Write what has changed, and return only when it is on disk."""
        # The audit's file goes last: until then it holds answers that became labels.
        if work.labels != self._saved.labels:
            lines = self._label_lines(work.labels)
            self._write(self.labels, lines.write_csv() if len(lines) else None)
            self._saved = replace(self._saved, labels=work.labels)
        if (rest := self._rest_of(work)) != self._saved_rest:
            self._write(self._rest, json.dumps(rest))
            self._saved_rest = rest
        if work.audit != self._saved.audit:
            text = self.audit_lines(work.audit).write_csv() if work.audit else None
            self._write(self.audit, text)
        self._saved = work
