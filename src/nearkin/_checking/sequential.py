"""Bound the errors among some rows, from a sample that may stop at any time.

The rows are drawn at random without replacement. A *bet* is a guess, fixed beforehand,
of how many of them are errors. Its *wealth* against the claim "there are K errors" is
the chance of the sample under the bet, divided by its chance under that claim. If the
claim is true, the wealth is a martingale that starts at one. By Ville's inequality it
then ever reaches 20 with a chance of at most 5%, however often someone looks
(Waudby-Smith and Ramdas 2020).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, logsumexp

from nearkin._core.types import Array, Index

#: The chance that a certificate is false is at most this.
RISK = 0.05
#: A bet is spread over these multiples of the fewest errors that are too many.
_MULTIPLES = np.linspace(0, 1.1, 23) ** 2
#: It is a bell curve over their square roots, on which counts have even noise. This is
#: its width, and the share of the bet that is spread evenly in case the guess is bad.
_SPREAD, _EVEN_SHARE = 0.15, 0.1


def log_chance(size: Any, errors: Any, n_drawn: Any, n_wrong: Any) -> Array:
    """Return the log chance of a sample, but for a term that `errors` does not affect.

    The sample has `n_wrong` errors in `n_drawn` rows, from `size` rows with `errors`.
    """
    errors_left, others_left = errors - n_wrong, size - errors - (n_drawn - n_wrong)
    with np.errstate(invalid="ignore"):
        value = gammaln(errors + 1) - gammaln(errors_left + 1)
        value = value + gammaln(size - errors + 1) - gammaln(others_left + 1)
    return np.where((errors_left >= 0) & (others_left >= 0), value, -np.inf)


@dataclass(frozen=True, eq=False)
class Bet:
    """Chances for how many errors `size` rows hold. Arguments may be arrays."""

    size: int
    errors: Array
    weights: Array

    @classmethod
    def around(cls, size: int, allowed: int, expected: float) -> Self:
        """Return a bet on about `expected` errors, for showing at most `allowed`."""
        roots = np.sqrt(_MULTIPLES)
        center = min(np.sqrt(expected / (allowed + 1)), roots[-1])
        bell = np.exp(-(((roots - center) / _SPREAD) ** 2) / 2)
        weights = (1 - _EVEN_SHARE) * bell / bell.sum() + _EVEN_SHARE / len(roots)
        errors = np.minimum(np.floor(_MULTIPLES * (allowed + 1) + 0.5), size)
        return cls(size, errors, weights)

    def log_chances(self, n_drawn: Any, n_wrong: Any) -> Array:
        """Return the weighted log chance of a sample under each part of the bet."""
        n, k = (np.asarray(count)[..., None] for count in (n_drawn, n_wrong))
        return np.log(self.weights) + log_chance(self.size, self.errors, n, k)

    def log_wealth(self, fewest: Any, n_drawn: Any, n_wrong: Any) -> Array:
        """Return the least log wealth against any claim of `fewest` errors or more."""
        return self._against(self._mixed(n_drawn, n_wrong), fewest, n_drawn, n_wrong)

    def _mixed(self, n_drawn: Any, n_wrong: Any) -> Array:
        return logsumexp(self.log_chances(n_drawn, n_wrong), axis=-1)

    def _against(self, own: Array, fewest: Any, n_drawn: Any, n_wrong: Any) -> Array:
        # The chance of a sample rises with the errors up to this count, and then falls.
        likeliest = np.floor(n_wrong * (self.size + 1) / np.maximum(n_drawn, 1))
        errors = np.maximum(fewest, np.minimum(likeliest, self.size))
        null = log_chance(self.size, errors, n_drawn, n_wrong)
        is_possible = np.isfinite(null)
        return np.where(is_possible, own - np.where(is_possible, null, 0), np.inf)

    def most_errors(self, log_goal: float, n_drawn: Index, n_wrong: Index) -> Index:
        """Return the most errors against which the log wealth is under `log_goal`."""
        own = self._mixed(n_drawn, n_wrong)
        low, high = n_wrong, self.size - (n_drawn - n_wrong)
        while (low < high).any():
            middle = (low + high + 1) // 2
            is_refuted = self._against(own, middle, n_drawn, n_wrong) >= log_goal
            low, high = np.where(is_refuted, (low, middle - 1), (middle, high))
        return low
