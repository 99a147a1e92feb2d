"""Find the confidence above which a random sample shows enough rows to be right.

This is "Learn then Test" (Angelopoulos et al. 2021). The thresholds are fixed without
looking at the answers. Testing them in a fixed order, and stopping at a failure, needs
no correction for their number. Each test is a bet that holds at any size of the sample,
so a sample may be enlarged until it passes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin._checking.goals import Goal
from nearkin._checking.sequential import RISK, Bet
from nearkin._core.types import Array, Index, Mask

#: The thresholds accept one, two, ... of so many equal parts of the rows.
_N_THRESHOLDS = 25
#: A run of tests that starts with few rows needs a large sample, and one that starts
#: with many may be past the right threshold. So runs start at each of these numbers of
#: parts, with these shares of the risk.
_STARTS = {8: 0.25, 14: 0.25, 19: 0.15, 25: 0.35}
#: Each bet expects this share of the errors that are allowed.
_EXPECTED = 0.06
#: A sample is never said to need more rows than this multiple of the fewest possible.
_MOST_GROWTH = 10


@dataclass(frozen=True, eq=False)
class Tallies:
    """For each threshold, strict first: the rows above it, in all and in the sample."""

    thresholds: Array
    sizes: Index
    n_drawn: Index
    n_wrong: Index

    @classmethod
    def of(
        cls, confidence: Array, sample: Index, right: Mask, is_whole: bool = True
    ) -> Self:
        """Count the rows. One of confidence zero is never accepted.

        `sample` holds positions in `confidence`, drawn at random, and `right` tells
        which of those rows were predicted rightly. Unless `is_whole`, `confidence` is
        itself a random sample of a table so large that its size does not matter.
        """
        shares = np.arange(1, _N_THRESHOLDS + 1) / _N_THRESHOLDS
        eligible = (
            np.sort(confidence[confidence > 0]) if confidence.any() else np.ones(1)
        )
        thresholds = np.quantile(eligible, 1 - shares, method="lower")
        sizes = len(eligible) - np.searchsorted(eligible, thresholds)
        above = confidence[sample] >= thresholds[:, None]
        sizes = sizes if is_whole else np.full(len(sizes), 10**9)
        return cls(thresholds, sizes, above.sum(axis=1), (above & ~right).sum(axis=1))

    def threshold(self, accept: float) -> float | None:
        """Return the lowest confidence that can be accepted, or None if none can."""
        passed, risk = None, 0.0
        for place, size in enumerate(self.sizes.tolist()):
            risk += RISK * _STARTS.get(place + 1, 0)
            allowed = Goal(accept).allowed(size, 0)
            bet = Bet.around(size, allowed, _EXPECTED * allowed)
            counts = self.n_drawn[place], self.n_wrong[place]
            # A test that passes hands its risk to the next; one that fails spends it.
            if (
                risk
                and counts[0]
                and bet.log_wealth(allowed + 1, *counts) >= -np.log(risk)
            ):
                passed = float(self.thresholds[place])
            else:
                risk = 0.0
        return passed

    def rows_needed(self, accept: float, n_sampled: int, n_rows: int) -> int | None:
        """Return about how many more rows would certify some, if they went as these.

        None means that no sample of a sensible size would.
        """
        most = min(n_rows, _MOST_GROWTH * int(np.log(RISK) / np.log(accept) + 1))
        rates, total = self.n_wrong / np.maximum(self.n_drawn, 1), n_sampled
        shares = self.sizes / n_rows
        if self.sizes[0] > n_rows:
            shares = np.arange(1, _N_THRESHOLDS + 1) / _N_THRESHOLDS
        while total < most:
            total = min(most, total + 1 + total // 20)
            more = np.floor((total - n_sampled) * shares).astype(np.intp)
            n_drawn = np.minimum(self.n_drawn + more, self.sizes)
            n_wrong = np.rint(rates * n_drawn).astype(np.intp)
            if Tallies(self.thresholds, self.sizes, n_drawn, n_wrong).threshold(accept):
                return total - n_sampled
        return None


def fewest_answers(n_rows: int, accept: float) -> int:
    """Return the smallest sample that certifies `n_rows` rows if all of it is right."""
    allowed = Goal(accept).allowed(n_rows, 0)
    bet = Bet.around(n_rows, allowed, _EXPECTED * allowed)
    sizes = np.arange(1, min(n_rows, int(_MOST_GROWTH / (1 - accept))) + 1)
    needed = -np.log(RISK * _STARTS[_N_THRESHOLDS])
    return int(
        sizes[np.argmax(bet.log_wealth(allowed + 1, sizes, 0 * sizes) >= needed)]
    )
