"""What the members of the committee have in common."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nearkin._core.types import Array, Index

#: Empirical: guesses are raised to this power before they stand in for labels.
_MEMBERSHIP_POWER = 3


class Member(Protocol):
    """A fitted classifier of rows in one view."""

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""


#: A member, and its *opinion*: its class probabilities for the rows it learned from.
Fitted = tuple[Member, Array]


@dataclass(frozen=True, eq=False)
class ColumnSubset:
    """A member that reads only some columns, each multiplied by its scale."""

    columns: Index
    scales: Array
    member: Member

    def predict(self, Z: Array) -> Array:
        """Return class probabilities."""
        return self.member.predict(Z[:, self.columns] * self.scales)


def normalized(weights: Array) -> Array:
    """Return `weights` scaled to sum to one along the last axis."""
    return weights / weights.sum(axis=-1, keepdims=True)


def soft_memberships(probabilities: Array, given: Array) -> Array:
    """Return class memberships in which doubtful rows count for little.

    `given` has a one for each label, and those rows keep it.
    """
    sharp = normalized(probabilities**_MEMBERSHIP_POWER)
    sharp *= sharp.max(axis=1, keepdims=True)
    return np.where(given.any(axis=1, keepdims=True), given, sharp)
