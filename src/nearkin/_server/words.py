"""The words of a table's texts: which are searched for, shared, or telling."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin._core.types import Mask

_WORD = re.compile(r"\w{2,}")
_WORDS_NAMED = 4
#: A word that more than this share of the texts have says nothing about two of them.
_COMMON_SHARE = 0.15
#: A word speaks for a class if that has so many standard deviations more of its texts
#: than chance would give it, and at least this share of what chance leaves to others.
_LEAST_SCORE, _LEAST_GAIN = 2.5, 0.3
#: The letters and digits of the scripts that put spaces between words, for Polars.
_IN_WORD = r"[\p{L}\p{N}\p{M}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"


def search_terms(text: str) -> list[str]:
    """Return the words and the quoted phrases of a search."""
    pairs = re.findall(r'["“”]([^"“”]*)["“”]?|([^\s"“”]+)', text)
    terms = ((phrase or word).strip() for phrase, word in pairs)
    return list(dict.fromkeys(filter(None, terms)))


def whole_words(term: str) -> str:
    """Return a pattern that finds a term, but not as a part of a longer word.

    After a last star, the word may go on. static/marks.js highlights by the same rules.
    """
    is_open = len(term) > 1 and term.endswith("*") and term[-2].isalnum()
    term = term[:-1] if is_open else term
    starts, ends = pl.Series([term[0], term[-1]]).str.contains(_IN_WORD)
    before = f"(?:^|[^{_IN_WORD}])" if starts else ""
    after = f"(?:$|[^{_IN_WORD}])" if ends and not is_open else ""
    words = r"\s+".join(map(pl.escape_regex, term.split()))
    return f"(?i){before}{words}{after}"


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


class Vocabulary:
    """Which texts of a sample have each word."""

    def __init__(self, texts: Sequence[str]) -> None:
        places = defaultdict(list)
        for place, text in enumerate(texts):
            for word in _words(text):
                places[word].append(place)
        self._places = {word: np.array(found) for word, found in places.items()}
        self._most = max(2, _COMMON_SHARE * len(texts))

    def shared(self, first: str, second: str) -> list[str]:
        """Return the uncommon words that two texts both have, the rarest first."""
        both = _words(first) & _words(second)
        rare = sorted((len(self._places.get(word, ())), word) for word in both)
        return [word for n, word in rare if n <= self._most][:_WORDS_NAMED]

    def telling(self, text: str, is_of_class: Mask) -> list[str]:
        """Return the words of a text that the sample's texts of one class have most."""
        if not 0 < (usual := is_of_class.mean()) < 1:
            return []
        scores = {}
        for word in sorted(_words(text) & self._places.keys()):
            found = is_of_class[self._places[word]]
            if (excess := found.mean() - usual) >= _LEAST_GAIN * (1 - usual):
                scores[word] = excess * np.sqrt(len(found) / (usual * (1 - usual)))
        best = sorted(scores, key=lambda word: -scores[word])[:_WORDS_NAMED]
        return [word for word in best if scores[word] >= _LEAST_SCORE]
