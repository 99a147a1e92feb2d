"""Everything that someone has decided, as one value that can be saved or taken back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.types import Index
from nearkin._io.cells import as_text

#: The code of a row that has no class.
NO_CLASS = -1


class StartingLabels:
    """The labels that the rows had before any work, from the table or other files."""

    def __init__(self, labels: pl.Series) -> None:
        self.classes: list[str] = as_text(labels.drop_nulls().unique().sort()).to_list()
        ranks = labels.rank("dense").cast(pl.Int64) - 1
        self.codes: Index = ranks.fill_null(NO_CLASS).to_numpy()

    def __getitem__(self, row: int) -> str | None:
        code = self.codes[row]
        return None if code == NO_CLASS else self.classes[code]


@dataclass(frozen=True)
class Sample:
    """The rows of an audit, all drawn before the first answer."""

    rows: tuple[int, ...]
    accept: float
    answers: Mapping[int, str] = field(default_factory=dict)

    @property
    def unanswered(self) -> list[int]:
        """The rows that are left, in the order of the draw."""
        return [row for row in self.rows if row not in self.answers]


@dataclass(frozen=True)
class Work:
    """Rows are positions in the table, and classes are names."""

    #: In the order in which they were added, so that each keeps its key and colour.
    classes: tuple[str, ...] = ()
    #: These replace a row's starting label, and None takes that away.
    labels: Mapping[int, str | None] = field(default_factory=dict)
    skipped: frozenset[int] = frozenset()
    #: The rows whose label was doubted, and which someone has looked at again.
    confirmed: frozenset[int] = frozenset()
    audit: Sample | None = None
    #: How many samples have been drawn, so that the next is another.
    n_audits: int = 0

    def with_classes(self, names: Iterable[str | None]) -> Self:
        """Return the work with any of these classes that it lacks."""
        classes = dict.fromkeys([*self.classes, *filter(None, names)])
        return replace(self, classes=tuple(classes))

    def with_labels(
        self, labels: Mapping[int, str | None], start: StartingLabels
    ) -> Self:
        """Return the work with these labels in place of their rows' own."""
        merged = {**self.labels, **labels}
        for row, name in labels.items():
            if name is None and start[row] is None:
                del merged[row]
        work = replace(self, labels=merged, confirmed=self.confirmed - labels.keys())
        return work.with_classes(labels.values())

    def without_audit(self, start: StartingLabels) -> Self:
        """Return the work with the audit's answers as labels."""
        answers = {} if self.audit is None else self.audit.answers
        return replace(self.with_labels(answers, start), audit=None)

    def codes_of(self, names: Iterable[str | None]) -> Index:
        """Return each name's position in `classes`, or `NO_CLASS`."""
        codes: dict[str | None, int] = {n: c for c, n in enumerate(self.classes)}
        return np.array([codes.get(name, NO_CLASS) for name in names], np.intp)

    def label_codes(self, start: StartingLabels) -> Index:
        """Return the code of every row's label."""
        # The last entry is the one that NO_CLASS, as an index, leads to.
        codes = self.codes_of([*start.classes, None])[start.codes]
        codes[list(self.labels)] = self.codes_of(self.labels.values())
        return codes
