"""Everything that is known about the labels of a table's rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Data, Index
from nearkin._core.wording import count, quoted
from nearkin._io.cells import unnamed
from nearkin._io.labels import read_labels
from nearkin._io.table import Table
from nearkin._labelling.corrections import find_corrections
from nearkin._labelling.label_files import LabelFile, TypedLabels, read_label_file
from nearkin._labelling.merging import Merged, merge_labels
from nearkin._labelling.preparing import doubts_about_classes
from nearkin._targets.predictions import Predictions


def _each(sources: Data) -> list[Data]:
    """Return one source, several or None as a list."""
    if sources is None or isinstance(sources, list | tuple):
        return list(sources or ())
    return [sources]


def _emptied(cells: pl.Series, rows: Index) -> pl.Series:
    if not len(rows):
        return cells
    # A null position gives a null cell of any type, which `scatter` cannot write.
    return cells.gather(pl.int_range(len(cells), eager=True).scatter(rows, None))


class LabelStore:
    """Holds a table's own labels, files of labels, corrections and an audit's answers.

    Attributes
    ----------
    merged : Merged
        All of them together.
    notes : list of str
        What was taken from where.
    """

    def __init__(
        self,
        table: Table,
        target: str,
        *,
        labels: Data,
        audit: Data,
        key: str | None,
        unlabeled: Sequence[str] | None,
        match_case: bool,
    ) -> None:
        self._table, self._target = table, target
        self._unlabeled, self._match_case = unlabeled, match_case
        self._read = partial(read_label_file, table=table, target=target, key=key)
        self._files = [self._read(source) for source in _each(labels)]
        self._audits = [self._read(source) for source in _each(audit)]
        self._corrections: list[TypedLabels] = []
        #: Labels by position that replace whatever else a row has; None is no label.
        self._changes: dict[int, Any] = {}
        self._doubts: list[str] = []
        self.merged = self._merge()
        self.notes = [
            f"Read {count(file.typed.cells.count(), noun)} from {file.name}."
            for files, noun in ((self._files, "label"), (self._audits, "answer"))
            for file in files
        ]

    @property
    def is_audited(self) -> bool:
        """Whether the answers of an audit were given."""
        return bool(self._audits)

    @property
    def paths(self) -> list[Path]:
        """The files that labels were read from."""
        return [file.path for file in self._files if file.path]

    @property
    def n_skipped(self) -> int:
        """How many rows of the audit got no answer, or were deleted from its file."""
        n_skipped = 0
        for file in self._audits:
            typed = file.typed
            rows = typed.rows[typed.cells.is_not_null().to_numpy()]
            n_answered = len(np.intersect1d(rows, self.merged.audited))
            n_skipped += max(0, (file.n_drawn or file.n_lines) - n_answered)
        return n_skipped

    @property
    def warnings(self) -> list[str]:
        """What looks wrong in the labels."""
        found = [*self.merged.warnings, *self._doubts_about_files(), *self._doubts]
        if n_rows := self.merged.n_held_back:
            found.append(
                f"{count(n_rows, 'audited row')} came as labels too. They were not "
                "learned from, since that would end the audit's guarantee."
            )
        return found

    def _doubts_about_files(self) -> list[str]:
        audited = {file.name for file in self._audits}
        found = [w for file in self._files + self._audits for w in file.warnings]
        found += [
            f"{file.name} was drawn for an audit. Learning from it ends that audit's "
            "guarantee, so draw a new sample for the next."
            for file in self._files
            if file.n_drawn and file.name not in audited
        ]
        return found + [
            f"{file.name} does not come from 'nearkin audit'. The audit holds only if "
            "its rows were drawn at random, which those of 'nearkin suggest' are not."
            for file in self._audits
            if not file.n_drawn
        ]

    def _merge(self) -> Merged:
        cells = self._table.cells
        own = (
            unnamed(cells[self._target])
            if self._target in cells.columns
            else pl.Series(dtype=pl.String).clear(len(cells))
        )
        typed = [file.typed for file in self._files] + self._corrections
        whole = TypedLabels("the table", np.arange(len(own)), own)
        for file in self._files:
            if (replaced := file.replaced) is not None:
                own = _emptied(own, whole.agreeing(replaced, self._match_case))
                typed = [
                    source.without(source.agreeing(replaced, self._match_case))
                    for source in typed
                ]
        if self._changes:
            rows = np.fromiter(self._changes, np.intp)
            own = _emptied(own, rows)
            typed = [source.without(rows) for source in typed]
            values = pl.Series(list(self._changes.values()), strict=False)
            typed.append(TypedLabels("set_labels", rows, values))
        merged = merge_labels(
            own.alias(self._target),
            self._table.row_numbers,
            typed,
            [file.typed for file in self._audits],
            unlabeled=self._unlabeled,
            match_case=self._match_case,
        )
        doubts = doubts_about_classes(merged.labels.alias(self._target))
        return replace(merged, warnings=merged.warnings + doubts)

    def labelled_table(self) -> Table:
        """Return the table with the merged labels in its column of labels."""
        columns = {column.name: column for column in self._table.cells}
        columns[self._target] = self.merged.cells
        return replace(self._table, cells=pl.DataFrame(columns))

    def change(self, rows: Index, labels: Sequence[Any]) -> None:
        """Give the rows at some positions these labels, in place of any others."""
        if len(audited := np.intersect1d(rows, self.merged.audited)):
            raise InputError(
                f"Row {self._table.row_numbers[audited[0]]} is part of the audit, so "
                "it must not be learned from."
            )
        before = self._changes
        self._changes = before | dict(zip(rows.tolist(), labels, strict=True))
        try:
            self.merged = self._merge()
        except InputError:
            self._changes = before
            raise

    def replace_audit(self, audit: Data) -> None:
        """Take these answers in place of any others."""
        self._audits = [self._read(source) for source in _each(audit)]
        self.merged = self._merge()

    def read_classes(self, names: Sequence[str]) -> list[str | None]:
        """Return each name in the one spelling of its class; None marks no class."""
        # The empty cell stands for the unlabelled rows, on which -1's meaning depends.
        cells = pl.Series(self._target, [*names, None], pl.String)
        labels, _ = read_labels(cells, self._unlabeled, match_case=self._match_case)
        doubts_about_classes(labels)  # This refuses measurements.
        return labels.to_list()[:-1]

    def take_corrections(self, predict: Callable[[pl.Series], Predictions]) -> None:
        """Add the predictions that were typed over in earlier outputs, as labels.

        `predict` fits the job's model on other labels.
        """
        for file in (file for file in self._files if file.results):
            found = self._corrections_in(file, predict)
            if found is None:
                self._doubts.append(
                    f"The predictions in {file.name} do not come back with these "
                    "options, so corrections typed over them cannot be found. Use the "
                    "options of that run, or type the corrections into column "
                    f"{quoted(file.column)}."
                )
            elif len(found.rows):
                self._corrections.append(found)
                n_rows = count(len(found.rows), "correction")
                self.notes.append(f"Took {n_rows} from {found.name} as labels.")
        if self._corrections:
            self.merged = self._merge()

    def _corrections_in(
        self, file: LabelFile, predict: Callable[[pl.Series], Predictions]
    ) -> TypedLabels | None:
        try:
            found = find_corrections(
                file, len(self._table.cells), predict, match_case=self._match_case
            )
        except InputError:  # The file's labels are too few to have given its results.
            return None
        # An output shows an audit's answers in place of the predictions.
        return found and found.without(self.merged.audited)
