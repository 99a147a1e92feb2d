"""Fit a tagger to the labels of a ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from nearkin._checking.counts import tag_counts
from nearkin._checking.evaluation import Evaluation
from nearkin._checking.intervals import Estimate
from nearkin._checking.tag_evaluation import cross_validate_tags
from nearkin._core.errors import InputError
from nearkin._core.pipelines import gives_tags
from nearkin._core.types import Array, Data, Index, Mask
from nearkin._core.wording import listed
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._fewlabel.tag_scores import frequencies
from nearkin._labelling.fit import Fit
from nearkin._targets.tag_predictions import TagPredictions, predict_tags
from nearkin._targets.tags import Tags


@dataclass(frozen=True, eq=False)
class TagFit(Fit):
    """The `Fit` of a target of tags, whose `names` are the tags."""

    @property
    def target(self) -> Tags:
        """The dataset's target."""
        assert isinstance(self.dataset.target, Tags)
        return self.dataset.target

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self.is_stored:
            return tuple(map(str, self.estimator.classes_))
        taught = self.taught
        used = (name for text in taught.labels for name in self.target.names_in(text))
        return tuple(sorted({*used, *taught.seeds, *taught.descriptions}))

    @cached_property
    def cells(self) -> Index:
        """For each row and tag, 1 or 0 if someone has said so, and otherwise -1."""
        labels = [*self.taught.labels, None]
        return self.target.memberships(labels, self.names)[self.taught.codes]

    @cached_property
    def is_settled(self) -> Mask:
        return self.is_labelled & (self.cells >= 0).all(axis=1)

    @property
    def answers(self) -> Data:
        # Without a model, only which rows are labelled matters.
        return self.cells if self.has_model else np.where(self.is_settled, 0, None)  # type: ignore[call-overload]

    @cached_property
    def seeded(self) -> list[str]:
        return []

    @property
    def dtype(self) -> pl.DataType:
        return pl.String()

    @cached_property
    def fitted_labels(self) -> Any:
        """A frame with a column of `cells` for each tag, or None without a tag."""
        columns = dict(zip(self.names, self.cells.T, strict=True))
        return pl.DataFrame(columns) if columns else None

    @cached_property
    def _weighted(self) -> tuple[TableEncoder, Encoded]:
        if self.is_stored:
            return self.dataset.encoder, self.dataset.encoded
        encoder, encoded = self._reweighed(dict(self.taught.descriptions))
        encoder.tag_form_ = self.target.stored()
        return encoder, encoded

    @cached_property
    def has_model(self) -> bool:
        """Whether two rows have labels, and one of them a tag."""
        return self.is_stored or bool(
            (self.cells >= 0).any(axis=1).sum() > 1 and (self.cells == 1).any()
        )

    def check_classes(self) -> None:
        if not self.has_model:
            raise InputError(
                f"There are too few labels in {listed(self.target.column_names)}. Give "
                "a few rows their tags; 'nearkin suggest' chooses good ones."
            )

    @cached_property
    def model(self) -> Any:
        if self.is_stored:
            return self.estimator
        self.check_classes()
        self.progress(f"Fitting {type(self.estimator).__name__}", 0, 0)
        return clone(self.estimator).fit(self.encoded.X, self.fitted_labels)

    def _predicted(self, tags: Mask, chances: Array) -> TagPredictions:
        write = partial(self.target.written, dtype=None)
        result = TagPredictions.of(self.names, tags, chances, self.encoded.X, write)
        result = replace(result, unreadable=self.encoded.unreadable)
        rows = np.flatnonzero(self.is_labelled)
        return result.with_given(rows, self.cells[rows])

    @cached_property
    def predictions(self) -> TagPredictions:
        model = self.model
        if self.is_stored:
            return self._predicted(*predict_tags(model, self.encoded.X, self.progress))
        return self._predicted(model.transduction_ == 1, model.label_distributions_)

    @cached_property
    def best_guess(self) -> TagPredictions | None:
        """The predictions or, until there is a model, each tag's share so far."""
        if self.has_model:
            return self.predictions
        if not (self.names and self.is_labelled.any()):
            return None
        chances = np.tile(frequencies(self.cells), (len(self.cells), 1))
        return self._predicted(chances > 0.5, chances)

    @cached_property
    def totals(self) -> dict[str, Estimate]:
        result, model = self.predictions, self.model
        counts = tag_counts(
            result.probabilities[~result.unreadable],
            result.known[~result.unreadable],
            model.left_out_probabilities_,
            model.left_out_tags_,
        )
        return dict(zip(self.names, counts, strict=True))

    def cross_validated(self, models: Sequence[Any], **settings: Any) -> Evaluation:
        taggers = [unfitted_tagger(model, self.target) for model in models]
        X = self.encoded.X
        return cross_validate_tags(taggers, X, self.fitted_labels, **settings)


def unfitted_tagger(model: Any, target: Tags) -> Any:
    """Return a copy of a tagger, or raise for a model that gives one class a row."""
    if not gives_tags(model):
        target.need_classes(type(model).__name__)
    return clone(model)
