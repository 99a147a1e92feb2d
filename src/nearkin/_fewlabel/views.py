"""Coordinates for the same rows: scaled columns, and their ranks."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np
from scipy.special import ndtri

from nearkin._core.types import Array
from nearkin._fewlabel.rows import Table, dense
from nearkin._geometry.space import Space, column_deviations, fit_scaling, fit_space

PLAIN: Final = 0
RANKED: Final = 1
COLUMNS: Final = 2
#: The rank map is linear between quantiles. To bound its size, the columns share the
#: first number of them, but each has at least the second and at most the third.
_ALL_KNOTS, _FEWEST_KNOTS, _MOST_KNOTS = 8192, 16, 128
#: A robust z-score's unit is the gap between these quantiles, over about the number of
#: deviations that it spans in a Gaussian (2.56).
_LOW_QUANTILE, _HIGH_QUANTILE, _DEVIATIONS_BETWEEN = 0.1, 0.9, 2.5
#: Tuned: the map sets in at this kurtosis, and is complete at twice as much.
_SHORT_TAILS = 2
#: Empirical: a column with at most so many values is *coarse*.
_FEW_VALUES = 10
#: Empirical: this share of a coarse column's squared step counts as rounding noise.
_NOISE_SHARE = 0.15
#: Empirical: a standardised coarse column is divided by ``sqrt(1 + this * step^2)``.
_COARSE_DAMPING = 0.45
#: The step of a standardised column of equally many yes and no. Rarer values have
#: longer steps, but are damped no further.
_LONGEST_STEP = 2
#: A gap counts if it is over this share of the column's span, with at least this share
#: of the rows on either side.
_GAP_SHARE, _SIDE_SHARE = 0.5, 0.1
#: Two sides that hardly vary are a yes and a no, so the stretch has a limit.
_MOST_STRETCH = 100


@dataclass(frozen=True, eq=False)
class RankMap:
    """A rising map of each column that evens out its skew and keeps its spread.

    Row ``j`` of `knots` holds values of column ``j``, and `scores` their images.
    """

    knots: Array
    scores: Array

    def transform(self, X: Array) -> Array:
        """Return the mapped rows; values beyond the outer knots count as those."""
        columns = zip(X.T, self.knots, self.scores, strict=True)
        return np.array([np.interp(*column) for column in columns]).T


def fit_ranks(X: Array) -> RankMap:
    """Send each value to the Gaussian quantile of its rank, plus arcsinh(z-score)."""
    ordered = np.sort(X.T, axis=1)
    n_knots = min(max(_ALL_KNOTS // X.shape[1], _FEWEST_KNOTS), _MOST_KNOTS, len(X))
    places = np.linspace(0, len(X) - 1, n_knots).round().astype(np.intp)
    knots = ordered[:, places]
    ranks = [
        column.searchsorted(values, "left") + column.searchsorted(values, "right")
        for column, values in zip(ordered, knots, strict=True)
    ]
    scores = ndtri(np.array(ranks) / (2 * len(X)))
    # Ranks alone would close the gaps between clusters.
    quantiles = [_LOW_QUANTILE, 0.5, _HIGH_QUANTILE]
    lower, middle, upper = np.quantile(knots, quantiles, axis=1)[:, :, None]
    spread = np.where(upper > lower, upper - lower, np.inf) / _DEVIATIONS_BETWEEN
    scores += np.arcsinh((knots - middle) / spread)
    center = X.mean(axis=0)
    deviations = column_deviations(X, center)

    def rescaled(images: Array) -> Array:
        mapped = RankMap(knots, images).transform(X)
        after = column_deviations(mapped, mapped.mean(axis=0))
        return images * (deviations / np.where(after > 0, after, np.inf))[:, None]

    # A column without long tails has nothing to tame, and ranks would narrow its gaps.
    squares = ((X - center) / np.where(deviations > 0, deviations, np.inf)) ** 2
    kurtosis = (squares * squares).mean(axis=0)
    share = np.clip(kurtosis / _SHORT_TAILS - 1, 0, 1)[:, None]
    blend = share * rescaled(scores) + (1 - share) * (knots - center[:, None])
    return RankMap(knots, rescaled(blend))


@dataclass(frozen=True, eq=False)
class Views:
    """Gives rows in the views `PLAIN`, `RANKED` and `COLUMNS`.

    The last is the ranked view before a wide table is reduced to principal axes.
    """

    plain: Space
    ranks: RankMap
    ranked: Space

    def transform(self, X: Table) -> tuple[Array, ...]:
        """Return the rows of `X` in each view."""
        X = dense(X)
        columns = replace(self.ranked, basis=None).transform(self.ranks.transform(X))
        ranked = columns if self.ranked.basis is None else columns @ self.ranked.basis
        return self.plain.transform(X), ranked, columns

    def in_plain(self, X: Table) -> Array:
        """Return the rows of `X` in the first view."""
        return self.plain.transform(dense(X))


def value_steps(X: Array) -> Array:
    """Return the typical step between a column's values, or 0 if it has many."""
    steps = np.diff(np.sort(X.T, axis=1), axis=1)
    spans = steps.sum(axis=1)
    few = (np.count_nonzero(steps, axis=1) < _FEW_VALUES) & (spans > 0)
    # Root mean square of the steps, each weighted by its share of the column's span.
    shares = steps[few] / spans[few, None]
    spans[few] *= np.sqrt((shares**3).sum(axis=1))
    return np.where(few, spans, 0)


def _fit_view(X: Array, standardize: bool, max_rank: int | None) -> tuple[Space, Array]:
    """Return the view's map, and the scatter of its coarse columns' rounding noise."""
    steps = value_steps(X)
    if standardize:
        scaling = fit_scaling(X, standardize=True)
        center, weights = scaling.center, scaling.weights
        # At unit variance a yes-or-no column would split the rows into two clusters.
        standard_steps = np.minimum(steps * weights, _LONGEST_STEP)
        weights = weights / np.sqrt(1 + _COARSE_DAMPING * standard_steps**2)
        inner = fit_space((X - center) * weights, standardize=False, max_rank=max_rank)
        space = Space(center, weights * inner.weights, inner.basis)
    else:
        space = fit_space(X, standardize=False, max_rank=max_rank)
    noise = _NOISE_SHARE * (steps * space.weights) ** 2
    basis = space.basis
    if basis is None:
        return space, np.diag(noise)
    # The axes are most of a wide table's model, and single precision serves them.
    return replace(space, basis=basis.astype(np.float32)), (basis.T * noise) @ basis


def fit_views(
    X: Array, *, standardize: bool, max_rank: int | None
) -> tuple[Views, list[Array]]:
    """Return the views, and the scatter of the rounding noise in the first two.

    Those two are reduced to at most `max_rank` principal axes.
    """
    ranks = fit_ranks(X)
    plain, plain_noise = _fit_view(X, standardize, max_rank)
    ranked, ranked_noise = _fit_view(ranks.transform(X), standardize, max_rank)
    return Views(plain, ranks, ranked), [plain_noise, ranked_noise]


def gap_stretches(Z: Array) -> Array:
    """Return each column's deviation, over that within the two sides of its gap.

    Scaling a column of two distant groups to unit variance makes the differences inside
    each group too small to see. Columns without such a gap get 1.
    """
    ordered, stretches = np.sort(Z.T, axis=1), np.ones(Z.shape[1])
    gaps = np.diff(ordered, axis=1)
    for j in np.flatnonzero(gaps.max(axis=1) > _GAP_SHARE * gaps.sum(axis=1)):
        sides = np.split(ordered[j], [gaps[j].argmax() + 1])
        if min(map(len, sides)) < _SIDE_SHARE * len(Z):
            continue
        if all(
            np.ptp(side) > 0 and not value_steps(side[:, None])[0] for side in sides
        ):
            within = sum(len(side) * side.var() for side in sides) / len(Z)
            stretches[j] = np.sqrt(ordered[j].var() / within)
    return np.minimum(stretches, _MOST_STRETCH)
