"""A Parquet table that only the workers read."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from dask.delayed import delayed

from nearkin._checking.audit import acceptance
from nearkin._cluster import counters, tasks
from nearkin._cluster.answers import named_rows, pool_numbers, pool_results
from nearkin._cluster.connection import Cluster
from nearkin._cluster.folder import atomic_folder, part_name
from nearkin._cluster.nearest import merged
from nearkin._cluster.pieces import Piece, cut, joined
from nearkin._cluster.sample import choose, unlabeled_limit
from nearkin._core.errors import InputError
from nearkin._core.pipelines import refuse_tagger
from nearkin._core.sampling import sampled_ranks
from nearkin._core.types import Index
from nearkin._core.wording import count
from nearkin._io.cells import as_text
from nearkin._io.labels import read_labels
from nearkin._io.limits import MAX_CELLS, MAX_ROWS
from nearkin._io.names import find_column, match_names
from nearkin._io.table import Table
from nearkin._labelling import neighbors
from nearkin._labelling.dataset import positions
from nearkin._labelling.events import LabelOrigin
from nearkin._labelling.job import Labelling
from nearkin._labelling.opening import open_with_model
from nearkin._labelling.output import Output
from nearkin._labelling.results import Results
from nearkin._labelling.reviewing import audit_summary
from nearkin._labelling.summary import Summary, combined
from nearkin._search.exact import without_own


def _task(function: Any, *arguments: Any) -> Any:
    """Return a delayed call whose plain arguments Dask does not look inside."""
    return delayed(function)(*(delayed(a, traverse=False) for a in arguments))


def _each_kind_once(pieces: list[Piece], messages: Sequence[list[str]]) -> list[str]:
    """Return one of each kind of the pieces' warnings, with where it first arose."""
    kinds = defaultdict(list)
    for piece, own in zip(pieces, messages, strict=True):
        for message in own:
            # Warnings of a kind differ in their counts, and in examples after a colon.
            kind = re.sub(r"(?<= )[0-9,]+ \w+", "", message.partition(": ")[0])
            kinds[kind].append((piece, message))
    warnings = []
    for (piece, message), *others in kinds.values():
        where = f"Rows {piece.offset + 1:,} to {piece.offset + piece.n_rows:,}"
        if others:
            where += f", and likewise {count(len(others), 'other part')}"
        warnings.append(f"{where}: {message}" if len(pieces) > 1 else message)
    return warnings


def _settled(sample: Results, pool: Results | None) -> tasks.Settled:
    """Return the results of the rows in the fit, and in the pool of an audit."""
    last, own = pool or sample, sample.fit.predictions.classes.tolist()
    classes = last.predictions.classes
    names = as_text(pl.Series(classes.tolist())).to_list()
    places = np.array([names.index(name) for name in as_text(pl.Series(own))])
    name, threshold = sample.dataset.labelled.name, None
    numbers, result = (
        sample.table.row_numbers,
        sample.predictions.widened(classes, places),
    )
    origins, cells = sample.origins, sample.table.cells[name]
    if pool is not None:
        both = np.concatenate([pool.table.row_numbers, numbers])
        numbers, firsts = np.unique(both, return_index=True)
        result = pool.predictions.followed_by(result)[firsts]
        origins = pl.concat([pool.origins, origins])[firsts]
        columns = [pool.table.cells[name].to_frame(), cells.to_frame()]
        cells = pl.concat(columns, how="vertical_relaxed").to_series()[firsts]
        threshold = (pool.audit and pool.audit.threshold) or np.inf
    has_files = (last.ledger.origins > LabelOrigin.GIVEN).any()
    return tasks.Settled(
        numbers, result, origins, cells if has_files else None, places, threshold
    )


class LargeTable:
    """Samples, labels and searches a table on a cluster, each piece as a `Labelling`.

    `conventions` are the keyword arguments of `Labelling.from_model` for its cells.
    """

    def __init__(
        self,
        path: Path,
        cluster: Cluster,
        without: Sequence[str] = (),
        **conventions: Any,
    ) -> None:
        self.without = tuple(without)
        self.path, self.cluster, self.conventions = path, cluster, conventions
        self.pieces, self.columns = cut(path)
        self.n_rows = sum(piece.n_rows for piece in self.pieces)

    def sample(
        self,
        target: str,
        model: Any,
        *,
        unlabeled: Sequence[str] | None,
        match_case: bool,
        named: Index,
    ) -> Table:
        """Return the labelled rows, and the others that `model` would learn from.

        The rows with the numbers `named` have labels in other files, and come too.
        """
        is_new = not target.isdecimal() and not match_names([target], self.columns)
        target = target if is_new else find_column(target, self.columns)

        def are_labels(values: list[Any]) -> list[bool]:
            cells = pl.Series(target, values, strict=False)
            if self.pieces[0].file.scan().collect_schema().get(target) == pl.Enum:
                cells = cells.cast(pl.Enum(cells.drop_nulls().cast(pl.String)))
            # The sample's labels are read again, and warn with their true counts.
            labels, _ = read_labels(cells, unlabeled, match_case=match_case)
            return labels.is_not_null().to_list()

        if is_new:
            ranks = sampled_ranks(self.n_rows, unlabeled_limit(model))
            return self._without_counters(self.rows(np.union1d(ranks + 1, named)))
        counts = self.cluster.run(
            "Finding the labels",
            [_task(tasks.count_labels, piece, target) for piece in self.pieces],
        )
        choices, size = choose(counts, target, are_labels, unlabeled_limit(model))
        if size > min(MAX_ROWS, MAX_CELLS // len(self.columns)):
            raise InputError(
                f"The labelled rows and the sample of the others come to {size:,} "
                "rows, too many to fit on. Fit a model on part of the table, then use "
                "'nearkin predict'."
            )
        parts = [
            _task(tasks.sample, piece, target, choice)
            for piece, choice in zip(self.pieces, choices, strict=True)
            if choice.labels or len(choice.ranks)
        ]
        sample = joined(self.cluster.run("Gathering a sample", parts), self.path)
        if len(np.setdiff1d(named, sample.row_numbers)):
            sample = self.rows(np.union1d(sample.row_numbers, named))
        return self._without_counters(sample)

    def named_in(self, files: Sequence[Any], key: str | None) -> Index:
        """Return the numbers of the rows that some files of labels are about."""
        if not files:
            return np.empty(0, np.intp)
        key = key and find_column(key, self.columns)
        named = pl.concat([named_rows(file, self.columns, key) for file in files])
        if key is not None:
            parts = [
                _task(tasks.rows_with_keys, piece, key, named) for piece in self.pieces
            ]
            return np.concatenate(self.cluster.run("Finding the keys", parts))
        numbers = np.unique(named.cast(pl.Int64, strict=False).drop_nulls().to_numpy())
        return numbers[(numbers > 0) & (numbers <= self.n_rows)]

    def pool(
        self,
        job: Labelling,
        labels: Sequence[Any],
        audit: Sequence[Any],
        accept: float | None,
    ) -> Results:
        """Return the results for the pool of audits, and for the labelled rows."""
        numbers = np.union1d(
            pool_numbers(self.n_rows), self.named_in(labels, job.results.dataset.key)
        )
        numbers = np.union1d(
            numbers, job.table.row_numbers[job.results.ledger.is_known]
        )
        return pool_results(
            job,
            self.rows(numbers),
            self.n_rows,
            self.conventions,
            labels=labels,
            audit=audit,
            accept=accept,
        )

    def _without_counters(self, sample: Table) -> Table:
        left_out = (*sample.annotations, *self._counters(sample.cells))
        return replace(sample, annotations=left_out)

    def _counters(self, sample: pl.DataFrame) -> list[str]:
        """Return the columns that would be taken for counters in the whole table."""
        if len(sample) == self.n_rows or not (names := counters.candidates(sample)):
            return []
        parts = [_task(counters.runs_of, piece, names) for piece in self.pieces]
        runs = zip(*self.cluster.run("Finding row counters", parts), strict=True)
        return [
            n for n, own in zip(names, runs, strict=True) if counters.counts_rows(own)
        ]

    def rows(self, numbers: Index) -> Table:
        """Return the rows with these sorted, distinct numbers."""
        parts = [
            _task(Piece.table, piece, own - 1 - piece.offset)
            for piece in self.pieces
            if len(own := numbers[piece.share(numbers)])
        ]
        return joined(self.cluster.run("Fetching rows", parts), self.path)

    def _shared(self, pipeline: Any) -> tuple[Any, list[Piece]]:
        """Return what the tasks share, and pieces that still fit as numbers."""
        refuse_tagger(pipeline, "--scheduler")
        width = pipeline[-1].n_features_in_ + len(pipeline[-1].classes_)
        model = delayed(
            tasks.SharedModel(pipeline, self.conventions, self.without), traverse=False
        )
        return model, cut(self.path, width)[0]

    def label(
        self,
        pipeline: Any,
        folder: Path,
        *,
        details: bool,
        sample: Labelling | None = None,
        pool: Results | None = None,
    ) -> tuple[Summary, list[str]]:
        """Write the table with its predictions, and return its summary and warnings.

        The rows of the `sample` that `pipeline` was fitted on keep its predictions, and
        those of the `pool` of an audit its answers.
        """
        settled = sample and _settled(sample.results, pool)

        def fitted(piece: Piece) -> tasks.Settled | None:
            return settled.within(piece) if settled else None

        model, pieces = self._shared(pipeline)
        warnings: list[str] = []
        with atomic_folder(folder, warnings) as draft:
            parts = [
                _task(tasks.label, p, model, draft / part_name(i), fitted(p), details)
                for i, p in enumerate(pieces)
            ]
            summaries, messages = zip(
                *self.cluster.run("Labelling", parts), strict=True
            )
        summary = combined(summaries)
        warnings += _each_kind_once(pieces, messages)
        n_accepted = summary.pop("n_accepted")
        if pool is not None and (audit := pool.audit) is not None:
            summary["audit"] = audit_summary(audit)
            if audit.threshold is not None:
                n_accepted += int((audit.accepted & pool.ledger.is_known).sum())
                verdict = acceptance(n_accepted, audit.threshold, audit.accept)
                summary["audit"] |= {"n_accepted": n_accepted, "verdict": verdict}
            warnings += audit.warnings
        return summary, warnings

    def neighbors(
        self,
        pipeline: Any,
        rows: Sequence[int] | None,
        *,
        query: Table | None,
        count: int,
    ) -> Output:
        """Do as `Labelling.neighbors`, for some `rows` or for a `query`."""
        own = query is None
        if query is None:
            numbers = np.unique(np.asarray(rows, np.intp))
            if len(strays := numbers[(numbers < 1) | (numbers > self.n_rows)]):
                raise InputError(
                    f"Row {strays[0]} holds no data. Rows are numbered from 1 to "
                    f"{self.n_rows}."
                )
            query = self.rows(numbers)
        order = positions(rows, query)
        asked, width = query.row_numbers[order], len(self.columns)
        count = neighbors.checked_count(count, self.n_rows - own, len(asked), width)
        job = Labelling(
            open_with_model(
                pipeline, query, self.conventions, without=self.without, is_piece=True
            )
        )

        model, pieces = self._shared(pipeline)
        points, k = delayed(job.encoded.X[order]), count + own
        parts = [_task(tasks.search, piece, model, points, k) for piece in pieces]
        nearest, *messages = self.cluster.run(
            "Searching", [merged([p[0] for p in parts], k), *(p[1] for p in parts)]
        )
        distances, found = np.sqrt(nearest.squared), nearest.rows
        if own:
            distances, found = without_own(distances, found, asked - 1)
        distinct, places = np.unique(found, return_inverse=True)
        table = self.rows(distinct + 1)
        result = neighbors.neighbor_list(asked, distances, table, places)
        result.notes += job.notes
        result.warnings += job.input_warnings + _each_kind_once(pieces, messages)
        return result
