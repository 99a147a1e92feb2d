"""Columns of free text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Mask
from nearkin._core.wording import listed, quoted
from nearkin._embedding.hub import Pretrained, check_extra, identify
from nearkin._embedding.languages import model_for
from nearkin._embedding.vectors import embed_texts
from nearkin._encoding.columns.base import Block, Column
from nearkin._encoding.guesses import kind_of_words
from nearkin._encoding.parse import ColumnReader
from nearkin._encoding.placeholders import says_absent
from nearkin._encoding.words import Words, digests, telling_words, unit_rows
from nearkin._io.cells import tidy

#: Beside a text's meaning, its words start with this share of that weight.
_WORDS_BESIDE_MEANING = 0.5


def _model(cells: ColumnReader, texts: Sequence[str]) -> Pretrained:
    """Return the model that was named or that suits the texts, and say which."""
    check_extra("text_model")
    name, why = cells.context.text_model, ""
    if name is None:
        name, reason = model_for(texts)
        why = f", since {reason}"
    model = identify(name, "text_model", cells.context.progress)
    cells.notes.append(
        f"Embedded {quoted(cells.name)} with {model.name}{why} (`text_model`)."
    )
    return model


@dataclass(frozen=True, eq=False)
class TextColumn(Column):
    """Free text, as a block for its words and, with a `model`, one for its meaning."""

    words: Words | None
    model: Pretrained | None
    #: The length of the model's vectors.
    width: int
    #: The `digests` of the texts that stand for no text. With None, only the cells that
    #: are gaps in any column are gaps.
    placeholders: NDArray[np.uint64] | None

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Answer for varied cells of several words."""
        return "text" if kind_of_words(cells) == "text" else None

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self | None:
        """Learn the text's terms, and find the model if one is wanted."""
        found = cells.placeholders
        texts = cells.text.filter(~cells.text.is_in(found)).drop_nulls().to_list()
        if found:
            cells.notes.append(
                f"Read as gaps in {quoted(cells.name)}: {listed(found, 3)} (`missing`)."
            )
        placeholders = digests(found) if cells.conventions.missing is None else None
        model, width = None, 0
        if cells.context.embed and texts:
            model = _model(cells, texts)
            width = len(embed_texts(texts, model, cells.context.progress)[0])
        if (words := Words.fit(texts)) is None and model is None:
            return None
        return cls(cells.name, words, model, width, placeholders)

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

    def _without_placeholders(self, text: pl.Series) -> pl.Series:
        if self.placeholders is None:
            return text
        is_known = np.isin(digests(text.fill_null("")), self.placeholders)
        return text.set(says_absent(text) | pl.Series(is_known), None)

    def encode(self, cells: ColumnReader) -> Array:
        """Return the blocks, with NaN for gaps."""
        block = np.full((len(cells.text), len(self.feature_names)), np.nan)
        text = self._without_placeholders(cells.text)
        if texts := text.drop_nulls().to_list():
            filled = text.is_not_null().to_numpy()
            block[filled] = self.vectors(texts, cells.context.progress)
        return block

    def contrast(self, cells: pl.Series, block: Array, members: Mask) -> str:
        """List the words that are most in excess among the `members`."""
        texts = self._without_placeholders(tidy(cells)).fill_null("").to_list()
        return ", ".join(telling_words(texts, [members])[0])


def read_by_words(columns: Sequence[Column]) -> list[str]:
    """Return the names of the columns of free text that have no pretrained model."""
    return [c.name for c in columns if isinstance(c, TextColumn) and c.model is None]
