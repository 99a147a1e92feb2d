"""Rules of thumb by which the column classes recognise their kinds."""

import re

import numpy as np
import polars as pl

from nearkin._core.types import Array
from nearkin._tables.parse import Cells

_THING = (
    r"(?:sample|specimen|patient|subject|case|record|row|serial|animal|participant)"
)
_ID_NAME = re.compile(
    r"(?:.* )?(?:id|uuid|barcode|accession)|id .*|"
    rf"{_THING} ?(?:id|number|no|nr|num|#|code)"
)
_WEAK_ID_NAME = re.compile(rf"{_THING}|no|nr|#|code|key|index|row name|unnamed 0")
_NO_NAME = re.compile(r"column \d+")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def kind_of_numbers(cells: Cells) -> str:
    """Tell measurements from codes, identifiers and constants."""
    values = cells.numbers.values[np.isfinite(cells.numbers.values)]
    if not len(values) or values.min() == values.max():
        return "constant"
    if (values != np.floor(values)).any():
        return "number"
    name, n_distinct = _words(cells.name), len(np.unique(values))
    distinct = n_distinct >= 0.9 * len(values)
    if _ID_NAME.fullmatch(name):
        return "identifier" if distinct or n_distinct > 20 else "category"
    if distinct and (
        _WEAK_ID_NAME.fullmatch(name)
        or (len(values) >= 10 and n_distinct == len(values) == np.ptp(values) + 1)
        or (_NO_NAME.fullmatch(name) and len(values) >= 20 and values.min() >= 10**4)
    ):
        return "identifier"
    # Leading zeros make a code, such as 007.
    if (
        cells.series.dtype == pl.String
        and cells.series.str.contains(r"^ *0\d\d+ *$").any()
    ):
        return "identifier" if n_distinct > max(4, len(values) / 2) else "category"
    return "number"


def mostly_read(cells: Cells, values: Array) -> bool:
    """Return whether enough cells gave one of `values` for the column to hold such."""
    read = values[np.isfinite(values)]
    n_bad = int(cells.unreadable(values).sum())
    # Many different values show a measurement, even with many a "not detected".
    return len(read) > n_bad and (
        n_bad <= max(1, len(read) / 10) or len(np.unique(read)) > 20
    )


def kind_of_words(cells: Cells) -> str:
    """Tell categories from free text, identifiers, and constant or sparse columns."""
    keys = cells.keys.drop_nulls()
    n_distinct = keys.n_unique()
    if n_distinct < 2:
        return "constant"
    if len(keys) < len(cells.series) / 5:
        return "sparse"
    if n_distinct <= 20 and (n_distinct < len(keys) or len(keys) < 5):
        return "category"
    if keys.head(1000).str.count_matches(" ").to_numpy().mean() >= 2:
        return "text" if n_distinct > len(keys) / 5 else "category"
    named = _ID_NAME.fullmatch(_words(cells.name))
    return "identifier" if named or n_distinct > len(keys) / 2 else "category"
