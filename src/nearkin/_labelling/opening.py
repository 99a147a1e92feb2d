"""From what a user gives a `Labelling` to its dataset, its ledger and its model."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from nearkin._checking.audit import DEFAULT_ACCEPT, check_accept
from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress, no_progress
from nearkin._core.types import Data
from nearkin._core.wording import listed
from nearkin._labelling import log, naming
from nearkin._labelling import saved as stored
from nearkin._labelling.codebook import Codebook
from nearkin._labelling.dataset import Dataset, as_table
from nearkin._labelling.events import Event
from nearkin._labelling.fit import Fit, unfitted
from nearkin._labelling.label_files import label_cells, shows_sources
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.matching import Matcher
from nearkin._labelling.replacing import same_file
from nearkin._labelling.results import Results
from nearkin._labelling.resuming import WorkPaths, resume, saved_kind, usual_paths
from nearkin._labelling.sources import Start, check_answered, each, start_ledger
from nearkin._labelling.tag_fit import TagFit, unfitted_tagger
from nearkin._labelling.targets import stored_target, with_answers, with_ledger
from nearkin._labelling.work_files import WorkFiles
from nearkin._targets.classes import Classes
from nearkin._targets.tags import Tags


@dataclass(frozen=True, eq=False)
class Sources:
    """What was given besides the table and the model, as `Labelling` takes it."""

    classes: Codebook = field(default_factory=Codebook)
    labels: Data = None
    audit: Data = None
    saved: str | os.PathLike[str] | bool = False
    accept: float | None = None
    #: If so, its predictions are wanted in place of any that were certified.
    has_own_model: bool = False


@dataclass(frozen=True, eq=False)
class Opened:
    """All that a `Labelling` holds."""

    results: Results
    #: The labels besides those that are kept in the files of `paths`.
    start: Start
    paths: WorkPaths | None = None
    sources: Sources = field(default_factory=Sources)
    #: Notes on the saved work that has been read.
    read: tuple[str, ...] = ()
    #: What has happened since, and is in no file.
    unsaved: tuple[Event, ...] = ()

    @property
    def notes(self) -> list[str]:
        """What was guessed about the columns, and where labels came from."""
        dataset, is_stored = self.results.dataset, self.results.fit.is_stored
        kind = [] if dataset.target is None or is_stored else dataset.target.notes
        notes = [*dataset.notes, *kind, *self.start.notes, *self.read]
        if names := self.results.fit.seeded:
            is_described = self.results.ledger.descriptions.keys() & names
            source = "description" if is_described else "name"
            option = "codebook" if is_described else "classes"
            notes.append(
                "These classes have no label, so each starts from the texts most like "
                f"its {source}: {listed(names)} (`{option}`)."
            )
        return notes

    @property
    def files(self) -> list[Path]:
        """The files that the table and its labels were read from."""
        own = (self.paths.labels, self.paths.audit) if self.paths else ()
        paths = (self.results.dataset.table.path, *self.start.paths, *own)
        return [path for path in paths if path is not None and path.exists()]

    def _with(self, results: Results, unsaved: tuple[Event, ...]) -> Self:
        start = self.start._replace(ledger=self.start.ledger.add(*unsaved))
        return replace(
            self, results=results, start=start, unsaved=self.unsaved + unsaved
        )

    def add(self, *events: Event) -> Self:
        """Return the job after events that are kept in memory alone."""
        return self._with(self.results.of(self.results.ledger.add(*events)), events)

    def finishing(self, ledger: Ledger, *, is_saved: bool) -> Self:
        """Return the job with a later ledger, judged by its goal."""
        new = () if is_saved else ledger.events[len(self.results.ledger.events) :]
        return self._with(replace(self.results.of(ledger), has_goal=True), new)

    def reread(self) -> "Opened":
        """Return the job with a target of tags, once its answers show that they are."""
        dataset, ledger = self.results.dataset, self.results.ledger
        labels = ledger.training_labels.labels
        target = with_ledger(dataset.labelled, dataset.own_cells, labels)
        if target is dataset.target:
            return self
        fit, seed = self.results.fit, self.results.seed
        model = fit.estimator if self.sources.has_own_model else None
        dataset = replace(dataset, target=target)
        opened = open_dataset(dataset, self.sources, model, seed, fit.progress)
        return opened.add(*log.in_spelling(self.unsaved, opened.results.ledger))

    def revised(self, progress: TaskProgress | None, **changes: Any) -> "Opened":
        """Return the job with other `Sources`. Those that are None stay."""
        fit = self.results.learning.fit
        results = replace(self.results, fit=fit.reporting_to(progress or fit.progress))
        if not (changes := {k: v for k, v in changes.items() if v is not None}):
            return replace(self, results=results)
        other = _with_labels(results, replace(self.sources, **changes)).add(
            *self.unsaved
        )
        # The model may well have the same labels to learn from.
        return replace(other, results=results.of(other.results.ledger))

    def work_files(self, save: str | os.PathLike[str] | None) -> WorkFiles:
        """Take the files in which new answers are kept, and read what they hold."""
        dataset = self.results.learning.dataset
        if self.start.ledger.audit is not None:
            raise InputError("New labels would end this job's `audit`; leave it out.")
        paths = WorkPaths(Path(save)) if save else self.paths or usual_paths(dataset)
        if paths is None:
            raise InputError(
                "The table is no file, so set `save` to one for the labels."
            )
        return WorkFiles(paths, dataset, self.start)


def _saved_paths(
    dataset: Dataset, saved: Any, given: Sequence[Path]
) -> WorkPaths | None:
    """Return where to look for saved work, unless its files were given anyway."""
    if not isinstance(saved, bool):
        return WorkPaths(Path(saved))
    paths = usual_paths(dataset) if saved else None
    if paths and any(
        same_file(a, b) for a in (paths.labels, paths.audit) for b in given
    ):
        return None
    return paths


def _with_labels(results: Results, sources: Sources) -> Opened:
    """Return the job of the dataset and the model of `results`, with all its labels."""
    dataset, accept = results.dataset, sources.accept
    check_accept(DEFAULT_ACCEPT if accept is None else accept)
    matcher, labels, table = Matcher(dataset), each(sources.labels), dataset.table
    # An earlier output is a file of labels for itself, if it has been typed over.
    if shows_sources(table, dataset.labelled):
        labels = [*(source for source in labels if source is not table), table]
    start = start_ledger(matcher, labels, sources.audit, accept or DEFAULT_ACCEPT)
    check_answered(start.ledger)
    added = naming.added_classes(dataset, start.ledger, sources.classes)
    ledger, read = start.ledger.add(*added), list[str]()
    start = start._replace(ledger=ledger)
    if (paths := _saved_paths(dataset, sources.saved, start.paths)) and paths.exist():
        ledger, read = resume(paths, matcher, start)
        ledger = naming.describing(dataset, ledger, sources.classes)
    if ledger.audit is not None and accept not in (None, ledger.audit.accept):
        ledger = ledger.add(replace(ledger.audit, accept=accept or DEFAULT_ACCEPT))
    results = results.of(ledger)
    _ = results.fit.encoded  # This refuses classes that cannot start from their names.
    finished = replace(results, has_goal=not sources.has_own_model)
    if finished.finishing and finished.finishing.is_certified:
        results = finished
        read.append("The predictions are those that were certified.")
    return Opened(results, start, paths, sources, tuple(read))


def _new_fit(
    dataset: Dataset, model: Any, progress: TaskProgress, *, is_stored: bool = False
) -> Fit:
    """Return the fit of `model` that suits a dataset, before any label."""
    taught, target = Ledger(len(dataset)).training_labels, dataset.target
    if isinstance(target, Tags):
        model = model if is_stored else unfitted_tagger(model, target)
        return TagFit(dataset, taught, model, progress, is_stored)
    model = model if is_stored else unfitted(model)
    return Fit(dataset, taught, model, progress, is_stored)


def _with_answered_target(dataset: Dataset, sources: Sources) -> Dataset:
    """Return the dataset with a target of tags, if other labels than its own are."""
    target = dataset.target
    if not isinstance(target, Classes) or target.are_single:
        return dataset
    are_tags, others = (
        None,
        [label_cells(file, target) for file in sources.labels or ()],
    )
    if paths := _saved_paths(dataset, sources.saved, ()):
        are_tags, saved = saved_kind(paths)
        for path in saved if are_tags is not False else ():
            with suppress(InputError):  # Reading its labels will say what is wrong.
                others.append(label_cells(as_table(path), target))
    found = with_answers(target, dataset.own_cells, others, are_tags=bool(are_tags))
    return dataset if found is target else replace(dataset, target=found)


def open_dataset(
    dataset: Dataset, sources: Sources, model: Any, seed: int, progress: TaskProgress
) -> Opened:
    """Return the job of fitting a copy of `model`, or else the usual one."""
    sources = replace(sources, labels=[*map(as_table, each(sources.labels))] or None)
    dataset = _with_answered_target(dataset, sources)
    if dataset.guess is not None:
        dataset.labelled.need_classes("`guess`")
    if model is None:
        model = (dataset.target or Classes("")).default_model(seed)
    ledger, fit = Ledger(len(dataset)), _new_fit(dataset, model, progress)
    if dataset.target is not None:
        return _with_labels(Results(ledger, fit, seed), sources)
    if any(value is not None for value in (sources.labels, sources.audit, dataset.key)):
        raise InputError("`labels`, `audit` and `key` need a `target` column.")
    return Opened(Results(ledger, fit, seed), Start(ledger))


def open_with_model(
    model: Any,
    source: Data,
    conventions: dict[str, Any],
    progress: TaskProgress = no_progress,
    without: Sequence[str] = (),
    *,
    is_piece: bool = False,
) -> Opened:
    """Read a table for a fitted model. The arguments are those of `from_model`.

    In a piece of a larger table, a column may be empty by chance.
    """
    encoder, classifier = stored.encoder_and_classifier(model)
    table, missing = as_table(source), conventions["missing"] or encoder.missing
    encoder = copy.copy(encoder).set_params(**conventions | {"missing": missing})
    progress("Preparing the columns", 0, 0)
    encoded, notes = stored.encode_other(
        encoder, table, progress, without, allow_empty=is_piece
    )
    target = stored_target(encoder, classifier)
    dataset = Dataset(table, target, encoder, encoded, tuple(notes))
    ledger = Ledger(len(dataset), target=target)
    fit = _new_fit(dataset, classifier, progress, is_stored=True)
    return Opened(Results(ledger, fit), Start(ledger))
