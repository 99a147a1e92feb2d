"""Test the members on labels that they have not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin._core.folds import deal_folds
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._fewlabel.members import MemberSpec, Rows, train_members

#: A trial learns from at most so many labelled rows, and so many others. This bounds
#: its cost, which is that of training every member again.
_MOST_LABELED, _MOST_UNLABELED = 750, 400
#: The labels are dealt into so many folds, which are run until so many are tested.
_FOLDS, _ENOUGH_TESTED = 4, 300


class Trials(NamedTuple):
    """The members' opinions in the trials, of shape (members, rows, classes)."""

    held_out: Array
    #: The classes of the held-out rows.
    truth: Index
    unlabeled: Array


def assign_folds(y: Index, rng: np.random.RandomState) -> Index:
    """Deal each class's labels into folds; rows that cannot be held out get -1."""
    rows = rng.permutation(np.flatnonzero(y >= 0))
    first = np.unique(y[rows], return_index=True)[1]
    # Classes go in the order they appear, which their names cannot change.
    return deal_folds(y, rows[first[y[rows]].argsort(kind="stable")], _FOLDS)


def _trial_rows(y: Index) -> Index:
    """Return a sample of shuffled rows that keeps a few labels of every class."""
    kept = np.zeros(len(y), bool)
    kept[np.flatnonzero(y >= 0)[:_MOST_LABELED]] = True
    kept[np.flatnonzero(y < 0)[:_MOST_UNLABELED]] = True
    # Two labels let a class be tested: one to hide, and one to learn from.
    for code in range(y.max() + 1):
        kept[np.flatnonzero(y == code)[:2]] = True
    return np.flatnonzero(kept)


def run_trials(
    rows: Rows, y: Index, specs: Sequence[MemberSpec], rng: np.random.RandomState
) -> Trials:
    """Train all members again with each fold of the labels hidden in turn.

    Members learn from the guesses of earlier ones, and their metrics from the labels,
    so a formula for leaving one label out of the last step would flatter them.
    """
    sample = _trial_rows(y)
    rows, y = rows.for_trials(sample, y.max() + 1), y[sample]
    folds = assign_folds(y, rng)
    tested_before = np.cumsum(sizes := np.bincount(folds[folds >= 0])) - sizes
    n_folds = int(np.sum(tested_before < _ENOUGH_TESTED))
    # Each unlabelled row is read in one fold, so that both kinds of row compare.
    turns = np.where(y < 0, np.cumsum(y < 0) % max(n_folds, 1), folds)
    opinions = np.empty((len(specs), len(y), y.max() + 1))

    def run(fold: int) -> None:
        read = turns == fold
        members = train_members(rows, np.where(read, -1, y), specs)
        opinions[:, read] = [
            member.predict(rows.views[spec.view][read])
            for member, spec in zip(members, specs, strict=True)
        ]

    map_blocks(run, range(n_folds))
    read = (turns >= 0) & (turns < n_folds)
    labeled, unlabeled = read & (y >= 0), read & (y < 0)
    return Trials(opinions[:, labeled], y[labeled], opinions[:, unlabeled])
