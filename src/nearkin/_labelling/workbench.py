"""Label a table row by row."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import RLock
from typing import Generic, Self, TypeVar
from unicodedata import category

import numpy as np

from nearkin._checking.audit import DEFAULT_ACCEPT, check_accept
from nearkin._checking.goals import goal_of
from nearkin._core.errors import InputError
from nearkin._core.tasks import no_progress
from nearkin._core.types import Index
from nearkin._core.validation import check_count
from nearkin._core.wording import quoted
from nearkin._embedding.hub import check_extra, has_extra
from nearkin._encoding.columns.text import read_by_words
from nearkin._labelling import events, naming
from nearkin._labelling.codebook import Codebook, tidy_description
from nearkin._labelling.dataset import Dataset, positions
from nearkin._labelling.drawing import AN_AUDIT, draw_audit
from nearkin._labelling.embedding import Embedder
from nearkin._labelling.events import (
    THE_PAGE,
    Action,
    Answers,
    Event,
    LabelOrigin,
    Marked,
)
from nearkin._labelling.finishing import Finishing, predicted_before, with_goal
from nearkin._labelling.history import Change, History, described
from nearkin._labelling.ledger import NO_CLASS, Ledger
from nearkin._labelling.offers import Offers
from nearkin._labelling.refitting import Refitter
from nearkin._labelling.results import Results
from nearkin._labelling.state import State, TagState
from nearkin._labelling.work_files import WorkFiles
from nearkin._targets.tag_sets import TagSet, tag_set
from nearkin._targets.tags import Tags

Job = TypeVar("Job")
_LONGEST_NOTE = 2000


class Workbench(Generic[Job]):
    """Labelling row by row, as :meth:`nearkin.Labelling.workbench` starts it.

    Each change is on disk when its method returns. The model follows in the
    background, so no change waits for a fit. Rows are named by their numbers, and
    classes by text. Any thread may call any method.

    Attributes
    ----------
    job : Labelling
        The job as it was when this work began.
    path : pathlib.Path
        The file of labels.
    notes : list of str
        What was resumed.
    """

    def __init__(
        self,
        job: Job,
        start: Results,
        files: WorkFiles,
        classes: Codebook,
        job_of: Callable[[Results], Job],
    ) -> None:
        self.job, self.dataset, self._job_of = job, start.dataset, job_of
        self.path, self.notes = files.paths.labels, files.notes
        self._files, self._ledger, self._seed = files, files.ledger, start.seed
        self._lock, self._n_changes = RLock(), 0
        self._offers = Offers(len(self.dataset), start.seed)
        # The browser tab that was last heard from, and which made each change.
        self._tab = ""
        self._authors: dict[Event, str] = {}
        self._n_fixed = len(start.ledger.events)
        try:
            self._ledger = naming.offering(self.dataset, self._ledger, classes)
        except BaseException:
            files.close()
            raise
        self._refitter, self._embedder = Refitter(start), Embedder(self._use)
        self._refitter.ask(self._ledger)
        by_words = read_by_words(self.dataset.encoded.columns)
        if by_words and self._reads_meaning and has_extra():
            self._embedder.start(self.dataset)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop fitting, and let others have the file of labels."""
        self._refitter.close()
        self._embedder.close()
        with self._lock:
            self._files.close()

    def _advanced(self, ledger: Ledger) -> Ledger:
        """Return the ledger once a check has begun or been given up, if that is due."""
        ready = self._refitter.status.ready
        if ready is None or ledger.goal is None or ledger.audit is not None:
            return ledger
        if ledger.check is None and not ready.wants_check:
            return ledger.add(*ready.forecast(ledger))
        state = Finishing(ledger, ready.fit, self._seed).advanced()
        return state.ledger.add(*state.forecast())

    def _save(self, ledger: Ledger) -> None:
        self._refitter.stop_if_closed()
        self._files.save(ledger)
        self._ledger = ledger
        self._n_changes += 1
        self._refitter.ask(ledger)

    def _add(self, event: Event) -> None:
        self._save(self._advanced(self._ledger.add(event)))
        self._authors[event] = self._tab

    def _positions(self, rows: int | Iterable[int]) -> Index:
        numbers = list(rows) if isinstance(rows, Iterable) else [rows]
        return positions(numbers, self.dataset.table)

    def _called(self, name: str, without: str | None = None) -> str:
        classes = [other for other in self._ledger.classes if other != without]
        return naming.class_called(self.dataset.labelled, name, classes)

    def _check_class(self, name: str) -> None:
        if name not in self._ledger.classes:
            raise InputError(f"There is no {self._ledger.target.noun} {quoted(name)}.")

    def _check_changeable(self, name: str) -> None:
        self._check_no_audit()
        self._check_class(name)
        if name in self._ledger.target.fixed_names:
            raise InputError(
                f"{quoted(name)} is a column of the table; change it there."
            )

    def _check_no_audit(self) -> None:
        if self._ledger.audit is not None:
            raise InputError(
                "An audit holds for one model, so the labels stay as they are until "
                "you end it."
            )

    @contextmanager
    def in_tab(self, tab: str | None) -> Iterator[None]:
        """Act for one browser tab, and let no other change come in between.

        Each tab has its own row to label and its own changes to undo. Other callers
        share those of the tab that came last. This is not public.
        """
        with self._lock:
            if tab:
                self._offers.hand_over("", tab)
                self._tab = tab
            yield

    @property
    def _history(self) -> History:
        return History(self._ledger, self._n_fixed)

    def _to_undo(self) -> Change | None:
        own = ("", self._tab)
        return self._history.to_undo(lambda e: self._authors.get(e, "") in own)

    def _described(self, action: Action) -> str:
        numbers = self.dataset.table.row_numbers
        return described(action, numbers, in_audit=self._ledger.audit is not None)

    def state(self) -> State:
        """Return the ledger and the last fit. Its form is not public."""
        with self._lock:
            status, embedding = self._refitter.status, self._embedder.status
            offer = self._offers.choose(self._tab, self.dataset, self._ledger, status)
            change, undone = self._to_undo(), self._history.to_redo()
            kind = TagState if isinstance(self.dataset.target, Tags) else State
            return kind(
                version=self._n_changes + status.n_finished + embedding.n_changes,
                ledger=self._ledger,
                status=status,
                next_row=offer.row if offer else None,
                is_checking=offer is not None and offer.is_checking,
                checked_rows=self._offers.checked_rows(),
                last_change=self._described(change.action) if change else None,
                is_foreign=change is not None and change.is_foreign,
                last_undone=self._described(undone[0].action) if undone else None,
                history=self._history,
                embedding=embedding,
            )

    def fitted_state(self) -> State:
        """Return `state` once the fit has caught up with the labels."""
        while True:
            self._refitter.wait()
            if not (state := self.state()).status.is_busy:
                break
        if state.status.problem is not None:
            raise InputError(state.status.problem)
        return state

    def results_of(self, state: State) -> Results:
        """Return what follows from a state with a fit. Its form is not public."""
        assert state.fit is not None
        return Results(state.ledger, state.fit, self._seed, has_goal=True)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order in which they were added."""
        return self._ledger.classes

    @property
    def descriptions(self) -> dict[str, str]:
        """The description of each class that has one."""
        return dict(self._ledger.descriptions)

    def embed(self, *, wait: bool = True) -> None:
        """Read free text by its meaning from now on, as ``embed=True`` would have.

        This may download a model. Without `wait`, it works in the background. A later
        workbench on the same files starts that work by itself.
        """
        with self._lock:
            if not read_by_words(self.dataset.encoded.columns):
                return
            self._check_no_audit()
            check_extra("text_model")
            self._embedder.start(self.dataset)
        if wait:
            self._embedder.wait()
            if (problem := self._embedder.status.problem) is not None:
                raise InputError(problem)

    @property
    def _reads_meaning(self) -> bool:
        return events.MeaningChosen() in self._ledger.events

    def _use(self, dataset: Dataset) -> None:
        with self._lock:
            if not self._reads_meaning:
                self._check_no_audit()  # One may have begun meanwhile.
                self._save(self._ledger.add(events.MeaningChosen()))
            self.dataset = dataset
            self._refitter.use(dataset, self._ledger)

    def next_row(self) -> int | None:
        """Return the most useful row to label or, in an audit, the next to answer.

        It waits for the fit. None means that no row is left, or that the goal is met.
        """
        row = self.fitted_state().next_row
        return None if row is None else int(self.dataset.table.row_numbers[row])

    @property
    def has_chosen_goal(self) -> bool:
        """Whether someone has ever set a goal, or dropped one."""
        return any(isinstance(event, events.GoalSet) for event in self._ledger.events)

    def set_goal(
        self,
        accuracy: float | None = None,
        *,
        find: str | None = None,
        recall: float | None = None,
    ) -> None:
        """Offer the rows that bring a goal nearest, as `Labelling.finish` asks them."""
        with self._lock:
            ledger = with_goal(
                self.dataset, self._ledger, goal_of(accuracy, find, recall)
            )
            if ledger is not self._ledger:
                self._offers.clear()
                self._save(ledger if ledger.check is None else self._advanced(ledger))

    def drop_goal(self) -> None:
        """Go on offering the most useful rows, with no end."""
        with self._lock:
            self._offers.clear()
            self._save(self._ledger.add(events.GoalSet(None)))

    def _label_called(self, name: str | Iterable[str]) -> str:
        """Return the label that a class's name, or some tags, stand for."""
        target, classes = self.dataset.labelled, self._ledger.classes
        if not isinstance(target, Tags):
            return self._called(str(name))
        if (label := target.spelled([name], classes)[0]) is None:
            raise InputError(f"{quoted(name)} would be read as no label.")
        for tag in target.names_in(label):
            self._called(tag)
        return label

    def label(
        self, rows: int | Iterable[int], name: str | Iterable[str] | None
    ) -> None:
        """Give rows a class or a list of tags, old or new; None takes labels away."""
        places = self._positions(rows)
        with self._lock:
            self._check_no_audit()
            ledger, ready = self._ledger, self._refitter.status.ready
            name = None if name is None else self._label_called(name)
            if all(ledger.label_of(row) == name for row in places):
                return
            answers = Answers(places, (name,) * len(places), THE_PAGE)
            offer = self._offers.of(self._tab)
            origins = ledger.origins[places][ledger.is_known[places]].tolist()
            if len(places) == 1 and origins == [LabelOrigin.CHECKED]:
                # A mended answer is still that of a row which was drawn at random.
                answers = replace(answers, origin=LabelOrigin.CHECKED)
            elif offer and places.tolist() == [offer.row] and ready is not None:
                find = ledger.goal.find if ledger.goal else None
                predicted, confidence = predicted_before(ready.fit, places, find)
                origin = (
                    LabelOrigin.CHECKED if offer.is_checking else LabelOrigin.ANSWERED
                )
                answers = replace(
                    answers, origin=origin, predicted=predicted, confidence=confidence
                )
            self._add(answers)

    def _retag(self, places: Index, change: Callable[[TagSet], TagSet]) -> None:
        """Change the tags of some rows. Of a row with no label, all are unknown."""
        ledger = self._ledger
        if not isinstance(ledger.target, Tags):
            raise InputError("Each row has one class here. For tags, set `tags`.")
        before = [
            *map(tag_set, ledger.labels),
            TagSet(unknown=frozenset(ledger.classes)),
        ]
        codes, back = np.unique(ledger.codes[places], return_inverse=True)
        after = [change(before[code]).text for code in codes]
        if NO_CLASS in codes or not np.array_equal(ledger.codes_of(after), codes):
            self._add(Answers(places, tuple(after[at] for at in back), THE_PAGE))

    def tag(
        self, rows: int | Iterable[int], name: str, *, present: bool = True
    ) -> None:
        """Give rows one tag or take it from them, and say nothing of the other tags."""
        places = self._positions(rows)
        with self._lock:
            called = self._called(name)
            self._retag(places, lambda tags: tags.with_tag(called, is_present=present))

    def deny_late_tags(self) -> None:
        """Say that no row has a tag which came after it was answered."""
        with self._lock:
            rows = np.flatnonzero(self._ledger.is_outdated)
            self._retag(rows, lambda tags: TagSet(tags.present))

    def confirm(self, row: int) -> None:
        """Keep a row's label, and stop listing it as suspect."""
        with self._lock:
            if (places := self._positions(row))[0] not in self._ledger.confirmed:
                self._add(Marked(places, "confirmed"))

    def skip(self, row: int) -> None:
        """Do not offer this row again. For a goal, it counts as an error."""
        with self._lock:
            if self._ledger.audit is not None:
                raise InputError("Skipping hard rows would flatter the audit.")
            if (places := self._positions(row))[0] not in self._ledger.skipped:
                self._add(Marked(places, "skipped"))

    def restore_skipped(self) -> None:
        """Offer the skipped rows again."""
        with self._lock:
            if skipped := sorted(self._ledger.skipped):
                self._add(Marked(np.array(skipped), "restored"))

    def note(self, row: int, text: str) -> None:
        """Write a note on a row, which the output keeps. An empty text deletes it."""
        text = " ".join(text.split())
        if len(text) > _LONGEST_NOTE or any(category(c) in ("Cc", "Cs") for c in text):
            raise InputError(
                f"A note has up to {_LONGEST_NOTE:,} letters and no control character."
            )
        with self._lock:
            places = self._positions(row)
            if text != self._ledger.notes.get(int(places[0]), ""):
                self._add(events.Noted(places, text))

    def undo(self) -> None:
        """Take back the last change. An audit's start and its end are final."""
        with self._lock:
            if (change := self._to_undo()) is None:
                raise InputError("There is nothing to undo.")
            self._save(ledger := self._history.undone(change))
            if not isinstance(change.action, Answers | Marked):
                return
            if len(rows := change.action.rows) == 1 and ledger.is_open[rows[0]]:
                is_drawn = ledger.check is not None and rows[0] in ledger.check.rows
                self._offers.put(
                    self._tab, int(rows[0]), is_checking=is_drawn and not ledger.audit
                )

    def redo(self) -> None:
        """Make the change again that was undone last, unless another came since."""
        with self._lock:
            if not (undone := self._history.to_redo()):
                raise InputError("There is nothing to redo.")
            self._save(self._advanced(self._history.redone()))
            self._authors[undone[0].action] = self._tab

    def add_class(self, name: str) -> None:
        """Offer a class that has no label yet."""
        with self._lock:
            if (name := self._called(name)) not in self._ledger.classes:
                self._add(events.ClassAdded(name))

    def describe_class(self, name: str, description: str) -> None:
        """Say what belongs in a class. Free text is compared with this."""
        with self._lock:
            self._check_no_audit()
            self._check_class(name)
            description = tidy_description(description)
            if description != self._ledger.descriptions.get(name, ""):
                self._add(events.ClassDescribed(name, description))

    def rename_class(self, old: str, new: str) -> None:
        """Give a class another name. If that is another class's, the two merge."""
        with self._lock:
            self._check_changeable(old)
            if (new := self._called(new, without=old)) != old:
                self._add(events.ClassRenamed(old, new, new in self._ledger.classes))

    def remove_class(self, name: str) -> None:
        """Stop offering a class, and take away its labels."""
        with self._lock:
            self._check_changeable(name)
            self._add(events.ClassRemoved(name))

    def start_audit(self, count: int = 200, accept: float = DEFAULT_ACCEPT) -> None:
        """Draw `count` unlabelled rows at random, and freeze the labels.

        `accept` is the share of the accepted rows that must be right.
        """
        check_count("count", count)
        check_accept(accept)
        with self._lock:
            ledger = self._ledger
            ledger.target.need_classes(AN_AUDIT)
            if ledger.audit is not None:
                raise InputError("An audit is under way; end it first.")
            taught = ledger.training_labels
            classes = {*taught.labels, *taught.seeds}
            if "text" in self.dataset.encoder.kinds_.values():
                classes |= taught.descriptions.keys()
            if len(classes) < 2 and not self.dataset.guess:
                raise InputError("Label rows of at least two classes first.")
            self._draw(count, accept)

    def enlarge_audit(self, count: int) -> None:
        """Draw `count` more rows for the audit that is under way."""
        check_count("count", count)
        with self._lock:
            if self._ledger.audit is None:
                raise InputError("No audit is under way.")
            self._draw(count, self._ledger.audit.accept)

    def _draw(self, count: int, accept: float) -> None:
        ledger = self._ledger
        seed = self._seed + sum(isinstance(e, events.AuditEnded) for e in ledger.events)
        self._save(
            ledger.add(draw_audit(self.dataset, ledger, count, accept, seed % 2**32))
        )
        if ledger.audit is None:
            self._offers.clear()

    def answer(self, row: int, name: str) -> None:
        """Give the true class of a row of the audit. It is not learned from."""
        with self._lock:
            audit, places = self._ledger.audit, self._positions(row)
            if audit is None or places[0] not in audit.rows:
                raise InputError(f"Row {row} is not part of an audit.")
            if (name := self._called(name)) != self._ledger.label_of(places[0]):
                self._add(Answers(places, (name,), THE_PAGE, LabelOrigin.CHECKED))

    def end_audit(self) -> None:
        """Give up the audit's results, make its answers labels, and allow more."""
        with self._lock:
            if self._ledger.audit is not None:
                self._add(events.AuditEnded())
                self._offers.clear()

    def result(self) -> Job:
        """Return a fitted job with all the labels, and the audit or the verdict."""
        results = self.results_of(self.fitted_state())
        return self._job_of(replace(results, fit=results.fit.reporting_to(no_progress)))
