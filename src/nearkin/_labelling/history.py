"""What people did to a ledger: in words, taken back, and done again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin._core.types import Index
from nearkin._core.wording import count, quoted
from nearkin._labelling import events
from nearkin._labelling.events import Action, Answers, Event, Marked, Noted, Undone
from nearkin._labelling.ledger import Ledger


class Change(NamedTuple):
    """Something that can be undone."""

    #: Its position among the ledger's events.
    step: int
    action: Action
    #: Whether it was made by someone other than who asks.
    is_foreign: bool


def _are_independent(first: Event, second: Event) -> bool:
    """Return whether two events are about other rows, so that either can go alone."""
    return (
        isinstance(first, Answers | Marked | Noted)
        and isinstance(second, Answers | Marked | Noted)
        and not np.isin(first.rows, second.rows).any()
    )


@dataclass(frozen=True, eq=False)
class History:
    """A ledger's events from `start` on; the earlier ones came with the table."""

    ledger: Ledger
    start: int

    def _open_events(self) -> Iterator[tuple[int, Action | Undone]]:
        """Yield what was done or undone, back to the start or the end of an audit."""
        for step in range(len(self.ledger.events) - 1, self.start - 1, -1):
            event = self.ledger.events[step]
            if isinstance(event, events.AuditDrawn | events.AuditEnded):
                return
            if isinstance(event, Action | Undone) and not getattr(
                event, "is_offered", False
            ):
                yield step, event

    def to_undo(self, is_own: Callable[[Action], bool]) -> Change | None:
        """Return someone's last change or, if that cannot go alone, anyone's last."""
        later: list[Change] = []
        for step, event in self._open_events():
            if isinstance(event, Undone):
                continue
            if not is_own(event):
                later.append(Change(step, event, is_foreign=True))
            elif all(_are_independent(event, other.action) for other in later):
                return Change(step, event, is_foreign=False)
            else:
                break
        return later[0] if later else None

    def to_redo(self) -> list[Undone]:
        """Return what has been undone since the last change, the latest first."""
        found = []
        for _, event in self._open_events():
            if not isinstance(event, Undone):
                break
            found.append(event)
        return found

    def _rebuilt(self, without: int | None, *added: Event) -> Ledger:
        kept = (
            event
            for step, event in enumerate(self.ledger.events)
            if step != without and not isinstance(event, Undone)
        )
        return self.ledger.replayed([*kept, *added])

    def undone(self, change: Change) -> Ledger:
        """Return the ledger as if a change had not been made."""
        return self._rebuilt(change.step, *self.to_redo()[::-1], Undone(change.action))

    def redone(self) -> Ledger:
        """Return the ledger with the change again that was undone last."""
        last, *others = self.to_redo()
        return self._rebuilt(None, last.action, *others[::-1])

    def newest_first(self, kind: type[Answers | Marked | Noted]) -> Index:
        """Return the rows of all events of a kind, by when each was last in one."""
        steps = np.full(len(self.ledger.codes), -1)
        for step, event in enumerate(self.ledger.events[self.start :]):
            if isinstance(event, kind):
                steps[event.rows] = step
        rows = np.flatnonzero(steps >= 0)
        return rows[np.argsort(-steps[rows], kind="stable")]


def described(action: Action, row_numbers: Index, *, in_audit: bool) -> str:
    """Return a change in words."""
    numbers = row_numbers[getattr(action, "rows", [])]
    what = f"row {numbers[0]}" if len(numbers) == 1 else count(len(numbers), "row")
    match action:
        case Answers(labels=labels, source=events.THE_PAGE) if len(set(labels)) > 1:
            return f"Changed the tags of {what}"
        case Answers(labels=labels) if len(set(labels)) != 1:
            return f"Read {count(len(labels), 'label')} from {action.source}"
        case Answers(labels=[None, *_]):
            return f"Unlabelled {what}"
        case Answers(labels=[name, *_]) if in_audit:
            return f"Answered {quoted(name)} for {what}"
        case Answers(labels=[name, *_]):
            return f"Labelled {what} {quoted(name)}"
        case Marked(mark="skipped"):
            return f"Skipped {what}"
        case Marked(mark="confirmed"):
            return f"Kept the label of {what}"
        case Noted(note=note):
            return f"{'Wrote a' if note else 'Deleted the'} note on {what}"
        case events.ClassAdded(name):
            return f"Added {quoted(name)}"
        case events.ClassDescribed(name):
            return f"Described {quoted(name)}"
        case events.ClassRemoved(name):
            return f"Removed {quoted(name)}"
        case events.ClassRenamed(old, new, is_merge=True):
            return f"Merged {quoted(old)} into {quoted(new)}"
        case events.ClassRenamed(old, new):
            return f"Renamed {quoted(old)} to {quoted(new)}"
    return "Brought back the skipped rows"
