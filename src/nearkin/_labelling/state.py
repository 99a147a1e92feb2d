"""The ledger and the model at one moment, row by row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.types import Array, Mask
from nearkin._labelling.embedding import EmbeddingStatus
from nearkin._labelling.fit import Fit
from nearkin._labelling.history import History
from nearkin._labelling.ledger import NO_CLASS, Ledger
from nearkin._labelling.refitting import Status


@dataclass(frozen=True, eq=False)
class State:
    """Rows are positions, and a class's code is its position in ``ledger.classes``."""

    #: It grows with each change and each fit.
    version: int
    ledger: Ledger
    status: Status
    #: The row to label or, in an audit, to answer.
    next_row: int | None
    #: Whether that row was drawn at random, to check the predictions for a goal.
    is_checking: bool
    #: The rows that any tab is asked about for that reason.
    checked_rows: list[int]
    #: What `undo` would take back, and whether another tab did that.
    last_change: str | None
    is_foreign: bool
    #: What `redo` would do again.
    last_undone: str | None
    history: History
    embedding: EmbeddingStatus

    @property
    def fit(self) -> Fit | None:
        """The last fit that has finished, which may be of earlier labels."""
        return self.status.ready and self.status.ready.fit

    @property
    def has_model(self) -> bool:
        """Whether that fit predicts anything."""
        return self.fit is not None and self.fit.has_model

    @cached_property
    def hidden(self) -> Mask:
        """Which rows are about to be checked, so that their prediction is a secret."""
        rows = np.zeros(len(self.ledger.codes), bool)
        rows[[] if self.ledger.audit is None else self.ledger.audit.rows] = True
        rows[self.checked_rows] = True
        return rows & ~self.ledger.is_known

    @cached_property
    def _predictions(self) -> tuple[Array, Array]:
        ledger, n_rows = self.ledger, len(self.ledger.codes)
        if self.fit is None or not self.has_model:
            return np.full(n_rows, NO_CLASS), np.zeros(n_rows)
        result = self.fit.predictions
        # A row whose label was just taken away has no prediction until the next fit.
        codes = np.where(
            result.given | result.unreadable,
            NO_CLASS,
            ledger.codes_of(self.fit.names)[result.codes],
        )
        confidence = result.confidence
        if (check := ledger.check) is not None:  # These are what the table would hold.
            rows = check.rows[is_there := check.rows >= 0]
            codes[rows] = ledger.codes_of(check.classes)[check.codes[is_there]]
            confidence[rows] = check.confidence[is_there]
        codes[ledger.is_known | self.hidden] = NO_CLASS
        return codes, np.where(codes == NO_CLASS, ledger.is_known, confidence)

    @property
    def predicted(self) -> Array:
        """The code of the prediction for each row that is neither known nor hidden."""
        return self._predictions[0]

    @property
    def confidence(self) -> Array:
        """One for each known row, and zero for a row with no prediction."""
        return np.maximum(self._predictions[1], self.ledger.is_known)

    def novelty(self) -> Array:
        """Return each predicted row's novelty; an unfamiliar row's is over one."""
        if self.fit is None or not self.has_model:
            return np.zeros(len(self.ledger.codes))
        flags = 2.0 * self.fit.predictions.unfamiliar
        values = getattr(self.fit.model, "novelty_", flags)
        return np.where(self.predicted == NO_CLASS, 0, values)

    def probabilities(self, row: int) -> Array | None:
        """Return the row's probability for each class, if it has a prediction."""
        if self.fit is None or self.predicted[row] == NO_CLASS:
            return None
        # The spare last place takes the classes that have gone since the fit.
        values = np.zeros(len(self.ledger.classes) + 1)
        codes = self.ledger.codes_of(self.fit.names)
        np.add.at(values, codes, self.fit.predictions.probabilities[row])
        return values[:-1]
