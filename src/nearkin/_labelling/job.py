"""One labelling job, which every front end calls."""

import copy
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from nearkin._checking.audit import (
    DEFAULT_ACCEPT,
    Audit,
    audit_predictions,
    check_accept,
)
from nearkin._checking.evaluation import Evaluation, TooFewLabelsError, cross_validate
from nearkin._checking.groups import unreached_groups
from nearkin._choosing.informative import suggest
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import check_count
from nearkin._core.wording import listed, quoted
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._fewlabel.classifier import FewLabelClassifier
from nearkin._io.cells import tidy, unnamed, value_keys
from nearkin._io.folders import FOLDER
from nearkin._io.names import find_column
from nearkin._io.table import Table
from nearkin._labelling import (
    auditing,
    leaks,
    neighbors,
    preparing,
    queries,
    saved,
    seeding,
)
from nearkin._labelling.destinations import check_destination, check_model_name
from nearkin._labelling.output import Output, labelled_table
from nearkin._labelling.store import LabelStore
from nearkin._labelling.summary import Summary, describe_group, group_warning, summarize
from nearkin._persistence import save
from nearkin._search.exact import without_own
from nearkin._targets.predictions import (
    Predictions,
    fitted_rows,
    predict_rows,
    replace_rows,
)

if TYPE_CHECKING:
    from nearkin._labelling.live.workbench import Workbench

#: Warnings name so many of the groups that no label reaches.
_GROUPS_SHOWN = 3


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
        The rows, or a folder of pictures. To set how a file is read, pass the result
        of :func:`~nearkin.tables.read_table`.
    target : str, default=None
        The column of labels, by name or by number from 1. A name that the table lacks
        makes an empty column. For a folder, or with `classes`, None is "class".
    classes : sequence of str, default=None
        Names of classes, in a table with free text. One that has no label starts from
        the texts that are most like its name.
    labels : path, data frame or a list of them, default=None
        More labels: a list from `suggest` that was typed into, an earlier output with
        corrections, or any table with the columns `key` and `target`.
    audit : path, data frame or a list of them, default=None
        Rows from `draw_audit`, with their answers typed in. They are not learned from.
    key : str, default=None
        The column that identifies the rows in `labels` and `audit`. None matches them
        by ``row``. It is not learned from.
    accept : float, default=0.95
        The share of the rows accepted by an audit that must be right.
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
        The cells with the merged labels, their row numbers, and notes on the file.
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
    notes : list of str
        What was guessed about the columns, and where labels came from.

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
    #: The classes that were named, and the labels with the rows that start those.
    _names: list[str]
    _fitted_labels: pl.Series
    _store: LabelStore | None
    #: Why `target` was not found in the table, if it was not.
    _no_column: InputError | None

    def __init__(
        self,
        table: Data,
        target: str | None = None,
        *,
        classes: Sequence[str] | None = None,
        labels: Data = None,
        audit: Data = None,
        key: str | None = None,
        accept: float = DEFAULT_ACCEPT,
        model: Any = None,
        encoder: TableEncoder | None = None,
        unlabeled: Sequence[str] | None = None,
        group: str | None = None,
        random_state: int = 0,
        progress: TaskProgress | None = None,
    ) -> None:
        check_accept(accept)
        self._begin(table, random_state, progress)
        self._accept = accept
        if model is None:
            model = FewLabelClassifier(random_state=random_state)
        self.model = _unfitted(model)
        settings, source = TableEncoder() if encoder is None else encoder, self.table
        key, self._group = (
            None if name is None else find_column(str(name), source.cells.columns)
            for name in (key, group)
        )
        self._names = seeding.class_names(classes)
        if target is None:
            target = preparing.usual_target(source, self._names)
        if target is not None:
            self.target, self._no_column = preparing.find_target(
                str(target), source.cells.columns
            )
            self._store = LabelStore(
                source,
                self.target,
                labels=labels,
                audit=audit,
                key=key,
                unlabeled=unlabeled,
                match_case=settings.match_case,
            )
            self._take_labels(self._store)
        elif any(value is not None for value in (labels, audit, key)):
            raise InputError("`labels`, `audit` and `key` need a `target` column.")
        self._encode(source, settings, [name for name in (key, self._group) if name])
        if self._store is not None:
            self._store.take_corrections(self._predict_from)
            self._take_labels(self._store)
            self._reweigh()
            self.notes += self._store.notes
        if names := self._unlabeled_classes():
            self.notes.append(
                "These classes have no label, so each starts from the texts most like "
                f"its name: {listed(names)} (`classes`)."
            )
        if self._no_column is not None:
            self.notes.append(f"Added the column {quoted(self.target)} for labels.")

    def _begin(
        self, table: Data, random_state: int, progress: TaskProgress | None
    ) -> None:
        """Take the table, as yet with no labels and no model."""
        self.table: Table = preparing.as_table(table)
        self.target = self._group = self._store = self._no_column = None
        self.labels = pl.Series(dtype=pl.String).clear(len(self.table.cells))
        self.notes: list[str] = []
        self._names = []
        self._random_state, self._progress = random_state, progress or no_progress
        self._forget_results()

    def _forget_results(self) -> None:
        self._is_fitted = False
        self._predictions: Predictions | None = None
        self._audit: Audit | None = None
        self._audited: tuple[Index, Predictions] | None = None
        self._groups: list[Summary] = []

    def _take_labels(self, store: LabelStore) -> None:
        self.labels, self.table = store.merged.labels, store.labelled_table()
        self._forget_results()

    def _encode(self, source: Table, settings: TableEncoder, ignore: list[str]) -> None:
        features = preparing.without_columns(source, [self.target or ""]).cells
        if features.is_empty():
            raise InputError(
                f"The table has no column besides {quoted(self.target)}. If it should "
                "have more, set `separator`."
            )
        self._progress("Preparing the columns", 0, 0)
        self.encoder, notes = preparing.encoder_for(
            source, self.target, settings, ignore
        )
        self.encoded = self.encoder.fit_encode(
            features,
            self.labels.alias(self.target or ""),
            annotations=source.annotations,
            folder=source.folder,
            progress=self._progress,
        )
        self.notes += [*self.encoder.notes_, *notes]

    def _unlabeled_classes(self) -> list[str]:
        return seeding.without_labels(self._names, self.labels, self.encoder.match_case)

    def _prepared(self, labels: pl.Series) -> tuple[TableEncoder, Encoded, pl.Series]:
        """Return the encoder and numbers that go with `labels`, and those to fit on."""
        match_case = self.encoder.match_case
        if names := seeding.without_labels(self._names, labels, match_case):
            rows = labels.is_null().to_numpy()
            labels = seeding.with_seeds(
                labels, names, self.encoded, rows, self._progress
            )
        # A copy, so that a pipeline that was handed out stays as it is.
        encoder = copy.copy(self.encoder)
        encoded = encoder.reweigh(self.encoded, labels, progress=self._progress)
        return encoder, encoded, labels

    def _reweigh(self) -> None:
        self.encoder, self.encoded, self._fitted_labels = self._prepared(self.labels)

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
        self._is_fitted = True
        self.target = encoder.target_name_
        self.encoder = copy.copy(encoder).set_params(
            missing=missing or encoder.missing, decimal=decimal, date_order=date_order
        )
        self._progress("Preparing the columns", 0, 0)
        self.encoded, notes = saved.encode_other(
            self.encoder, self.table, self._progress
        )
        self.notes += notes

    @property
    def warnings(self) -> list[str]:
        """What looks wrong in the labels and cells, and in the results so far."""
        found = [] if self._store is None else self._store.warnings
        found += self.encoded.warnings
        found += leaks.filled_where_labeled(self.table, self.encoded, self._is_labeled)
        # New rows whose cells look wrong, say in other units, form a group as well.
        if self._store is not None or not self.encoded.warnings:
            found += map(group_warning, self._groups[:_GROUPS_SHOWN])
        return found + list(self._audit.warnings if self._audit else ())

    @property
    def _y(self) -> LabelArray:
        return np.array(self.labels.to_list(), dtype=object)

    @property
    def _is_labeled(self) -> Mask:
        return self.labels.is_not_null().to_numpy()

    @property
    def _is_open(self) -> Mask:
        """Which rows have neither a label nor an answer."""
        rows = ~self._is_labeled
        if self._store is not None:
            rows[self._store.merged.audited] = False
        return rows

    @property
    def _can_fit(self) -> bool:
        n_classes = self.labels.drop_nulls().n_unique() + len(self._unlabeled_classes())
        return self._is_fitted or n_classes > 1

    def _label_store(self) -> LabelStore:
        if self._store is None:
            raise InputError("This needs labels; give the table's `target` column.")
        return self._store

    def _check_classes(self) -> None:
        self._label_store()
        if self._no_column is not None and not self._fitted_labels.count():
            raise self._no_column
        preparing.check_classes(self._fitted_labels, str(self.target))

    def set_labels(self, labels: Mapping[int, Any]) -> Self:
        """Give rows labels, in place of any that they have.

        Parameters
        ----------
        labels : mapping of int to label
            A class for each row number. None takes a row's label away.
        """
        store = self._label_store()
        store.change(neighbors.positions(list(labels), self.table), [*labels.values()])
        self._take_labels(store)
        self._reweigh()
        return self

    def revised(
        self,
        labels: Mapping[int, Any] | None = None,
        *,
        classes: Sequence[str] | None = None,
        audit: Data = None,
        accept: float | None = None,
        progress: TaskProgress | None = None,
    ) -> Self:
        """Return a copy with other labels or settings, without encoding the rows again.

        The copy keeps the fitted model if that has nothing new to learn from.

        Parameters
        ----------
        labels : mapping of int to label, default=None
            As for `set_labels`.
        classes, audit, accept, progress
            As for :class:`Labelling`. None keeps this job's own.
        """
        job = copy.copy(self)
        job._revise(labels or {}, classes, audit, accept, progress)  # noqa: SLF001
        return job

    def _revise(
        self,
        labels: Mapping[int, Any],
        classes: Sequence[str] | None,
        audit: Data,
        accept: float | None,
        progress: TaskProgress | None,
    ) -> None:
        old_labels, old_names, was_fitted = self.labels, self._names, self._is_fitted
        self._store = store = copy.copy(self._label_store())
        self._progress = progress or self._progress
        if classes is not None:
            self._names = seeding.class_names(classes)
        if accept is not None:
            check_accept(accept)
            self._accept = accept
        if audit is not None:
            store.replace_audit(audit)
        if labels:
            rows = neighbors.positions(list(labels), self.table)
            store.change(rows, [*labels.values()])
        self._take_labels(store)
        is_same = self.labels.equals(old_labels, check_dtypes=True)
        if is_same and self._names == old_names:
            self._is_fitted = was_fitted
        else:
            self._reweigh()

    def workbench(
        self,
        save: str | os.PathLike[str] | None = None,
        *,
        classes: Sequence[str] | None = None,
    ) -> "Workbench":
        """Start or resume labelling row by row, as ``nearkin serve`` does.

        This job stays as it is. Close the result, or use it in a ``with`` statement.

        Parameters
        ----------
        save : str or path-like, default=None
            The CSV file that keeps the labels. None is ``TABLE.TARGET.labels.csv``,
            beside the table.
        classes : sequence of str, default=None
            Classes to offer from the start, in a table of any kind.
        """
        from nearkin._labelling.live.workbench import Workbench

        names = [*self._names, *seeding.class_names(classes)]
        store = copy.copy(self._label_store())
        return Workbench(self, store, save, names, self._random_state)

    def _fit(self, model: Any, X: Array, labels: pl.Series) -> Any:
        task = partial(self._progress, f"Fitting {type(model).__name__}")
        own_callback = model.callback

        def report(step: Any) -> Any:
            task(step.iteration, step.max_iter)
            return own_callback and own_callback(step)

        task(0, 0)
        model.callback = report
        try:
            return model.fit(X, np.array(labels.to_list(), dtype=object))
        finally:
            model.callback = own_callback

    def _predict_from(self, labels: pl.Series) -> Predictions:
        """Return what this job would predict from other labels."""
        _, encoded, fitted = self._prepared(labels)
        model = self._fit(clone(self.model), encoded.X, fitted)
        return self._fitted_rows(model, encoded.X, labels, fitted)

    def _fitted_rows(
        self, model: Any, X: Array, labels: pl.Series, fitted: pl.Series
    ) -> Predictions:
        """Return the predictions; a row that only started a class is one of them."""
        given = labels.is_not_null().to_numpy()
        result = fitted_rows(model, X, given, self._progress)
        if len(seeds := np.flatnonzero(fitted.is_not_null().to_numpy() & ~given)):
            result = replace_rows(result, seeds, predict_rows(model, X[seeds]))
        return result

    def fit(self) -> Self:
        """Fit the model now, unless it is fitted to the labels as they are."""
        if not self._is_fitted:
            self._check_classes()
            # A copy is fitted, so that a pipeline that was handed out stays as it is.
            self.model = self._fit(
                clone(self.model), self.encoded.X, self._fitted_labels
            )
            self._is_fitted = True
        return self

    def pipeline(self) -> Pipeline:
        """Return the fitted encoder and model, which together take raw data frames."""
        return Pipeline([("table", self.encoder), ("classifier", self.fit().model)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `pipeline` as a model file, for `from_model` or ``predict``."""
        check_model_name(path := Path(path), self.table.path)
        check_destination(path, [], overwrite=False)
        save(self.pipeline(), path)

    def predictions(self) -> Predictions:
        """Return each row's class, probabilities and flag.

        Given labels and an audit's answers are kept, with probability one.
        """
        if self._predictions is not None:
            return self._predictions
        model, X, store = self.fit().model, self.encoded.X, self._store
        if store is None:
            result = predict_rows(model, X, self._progress)
        else:
            result = self._fitted_rows(model, X, self.labels, self._fitted_labels)
        if store is not None and store.is_audited:
            rows, answers = store.merged.audited, store.merged.answers
            self._audit = audit_predictions(
                result, rows, answers.to_numpy(), self._accept, store.n_skipped
            )
            self._audited = rows, result[rows]
            result = auditing.with_answers(result, rows, answers)
        unfamiliar = result.unfamiliar & ~self.encoded.blank
        self._groups = [
            describe_group(group, result, self.table.row_numbers)
            for group in unreached_groups(model.metric_, X, unfamiliar)
        ]
        self._predictions = result
        return result

    def draw_audit(self, count: int = 200) -> Output:
        """Return unlabelled rows drawn at random, with an empty column for answers.

        Parameters
        ----------
        count : int, default=200
            How many rows to draw, if so many are left.
        """
        check_count("count", count)
        self._check_classes()
        return auditing.draw_sample(
            self.table, str(self.target), self._is_open, count, self._random_state
        )

    def audit(self) -> Audit | None:
        """Return what the answers in `audit` show, or None if there are none."""
        self.predictions()
        return self._audit

    def output(self, *, details: bool = False, replace: bool = False) -> Output:
        """Return the whole table with ``predicted_<target>`` and ``confidence``.

        After an audit, ``accepted`` marks the certified rows and those whose class is
        known.

        Parameters
        ----------
        details : bool, default=False
            Whether to add ``unfamiliar`` and each class's probability.
        replace : bool, default=False
            Whether these columns replace those of an earlier run in the table.
        """
        result, audit, table = self.predictions(), self.audit(), self.table
        if replace:
            earlier = preparing.earlier_results(
                table.cells.columns, self.target or "label"
            )
            table = preparing.without_columns(table, earlier)
        accepted = None if audit is None else audit.accepted | result.given
        return labelled_table(
            table, self.target, result, details=details, accepted=accepted
        )

    def summary(self) -> dict[str, Any]:
        """Return the counts that ``nearkin label --json`` prints."""
        audit = self.audit()
        return {
            "method": type(self.model).__name__,
            "target": self.target,
            **summarize(self.predictions(), self.table.row_numbers),
            "columns": self.encoder.kinds_,
            "unreached_groups": self._groups,
            "audit": None if audit is None else auditing.audit_summary(audit),
        }

    def suggest(self, count: int = 10) -> Output:
        """Return the unlabelled rows whose labels would help most, with their ``row``.

        Parameters
        ----------
        count : int, default=10
            How many rows to choose, if so many are left.
        """
        check_count("count", count)
        # A label for a row without measurements teaches nothing.
        candidates = self._is_open & ~self.encoded.blank
        usable = np.flatnonzero(candidates | self._is_labeled)
        if not candidates.any():
            raise InputError(
                "Every row with measurements has a label, so none is left to suggest."
            )
        model = self.fit().model if self._can_fit else None
        self._progress("Choosing rows", 0, 0)
        chosen = suggest(
            self.encoded.X[usable],
            self._y[usable],
            min(count, int(candidates.sum())),
            model=model,
            unlabeled=None,
            random_state=self._random_state,
        )
        rows = usable[chosen]
        table, leading = self.table, {"row": pl.Series(self.table.row_numbers[rows])}
        if self.target is not None and self._no_column is not None:
            # A new column goes first, where it is easy to find and to type into.
            leading[self.target] = unnamed(table.cells[self.target])[rows]
            table = preparing.without_columns(table, [self.target])
        return Output(table, pl.DataFrame(leading), rows)

    def neighbors(
        self, rows: Sequence[int] | None = None, *, query: Data = None, count: int = 5
    ) -> Output:
        """Return the rows that are nearest to others, under the learned distance.

        Without a `target`, or in a folder with no classes, the distance is the plain
        one between the scaled columns.

        Parameters
        ----------
        rows : sequence of int, default=None
            The numbers of the rows to find neighbours for. None is all of them.
        query : str, path-like, Table or data frame, default=None
            Another table, whose rows to find neighbours for; or a sentence, or the path
            of a picture. Without it they are this table's own rows, and a row is not
            its own neighbour.
        count : int, default=5
            Neighbours for each row.

        Returns
        -------
        Output
            ``row``, ``rank``, ``neighbor_row``, ``distance``, and that row's cells.
        """
        own, X = query is None, self.encoded.X
        table, wanted, notes, warnings = self.table, X, list[str](), list[str]()
        if not own:
            table, wanted, notes, warnings = queries.encode_query(
                query, self.encoder, self.encoded, self._progress
            )
        asked = neighbors.positions(rows, table)
        width = self.table.cells.width
        count = neighbors.checked_count(count, len(X) - own, len(asked), width)
        has_no_target = self.target is None or self.table.format == FOLDER
        is_plain = has_no_target and not self._can_fit
        metric = neighbors.plain_metric(X) if is_plain else self.fit().model.metric_
        distances, found = neighbors.search(
            metric, X, wanted[asked], count + own, self._progress
        )
        if own:
            distances, found = without_own(distances, found, asked)
        numbers = table.row_numbers[asked]
        result = neighbors.neighbor_list(numbers, distances, self.table, found)
        result.notes += notes
        result.warnings += warnings
        return result

    def pictures(self) -> list[Path | None]:
        """Return the file of each row's picture, or None where it has none."""
        return self.encoder.pictures(self.table.cells, folder=self.table.folder)

    def _group_codes(self) -> Index | None:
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
        if names := self._unlabeled_classes():
            raise TooFewLabelsError(
                f"There is no label to hold out for {listed(names)}. Label a few rows "
                "of each class, or draw an audit."
            )
        result = cross_validate(
            [_unfitted(model) for model in models or [self.model]],
            self.encoded.X,
            self._y,
            n_folds=folds,
            groups=self._group_codes(),
            seed=self._random_state,
            advance=partial(self._progress, "Cross-validating"),
        )
        result.warnings.extend(leaks.following_row_order(self.encoded))
        return result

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
                audit=self._audit,
                audited=self._audited,
                notes=[*self.table.notes, *self.notes],
                warnings=self.warnings + (evaluation.warnings if evaluation else []),
                seed=self._random_state,
            )
        )
