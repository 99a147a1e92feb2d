"""The rows that are near a row, and what they have in common with it."""

import numpy as np

from nearkin._core.types import Array, Index
from nearkin._labelling.fit import Fit

#: A column's part in a distance is measured against so many random rows.
_N_STRANGERS = 20
#: Of a wide table, only so many columns are tried.
_COLUMNS_TRIED = 100
#: A column is named if it has at least this share of what makes two rows near.
_LEAST_SHARE = 0.1
_COLUMNS_NAMED = 3


def nearest(fit: Fit, row: int, among: Index | None, count: int) -> tuple[Index, Array]:
    """Return the other rows that are nearest to `row`, and their distances."""
    X = np.asarray(fit.encoded.X)
    if (unreadable := fit.encoded.unreadable).any():
        among = (
            np.flatnonzero(~unreadable) if among is None else among[~unreadable[among]]
        )
    if among is not None and (unreadable[row] or not len(among)):
        return among[:0], np.empty(0)
    distances = fit.metric.pairwise(X[[row]], X if among is None else X[among])[0]
    rows = np.arange(len(X)) if among is None else among
    order = np.argsort(distances, kind="stable")[: count + 1]
    order = order[rows[order] != row][:count]
    return rows[order], distances[order]


def shared_columns(fit: Fit, row: int, other: int) -> list[str]:
    """Return the columns that do most to make `other` near to `row`.

    A column counts by how much further away `other` would be with a random row's
    value there. That needs only distances, so it works for every metric.
    """
    encoded = fit.encoded
    X, (names, sources) = (
        np.asarray(encoded.X),
        np.unique(encoded.sources, return_inverse=True),
    )
    if len(names) == 1:
        return []
    strangers = X[np.random.default_rng(0).integers(len(X), size=_N_STRANGERS)]
    usual = np.abs(strangers - X[row]).mean(axis=0)
    closeness = 1 - np.abs(X[other] - X[row]) / np.where(usual, usual, np.inf)
    best_first = sources[np.argsort(-closeness * (usual > 0), kind="stable")]
    own, gains = np.tile(X[row], (_N_STRANGERS, 1)), np.zeros(len(names))
    actual = fit.metric.squared_paired(X[[row]], X[[other]])[0]
    for source in list(dict.fromkeys(best_first))[:_COLUMNS_TRIED]:
        swapped = np.where(sources == source, strangers, X[other])
        gains[source] = max(0, fit.metric.squared_paired(own, swapped).mean() - actual)
    order = np.argsort(-gains, kind="stable")[:_COLUMNS_NAMED]
    # The leading column is named even where hundreds share the work.
    least = min(_LEAST_SHARE * gains.sum(), gains.max() / 2)
    return [names[source] for source in order if gains[source] > least]
