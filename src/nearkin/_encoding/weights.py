"""Weigh whole blocks, such as embeddings, and the columns beside them.

Each block, and each other column, is a *group*. Its weight is its total variance in the
encoder's output. That is the product of two things: whether the group has to do with
the classes at all, and how much it should count if it has.

A few labels cannot settle the first, since a random number often separates ten rows.
But two groups that both depend on the class depend on each other, and every row shows
that, labelled or not. The constants were set by hand, and checked with
``python -m benchmarks.media beside``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, log_softmax, logsumexp

from nearkin._core.types import Array, Index, Mask
from nearkin._geometry.space import column_deviations

#: Before any evidence, a column has this weight and a block has one.
_COLUMN_WEIGHT = 0.1
#: The labels may move a weight by about this much, and all together by this much, as
#: natural logarithms.
_PRIOR_WIDTH, _SCALE_WIDTH = 0.7, 3.0
#: No weight is zero, so that the array can be weighted again without the table.
_LEAST_RELEVANCE = 1e-6
#: Log odds that a group matters, if it depends on the leading group and if it does not.
_ODDS_IF_LINKED, _ODDS_IF_NOT = 3.0, -6.0
#: Log odds that a block leads and not the columns. Columns that depend on each other
#: are likely to be real measurements, so each lowers the odds, down to the last number.
_BLOCK_LEADS, _PER_LINKED_COLUMN, _LOWEST_ODDS = 6.0, 1.5, -2.0
#: Groups are linked if chance would relate their leading axes so closely this seldom.
_LINK_CHANCE, _LINK_AXES = 1e-4, 20
#: With fewer rows than this a link may be missed, so its absence counts for less.
_ROWS_FOR_LINKS = 200
#: The evidence comes from at most so many rows, labels and columns.
_MOST_ROWS, _MOST_LABELS, _MOST_COMPARED = 2000, 500, 30
#: How sharply a group's distances may tell the classes apart, in its own variance.
_SHARPNESS = np.geomspace(0.25, 64, 9)


def _evenly(rows: Index, most: int) -> Index:
    return rows[:: max(1, -(-len(rows) // most))]


def _leading_axes(part: Array) -> Array:
    axes, strengths, _ = np.linalg.svd(part - part.mean(axis=0), full_matrices=False)
    most = min(_LINK_AXES, max(1, len(part) // 10))
    return axes[:, strengths > 1e-8 * strengths[0]][:, :most]


def _are_linked(a: Array, b: Array) -> bool:
    """Test two sets of orthonormal axes for independence, by Pillai's trace."""
    freedom = a.shape[1] * b.shape[1]
    statistic = len(a) * ((a.T @ b) ** 2).sum()
    return bool(freedom and stats.chi2.sf(statistic, freedom) < _LINK_CHANCE)


def _held_out_distances(part: Array, codes: Index) -> Array:
    """Return each row's squared distance to each class's mean, without that row.

    The mean of few rows is farther from everything, so its own variance is taken off.
    """
    part = part - part.mean(axis=0)
    members = codes[:, None] == np.arange(codes.max() + 1)
    sizes = members.sum(axis=0)
    means = members.T @ part / sizes[:, None]
    squared = (
        (part**2).sum(axis=1)[:, None] - 2 * part @ means.T + (means**2).sum(axis=1)
    )
    scatter = squared[members].sum() / (len(codes) - len(sizes))
    others = sizes - members
    return squared * (sizes / others) ** 2 - scatter / others


def _log_likelihood(distances: Array, codes: Index) -> tuple[float, Array]:
    """Return that of the labels when nearer classes are likelier, and its gradient."""
    logs, rows = log_softmax(-distances, axis=1), np.arange(len(codes))
    gradient = np.exp(logs)
    gradient[rows, codes] -= 1
    return float(logs[rows, codes].sum()), gradient


def _evidence(distances: Array, codes: Index) -> float:
    """Return the log Bayes factor of one group's distances against guessing."""
    fits = [_log_likelihood(s * distances, codes)[0] for s in _SHARPNESS]
    guessing = -len(codes) * np.log(distances.shape[1])
    return float(logsumexp(fits) - np.log(len(fits)) - guessing)


def _leaders(axes: list[Array], is_block: Mask, evidence: Array) -> Index:
    """Return the groups that the table is mainly about: a block, or some columns."""
    blocks, columns = np.flatnonzero(is_block), np.flatnonzero(~is_block)
    block = blocks[[evidence[blocks].argmax()]]
    if not len(columns):
        return block
    best = columns[np.argsort(-evidence[columns], kind="stable")[:_MOST_COMPARED]]
    pairs = [(a, b) for a, b in combinations(best, 2) if _are_linked(axes[a], axes[b])]
    n_linked = len(np.unique(pairs))
    odds = max(_BLOCK_LEADS - _PER_LINKED_COLUMN * n_linked, _LOWEST_ODDS)
    any_column = logsumexp(evidence[columns]) - np.log(len(columns))
    if any_column <= evidence[block[0]] + odds:
        return block
    # A table of measurements is used whole, as it would be without a block.
    return columns if n_linked > max(2, len(best) / 2) else best[:1]


def _relevance(parts: list[Array], is_block: Mask, evidence: Array) -> Array:
    """Return the probability that each group has to do with the classes."""
    axes = [_leading_axes(part) for part in parts]
    leaders = _leaders(axes, is_block, evidence)
    compared = leaders[np.argsort(-evidence[leaders])[:_MOST_COMPARED]]
    linked = [any(_are_linked(own, axes[g]) for g in compared) for own in axes]
    doubt = _ODDS_IF_NOT * min(1, len(axes[0]) / _ROWS_FOR_LINKS)
    # A link was seen in many rows, so a few labels may not speak against it.
    odds = np.where(linked, _ODDS_IF_LINKED + evidence.clip(0), doubt + evidence)
    odds[leaders] = np.inf
    return np.maximum(expit(odds), _LEAST_RELEVANCE)


def _adjusted(start: Array, distances: Array, codes: Index) -> Array:
    """Return the weights near `start` under which held-out labels are likeliest."""

    def cost(logs: Array) -> tuple[float, Array]:
        # The last number scales all distances, and is nearly free.
        weights = start * np.exp(logs[:-1] + logs[-1])
        fit, slopes = _log_likelihood(np.tensordot(weights, distances, 1), codes)
        gradient = weights * np.tensordot(distances, slopes, 2)
        prior = logs / widths**2
        return logs @ prior / 2 - fit, prior - np.append(gradient, gradient.sum())

    widths = np.append(np.full(len(start), _PRIOR_WIDTH), _SCALE_WIDTH)
    bounds = [(-8, 8)] * len(widths)
    found = optimize.minimize(
        cost, np.zeros(len(widths)), jac=True, method="L-BFGS-B", bounds=bounds
    )
    return start * np.exp(found.x[:-1])


@dataclass(frozen=True, eq=False)
class Weights:
    """What an encoder's columns are multiplied by, in a table that has a block."""

    #: Where each group's columns end, which groups are blocks, and the weight that
    #: each has before any evidence.
    stops: Index
    is_block: Mask
    priors: Array
    #: For each column, its factor and its share of the output's variance.
    scales: Array
    shares: Array
    #: The classes, and the unscaled rows that have their names as text.
    names: tuple[Any, ...]
    named: Array

    @classmethod
    def unfitted(cls, groups: list[tuple[int, float | None]]) -> Self:
        """Return equal scales for these widths and priors; a mere column has None."""
        stops = np.cumsum([width for width, _ in groups])
        is_block = np.array([prior is not None for _, prior in groups])
        start = np.array([prior or _COLUMN_WEIGHT for _, prior in groups])
        ones = np.ones(stops[-1])
        return cls(stops, is_block, start, ones, ones / len(ones), (), ones[None][:0])

    def fitted(self, X: Array, codes: Index) -> Self:
        """Return the weights for unscaled rows, with -1 in `codes` for no label."""
        if len(self.stops) == 1:
            return self
        widths = np.diff(self.stops, prepend=0)
        variances = column_deviations(X, X.mean(axis=0)) ** 2
        totals = np.add.reduceat(variances, self.stops - widths)
        totals[totals == 0] = 1
        to_unit = np.repeat(totals**-0.5, widths)
        # In an order of their own, so that the table's order changes no sample.
        order = np.argsort(X @ to_unit, kind="stable")

        def groups(rows: Index) -> list[Array]:
            return np.split(X[rows] * to_unit, self.stops[:-1], axis=1)

        labeled = _evenly(order[codes[order] >= 0], _MOST_LABELS)
        # The only label of a class cannot be held out.
        labeled = labeled[np.bincount(codes[labeled])[codes[labeled]] > 1]
        classes, known = np.unique(codes[labeled], return_inverse=True)
        evidence, distances = np.zeros(len(widths)), None
        if len(classes) > 1:
            distances = np.array(
                [_held_out_distances(p, known) for p in groups(labeled)]
            )
            evidence = np.array([_evidence(part, known) for part in distances])
        sample = groups(_evenly(order, _MOST_ROWS))
        weights = self.priors * _relevance(sample, self.is_block, evidence)
        if distances is not None:
            weights = _adjusted(weights, distances, known)
        scales = to_unit * np.repeat(np.sqrt(weights / weights.sum()), widths)
        shares = np.repeat(weights / weights.sum() / widths, widths)
        return replace(self, scales=scales, shares=shares)

    def relearned(self, X: Array, codes: Index) -> tuple[Array, Self]:
        """Return scaled rows with the weights that the labels `codes` would give."""
        if len(self.stops) == 1:
            return X, self
        weights = self.fitted(plain := X / self.scales, codes)
        return plain * weights.scales, weights

    def rows_named(self, classes: Sequence[Any]) -> Array:
        """Return a scaled row for each class's name, with NaN where it says nothing."""
        places = {name: place for place, name in enumerate(self.names)}
        rows = np.vstack([self.named, np.full(len(self.scales), np.nan)])
        return rows[[places.get(label, -1) for label in classes]] * self.scales

    def by_code(self, classes: Sequence[Any]) -> Self:
        """Return the same weights, with each name under its position in `classes`."""
        codes = {label: code for code, label in enumerate(classes)}
        return replace(self, names=tuple(codes.get(name) for name in self.names))
