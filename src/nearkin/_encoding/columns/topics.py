"""Free text as model files of nearkin 0.1.0 hold it. New fits use `TextColumn`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin._core.types import Array
from nearkin._encoding.columns.base import Column
from nearkin._encoding.parse import ColumnReader


@dataclass(frozen=True, eq=False)
class TopicsColumn(Column):
    """Free text, as the leading components of its weighted words."""

    words: tuple[str, ...]
    weights: Array
    components: Array

    @classmethod
    def recognize(cls, cells: ColumnReader) -> None:
        """Never answer: this class is only read from files."""

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self:
        """Refuse: this class is only read from files."""
        raise NotImplementedError

    @property
    def feature_names(self) -> list[str]:
        """Names of the columns that `encode` returns."""
        return [f"{self.name}:topic{i + 1}" for i in range(len(self.components))]

    def encode(self, cells: ColumnReader) -> Array:
        """Return the components, with NaN for gaps."""
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        counter = CountVectorizer(binary=True, dtype=np.float64, vocabulary=self.words)
        counts = counter.transform(cells.text.fill_null(""))
        scores = normalize(counts.multiply(self.weights)) @ self.components.T
        return np.where(cells.text.is_null().to_numpy()[:, None], np.nan, scores)
