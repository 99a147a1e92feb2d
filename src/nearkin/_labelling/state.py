"""The ledger and the model at one moment, row by row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.types import Array, Index, Mask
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
    def _frozen(self) -> tuple[Mask, Index, Array]:
        """Which rows a check under way has frozen, their codes, and all confidences.

        These are what the table would hold, whatever the last fit says.
        """
        ledger, n_rows = self.ledger, len(self.ledger.codes)
        is_frozen, codes = np.zeros(n_rows, bool), np.full(n_rows, NO_CLASS)
        confidence = np.zeros(n_rows)
        if self.fit is not None and self.has_model:
            confidence[:] = self.fit.predictions.confidence
        if (check := ledger.check) is not None:
            rows = check.rows[is_there := check.rows >= 0]
            is_frozen[rows], confidence[rows] = True, check.confidence[is_there]
            codes[rows] = ledger.codes_of(check.classes)[check.codes[is_there]]
        return is_frozen, codes, confidence

    @cached_property
    def _predictions(self) -> tuple[Index, Array]:
        ledger, n_rows = self.ledger, len(self.ledger.codes)
        if self.fit is None or not self.has_model:
            return np.full(n_rows, NO_CLASS), np.zeros(n_rows)
        result = self.fit.predictions
        # A row whose label was just taken away has no prediction until the next fit.
        codes = np.where(
            result.given | result.unreadable,
            NO_CLASS,
            ledger.places_of(self.fit.names)[result.codes],
        )
        is_frozen, frozen, confidence = self._frozen
        codes[is_frozen] = frozen[is_frozen]
        codes[ledger.is_known | self.hidden] = NO_CLASS
        return codes, np.where(codes == NO_CLASS, ledger.is_known, confidence)

    @property
    def predicted(self) -> Index:
        """The code of the prediction for each row that is neither known nor hidden."""
        return self._predictions[0]

    @property
    def confidence(self) -> Array:
        """One for each known row, and zero for a row with no prediction."""
        return np.maximum(self._predictions[1], self.ledger.is_known)

    @property
    def is_predicted(self) -> Mask:
        """Which rows have a prediction that may be shown."""
        return self.predicted != NO_CLASS

    def shown(self, rows: Index | slice = slice(None)) -> Index:
        """Return the code of each row's class, given or predicted."""
        ledger = self.ledger
        return np.where(ledger.is_known[rows], ledger.codes[rows], self.predicted[rows])

    def have(self, code: int, rows: Index) -> Mask:
        """Return which of some rows are shown with the class that has this code."""
        return self.shown(rows) == code

    def codes_in(self, row: int) -> list[int]:
        """Return the codes of all that a row is shown with."""
        return [code for code in self.shown(np.array([row])).tolist() if code >= 0]

    def predicted_sizes(self) -> Index:
        """Return how many rows are predicted to be of each class."""
        return self.ledger.sizes(self.predicted)

    def packed(self) -> list[Array]:
        """Return what `shown` leaves out, as columns of numbers."""
        return []

    def novelty(self) -> Array:
        """Return each predicted row's novelty; an unfamiliar row's is over one."""
        if self.fit is None or not self.has_model:
            return np.zeros(len(self.ledger.codes))
        flags = 2.0 * self.fit.predictions.unfamiliar
        values = getattr(self.fit.model, "novelty_", flags)
        return np.where(self.is_predicted, values, 0)

    def probabilities(self, row: int) -> Array | None:
        """Return the row's probability for each class, if it has a prediction."""
        if self.fit is None or not self.is_predicted[row]:
            return None
        # The spare last place takes the classes that have gone since the fit.
        values = np.zeros(len(self.ledger.classes) + 1)
        codes = self.ledger.places_of(self.fit.names)
        np.add.at(values, codes, self.fit.predictions.probabilities[row])
        return values[:-1].clip(max=1)


@dataclass(frozen=True, eq=False)
class TagState(State):
    """The state of a table of tags. `shown` has the first of a row's tags."""

    @cached_property
    def is_predicted(self) -> Mask:
        if self.fit is None or not self.has_model:
            return np.zeros(len(self.ledger.codes), bool)
        result = self.fit.predictions
        # A row whose label was just taken away has no prediction until the next fit.
        return ~(result.given | result.unreadable | self.ledger.is_known | self.hidden)

    def _tags(self, rows: Index | slice) -> Mask:
        """Return which tags some rows are shown with."""
        ledger, said = self.ledger, self.ledger.memberships[self.ledger.codes[rows]]
        # The spare last place takes the tags that have gone since the fit.
        tags = np.zeros((len(said), len(ledger.classes) + 1), bool)
        if self.fit is not None and self.has_model:
            result = self.fit.predictions
            for own, place in enumerate(ledger.places_of(self.fit.names)):
                tags[:, place] |= result.has(own)[rows]
            if (codes := self._frozen[1][rows]).max(initial=NO_CLASS) != NO_CLASS:
                tags[codes >= 0, :-1] = ledger.memberships[codes[codes >= 0]] == 1
        return np.where(
            said < 0, tags[:, :-1] & self.is_predicted[rows, None], said == 1
        )

    @property
    def confidence(self) -> Array:
        return np.where(self.is_predicted, self._frozen[2], self.ledger.is_known)

    def shown(self, rows: Index | slice = slice(None)) -> Index:
        tags = np.pad(self._tags(rows), ((0, 0), (0, 1)), constant_values=True)
        return np.where(tags[:, :-1].any(axis=1), tags.argmax(axis=1), NO_CLASS)

    def have(self, code: int, rows: Index) -> Mask:
        return self._tags(rows)[:, code]

    def codes_in(self, row: int) -> list[int]:
        return np.flatnonzero(self._tags(np.array([row]))).tolist()

    def predicted_sizes(self) -> Index:
        is_unknown = self.ledger.memberships[self.ledger.codes] < 0
        return (self._tags(slice(None)) & is_unknown).sum(axis=0)

    def packed(self) -> list[Array]:
        """Return each row's tags as the bits of numbers, eight to a column."""
        return list(np.packbits(self._tags(slice(None)), axis=1, bitorder="little").T)
