"""Choose a glued metric's settings by cross-validation on the labels.

``docs/glued.md`` describes the rule, and how its constants were found.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from nearkin._core.folds import deal_folds, n_testable
from nearkin._core.threads import map_blocks
from nearkin._core.types import Array, Index, Mask
from nearkin._geometry.quadratic import LocalMetric
from nearkin._learning.anchor import first_rows, prepare_last_round
from nearkin._learning.settings import GluedSettings, regions_per_class, shrinkage_of


class Candidate(NamedTuple):
    """Settings to try. Most fields are those of `GluedSettings`."""

    regions: str | int
    bandwidth: float
    pooling: float
    #: The number of dimensions at which `shrinkage` would be a half.
    half_shrunk_dims: float
    strength: float
    graph_weight: float
    n_targets: int
    overshoot: float = GluedSettings.overshoot


# The candidates and the constants below were tuned on the paper's nine data sets, on
# `DEVELOPED_ON` in benchmarks/glued.py, and on two synthetic problems.

#: The usual default, which the others must beat. Every direction that separates the
#: classes gets the same mild stretch.
_MILD = Candidate("classes", 0.3, 0.25, 120, 1.3, 0.1, 10, overshoot=3.0)
#: The default for two classes with few labels. They differ along one direction, and a
#: strong stretch of it makes up for the sparse voters.
_STRONG = Candidate("classes", 0.3, 0.3, 90, 2.0, 0.3, 10)
#: Thorough whitening, for strongly correlated columns.
_WHITENED = Candidate("classes", 0.2, 0.25, 400, 2.0, 0.02, 3)
#: Tried on all coordinates.
_WHOLE = (
    _MILD,
    _STRONG,
    # Nearly one matrix, stretched far.
    Candidate("classes", 0.4, 0.8, 90, 3.0, 0.05, 10),
    _WHITENED,
    Candidate("classes", 0.2, 0.25, 400, 1.0, 0.3, 3),
    # Classes of several clusters.
    Candidate("3 per class", 0.2, 0.5, 90, 2.0, 0.3, 3),
    Candidate("3 per class", 0.2, 0.0, 15, 1.0, 0.1, 3),
    # Directions that matter by place rather than by class.
    Candidate(8, 0.5, 0.0, 400, 0.5, 0.02, 1),
    Candidate(8, 0.4, 0.0, 400, 1.5, 0.02, 10),
    # Nearly the Euclidean distance.
    Candidate("classes", 0.85, 0.5, 1, 0.3, 0.2, 10),
)
#: The default for wide rows, such as pictures, unless the labels are few. Where each
#: class has only two or three, the folds cannot show its gain.
_WIDE = Candidate("2 per class", 0.3, 0.25, 400, 2.0, 0.02, 3)
_WIDE_DIMS = 100
#: Tried on the leading principal axes, since whitening inflates the noise in the rest.
_LEADING = (
    Candidate("classes", 0.2, 0.1, 90, 2.0, 0.05, 3),
    _WIDE,
    Candidate("3 per class", 0.2, 0.25, 15, 1.0, 0.3, 3),
)
#: The share of the variance that the leading axes keep.
_LEADING_VARIANCE = 0.9
#: Neighbours of each row in the graph, on all coordinates and on the leading axes.
_WHOLE_NEIGHBORS, _LEADING_NEIGHBORS = 10, 5

#: A held-out row's error is ``1 / (1 + (far / near) ** power)``, of squared distances.
_SOFTNESS_POWER = 10
#: To replace the default, a candidate must save the errors of this many rows.
_REQUIRED_GAIN = 2.0
#: With fewer labels to hold out, a choice is mostly noise, and the default stays.
_MIN_HELD_OUT = 40
_N_FOLDS = 3

# These only bound the time that choosing takes.

#: The trials use about this many rows.
_TRIAL_LABELED, _TRIAL_UNLABELED = 1500, 700
#: No further fold is tried once this many rows have been held out.
_ENOUGH_HELD_OUT = 300
#: Quick trials on wide rows take at most this many rounds.
_WIDE_ROUNDS = 2
#: Classes are split into regions only while that gives at most this many.
_MAX_REGIONS = 100


class Choice(NamedTuple):
    """Settings, and how many principal axes they are for; None is all coordinates."""

    settings: GluedSettings
    rank: int | None


def has_few_labels(y: Index) -> bool:
    """Return whether the labels are too few to tell one metric from another."""
    return n_testable(y) < _MIN_HELD_OUT


def choose_settings(
    X: Array, y: Index, given: Mapping[str, Any], min_rank: int | None, *, quick: bool
) -> Choice:
    """Return the candidate under which held-out labels are best predicted.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_dims)
        Centred and shuffled rows.
    y : ndarray of shape (n_rows,)
        Class codes from 0, and -1 for unlabelled rows.
    given : mapping
        Fields of `GluedSettings` that replace those of every candidate.
    min_rank : int or None
        The fewest principal axes to keep. None keeps all coordinates.
    quick : bool
        Whether wide rows get fewer candidates and shorter trials.
    """
    few = has_few_labels(y)
    groups = _groups(X, int(y.max()) + 1, given, min_rank, few, quick)
    best = groups[0].choice(groups[0].candidates[0])
    choices = {group.choice(each) for group in groups for each in group.candidates}
    if few or len(choices) == 1:
        return best
    sample = first_rows(y, _TRIAL_LABELED, _TRIAL_UNLABELED)
    errors = _errors(X[sample], y[sample], groups, quick and X.shape[1] >= _WIDE_DIMS)
    bar = errors.pop(best) - _REQUIRED_GAIN
    for rival, error in errors.items():
        if error < bar:
            # The next must do better by more than rounding.
            best, bar = rival, error - 1e-3
    return best


class _Group(NamedTuple):
    """Candidates that share their graph, and their axes; None is all coordinates."""

    candidates: list[GluedSettings]
    axes: Array | None

    def choice(self, settings: GluedSettings) -> Choice:
        return Choice(settings, None if self.axes is None else self.axes.shape[1])


def _groups(
    X: Array,
    n_classes: int,
    given: Mapping[str, Any],
    min_rank: int | None,
    few: bool,
    quick: bool,
) -> tuple[_Group, _Group]:
    """Return all candidates. The first of the first group is the default."""
    n_dims = X.shape[1]
    axes = _leading_axes(X, min_rank or n_dims)
    rank = n_dims if axes is None else axes.shape[1]
    wide = rank < n_dims and n_dims >= _WIDE_DIMS and not few
    # On all coordinates of wide rows, the others cost much and seldom beat this one.
    on_all: tuple[Candidate, ...] = (_WHITENED,) if wide and quick else _WHOLE
    if few and n_classes == 2:
        on_all = (_STRONG, *on_all)
    on_axes = (_WIDE, *_LEADING) if wide else _LEADING
    whole = _Group(_completed(on_all, _WHOLE_NEIGHBORS, n_dims, n_classes, given), None)
    leading = _Group(
        _completed(on_axes, _LEADING_NEIGHBORS, rank, n_classes, given), axes
    )
    return (leading, whole) if wide else (whole, leading)


def _completed(
    candidates: tuple[Candidate, ...],
    n_graph_neighbors: int,
    n_dims: int,
    n_classes: int,
    given: Mapping[str, Any],
) -> list[GluedSettings]:
    """Return the distinct settings that the candidates and the `given` ones make."""
    completed = []
    for candidate in candidates:
        fields = candidate._asdict()
        shrinkage = round(shrinkage_of(n_dims, fields.pop("half_shrunk_dims")), 3)
        settings = GluedSettings(
            **fields, shrinkage=shrinkage, n_graph_neighbors=n_graph_neighbors
        )
        if n_classes * (regions_per_class(settings.regions) or 0) > _MAX_REGIONS:
            settings = replace(settings, regions="classes")
        completed.append(replace(settings, **given))
    return list(dict.fromkeys(completed))


def _leading_axes(X: Array, min_rank: int) -> Array | None:
    """Return the axes with most of the variance, or None if that takes them all."""
    if min_rank >= X.shape[1]:
        return None
    variances, axes = np.linalg.eigh(X.T @ X)
    kept = variances[::-1].cumsum()
    rank = max(min_rank, int(np.searchsorted(kept, _LEADING_VARIANCE * kept[-1])) + 1)
    return axes[:, -rank:] if rank < len(axes) else None


def _folds(y: Index) -> Iterator[Index]:
    """Yield the rows of each fold, until enough have been held out."""
    labeled = np.flatnonzero(y >= 0)
    # Classes go in order of their first rows, so that their names play no part.
    firsts = np.unique(y[labeled], return_index=True)[1]
    order = labeled[firsts[y[labeled]].argsort(kind="stable")]
    folds = deal_folds(y, order, _N_FOLDS)
    n_held_out = 0
    for fold in range(folds.max() + 1):
        if n_held_out < _ENOUGH_HELD_OUT:
            rows = np.flatnonzero(folds == fold)
            n_held_out += len(rows)
            yield rows


class _Trial:
    """One fold: fits candidates without the `held_out` rows, and scores them on those.

    The rows are left out altogether. Were they only unlabelled, the graph would guess
    their classes and the metric would fit the guesses. To save time, all candidates
    share the early rounds of the settings `lead`.
    """

    def __init__(
        self, X: Array, y: Index, held_out: Index, lead: GluedSettings
    ) -> None:
        self.queries, truth = X[held_out], y[held_out]
        X, y = np.delete(X, held_out, axis=0), np.delete(y, held_out)
        self.voters, self.classmates = X[y >= 0], truth[:, None] == y[y >= 0]
        self.last_round = prepare_last_round(X, y, replace(lead, random_state=0))

    def error(self, settings: GluedSettings) -> float:
        # The user's seed may be a generator, which threads must not share.
        problem = self.last_round(replace(settings, random_state=0))
        metric = LocalMetric(problem.frame.partition, problem.minimizer())
        squared = metric.squared_pairwise(self.queries, self.voters)
        return float(soft_errors(squared, self.classmates).sum())


def _errors(
    X: Array, y: Index, groups: tuple[_Group, ...], short: bool
) -> dict[Choice, float]:
    """Return each candidate's error over the folds, or as far as it can still win."""
    folds = list(_folds(y))

    def start(task: tuple[_Group, Index]) -> tuple[_Trial, float]:
        group, held_out = task
        rows, lead = X if group.axes is None else X @ group.axes, group.candidates[0]
        n_rounds = min(lead.n_rounds, _WIDE_ROUNDS) if short else lead.n_rounds
        trial = _Trial(rows, y, held_out, replace(lead, n_rounds=n_rounds))
        return trial, trial.error(lead)

    def total(task: tuple[int, int]) -> float:
        group, place = task
        own = started[group * len(folds) : (group + 1) * len(folds)]
        if place == 0:
            return sum(error for _, error in own)
        error = 0.0
        for trial, _ in own:
            if error < bar:
                error += trial.error(groups[group].candidates[place])
        return error

    started = map_blocks(start, product(groups, folds))
    bar = total((0, 0)) - _REQUIRED_GAIN
    tasks = [(g, c) for g in (0, 1) for c in range(len(groups[g].candidates))]
    errors: dict[Choice, float] = {}
    for (g, c), error in zip(tasks, map_blocks(total, tasks), strict=True):
        errors.setdefault(groups[g].choice(groups[g].candidates[c]), error)
    return errors


def soft_errors(squared: Array, classmates: Mask) -> Array:
    """Return, for each query, a smooth version of its nearest neighbour's error.

    It is near 0 if the nearest classmate is much nearer than any other row, a half if
    they are level, and near 1 if the classmate is much farther.
    """
    # Duplicate rows are at a distance of rounding error, which should count as zero.
    squared = np.maximum(squared, 1e-12 * squared.max() or 1.0)
    near = np.where(classmates, squared, np.inf).min(axis=1)
    far = np.where(classmates, np.inf, squared).min(axis=1)
    return expit(_SOFTNESS_POWER * np.log(near / far))
