"""Tell whether cells are still the same after a spreadsheet has opened and saved them.

A spreadsheet drops zeros, rounds long numbers, writes dates its own way, takes "1-2"
for a date and "=A" for a formula, and may garble letters that are not ASCII. None of
that is a change to the table.
"""

import numpy as np
import polars as pl

from nearkin._core.types import Array, Index, Mask
from nearkin._io.cells import as_text, tidy
from nearkin._io.dates import read_dates
from nearkin._io.numbers import read_numbers

#: A spreadsheet shows a long number with six digits, as in 1.23457E+11.
_ROUNDING = 1e-5
#: It shows a time without its seconds. This is just over a minute, in days.
_MINUTE = 61 / 86_400
#: What it makes of a code or a number that it takes for a date.
_MADE_A_DATE = (
    r"^\d{1,4}[-/.:] ?\d{1,2}[-/.:]\d|^\d+[-. ]+\p{L}{3}\b|^\p{L}{3}[-. ]\d+$"
)
#: What is left of letters that were saved or read in the wrong encoding.
_GARBLED = r"[?\u00c2-\u00f4\ufffd]"


def plain_text(cells: pl.Series) -> pl.Series:
    """Return cells as text without letter case, and without zeros as in 007."""
    text = tidy(cells).str.to_lowercase()
    text = text.str.replace(r"^(-?)0*(\d+)[.,](\d*?)0*$", "${1}${2}.${3}")
    return text.str.replace(r"^(-?)0*(\d+)\.?$", "${1}${2}")


def _any_close(
    ours: list[Array], theirs: list[Array], *, rtol: float, atol: float
) -> Mask:
    pairs = [np.isclose(a, b, rtol, atol) for a in ours for b in theirs]
    return np.any(pairs, axis=0)


def _holds(text: pl.Series, pattern: str) -> Mask:
    return text.str.contains(pattern).fill_null(False).to_numpy()


def changed_cells(original: pl.Series, saved: pl.Series) -> Index:
    """Return where `saved` holds something else than `original`."""
    ours, theirs = tidy(original), tidy(saved)
    # An empty cell may be a formula's error, and tells nothing.
    differs = ours.str.to_lowercase().ne_missing(theirs.str.to_lowercase())
    places = np.flatnonzero((differs & theirs.is_not_null()).to_numpy())
    if not len(places):
        return places
    both = ours, theirs = ours.gather(places), theirs.gather(places)
    numbers = [[read_numbers(t, mark, None).values for mark in ".,"] for t in both]
    orders = ("day-first", "month-first")
    days = [[read_dates(text, order).values for order in orders] for text in both]
    letters = [
        as_text(c)[places].str.replace_all(r"[^0-9A-Za-z]", "")
        for c in (original, saved)
    ]
    same = _any_close(numbers[0], numbers[1], rtol=_ROUNDING, atol=1e-9)
    same |= _any_close(days[0], days[1], rtol=0, atol=_MINUTE)
    same |= np.isnan(days[0]).all(axis=0) & _holds(theirs, _MADE_A_DATE)
    same |= letters[0].eq_missing(letters[1]).to_numpy() & _holds(theirs, _GARBLED)
    return places[~same | ours.is_null().to_numpy()]
