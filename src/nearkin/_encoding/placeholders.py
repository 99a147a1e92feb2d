"""Find the cells of free text that only say that there is no text.

Rows that share such a cell would be each other's nearest neighbours, whatever else they
hold. But real messages recur too, so being shared is not enough to make a placeholder.
"""

import polars as pl

_NOUN = (
    "(abstract|summary|description|text|title|subject|content|body|transcript|notes?)"
)
_PRESENT = "(available|provided|given|found|supplied|entered)"
#: These are placeholders even in a single row, as are cells of punctuation alone.
_SAYS_ABSENT = (
    rf"^\W*(no {_NOUN}( is| was)?( {_PRESENT})?( for this \w+)?"
    rf"|({_NOUN} (is )?)?(not {_PRESENT}|not applicable|unavailable|missing)"
    rf"|this \w+ (has no|does not have an?) {_NOUN})\W*$|^[-\u2013\u2014._/ ]+$"
)
#: Programs put their remarks in brackets, in any language: "[deleted]", "(sin texto)".
_BRACKETED = r"^(\[[^\[\]]+\]|<[^<>]+>|\([^()]+\)|\{[^{}]+\})\.?$"
_LEAST_BRACKETED = 3
#: Among documents, whose median has so many characters, a far shorter text is a
#: placeholder if it has so many rows.
_DOCUMENT_LENGTH, _SHORT_SHARE, _LEAST_SHORT = 200, 1 / 4, 5


def says_absent(text: pl.Series) -> pl.Series:
    """Return which tidy cells say in plain English that their text is absent."""
    return text.str.to_lowercase().str.contains(_SAYS_ABSENT).fill_null(False)


def find_placeholders(text: pl.Series) -> list[str]:
    """Return the placeholders among tidy cells, the commonest first."""
    counts = text.drop_nulls().alias("text").value_counts(name="rows")
    if counts.is_empty():
        return []
    cell, rows = pl.col("text"), pl.col("rows")
    length = cell.str.len_chars()
    is_remark = cell.str.contains(_BRACKETED)
    # Where most texts are in brackets, as translated titles are, those say nothing.
    is_remark &= (is_remark.mean() < 0.5) & (rows >= _LEAST_BRACKETED)
    is_stub = (
        (length.median() >= _DOCUMENT_LENGTH)
        & (length < _SHORT_SHARE * length.median())
        & (rows >= _LEAST_SHORT)
    )
    found = counts.filter(is_remark | is_stub | says_absent(counts["text"]))
    return found.sort("rows", "text", descending=[True, False])["text"].to_list()
