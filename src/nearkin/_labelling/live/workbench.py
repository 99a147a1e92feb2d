"""Label a table row by row."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import RLock
from typing import NamedTuple, Self

import numpy as np

from nearkin._checking.audit import DEFAULT_ACCEPT, check_accept
from nearkin._core.errors import InputError
from nearkin._core.tasks import no_progress
from nearkin._core.validation import check_count
from nearkin._core.wording import count, quoted
from nearkin._labelling import seeding
from nearkin._labelling.auditing import draw_sample
from nearkin._labelling.job import Labelling
from nearkin._labelling.live.class_names import Speller
from nearkin._labelling.live.files import WorkFiles, usual_path
from nearkin._labelling.live.fits import Fit, Lesson, fit_lesson
from nearkin._labelling.live.refitting import Refitter
from nearkin._labelling.live.state import State
from nearkin._labelling.live.work import NO_CLASS, Sample, StartingLabels, Work
from nearkin._labelling.neighbors import positions
from nearkin._labelling.store import LabelStore

#: So many changes can be taken back.
_UNDO_STEPS = 100


class _Step(NamedTuple):
    """A change, with the work and the offered row from before it."""

    description: str
    work: Work
    offered: int | None


class Workbench:
    """Labelling row by row, as :meth:`nearkin.Labelling.workbench` starts it.

    Each change is on disk when its method returns. The model follows in the
    background, so no change waits for a fit. Rows are named by their numbers, and
    classes by text. Any thread may call any method.

    Attributes
    ----------
    job : Labelling
        The job as it was before any of this work.
    path : pathlib.Path
        The file of labels.
    notes : list of str
        What was resumed.
    """

    def __init__(
        self,
        job: Labelling,
        store: LabelStore,
        save: str | os.PathLike[str] | None,
        classes: Sequence[str],
        seed: int,
    ) -> None:
        if store.is_audited:
            raise InputError("New labels would end this job's `audit`; leave it out.")
        self._store, self._seed, self._target = store, seed, str(job.target)
        self._start = StartingLabels(job.labels)
        path = usual_path(job.table, self._target) if save is None else Path(save)
        self._files = WorkFiles(path, job.table, self._target, self._start, store.paths)
        try:
            spell = Speller(store, self._start.classes)
            self._work = self._files.load(spell)
            classes = [spell(name) for name in classes]
            self._work = self._work.with_classes(classes)
            self._seeds = seeding.like_some_text(classes, job.encoded)
        except BaseException:
            self._files.close()
            raise
        self.path, self.notes = self._files.labels, [*self._files.notes]
        if n_labels := len(self._work.labels):
            self.notes.insert(0, f"Read {count(n_labels, 'label')} from {path.name}.")
        self._lock, self._refitter = RLock(), Refitter()
        self._history: deque[_Step] = deque(maxlen=_UNDO_STEPS)
        self._n_changes = 0
        self._offered: int | None = None
        # Offered when the suggestions run out. It is not the order of any audit.
        self._spare = np.random.default_rng([seed, 1]).permutation(len(job.labels))
        self.job = job.revised(progress=self._refitter.stop_if_closed)
        self._take(self._work)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop fitting, and let others have the file of labels."""
        self._refitter.close()
        with self._lock:
            self._files.close()

    def _take(self, work: Work) -> None:
        self._work, self._codes = work, work.label_codes(self._start)
        self._n_changes += 1
        lesson = Lesson(work.labels, tuple(n for n in self._seeds if n in work.classes))
        fit = partial(fit_lesson, self.job, lesson, work, self._start)
        self._refitter.ask(lesson, fit)

    def _save(self, work: Work) -> None:
        self._refitter.stop_if_closed()
        self._files.save(work)
        self._take(work)

    def _change(self, description: str, work: Work) -> None:
        step = _Step(description, self._work, self._offered)
        if work != self._work:
            self._save(work)
            self._history.append(step)

    def _position(self, row: int) -> int:
        return int(positions([row], self.job.table)[0])

    def _spelled(self, name: str) -> str:
        return Speller(self._store, self._work.classes)(name)

    def _check_class(self, name: str) -> None:
        if name not in self._work.classes:
            raise InputError(f"There is no class {quoted(name)}.")

    def _check_no_audit(self) -> None:
        if self._work.audit is not None:
            raise InputError(
                "An audit holds for one model, so the labels stay as they are until "
                "you end it."
            )

    def _choose_row(self, fit: Fit | None, is_busy: bool) -> int | None:
        if (audit := self._work.audit) is not None:
            return next(iter(audit.unanswered), None)
        # A label for a row without measurements teaches nothing.
        is_open = (self._codes == NO_CLASS) & ~(fit or self).job.encoded.blank
        is_open[list(self._work.skipped)] = False
        # A new fit does not swap the row that someone is looking at.
        if self._offered is None or not is_open[self._offered]:
            if fit is None and is_busy:
                return None
            rows = self._spare if fit is None else np.append(fit.queue, self._spare)
            rows = rows[is_open[rows]]
            self._offered = int(rows[0]) if len(rows) else None
        return self._offered

    def state(self) -> State:
        """Return the work and the last fit as they are now. Its form is not public."""
        with self._lock:
            status = self._refitter.status
            return State(
                self._n_changes + status.n_finished,
                self._work,
                status,
                self._codes,
                self._choose_row(status.fit, status.is_busy),
                self._history[-1].description if self._history else None,
            )

    def fitted_state(self) -> State:
        """Return `state` once the fit has caught up with the labels."""
        while (state := self.state()).status.is_busy:
            self._refitter.wait()
        if state.status.problem is not None:
            raise InputError(state.status.problem)
        return state

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order in which they were added."""
        return self._work.classes

    def next_row(self) -> int | None:
        """Return the most useful row to label or, in an audit, the next to answer.

        It waits for the fit. None means that no row is left.
        """
        row = self.fitted_state().next_row
        return None if row is None else int(self.job.table.row_numbers[row])

    def label(self, rows: int | Iterable[int], name: str | None) -> None:
        """Give rows a class, which may be a new one; None takes their labels away."""
        numbers = list(rows) if isinstance(rows, Iterable) else [rows]
        places = positions(numbers, self.job.table).tolist()
        what = f"row {numbers[0]}" if len(numbers) == 1 else count(len(numbers), "row")
        with self._lock:
            self._check_no_audit()
            name = None if name is None else self._spelled(name)
            work = self._work.with_labels(dict.fromkeys(places, name), self._start)
            done = f"Labelled {what} {quoted(name)}" if name else f"Unlabelled {what}"
            self._change(done, work)

    def confirm(self, row: int) -> None:
        """Keep a row's label, and stop listing it as suspect."""
        with self._lock:
            confirmed = self._work.confirmed | {self._position(row)}
            work = replace(self._work, confirmed=confirmed)
            self._change(f"Kept the label of row {row}", work)

    def skip(self, row: int) -> None:
        """Do not offer this row again."""
        with self._lock:
            if self._work.audit is not None:
                raise InputError("Skipping hard rows would flatter the audit.")
            skipped = self._work.skipped | {self._position(row)}
            self._change(f"Skipped row {row}", replace(self._work, skipped=skipped))

    def restore_skipped(self) -> None:
        """Offer the skipped rows again."""
        with self._lock:
            work = replace(self._work, skipped=frozenset())
            self._change("Brought back the skipped rows", work)

    def undo(self) -> None:
        """Take back the last change. An audit's start and its end are final."""
        with self._lock:
            if not self._history:
                raise InputError("There is nothing to undo.")
            self._save(self._history[-1].work)
            self._offered = self._history.pop().offered

    def add_class(self, name: str) -> None:
        """Offer a class that has no label yet."""
        with self._lock:
            work = self._work.with_classes([name := self._spelled(name)])
            self._change(f"Added {quoted(name)}", work)

    def rename_class(self, old: str, new: str) -> None:
        """Give a class another name. If that is another class's, the two merge."""
        with self._lock:
            self._check_no_audit()
            self._check_class(old)
            work, code = self._work, self._work.classes.index(old)
            others = [name for name in work.classes if name != old]
            new = Speller(self._store, others)(new)
            rows = np.flatnonzero(self._codes == code).tolist()
            labels = {**work.labels, **dict.fromkeys(rows, new)}
            if new in others:
                done = f"Merged {quoted(old)} into {quoted(new)}"
            else:
                done = f"Renamed {quoted(old)} to {quoted(new)}"
                others.insert(code, new)
            self._change(done, replace(work, labels=labels, classes=tuple(others)))

    def remove_class(self, name: str) -> None:
        """Stop offering a class, and take away its labels."""
        with self._lock:
            self._check_no_audit()
            self._check_class(name)
            rows = np.flatnonzero(self._codes == self._work.classes.index(name))
            work = self._work.with_labels(dict.fromkeys(rows.tolist()), self._start)
            others = tuple(other for other in work.classes if other != name)
            self._change(f"Removed {quoted(name)}", replace(work, classes=others))

    def start_audit(self, count: int = 200, accept: float = DEFAULT_ACCEPT) -> None:
        """Draw `count` unlabelled rows at random, and freeze the labels.

        `accept` is the share of the accepted rows that must be right.
        """
        check_count("count", count)
        check_accept(accept)
        with self._lock:
            work, is_open = self._work, self._codes == NO_CLASS
            if work.audit is not None:
                raise InputError("An audit is under way; end it first.")
            used = {work.classes[code] for code in np.unique(self._codes[~is_open])}
            if len(used | {*self._seeds}.intersection(work.classes)) < 2:
                raise InputError("Label rows of at least two classes first.")
            seed = self._seed + work.n_audits
            drawn = draw_sample(self.job.table, self._target, is_open, count, seed)
            assert drawn.rows is not None
            sample = Sample(tuple(drawn.rows.tolist()), accept)
            self._save(replace(work, audit=sample, n_audits=work.n_audits + 1))
            self._history.clear()

    def answer(self, row: int, name: str) -> None:
        """Give the true class of a row of the audit. It is not learned from."""
        with self._lock:
            audit, place = self._work.audit, self._position(row)
            if audit is None or place not in audit.rows:
                raise InputError(f"Row {row} is not part of an audit.")
            name = self._spelled(name)
            audit = replace(audit, answers={**audit.answers, place: name})
            work = replace(self._work.with_classes([name]), audit=audit)
            self._change(f"Answered {quoted(name)} for row {row}", work)

    def end_audit(self) -> None:
        """Give up the audit's results, make its answers labels, and allow more."""
        with self._lock:
            self._save(self._work.without_audit(self._start))
            self._history.clear()

    def result(self) -> Labelling:
        """Return a fitted job with all the labels, and the audit if it is whole."""
        state = self.fitted_state()
        assert state.status.fit is not None
        job, audit = state.status.fit.job, state.work.audit
        if audit is None or audit.unanswered:
            return job.revised(progress=no_progress)
        answers = self._files.audit_lines(audit)
        return job.revised(audit=answers, accept=audit.accept, progress=no_progress)
