"""Coordinates for the same rows: scaled columns, and their ranks."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np
from scipy.special import ndtri

from nearkin._core.types import Array
from nearkin._fewlabel.tables import Table, dense
from nearkin._geometry.space import Space, column_deviations, fit_scaling, fit_space

PLAIN: Final = 0
RANKED: Final = 1
COLUMNS: Final = 2
#: The rank map is linear between so many quantiles, which bounds its size.
_KNOTS = 128
#: A robust z-score's unit is the gap between these quantiles, over about the number of
#: deviations that it spans in a Gaussian (2.56).
_LOW_QUANTILE, _HIGH_QUANTILE, _DEVIATIONS_BETWEEN = 0.1, 0.9, 2.5
#: Empirical: a column with at most so many values is *coarse*.
_FEW_VALUES = 10
#: Empirical: this share of a coarse column's squared step counts as rounding noise.
_NOISE_SHARE = 0.15
#: Empirical: a standardised coarse column is divided by ``sqrt(1 + this * step^2)``.
_COARSE_DAMPING = 0.45
#: The step of a standardised column of equally many yes and no. Rarer values have
#: longer steps, but are damped no further.
_LONGEST_STEP = 2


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
    places = np.linspace(0, len(X) - 1, min(len(X), _KNOTS)).round().astype(np.intp)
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
    mapped = RankMap(knots, scores).transform(X)
    before, after = (column_deviations(A, A.mean(axis=0)) for A in (X, mapped))
    ratio = np.divide(before, after, out=np.zeros_like(after), where=after > 0)
    return RankMap(knots, scores * ratio[:, None])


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
    return space, np.diag(noise) if basis is None else (basis.T * noise) @ basis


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
