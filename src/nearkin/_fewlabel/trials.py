"""Test the members on labels that they have not seen."""

from collections.abc import Sequence

import numpy as np

from nearkin._core.folds import deal_folds, n_testable
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index
from nearkin._fewlabel.roster import MemberSpec
from nearkin._fewlabel.rows import Rows
from nearkin._fewlabel.training import train_members

#: Empirical: a trial learns from at most so many labelled rows, and so many others.
#: This bounds its cost, which is that of training every member again.
_MOST_LABELED, _MOST_UNLABELED = 500, 400
#: Empirical: the folds for fewer labels than `_MANY_LABELS`, and for more.
_FOLDS_OF_FEW, _FOLDS_OF_MANY, _MANY_LABELS = 5, 4, 50


def assign_folds(y: Index, rng: np.random.RandomState) -> Index:
    """Deal each class's labels into folds; rows that cannot be held out get -1."""
    rows = rng.permutation(np.flatnonzero(y >= 0))
    first = np.unique(y[rows], return_index=True)[1]
    # Classes go in the order they appear, which their names cannot change.
    rows = rows[first[y[rows]].argsort(kind="stable")]
    few = n_testable(y) < _MANY_LABELS
    return deal_folds(y, rows, _FOLDS_OF_FEW if few else _FOLDS_OF_MANY)


def trial_rows(y: Index) -> Index:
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
) -> tuple[Index, Array]:
    """Return held-out and unlabelled rows, and each member's probabilities for them.

    Later members learn from the guesses of earlier ones, so a label is unseen only if
    all of them are trained again without it.
    """
    sample = trial_rows(y)
    rows, y = rows.take(sample, y.max() + 1), y[sample]
    folds = assign_folds(y, rng)
    held_out = np.empty((sum(spec.votes for spec in specs), len(y), y.max() + 1))

    # Each unlabelled row is also read in one fold, so that both kinds compare.
    turns = np.where(y < 0, np.arange(len(y)) % max(folds.max() + 1, 1), folds)

    def run(fold: int) -> None:
        hidden = turns == fold
        members = train_members(rows, np.where(hidden, -1, y), specs)
        held_out[:, hidden] = [member.opinion[hidden] for member in members]

    map_blocks(run, range(folds.max() + 1))
    read = (turns >= 0) & (folds.max() >= 0)
    return sample[read], held_out[:, read]
