"""All that people have said about a table, as one value that never changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import ne
from typing import Self

import numpy as np
import polars as pl

from nearkin._checking.goals import Goal
from nearkin._core.caches import uncached
from nearkin._core.types import Index, Mask
from nearkin._labelling.events import (
    THE_PAGE,
    Answers,
    AuditDrawn,
    AuditEnded,
    Check,
    CheckEnded,
    ClassAdded,
    ClassDescribed,
    ClassRemoved,
    ClassRenamed,
    Event,
    Forecast,
    GoalSet,
    LabelOrigin,
    Marked,
    Noted,
)
from nearkin._targets.base import Target
from nearkin._targets.classes import Classes

#: The code of a row that has no class.
NO_CLASS = -1


def label_series(labels: Iterable[str], codes: Index) -> pl.Series:
    """Return the label with each code, and null for `NO_CLASS`."""
    return pl.Series([*labels, None], dtype=pl.String).gather(codes)


@dataclass(frozen=True, eq=False)
class TrainingLabels:
    """What a fit learns from. Equal values give equal fits."""

    #: The sorted labels that any row has, and each row's position among them.
    labels: tuple[str, ...]
    codes: Index
    #: The classes that have no label yet, each with the text that it starts from.
    seeds: Mapping[str, str]
    dtype: pl.DataType
    #: The descriptions of those classes that have one, with or without a label.
    descriptions: Mapping[str, str] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, TrainingLabels)
            and (self.labels, self.seeds) == (other.labels, other.seeds)
            and (self.dtype, self.descriptions) == (other.dtype, other.descriptions)
            and np.array_equal(self.codes, other.codes)
        )


class Ledger:
    """A list of events, and the state of the table after them.

    Attributes
    ----------
    events : tuple
        Everything that has happened, in order.
    classes : tuple of str
        The names of the classes or of the tags, in the order in which they came.
    labels : tuple of str
        What a row may have. With one class a row, these are the `classes`.
    slots : dict of str to int
        A number for each class's key and colour, which stays when another class goes.
    codes, origins, steps : ndarray of shape (n_rows,)
        Each row's label as a position in `labels`, its `LabelOrigin`, and the
        position in `events` of what last changed it, or -1.
    whole_codes : ndarray of shape (n_rows,)
        The code of each row's last answer, if that left nothing unknown at the time. A
        tag that comes later changes `codes`, but not these.
    skipped, confirmed : frozenset of int
        The rows that someone could not answer, and those whose label they have kept.
    notes : dict of int to str
        What someone has written about a row.
    seeds : dict of str to str
        The text that a class starts from while it has no label.
    descriptions : dict of str to str
        What belongs in each class, where someone has said so.
    predicted : dict of int to tuple
        For the answered rows in order: the class that was predicted, and how surely.
    audit : AuditDrawn or None
        All rows of the audit that is under way.
    goal : Goal or None
        When the table is finished. `forecasts` has the estimates on the way there.
    check : Check or None
        The check that is under way. Those that were given up are in `past_checks`.
    dtype : polars.DataType
        The type in which the first labels were given.
    """

    def __init__(
        self,
        n_rows: int,
        events: Iterable[Event] = (),
        target: Target | None = None,
        after: "Ledger | None" = None,
    ) -> None:
        if after is None:
            self.target = target or Classes("")
            self.events: tuple[Event, ...] = ()
            self.classes: tuple[str, ...] = ()
            self.labels: tuple[str, ...] = ()
            self.codes: Index = np.full(n_rows, NO_CLASS)
            self.whole_codes = np.full(n_rows, NO_CLASS, np.int32)
            self.origins = np.zeros(n_rows, np.int8)
            self._from_page = np.zeros(n_rows, bool)
            self.steps = np.full(n_rows, -1, np.int32)
            self.skipped = self.confirmed = frozenset[int]()
            self.slots: dict[str, int] = {}
            self.notes: dict[int, str] = {}
            self.seeds: dict[str, str] = {}
            self.descriptions: dict[str, str] = {}
            self.predicted: dict[int, tuple[str, float]] = {}
            self.audit: AuditDrawn | None = None
            self.goal: Goal | None = None
            self.check: Check | None = None
            self.past_checks: tuple[Check, ...] = ()
            self.forecasts: tuple[Forecast, ...] = ()
            self.dtype: pl.DataType = pl.Null()
            self._new_names: dict[str, str] = {}
        else:
            for name, value in uncached(after).items():
                is_mutable = isinstance(value, np.ndarray | dict)
                setattr(self, name, value.copy() if is_mutable else value)
        events = tuple(events)
        for step, event in enumerate(events, len(self.events)):
            self._apply(event, step)
        self.events += events
        for array in (self.codes, self.whole_codes, self.origins, self.steps):
            array.flags.writeable = False

    def add(self, *events: Event) -> Self:
        """Return the ledger after these events."""
        return type(self)(len(self.codes), events, after=self) if events else self

    def replayed(self, events: Iterable[Event]) -> Self:
        """Return the ledger of the same table with these events alone."""
        return type(self)(len(self.codes), events, self.target)

    def current(self, label: str | None) -> str | None:
        """Return a label under the names that its classes or tags have now."""
        for name in self.target.names_in(label) if label else ():
            if label and name not in self.slots and name in self._new_names:
                label = self.target.renamed(label, name, self._new_names[name])
        return label

    def can_give(self, label: str) -> bool:
        """Return whether all the names in a label are on offer."""
        return self.slots.keys() >= {*self.target.names_in(self.current(label) or "")}

    def codes_of(self, labels: Iterable[str | None]) -> Index:
        """Return the code of each label, also under names that it had before."""
        codes: dict[str | None, int] = {n: c for c, n in enumerate(self.labels)}
        labels = map(self.current, labels) if self._new_names else labels
        return np.array([codes.get(label, NO_CLASS) for label in labels], np.intp)

    def places_of(self, names: Iterable[str]) -> Index:
        """Return where each name stands in `classes`, also if it has been changed."""
        places = {name: place for place, name in enumerate(self.classes)}
        now = (n if n in places else self._new_names.get(n, n) for n in names)
        return np.array([places.get(name, NO_CLASS) for name in now], np.intp)

    def label_of(self, row: int) -> str | None:
        """Return a row's label or answer."""
        return None if (code := self.codes[row]) == NO_CLASS else self.labels[code]

    @cached_property
    def memberships(self) -> Index:
        """For each code and each of the `classes`: 1 if it has that, 0 if not, or -1.

        The last line is for `NO_CLASS`.
        """
        return self.target.memberships([*self.labels, None], self.classes)

    def have(self, name: str | None, codes: Index) -> Mask:
        """Return which of the labels with these codes have a class or a tag."""
        [place] = self.places_of([name or ""])
        if place == NO_CLASS:
            return np.zeros(len(codes), bool)
        return self.memberships[codes, place] == 1

    def sizes(self, codes: Index) -> Index:
        """Return how many of the labels with these codes have each of the `classes`."""
        counts = np.bincount(codes + 1, minlength=len(self.labels) + 1)[1:]
        return counts @ (self.memberships[:-1] == 1)

    def _are_whole(self, codes: Index) -> Mask:
        return np.array([*map(self.target.is_whole, self.labels), False])[codes]

    @cached_property
    def is_known(self) -> Mask:
        """Which rows have a label or an answer that leaves nothing unknown."""
        return self._are_whole(self.codes)

    @cached_property
    def is_outdated(self) -> Mask:
        """Which rows were known until another tag came."""
        return (self.whole_codes != NO_CLASS) & ~self.is_known

    @cached_property
    def is_skipped(self) -> Mask:
        """Which rows were skipped, and still have no label."""
        rows = np.zeros(len(self.codes), bool)
        rows[list(self.skipped)] = True
        return rows & ~self.is_known

    @cached_property
    def is_open(self) -> Mask:
        """Which rows can still be asked about."""
        return ~self.is_known & ~self.is_skipped

    @cached_property
    def learned_codes(self) -> Index:
        """The codes without those of the audit's rows."""
        codes = self.codes.copy()
        codes[[] if self.audit is None else self.audit.rows] = NO_CLASS
        return codes

    @cached_property
    def training_labels(self) -> TrainingLabels:
        """What a fit may learn from."""
        sizes = np.bincount(self.learned_codes + 1, minlength=len(self.labels) + 1)
        used = sorted(n for n, size in zip(self.labels, sizes[1:], strict=True) if size)
        places = {name: place for place, name in enumerate(used)}
        recoded = np.array([*(places.get(n, NO_CLASS) for n in self.labels), NO_CLASS])
        seeds = {name: text for name, text in self.seeds.items() if name not in places}
        return TrainingLabels(
            tuple(used),
            recoded[self.learned_codes],
            seeds,
            self.dtype,
            self.descriptions,
        )

    def _apply(self, event: Event, step: int) -> None:
        match event:
            case Answers():
                self._take_answers(event, step)
            case Marked(rows, "skipped"):
                self.skipped |= set(rows.tolist())
            case Marked(rows, "restored"):
                self.skipped -= set(rows.tolist())
            case Marked(rows, "confirmed"):
                self.confirmed |= set(rows.tolist())
            case Noted(rows, note):
                notes = self.notes | dict.fromkeys(rows.tolist(), note)
                self.notes = {row: text for row, text in notes.items() if text}
            case ClassAdded(name, seed, is_offered):
                self._add_late([self.target.label_with(name)], is_offered=is_offered)
                if seed is not None:
                    self.seeds[name] = seed
            case ClassDescribed(name, description):
                self._describe(name, description)
            case ClassRenamed(old, new):
                self._rename(old, new, step)
            case ClassRemoved(name) if name in self.classes:
                self._replace_class(name, None, step)
            case AuditDrawn():
                self.audit = event if self.audit is None else _joined(self.audit, event)
            case AuditEnded():
                # Its answers now belong in the file of labels.
                self.steps[[] if self.audit is None else self.audit.rows] = step
                self.audit = None
            case GoalSet(goal):
                self.goal, self.forecasts = goal, ()
            case Forecast():
                self.forecasts += (event,)
            case Check():
                self.check = event
                self._add_predicted(event)
            case CheckEnded(check):
                self._add_predicted(check)
                self.check, self.past_checks = None, (*self.past_checks, check)

    def _add_labels(self, labels: Iterable[str | None]) -> None:
        given = [label for label in dict.fromkeys(labels) if label]
        names = [name for label in given for name in self.target.names_in(label)]
        self.classes = tuple(dict.fromkeys([*self.classes, *names]))
        self.labels = tuple(dict.fromkeys([*self.labels, *given]))
        if new := self.classes[len(self.slots) :]:
            free = set(range(len(self.classes))) - set(self.slots.values())
            self.slots |= zip(new, sorted(free), strict=False)

    def _add_predicted(self, check: Check) -> None:
        """Give a code to the sets of tags that a check predicts, but no row has."""
        self._add_labels(map(self.current, filter(self.can_give, check.classes)))

    def _add_late(self, labels: Iterable[str | None], *, is_offered: bool) -> None:
        """Add labels, and make any new tag unknown on the rows that were answered.

        A list that someone wrote could have had any tag. So a tag that comes with a
        command's options is late only for the page, where it could not be chosen.
        """
        n_before, old = len(self.classes), self.labels
        self._add_labels(labels)
        new = self.classes[n_before:]
        if not (new and old) or self.target.without_knowing(old[0], new) == old[0]:
            return
        is_late = self.codes != NO_CLASS
        if is_offered:
            is_late &= self._from_page
        used = np.unique(self.codes[is_late])
        marked = [self.target.without_knowing(old[code], new) for code in used]
        self._add_labels(marked)
        places = np.searchsorted(used, self.codes[is_late])
        self.codes[is_late] = self.codes_of(marked)[places]

    def _describe(self, name: str, description: str) -> None:
        if name not in self.classes:  # A codebook still has the name that it had.
            name = self._new_names.get(name, name)
        self._add_late([self.target.label_with(name)], is_offered=True)
        self.descriptions[name] = description
        if not description:
            del self.descriptions[name]

    def _take_answers(self, answers: Answers, step: int) -> None:
        if answers.source == THE_PAGE:
            self._add_late(answers.labels, is_offered=False)
        self._add_labels(answers.labels)
        if self.dtype == pl.Null and any(answers.labels):
            self.dtype = answers.dtype
        rows = answers.rows
        self.codes[rows] = codes = self.codes_of(answers.labels)
        self.whole_codes[rows] = np.where(self._are_whole(codes), codes, NO_CLASS)
        self._from_page[rows] = answers.source == THE_PAGE
        self.origins[rows], self.steps[rows] = answers.origin, step
        if self.confirmed:
            self.confirmed -= set(rows.tolist())
        before = zip(rows.tolist(), answers.predicted, answers.confidence, strict=False)
        self.predicted |= {row: (name, p) for row, name, p in before if name}

    def _rename(self, old: str, new: str, step: int) -> None:
        if old not in self.classes:  # It came from a file or an option that has gone.
            self._add_labels([self.target.label_with(new)])
        else:
            self._replace_class(old, new, step)
        moved = {k: new if v == old else v for k, v in self._new_names.items()}
        self._new_names = moved | {old: new}
        if self.goal is not None and self.goal.find == old:
            self.goal = replace(self.goal, find=new)
        self.predicted = {
            row: (self.target.renamed(name, old, new) or name, confidence)
            for row, (name, confidence) in self.predicted.items()
        }
        self.check = self.check and self._renamed(self.check, old, new)
        self.past_checks = tuple(self._renamed(c, old, new) for c in self.past_checks)

    def _renamed(self, check: Check, old: str, new: str) -> Check:
        labels = (self.target.renamed(text, old, new) or text for text in check.classes)
        find = new if check.find == old else check.find
        return replace(check, classes=tuple(labels), find=find)

    def _replace_class(self, old: str, new: str | None, step: int) -> None:
        """Give a class's rows the class `new`, which takes its place if it is new."""
        labels = [self.target.renamed(label, old, new) for label in self.labels]
        rows = np.array([*map(ne, labels, self.labels), False])[self.codes]
        names = [new if name == old else name for name in self.classes]
        self.classes = _replaced(self.classes, names)
        self.labels = _replaced(self.labels, labels)
        slot = self.slots.pop(old)
        if new:
            self.slots.setdefault(new, slot)
        recoded = self.codes_of([*labels, None])
        self.codes, self.whole_codes[:] = recoded[self.codes], recoded[self.whole_codes]
        self.origins[rows] = np.maximum(self.origins[rows], LabelOrigin.ANSWERED)
        self.steps[rows] = step
        for texts in (self.seeds, self.descriptions):
            if (text := texts.pop(old, None)) and new:
                texts[new] = f"{texts.get(new, '')} {text}".strip()


def _replaced(before: Sequence[str], after: Sequence[str | None]) -> tuple[str, ...]:
    """Return `after`, in which a text that was there before keeps its own place."""
    pairs, there = zip(before, after, strict=True), set(before)
    kept = (new for old, new in pairs if new and (new == old or new not in there))
    return tuple(dict.fromkeys(kept))


def _joined(first: AuditDrawn, second: AuditDrawn) -> AuditDrawn:
    rows = np.concatenate([first.rows, second.rows])
    marks, kept = first.marks + second.marks, np.unique(rows, return_index=True)[1]
    kept.sort()
    return AuditDrawn(rows[kept], tuple(marks[place] for place in kept), second.accept)
