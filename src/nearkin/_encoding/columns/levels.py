"""The values of a column of categories or options, and how a cell finds its own."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import polars as pl

from nearkin._io.cells import per_value, value_keys

#: At most so many values of a column get an indicator.
MAX_LEVELS = 50


def _hidden(key: str) -> str:
    """Return a digest that no tidy text can equal."""
    return "\0" + hashlib.blake2b(key.encode(), digest_size=8).hexdigest()


def stored_keys(keys: Sequence[str], n_shown: int) -> tuple[str, ...]:
    """Return the keys for a model, with digests for rare ones, which may be names."""
    return (*keys[:n_shown], *map(_hidden, keys[n_shown:]))


def find_codes(keys: pl.Series, stored: Sequence[str]) -> pl.Series:
    """Return the position of each key among the `stored` ones, or null."""
    places = {key: place for place, key in enumerate(stored)}

    def find(distinct: pl.Series) -> pl.Series:
        found = [places.get(k, places.get(_hidden(k))) if k else None for k in distinct]
        return pl.Series(found, dtype=pl.Int64)

    return per_value(keys, find)


def level_codes(text: pl.Series, stored: Sequence[str], match_case: bool) -> pl.Series:
    """Do as `find_codes` for tidy text, in another letter case if that is clear."""
    codes = find_codes(value_keys(text, match_case=True), stored)
    if match_case:
        return codes
    # Where AA and aa are both values, aA is neither.
    sizes = Counter(key.lower() for key in stored)
    clear = [key if sizes[key.lower()] == 1 else "\0" for key in stored]
    return codes.fill_null(find_codes(value_keys(text, match_case=False), clear))
