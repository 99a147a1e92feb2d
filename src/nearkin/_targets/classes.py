"""A column in which each row has one class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._core.wording import listed, quoted
from nearkin._fewlabel.classifier import FewLabelClassifier
from nearkin._io.cells import as_text, tidy, unnamed
from nearkin._io.labels import likely_typos, read_labels, seeming_lists, without_lists
from nearkin._io.numbers import read_numbers
from nearkin._targets.predictions import Predictions

#: More different numbers than this are many for classes. Fewer than the second count
#: are never taken for a measurement.
_MANY_CLASSES, _FEW_CLASSES = 20, 8
#: Measured values seldom repeat: at least this share of the labels are different.
_SELDOM_REPEATED = 0.4
#: Codes of classes count up from about zero. With some classes not labelled yet, the
#: usual step between those that are stays below this.
_WIDEST_STEP = 5


def _are_codes(values: Array) -> bool:
    """Return whether sorted whole numbers look like 1, 2, 3 with some left out.

    A run with none left out may start anywhere.
    """
    step = values[-1] / len(values)
    if np.ptp(values) == len(values) - 1:
        return True
    return step <= _WIDEST_STEP and -1 <= values[0] <= 4 * step


@dataclass(frozen=True)
class Classes:
    """The `Target` of a column of classes.

    Attributes
    ----------
    unlabeled, match_case
        As for :meth:`nearkin.tables.Table.split`.
    are_declared : bool
        Whether the user has said that these are classes, however they look.
    cased : tuple of str
        The classes in which the table's own labels show that letter case matters.
    are_single : bool
        Whether the user has said that no cell holds several tags.
    """

    name: str
    unlabeled: Sequence[str] | None = None
    match_case: bool = False
    are_declared: bool = False
    cased: tuple[str, ...] = ()
    are_single: bool = False

    noun = "class"

    @property
    def column_names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def fixed_names(self) -> tuple[str, ...]:
        return ()

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def instruction(self) -> str:
        return f"class into column {quoted(self.name)}"

    def need_classes(self, what: str) -> None:
        pass

    def choices(self, names: Sequence[str]) -> dict[str, Sequence[Any]]:
        return {self.name: names}

    def gathered(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells

    def plain(self, cells: pl.Series) -> pl.Series:
        return without_lists(unnamed(cells))

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[str]]:
        labels, warnings = read_labels(
            cells.alias(self.name),
            self.unlabeled,
            match_case=self.match_case,
            cased=self.cased,
        )
        return as_text(labels), warnings

    def spelled(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        text = as_text(pl.Series(list(typed), strict=False)).to_list()
        new = [t for t in dict.fromkeys(text) if t is not None and t not in known]
        if not new:
            return text
        # The empty cell stands for the unlabelled rows, on which -1's meaning depends.
        read, _ = self.parse(pl.Series([*known, *new, None], dtype=pl.String))
        first: dict[str | None, str | None] = {None: None}
        for name, label in zip([*known, *new], read, strict=False):
            first.setdefault(label, name.strip())
        meant = dict(zip(new, read[len(known) :], strict=False))
        return [first[meant[t]] if t in meant else t for t in text]

    named = spelled

    def check(self, labels: pl.Series) -> list[str]:
        warnings = [] if self.are_declared else self._check_not_measured(labels)
        lists = [] if self.are_single else seeming_lists(labels.alias(self.name))
        return warnings + [f"{text} If they are tags, set `tags`." for text in lists]

    def _check_not_measured(self, labels: pl.Series) -> list[str]:
        given = unnamed(labels).drop_nulls()
        names = given.unique(maintain_order=True)
        if len(names) < _FEW_CLASSES:
            return []
        numbers = read_numbers(tidy(names), None, ".")
        values, are_many = np.sort(numbers.values), len(names) > _MANY_CLASSES
        repeat_seldom = len(names) >= _SELDOM_REPEATED * len(given)
        is_measured = may_be = False
        if not np.isnan(values).any():
            if numbers.unit or (values != np.floor(values)).any():
                is_measured = are_many or repeat_seldom
            elif not _are_codes(values):
                is_measured = repeat_seldom
                may_be = are_many and float(np.ptp(values)) > 2 * len(names)
        is_identifier = are_many and len(labels) == len(given) < 2 * len(names)
        doubt = (
            f"Column {quoted(self.name)} has {len(names):,} different values in "
            f"{len(given):,} rows, such as {listed(names.head(3))}. It looks like a "
            "measurement or an identifier, and nearkin predicts classes."
        )
        if is_measured or is_identifier:
            raise InputError(
                f"{doubt} If they really are classes, also name the column in "
                "`categorical`."
            )
        return [f"{doubt} Each value is read as a class."] if may_be else []

    def slips(self, labels: pl.Series) -> dict[str, str]:
        return likely_typos(labels.alias(self.name))

    def names_in(self, label: str) -> tuple[str, ...]:
        return (label,)

    def label_with(self, name: str) -> str:
        return name

    def is_whole(self, label: str) -> bool:
        return True

    def renamed(self, label: str, old: str, new: str | None) -> str | None:
        return new if label == old else label

    def without_knowing(self, label: str, names: Sequence[str]) -> str:
        return label

    def memberships(self, labels: Sequence[str | None], names: Sequence[str]) -> Index:
        cells = self.coded(labels, names)[:, None] == np.arange(len(names))
        is_silent = np.array([label is None for label in labels], bool)
        return np.where(is_silent[:, None], np.int8(-1), cells)

    def typed(self, names: pl.Series, dtype: pl.DataType) -> pl.Series:
        return self.written(names, dtype)

    def written(self, labels: pl.Series, dtype: pl.DataType) -> pl.Series:
        if dtype == pl.Boolean:
            typed = labels.str.to_lowercase().replace_strict(
                {"true": True, "false": False}, default=None, return_dtype=pl.Boolean
            )
        elif dtype.is_numeric():
            typed = labels.cast(dtype if dtype.is_integer() else pl.Int64, strict=False)
        else:
            return labels
        # "07" and "7" are two classes, which must not become one number.
        fits = typed.count() == labels.count() and typed.n_unique() == labels.n_unique()
        return typed if fits else labels

    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, where: pl.Series
    ) -> list[pl.Series]:
        own = pl.Series(dtype=pl.String).clear(len(labels))
        own = unnamed(cells.get_column(self.name, default=own))
        return [_with_labels(own, labels, where).alias(self.name)]

    def default_model(self, seed: int) -> Any:
        return FewLabelClassifier(random_state=seed)

    def doubt(self, predictions: Predictions) -> Array:
        chances = predictions.probabilities
        if chances.shape[1] == 1:
            return 1 - chances[:, 0]
        second, first = np.partition(chances, -2, axis=1)[:, -2:].T
        return 1 - (first - second)

    def coded(self, labels: Sequence[str | None], names: Sequence[str]) -> Index:
        places: dict[str | None, int] = {name: at for at, name in enumerate(names)}
        return np.array([places.get(label, -1) for label in labels], np.intp)

    def predicted(self, predictions: Predictions) -> list[pl.Series]:
        classes = pl.Series(f"predicted_{self.name}", predictions.classes.tolist())
        is_unread = pl.Series(predictions.unreadable)
        return [classes.gather(pl.Series(predictions.codes).set(is_unread, None))]


def _with_labels(cells: pl.Series, labels: pl.Series, where: pl.Series) -> pl.Series:
    """Return a column with some `labels` in it, in its own type if they fit that."""
    if isinstance(cells.dtype, pl.List):
        labels = as_text(labels).reshape((-1, 1)).arr.to_list().list.drop_nulls()
        return labels.zip_with(where, cells.cast(labels.dtype))
    if not (cells.dtype == pl.Boolean or cells.dtype.is_integer() or not cells.count()):
        labels = as_text(labels)
    own = as_text(cells) if labels.dtype == pl.String else cells.cast(labels.dtype)
    return labels.zip_with(where, own)
