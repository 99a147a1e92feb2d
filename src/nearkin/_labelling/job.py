"""One labelling job, which every front end calls."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from nearkin._checking.audit import Audit
from nearkin._checking.evaluation import Evaluation
from nearkin._checking.goals import Goal, goal_of
from nearkin._checking.verdict import Verdict
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Data
from nearkin._core.validation import check_count
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._io.folders import CLASS, FOLDER
from nearkin._io.table import Table
from nearkin._labelling import (
    asking,
    lists,
    naming,
    opening,
    reviewing,
    sheets,
)
from nearkin._labelling.codebook import ClassesLike, Codebook
from nearkin._labelling.dataset import as_table, positions, read_dataset
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.opening import Opened, Sources
from nearkin._labelling.output import Output
from nearkin._labelling.replacing import (
    check_destination,
    check_model_name,
    write_result,
)
from nearkin._labelling.results import Results
from nearkin._labelling.work_files import WorkFiles
from nearkin._labelling.workbench import Workbench
from nearkin._persistence import save as save_model
from nearkin._targets.predictions import Predictions

PathLike = str | os.PathLike[str]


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
    target : str or list of str, default=None
        The column of labels, by name or by number from 1. A name that the table lacks
        makes an empty column. For a folder, or with `classes`, None is "class".
        Several columns, of 1 and 0 or of ticks, are a tag each.
    tags : bool, default=None
        Whether a row has any number of tags, and not one class. None tells from the
        labels.
    classes : sequence of str, mapping of str to str, or pathlib.Path, default=None
        Names of classes, in a table with free text. Or a codebook, for any table: a
        description for each class, or a file of those. A class that has no label starts
        from the texts that are most like its name and description.
    labels : path, data frame or a list of them, default=None
        More labels: a list from `suggest` that was typed into, an earlier output with
        corrections, or any table with the columns `key` and `target`.
    audit : path, data frame or a list of them, default=None
        Rows from `draw_audit`, with their answers typed in. They are not learned from.
    save : path or bool, default=True
        The file in which the page or ``nearkin finish`` has kept its labels. True takes
        the usual one beside the table, if it is there; False leaves it out.
    guess : str, default=None
        A column of someone else's guesses, such as a language model's. They stand until
        true labels show that overruling them helps.
    key : str, default=None
        The column that identifies the rows in `labels` and `audit`. None matches them
        by their cells. It is not learned from.
    accept : float, default=None
        The share of the rows accepted by an audit that must be right. None is 0.95, or
        what the page's audit asked for.
    model : classifier, default=None
        The nearkin classifier to fit a copy of. None is :class:`FewLabelClassifier`,
        or :class:`FewLabelTagger` for tags.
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

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import Labelling
    >>> wine = load_wine(as_frame=True).frame
    >>> wine["target"] = wine["target"].where(wine.index % 10 == 0)
    >>> job = Labelling(wine, "target")
    >>> job.output().frame.columns[-4:]
    ['target', 'predicted_target', 'confidence', 'label_source']
    >>> job.neighbors([1], count=2).results["neighbor_row"].len()
    2
    """

    def __init__(
        self,
        table: Data,
        target: str | Sequence[str] | None = None,
        *,
        tags: bool | None = None,
        classes: ClassesLike | Codebook = None,
        labels: Data = None,
        audit: Data = None,
        save: PathLike | bool = True,
        guess: str | None = None,
        key: str | None = None,
        accept: float | None = None,
        model: Any = None,
        encoder: TableEncoder | None = None,
        unlabeled: Sequence[str] | None = None,
        group: str | None = None,
        random_state: int = 0,
        progress: TaskProgress | None = None,
    ) -> None:
        if isinstance(table, Opened):  # The methods that return a job come this way.
            self._opened = table
            return
        table, book, progress = (
            as_table(table),
            Codebook.of(classes),
            progress or no_progress,
        )
        if target is None and (table.format == FOLDER or book.names or guess):
            target = CLASS
        dataset = read_dataset(
            table,
            target,
            TableEncoder() if encoder is None else encoder,
            tags=tags,
            unlabeled=unlabeled,
            key=key,
            group=group,
            guess=guess,
            progress=progress,
        )
        sources = Sources(book, labels, audit, save, accept, model is not None)
        self._opened = opening.open_dataset(
            dataset, sources, model, random_state, progress
        )

    @classmethod
    def from_model(
        cls,
        model: Any,
        table: Data,
        *,
        missing: Sequence[str] | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        without: Sequence[str] = (),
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
        without : sequence of str, default=()
            Columns that the model needs, but that this table lacks or leaves empty.
            They get the model's mean, so the predictions may be far worse.
        """
        conventions = {"missing": missing, "decimal": decimal, "date_order": date_order}
        return cls(
            opening.open_with_model(
                model, table, conventions, progress or no_progress, without
            )
        )

    @property
    def results(self) -> Results:
        """All that follows from the labels as they are. Its form is not public."""
        return self._opened.results

    @property
    def table(self) -> Table:
        """The cells with every label and answer, their row numbers, and notes."""
        return self.results.table

    @property
    def target(self) -> str | None:
        """The name of the column of labels."""
        return self.results.dataset.encoder.target_name_

    @property
    def labels(self) -> pl.Series:
        """Each row's class, or null. An audit's answers are not among them."""
        return self.results.typed(self.results.ledger.learned_codes)

    @property
    def encoder(self) -> TableEncoder:
        """The fitted encoder."""
        return self.results.fit.encoder

    @property
    def encoded(self) -> Encoded:
        """The table as numbers."""
        return self.results.fit.encoded

    @property
    def model(self) -> Any:
        """The classifier, which is fitted if there are two classes to tell apart."""
        fit = self.results.fit
        return fit.model if fit.has_model else fit.estimator

    @property
    def notes(self) -> list[str]:
        """What was guessed about the columns, and where labels came from."""
        return self._opened.notes

    @property
    def warnings(self) -> list[str]:
        """What looks wrong in the cells, the labels and the results."""
        return list(dict.fromkeys([*self.input_warnings, *self.results.warnings]))

    @property
    def input_warnings(self) -> list[str]:
        """Those of the `warnings` that are known without fitting the model."""
        found = [*self._opened.start.warnings, *self.results.input_warnings]
        return list(dict.fromkeys(found))

    @property
    def files(self) -> list[Path]:
        """The files that the table and its labels were read from."""
        return self._opened.files

    def set_labels(self, labels: Mapping[int, Any]) -> Self:
        """Give rows labels, in place of any that they have.

        Parameters
        ----------
        labels : mapping of int to label
            A class, or a list of tags, for each row number. None takes a label away.
        """
        dataset, ledger = self.results.learning.dataset, self.results.ledger
        rows = positions(list(labels), dataset.table)
        if ledger.audit is not None and len(
            held := np.intersect1d(rows, ledger.audit.rows)
        ):
            raise InputError(
                f"Row {dataset.table.row_numbers[held[0]]} is part of the audit, so it "
                "must not be learned from."
            )
        answers = asking.answers_of(
            dataset, ledger, rows, labels.values(), "set_labels"
        )
        self._opened = self._opened.add(answers).reread()
        return self

    def revised(
        self,
        labels: Mapping[int, Any] | None = None,
        *,
        classes: ClassesLike = None,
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
        book = None if classes is None else Codebook.of(classes)
        job = type(self)(
            self._opened.revised(progress, classes=book, audit=audit, accept=accept)
        )
        return job.set_labels(labels) if labels else job

    def workbench(
        self,
        save: str | os.PathLike[str] | None = None,
        *,
        classes: ClassesLike | Codebook = None,
    ) -> "Workbench[Labelling]":
        """Start or resume labelling row by row, as ``nearkin serve`` does.

        This job stays as it is. Close the result, or use it in a ``with`` statement.

        Parameters
        ----------
        save : str or path-like, default=None
            The CSV file that keeps the labels. None is ``TABLE.TARGET.labels.csv``,
            beside the table.
        classes : sequence, mapping or pathlib.Path, default=None
            Classes to offer from the start, in a table of any kind.
        """
        files, opened = self._opened.work_files(save), self._opened
        book = opened.sources.classes | Codebook.of(classes)

        def job_of(results: Results) -> Labelling:
            sources = replace(opened.sources, saved=files.paths.labels)
            return Labelling(replace(opened, results=results, sources=sources))

        return Workbench(
            self, self.results.of(opened.start.ledger), files, book, job_of
        )

    def finish(
        self,
        ask: asking.Ask,
        accuracy: float | None = None,
        *,
        find: Any = None,
        recall: float | None = None,
        save: PathLike | bool = False,
    ) -> Verdict:
        """Ask for answers until a goal is met, and return what has been shown.

        The job keeps each batch of answers, also if `ask` raises, and a second call
        goes on from there. Then `predictions` and `output` give the certified table.

        Parameters
        ----------
        ask : callable
            Gets a Polars frame with ``row`` and then the rows' cells, and returns a
            class or a list of tags for each line. None skips a row, which then counts
            as an error.
        accuracy : float, default=None
            The share of all rows that must be right. None is 0.95.
        find : label, default=None
            In place of that, a class whose rows must be found.
        recall : float, default=None
            The share of that class's rows that must be found. None is 0.95.
        save : path or bool, default=False
            Where to keep the answers on disk too, as for `workbench`. True is the usual
            file beside the table.
        """
        goal = goal_of(accuracy, find, recall)
        while not self._asked(ask, goal, save):
            pass
        return self.verdict()

    def _asked(self, ask: asking.Ask, goal: Goal, save: PathLike | bool) -> bool:
        """Ask until the goal is met, or return False if the answers are tags."""
        dataset = self.results.learning.dataset
        files = (
            None
            if save is False
            else self._opened.work_files(None if save is True else save)
        )
        with files or nullcontext():
            ledger = files.ledger if files else self.results.ledger
            ledger = naming.describing(dataset, ledger, self._opened.sources.classes)
            self._keep(asking.begun(dataset, ledger, goal), files)
            while len((step := asking.next_step(self.results)).request.rows):
                self._keep(asking.answered(dataset, step, ask), files)
                self._opened = self._opened.reread()
                if self.results.dataset is not dataset:
                    return False
            self._keep(step.ledger, files)
        return True

    def next_sheet(
        self,
        name: PathLike,
        accuracy: float | None = None,
        *,
        find: Any = None,
        recall: float | None = None,
        count: int | None = None,
        classes: ClassesLike | Codebook = None,
        stop: bool = False,
    ) -> Path | None:
        """Take one step of `finish` through a spreadsheet, as ``nearkin finish`` does.

        It reads what has been typed into the earlier sheets, keeps that as `workbench`
        does, and returns the sheet to fill in next. None means that there is none.

        Parameters
        ----------
        name : str or path-like
            What to call the sheets, which are numbered: ``sheet-1.xlsx`` for
            ``sheet.xlsx``.
        accuracy, find, recall
            As for `finish`. With none of them, the goal stays as it was.
        count : int, default=None
            The rows in a sheet. None lets them grow as the work goes on.
        classes : sequence, mapping or pathlib.Path, default=None
            As for `workbench`.
        stop : bool, default=False
            Whether to read the sheets only, and write no further one.
        """
        dataset = self.results.learning.dataset
        book = self._opened.sources.classes | Codebook.of(classes)
        with self._opened.work_files(None) as files:
            is_stated = (accuracy, find, recall) != (None, None, None)
            goal = (not is_stated and files.ledger.goal) or goal_of(
                accuracy, find, recall
            )
            ledger = naming.offering(dataset, files.ledger, book)
            ledger, notes = sheets.read_sheets(
                files, asking.begun(dataset, ledger, goal)
            )
            self._opened = replace(self._opened, read=(*self._opened.read, *notes))
            self._keep(ledger, files)
            state = self.results.finishing
            if stop or state is None or state.is_over:
                return None
            if (path := sheets.waiting_sheet(files, ledger)) is None:
                step = asking.next_step(self.results, count, is_sheet=True)
                ledger, path = sheets.write_sheet(files, *step, Path(name))
                self._keep(ledger, files)
            return path

    def _keep(self, ledger: Ledger, files: WorkFiles | None) -> None:
        """Take a ledger that has a goal, and save it if there are `files`."""
        if files is not None:
            files.save(ledger)
        self._opened = self._opened.finishing(ledger, is_saved=files is not None)

    def verdict(self) -> Verdict:
        """Return what can be said of the table, against the goal of `finish`."""
        if self.results.verdict is None:
            raise InputError("The job has no goal yet; `finish` sets one.")
        return self.results.verdict

    def fit(self) -> Self:
        """Fit the model now, unless it is fitted to the labels as they are."""
        _ = self.results.fit.model
        return self

    def pipeline(self) -> Pipeline:
        """Return the fitted encoder and model, which together take raw data frames."""
        return Pipeline(
            [("table", self.encoder), ("classifier", self.results.fit.model)]
        )

    def save(self, path: PathLike) -> list[str]:
        """Write `pipeline` as a model file, and warn as `Output.write` does."""
        check_model_name(path := Path(path), self.table.path)
        check_destination(path)
        pipeline = self.pipeline()
        return write_result(
            path, lambda draft: save_model(pipeline, draft), self.table.path
        )

    def predictions(self) -> Predictions:
        """Return each row's class, probabilities and flag.

        Given labels and an audit's answers are kept, with probability one.
        """
        return self.results.predictions

    def draw_audit(
        self, count: int = 200, *, random_state: int | None = None
    ) -> Output:
        """Return unlabelled rows drawn at random, with an empty column for answers.

        If the job has an `audit`, they enlarge it.

        Parameters
        ----------
        count : int, default=200
            How many rows to draw, if so many are left.
        random_state : int, default=None
            Gives another sample from the same labels. None is the job's own.
        """
        check_count("count", count)
        return lists.audit_sample(self.results.learning, count, random_state)

    def audit(self) -> Audit | None:
        """Return what the answers in `audit` show, or None if there are none."""
        return self.results.audit

    def output(self, *, details: bool = False, replace: bool = False) -> Output:
        """Return the whole table with each row's class, confidence and source.

        After an audit, ``accepted`` marks the certified rows and those whose class is
        known. After `finish`, ``verdict`` says what has been shown.

        Parameters
        ----------
        details : bool, default=False
            Whether to add ``unfamiliar`` and each class's probability.
        replace : bool, default=False
            Whether these columns replace those of an earlier run in the table.
        """
        return self.results.output(details=details, replace=replace)

    def summary(self) -> dict[str, Any]:
        """Return the counts that ``nearkin label --json`` prints."""
        return reviewing.summary(self.results)

    def suggest(self, count: int = 10) -> Output:
        """Return the unlabelled rows whose labels would help most, with their ``row``.

        Parameters
        ----------
        count : int, default=10
            How many rows to choose, if so many are left.
        """
        check_count("count", count)
        return lists.suggestions(self.results, count)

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
        return lists.neighbors(self.results, rows, query, count)

    def pictures(self) -> list[Path | None]:
        """Return the file of each row's picture, or None where it has none."""
        return self.encoder.pictures(self.table.cells, folder=self.table.folder)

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
        return reviewing.evaluate(self.results.learning, models, folds)

    def report(self) -> str:
        """Return the report, as one HTML page that needs no other file."""
        return reviewing.report(self.results, self.notes, self.warnings)
