"""Each row's tags, with their probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin._core.linalg import row_blocks
from nearkin._core.record import blank_rows
from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._targets.predictions import BATCH_ROWS, Predictions
from nearkin._targets.tag_sets import TagSet


def _leading(tags: Mask, probabilities: Array) -> Index:
    likeliest = np.where(tags, probabilities, -1).argmax(axis=1)
    return np.where(tags.any(axis=1), likeliest, -1)


def set_chances(tags: Mask, probabilities: Array) -> Array:
    """Return the chance that each row's whole set is right, if tags are independent."""
    return np.where(tags, probabilities, 1 - probabilities).prod(axis=1)


@dataclass(frozen=True, eq=False)
class TagPredictions(Predictions):
    """Any number of tags for each row of a table.

    `classes` are the tags, `probabilities` has the chance of each, and `codes` has the
    likeliest of a row's tags, or -1. A row is `given` if all its tags are.

    Attributes
    ----------
    tags : ndarray of shape (n_rows, n_tags)
        Which tags each row has.
    known : ndarray of shape (n_rows, n_tags)
        Where someone has said so.
    sureness : ndarray of shape (n_rows,)
        The `confidence`.
    write : callable
        Turns labels into the table's own form.
    """

    tags: Mask
    known: Mask
    sureness: Array
    write: Callable[[pl.Series], pl.Series]

    @classmethod
    def of(
        cls,
        names: Data,
        tags: Mask,
        probabilities: Array,
        X: Data,
        write: Callable[[pl.Series], pl.Series],
    ) -> Self:
        """Return the predictions for the rows `X`, of which none has a given label."""
        nothing, blank = np.zeros(len(tags), bool), blank_rows(X)
        return cls(
            np.array(list(names), dtype=object),
            _leading(tags, probabilities),
            probabilities,
            nothing.copy() if blank is None else blank,
            nothing.copy(),
            nothing,
            tags,
            np.zeros_like(tags),
            set_chances(tags, probabilities),
            write,
        )

    @property
    def labels(self) -> LabelArray:
        """Each row's tags as the table writes them, or None for an unreadable row."""
        return np.fromiter(self.write(self.texts).to_list(), object)

    @property
    def texts(self) -> pl.Series:
        """Each row's label as a ledger holds it, or null for an unreadable row."""
        texts, codes = self.distinct(tuple(self.classes))
        return pl.Series([*texts, None]).gather(np.where(self.unreadable, -1, codes))

    @property
    def confidence(self) -> Array:
        """The probability that each row's whole set is right."""
        return self.sureness

    def distinct(self, names: tuple[str, ...]) -> tuple[tuple[str, ...], Index]:
        packed = np.ascontiguousarray(np.packbits(self.tags, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
        sets = (frozenset(names[code] for code in self.codes_in(row)) for row in firsts)
        return tuple(TagSet(present).text for present in sets), codes

    def has(self, code: int) -> Mask:
        return self.tags[:, code]

    def codes_in(self, row: int) -> list[int]:
        return np.flatnonzero(self.tags[row]).tolist()

    def sizes(self, rows: Index | Mask) -> Index:
        return self.tags[rows].sum(axis=0)

    def _with(self, rows: Index, tags: Mask, sureness: Array) -> Self:
        result = self[np.arange(len(self.codes))]
        result.tags[rows], result.sureness[rows] = tags, sureness
        result.codes[rows] = _leading(tags, self.probabilities[rows])
        return result

    def with_given(self, rows: Index, coded: Index) -> Self:
        """Return the predictions with some rows' cells: 1, 0, or -1 to keep one."""
        known, is_whole = coded >= 0, (coded >= 0).all(axis=1)
        tags = np.where(known, coded == 1, self.tags[rows])
        chances = np.where(known, coded, self.probabilities[rows])
        result = self._with(rows, tags, set_chances(tags, chances))
        result.probabilities[rows], result.known[rows] = chances, known
        result.given[rows] = is_whole
        result.unfamiliar[rows[is_whole]] = result.unreadable[rows[is_whole]] = False
        return result

    def with_frozen(self, rows: Index, coded: Index, confidence: Array) -> Self:
        tags = np.where(self.known[rows], self.tags[rows], coded == 1)
        return self._with(rows, tags, confidence)

    def widened(self, classes: LabelArray, places: Index) -> Self:
        tags, known = np.zeros((2, len(self.codes), len(classes)), bool)
        tags[:, places], known[:, places] = self.tags, self.known
        wider = super().widened(classes, places)
        codes = np.where(self.codes < 0, -1, wider.codes)
        return replace(wider, codes=codes, tags=tags, known=known)


def predict_tags(tagger: Any, X: Array, progress: TaskProgress) -> tuple[Mask, Array]:
    """Return the tags that a fitted tagger gives new rows, and their probabilities."""
    probabilities = np.empty((len(X), len(tagger.classes_)))
    for rows in row_blocks(len(X), 1, BATCH_ROWS):
        progress("Predicting", rows.start, len(X))
        probabilities[rows] = tagger.predict_proba(X[rows])
    return tagger.tags_for(probabilities) == 1, probabilities
