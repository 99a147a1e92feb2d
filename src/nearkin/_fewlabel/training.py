"""Train the committee's members, each stage starting from the guess of those before."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._fewlabel.learners import TrainingData
from nearkin._fewlabel.members import Member, normalized, soft_memberships
from nearkin._fewlabel.roster import MemberSpec
from nearkin._fewlabel.rows import Rows
from nearkin._learning.graphs import one_hot

#: Empirical: a guess is the weighted sum of the earlier opinions, raised to this power.
_GUESS_POWER = 2
#: Empirical: with each stage, the opinions before it keep this share of their weight.
_CARRIED_SHARE = 0.5


class Trained(NamedTuple):
    """A member, and its probabilities for the rows that it learned from."""

    spec: MemberSpec
    member: Member
    opinion: Array


def train_members(
    rows: Rows, y: Index, specs: Sequence[MemberSpec]
) -> Iterator[Trained]:
    """Yield the members that vote, one by one and stage by stage."""
    memberships = given = one_hot(y)
    guess, tally = normalized(np.ones_like(given)), np.zeros_like(given)
    for stage in sorted({spec.stage for spec in specs}):
        if tally.any():
            guess = normalized(tally**_GUESS_POWER)
            memberships = soft_memberships(guess, given)
            tally *= _CARRIED_SHARE
        data = [
            TrainingData(Z, y, guess, memberships, scatter, rows)
            for Z, scatter in zip(rows.views, rows.neighbor_scatters, strict=True)
        ]
        for spec in specs:
            if spec.stage == stage:
                member, opinion = spec.fit(data[spec.view])
                weight = spec.prior if spec.guess_weight is None else spec.guess_weight
                tally += weight * opinion
                if spec.votes:
                    assert member is not None
                    yield Trained(spec, member, opinion)
