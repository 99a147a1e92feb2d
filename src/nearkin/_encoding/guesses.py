"""Rules of thumb by which the column classes recognise their kinds."""

import re

import numpy as np
import polars as pl

from nearkin._core.types import Array
from nearkin._encoding.parse import ColumnReader
from nearkin._encoding.words import UNSPACED
from nearkin._io.cells import declared_keys, tidy

_THING = (
    r"(?:sample|specimen|patient|subject|case|record|row|serial|animal|participant)"
)
_THING_ID = rf"{_THING} ?(?:id|number|no|nr|num|#|code)"
_ID_NAME = re.compile(rf"(?:.* )?(?:id|uuid|barcode|accession)|id .*|{_THING_ID}")
_WEAK_ID_NAME = re.compile(rf"{_THING}|no|nr|#|code|key|index|row name")
#: What pandas calls the index of a frame that it has saved.
_INDEX_NAME = re.compile(r"index level \d+|level 0|unnamed 0(?: \d+)?")
_NO_NAME = re.compile(r"column \d+")

#: Measurements this crowded would all differ once in e^10 tables, or 22,000. In a
#: sorted column, half as many are enough, which ten consecutive numbers give.
_EXPECTED_TIES = 10
#: A column of numbers holds at most so many different words, such as "not detected".
_MOST_REMARKS = 10
#: In a script without spaces, so many characters count as a word.
_LETTERS_A_WORD = 3


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def is_counter(n_values: int, span: float, *, is_sorted: bool) -> bool:
    """Return whether whole numbers that all differ are too crowded to do so by chance.

    This finds a row counter, also after rows were dropped or shuffled.
    """
    expected_ties = n_values**2 / (2 * (span + 1))
    complete = n_values == span + 1
    return expected_ties >= _EXPECTED_TIES / (2 if is_sorted or complete else 1)


def is_monotonic(values: Array) -> bool:
    """Return whether `values` only rise or only fall."""
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _is_saved_index(cells: ColumnReader) -> bool:
    nameless_first = cells.name == "column_1" and cells.context.has_nameless_first
    return nameless_first or _INDEX_NAME.fullmatch(_words(cells.name)) is not None


def names_repeated_things(name: str, cells: pl.Series, kind: str) -> bool:
    """Return whether a column identifies something, such as a patient, in many rows."""
    words = _words(name)
    if kind == "identifier":  # A saved index repeats where tables were joined.
        identifies = not (_INDEX_NAME.fullmatch(words) or name in ("index", "column_1"))
    else:  # A few patients make a category.
        is_named = re.fullmatch(rf"{_THING_ID}|patient|subject|participant", words)
        identifies = kind in ("category", "annotation") and is_named is not None
    values = tidy(cells).drop_nulls() if identifies else pl.Series()
    return 1 < values.n_unique() < len(values)


def _one_value(cells: ColumnReader) -> str:
    """Tell a box that is ticked or left empty from a constant."""
    return "category" if cells.blank_is_value else "constant"


def kind_of_numbers(cells: ColumnReader) -> str:
    """Tell measurements from codes, identifiers and constants."""
    values = cells.numbers.values[np.isfinite(cells.numbers.values)]
    if not len(values):
        return "constant"
    if values.min() == values.max():
        return "constant" if len(values) == len(cells.series) else _one_value(cells)
    if (values != np.floor(values)).any():
        return "number"
    name, n_distinct = _words(cells.name), len(np.unique(values))
    distinct = n_distinct >= 0.9 * len(values)
    if _ID_NAME.fullmatch(name):
        return "identifier" if distinct or n_distinct > 20 else "category"
    counts_rows = n_distinct == len(values) and is_counter(
        len(values), np.ptp(values), is_sorted=is_monotonic(values)
    )
    if counts_rows or _is_saved_index(cells):
        return "identifier"
    if distinct and (
        _WEAK_ID_NAME.fullmatch(name)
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


def mostly_read(cells: ColumnReader, values: Array) -> bool:
    """Return whether enough cells gave one of `values` for the column to hold such."""
    read = values[np.isfinite(values)]
    bad = cells.unreadable(values)
    if len(read) <= bad.sum():
        return False
    if bad.sum() <= max(1, len(read) / 10):
        return True
    # A measurement may often be "not detected". Codes with letters differ each time.
    remarks = cells.keys.filter(bad).n_unique()
    return len(np.unique(read)) > 20 and remarks <= min(_MOST_REMARKS, bad.sum() / 2)


def kind_of_words(cells: ColumnReader) -> str:
    """Tell categories from free text, identifiers, and constant or sparse columns."""
    keys = declared_keys(cells.series) if cells.declared else cells.keys
    kind = _kind_of_keys(cells, keys.drop_nulls())
    if kind == "category" and cells.placeholders:
        # A placeholder in most rows must not make categories of the other rows' texts.
        rest = keys.filter(~cells.text.is_in(cells.placeholders)).drop_nulls()
        is_varied = rest.n_unique() > min(20, max(4, len(rest) / 2))
        if is_varied and (own := _kind_of_keys(cells, rest)) in ("text", "sparse"):
            return own
    return kind


def _kind_of_keys(cells: ColumnReader, keys: pl.Series) -> str:
    n_distinct = keys.n_unique()
    if n_distinct < 2:
        return _one_value(cells)
    if len(keys) < len(cells.series) / 5:
        recurring = n_distinct <= min(20, len(keys) / 10)
        return "category" if recurring and cells.blank_is_value else "sparse"
    if n_distinct <= 20 and (n_distinct < len(keys) or len(keys) < 5):
        return "category"
    spaces, unspaced = (
        keys.head(1000).str.count_matches(f"[{letters}]").to_numpy().mean()
        for letters in (" ", UNSPACED)
    )
    if spaces + unspaced / _LETTERS_A_WORD >= 2:
        return "text" if n_distinct > len(keys) / 5 else "category"
    named = _ID_NAME.fullmatch(_words(cells.name))
    return "identifier" if named or n_distinct > len(keys) / 2 else "category"
