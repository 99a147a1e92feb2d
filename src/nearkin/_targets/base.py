"""What the rest of a labelling job needs to know about its column of labels."""

from collections.abc import Sequence
from typing import Any, Protocol

import polars as pl

from nearkin._core.types import Array, Data, Index
from nearkin._targets.predictions import Predictions


class Target(Protocol):
    """One kind of label. Every label is handled as text, in one spelling.

    A label is all that is said of one row, and is made of *names*. A class is a label
    of one name, and a set of tags is a label of any number.
    """

    @property
    def name(self) -> str:
        """The name of the column."""

    @property
    def column_names(self) -> tuple[str, ...]:
        """The table's columns that hold the labels. Most targets have just `name`."""

    @property
    def fixed_names(self) -> tuple[str, ...]:
        """The names, if the table's columns settle them; most targets have none."""

    @property
    def noun(self) -> str:
        """What messages call a name: "class" or "tag"."""

    @property
    def notes(self) -> list[str]:
        """How the column is read, where that is not plain."""

    @property
    def instruction(self) -> str:
        """What to type into a list of rows, to follow "type each row's"."""

    def need_classes(self, what: str) -> None:
        """Raise unless each row has one class, which `what` cannot do without."""

    def choices(self, names: Sequence[str]) -> dict[str, Sequence[Any]]:
        """Return what a workbook's drop-down lists offer, for each column."""

    # From cells to labels

    def gathered(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Return a table with its labels, and any predictions, in one column each."""

    def plain(self, cells: pl.Series) -> pl.Series:
        """Return cells in a form that can be compared as text."""

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[str]]:
        """Return each cell's label as text, or null, and what looks wrong."""

    def spelled(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        """Return each value as a label, with the spellings of the `known` names."""

    def named(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        """Return each value as the name in `known` that it means, or as a new one."""

    def check(self, labels: pl.Series) -> list[str]:
        """Raise if `labels` are not of this kind, and warn if they may not be."""

    def slips(self, labels: pl.Series) -> dict[str, str]:
        """Return each label that looks mistyped, with a warning about it."""

    # The names in a label

    def names_in(self, label: str) -> tuple[str, ...]:
        """Return the names that a label mentions, whether or not the row has them."""

    def label_with(self, name: str) -> str:
        """Return the label that has this name, and no other."""

    def is_whole(self, label: str) -> bool:
        """Return whether a label leaves nothing about its row unknown."""

    def renamed(self, label: str, old: str, new: str | None) -> str | None:
        """Return a label with one name replaced or, for None, taken out."""

    def without_knowing(self, label: str, names: Sequence[str]) -> str:
        """Return a label that was given before these names could be chosen."""

    def memberships(self, labels: Sequence[str | None], names: Sequence[str]) -> Index:
        """Return 1 where a label has a name, 0 where not, and -1 where it is silent."""

    # From labels to cells

    def typed(self, names: pl.Series, dtype: pl.DataType) -> pl.Series:
        """Return names in the type in which they were first given, if they fit it."""

    def written(self, labels: pl.Series, dtype: pl.DataType) -> pl.Series:
        """Return labels as the table's own are written."""

    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, where: pl.Series
    ) -> list[pl.Series]:
        """Return the table's columns of labels, with `written` labels in some rows."""

    # Models and their predictions

    def default_model(self, seed: int) -> Any:
        """Return the estimator to fit when nobody has chosen one."""

    def doubt(self, predictions: Predictions) -> Array:
        """Return how much a label for each row is wanted, from 0 to 1."""

    def coded(self, labels: Sequence[str | None], names: Sequence[str]) -> Data:
        """Return labels as `Predictions.with_given` takes them, if it has `names`."""

    def predicted(self, predictions: Predictions) -> list[pl.Series]:
        """Return the columns that show each row's label beside a table."""
