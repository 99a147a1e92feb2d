"""The steps of finishing a table by asking for its answers in batches."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin._checking.goals import Goal
from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import Answers, AuditEnded, Marked
from nearkin._labelling.finishing import Request, with_goal
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.output import rows_to_answer
from nearkin._labelling.results import Results
from nearkin._targets.tag_sets import NO_TAG

#: Gets a frame of rows, and returns an answer for each line.
Ask = Callable[[pl.DataFrame], Iterable[Any]]
#: The values that may hold the tags of one row.
_SEVERAL = (list, tuple, set, frozenset, np.ndarray, pl.Series)


class Step(NamedTuple):
    """The ledger once any check has begun or ended, and the rows to ask about."""

    ledger: Ledger
    request: Request


def _plain(value: Any) -> Any:
    """Return a value in one of Python's own types, and a row's tags as a JSON list."""
    if isinstance(value, _SEVERAL):
        return json.dumps([str(tag) for tag in value] or [NO_TAG], ensure_ascii=False)
    return value.item() if isinstance(value, np.generic) else value


def answers_of(
    dataset: Dataset, ledger: Ledger, rows: Index, values: Iterable[Any], source: str
) -> Answers:
    """Return the answers that some Python values stand for; a gap is no label."""
    plain = [*map(_plain, values)]
    # NaN and the gaps of pandas are the values that are not equal to themselves.
    plain = [value if (value == value) is True else None for value in plain]
    if len(plain) != len(rows):
        raise InputError(
            f"Got {count(len(plain), 'answer')} for {count(len(rows), 'row')}."
        )
    labels = dataset.labelled.spelled(plain, ledger.classes)
    return Answers(
        rows, tuple(labels), source, dtype=pl.Series(plain, strict=False).dtype
    )


def begun(dataset: Dataset, ledger: Ledger, goal: Goal) -> Ledger:
    """Return the ledger with this goal. The answers of an audit become labels."""
    return with_goal(
        dataset, ledger.add(AuditEnded()) if ledger.audit else ledger, goal
    )


def next_step(
    results: Results, count: int | None = None, *, is_sheet: bool = False
) -> Step:
    """Return the rows to ask about next, which are none once it is over."""
    state = results.finishing
    assert state is not None
    # After one check is given up, the next may begin at once.
    state = state.advanced()
    state = state.advanced() if state.ledger.check is None else state
    return Step(
        state.ledger.add(*state.forecast()), state.request(count, is_sheet=is_sheet)
    )


def answered(dataset: Dataset, step: Step, ask: Ask) -> Ledger:
    """Return the ledger with what `ask` says about the rows of a step."""
    ledger, (rows, origin, predicted, confidence) = step
    frame = rows_to_answer(dataset, rows, None).frame
    values = ask(frame.drop(frame.columns[1 : 1 + len(dataset.labelled.column_names)]))
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError("`ask` must return a list, with a class for each line.")
    answers = answers_of(dataset, ledger, rows, values, "ask")
    # Skipping a row leaves what is known of some of its tags.
    kept = zip(answers.labels, map(ledger.label_of, rows), strict=True)
    answers = replace(answers, labels=tuple(new or old for new, old in kept))
    ledger = ledger.add(
        replace(answers, origin=origin, predicted=predicted, confidence=confidence)
    )
    skipped = rows[~ledger.is_known[rows]]
    return ledger.add(Marked(skipped, "skipped")) if len(skipped) else ledger
