"""The scikit-learn transformer from raw columns to numbers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin._core.blank import mark_blank
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Data, LabelArray, Mask
from nearkin._core.validation import check_choice
from nearkin._core.wording import count, listed, quoted
from nearkin.tables._columns import Column, NumberColumn
from nearkin.tables._fitting import fit_category, fit_date, fit_number, fit_text
from nearkin.tables._frames import as_frame, spread_vectors
from nearkin.tables._kinds import LEFT_OUT, guess_kind
from nearkin.tables._limits import MAX_CELLS
from nearkin.tables._names import find_column, match_names, natural_order
from nearkin.tables._numbers import table_decimal
from nearkin.tables._parse import Cells, Conventions

_FITTERS: dict[str, Callable[[Cells, list[str]], Column]] = {
    "number": fit_number,
    "date": fit_date,
    "category": fit_category,
}
_GUESSED = ("identifier", "sparse")
_OVERRIDES = {
    "numeric": "number",
    "categorical": "category",
    "dates": "date",
    "text": "text",
    "ignore": "ignored",
}


def _strings(value: Any) -> list[str]:
    return [str(item) for item in ([value] if np.isscalar(value) else value)]


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a raw data frame into numbers, and say how.

    Numbers and dates are read however they are written, categories become
    indicators, free text becomes a few components, gaps get the column's mean, and
    identifiers are left out. The labels play no part. Columns are matched by name, and
    come out in the order of their names, so their order in a file changes nothing.

    Parameters
    ----------
    numeric, categorical, dates, text : sequence of str, default=None
        Columns of each kind, where the guess is wrong.
    ignore : sequence of str, default=None
        Columns to leave out.
    missing : sequence of str, default=None
        What marks a gap, besides an empty cell. None means the usual markers such as
        ``?``, ``NA`` and ``#N/A``.
    decimal : {".", ","}, default=None
        The decimal mark. None works it out, and refuses a number that stays ambiguous.
    date_order : {"day-first", "month-first"}, default=None
        How to read 01/02/2024. None works it out, and refuses a column that stays
        ambiguous.
    match_case : bool, default=False
        Whether categories that differ only in letter case are different.

    Attributes
    ----------
    kinds_ : dict of str to str
        What each column was taken for. "number", "date", "category" and "text" are
        used; "identifier", "constant", "sparse", "nested" and "ignored" are not.
    notes_ : tuple of str
        What was guessed, each with the option that overrides it.
    target_name_ : str or None
        The name of `y`, if it had one. The command line names its output after it.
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

    def __init__(
        self,
        *,
        numeric: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        dates: Sequence[str] | None = None,
        text: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        match_case: bool = False,
    ) -> None:
        self.numeric = numeric
        self.categorical = categorical
        self.dates = dates
        self.text = text
        self.ignore = ignore
        self.missing = missing
        self.decimal = decimal
        self.date_order = date_order
        self.match_case = match_case

    def fit(self, X: Data, y: Data = None) -> Self:
        """Work out what each column holds.

        Parameters
        ----------
        X : data frame or array-like of shape (n_rows, n_columns)
            Cells of any type.
        y : array-like of shape (n_rows,), default=None
            Only its name is kept.

        Returns
        -------
        self
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: Data, y: Data = None) -> Array:
        """Fit, and return the numbers for the same rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_rows, n_columns)
            Cells of any type.
        y : array-like of shape (n_rows,), default=None
            Only its name is kept.

        Returns
        -------
        ndarray of shape (n_rows, n_features_out)
            Finite numbers.
        """
        return mark_blank(*self._fill(self._fit(X, y)))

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
        return mark_blank(*self._fill(self._encode(X)))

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
        for option in _OVERRIDES:
            value = getattr(self, option)
            for wanted in _strings(() if value is None else value):
                name = find_column(wanted, names)
                if given.setdefault(name, option) != option:
                    raise InputError(
                        f"Column {quoted(name)} is in both `{given[name]}` and "
                        f"`{option}`."
                    )
        return {name: _OVERRIDES[option] for name, option in given.items()}

    def _fit(self, X: Data, y: Data) -> Array:
        """Fit, and return the numbers with NaN in the gaps."""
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

        given = self._given_kinds(frame.columns)
        ignored = [name for name, kind in given.items() if kind == "ignored"]
        frame = spread_vectors(
            pl.DataFrame([c for c in frame if c.name not in ignored])
        )
        self._usual_decimal = self.decimal or table_decimal(frame)
        conventions = self._conventions(self._usual_decimal)
        cells = {series.name: Cells(series, conventions) for series in frame}
        self.kinds_ = {
            name: given.get(name) or guess_kind(cells[name]) for name in cells
        }
        self.kinds_ |= dict.fromkeys(ignored, "ignored")

        notes: list[str] = []
        self._columns = self._fit_columns(cells, notes)
        if not self._columns:
            raise InputError(
                f"No column is left to learn from in {frame.height} sample(s). "
                f"{' '.join(self._describe_kinds())}"
            )
        values = self._stack([cells[column.name] for column in self._columns])
        gaps = np.isnan(values)
        n_known = np.maximum(len(values) - gaps.sum(axis=0), 1)
        self._means = values.sum(axis=0, where=~gaps) / n_known
        self._usual_measured = float(self._n_measured(gaps).mean())

        numbers = [
            cells[c.name].numbers for c in self._columns if isinstance(c, NumberColumn)
        ]
        marks = {column.decimal or self._usual_decimal for column in numbers}
        if self.decimal is None and "," in marks:
            notes.insert(0, "Numbers have decimal commas (`decimal`).")
        if gaps.any():
            sources = dict.fromkeys(self._sources()[gaps.any(axis=0)])
            notes.append(
                f"Filled gaps in {count(int(gaps.any(axis=1).sum()), 'row')} with the "
                f"column's mean: {listed(sources)} (`missing`)."
            )
        self.notes_ = (*self._describe_kinds(), *notes)
        return values

    def _fit_columns(
        self, cells: dict[str, Cells], notes: list[str]
    ) -> tuple[Column, ...]:
        # A component counts as much as a measurement, so they must not crowd those.
        n_topics = 4 if _FITTERS.keys() & self.kinds_.values() else 64
        columns: list[Column] = []
        for name in sorted(cells, key=natural_order):
            kind = self.kinds_[name]
            if kind in _FITTERS:
                columns.append(_FITTERS[kind](cells[name], notes))
            elif kind == "text":
                if column := fit_text(cells[name], n_topics):
                    columns.append(column)
                else:
                    self.kinds_[name] = "identifier"
        return tuple(column for column in columns if column.feature_names)

    def _describe_kinds(self) -> list[str]:
        names = defaultdict(list)
        for name, kind in self.kinds_.items():
            names[kind].append(name)
        used = {"number": "Numbers", "category": "Categories", "date": "Dates"}
        return [
            f"{title}: {listed(names[kind])}."
            for kind, title in (used | {"text": "Free text"}).items()
            if names[kind]
        ] + [
            f"Left out as {reason}: {listed(names[kind])}"
            + (" (`numeric`, `categorical`)." if kind in _GUESSED else ".")
            for kind, reason in LEFT_OUT.items()
            if names[kind]
        ]

    def _encode(self, X: Data) -> Array:
        """Return the numbers with NaN in the gaps."""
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
        found = match_names(wanted, frame.columns)
        if absent := [name for name in wanted if name not in found]:
            known = {*self.kinds_, self.target_name_}
            spare = [name for name in frame.columns if name not in known]
            raise InputError(
                f"The model needs {count(len(absent), 'column')} that the table lacks: "
                f"{listed(absent)}."
                + (f" Its other columns are {listed(spare)}." if spare else "")
            )
        conventions = self._conventions(table_decimal(frame) or self._usual_decimal)
        cells = [Cells(frame[found[name]], conventions) for name in wanted]
        values = self._stack(cells)
        for column, new in zip(self._columns, cells, strict=True):
            if isinstance(column, NumberColumn):
                column.check_units(new)
        return values

    def _stack(self, cells: list[Cells]) -> Array:
        n_rows, n_features = len(cells[0].series), len(self._sources())
        if n_rows * n_features > 2 * MAX_CELLS:
            raise InputError(
                f"As numbers, the table would have {n_rows * n_features:,} cells, and "
                f"the limit is {2 * MAX_CELLS:,}. Leave out some categories with "
                "`ignore`."
            )
        pairs = zip(self._columns, cells, strict=True)
        return np.hstack([column.encode(new) for column, new in pairs])

    def _n_measured(self, gaps: Mask) -> Array:
        """Count each row's numbers; without number columns, count whatever it has."""
        numbers = [
            isinstance(c, NumberColumn) for c in self._columns for _ in c.feature_names
        ]
        return (~gaps).sum(axis=1, where=numbers if any(numbers) else True, dtype=float)

    def _fill(self, values: Array) -> tuple[Array, Mask]:
        """Fill the gaps in place; also return the rows with hardly a measurement."""
        gaps = np.isnan(values)
        # Not zero: a row that was never measured often has its year or its batch.
        blank = self._n_measured(gaps) < self._usual_measured / 4
        if np.isnan(self._means).any() and gaps.any():
            raise InputError(
                f"Column {quoted(self._sources()[gaps.any(axis=0)][0])} has gaps, and "
                "the model was saved without a TableEncoder that could fill them."
            )
        np.copyto(values, self._means, where=gaps)
        return values, blank

    @classmethod
    def _of_numbers(cls, names: list[str]) -> Self:
        """Return an encoder that reads these columns as numbers, in this order."""
        encoder = cls(numeric=names)
        encoder.kinds_, encoder.target_name_ = dict.fromkeys(names, "number"), None
        encoder._columns = tuple(
            NumberColumn(n, np.full(5, np.nan), None) for n in names
        )
        encoder._means, encoder._usual_decimal = np.full(len(names), np.nan), None
        encoder._usual_measured = float(len(names))
        return encoder

    def _sources(self) -> LabelArray:
        """Return the name of the input column behind each output column."""
        names = [column.name for column in self._columns for _ in column.feature_names]
        return np.array(names, dtype=object)
