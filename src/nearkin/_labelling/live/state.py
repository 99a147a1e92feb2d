"""The work and the model at one moment, row by row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.types import Array, Index, Mask
from nearkin._labelling.live.refitting import Status
from nearkin._labelling.live.work import NO_CLASS, Work


@dataclass(frozen=True, eq=False)
class State:
    """Rows are positions, and a class's code is its position in ``work.classes``."""

    #: It grows with each change and each fit.
    version: int
    work: Work
    status: Status
    #: The code of each row's label. An audit's answers are not among them.
    labels: Index
    #: The row to label or, in an audit, to answer.
    next_row: int | None
    #: What `undo` would take back.
    last_change: str | None

    @cached_property
    def hidden(self) -> Mask:
        """Which rows are still to be audited, so that their prediction is a secret."""
        rows = np.zeros(len(self.labels), bool)
        rows[self.work.audit.unanswered if self.work.audit else []] = True
        return rows

    @cached_property
    def known(self) -> Index:
        """The code of each row's label or answer."""
        answers = self.work.audit.answers if self.work.audit else {}
        codes = self.labels.copy()
        codes[list(answers)] = self.work.codes_of(answers.values())
        return codes

    @cached_property
    def predicted(self) -> Index:
        """The code of the prediction for each row that is neither known nor hidden."""
        fit = self.status.fit
        if fit is None or fit.predictions is None:
            return np.full(len(self.labels), NO_CLASS)
        codes = self.work.codes_of(fit.names)[fit.predictions.codes]
        # A row whose label was just taken away has no prediction until the next fit.
        unknown = (self.known == NO_CLASS) & ~fit.predictions.given & ~self.hidden
        return np.where(unknown, codes, NO_CLASS)

    def confidence(self) -> Array:
        """Return one for each known row, and zero for a row with no prediction."""
        values = (self.known != NO_CLASS).astype(float)
        if (fit := self.status.fit) and fit.predictions:
            rows = self.predicted != NO_CLASS
            values[rows] = fit.predictions.confidence[rows]
        return values

    def novelty(self) -> Array:
        """Return each predicted row's novelty; an unfamiliar row's is over one."""
        if (fit := self.status.fit) is None or fit.predictions is None:
            return np.zeros(len(self.labels))
        values = (
            2.0 * fit.predictions.unfamiliar if fit.novelty is None else fit.novelty
        )
        return np.where(self.predicted == NO_CLASS, 0, values)

    def probabilities(self, row: int) -> Array | None:
        """Return the row's probability for each class, if it has a prediction."""
        fit = self.status.fit
        if fit is None or fit.predictions is None or self.predicted[row] == NO_CLASS:
            return None
        # The spare last place takes the classes that have gone since the fit.
        values = np.zeros(len(self.work.classes) + 1)
        values[self.work.codes_of(fit.names)] = fit.predictions.probabilities[row]
        return values[:-1]
