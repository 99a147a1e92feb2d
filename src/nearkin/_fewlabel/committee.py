"""The fitted members, and how their opinions are merged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import entr

from nearkin._core.types import Array, Index
from nearkin._fewlabel.members import Member
from nearkin._fewlabel.pooling import Pool, fit_pool
from nearkin._fewlabel.roster import MemberSpec, Traits
from nearkin._fewlabel.rows import Rows
from nearkin._fewlabel.training import train_members
from nearkin._fewlabel.trials import run_trials
from nearkin._fewlabel.views import COLUMNS

#: Empirical: disagreement is measured with this share of the weight spread evenly,
#: because a member that the few labels voted down may still be right.
_EVEN_SHARE = 0.5
#: More columns a row than this do not change the starting weights further.
_WIDEST = 3


@dataclass(frozen=True, eq=False)
class Committee:
    """Member ``i`` is called ``names[i]``, and reads view ``views[i]``."""

    names: tuple[str, ...]
    members: tuple[Member, ...]
    views: tuple[int, ...]
    pool: Pool

    def opinions(self, views: tuple[Array, ...]) -> Array:
        """Return each member's class probabilities for rows given in each view."""
        pairs = zip(self.members, self.views, strict=True)
        return np.array([member.predict(views[view]) for member, view in pairs])

    def joined_by(self, name: str, member: Member, view: int, share: float) -> Self:
        """Return the committee with one more member, who gets this share of the say.

        The doubt that the others earned on held-out labels shrinks with their share.
        """
        pool = replace(
            self.pool,
            weights=np.append((1 - share) * self.pool.weights, share),
            power=max(self.pool.power, 1.0),
            noise=(1 - share) * self.pool.noise,
        )
        names, members = (*self.names, name), (*self.members, member)
        return type(self)(names, members, (*self.views, view), pool)

    def disagreement(self, opinions: Array) -> Array:
        """Return the Jensen-Shannon divergence of the opinions of each row."""
        weights = (1 - _EVEN_SHARE) * self.pool.weights + _EVEN_SHARE / len(opinions)
        of_mean = entr(np.tensordot(weights, opinions, 1)).sum(axis=1)
        return np.maximum(of_mean - weights @ entr(opinions).sum(axis=2), 0)


def n_steps(specs: Sequence[MemberSpec]) -> int:
    """Return the steps of a fit: one for each member, and a last to test them all."""
    return sum(spec.votes for spec in specs) + 1


def fit_committee(
    rows: Rows,
    y: Index,
    specs: Sequence[MemberSpec],
    rng: np.random.RandomState,
    should_stop: Callable[[], bool],
) -> tuple[Committee, Array]:
    """Return the committee, and its members' opinions of the rows.

    `should_stop` is asked after each step; the committee is then what has been trained.
    """
    trained, stopped = [], False
    for member in train_members(rows, y, specs):
        trained.append(member)
        if stopped := should_stop():
            break
    voters, members, _ = zip(*trained, strict=True)
    opinions = np.array([member.opinion for member in trained])
    tested, held_out = y[:0], opinions[:, :0]
    if not stopped:
        tested, held_out = run_trials(rows, y, specs, rng)
        should_stop()
    n_rows, n_columns = rows.views[COLUMNS].shape
    width = 1 + min(n_columns / n_rows, _WIDEST)
    traits = Traits((y.max() + 1) / 3, 1 + float(np.mean(rows.steps > 0)), width)
    prior = np.array([spec.prior_for(traits) for spec in voters])
    pool = fit_pool(prior, opinions, y, held_out, y[tested])
    names, views = zip(*[(spec.name, spec.view) for spec in voters], strict=True)
    return Committee(names, members, views, pool), opinions
