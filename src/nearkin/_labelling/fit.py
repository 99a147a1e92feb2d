"""Fit a model to the labels of a ledger."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from nearkin._checking.evaluation import Evaluation, TooFewLabelsError, cross_validate
from nearkin._checking.intervals import Estimate
from nearkin._core.errors import InputError
from nearkin._core.pipelines import gives_tags
from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Data, LabelArray, Mask
from nearkin._core.wording import listed, quoted
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._geometry.metric import Metric
from nearkin._labelling import guesses, seeding
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.ledger import NO_CLASS, TrainingLabels, label_series
from nearkin._labelling.neighbors import plain_metric
from nearkin._targets.predictions import (
    Predictions,
    fitted_rows,
    predict_rows,
)


def unfitted(model: Any) -> Any:
    """Return a copy of a classifier, for which only None marks an unlabelled row."""
    if gives_tags(model):
        raise InputError(
            f"{type(model).__name__} gives a row several tags, but the labels are read "
            "as classes. Set `tags`."
        )
    if not (hasattr(model, "predict_proba") and hasattr(model, "unlabeled")):
        raise TypeError(
            f"model must be a nearkin classifier, such as PULLMS(); got {model!r}. For "
            "a fitted pipeline or a model file, use Labelling.from_model."
        )
    model = clone(model)
    model.unlabeled = None
    return model


def as_objects(labels: pl.Series) -> LabelArray:
    """Return labels as an estimator takes them."""
    return np.array(labels.to_list(), dtype=object)


@dataclass(frozen=True, eq=False)
class Fit:
    """A model of one set of labels. Each part is worked out when it is first needed.

    `estimator` is fitted already if `is_stored`, and is otherwise copied and fitted.
    """

    dataset: Dataset
    taught: TrainingLabels
    estimator: Any
    progress: TaskProgress
    is_stored: bool = False

    @property
    def is_labelled(self) -> Mask:
        """Which rows have a label that is learned from."""
        return self.taught.codes != NO_CLASS

    @property
    def is_settled(self) -> Mask:
        """Which of those rows have a label that leaves nothing unknown."""
        return self.is_labelled

    @property
    def answers(self) -> Data:
        """The labels that people gave, as `nearkin.suggest` takes them."""
        return np.where(self.is_labelled, as_objects(self.fitted_labels), None)  # type: ignore[call-overload]

    @cached_property
    def _known(self) -> pl.Series:
        """The labels, and the guesses that stand in for them."""
        labels = label_series(self.taught.labels, self.taught.codes)
        if self.dataset.guess is not None:
            labels = guesses.with_seeds(self.dataset, labels)
        return labels

    @cached_property
    def _text(self) -> pl.Series:
        """Those, and the labels of the rows that start a class which has none."""
        return seeding.with_seeds(
            self._known, self.taught, self.dataset.encoded, self.progress
        )

    @cached_property
    def seeded(self) -> list[str]:
        """The classes that rest on their name or description alone."""
        started = self._text.filter(self._known.is_null()).drop_nulls()
        found = set(started)
        return [
            n for n in {**self.taught.seeds, **self.taught.descriptions} if n in found
        ]

    @property
    def dtype(self) -> pl.DataType:
        """The type of the names, as the model and its predictions have them."""
        return self.fitted_labels.dtype

    @cached_property
    def fitted_labels(self) -> pl.Series:
        """What the model is fitted on, in the labels' own type."""
        if (target := self.dataset.target) is None:
            return self._text
        dtype = self.taught.dtype
        if dtype == pl.Null and self.dataset.guess is not None:
            dtype = self.dataset.table.cells[self.dataset.guess].dtype
        return target.typed(self._text, dtype)

    @cached_property
    def _weighted(self) -> tuple[TableEncoder, Encoded]:
        if self.is_stored:
            return self.dataset.encoder, self.dataset.encoded
        described, firsts = self.taught.descriptions, self._text.arg_unique()
        pairs = zip(self.fitted_labels[firsts], self._text[firsts], strict=True)
        return self._reweighed(
            {own: described[text] for own, text in pairs if text in described}
        )

    def _reweighed(self, descriptions: dict[Any, str]) -> tuple[TableEncoder, Encoded]:
        encoder = copy.copy(self.dataset.encoder)
        return encoder, encoder.reweigh(
            self.dataset.encoded,
            self.fitted_labels,
            descriptions=descriptions,
            progress=self.progress,
        )

    @property
    def encoder(self) -> TableEncoder:
        """The encoder, with its blocks weighted by these labels."""
        return self._weighted[0]

    @property
    def encoded(self) -> Encoded:
        """The table as `encoder` turns it into numbers."""
        return self._weighted[1]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The text of each class of `predictions`, whose own may be numbers."""
        if self.is_stored:
            return tuple(map(str, self.estimator.classes_))
        firsts = self._text.arg_unique()
        pairs = zip(self.fitted_labels[firsts], self._text[firsts], strict=True)
        return tuple(text for _, text in sorted(p for p in pairs if p[1] is not None))

    @property
    def has_model(self) -> bool:
        """Whether there are two classes to tell apart."""
        return len(self.names) > 1

    def check_classes(self) -> None:
        """Raise unless there are two classes to tell apart."""
        name = quoted(self.dataset.labelled.name)
        if not self.names:
            raise self.dataset.no_column or InputError(
                f"Column {name} has no labels. Label a few rows of at least two "
                "classes; 'nearkin suggest' chooses good ones."
            )
        if not self.has_model:
            raise InputError(
                f"Column {name} has only one class, {quoted(self.names[0])}. Label "
                "rows of at least two classes."
            )

    @cached_property
    def model(self) -> Any:
        """The fitted classifier."""
        if self.is_stored:
            return self.estimator
        self.check_classes()
        model, X = clone(self.estimator), self.encoded.X
        task = partial(self.progress, f"Fitting {type(model).__name__}")
        own_callback = model.callback

        def report(step: Any) -> Any:
            task(step.iteration, step.max_iter)
            return own_callback and own_callback(step)

        task(0, 0)
        model.callback = report
        model.fit(X, as_objects(self.fitted_labels))
        model.callback = own_callback
        return model

    @cached_property
    def metric(self) -> Metric:
        """The learned distance or, until there are two classes, the plain one."""
        return self.model.metric_ if self.has_model else plain_metric(self.encoded.X)

    @cached_property
    def predictions(self) -> Predictions:
        """Each row's class. A row that only started a class is predicted like any."""
        model, X, given = self.model, self.encoded.X, self.is_labelled
        if self.is_stored:
            result = predict_rows(model, X, self.progress)
            return replace(result, unreadable=self.encoded.unreadable)
        result = fitted_rows(model, X, given, self.progress)
        if len(seeds := np.flatnonzero(self._text.is_not_null().to_numpy() & ~given)):
            result = result.with_rows(seeds, predict_rows(model, X[seeds]))
        if self.seeded:
            result = seeding.modest(result, np.isin(self.names, self.seeded))
        if self.dataset.guess is not None:
            self.progress("Weighing the guesses", 0, 0)
            result = guesses.combined(
                self.dataset, self.names, result, self._held_out()
            )
        return replace(result, unreadable=self.encoded.unreadable & ~given)

    def _held_out(self) -> Array:
        codes = self._text.replace_strict(
            self.names, range(len(self.names)), default=-1
        )
        return guesses.held_out(
            self.model, self.encoded.X, codes.to_numpy(), self.is_labelled
        )

    @cached_property
    def best_guess(self) -> Predictions | None:
        """The predictions or, while only one class is known, that class for all."""
        if self.has_model or not self.names:
            return self.predictions if self.names else None
        given, classes = (
            self.is_labelled,
            as_objects(self.fitted_labels.drop_nulls()[:1]),
        )
        # Laplace's rule of succession gives the chance that the next row is like these.
        chances = np.where(given, 1, (given.sum() + 1) / (given.sum() + 2))[:, None]
        codes = np.zeros(len(given), np.intp)
        return Predictions(
            classes, codes, chances, codes > 0, given, self.encoded.unreadable & ~given
        )

    @property
    def totals(self) -> dict[str, Estimate]:
        """How many rows have each name, where the model can give an interval."""
        return {}

    def cross_validated(self, models: Sequence[Any], **settings: Any) -> Evaluation:
        """Return the scores of some estimators on these labels."""
        if names := [name for name in self.names if name not in self.taught.labels]:
            raise TooFewLabelsError(
                f"There is no label to hold out for {listed(names)}. Label a few rows "
                "of each class, or draw an audit."
            )
        labels = as_objects(self.fitted_labels)
        return cross_validate(
            [*map(unfitted, models)], self.encoded.X, labels, **settings
        )

    def reporting_to(self, progress: TaskProgress) -> "Fit":
        """Return this fit, with what it has worked out, under another `progress`."""
        other = replace(self)
        vars(other).update(vars(self), progress=progress)
        return other

    def knowing(self, other: "Fit", predictions: Predictions) -> "Fit":
        """Return this fit with the model of `other`, which predicts these rows so."""
        fit, weighted = replace(self), (other.encoder, self.dataset.encoded)
        vars(fit).update(model=other.model, predictions=predictions, _weighted=weighted)
        return fit

    def of(self, taught: TrainingLabels) -> "Fit":
        """Return the fit of other labels, or this one if they teach the same."""
        return self if taught == self.taught else replace(self, taught=taught)
