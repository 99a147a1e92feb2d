"""Labels and audits from files, for a table that only the workers read.

An audit draws from a *pool*: a random sample of the whole table that depends on its
length alone. The pool's rows are predicted as all others are, so what holds for them
holds for the table.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin._checking.audit import DEFAULT_ACCEPT
from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import quoted
from nearkin._io.names import match_names, unique_names
from nearkin._io.table import Table
from nearkin._labelling.comparing import plain_text
from nearkin._labelling.dataset import as_table
from nearkin._labelling.fit import Fit
from nearkin._labelling.job import Labelling
from nearkin._labelling.matching import Matcher
from nearkin._labelling.opening import open_with_model
from nearkin._labelling.results import Results
from nearkin._labelling.sources import check_answered, start_ledger

_POOL_ROWS = 10_000


def pool_numbers(n_rows: int) -> Index:
    """Return the sorted numbers of the rows that audits draw from."""
    rng = np.random.default_rng(2)
    return np.sort(rng.choice(n_rows, min(n_rows, _POOL_ROWS), replace=False)) + 1


def named_rows(source: Any, columns: Sequence[str], key: str | None) -> pl.Series:
    """Return the keys that a file of labels names, or else its row numbers, as text."""
    file, name = as_table(source), key or unique_names([*columns, "row"])[-1]
    if not (found := match_names([name], file.cells.columns)):
        raise InputError(
            f"With --scheduler, a file of labels needs the column {quoted(name)}."
        )
    return plain_text(file.cells[found[name]]).drop_nulls()


def pool_results(
    job: Labelling,
    pool: Table,
    n_rows: int,
    conventions: dict[str, Any],
    *,
    labels: Sequence[Any],
    audit: Sequence[Any],
    accept: float | None,
) -> Results:
    """Return the results for `pool`, a table of the pool's and all labelled rows.

    `job` holds the model, which was fitted on a sample of the table's `n_rows` rows.
    """
    fitted = job.results
    stored = open_with_model(job.pipeline(), pool, conventions, is_piece=True).results
    dataset = replace(fitted.dataset, table=pool, encoded=stored.dataset.encoded)
    ledger = start_ledger(
        Matcher(dataset), labels, audit, accept or DEFAULT_ACCEPT
    ).ledger
    check_answered(ledger)
    _, here, there = np.intersect1d(
        pool.row_numbers, job.table.row_numbers, return_indices=True
    )
    if (
        ledger.audit is not None
        and fitted.fit.is_labelled[there[np.isin(here, ledger.audit.rows)]].any()
    ):
        raise InputError(
            "Rows of the audit have labels too, so the model has learned from them. "
            "Leave one of the two files out."
        )
    predictions = stored.predictions.with_rows(here, fitted.fit.predictions[there])
    fit = Fit(
        dataset, ledger.training_labels, fitted.fit.estimator, fitted.fit.progress
    )
    known = fit.knowing(fitted.fit, predictions)
    return Results(ledger, known, fitted.seed, n_beyond=n_rows - len(pool.cells))
