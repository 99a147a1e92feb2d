"""What the rest of a labelling job needs to know about its column of labels."""

from collections.abc import Sequence
from typing import Any, Protocol

import polars as pl

from nearkin._core.types import Array, Index, Mask
from nearkin._targets.predictions import Predictions


class Target(Protocol):
    """One kind of label. Every label is handled as text, in one spelling."""

    @property
    def name(self) -> str:
        """The name of the column."""

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[str]]:
        """Return each cell's label as text, or null, and what looks wrong."""

    def spelled(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        """Return each value as the label of `known` that it means, or as a new one."""

    def check(self, labels: pl.Series) -> list[str]:
        """Raise if `labels` are not of this kind, and warn if they may not be."""

    def slips(self, labels: pl.Series) -> dict[str, str]:
        """Return each label that looks mistyped, with a warning about it."""

    def typed(self, labels: pl.Series, dtype: pl.DataType) -> pl.Series:
        """Return labels in the type in which they were first given, if they fit it."""

    def default_model(self, seed: int) -> Any:
        """Return the estimator to fit when nobody has chosen one."""

    def doubt(self, predictions: Predictions) -> Array:
        """Return how much a label for each row is wanted, from 0 to 1."""

    def loss(self, truth: Index, predicted: Index) -> Mask:
        """Return which predictions are wrong. Both hold codes of labels."""

    def columns(self, predictions: Predictions, *, details: bool) -> list[pl.Series]:
        """Return the columns that show `predictions` beside a table."""
