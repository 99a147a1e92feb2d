"""The scikit-learn transformer from raw columns to numbers."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels
from nearkin._core.record import hand_over, keeping_record, mark_blank
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Data, LabelArray
from nearkin._core.validation import check_choice
from nearkin._core.wording import quoted
from nearkin._embedding.names import IMAGE_MODEL
from nearkin._encoding import blocks, needed, notes, showing
from nearkin._encoding.columns.base import Column
from nearkin._encoding.columns.number import NumberColumn, gap_codes
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.gaps import labeled_rows, worth_marking
from nearkin._encoding.guesses import names_repeated_things
from nearkin._encoding.kinds import KINDS, column_options
from nearkin._encoding.parse import ColumnReader, Conventions, TableContext
from nearkin._encoding.weights import Weights
from nearkin._io.frames import as_frame, spread_vectors
from nearkin._io.limits import MAX_CELLS
from nearkin._io.names import (
    find_column,
    has_nameless_first,
    natural_order,
)
from nearkin._io.numbers import table_decimal

#: A row is blank if it has under this share of the usual number of measurements. The
#: share is not zero, because a row that was never measured often still has a number
#: for its year or its batch.
_BLANK_SHARE = 1 / 4


def _guess_kind(cells: ColumnReader, annotations: Collection[str]) -> str:
    dtype = cells.series.dtype
    if cells.name in annotations or cells.name.startswith("__index_level_"):
        names_rows = not dtype.is_float() and cells.text.is_unique().all()
        return "identifier" if names_rows else "annotation"
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return "nested"
    return next(filter(None, (k.column.recognize(cells) for k in KINDS.values())))


def _warned(encoded: Encoded) -> Array:
    """Return the numbers, with the warnings issued as Python's own."""
    for message in encoded.warnings:
        warnings.warn(message, UserWarning, stacklevel=3)
    return hand_over(encoded.X)


def _strings(value: Any) -> list[str]:
    return [str(item) for item in ([value] if np.isscalar(value) else value)]


@keeping_record
class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a raw data frame into numbers, and say how.

    Numbers and dates are read however they are written, categories become
    indicators, gaps get the column's mean, and identifiers are left out. Where a column
    has many gaps, they get an indicator too. Columns are matched by name, and come out
    in the order of their names, so their order in a file changes nothing.

    Free text, pictures and long vectors each become a block of numbers. In a table
    that has one, the encoder also scales the blocks and columns, by what the rows and
    the labels say of their use, and nearkin's classifiers keep that scaling.

    Parameters
    ----------
    numeric, categorical, dates, text : sequence of str, default=None
        Columns of each kind, where the guess is wrong.
    options : sequence of str, default=None
        Columns whose cells list several options, as in ``email;phone``.
    images : sequence of str, default=None
        Columns of paths to pictures.
    ignore : sequence of str, default=None
        Columns to leave out.
    missing : sequence of str, default=None
        What marks a gap, besides an empty cell. None means the usual markers such as
        ``?``, ``NA`` and ``#N/A``, codes such as -999 far from a column's values, and
        placeholders in free text, such as ``[No abstract available]``.
    decimal : {".", ","}, default=None
        The decimal mark. None works it out, and refuses a number that stays ambiguous.
    date_order : {"day-first", "month-first"}, default=None
        How to read 01/02/2024. None works it out, and refuses a column that stays
        ambiguous.
    match_case : bool, default=False
        Whether categories that differ only in letter case are always different. They
        are anyway where each spelling is common, as with ``AA`` and ``aa``.
    embed : bool, default=False
        Whether free text is also read by its meaning, with a pretrained model. This
        needs the extra ``embed``.
    text_model : str or path-like, default=None
        That model, by its name on the Hugging Face Hub or its folder. It implies
        `embed`. None chooses one for each column, by the language of its texts.
    image_model : str or path-like, default=None
        The same for pictures. None is ``facebook/dinov2-small``; "pixels" needs no
        model and no extra.

    Attributes
    ----------
    kinds_ : dict of str to str
        What each column was taken for. "number", "date", "category", "options", "text"
        and "image" are used; "identifier", "constant", "sparse", "nested", "unread",
        "annotation" and "ignored" are not.
    notes_ : tuple of str
        What was guessed, each with the option that overrides it.
    target_name_ : str or None
        The name of `y`, if it had one. The command line names its output after it.
    tag_form_ : dict or None
        How the table wrote its tags, if a :class:`~nearkin.Labelling` found any.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> import polars as pl
    >>> from nearkin.tables import TableEncoder
    >>> frame = pl.DataFrame({
    ...     "sample id": ["007", "008", "009", "010", "011"],
    ...     "mass": ["1,5", "2,5", "?", "3,0", "5,0"],
    ...     "site": ["north", "North ", "south", "north", "south"],
    ... })
    >>> encoder = TableEncoder().fit(frame)
    >>> encoder.kinds_
    {'sample id': 'identifier', 'mass': 'number', 'site': 'category'}
    >>> encoder.transform(frame[:3])
    array([[1.5, 1. ],
           [2.5, 1. ],
           [3. , 0. ]])
    """

    _weights: Weights | None
    tag_form_: dict[str, Any] | None

    def __init__(
        self,
        *,
        numeric: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        dates: Sequence[str] | None = None,
        text: Sequence[str] | None = None,
        options: Sequence[str] | None = None,
        images: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        match_case: bool = False,
        embed: bool = False,
        text_model: str | os.PathLike[str] | None = None,
        image_model: str | os.PathLike[str] | None = None,
    ) -> None:
        self.numeric = numeric
        self.categorical = categorical
        self.dates = dates
        self.text = text
        self.options = options
        self.images = images
        self.ignore = ignore
        self.missing = missing
        self.decimal = decimal
        self.date_order = date_order
        self.match_case = match_case
        self.embed = embed
        self.text_model = text_model
        self.image_model = image_model

    def fit(self, X: Data, y: Data = None) -> Self:
        """Work out what each column holds.

        Parameters
        ----------
        X : data frame or array-like of shape (n_rows, n_columns)
            Cells of any type.
        y : array-like of shape (n_rows,), default=None
            The labels, which weigh the blocks. Its name is kept, and gaps that follow
            its own get no indicator.

        Returns
        -------
        self
        """
        _warned(self.fit_encode(X, y))
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Array:
        """Fit, and return the numbers for the same rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_rows, n_columns)
            Cells of any type.
        y : array-like of shape (n_rows,), default=None
            As for `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_features_out)
            Finite numbers.
        """
        return _warned(self.fit_encode(X, y))

    def transform(self, X: Data) -> Array:
        """Return the numbers for any rows that have the columns in use.

        Warns about unseen categories, cells that cannot be read, and columns that
        seem to be in other units than they were in `fit`.

        Parameters
        ----------
        X : data frame or array-like of shape (n_rows, n_columns)
            A frame's columns may come in any order, and others are passed over.

        Returns
        -------
        ndarray of shape (n_rows, n_features_out)
            Finite numbers.
        """
        return _warned(self.encode(X, allow_empty=True))

    def get_feature_names_out(self, input_features: Data = None) -> LabelArray:
        """Return the names of the output columns, such as ``site=north``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Not used; the names come from `fit`.

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self)
        names = [name for column in self._columns for name in column.feature_names]
        return np.array(names, dtype=object)

    def pictures(self, X: Data, *, folder: Path | None = None) -> list[Path | None]:
        """Return the file of each row's picture, or None.

        Parameters
        ----------
        X : data frame
            Of several columns of pictures, the first is taken.
        folder : pathlib.Path, default=None
            As for `encode`.
        """
        check_is_fitted(self)
        return showing.row_pictures(as_frame(X)[0], self.kinds_, folder)

    def class_words(self, X: Data, y: Data) -> dict[Any, list[str]]:
        """Return the words that set each class apart; nothing without free text.

        Parameters
        ----------
        X : data frame
            The rows.
        y : array-like of shape (n_rows,)
            Each row's class, given or predicted. Unlabelled rows are left out.
        """
        check_is_fitted(self)
        return showing.class_words(as_frame(X)[0], self.kinds_, as_labels(y))

    def repeated_identifiers(self, X: Data) -> list[str]:
        """Return the columns, such as ``patient_id``, that tie several rows together.

        Rows that share such a value should be held out together.

        Parameters
        ----------
        X : data frame
            The rows.
        """
        check_is_fitted(self)
        return [
            cells.name
            for cells in as_frame(X)[0]
            if names_repeated_things(cells.name, cells, self.kinds_.get(cells.name, ""))
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _conventions(self, usual_decimal: str | None) -> Conventions:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, "day-first", "month-first"))
        missing = None if self.missing is None else _strings(self.missing)
        return Conventions(
            self.decimal, usual_decimal, self.date_order, missing, self.match_case
        )

    def _given_kinds(self, names: list[str]) -> dict[str, str]:
        given: dict[str, str] = {}
        for option in (kinds := column_options()):
            value = getattr(self, option)
            for wanted in _strings(() if value is None else value):
                name = find_column(wanted, names)
                if given.setdefault(name, option) != option:
                    raise InputError(
                        f"Column {quoted(name)} is in both `{given[name]}` and "
                        f"`{option}`."
                    )
        return {name: kinds[option] for name, option in given.items()}

    def _models(self) -> tuple[str | None, str | None]:
        """Return the models that were asked for, for text and for pictures."""
        check_choice("embed", self.embed, (True, False))
        text = self.text_model
        image = self.image_model or (IMAGE_MODEL if self.images else None)
        return str(text) if text else None, str(image) if image else None

    def fit_encode(
        self,
        X: Data,
        y: Data = None,
        *,
        annotations: Collection[str] = (),
        folder: Path | None = None,
        progress: TaskProgress = no_progress,
    ) -> Encoded:
        """Fit as `fit` does, and return what `encode` would for the same rows.

        The columns in `annotations` are left out, unless they are given a kind.
        `folder` and `progress` are as for `encode`.
        """
        frame, named = as_frame(X)
        if frame.is_empty():
            rows, columns = np.shape(X)
            raise InputError(
                f"Found {rows} sample(s) and {columns} feature(s) (shape=({rows}, "
                f"{columns})) while a minimum of 1 is required."
            )
        self.n_features_in_ = frame.width
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        name = getattr(y, "name", None)
        self.target_name_ = name if isinstance(name, str) and name else None
        self.tag_form_ = None

        given = self._given_kinds(frame.columns)
        ignored = [name for name, kind in given.items() if kind == "ignored"]
        whole = pl.DataFrame([c for c in frame if c.name not in ignored])
        frame = spread_vectors(whole)
        self._usual_decimal = self.decimal or table_decimal(frame)
        conventions = self._conventions(self._usual_decimal)
        messages: list[str] = []
        text_model, image_model = self._models()
        context = TableContext(
            labeled=labeled_rows(y, frame.height),
            has_nameless_first=has_nameless_first(frame.columns),
            embed=bool(self.embed or text_model),
            text_model=text_model,
            image_model=image_model,
            folder=folder,
            progress=progress,
        )
        cells = {c.name: ColumnReader(c, conventions, messages, context) for c in frame}
        self.kinds_ = {
            name: given.get(name) or _guess_kind(cells[name], annotations)
            for name in cells
        }
        self.kinds_ |= dict.fromkeys(ignored, "ignored")

        numbers = [
            cells[n]
            for n in sorted(cells, key=natural_order)
            if self.kinds_[n] == "number"
        ]
        number_gaps = {
            c.name: ~np.isfinite(c.numbers.values)
            | np.isin(c.numbers.values, gap_codes(c))
            for c in numbers
        }
        context.marked_gaps.update(worth_marking(number_gaps, context.labeled))
        self._columns = self._fit_columns(cells)
        learned = {column.name for column in self._columns}
        unused = [n for c in cells.values() if c.name not in learned for n in c.notes]
        if not self._columns:
            raise InputError(
                f"No column is left to learn from in {frame.height} sample(s). "
                + " ".join([*notes.kind_notes(self.kinds_, KINDS), *unused])
            )
        if context.embed and "text" not in self.kinds_.values():
            messages.append(
                "No column holds free text, so none is embedded. Name one with `text`."
            )
        used = [cells[column.name] for column in self._columns]
        values = np.hstack(self._blocks(used))
        gaps = np.isnan(values)
        n_known = np.maximum(len(values) - gaps.sum(axis=0), 1)
        self._means = values.sum(axis=0, where=~gaps) / n_known
        vectors = set(whole.columns) - set(frame.columns)
        self._weights = blocks.unfitted_weights(self._columns, vectors)
        self._usual_measured = float(self._n_measured(values).mean())
        encoded = self.reweigh(self._filled(values, used), y, progress=progress)
        self.notes_ = (
            *notes.kind_notes(self.kinds_, KINDS),
            *notes.decimal_notes(numbers),
            *(note for column in used for note in column.notes),
            *unused,
            *notes.words_only_notes(self._columns),
            *notes.gap_notes(encoded),
        )
        return encoded

    def reweigh(
        self,
        encoded: Encoded,
        y: Data,
        *,
        descriptions: Mapping[Any, str] | None = None,
        progress: TaskProgress = no_progress,
    ) -> Encoded:
        """Weigh the blocks for other labels, which is far quicker than a new fit.

        Parameters
        ----------
        encoded : Encoded
            What `fit_encode` returned.
        y : array-like of shape (n_rows,)
            The labels of its rows.
        descriptions : mapping of label to str, default=None
            What belongs in some classes, to compare free text with besides their names.
        progress : callable
            As for `encode`.

        Returns
        -------
        Encoded
            The rows with the new weights; `encoded` itself if there is no block.
        """
        if self._weights is None:
            return encoded
        self._weights = blocks.learned(
            self._weights, self._columns, encoded.plain, y, descriptions or {}, progress
        )
        self._usual_measured = float((~encoded.gaps @ self._weights.shares).mean())
        return self._weighted(encoded)

    def _weighted(self, encoded: Encoded) -> Encoded:
        """Scale the rows. One is blank if it lacks what has most of the weight."""
        if (weights := self._weights) is None:
            return encoded
        blank = ~encoded.gaps @ weights.shares < _BLANK_SHARE * self._usual_measured
        X = mark_blank(encoded.plain * weights.scales, blank, weights)
        return replace(encoded, X=X, blank=blank)

    def _fit_columns(self, cells: dict[str, ColumnReader]) -> tuple[Column, ...]:
        table_kinds = KINDS.keys() & self.kinds_.values()
        columns = []
        for name in sorted(cells, key=natural_order):
            if kind := KINDS.get(self.kinds_[name]):
                column = kind.column.fit(cells[name], table_kinds)
                if column is None:
                    self.kinds_[name] = kind.otherwise
                elif column.feature_names:
                    columns.append(column)
        return tuple(columns)

    def encode(
        self,
        X: Data,
        *,
        without: Sequence[str] = (),
        allow_empty: bool = False,
        folder: Path | None = None,
        progress: TaskProgress = no_progress,
    ) -> Encoded:
        """Return the numbers of `transform`, with what was noticed on the way.

        Parameters
        ----------
        X : data frame or array-like of shape (n_rows, n_columns)
            As for `transform`.
        without : sequence of str, default=()
            Columns to go on without. They may be absent, and count as gaps.
        allow_empty : bool, default=False
            Whether a column may be empty in all of ten or more rows, as it may be in a
            part of a table. Otherwise that is an error, as an absent column is.
        folder : pathlib.Path, default=None
            Where the relative paths of pictures start. None is the working directory.
        progress : callable
            Gets the title of a long task, its steps done and their total.

        Returns
        -------
        Encoded
            Holds the warnings too, in place of issuing them.
        """
        check_is_fitted(self)
        frame, named = as_frame(X)
        if not named:
            if frame.width != self.n_features_in_:
                raise InputError(
                    f"X has {frame.width} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input."
                )
            frame.columns = list(getattr(self, "feature_names_in_", frame.columns))
        frame = spread_vectors(frame)
        wanted = [column.name for column in self._columns]
        omitted = needed.left_out(_strings(without), self.kinds_)
        found = needed.needed_cells(
            frame, wanted, omitted, {*self.kinds_, self.target_name_}
        )
        conventions = self._conventions(table_decimal(frame) or self._usual_decimal)
        messages: list[str] = []
        context = TableContext(folder=folder, progress=progress)
        cells = [ColumnReader(c, conventions, messages, context) for c in found]
        parts, empty = self._blocks(cells), []
        for column, new, part in zip(self._columns, cells, parts, strict=True):
            if column.name in omitted:
                part[:] = np.nan  # Not even that its cells are empty is known.
            elif not allow_empty and needed.is_empty(column, new, part):
                empty.append(column.name)
            column.compare(new)
        needed.check_not_empty(empty)
        return self._weighted(self._filled(np.hstack(parts), cells))

    def _blocks(self, cells: list[ColumnReader]) -> list[Array]:
        n_rows, n_features = len(cells[0].series), len(self.get_feature_names_out())
        if n_rows * n_features > 2 * MAX_CELLS:
            raise InputError(
                f"As numbers, the table would have {n_rows * n_features:,} cells, and "
                f"the limit is {2 * MAX_CELLS:,}. Leave out some columns with "
                "`ignore`, or fit on part of the rows and predict the others in parts."
            )
        pairs = zip(self._columns, cells, strict=True)
        return [column.encode(new) for column, new in pairs]

    def _n_measured(self, values: Array) -> Array:
        """Count each row's measurements; in a table with none, whatever the row has."""
        has_measurements = any(column.is_measurement for column in self._columns)
        counts, start = np.zeros(len(values)), 0
        for column in self._columns:
            stop = start + len(column.feature_names)
            if column.is_measurement or not has_measurements:
                counts += column.n_known(values[:, start:stop])
            start = stop
        return counts

    def _filled(self, values: Array, cells: list[ColumnReader]) -> Encoded:
        """Fill the gaps of `values` in place, and record where they were."""
        gaps = np.isnan(values)
        blank = self._n_measured(values) < _BLANK_SHARE * self._usual_measured
        np.copyto(values, self._means, where=gaps)
        X = mark_blank(values, blank)
        messages = tuple(cells[0].warnings)
        broken = tuple(row for column in cells for row in column.broken)
        encoded = Encoded(X, gaps, blank, messages, self._columns, values, broken)
        if np.isnan(self._means).any() and gaps.any():
            raise InputError(
                f"Column {quoted(encoded.sources[gaps.any(axis=0)][0])} has gaps, and "
                "the model was saved without a TableEncoder that could fill them."
            )
        return encoded


class NumberReader(TableEncoder):
    """Stands in for the encoder of a model that was fitted on plain numbers."""

    def expecting(self, names: Sequence[str]) -> Self:
        """Read these columns as numbers, in this order, and refuse gaps."""
        self.kinds_, self.target_name_ = dict.fromkeys(names, "number"), None
        self._columns = tuple(NumberColumn(n, np.full(5, np.nan), None) for n in names)
        self._means, self._usual_decimal = np.full(len(names), np.nan), None
        self._usual_measured, self._weights = float(len(names)), None
        self.tag_form_ = None
        return self
