"""A Parquet table that only the workers read."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
from dask.delayed import delayed

from nearkin._cli import inputs, predictions
from nearkin._cli.cluster import tasks
from nearkin._cli.cluster.connection import Cluster
from nearkin._cli.cluster.folder import atomic_folder, part_name
from nearkin._cli.cluster.pieces import Piece, cut, joined
from nearkin._core.errors import InputError
from nearkin._core.types import Array, Index
from nearkin._core.wording import count
from nearkin.dask._nearest import merged
from nearkin.dask._sample import choose, unlabeled_limit
from nearkin.tables import Table, TableEncoder
from nearkin.tables._labels import read_labels
from nearkin.tables._limits import MAX_CELLS, MAX_ROWS
from nearkin.tables._names import find_column


def _task(function: Any, *arguments: Any) -> Any:
    """Return a delayed call whose plain arguments Dask does not look inside."""
    return delayed(function)(*(delayed(a, traverse=False) for a in arguments))


class LargeTable:
    """Samples, labels and searches the command's table on a cluster."""

    def __init__(self, args: SimpleNamespace, cluster: Cluster) -> None:
        self.args, self.cluster, self.session = args, cluster, cluster.session
        self.pieces, self.columns = cut(args.table)
        self.n_rows = sum(piece.n_rows for piece in self.pieces)
        self.session.note(
            f"Found {args.table.name}: {count(self.n_rows, 'row')}, "
            f"{count(len(self.columns), 'column')}.",
            [],
        )

    def _are_labels(self, values: list[Any], target: str) -> list[bool]:
        with warnings.catch_warnings():
            # The sample's labels are read again, and warn with their true counts.
            warnings.simplefilter("ignore", UserWarning)
            labels = read_labels(
                pl.Series(target, values, strict=False),
                self.args.unlabeled or None,
                match_case=self.args.match_case,
            )
        return labels.is_not_null().to_list()

    def sample(self, model: Any) -> inputs.Dataset:
        """Return the labelled rows and a sample of the others, prepared for a fit."""
        target = find_column(self.args.target, self.columns)
        counts = self.cluster.run(
            "Finding the labels",
            [_task(tasks.count_labels, piece, target) for piece in self.pieces],
        )
        choices, size = choose(
            counts,
            target,
            lambda values: self._are_labels(values, target),
            unlabeled_limit(model),
        )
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
        table = joined(self.cluster.run("Gathering a sample", parts))
        if size < self.n_rows:
            self.session.note(
                f"Fitting on {count(size, 'row')}.",
                ["These are all labelled rows, and a random sample of the others."],
            )
        return inputs.prepare(self.args, self.session, table=table)

    def rows(self, numbers: Index) -> Table:
        """Return the rows with these sorted, distinct numbers."""
        parts = [
            _task(Piece.table, piece, own - 1 - piece.offset)
            for piece in self.pieces
            if len(own := numbers[piece.share(numbers)])
        ]
        return joined(self.cluster.run("Fetching rows", parts))

    def _job(self, encoder: TableEncoder, model: Any) -> tuple[Any, list[Piece]]:
        """Return what the tasks share, and pieces that still fit as numbers."""
        width = model.n_features_in_ + len(model.classes_)
        job = delayed(tasks.Job(encoder, model, self.args), traverse=False)
        return job, cut(self.args.table, width)[0]

    def _warn(self, pieces: list[Piece], messages: Sequence[list[str]]) -> None:
        """Give each kind of warning once, with where it first arose."""
        kinds = defaultdict(list)
        for piece, own in zip(pieces, messages, strict=True):
            for message in own:
                kind = re.sub(r"(?<= )[0-9,]+ \w+", "", message.partition(": ")[0])
                kinds[kind].append((piece, message))
        for (piece, message), *others in kinds.values():
            where = f"Rows {piece.offset + 1:,} to {piece.offset + piece.n_rows:,}"
            if others:
                where += f", and likewise {count(len(others), 'other part')}"
            self.session.warn(f"{where}: {message}" if len(pieces) > 1 else message)

    def label(
        self,
        encoder: TableEncoder,
        model: Any,
        fitted: tuple[Index, predictions.Predictions] | None = None,
    ) -> list[dict[str, Any]]:
        """Write the table with its predictions, and return each piece's summary.

        `fitted` holds the numbers of the rows that were in the fit, and their results.
        """

        def known(piece: Piece) -> Any:
            if fitted is None:
                return None
            share = piece.share(fitted[0])
            return fitted[0][share], tasks.some_of(fitted[1], share)

        job, pieces = self._job(encoder, model)
        with atomic_folder(self.args.output) as draft:
            parts = [
                _task(tasks.label, piece, job, draft / part_name(place), known(piece))
                for place, piece in enumerate(pieces)
            ]
            results = self.cluster.run("Labelling", parts)
        self._warn(pieces, [messages for _, messages in results])
        return [summary for summary, _ in results]

    def nearest(
        self, encoder: TableEncoder, model: Any, queries: Array, k: int
    ) -> tuple[Array, Index]:
        """Return the distances to each query's nearest rows, and their positions."""
        job, pieces = self._job(encoder, model)
        shared = delayed(queries)
        parts = [_task(tasks.search, piece, job, shared, k) for piece in pieces]
        nearest, *messages = self.cluster.run(
            "Searching", [merged([p[0] for p in parts], k), *(p[1] for p in parts)]
        )
        self._warn(pieces, messages)
        return np.sqrt(nearest.squared), nearest.rows
