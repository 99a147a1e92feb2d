"""A column in which each row has any number of tags."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data, Index
from nearkin._core.wording import count, listed, quoted
from nearkin._fewlabel.tagger import FewLabelTagger
from nearkin._io.cells import as_text, tidy, unnamed
from nearkin._io.labels import cased_classes, label_keys, likely_typos
from nearkin._targets.classes import Classes
from nearkin._targets.predictions import Predictions
from nearkin._targets.tag_forms import TagForm, find_form, known_halves
from nearkin._targets.tag_sets import NO_TAG, UNKNOWN_MARK, TagSet, tag_set

#: The model has a probability for each row and tag, so their number is limited.
MAX_TAGS = 1000
_EMPTY_LIST = "[]"
#: A column is judged by so many of its different cells.
_CELLS_TRIED = 20_000


def _texts(cells: pl.Series) -> pl.Series:
    """Return cells as text with no spaces around it, and lists as JSON."""
    cells = unnamed(cells)
    if isinstance(cells.dtype, pl.List | pl.Array):
        cells = pl.Series([*map(_text_of, cells.to_list())], dtype=pl.String)
    text = as_text(cells).str.strip_chars().replace("", None)
    return text.str.replace(r"^(\[\s*\]|set\(\)|\(\))$", _EMPTY_LIST)


def _text_of(value: Any) -> str | None:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray | pl.Series):
        items = [
            item.item() if isinstance(item, np.generic) else item for item in value
        ]
        return json.dumps(items, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def form_of(cells: pl.Series) -> tuple[TagForm, bool]:
    """Return how a column joins tags, and whether it shows that it holds any."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return TagForm(), False
    distinct = tidy(_texts(unnamed(cells).drop_nulls().unique())).drop_nulls().unique()
    return find_form(
        distinct.sort().head(_CELLS_TRIED).to_list(),
        is_text=not cells.dtype.is_nested(),
    )


@dataclass(frozen=True)
class Tags:
    """The `Target` of a column of tags. Its labels are texts of a `TagSet`.

    Attributes
    ----------
    unlabeled, match_case
        As for :meth:`nearkin.tables.Table.split`.
    own : tuple of str
        The tags in the table's own cells. They may contain any sign.
    cased : tuple of str
        As for `Classes`.
    empty_is_label : bool
        Whether an empty list says that no tag applies, and not that a row is unread.
    """

    name: str
    form: TagForm = field(default_factory=TagForm)
    unlabeled: Sequence[str] | None = None
    match_case: bool = False
    own: tuple[str, ...] = ()
    cased: tuple[str, ...] = ()
    empty_is_label: bool = True

    noun = "tag"

    @classmethod
    def of(cls, column: Classes, cells: pl.Series, form: TagForm) -> Self:
        """Return the target that reads the `cells` of a `column` as tags."""
        text, marks = _texts(cells), column.unlabeled
        # Tools export an empty list for each row that nobody has looked at.
        is_label = text.has_nulls() if marks is None else _EMPTY_LIST not in marks
        sizes = Counter[str]()
        for cell, size in text.drop_nulls().value_counts(name="n").rows():
            sizes.update(dict.fromkeys(form.own_parts(cell), size))
        mentions = pl.Series(list(sizes.elements()), dtype=pl.String)
        known, cased = {name.lower() for name in sizes}, cased_classes(mentions)
        own = tuple(name for name in sorted(sizes) if not known_halves(name, known))
        return cls(column.name, form, marks, column.match_case, own, cased, is_label)

    def stored(self) -> dict[str, Any]:
        """Return what a model must keep, to write its predictions in this form."""
        return asdict(self.form)

    @property
    def column_names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def fixed_names(self) -> tuple[str, ...]:
        return ()

    @property
    def notes(self) -> list[str]:
        how = "in a list"
        if self.form.style == "joined":
            how = f"joined by {quoted(self.form.joiner.strip() or ';')}"
        return [
            f"Column {quoted(self.name)} holds several tags a row, {how}; "
            f"{quoted(NO_TAG)} says that no tag applies (`tags=False`)."
        ]

    @property
    def instruction(self) -> str:
        return (
            f"tags into column {quoted(self.name)}, with "
            f"{quoted(self.form.joiner.strip() or ';')} between them, or {NO_TAG} if "
            "no tag applies"
        )

    def need_classes(self, what: str) -> None:
        raise InputError(
            f"{what} needs one class a row, but {listed(self.column_names)} gives a "
            "row several tags."
        )

    def choices(self, names: Sequence[str]) -> dict[str, Sequence[Any]]:
        return {self.name: [*names, NO_TAG]}

    def gathered(self, cells: pl.DataFrame) -> pl.DataFrame:
        return cells

    def _sets(self, cells: Iterable[str], known: Iterable[str] = ()) -> list[TagSet]:
        names = {name.lower() for name in (*self.own, *known)}
        names |= {name + UNKNOWN_MARK for name in names}
        return [TagSet.of(self.form.parts(cell, names)) for cell in cells]

    def plain(self, cells: pl.Series) -> pl.Series:
        text = _texts(cells)
        if not self.empty_is_label:
            text = text.replace(_EMPTY_LIST, None)
        distinct = text.drop_nulls().unique().to_list()
        # A cell of separators alone says nothing.
        labels = [
            tags.text
            if any(tags) or any(map(str.isalnum, cell)) or "[" in cell
            else None
            for cell, tags in zip(distinct, self._sets(distinct), strict=True)
        ]
        return text.replace(distinct, labels) if distinct else text

    @property
    def _speller(self) -> Classes:
        return Classes(self.name, (), self.match_case, cased=self.cased)

    def _labelled(self, text: pl.Series) -> tuple[pl.Series, list[str]]:
        """Return null for the cells that mark an unlabelled row, and warnings."""
        cells, warnings = text.replace(_EMPTY_LIST, NO_TAG), list[str]()
        keys = label_keys(cells.alias(self.name), self.unlabeled, warnings)
        return text.set(keys.is_null(), None), warnings

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[str]]:
        text, warnings = self._labelled(self.plain(cells))
        sizes = dict(text.drop_nulls().value_counts(name="n").rows())
        mentions = Counter[str]()
        for label, size in sizes.items():
            mentions.update(dict.fromkeys(self.names_in(label), size))
        names = pl.Series(list(mentions.elements()), dtype=pl.String)
        spelled, merged = self._speller.parse(names)
        firsts = names.arg_unique()
        spellings = dict(zip(names[firsts], spelled[firsts], strict=True))
        labels = {label: _respelled(tag_set(label), spellings).text for label in sizes}
        warnings += [warning.replace("one class", "one tag") for warning in merged]
        return (text.replace(labels) if labels else text), warnings

    def spelled(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        cells = _texts(pl.Series([*map(_text_of, typed)], dtype=pl.String))
        names = list(known)
        distinct = cells.drop_nulls().unique(maintain_order=True)
        # What marks an unlabelled row depends on the other cells, as for classes.
        others = pl.Series([*names, None], dtype=pl.String)
        read = self._labelled(pl.concat([distinct, others]))[0]
        texts = read.head(len(distinct)).drop_nulls().to_list()
        sets = self._sets(texts, names)
        new = list(dict.fromkeys(n for tags in sets for n in sorted(tags[0] | tags[1])))
        spellings = dict(zip(new, self._speller.spelled(new, names), strict=True))
        labels = {
            text: _respelled(tags, spellings).text
            for text, tags in zip(texts, sets, strict=True)
        }
        return [labels.get(cell) for cell in cells]

    def named(self, typed: Sequence[Any], known: Sequence[str]) -> list[str | None]:
        return self._speller.named(typed, known)

    def _mentions(self, labels: pl.Series) -> pl.Series:
        """Return each tag as often as `labels` give it."""
        sizes = unnamed(labels).drop_nulls().value_counts(name="n").rows()
        tags = [t for label, size in sizes for t in [*tag_set(label).present] * size]
        return pl.Series(self.name, tags, pl.String)

    def check(self, labels: pl.Series) -> list[str]:
        if (n_tags := self._mentions(labels).n_unique()) > MAX_TAGS:
            raise InputError(
                f"Column {quoted(self.name)} has {count(n_tags, 'different tag')}, and "
                f"the limit is {MAX_TAGS:,}. Keep the tags that matter."
            )
        warning = (
            f"In column {quoted(self.name)}, an empty list is read as unlabelled, "
            "since no cell is empty. If it says that no tag applies, set `unlabeled` "
            "to ''."
        )
        is_guess = self.unlabeled is None and not self.empty_is_label
        return [warning] if is_guess and labels.has_nulls() and self._has_lists else []

    @property
    def _has_lists(self) -> bool:
        return self.form.style != "joined"

    def slips(self, labels: pl.Series) -> dict[str, str]:
        typos = likely_typos(self._mentions(labels), self.noun)
        return {
            label: typos[name]
            for label in labels.drop_nulls().unique(maintain_order=True)
            for name in tag_set(label).present & typos.keys()
        }

    def names_in(self, label: str) -> tuple[str, ...]:
        tags = tag_set(label)
        return tuple(sorted(tags.present | tags.unknown))

    def label_with(self, name: str) -> str:
        return TagSet(frozenset([name])).text

    def is_whole(self, label: str) -> bool:
        return not tag_set(label).unknown

    def renamed(self, label: str, old: str, new: str | None) -> str | None:
        return _respelled(tag_set(label), {old: new}).text

    def without_knowing(self, label: str, names: Sequence[str]) -> str:
        present, unknown = tag_set(label)
        return TagSet(present, unknown.union(names) - present).text

    def memberships(self, labels: Sequence[str | None], names: Sequence[str]) -> Index:
        places = {name: place for place, name in enumerate(names)}
        cells: Data = np.zeros((len(labels), len(names)), np.int8)
        for line, label in zip(cells, labels, strict=True):
            present, unknown = ((), names) if label is None else tag_set(label)
            line[[places[name] for name in present if name in places]] = 1
            line[[places[name] for name in unknown if name in places]] = -1
        return cells

    coded = memberships

    def typed(self, names: pl.Series, dtype: pl.DataType) -> pl.Series:
        return names

    def written(self, labels: pl.Series, dtype: pl.DataType | None = None) -> pl.Series:
        distinct = labels.drop_nulls().unique()
        is_list = self.form.style == "list"
        cells = pl.Series(
            [self._cell(tag_set(label)) for label in distinct] + [None],
            dtype=pl.List(pl.String) if is_list else pl.String,
        )
        if is_list and self.form.are_numbers:
            numbers = cells.cast(pl.List(pl.Int64), strict=False)
            cells = numbers if numbers.cast(cells.dtype).equals(cells) else cells
        places = labels.replace_strict(distinct, range(len(distinct)), default=-1)
        return cells.gather(places.cast(pl.Int64))

    def _cell(self, tags: TagSet) -> Any:
        items, separator = tags.items, self.form.joiner.strip() or ";"
        if not self._has_lists and any(separator in item for item in items):
            return json.dumps(items, ensure_ascii=False)
        return self.form.write(items)

    def filled(
        self, cells: pl.DataFrame, labels: pl.Series, where: pl.Series
    ) -> list[pl.Series]:
        if not self.empty_is_label:  # An empty list would be read as no answer.
            nothing = [NO_TAG] if self.form.style == "list" else NO_TAG
            is_empty = _texts(labels).eq_missing(_EMPTY_LIST)
            labels = labels.cast(pl.Series([nothing]).dtype)
            labels = labels.zip_with(~is_empty, pl.Series([nothing]))
        own = labels.clear(len(labels))
        if self.name in cells.columns and cells[self.name].count():
            own = unnamed(cells[self.name])
            own = own.cast(labels.dtype) if own.dtype.is_nested() else as_text(own)
        return [labels.zip_with(where, own).alias(self.name)]

    def default_model(self, seed: int) -> Any:
        return FewLabelTagger()

    def doubt(self, predictions: Predictions) -> Array:
        return 1 - predictions.confidence

    def predicted(self, predictions: Predictions) -> list[pl.Series]:
        return [self.written(predictions.texts).alias(f"predicted_{self.name}")]


def _respelled(tags: TagSet, spellings: dict[Any, Any]) -> TagSet:
    """Return a set with other names for some tags. The name None takes one out."""
    present, unknown = (
        frozenset(filter(None, (spellings.get(name, name) for name in names)))
        for names in tags
    )
    return TagSet(present, unknown - present)
