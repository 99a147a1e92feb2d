"""Nearest-neighbour voting among the labelled rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.caches import DropsCaches
from nearkin._core.types import Array, Index
from nearkin._geometry.metric import Metric
from nearkin._search.exact import LOOSE_TIES, Searcher

#: A class's weight falls as this power of the squared distance to its nearest row.
_FALLOFF = 3.0


@dataclass(frozen=True, eq=False)
class Voters(DropsCaches):
    """The labelled rows, as the user gave them, with their class codes."""

    metric: Metric
    rows: Array
    codes: Index

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self.metric, self.rows, LOOSE_TIES)

    def _ballots(self, X: Array, n_neighbors: int) -> Index:
        k = min(n_neighbors, len(self.rows))
        return self.codes[self._searcher.nearest(X, k)[1]]

    def predict(self, X: Array, n_neighbors: int) -> Index:
        """Return the commonest class among the voters; the nearest breaks a tie."""
        return _winners(self._ballots(X, n_neighbors))

    def predict_proba(self, X: Array, n_neighbors: int) -> Array:
        """Return class probabilities whose largest is what `predict` returns."""
        squared, errors = self._searcher.nearest_of_groups(X, self.codes)
        if n_neighbors == 1:
            # A lone voter is of the nearest class, so only close calls need a search.
            ballots = squared.argmin(axis=1)[:, None]
            first, second = np.partition(squared, 1, axis=1)[:, :2].T
            if (close := second <= (first + errors) * (1 + 100 * LOOSE_TIES)).any():
                ballots[close] = self._ballots(X[close], 1)
        else:
            ballots = self._ballots(X, n_neighbors)
        logs = np.log(squared + np.finfo(float).tiny)
        shares = np.exp(_FALLOFF * (logs.min(axis=1, keepdims=True) - logs))
        shares /= shares.sum(axis=1, keepdims=True)
        rows = np.arange(len(X))
        if ballots.shape[1] > 1:
            np.add.at(shares, (rows[:, None], ballots), 1)
        shares[rows, _winners(ballots)] = shares.max(axis=1) * (1 + 1e-9)
        return shares / shares.sum(axis=1, keepdims=True)


def _winners(ballots: Index) -> Index:
    rows = np.arange(len(ballots))
    support = np.column_stack(
        [np.count_nonzero(ballots == column[:, None], axis=1) for column in ballots.T]
    )
    return ballots[rows, support.argmax(axis=1)]
