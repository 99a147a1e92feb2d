"""All that people have said about a table, as one value that never changes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin._checking.goals import Goal
from nearkin._core.caches import uncached
from nearkin._core.types import Index, Mask
from nearkin._labelling.events import (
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

#: The code of a row that has no class.
NO_CLASS = -1


def label_series(classes: Iterable[str], codes: Index) -> pl.Series:
    """Return the class with each code as text, and null for `NO_CLASS`."""
    return pl.Series([*classes, None], dtype=pl.String).gather(codes)


@dataclass(frozen=True, eq=False)
class TrainingLabels:
    """What a fit learns from. Equal values give equal fits."""

    #: The sorted classes that have a label, and each row's position among them.
    classes: tuple[str, ...]
    codes: Index
    #: The classes that have no label yet, each with the text that it starts from.
    seeds: Mapping[str, str]
    dtype: pl.DataType
    #: The descriptions of those classes that have one, with or without a label.
    descriptions: Mapping[str, str] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, TrainingLabels)
            and (self.classes, self.seeds) == (other.classes, other.seeds)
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
        In the order in which they came.
    slots : dict of str to int
        A number for each class's key and colour, which stays when another class goes.
    codes, origins, steps : ndarray of shape (n_rows,)
        Each row's label as a position in `classes`, its `LabelOrigin`, and the
        position in `events` of what last changed it, or -1.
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
        self, n_rows: int, events: Iterable[Event] = (), after: "Ledger | None" = None
    ) -> None:
        if after is None:
            self.events: tuple[Event, ...] = ()
            self.classes: tuple[str, ...] = ()
            self.codes: Index = np.full(n_rows, NO_CLASS)
            self.origins = np.zeros(n_rows, np.int8)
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
        for array in (self.codes, self.origins, self.steps):
            array.flags.writeable = False

    def add(self, *events: Event) -> Self:
        """Return the ledger after these events."""
        return type(self)(len(self.codes), events, self) if events else self

    def codes_of(self, names: Iterable[str | None]) -> Index:
        """Return the code of each class, also under a name that it had before."""
        codes: dict[str | None, int] = {n: c for c, n in enumerate(self.classes)}
        for old, new in self._new_names.items():
            codes.setdefault(old, codes.get(new, NO_CLASS))
        return np.array([codes.get(name, NO_CLASS) for name in names], np.intp)

    def label_of(self, row: int) -> str | None:
        """Return a row's label or answer."""
        return None if (code := self.codes[row]) == NO_CLASS else self.classes[code]

    @cached_property
    def is_known(self) -> Mask:
        """Which rows have a label or an answer."""
        return self.codes != NO_CLASS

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
        sizes = np.bincount(self.learned_codes + 1, minlength=len(self.classes) + 1)
        used = sorted(
            n for n, size in zip(self.classes, sizes[1:], strict=True) if size
        )
        places = {name: place for place, name in enumerate(used)}
        recoded = np.array([*(places.get(n, NO_CLASS) for n in self.classes), NO_CLASS])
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
            case ClassAdded(name, seed):
                self._add_classes([name])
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
            case CheckEnded(check):
                self.check, self.past_checks = None, (*self.past_checks, check)

    def _add_classes(self, names: Iterable[str | None]) -> None:
        self.classes = tuple(dict.fromkeys([*self.classes, *filter(None, names)]))
        if new := self.classes[len(self.slots) :]:
            free = set(range(len(self.classes))) - set(self.slots.values())
            self.slots |= zip(new, sorted(free), strict=False)

    def _describe(self, name: str, description: str) -> None:
        if name not in self.classes:  # A codebook still has the name that it had.
            name = self._new_names.get(name, name)
        self._add_classes([name])
        self.descriptions[name] = description
        if not description:
            del self.descriptions[name]

    def _take_answers(self, answers: Answers, step: int) -> None:
        self._add_classes(answers.labels)
        if self.dtype == pl.Null and any(answers.labels):
            self.dtype = answers.dtype
        rows = answers.rows
        self.codes[rows] = self.codes_of(answers.labels)
        self.origins[rows], self.steps[rows] = answers.origin, step
        if self.confirmed:
            self.confirmed -= set(rows.tolist())
        before = zip(rows.tolist(), answers.predicted, answers.confidence, strict=False)
        self.predicted |= {row: (name, p) for row, name, p in before if name}

    def _rename(self, old: str, new: str, step: int) -> None:
        if old not in self.classes:  # It came from a file or an option that has gone.
            self._add_classes([new])
        else:
            self._replace_class(old, new, step)
        moved = {k: new if v == old else v for k, v in self._new_names.items()}
        self._new_names = moved | {old: new}
        if self.goal is not None and self.goal.find == old:
            self.goal = replace(self.goal, find=new)
        self.predicted = {
            row: (new if name == old else name, confidence)
            for row, (name, confidence) in self.predicted.items()
        }
        self.check = self.check and _renamed(self.check, old, new)
        self.past_checks = tuple(_renamed(c, old, new) for c in self.past_checks)

    def _replace_class(self, old: str, new: str | None, step: int) -> None:
        """Give a class's rows the class `new`, which takes its place if it is new."""
        names = [new if name == old else name for name in self.classes]
        is_merged = new != old and new in self.classes
        rows = self.codes == self.classes.index(old)
        kept = (name for name in self.classes if name != old) if is_merged else names
        self.classes = tuple(filter(None, kept))
        slot = self.slots.pop(old)
        if new:
            self.slots.setdefault(new, slot)
        self.codes = self.codes_of([*names, None])[self.codes]
        self.origins[rows] = np.maximum(self.origins[rows], LabelOrigin.ANSWERED)
        self.steps[rows] = step
        for texts in (self.seeds, self.descriptions):
            if (text := texts.pop(old, None)) and new:
                texts[new] = f"{texts.get(new, '')} {text}".strip()


def _renamed(check: Check, old: str, new: str) -> Check:
    classes = tuple(new if name == old else name for name in check.classes)
    return replace(
        check, classes=classes, find=new if check.find == old else check.find
    )


def _joined(first: AuditDrawn, second: AuditDrawn) -> AuditDrawn:
    rows = np.concatenate([first.rows, second.rows])
    marks, kept = first.marks + second.marks, np.unique(rows, return_index=True)[1]
    kept.sort()
    return AuditDrawn(rows[kept], tuple(marks[place] for place in kept), second.accept)
