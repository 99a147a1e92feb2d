"""Give each row a number that depends on its cells alone, wherever it stands.

Files keep these numbers, so the way in which they are made must never change.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin._io.cells import as_text

Ids = NDArray[np.uint64]

#: A whole number of more digits than this is not exact as a float.
_LONG_NUMBER = r"^[+-]?[0-9]{16,}$"


def mixed(values: Ids) -> Ids:
    """Return the numbers scrambled, by the last step of the SplitMix64 generator."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def text_ids(texts: Iterable[str]) -> Ids:
    """Return a number for each text."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _cell_ids(cells: pl.Series) -> Ids:
    """Return a number for each cell; "1.50" gets that of 1.5, and a gap gets zero."""
    text = as_text(cells).str.strip_chars().fill_null("")
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    ids = mixed((numbers.fill_null(0).to_numpy() + 0.0).view(np.uint64))
    is_text = numbers.is_null() | text.str.contains(_LONG_NUMBER)
    if len(words := text.filter(is_text)):
        distinct = words.unique()
        found = words.replace_strict(distinct, pl.Series(text_ids(distinct)))
        ids[is_text.to_numpy()] = found.to_numpy()
    ids[(text == "").to_numpy()] = 0
    return ids


def row_ids(columns: Iterable[pl.Series], n_rows: int) -> Ids:
    """Return a number for each row. The names of the columns play no part."""
    ids = np.zeros(n_rows, np.uint64)
    for cells in columns:
        ids = mixed(ids) ^ _cell_ids(cells)
    return mixed(ids)


def as_hex(ids: Ids) -> list[str]:
    """Return ids as text that a spreadsheet does not take for numbers."""
    return [f"r{value:016x}" for value in ids.tolist()]


def from_hex(texts: pl.Series) -> Ids:
    """Return the ids that `as_hex` wrote, and zero for any other cell."""
    digits = as_text(texts).str.extract(r"^\s*r([0-9a-f]{16})\s*$").fill_null("0")
    return np.array([int(text, 16) for text in digits], np.uint64)
