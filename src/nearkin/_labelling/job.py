"""One labelling job, which every front end calls."""

import copy
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from nearkin._advice.evaluation import Evaluation, TooFewLabelsError, cross_validate
from nearkin._advice.predictions import Predictions, fitted_rows, predict_rows
from nearkin._advice.suggestion import suggest
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Data, Index, LabelArray
from nearkin._core.validation import check_count
from nearkin._core.wording import quoted
from nearkin._fewlabel.classifier import FewLabelClassifier
from nearkin._labelling import neighbors, preparing, saved
from nearkin._labelling.destinations import check_destination, check_model_name
from nearkin._labelling.output import Output, labelled_table
from nearkin._labelling.summary import summarize
from nearkin._persistence import save
from nearkin._search.exact import without_own
from nearkin._tables.cells import tidy, unnamed, value_keys
from nearkin._tables.encoder import TableEncoder
from nearkin._tables.labels import read_labels
from nearkin._tables.names import find_column
from nearkin._tables.table import Table


def _unfitted(model: Any) -> Any:
    """Return a copy of a classifier, for which only None marks an unlabelled row."""
    if not (hasattr(model, "predict_proba") and hasattr(model, "unlabeled")):
        raise TypeError(
            f"model must be a nearkin classifier, such as PULLMS(); got {model!r}. For "
            "a fitted pipeline or a model file, use Labelling.from_model."
        )
    model = clone(model)
    model.unlabeled = None
    return model


class Labelling:
    """A table with a few labels, and everything that can be done with it.

    It does what the command line does, and prints nothing: what was guessed or looks
    wrong is in `notes` and `warnings`. The model is fitted when it is first needed.
    Rows are named by their numbers in `table`: as a spreadsheet shows them for a file,
    and from 1 for a data frame.

    Parameters
    ----------
    table : str, path-like, Table or data frame
        The rows. To set how a file is read, pass the result of
        :func:`~nearkin.tables.read_table`.
    target : str, default=None
        The column of labels, by name or by number from 1.
    model : classifier, default=None
        The nearkin classifier to fit a copy of. None is :class:`FewLabelClassifier`.
    encoder : TableEncoder, default=None
        Says how to read the columns, where a guess is wrong. A copy is fitted.
    unlabeled : sequence of str, default=None
        What marks an unlabelled row, as for :meth:`~nearkin.tables.Table.split`.
    group : str, default=None
        A column, such as the patient, whose rows `evaluate` holds out together. It is
        not learned from.
    random_state : int, default=0
        Seeds the default model, the suggestions and the folds.
    progress : callable, default=None
        Gets the title of the current task, its steps done and their total, which is 0
        if unknown.

    Attributes
    ----------
    table : Table
        The cells, their row numbers, and notes on how the file was read.
    target : str or None
        The name of the column of labels.
    labels : polars.Series
        Each row's class in its commonest spelling, or null.
    encoder : TableEncoder
        The fitted encoder.
    encoded : Encoded
        The table as numbers.
    model : classifier
        The classifier, which is fitted once `fit` has run.
    notes, warnings : list of str
        What was guessed about the columns, and what looks wrong.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import Labelling
    >>> wine = load_wine(as_frame=True).frame
    >>> wine["target"] = wine["target"].where(wine.index % 10 == 0)
    >>> job = Labelling(wine, "target")
    >>> job.output().frame.columns[-3:]
    ['target', 'predicted_target', 'confidence']
    >>> job.neighbors([1], count=2).results["neighbor_row"].len()
    2
    """

    target: str | None
    _group: str | None

    def __init__(
        self,
        table: Data,
        target: str | None = None,
        *,
        model: Any = None,
        encoder: TableEncoder | None = None,
        unlabeled: Sequence[str] | None = None,
        group: str | None = None,
        random_state: int = 0,
        progress: TaskProgress | None = None,
    ) -> None:
        self._begin(table, random_state, progress)
        if model is None:
            model = FewLabelClassifier(random_state=random_state)
        self.model = _unfitted(model)
        settings = TableEncoder() if encoder is None else encoder
        features = self.table.cells.clone()
        if group is not None:
            self._group = find_column(str(group), features.columns)
        if target is not None:
            self.target = find_column(str(target), features.columns)
            labels, doubts = read_labels(
                features.drop_in_place(self.target),
                unlabeled,
                match_case=settings.match_case,
            )
            self.labels = unnamed(labels)
            self.warnings += doubts + preparing.doubts_about_classes(labels)
            if features.is_empty():
                raise InputError(
                    f"The table has no column besides {quoted(self.target)}. If it "
                    "should have more, set `separator`."
                )
        self._progress("Preparing the columns", 0, 0)
        self.encoder, notes = preparing.encoder_for(
            self.table, self.target, settings, [self._group] if self._group else []
        )
        self.encoded = self.encoder.fit_encode(
            features,
            self.labels.alias(self.target or ""),
            annotations=self.table.annotations,
        )
        self.notes += [*self.encoder.notes_, *notes]
        self.warnings += self.encoded.warnings

    def _begin(
        self, table: Data, random_state: int, progress: TaskProgress | None
    ) -> None:
        """Take the table, as yet with no labels and no model."""
        self.table: Table = preparing.as_table(table)
        self.target = None
        self.labels = pl.repeat(None, len(self.table.cells), eager=True).alias("")
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._group = None
        self._random_state, self._progress = random_state, progress or no_progress
        self._is_fitted = self._from_model = False
        self._predictions: Predictions | None = None

    @classmethod
    def from_model(
        cls,
        model: Any,
        table: Data,
        *,
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        progress: TaskProgress | None = None,
    ) -> Self:
        """Return the job of labelling every row of a table with a fitted model.

        Parameters
        ----------
        model : str, path-like, Pipeline or classifier
            A model file, a `TableEncoder` followed by a classifier, or a classifier
            that was fitted on a data frame.
        table, progress
            As for :class:`Labelling`.
        missing : sequence of str, default=None
            What marks a gap in this table. None is what did in the model's.
        decimal, date_order : str, default=None
            As for :class:`~nearkin.tables.TableEncoder`. These belong to each file, so
            None works them out again.
        """
        encoder, classifier = saved.encoder_and_classifier(model)
        job = cls.__new__(cls)
        job._apply(encoder, table, missing, decimal, date_order, progress)  # noqa: SLF001
        job.model = classifier
        return job

    def _apply(
        self,
        encoder: TableEncoder,
        table: Data,
        missing: Sequence[str] | None,
        decimal: str | None,
        date_order: str | None,
        progress: TaskProgress | None,
    ) -> None:
        self._begin(table, 0, progress)
        self._is_fitted = self._from_model = True
        self.target = encoder.target_name_
        self.encoder = copy.copy(encoder).set_params(
            missing=missing or encoder.missing, decimal=decimal, date_order=date_order
        )
        self._progress("Preparing the columns", 0, 0)
        self.encoded, notes = saved.encode_other(self.encoder, self.table)
        self.notes += notes
        self.warnings += self.encoded.warnings

    @property
    def _y(self) -> LabelArray:
        return np.array(self.labels.to_list(), dtype=object)

    def _check_classes(self) -> None:
        if self._from_model or self.target is None:
            raise InputError("This needs labels; give the table's `target` column.")
        preparing.check_classes(self.labels, self.target)

    def fit(self) -> Self:
        """Fit the model now, unless it is fitted already."""
        if not self._is_fitted:
            self._check_classes()
            task = partial(self._progress, f"Fitting {type(self.model).__name__}")
            own_callback = self.model.callback

            def report(step: Any) -> Any:
                task(step.iteration, step.max_iter)
                return own_callback and own_callback(step)

            task(0, 0)
            self.model.callback = report
            try:
                self.model.fit(self.encoded.X, self._y)
            finally:
                self.model.callback = own_callback
            self._is_fitted = True
        return self

    def pipeline(self) -> Pipeline:
        """Return the fitted encoder and model, which together take raw data frames."""
        return Pipeline([("table", self.encoder), ("classifier", self.fit().model)])

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write `pipeline` as a model file; `overwrite` lets it replace the input."""
        check_model_name(path := Path(path))
        check_destination(path, [self.table.path], overwrite=overwrite)
        save(self.pipeline(), path)

    def predictions(self) -> Predictions:
        """Return each row's class, probabilities and flag; given labels are kept."""
        if self._predictions is None:
            model, X = self.fit().model, self.encoded.X
            if self._from_model:
                self._predictions = predict_rows(model, X, self._progress)
            else:
                given = self.labels.is_not_null().to_numpy()
                self._predictions = fitted_rows(model, X, given, self._progress)
        return self._predictions

    def output(self, *, details: bool = False) -> Output:
        """Return the whole table with ``predicted_<target>`` and ``confidence``.

        Parameters
        ----------
        details : bool, default=False
            Whether to add ``unfamiliar`` and each class's probability.
        """
        result = self.predictions()
        return labelled_table(self.table, self.target, result, details=details)

    def summary(self) -> dict[str, Any]:
        """Return the counts that ``nearkin label --json`` prints."""
        return {
            "method": type(self.model).__name__,
            "target": self.target,
            **summarize(self.predictions(), self.table.row_numbers),
            "columns": self.encoder.kinds_,
        }

    def suggest(self, count: int = 10) -> Output:
        """Return the unlabelled rows whose labels would help most, with their ``row``.

        Parameters
        ----------
        count : int, default=10
            How many rows to choose, if so many are left.
        """
        check_count("count", count)
        unlabeled = self.labels.is_null().to_numpy()
        # A label for a row without measurements teaches nothing.
        usable = np.flatnonzero(~(self.encoded.blank & unlabeled))
        if not unlabeled[usable].any():
            raise InputError(
                "Every row with measurements has a label, so none is left to suggest."
            )
        can_fit = self._is_fitted or self.labels.drop_nulls().n_unique() > 1
        model = self.fit().model if can_fit else None
        self._progress("Choosing rows", 0, 0)
        chosen = suggest(
            self.encoded.X[usable],
            self._y[usable],
            min(count, int(unlabeled[usable].sum())),
            model=model,
            unlabeled=None,
            random_state=self._random_state,
        )
        rows = usable[chosen]
        numbers = pl.DataFrame({"row": self.table.row_numbers[rows]})
        return Output(self.table, numbers, rows)

    def neighbors(
        self, rows: Sequence[int] | None = None, *, query: Data = None, count: int = 5
    ) -> Output:
        """Return the rows that are nearest to others, under the learned distance.

        Parameters
        ----------
        rows : sequence of int, default=None
            The numbers of the rows to find neighbours for. None is all of them.
        query : str, path-like, Table or data frame, default=None
            Another table, whose rows to find neighbours for. Without it they are this
            table's own, and a row is not its own neighbour.
        count : int, default=5
            Neighbours for each row.

        Returns
        -------
        Output
            ``row``, ``rank``, ``neighbor_row``, ``distance``, and that row's cells.
        """
        own, X = query is None, self.encoded.X
        table = self.table if own else preparing.as_table(query)
        queries, notes = (
            (self.encoded, []) if own else saved.encode_other(self.encoder, table)
        )
        asked = neighbors.positions(rows, table)
        width = self.table.cells.width
        count = neighbors.checked_count(count, len(X) - own, len(asked), width)
        distances, found = neighbors.search(
            self.fit().model.metric_, X, queries.X[asked], count + own, self._progress
        )
        if own:
            distances, found = without_own(distances, found, asked)
        numbers = table.row_numbers[asked]
        result = neighbors.neighbor_list(numbers, distances, self.table, found)
        if not own:
            result.notes += notes
            result.warnings += queries.warnings
        return result

    def _groups(self) -> Index | None:
        if self._group is None:
            return None
        cells = tidy(self.table.cells[self._group])
        keys = value_keys(cells, match_case=self.encoder.match_case)
        if len(gaps := (keys.is_null() & self.labels.is_not_null()).arg_true()):
            raise InputError(
                f"Row {self.table.row_numbers[gaps[0]]} has a label, but no group in "
                f"column {quoted(self._group)}."
            )
        return keys.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()

    def evaluate(
        self, models: Sequence[Any] | None = None, *, folds: int = 5
    ) -> Evaluation:
        """Cross-validate on the labelled rows, beside logistic regression.

        Parameters
        ----------
        models : sequence of classifiers, default=None
            The methods to compare. None is this job's `model`.
        folds : int, default=5
            Parts into which the labelled rows are divided.
        """
        check_count("folds", folds, 2)
        self._check_classes()
        return cross_validate(
            [_unfitted(model) for model in models or [self.model]],
            self.encoded.X,
            self._y,
            n_folds=folds,
            groups=self._groups(),
            seed=self._random_state,
            advance=partial(self._progress, "Cross-validating"),
        )

    def report(self) -> str:
        """Return the report, as one HTML page that needs no other file."""
        from nearkin._report.page import render
        from nearkin._report.run import Run

        result, evaluation, obstacle = self.predictions(), None, ""
        try:
            evaluation = self.evaluate()
        except TooFewLabelsError as error:
            obstacle = str(error)
        self._progress("Making the report", 0, 0)
        return render(
            Run(
                table=self.table,
                encoder=self.encoder,
                encoded=self.encoded,
                model=self.model,
                result=result,
                evaluation=evaluation,
                obstacle=obstacle,
                notes=[*self.table.notes, *self.notes],
                warnings=self.warnings + (evaluation.warnings if evaluation else []),
                seed=self._random_state,
            )
        )
