"""Everything that follows from a dataset, a ledger and a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nearkin._checking.audit import Audit, audit_predictions, void_audit
from nearkin._checking.groups import unreached_groups
from nearkin._checking.verdict import Verdict
from nearkin._core.errors import InputError
from nearkin._core.types import Index, LabelArray
from nearkin._io.table import Table
from nearkin._labelling import leaks
from nearkin._labelling.dataset import (
    NOTE_COLUMN,
    Dataset,
    earlier_results,
    notes_in,
    without_columns,
)
from nearkin._labelling.drawing import verified_sample
from nearkin._labelling.events import THE_PAGE, LabelOrigin
from nearkin._labelling.finishing import Finishing
from nearkin._labelling.fit import Fit, as_objects
from nearkin._labelling.ledger import NO_CLASS, Ledger, label_series
from nearkin._labelling.output import (
    CORRECTED,
    Output,
    aids_for,
    labelled_table,
    origin_names,
)
from nearkin._labelling.summary import Summary, describe_group, group_warning
from nearkin._labelling.verdicts import verdict_of
from nearkin._targets.predictions import Predictions

#: Warnings name so many of the groups that no label reaches.
_GROUPS_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Results:
    """Each part is worked out when it is first needed, and none changes another."""

    ledger: Ledger
    fit: Fit
    seed: int = 0
    #: Whether the predictions are judged by the ledger's goal.
    has_goal: bool = False
    #: If the dataset is a random sample of a table, how many rows that has besides.
    n_beyond: int = 0

    @property
    def dataset(self) -> Dataset:
        """The table."""
        return self.fit.dataset

    @property
    def learning(self) -> Self:
        """These results, for work that needs a table's own labels."""
        if self.fit.is_stored or self.dataset.target is None:
            raise InputError("This needs labels; give the table's `target` column.")
        return self

    def of(self, ledger: Ledger) -> Self:
        """Return the results of another ledger, with the same fit if that will do."""
        return replace(self, ledger=ledger, fit=self.fit.of(ledger.training_labels))

    def typed(self, codes: Index) -> pl.Series:
        """Return the ledger's labels with these codes, as the table writes its own."""
        text = label_series(self.ledger.labels, codes)
        target = self.dataset.target
        return text if target is None else target.written(text, self.ledger.dtype)

    @cached_property
    def table(self) -> Table:
        """The table with every label and answer in its column of labels."""
        dataset, ledger = self.dataset, self.ledger
        if dataset.target is None or self.fit.is_stored:
            return dataset.table
        target, cells = dataset.target, dataset.table.cells
        columns = {column.name: column for column in cells}
        if (is_changed := pl.Series(ledger.origins > LabelOrigin.GIVEN)).any():
            filled = target.filled(cells, self.typed(ledger.codes), is_changed)
            columns |= {column.name: column for column in filled}
        elif dataset.no_column is not None:
            columns[target.name] = dataset.own_cells
        return replace(dataset.table, cells=pl.DataFrame(columns))

    @cached_property
    def finishing(self) -> Finishing | None:
        """Where the table stands on the way to its goal, if it has one."""
        has_goal = (
            self.has_goal and self.ledger.goal is not None and not self.ledger.audit
        )
        return Finishing(self.ledger, self.fit, self.seed) if has_goal else None

    @cached_property
    def _named(self) -> tuple[list[str], Predictions]:
        """The text of every class, and the model's predictions over all of them."""
        fit, ledger = self.fit, self.ledger
        result = (fit.best_guess if self.finishing else None) or fit.predictions
        codes = [ledger.codes[ledger.codes != NO_CLASS]]
        if self.finishing and (evidence := self.finishing.evidence):
            codes.append(evidence.predicted)
        labels = (ledger.labels[code] for part in codes for code in np.unique(part))
        used = (name for label in labels for name in ledger.target.names_in(label))
        names = list(dict.fromkeys([*fit.names, *used]))
        if len(names) == len(fit.names):
            return names, result
        classes = self.dataset.labelled.typed(pl.Series(names), fit.dtype)
        order = classes.arg_sort().to_numpy()
        places = np.argsort(order)[: len(fit.names)]
        wider = result.widened(as_objects(classes[order]), places)
        return [names[place] for place in order], wider

    def _places(self, codes: Index) -> Index:
        """Return the ledger's labels with these codes, as the predictions hold them."""
        labels = [*self.ledger.labels, None]
        return self.dataset.labelled.coded(labels, self._named[0])[codes]

    @cached_property
    def predictions(self) -> Predictions:
        """The table's classes: the answers, and what a check has tested if one has."""
        result, ledger = self._named[1], self.ledger
        if self.finishing and (evidence := self.finishing.evidence):
            is_left = (evidence.truth == NO_CLASS) & (evidence.check.rows >= 0)
            result = result.with_frozen(
                evidence.check.rows[is_left],
                self._places(evidence.predicted[is_left]),
                evidence.check.confidence[is_left],
            )
        if len(rows := np.flatnonzero(ledger.is_known & ~result.given)):
            result = result.with_given(rows, self._places(ledger.codes[rows]))
        return result

    def _answers(self, rows: Index) -> LabelArray:
        classes = np.array([*self._named[1].classes.tolist(), None], dtype=object)
        return classes[self._places(self.ledger.codes[rows])]

    @cached_property
    def audit(self) -> Audit | None:
        """What the audit's answers show, if there is one."""
        drawn = self.ledger.audit
        if drawn is None or not self.ledger.is_known[drawn.rows].any():
            return None
        # The model's own classes alone, so that the audit can name the new ones.
        result, sample = (
            self.fit.predictions,
            verified_sample(self.dataset, self.ledger, self.seed),
        )
        result = replace(result, classes=self._named[1].classes[self._own_places])
        if isinstance(sample, str):
            return void_audit(
                result, drawn.rows, self._answers(drawn.rows), drawn.accept, sample
            )
        answers = self._answers(sample.rows)
        return audit_predictions(
            result, sample.rows, answers, drawn.accept, sample.population, self.n_beyond
        )

    @property
    def _own_places(self) -> list[int]:
        return [self._named[0].index(name) for name in self.fit.names]

    @cached_property
    def audited(self) -> tuple[Index, Predictions] | None:
        """The audit's answered rows, and what was predicted for them."""
        if self.ledger.audit is None or self.audit is None:
            return None
        rows = self.ledger.audit.rows[self.ledger.is_known[self.ledger.audit.rows]]
        return rows, self._named[1][rows]

    @cached_property
    def verdict(self) -> Verdict | None:
        """What can be said of the table against its goal, if it has one."""
        return verdict_of(self.finishing) if self.finishing else None

    @cached_property
    def groups(self) -> list[Summary]:
        """The groups of similar rows that no label reaches."""
        if not self.fit.has_model:
            return []
        result, encoded = self.predictions, self.fit.encoded
        found = unreached_groups(
            self.fit.metric, encoded.X, result.unfamiliar & ~encoded.blank
        )
        return [
            describe_group(g, result, self.dataset.table.row_numbers) for g in found
        ]

    @cached_property
    def input_warnings(self) -> list[str]:
        """What looks wrong in the cells and the answers. This needs no model."""
        fit, ledger, found = self.fit, self.ledger, []
        if self.dataset.target is not None:
            known = label_series(ledger.labels, ledger.codes[ledger.codes != NO_CLASS])
            for label, warning in self.dataset.target.slips(known).items():
                row = np.argmax(ledger.codes == ledger.labels.index(label))
                source = getattr(ledger.events[ledger.steps[row]], "source", THE_PAGE)
                number = self.dataset.table.row_numbers[row]
                found.append(f"{warning} It was given to row {number}, in {source}.")
        found += fit.encoded.warnings
        return found + leaks.filled_where_labeled(
            self.table, fit.encoded, fit.is_labelled
        )

    @cached_property
    def warnings(self) -> list[str]:
        """What looks wrong in the cells, the answers and the results."""
        found = list(self.input_warnings)
        if not self.fit.has_model:
            return found
        # New rows whose cells look wrong, say in other units, form a group as well.
        is_explained = self.fit.is_stored and self.fit.encoded.warnings
        if not is_explained and not (self.verdict and self.verdict.certified):
            found += map(group_warning, self.groups[:_GROUPS_SHOWN])
        return found + list(self.audit.warnings if self.audit else ())

    @cached_property
    def origins(self) -> pl.Series:
        """Where each row's class came from, in the words of an output."""
        origins = origin_names(np.where(self.ledger.is_known, self.ledger.origins, 0))
        if self.fit.is_stored or not (self.ledger.origins > LabelOrigin.GIVEN).any():
            return origins
        own, _ = self.dataset.labelled.parse(self.dataset.own_cells)
        now = label_series(self.ledger.labels, self.ledger.codes)
        differs = (own != now).fill_null(False) & pl.Series(
            (self.ledger.origins > LabelOrigin.GIVEN) & self.ledger.is_known
        )
        return origins.set(differs, CORRECTED)

    def _note_column(self, *, replace: bool) -> list[pl.Series]:
        """Return the notes, if there are any, with those of any replaced results."""
        notes = pl.Series(dtype=pl.String).clear(len(self.dataset))
        if replace:
            notes = notes_in(self.table, self.dataset.labelled)
        if written := self.ledger.notes:
            notes.scatter(list(written), list(written.values()))
        return [notes.alias(NOTE_COLUMN)] if notes.count() else []

    def output(self, *, details: bool, replace: bool) -> Output:
        """Return the whole table with its results, in place of older ones if asked."""
        result, table, target = self.predictions, self.table, self.dataset.labelled
        dropped = earlier_results(table.cells.columns, target) if replace else []
        if dropped:
            table = without_columns(table, dropped)
        claims = []
        if self.audit is not None:
            claims.append(pl.Series("accepted", self.audit.accepted | result.given))
        if self.verdict is not None:
            answered, predicted, wrong = (
                f"{n:,} {what}" for what, n in self.verdict.breakdown
            )
            texts = pl.Series(
                "verdict", [f"one of {predicted}; {wrong}", f"one of {answered}"]
            )
            claims.append(texts.gather(result.given.astype(int)))
        return labelled_table(
            table,
            target,
            result,
            details=details,
            origins=self.origins,
            claims=(*claims, *self._note_column(replace=replace)),
            aids=aids_for(self.dataset, None),
        )
