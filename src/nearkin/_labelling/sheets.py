"""Ask for answers through spreadsheets, one sheet after another."""

import os
from collections import Counter
from itertools import count as count_from
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._core.wording import count
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import Answers, Event, LabelOrigin, Marked, SheetWritten
from nearkin._labelling.finishing import Request
from nearkin._labelling.label_files import PROPOSED, read_label_file
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.output import rows_to_answer
from nearkin._labelling.work_files import WorkFiles

#: A row that was passed over in so many sheets is skipped, and is not asked again.
_MOST_ASKED = 2


def _sheets(ledger: Ledger) -> list[SheetWritten]:
    return [event for event in ledger.events if isinstance(event, SheetWritten)]


def _path(files: WorkFiles, sheet: SheetWritten) -> Path:
    return Path(os.path.relpath(files.paths.labels.parent / sheet.path))


def _news(
    files: WorkFiles, ledger: Ledger, sheet: SheetWritten
) -> tuple[list[Event], list[int]]:
    """Return what has been typed into a sheet since it was last read.

    Also return the rows that were left empty although a later one was answered.
    """
    file = read_label_file(_path(files, sheet), files.matcher)
    target, before = files.matcher.dataset.labelled, dict[int, str | None]()
    for event in ledger.events:
        if isinstance(event, Answers) and event.source == sheet.path:
            before |= zip(event.rows.tolist(), event.labels, strict=True)
    # A class may have been renamed since the sheet was written.
    used = (
        n for label in filter(None, before.values()) for n in target.names_in(label)
    )
    known = [*dict.fromkeys([*ledger.classes, *used])]
    typed = dict(
        zip(
            file.rows.tolist(),
            target.spelled(file.labels.to_list(), known),
            strict=True,
        )
    )
    new = {row: name for row, name in typed.items() if name and name != before.get(row)}
    events: list[Event] = []
    if new:
        asked = zip(
            sheet.rows.tolist(), sheet.predicted, sheet.confidence, strict=False
        )
        expected = {row: (name, sure) for row, name, sure in asked}
        names, sure = zip(*(expected.get(row, (None, 0.0)) for row in new), strict=True)
        rows, labels = np.fromiter(new, np.intp), tuple(new.values())
        events.append(Answers(rows, labels, sheet.path, sheet.origin, names, sure))
    if skipped := [
        row for row, name in typed.items() if not name and ledger.is_open[row]
    ]:
        events.append(Marked(np.array(skipped), "skipped"))
    is_typed = np.isin(sheet.rows, file.rows)
    n_reached = np.flatnonzero(is_typed).max(initial=0)
    return events, sheet.rows[:n_reached][~is_typed[:n_reached]].tolist()


def read_sheets(files: WorkFiles, ledger: Ledger) -> tuple[Ledger, list[str]]:
    """Take the new and the changed answers of every sheet that is still there."""
    notes, passed_over = [], Counter[int]()
    for sheet in _sheets(ledger):
        if _path(files, sheet).exists():
            events, empty = _news(files, ledger, sheet)
            ledger = ledger.add(*events)
            passed_over.update(empty)
            if events and isinstance(events[0], Answers):
                n_answers = count(len(events[0].rows), "answer")
                notes.append(f"Read {n_answers} from {_path(files, sheet).name}.")
    if rows := [
        r for r, n in passed_over.items() if n >= _MOST_ASKED and ledger.is_open[r]
    ]:
        notes.append(f"Skipped {count(len(rows), 'row')} left empty in two sheets.")
        ledger = ledger.add(Marked(np.array(rows), "skipped"))
    return ledger, notes


def waiting_sheet(files: WorkFiles, ledger: Ledger) -> Path | None:
    """Return the last sheet, if it is there and none of its rows has an answer."""
    for sheet in _sheets(ledger)[-1:]:
        if _path(files, sheet).exists() and ledger.is_open[sheet.rows].all():
            return _path(files, sheet)
    return None


def write_sheet(
    files: WorkFiles, ledger: Ledger, request: Request, name: Path
) -> tuple[Ledger, Path]:
    """Write the rows of `request` to a file that is called `name` with a new number."""
    dataset: Dataset = files.matcher.dataset
    numbers = count_from(len(_sheets(ledger)) + 1)
    paths = (name.with_stem(f"{name.stem}-{number}") for number in numbers)
    path, columns = next(path for path in paths if not path.exists()), []
    is_teaching = (
        request.origin != LabelOrigin.CHECKED and ledger.goal and not ledger.goal.find
    )
    if is_teaching and any(request.predicted):
        columns.append(pl.Series(PROPOSED, request.predicted, pl.String))
    rows_to_answer(dataset, request.rows, ledger, *columns).write(path)
    place = os.path.relpath(path.resolve(), files.paths.labels.parent)
    return ledger.add(SheetWritten(Path(place).as_posix(), *request)), path
