"""Turn a ledger's events into JSON values and back.

A row is written as its number and its id, so that it is found in a sorted table too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any, cast

import numpy as np
import polars as pl

from nearkin._checking.goals import Goal
from nearkin._core.types import Index
from nearkin._labelling import events as kinds
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import (
    Action,
    Check,
    CheckEnded,
    Event,
    GoalSet,
    LabelOrigin,
    Undone,
)
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.row_ids import Ids, as_hex, from_hex

Json = dict[str, Any]
#: Returns the positions of the rows with some ids and numbers; -1 for one that is gone.
Locate = Callable[[Ids, Index], Index]

#: Files hold these tags, so they stay as they are when a class gets another name.
_KINDS: dict[str, type[Event]] = {
    "answers": kinds.Answers,
    "marked": kinds.Marked,
    "noted": kinds.Noted,
    "class added": kinds.ClassAdded,
    "class described": kinds.ClassDescribed,
    "class renamed": kinds.ClassRenamed,
    "class removed": kinds.ClassRemoved,
    "audit drawn": kinds.AuditDrawn,
    "audit ended": kinds.AuditEnded,
    "meaning": kinds.MeaningChosen,
    "goal": kinds.GoalSet,
    "check": kinds.Check,
    "check ended": kinds.CheckEnded,
    "forecast": kinds.Forecast,
    "sheet": kinds.SheetWritten,
}
_TAGS = {kind: tag for tag, kind in _KINDS.items()}
#: The fields that have a value for each row of their event.
_PER_ROW = ("labels", "predicted", "confidence", "marks", "codes")


def row_keys(dataset: Dataset, rows: Index) -> tuple[Ids, Index]:
    """Return the ids and numbers of some rows, and zeros for those that are gone."""
    is_there = rows >= 0
    ids = np.where(is_there, dataset.row_ids[rows], np.uint64(0))
    return ids, np.where(is_there, dataset.table.row_numbers[rows], 0)


def to_json(event: Event, dataset: Dataset) -> Json:
    """Return an event as plain values."""
    if isinstance(event, Undone):
        return to_json(event.action, dataset) | {"undone": True}
    if isinstance(event, CheckEnded):
        return to_json(event.check, dataset) | {"event": _TAGS[CheckEnded]}
    values: Json = {"event": _TAGS[type(event)]}
    for field in fields(event):
        value = getattr(event, field.name)
        if field.name == "rows":
            ids, numbers = row_keys(dataset, value)
            values |= {"rows": numbers.tolist(), "ids": as_hex(ids)}
        elif isinstance(value, Goal):
            values[field.name] = asdict(value)
        elif isinstance(value, LabelOrigin):
            values[field.name] = value.name.lower()
        elif field.name != "dtype":
            values[field.name] = (
                value.tolist() if isinstance(value, np.ndarray) else value
            )
    return values


def _event(entry: Json, rows: Index) -> Event:
    if "undone" in entry:
        action = _event({k: v for k, v in entry.items() if k != "undone"}, rows)
        return Undone(cast(Action, action))
    kind = _KINDS[entry["event"]]
    values = {k: v for k, v in entry.items() if k not in ("event", "ids", "file")}
    if kind is GoalSet:
        return GoalSet(entry["goal"] and Goal(**entry["goal"]))
    if kind in (Check, CheckEnded):
        values |= {
            "rows": rows,
            "codes": np.array(entry["codes"], np.intp),
            "confidence": np.array(entry["confidence"], float),
            "classes": tuple(entry["classes"]),
        }
        return Check(**values) if kind is Check else CheckEnded(Check(**values))
    if "rows" in entry:  # What was said of a row that has gone is left out.
        values["rows"] = rows[rows >= 0]
        for name in values.keys() & _PER_ROW:
            values[name] = tuple(
                v for v, r in zip(entry[name], rows, strict=False) if r >= 0
            )
    if "origin" in entry:
        values["origin"] = LabelOrigin[entry["origin"].upper()]
    return kind(**values)


def from_json(entries: Sequence[Json], locate: Locate) -> list[Event]:
    """Return the events that `to_json` gave these values for."""
    numbers = np.array([n for entry in entries for n in entry.get("rows", ())], np.intp)
    texts = [text for entry in entries for text in entry.get("ids", ())]
    rows = locate(from_hex(pl.Series(texts, dtype=pl.String)), numbers)
    ends = np.cumsum([len(entry.get("rows", ())) for entry in entries], dtype=int)
    return [_event(*pair) for pair in zip(entries, np.split(rows, ends), strict=False)]


def _names_and_labels(events: Sequence[Event]) -> tuple[list[str], list[str]]:
    """Return the names that were added, and the labels that came with answers.

    Names that someone chose in a renaming stay as they are, and are left out.
    """
    added = kinds.ClassAdded | kinds.ClassDescribed
    names = [event.name for event in events if isinstance(event, added)]
    labels = [
        label
        for event in events
        if isinstance(event, kinds.Answers)
        for label in event.labels
    ]
    chosen = {None, *(e.new for e in events if isinstance(e, kinds.ClassRenamed))}
    return (
        [name for name in dict.fromkeys(names) if name not in chosen],
        [label for label in dict.fromkeys(labels) if label and label not in chosen],
    )


def _respelled(
    event: Event, names: Mapping[Any, Any], labels: Mapping[Any, Any]
) -> Event:
    """Return an event with some names and labels spelled in another way."""
    values: Json = {}
    for field in fields(event):
        value = getattr(event, field.name)
        if field.name in ("name", "old", "find"):
            values[field.name] = names.get(value, value)
        elif field.name in ("labels", "predicted", "classes"):
            values[field.name] = tuple(labels.get(label, label) for label in value)
        elif isinstance(value, Check | Action):
            values[field.name] = _respelled(value, names, labels)
        elif isinstance(value, Goal):
            values[field.name] = replace(value, find=names.get(value.find, value.find))
    return replace(event, **values)


def _changes(before: Sequence[str], after: Sequence[str | None]) -> dict[str, str]:
    return {
        old: new for old, new in zip(before, after, strict=True) if new and old != new
    }


def in_spelling(events: Sequence[Event], ledger: Ledger) -> list[Event]:
    """Return events with their names and labels as a ledger spells them by now."""
    (added, given), target = _names_and_labels(events), ledger.target
    mentioned = (name for label in given for name in target.names_in(label))
    used = list(dict.fromkeys([*added, *mentioned]))
    names = _changes(used, target.named(used, ledger.classes))
    known = dict.fromkeys([*ledger.classes, *(names.get(n, n) for n in added)])
    labels = names | _changes(given, target.spelled(given, list(known)))
    return [_respelled(event, names, labels) if labels else event for event in events]
