"""The things that can happen while a table is labelled. A `Ledger` is a list of them.

Rows are positions in the table, and labels are text.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

import polars as pl

from nearkin._checking.goals import Goal
from nearkin._core.types import Array, Index

#: The source of the answers that are given on the page.
THE_PAGE = "the page"


class LabelOrigin(IntEnum):
    """Where a row's label came from. An output shows these names in lower case."""

    PREDICTED = 0
    #: It is in the table's own column.
    GIVEN = 1
    ANSWERED = 2
    #: It is the answer for a row that was drawn at random.
    CHECKED = 3


@dataclass(frozen=True, eq=False)
class Answers:
    """Labels for some rows, in place of any that they had. None takes a label away."""

    rows: Index
    labels: tuple[str | None, ...]
    #: What messages call the file or the front end that they came from.
    source: str
    origin: LabelOrigin = LabelOrigin.ANSWERED
    #: What was predicted for each row before, and how surely, if that is known.
    predicted: tuple[str | None, ...] = ()
    confidence: tuple[float, ...] = ()
    #: The type of the cells that they were read from.
    dtype: pl.DataType = field(default_factory=pl.String)


@dataclass(frozen=True, eq=False)
class Marked:
    """Rows that were skipped, brought back, or looked at again and left as they are."""

    rows: Index
    mark: Literal["skipped", "restored", "confirmed"]


@dataclass(frozen=True, eq=False)
class Noted:
    """Rows get a note, or with an empty one lose theirs. Nothing is learned from it."""

    rows: Index
    note: str


@dataclass(frozen=True)
class ClassAdded:
    """A class is on offer, whether or not a row has it."""

    name: str
    #: While it has no label, it starts from the texts that are most like this one.
    seed: str | None = None
    #: Whether it came with a command's options, so that there is nothing to undo.
    is_offered: bool = False


@dataclass(frozen=True)
class ClassDescribed:
    """A class gets a description, or with an empty one loses it."""

    name: str
    description: str
    #: Whether it came from a codebook, so that there is nothing to undo.
    is_offered: bool = False


@dataclass(frozen=True)
class ClassRenamed:
    """A class gets another name. If that is another class's, the two merge."""

    old: str
    new: str
    is_merge: bool = False


@dataclass(frozen=True)
class ClassRemoved:
    """A class goes, and its rows lose their labels."""

    name: str


@dataclass(frozen=True, eq=False)
class AuditDrawn:
    """Rows join the audit. Nothing is learned from their answers until it ends."""

    rows: Index
    #: Each row's cell in the column ``audit_draw``, which tells how it was drawn.
    marks: tuple[str | None, ...]
    #: The share of the accepted rows that must be right.
    accept: float


@dataclass(frozen=True)
class AuditEnded:
    """The audit's results are given up, and its answers become labels."""


@dataclass(frozen=True)
class MeaningChosen:
    """Someone has had the page read free text by its meaning."""


@dataclass(frozen=True)
class GoalSet:
    """Someone says when the table is finished, or with None that it never is."""

    goal: Goal | None


@dataclass(frozen=True, eq=False)
class Check:
    """Predictions are frozen, and their rows will be asked for in a random order."""

    #: In the order of the draw. A row that has since left the table is -1.
    rows: Index
    #: Each of those rows' prediction, as a position in `classes`, and its confidence.
    codes: Index
    confidence: Array
    classes: tuple[str, ...]
    #: How many rows could be drawn, which `rows` no longer shows once it has ended.
    size: int
    #: How many of them may be errors, and how many were expected to be.
    allowed: int
    expected: float
    #: The class that is searched for, or None if any wrong prediction is an error.
    find: str | None


@dataclass(frozen=True)
class CheckEnded:
    """A check is given up. Of its rows, only those that were answered are kept."""

    check: Check


@dataclass(frozen=True)
class Forecast:
    """After so many answers, so many more were expected to reach the goal."""

    n_answered: int
    n_left: int


@dataclass(frozen=True, eq=False)
class SheetWritten:
    """Rows were written to a file, to be answered there."""

    #: From the folder of the file of labels.
    path: str
    rows: Index
    #: As for `Answers`.
    origin: LabelOrigin
    predicted: tuple[str | None, ...]
    confidence: tuple[float, ...]


#: What a person does, and can take back.
Action = (
    Answers | Marked | Noted | ClassAdded | ClassDescribed | ClassRenamed | ClassRemoved
)


@dataclass(frozen=True, eq=False)
class Undone:
    """An action has been taken out of the ledger. It is kept here to be redone."""

    action: Action


Event = (
    Action
    | Undone
    | AuditDrawn
    | AuditEnded
    | MeaningChosen
    | GoalSet
    | Check
    | CheckEnded
    | Forecast
    | SheetWritten
)
