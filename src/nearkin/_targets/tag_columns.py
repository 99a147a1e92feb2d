"""Tags that have a column each, of ones and zeros or of ticks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import listed, quoted
from nearkin._io.cells import as_text, tidy, unnamed, value_keys
from nearkin._io.names import match_names, unique_names
from nearkin._targets.predictions import Predictions
from nearkin._targets.tag_sets import NO_TAG, UNKNOWN_MARK, TagSet
from nearkin._targets.tags import Tags

_YES = (
    "1",
    "true",
    "yes",
    "y",
    "x",
    "checked",
    *"\u2713\u2714\u2611\u2612\u2705\u00d7",
)
_NO = ("0", "false", "no", "n", "unchecked", "-", "\u2610")
#: Besides 1 and 0, a cell may say that it is unknown, or be empty.
_UNKNOWN, _EMPTY = -1, -2


def _read_cells(cells: pl.Series) -> Index:
    """Return what each cell of one tag's column says."""
    keys = value_keys(tidy(cells, ()).str.replace_all("\ufe0f", ""), match_case=False)
    keys = as_text(keys.cast(pl.Float64, strict=False)).fill_null(keys)
    # A form's export repeats the option's name where it was ticked.
    [own] = value_keys(tidy(pl.Series([cells.name]), ()), match_case=False)
    meanings = {own: 1, "-1": _UNKNOWN, "?": _UNKNOWN}
    meanings |= dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)
    found = keys.replace_strict(meanings, default=None, return_dtype=pl.Int8)
    if len(strays := (found.is_null() & tidy(cells).is_not_null()).arg_true()):
        raise InputError(
            "With several columns as the `target`, each is a tag and holds 1 and 0, or "
            f"ticks. But {quoted(cells.name)} has {quoted(as_text(cells)[strays[0]])}."
        )
    return found.fill_null(_EMPTY).to_numpy()


def _are_ticks(cells: Index) -> bool:
    """Return whether most rows that have a tag leave the other cells empty."""
    tagged = cells[(cells == 1).any(axis=1)]
    return 2 * (tagged == 0).any(axis=1).sum() <= len(tagged)


def _read_columns(columns: Iterable[pl.Series]) -> Index:
    return np.column_stack([_read_cells(column) for column in columns])


def _without_empty(cells: Index) -> Index:
    """Return 1, 0 or -1 for each row and tag. Beside a tick, an empty cell is a 0."""
    is_marked = (cells >= 0).any(axis=1, keepdims=True) & _are_ticks(cells)
    return np.where(is_marked & (cells == _EMPTY), 0, cells.clip(_UNKNOWN))


def _marks(columns: Sequence[pl.Series], cells: Index) -> tuple[Any, Any]:
    """Return the values with which columns that read as `cells` say yes and no."""
    filled = [unnamed(column) for column in columns if column.count()]
    if filled and all(column.dtype == pl.Boolean for column in filled):
        return True, False
    if all(column.dtype.is_numeric() for column in filled):
        return 1, 0
    text = pl.concat([as_text(column) for column in columns])
    yes, no = (text.filter(cells.T.ravel() == value).mode().min() for value in (1, 0))
    if yes is None or match_names([str(yes)], [column.name for column in columns]):
        yes = "x"
    return yes, None if _are_ticks(cells) else no


@dataclass(frozen=True)
class TagColumns(Tags):
    """The `Target` of a column for each of `own`. Saved work has one column, `name`."""

    #: The columns' names, which may have spaces around those of their tags.
    columns: tuple[str, ...] = ()
    #: What a cell holds if its row has the tag, and if it has not.
    yes: Any = 1
    no: Any = 0
    #: Whether a row of zeros is one that nobody has looked at. In a list of rows to
    #: answer, it never is.
    zeros_are_gaps: bool = False

    @classmethod
    def of_columns(
        cls, cells: pl.DataFrame, names: Sequence[str], unlabeled: Sequence[str] | None
    ) -> Self:
        """Return the target for some columns of a table."""
        columns = [cells[name] for name in names]
        read = _read_columns(columns)
        said, marks = _without_empty(read), _marks(columns, read)
        is_zero = (said == 0).all(axis=1)
        if unlabeled is None and said.min() >= 0 and 2 * is_zero.sum() > len(said):
            raise InputError(
                f"Most rows have none of the tags {listed(names)}, and no row is "
                "empty. Set `unlabeled` to 0 if those rows are unlabelled, or to '' if "
                "no tag applies to them."
            )
        name = unique_names([*cells.columns, "tags"])[-1]
        target = cls.of_names(name, names, *marks)
        if len(set(target.own)) < len(names):
            raise InputError(f"The columns {listed(names)} differ only in spaces.")
        return replace(target, zeros_are_gaps="0" in (unlabeled or ()))

    @classmethod
    def of_names(cls, name: str, columns: Sequence[str], yes: Any, no: Any) -> Self:
        """Return the target that `stored` gave these values for."""
        own = tuple(" ".join(column.split()) for column in columns)
        return cls(name, own=own, columns=tuple(columns), yes=yes, no=no)

    def stored(self) -> dict[str, Any]:
        return {"columns": list(self.columns), "yes": self.yes, "no": self.no}

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns

    @property
    def fixed_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.own if name.lower() != NO_TAG)

    @property
    def notes(self) -> list[str]:
        empty = "absent" if self.no is None else "unknown"
        return [
            f"The columns {listed(self.own)} are a tag each. In a row with any mark, "
            f"an empty cell is {empty}. A 0 always says that a tag does not apply."
        ]

    @property
    def instruction(self) -> str:
        return (
            f"tags as a 1 in the columns {listed(self.own)}, or a 0 in each if no tag "
            "applies"
        )

    def choices(self, names: Sequence[str]) -> dict[str, Sequence[Any]]:
        return dict.fromkeys(self.columns, (1, 0))

    def _joined(self, columns: Mapping[str, pl.Series]) -> pl.Series:
        """Return the labels that a column for each of some tags gives."""
        read = _read_columns(cells.alias(name) for name, cells in columns.items())
        lines, places = np.unique(_without_empty(read), axis=0, return_inverse=True)
        names, labels = np.array(list(columns), dtype=object), list[str | None]()
        for line in lines:
            unknown = {*self.own} - {*names[line >= 0]}
            tags = TagSet.of([*names[line == 1], *(n + UNKNOWN_MARK for n in unknown)])
            labels.append(tags.text if line.max() >= 0 else None)
        return pl.Series(labels, dtype=pl.String).gather(places.ravel())

    def _groups(self, names: Sequence[str]) -> dict[str, dict[str, str]]:
        """Return the columns, by their tags, that each gathered column stands for."""
        groups = {self.name: match_names(self.own, names)}
        # Of the tags "a" and "a_2", the column "predicted_a_2" is the second's.
        tags = "|".join(map(re.escape, sorted(self.own, key=len, reverse=True)))
        for name in names:
            if found := re.fullmatch(rf"predicted_({tags})(_\d+)?", name):
                gathered = f"predicted_{self.name}{found[2] or ''}"
                groups.setdefault(gathered, {})[found[1]] = name
        return groups

    def gathered(self, cells: pl.DataFrame) -> pl.DataFrame:
        groups, columns = self._groups(cells.columns), dict[str, pl.Series]()
        homes = {own: name for name, group in groups.items() for own in group.values()}
        for column in cells:
            if (name := homes.get(column.name)) is None:
                columns[column.name] = column
            elif name not in columns:
                labels = self._joined({t: cells[c] for t, c in groups[name].items()})
                if name == self.name and self.zeros_are_gaps and "row" not in cells:
                    labels = labels.replace(NO_TAG, None)
                elif name != self.name and self.no is None and "confidence" in cells:
                    # A prediction of no tag is a row without a tick.
                    is_predicted = tidy(cells["confidence"]).is_not_null()
                    labels = labels.set(labels.is_null() & is_predicted, NO_TAG)
                columns[name] = labels
        return pl.DataFrame(columns)

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[str]]:
        text = self.plain(cells)
        distinct = text.drop_nulls().unique().to_list()
        labels = dict(zip(distinct, self.spelled(distinct, ()), strict=True))
        return text.replace(labels), []

    def spelled(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        # A tag may have any name that a column can, such as "NA".
        loose = Tags(self.name, unlabeled=["?"], own=self.own)
        labels = loose.spelled(typed, self.own)
        names = {n for label in filter(None, labels) for n in self.names_in(label)}
        if strangers := sorted(names.difference(self.own)):
            raise InputError(
                f"The tags are the columns {listed(self.own)}. To use "
                f"{listed(strangers)}, add its column to the table and to `target`."
            )
        return labels

    def slips(self, labels: pl.Series) -> dict[str, str]:
        return {}

    def written(self, labels: pl.Series, dtype: pl.DataType | None = None) -> pl.Series:
        return labels

    def _spread(self, labels: pl.Series, *, no: Any) -> list[pl.Series]:
        """Return a column for each tag; an unknown cell is empty."""
        distinct = labels.unique()
        said = self.memberships(distinct.to_list(), self.own)
        for place, name in enumerate(self.own):
            if name.lower() == NO_TAG:  # This column is ticked where no other is.
                said[:, place] = np.where(said.any(axis=1), said[:, place], 1)
        places = labels.replace_strict(distinct, range(len(distinct))).to_numpy()
        values = pl.Series([no, self.yes, None])
        return [values.gather(line[places]) for line in said.T.astype(np.intp)]

    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, where: pl.Series
    ) -> list[pl.Series]:
        spread, columns = self._spread(labels, no=self.no), []
        if self.no is None:
            # Beside ticks, an empty cell is not unknown, and an empty row is no answer.
            is_unclear = labels.str.contains(UNKNOWN_MARK, literal=True) | (
                labels == NO_TAG
            )
            spread = [
                marks.fill_null("?").zip_with(is_unclear.fill_null(False), ticks)
                for marks, ticks in zip(
                    self._spread(labels, no="0"), spread, strict=True
                )
            ]
        for name, new in zip(self.columns, spread, strict=True):
            own = unnamed(cells[name])
            own = as_text(own) if new.dtype == pl.String else own.cast(new.dtype)
            columns.append(new.zip_with(where, own).alias(name))
        return columns

    def predicted(self, predictions: Predictions) -> list[pl.Series]:
        columns = self._spread(predictions.texts, no=self.no)
        return [
            c.alias(f"predicted_{n}") for c, n in zip(columns, self.own, strict=True)
        ]
