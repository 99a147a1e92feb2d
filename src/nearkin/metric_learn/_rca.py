"""Relevant components analysis."""

import warnings
from typing import Any, Self

import numpy as np

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.labels import labeled_mask
from nearkin._core.types import Array, Data, Index
from nearkin._learning.whitening import (
    chunk_covariance,
    covariance,
    discriminants,
    whitening,
    with_rows,
)
from nearkin.metric_learn._inputs import FIT_CALLER, read_targets, renamed
from nearkin.metric_learn._recipe import RowsRecipe
from nearkin.metric_learn.constraints import Constraints


def _chunked(X: Array, chunks: Data) -> tuple[Array, Index]:
    """Return the rows that are in a chunk, and its number counting from 0."""
    chunks = read_targets(chunks, len(X))
    inside = labeled_mask(chunks, -1, strict=True)
    names, codes = np.unique(chunks[inside], return_inverse=True)
    if len(names) == len(codes):
        raise InputError("RCA needs a chunk of at least two rows, but there is none.")
    return X[inside], codes


class RCA(RowsRecipe):
    """The distance that discounts how rows vary within small groups of alike rows.

    The matrix is the inverse of the covariance within these *chunks* (Shental et al.
    2002). If that is singular, a direction in which only the chunks differ weighs as
    much as the tightest of the others, and one in which no rows differ weighs nothing.
    `preprocessor` and the attributes are those of :class:`Covariance`.

    Parameters
    ----------
    n_components : int, default=None
        Columns that `transform` returns: the directions in which the chunks are
        tightest, compared with all of their rows. None keeps them all.

    Examples
    --------
    >>> from nearkin.metric_learn import RCA
    >>> RCA().fit([[0], [4], [10], [14], [99]], [0, 0, 1, 1, -1]).components_
    array([[0.5]])
    """

    def __init__(
        self, n_components: int | None = None, preprocessor: Any = None
    ) -> None:
        self.n_components = n_components
        self.preprocessor = preprocessor

    def fit(self, X: Data, chunks: Data) -> Self:  # type: ignore[override]
        """Learn from rows, and from each one's chunk: a number, or -1 for none."""
        return self._fit(*_chunked(self._read_rows(X), chunks))

    def _learn(
        self, X: Array, y: Index, context: parts.FitContext
    ) -> parts.LinearMetric:
        d, within = X.shape[1], chunk_covariance(X, y)
        if (rank := len(whitening(within))) < d:
            warnings.warn(
                f"Within chunks, the rows vary in only {rank} of {d} dimensions. Give "
                "more or larger chunks, or fewer columns.",
                stacklevel=FIT_CALLER,
            )
        count = self.n_components or d
        factor = with_rows(discriminants(within, covariance(X))[1], count)
        if count == d:
            # Turned into the symmetric root, which moves the columns least.
            left, _, right = np.linalg.svd(factor)
            factor = (left @ right).T @ factor
        return parts.LinearMetric(factor)


class RCA_Supervised(RCA):
    """:class:`RCA` on chunks that are drawn from classes.

    Parameters
    ----------
    n_chunks : int, default=100
        Chunks to draw. `num_chunks` is its old name.
    chunk_size : int, default=2
        Classmates in each.
    random_state : int, RandomState or None, default=None
        Seeds the draws.
    """

    def __init__(
        self,
        n_components: int | None = None,
        n_chunks: int = 100,
        chunk_size: int = 2,
        preprocessor: Any = None,
        random_state: Any = None,
        num_chunks: Any = "deprecated",
    ) -> None:
        super().__init__(n_components, preprocessor)
        self.n_chunks = renamed("num_chunks", num_chunks, "n_chunks", n_chunks)
        self.chunk_size = chunk_size
        self.random_state = random_state
        self.num_chunks = "deprecated"

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes. A negative class marks a row with none."""
        rows, codes = self._read_classes(X, y, negative_is_unknown=True)
        drawn = Constraints(codes).chunks(
            self.n_chunks, self.chunk_size, self.random_state
        )
        return self._fit(*_chunked(rows, drawn))
