"""Fit the encoding of one column, and note what that took."""

import numpy as np
import polars as pl

from nearkin._core.wording import count, listed, quoted
from nearkin.tables._cells import merged_spellings, spellings
from nearkin.tables._columns import (
    CategoryColumn,
    DateColumn,
    NumberColumn,
    TextColumn,
    warn,
    word_counter,
)
from nearkin.tables._parse import Cells

MAX_LEVELS = 50
MAX_WORDS = 20_000
_SENTINELS = (-9999.0, -999.0, -99.0, 9999.0, 99999.0)


def _warn_of_thousands(cells: Cells) -> None:
    """Point out 1.200 beside 950, in a table that shows its decimal mark nowhere."""
    if (np.floor(cells.numbers.values) == cells.numbers.values).all():
        return
    dotted = cells.series.filter(cells.series.str.contains(r"^[1-9]\d{0,2}\.\d{3}$"))
    if len(dotted) and cells.series.str.contains(r"^\d{3}$").any():
        warn(
            f"In column {quoted(cells.name)}, the point in {quoted(dotted[0])} is read "
            "as a decimal point. If it marks thousands, set `decimal` to ','."
        )


def fit_number(cells: Cells, notes: list[str]) -> NumberColumn:
    """Record the column's scale."""
    name, numbers = quoted(cells.name), cells.numbers
    if numbers.unit is not None:
        notes.append(f"Read {name} without its unit {quoted(numbers.unit)}.")
    if numbers.n_bounds:
        notes.append(
            f"In {name}, read {count(numbers.n_bounds, 'bound')} such as <5 as the "
            "number itself."
        )
    if cells.conventions.usual_decimal is None and cells.series.dtype == pl.String:
        _warn_of_thousands(cells)
    values = numbers.values[np.isfinite(numbers.values) & (numbers.values != 0)]
    values = np.sort(values) if len(values) else np.zeros(1)
    for end in {values[0], values[-1]}.intersection(_SENTINELS):
        others = values[values != end]
        if len(others) and np.abs(others).max() < abs(end) / 2:
            warn(f"Column {name} holds {end:g}. If that marks a gap, set `missing`.")
    places = np.round((len(values) - 1) * np.array([0, 0.05, 0.5, 0.95, 1]))
    return NumberColumn(cells.name, values[places.astype(int)], numbers.unit)


def fit_date(cells: Cells, notes: list[str]) -> DateColumn:
    """Record the order of day and month."""
    order = cells.dates().order
    if order is not None and cells.conventions.date_order is None:
        notes.append(f"Dates in {quoted(cells.name)} are {order} (`date_order`).")
    return DateColumn(cells.name, order)


def fit_category(cells: Cells, notes: list[str]) -> CategoryColumn:
    """Choose the values that get an indicator."""
    groups = spellings(cells.text, cells.keys)
    if merged := merged_spellings(groups):
        notes.append(
            f"In {quoted(cells.name)}, read as one value: "
            f"{listed(merged, 3, quote=False)} (`match_case`)."
        )
    # Once standardised, the indicator of a rare value would outweigh every measurement.
    sizes = groups["size"].to_numpy()
    n_common = int((sizes >= min(0.01 * sizes.sum(), 50)).sum())
    n_shown = min(max(n_common, 1), MAX_LEVELS, len(groups))
    if len(groups) - n_shown > 1:
        n_rare = len(groups) - n_shown
        notes.append(f"In {quoted(cells.name)}, pooled {n_rare:,} rare values.")
    if n_shown == 2 and len(groups) == 2:
        n_shown = 1
    shown = groups["spellings"].list.first().head(n_shown)
    return CategoryColumn(cells.name, tuple(groups["key"]), tuple(shown))


def fit_text(cells: Cells, n_components: int) -> TextColumn | None:
    """Find the main topics of the text; None if no word occurs twice."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    documents = cells.text.drop_nulls()
    documents = documents.gather_every(1 + len(documents) // 100_000)
    counter = word_counter(min_df=2, max_features=MAX_WORDS)
    try:
        counts = counter.fit_transform(documents)
    except ValueError:
        return None
    weights = 1 + np.log(len(documents) / np.asarray(counts.sum(axis=0)).ravel())
    weighted = normalize(counts.multiply(weights))
    rank = min(n_components, *counts.shape)
    _, strengths, components = randomized_svd(weighted, rank, random_state=0)
    words = tuple(counter.get_feature_names_out())
    real = strengths > 1e-8 * strengths[0]
    return TextColumn(cells.name, words, weights, components[real])
