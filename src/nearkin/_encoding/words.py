"""Turn text in any script into a few numbers, with no pretrained model."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Data, Mask

#: Scripts with no spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_PUNCTUATION = "!-/:-@\\[-`{-~\u00a1\u00ab\u00bb\u00bf\u060c\u061f\u0964\u2000-\u303f"
#: A word, or else one character. "\w" would cut Hindi words at their vowel signs.
_WORD = f"[^\\s{_PUNCTUATION}{UNSPACED}]+"
_TOKEN = f"{_WORD}|\\S"
#: Words and pairs of words, then runs of characters within a word, which match typing
#: slips and inflections. Each has the most terms that are kept of it. Model files
#: hold digests of the terms, so a change to these patterns
#: needs a migration.
_READINGS: tuple[tuple[dict[str, Any], int], ...] = (
    ({"token_pattern": _TOKEN, "ngram_range": (1, 2)}, 15_000),
    ({"analyzer": "char_wb", "ngram_range": (2, 5)}, 25_000),
)
#: Of 40 and 100, this erred less on banking77 and ag_news.
_N_COMPONENTS = 100
#: A text is read up to this character, and the terms are learned from about so many.
_LONGEST_TEXT, _FITTED_CHARACTERS = 5000, 5_000_000
_TEXTS_A_BLOCK = 10_000
#: So many words describe a class.
_WORDS_SHOWN = 5


def digests(terms: Iterable[str]) -> NDArray[np.uint64]:
    """Return a number for each term, so that a model file holds no readable word."""
    found = (hashlib.blake2b(term.encode(), digest_size=8).digest() for term in terms)
    return np.frombuffer(b"".join(found), "<u8").copy()


def _weights(
    texts: list[str],
    options: dict[str, Any],
    terms: NDArray[np.uint64],
    rarities: Array,
) -> Any:
    """Return the TF-IDF weights of the `terms`, as the vectorizer of the fit would."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    counter = CountVectorizer(dtype=np.float64, **options)
    counts = counter.fit_transform([*texts, "never empty"])[:-1]
    found = digests(counter.get_feature_names_out())
    _, own, known = np.intersect1d(found, terms, return_indices=True)
    counts.data = 1 + np.log(counts.data)
    chosen = sparse.csr_array((rarities[known], (own, known)), (len(found), len(terms)))
    return normalize(counts @ chosen)


def unit_rows(rows: Data) -> Array:
    """Return the rows at length one, and NaN for those that have no length."""
    rows = np.asarray(rows, dtype=float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 1e-9, lengths, np.nan)


@dataclass(frozen=True, eq=False)
class Words:
    """The leading components of TF-IDF weights of words and of their parts."""

    #: For each reading, the `digests` of its terms, and their inverse frequencies.
    terms: tuple[NDArray[np.uint64], ...]
    rarities: tuple[Array, ...]
    components: NDArray[np.float32]

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self | None:
        """Learn from the texts in any order; None if no two have a word in common."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        texts = sorted(text[:_LONGEST_TEXT] for text in texts)
        texts = texts[:: 1 + sum(map(len, texts)) // _FITTED_CHARACTERS]
        readers = [
            TfidfVectorizer(sublinear_tf=True, min_df=2, max_features=n, **o)
            for o, n in _READINGS
        ]
        try:
            weighted = sparse.hstack([r.fit_transform(texts) for r in readers], "csr")
        except ValueError:
            return None
        rank = min(_N_COMPONENTS, *weighted.shape)
        _, strengths, components = randomized_svd(
            weighted.astype(np.float32), rank, n_iter=4, random_state=0
        )
        return cls(
            tuple(digests(reader.get_feature_names_out()) for reader in readers),
            tuple(reader.idf_ for reader in readers),
            components[strengths > 1e-3 * strengths[0]],
        )

    def transform(self, texts: Sequence[str]) -> Array:
        """Return rows of length one, and NaN for a text with no known term."""
        readings = list(zip(_READINGS, self.terms, self.rarities, strict=True))
        scores = np.empty((len(texts), len(self.components)))
        for rows in row_blocks(len(texts), 1, _TEXTS_A_BLOCK):
            part = [text[:_LONGEST_TEXT] for text in texts[rows]]
            weighted = sparse.hstack(
                [_weights(part, o, t, r) for (o, _), t, r in readings], "csr"
            )
            scores[rows] = weighted @ self.components.T
        return unit_rows(scores)


def _word_counter() -> Any:
    """Count whole words; where there are no spaces, each two characters in a row."""
    from sklearn.feature_extraction.text import CountVectorizer

    pattern = f"(?=([{UNSPACED}]{{2}}|(?<![^\\s{_PUNCTUATION}{UNSPACED}]){_WORD}))"
    return CountVectorizer(binary=True, token_pattern=pattern)


def telling_words(texts: Sequence[str], groups: Sequence[Mask]) -> list[list[str]]:
    """Return, for each group of the texts, the words that are most in excess there."""
    counter = _word_counter()
    try:
        counts = counter.fit_transform(text[:_LONGEST_TEXT] for text in texts)
    except ValueError:  # There is not one word.
        return [[] for _ in groups]
    words, floor, found = counter.get_feature_names_out(), 1 / len(texts), []
    is_long = np.array([len(word) > 1 for word in words])
    for members in groups:
        inside, outside = (
            np.ravel(counts[m].mean(axis=0)) for m in (members, ~members)
        )
        # Weighted by how much likelier each is, so that "the" and "my" do not lead.
        surprise = np.log((inside + floor) / (outside + floor))
        excess = (inside - outside).clip(0) * surprise * is_long
        best = np.argsort(-excess, kind="stable")[:_WORDS_SHOWN]
        found.append([words[i] for i in best if excess[i] > 0])
    return found
