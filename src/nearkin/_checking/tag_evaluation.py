"""Cross-validate a tagger on the labelled rows, beside logistic regression."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from nearkin._checking.evaluation import (
    BASELINE,
    Evaluation,
    Scores,
    TagScores,
    TooFewLabelsError,
    baseline_for,
    first_copies,
    joined_groups,
)
from nearkin._checking.intervals import error_difference, micro_f1, share_of, tag_auc
from nearkin._core.record import for_labels
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Index, Mask
from nearkin._core.wording import count
from nearkin._fewlabel.tag_scores import frequencies
from nearkin._targets.tag_predictions import set_chances
from nearkin._targets.tag_sets import TagSet

#: The fits get at most so many unlabelled rows, which is more than they learn from.
_UNLABELED_ROWS = 20_000
#: A label is suspect if the other rows give one of its cells less than this chance.
_SUSPECT_BELOW = 0.03


@dataclass(frozen=True)
class TagEvaluation(Evaluation):
    """`truth` has 1, 0 or -1 for each row and tag; `predicted` is the first model's."""

    predicted: Mask

    @property
    def is_right(self) -> Mask:
        return ~_is_wrong(self.truth, self.predicted)

    @property
    def confidence(self) -> Array:
        return set_chances(
            self.predicted, np.where(self.truth < 0, self.predicted, self.probabilities)
        )

    @property
    def support(self) -> Array:
        """The chance of each known cell, by the other rows."""
        return np.where(self.truth < 0, 1, np.abs(1 - self.truth - self.probabilities))

    @property
    def rivals(self) -> Index:
        return self.support.argmin(axis=1)

    def suspects(self) -> tuple[Index, Array]:
        least = self.support.min(axis=1)
        found = np.argsort(least, kind="stable")[: (least < _SUSPECT_BELOW).sum()]
        return self.tested[found], least[found]


def _is_wrong(truth: Index, predicted: Mask) -> Mask:
    return ((truth >= 0) & (truth != predicted)).any(axis=1)


def _folds(
    X: Array, Y: Index, codes: Index, n_folds: int, groups: Index | None, seed: int
) -> list[Index]:
    """Deal the labelled rows into folds, with a group's rows and copies together."""
    rows, copies = np.flatnonzero(codes >= 0), first_copies(X, codes)
    own = np.arange(len(codes)) if groups is None else groups
    joined = joined_groups(own, copies)
    # In a table of a few categories all rows come again, and cannot stay together.
    if 2 * len(np.unique(joined[rows])) > len(np.unique(own[rows])):
        own = joined
    units = np.unique(own[rows], return_inverse=True)[1]
    places = np.random.default_rng(seed).permutation(units.max() + 1)[units] % n_folds
    folds = [rows[places == place] for place in np.unique(places)]
    for test in folds:
        if len(train := np.setdiff1d(rows, test)) < 2 or not (Y[train] == 1).any():
            raise TooFewLabelsError(
                "With a part of the labels held out, too few are left to learn from. "
                "Label more rows."
            )
    return folds


def _logistic(X: Array, Y: Index, train: Index, test: Index) -> Array:
    """Return the probabilities of one regression for each tag."""
    model, rows = baseline_for(X)
    chances = np.tile(frequencies(Y[train]), (len(test), 1))
    for tag, cells in enumerate(Y.T):
        if len(np.unique(cells[known := train[cells[train] >= 0]])) > 1:
            fitted = model.fit(rows[known], cells[known])
            chances[:, tag] = fitted.predict_proba(rows[test])[:, 1]
    return chances


def _by_tag(names: Sequence[str], truth: Index, predicted: Mask) -> list[TagScores]:
    has, lacks = truth == 1, truth == 0
    counts = (cells.sum(axis=0) for cells in (has, has & ~predicted, lacks & predicted))
    return [
        TagScores(*line)
        for line in zip(names, *(n.tolist() for n in counts), strict=True)
    ]


def cross_validate_tags(
    models: Sequence[Any],
    X: Array,
    Y: Any,
    *,
    n_folds: int,
    groups: Index | None,
    seed: int,
    advance: Callable[[int, int], None],
) -> TagEvaluation:
    """Score each tagger on labelled rows that it has not seen, pooled over the folds.

    `Y` is a Polars frame with a column for each tag. A row counts as an error if any of
    its known cells is wrong.
    """
    names, cells = Y.columns, Y.to_numpy()
    sets, codes = np.unique(cells, axis=0, return_inverse=True)
    codes = np.where(cells.max(axis=1) < 0, -1, codes.ravel())
    folds, done = _folds(X, cells, codes, n_folds, groups, seed), itertools.count(1)
    usable, tested = learning_rows(codes, _UNLABELED_ROWS), np.concatenate(folds)
    runs: list[tuple[str, Array, Mask]] = []
    for model in models:
        parts = []
        for test in folds:
            weighted = for_labels(X, np.where(np.isin(range(len(X)), test), -1, codes))
            train = np.setdiff1d(usable, test)
            fitted = clone(model).fit(weighted[train], Y[train])
            chances = fitted.predict_proba(weighted[test])
            parts.append((chances, fitted.tags_for(chances) == 1))
            advance(next(done), len(models) * len(folds))
        chances, tags = map(np.vstack, zip(*parts, strict=True))
        runs.append((type(model).__name__, chances, tags))
    chances = np.vstack(
        [_logistic(X, cells, np.setdiff1d(tested, test), test) for test in folds]
    )
    runs.append((BASELINE, chances, chances > 0.5))

    truth, scores = cells[tested], []
    baseline_wrong = _is_wrong(truth, runs[-1][2])
    for name, chances, predicted in runs:
        rng, wrong = np.random.default_rng(seed), _is_wrong(truth, predicted)
        auc, f1 = tag_auc(truth, chances), micro_f1(truth, predicted, rng)
        extra = error_difference(wrong, baseline_wrong, rng)
        scores.append(Scores(name, share_of(wrong), auc, f1, extra))
    scores[-1] = replace(scores[-1], extra_error=None)
    commonest, warnings = sets[np.bincount(codes[tested]).argmax()] == 1, []
    if n_partial := int((truth < 0).any(axis=1).sum()):
        warnings.append(
            f"Some tags are unknown in {count(n_partial, 'labelled row')}. Only the "
            "known ones are scored, so the error of whole sets may be higher."
        )
    return TagEvaluation(
        scores,
        len(folds),
        warnings,
        TagSet.of(np.array(names, dtype=object)[commonest]).text,
        share_of(_is_wrong(truth, commonest[None])),
        tested,
        truth,
        runs[0][1],
        _by_tag(names, truth, runs[0][2]),
        runs[0][2],
    )
