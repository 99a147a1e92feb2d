"""Choose the distance up to which a pair counts as alike."""

import math
from dataclasses import dataclass

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Mask
from nearkin._core.validation import check_choice, check_number


@dataclass(frozen=True)
class Calibration:
    """What a threshold should achieve; `calibrate_threshold` describes the fields."""

    strategy: str = "accuracy"
    min_rate: float | None = None
    beta: float = 1.0

    def __post_init__(self) -> None:
        strategies = ("accuracy", "f_beta", "max_tpr", "max_tnr")
        check_choice("strategy", self.strategy, strategies)
        if self.strategy == "f_beta":
            check_number("beta", self.beta, -math.inf)
        elif self.strategy != "accuracy":
            check_number("min_rate", self.min_rate, 0, 1)

    def threshold(self, distances: Array, similar: Mask) -> float:
        """Return the smallest threshold with the best score. Ties stay together."""
        levels, places = np.unique(distances, return_inverse=True)
        # The first candidate lies below every distance, and accepts no pair.
        candidates = np.append(min(levels[0] - 1, levels[0] / 2), levels)
        hits, false_alarms = (
            np.bincount(places[kind] + 1, minlength=len(candidates)).cumsum()
            for kind in (similar, ~similar)
        )
        return float(candidates[self._scores(hits, false_alarms).argmax()])

    def _scores(self, hits: Array, false_alarms: Array) -> Array:
        n_similar, n_different = hits[-1], false_alarms[-1]
        if self.strategy == "accuracy":
            return hits - false_alarms
        if self.strategy == "f_beta":
            total = self.beta**2 * n_similar + hits + false_alarms
            return hits / np.where(total > 0, total, 1)
        if not (n_similar and n_different):
            raise InputError(
                f"strategy={self.strategy!r} needs pairs of both kinds, 1 and -1."
            )
        rates = hits / n_similar, (n_different - false_alarms) / n_different
        wanted, held = rates if self.strategy == "max_tpr" else rates[::-1]
        return np.where(held >= (self.min_rate or 0), wanted, -1.0)
