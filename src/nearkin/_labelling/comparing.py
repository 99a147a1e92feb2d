"""Tell whether cells can be the same after a spreadsheet has opened and saved them.

A spreadsheet drops zeros, rounds long numbers, writes dates its own way, takes "1-2"
for a date and "=A" for a formula, and may garble letters that are not ASCII. Each rule
here allows only what such a change can produce, since a looser one would let a label
pass to another row.
"""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from nearkin._core.types import Mask
from nearkin._io.cells import as_text, tidy
from nearkin._io.dates import read_dates
from nearkin._io.numbers import read_numbers

#: A spreadsheet shows a long number with at least six digits, as in 1.23457E+11.
ROUNDING = 1e-5
#: It keeps fifteen digits of any number.
_PRECISION = 1e-14
#: It shows a time without its seconds. This is just over a minute, in days.
_MINUTE = 61 / 86_400
#: A code that it takes for a date, such as "1-2" or "SEPT2", and what it makes of one.
_CODE = r"^(\d{1,4}[-/.:, ]+\d{1,4}([-/.:]\d{1,4})?|\p{L}{3,9}[- ]?\d{1,4})$"
_DATE = (
    r"^(\d{1,4}[-/.:] ?\d{1,2}[-/.:]\d[\d: apm]*|\d+[-. ]+\p{L}{3}|\p{L}{3}[-. ]\d+)$"
)
_MONTHS = re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec")
#: The encodings in which spreadsheets open a UTF-8 file by mistake.
_ENCODINGS = ("cp1252", "cp1250", "cp1251", "mac_roman")


def plain_text(cells: pl.Series) -> pl.Series:
    """Return cells as text without letter case, and without zeros as in 007."""
    text = tidy(cells).str.to_lowercase()
    text = text.str.replace(r"^(-?)0*(\d+)[.,](\d*?)0*$", "${1}${2}.${3}")
    return text.str.replace(r"^(-?)0*(\d+)\.?$", "${1}${2}")


def _is_rounded(original: pl.Series, saved: pl.Series) -> Mask:
    """Return which saved numbers are the originals, to the digits that they show."""
    exponent = saved.str.extract(r"[eE]([+-]?\d{1,3})$").cast(pl.Int64).fill_null(0)
    same = np.zeros(len(saved), bool)
    for mark in ".,":
        theirs = read_numbers(saved, mark, None).values
        decimals = saved.str.extract(rf"[{mark}](\d+)").str.len_chars().fill_null(0)
        last_digit = 10.0 ** (exponent - decimals).clip(-300, 300).to_numpy()
        slack = np.clip(
            0.501 * last_digit, *np.outer([_PRECISION, ROUNDING], abs(theirs))
        )
        for own_mark in ".,":
            same |= abs(read_numbers(original, own_mark, None).values - theirs) <= slack
    return same


def _is_same_time(original: pl.Series, saved: pl.Series) -> Mask:
    orders = ("day-first", "month-first")
    ours, theirs = (
        [read_dates(t, o).values for o in orders] for t in (original, saved)
    )
    has_seconds = saved.str.contains(r":\d\d:\d\d").to_numpy()
    slack = np.where(has_seconds, _MINUTE / 60, _MINUTE)
    return np.any([abs(a - b) <= slack for a in ours for b in theirs], axis=0)


def _date_parts(text: str) -> list[int | None]:
    """Return the numbers in a date; None is a month in another language."""
    return [
        int(part) % 100
        if part.isdecimal()
        else (_MONTHS.index(part[:3]) + 1 if part[:3] in _MONTHS else None)
        for part in re.findall(r"\d+|[^\W\d]{3,}", text.lower())
    ]


def _became_a_date(original: str, saved: str) -> bool:
    left = _date_parts(saved)
    for part in _date_parts(original):
        found = part if part in left or part is None or part > 12 else None
        if part is None or found not in left:
            return False
        left.remove(found)
    return True


def _is_garbled(original: str, saved: str) -> bool:
    ours, theirs = (re.sub(r"[^ -~]|\?", "", text) for text in (original, saved))
    if ours.split() == theirs.split() and 2 * len(ours) > len(original):
        return True
    # A letter that the encoding lacks is saved as "?", and an emoji as two.
    wide = re.sub("[\U00010000-\U0010ffff]", "??", original)
    if len(wide) == len(saved) and all(
        a == b or (b in "?\ufffd" and not a.isascii())
        for a, b in zip(wide, saved, strict=True)
    ):
        return True
    seen = re.sub("[\x80-\x9f\ufffd]", "", saved)
    return any(original.encode().decode(name, "ignore") == seen for name in _ENCODINGS)


def _tested(
    test: Callable[[str, str], bool],
    ours: pl.Series,
    theirs: pl.Series,
    where: pl.Series,
) -> Mask:
    same = where.to_numpy(writable=True)
    pairs = zip(ours.filter(where), theirs.filter(where), strict=True)
    same[same] = [test(*pair) for pair in pairs]
    return same


def same_cells(original: pl.Series, saved: pl.Series) -> Mask:
    """Return where a spreadsheet may have made `saved` of `original`."""
    original, saved = as_text(original), as_text(saved)
    same = original.eq_missing(saved).to_numpy(writable=True)
    if same.all():
        return same
    places = np.flatnonzero(~same)
    ours, theirs = tidy(original[places]), tidy(saved[places])
    # An empty cell may be a formula's error, and tells nothing.
    alike = theirs.is_null() | ours.str.to_lowercase().eq_missing(
        theirs.str.to_lowercase()
    )
    same[places] = alike.to_numpy()
    is_left = ~alike & ours.is_not_null()
    if len(places := places[is_left.to_numpy()]):
        ours, theirs = ours.filter(is_left), theirs.filter(is_left)
        is_code = ours.str.contains(_CODE) & theirs.str.to_lowercase().str.contains(
            _DATE
        )
        is_no_date = pl.Series(np.isnan(read_dates(ours, "day-first").values))
        is_code &= is_no_date | (ours.str.len_chars() < 8)
        has_letters = original[places].str.contains(r"[^\x00-\x7f]")
        same[places] = (
            _is_rounded(ours, theirs)
            | _is_same_time(ours, theirs)
            | _tested(_became_a_date, ours, theirs, is_code)
            | _tested(_is_garbled, original[places], saved[places], has_letters)
        )
    return same
