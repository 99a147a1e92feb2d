"""Columns of free text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Mask
from nearkin._core.wording import quoted
from nearkin._embedding.hub import Pretrained, identify
from nearkin._embedding.vectors import embed_texts
from nearkin._encoding.columns.base import Block, Column
from nearkin._encoding.guesses import kind_of_words
from nearkin._encoding.parse import ColumnReader
from nearkin._encoding.words import Words, telling_words, unit_rows
from nearkin._io.cells import tidy

#: Beside a text's meaning, its words start with this share of that weight.
_WORDS_BESIDE_MEANING = 0.5


@dataclass(frozen=True, eq=False)
class TextColumn(Column):
    """Free text, as a block for its words and, with a `model`, one for its meaning."""

    words: Words | None
    model: Pretrained | None
    #: The length of the model's vectors.
    width: int

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Answer for varied cells of several words."""
        return "text" if kind_of_words(cells) == "text" else None

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self | None:
        """Learn the text's terms, and find the model if one is wanted."""
        context, texts = cells.context, cells.text.drop_nulls().to_list()
        if context.text_model is None or not texts:
            words = Words.fit(texts)
            return cls(cells.name, words, None, 0) if words else None
        model = identify(context.text_model, "text_model", context.progress)
        cells.notes.append(
            f"Embedded {quoted(cells.name)} with {model.name} (`text_model`)."
        )
        width = len(embed_texts(texts, model, context.progress)[0])
        return cls(cells.name, Words.fit(texts), model, width)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The meaning and the words, where the column has them."""
        found = [Block("meaning", self.width)] if self.model else []
        if self.words is not None:
            weight = _WORDS_BESIDE_MEANING if self.model else 1.0
            found.append(Block("topic", len(self.words.components), weight))
        return tuple(found)

    def vectors(self, texts: Sequence[str], progress: TaskProgress) -> Array:
        """Return the blocks for any tidy texts."""
        parts = []
        if self.model is not None:
            parts.append(unit_rows(embed_texts(texts, self.model, progress)))
        if self.words is not None:
            parts.append(self.words.transform(texts))
        return np.hstack(parts)

    def encode(self, cells: ColumnReader) -> Array:
        """Return the blocks, with NaN for gaps."""
        block = np.full((len(cells.text), len(self.feature_names)), np.nan)
        if texts := cells.text.drop_nulls().to_list():
            block[~cells.empty] = self.vectors(texts, cells.context.progress)
        return block

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """List the words that are most in excess among the `members`."""
        texts = tidy(cells).fill_null("").to_list()
        return ", ".join(telling_words(texts, [members])[0])
