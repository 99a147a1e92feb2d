"""What the random checks in a ledger prove about its table.

Every figure is worked out again from the answers as they stand, so a corrected answer
changes it at once. `nearkin._checking.sequential` has the test.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearkin._checking.sequential import RISK, Bet
from nearkin._core.types import Index, Mask
from nearkin._labelling.events import Check
from nearkin._labelling.ledger import NO_CLASS, Ledger

#: A check bets all but this share of its wealth, so the next never starts with nothing.
_RESERVE = 0.1


@dataclass(frozen=True, eq=False)
class Evidence:
    """The answers that one check has had so far."""

    check: Check
    ledger: Ledger

    @cached_property
    def bet(self) -> Bet:
        """The bet that was made when the check began."""
        return Bet.around(self.check.size, self.check.allowed, self.check.expected)

    @cached_property
    def predicted(self) -> Index:
        """The ledger's code for each of the check's predictions."""
        return self.ledger.codes_of(self.check.classes)[self.check.codes]

    @cached_property
    def truth(self) -> Index:
        """The code of each row's answer."""
        rows = self.check.rows
        return np.where(rows < 0, NO_CLASS, self.ledger.whole_codes[rows])

    @cached_property
    def is_error(self) -> Mask:
        """Which rows count as errors if they are drawn now; one with no answer does."""
        if self.check.find is None:
            wrong = self.truth != self.predicted
        else:
            wrong = self.ledger.have(self.check.find, self.truth)
        return wrong | (self.truth == NO_CLASS)

    @cached_property
    def n_drawn(self) -> int:
        """How many rows, from the first on, have been answered or skipped."""
        rows = self.check.rows
        if self.check is not self.ledger.check:
            return len(rows)
        is_waiting = (rows < 0) | (self.ledger.is_open[rows] & (self.truth == NO_CLASS))
        return int(is_waiting.argmax()) if is_waiting.any() else len(rows)

    @property
    def n_wrong(self) -> int:
        """How many of the drawn rows were errors."""
        return int(self.is_error[: self.n_drawn].sum())

    @property
    def n_mended(self) -> int:
        """How many errors now have an answer, whether or not they were drawn."""
        return int((self.is_error & (self.truth != NO_CLASS)).sum())

    @cached_property
    def n_uncovered(self) -> int:
        """How many rows without an answer could not be drawn. Each may be an error."""
        is_left = (self.truth == NO_CLASS) & (self.check.rows >= 0)
        return int((~self.ledger.is_known).sum() - is_left.sum())

    @property
    def wealth_left(self) -> float:
        """The share of its wealth that the check hands on, if it is given up now."""
        log_wealth = self.bet.log_wealth(
            self.check.allowed + 1, self.n_drawn, self.n_wrong
        )
        return _RESERVE + (1 - _RESERVE) * float(np.exp(np.minimum(log_wealth, 0)))

    def most_errors(self, wealth: float) -> int:
        """Return how many errors the table has at most, if the check began so rich."""
        n_wrong = np.append(0, np.cumsum(self.is_error[: self.n_drawn]))
        # The bound is at its lowest just before an error, and at the end.
        looks = np.append(np.flatnonzero(self.is_error[: self.n_drawn]), self.n_drawn)
        most = self.bet.most_errors(log_goal(wealth), looks, n_wrong[looks]).min()
        # A claim below the one that the check set out to make is not paid for by
        # `wealth_left`, so it is not made.
        most = max(int(most), self.check.allowed)
        return max(most - self.n_mended, 0) + self.n_uncovered

    def ended(self) -> Check:
        """Return the check with its drawn rows alone."""
        check, n = self.check, self.n_drawn
        return replace(
            check,
            rows=check.rows[:n],
            codes=check.codes[:n],
            confidence=check.confidence[:n],
        )


def log_goal(wealth: float) -> float:
    """Return the log of the factor by which a check's bet must grow to certify."""
    return float(np.log((1 / (RISK * wealth) - _RESERVE) / (1 - _RESERVE)))


def starting_wealth(ledger: Ledger) -> float:
    """Return what the checks that were given up have left of the first one's wealth.

    No check starts with more than the last, so all together have the risk of one.
    """
    shares = [Evidence(check, ledger).wealth_left for check in ledger.past_checks]
    return float(np.prod(shares))
