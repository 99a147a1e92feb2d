"""Columns of free text."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin._core.types import Array, Mask
from nearkin._tables.cells import tidy
from nearkin._tables.columns.base import Column
from nearkin._tables.guesses import kind_of_words
from nearkin._tables.parse import Cells

MAX_WORDS = 20_000
#: Components of a text in a table that has only text.
_COMPONENTS_ALONE = 64
#: Each component counts as much as another column, so many would crowd those out.
_COMPONENTS_BESIDE_OTHERS = 4
#: So many words describe a class.
_WORDS_SHOWN = 5


def _word_counter(**options: Any) -> Any:
    """Return the vectoriser that both fits and applies a `TextColumn`."""
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(binary=True, dtype=np.float64, **options)


@dataclass(frozen=True, eq=False)
class TextColumn(Column):
    """Free text, as the leading components of its weighted words."""

    words: tuple[str, ...]
    weights: Array
    components: Array

    @classmethod
    def recognize(cls, cells: Cells) -> str | None:
        """Answer for varied cells of several words."""
        return "text" if kind_of_words(cells) == "text" else None

    @classmethod
    def fit(cls, cells: Cells, table_kinds: Collection[str]) -> Self | None:
        """Find the main topics of the text; None if no word occurs twice."""
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        documents = cells.text.drop_nulls()
        documents = documents.gather_every(1 + len(documents) // 100_000)
        counter = _word_counter(min_df=2, max_features=MAX_WORDS)
        try:
            counts = counter.fit_transform(documents)
        except ValueError:
            return None
        weights = 1 + np.log(len(documents) / np.asarray(counts.sum(axis=0)).ravel())
        weighted = normalize(counts.multiply(weights))
        alone = set(table_kinds) == {"text"}
        n_components = _COMPONENTS_ALONE if alone else _COMPONENTS_BESIDE_OTHERS
        rank = min(n_components, *counts.shape)
        _, strengths, components = randomized_svd(weighted, rank, random_state=0)
        words = tuple(counter.get_feature_names_out())
        real = strengths > 1e-8 * strengths[0]
        return cls(cells.name, words, weights, components[real])

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [f"{self.name}:topic{i + 1}" for i in range(len(self.components))]

    def encode(self, cells: Cells) -> Array:
        """Return the components, with NaN for gaps."""
        from sklearn.preprocessing import normalize

        counts = _word_counter(vocabulary=self.words).transform(
            cells.text.fill_null("")
        )
        scores = normalize(counts.multiply(self.weights)) @ self.components.T
        return np.where(cells.text.is_null().to_numpy()[:, None], np.nan, scores)

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """List the words that are most in excess among the `members`."""
        counts = _word_counter(vocabulary=self.words).transform(
            tidy(cells).fill_null("")
        )
        inside, outside = (
            np.ravel(counts[m].mean(axis=0)) for m in (members, ~members)
        )
        # Weighted as in the encoding, so that "the" and "my" do not lead.
        excess = (inside - outside) * self.weights
        best = np.argsort(-excess, kind="stable")[:_WORDS_SHOWN]
        return ", ".join(self.words[i] for i in best if excess[i] > 0)
