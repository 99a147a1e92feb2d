"""Which row each browser tab is asked about."""

from time import monotonic
from typing import NamedTuple

import numpy as np

from nearkin._core.types import Index
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.finishing import Finishing
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.refitting import Status

#: Other tabs pass over an offered row for so long. Not for ever, since a check counts
#: its answers in order, and would wait for a tab that has been left.
_HELD_SECONDS = 30


class Offer(NamedTuple):
    """A row to answer, and whether it was drawn at random to check a goal."""

    row: int
    is_checking: bool
    since: float


class Offers:
    """Keeps each tab's row until it is answered, and gives other tabs other rows."""

    def __init__(self, n_rows: int, seed: int) -> None:
        self._seed = seed
        # Offered when the suggestions run out. It is not the order of any audit.
        self._spare = np.random.default_rng([seed, 1]).permutation(n_rows)
        self._offers: dict[str, Offer] = {}

    def of(self, tab: str) -> Offer | None:
        """Return what a tab was offered last."""
        return self._offers.get(tab)

    def checked_rows(self) -> list[int]:
        """Return the rows on offer whose predictions must stay hidden."""
        return [offer.row for offer in self._offers.values() if offer.is_checking]

    def put(self, tab: str, row: int | None, *, is_checking: bool = False) -> None:
        """Offer a tab this row, or with None have its next one chosen anew."""
        self._offers.pop(tab, None)
        if row is not None:
            self._offers[tab] = Offer(row, is_checking, monotonic())

    def hand_over(self, old: str, new: str) -> None:
        """Let one tab go on with another's row."""
        if old in self._offers:
            self._offers[new] = self._offers.pop(old)

    def clear(self) -> None:
        """Have every tab's next row chosen anew."""
        self._offers.clear()

    def _candidates(
        self, dataset: Dataset, ledger: Ledger, status: Status
    ) -> tuple[Index, bool]:
        """Return the rows to ask about, the first first, and whether they check."""
        if ledger.audit is not None:
            return ledger.audit.rows[~ledger.is_known[ledger.audit.rows]], False
        if (ready := status.ready) is None and status.is_busy:
            return self._spare[:0], False
        if ready is not None and ledger.goal is not None:
            state = Finishing(ledger, ready.fit, self._seed)
            if state.is_over:
                return self._spare[:0], False
            if state.evidence is not None:
                drawn = state.request(len(self._offers) + 1).rows
                if len(drawn):
                    return drawn, True
        rows = self._spare if ready is None else np.append(ready.queue, self._spare)
        # A label for a row without measurements teaches nothing.
        blank = (ready.fit if ready else dataset).encoded.blank
        is_wanted = ledger.is_open & (~blank | (ledger.goal is not None))
        return rows[is_wanted[rows]], False

    def choose(
        self, tab: str, dataset: Dataset, ledger: Ledger, status: Status
    ) -> Offer | None:
        """Return the row that a tab should answer now, if one is left."""
        is_open = ledger.is_open if ledger.audit is None else ~ledger.is_known
        # A new fit does not swap the row that someone is looking at.
        if (offer := self.of(tab)) is not None and is_open[offer.row]:
            return offer
        self.put(tab, None)
        rows, is_checking = self._candidates(dataset, ledger, status)
        oldest = monotonic() - _HELD_SECONDS
        held = [offer.row for offer in self._offers.values() if offer.since > oldest]
        if len(rows):
            # If all are held, the first is shared.
            row = int(rows[np.isin(rows, held).argmin()])
            self.put(tab, row, is_checking=is_checking)
        return self.of(tab)
