"""The fitted members, and how their opinions are merged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from nearkin._core.types import Array, Index
from nearkin._fewlabel.members import Member
from nearkin._fewlabel.pooling import Pool, fit_pool
from nearkin._fewlabel.roster import MemberSpec
from nearkin._fewlabel.training import train_members
from nearkin._fewlabel.trials import run_trials
from nearkin._fewlabel.views import COLUMNS, Rows

#: Empirical: disagreement is measured with this share of the weight spread evenly,
#: because a member that the few labels voted down may still be right.
_EVEN_SHARE = 0.5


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
) -> tuple[Committee, Array, Array]:
    """Return the committee, its opinion of the rows, and its predictions for them.

    The predictions treat the rows as new ones. `should_stop` is asked after each step;
    the committee is then what has been trained.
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
    width = rows.views[COLUMNS].shape[1] / len(y)
    prior = np.array([spec.prior + spec.prior_per_width * width for spec in voters])
    pool = fit_pool(prior, opinions, y, held_out, y[tested])
    names, views = zip(*[(spec.name, spec.view) for spec in voters], strict=True)
    predicted = pool.merge(np.array([member.prediction(rows) for member in trained]))
    return Committee(names, members, views, pool), pool.merge(opinions), predicted
