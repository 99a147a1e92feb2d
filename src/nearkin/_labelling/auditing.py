"""Draw the rows of an audit, and put its results beside a job's own."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin._checking.audit import Audit
from nearkin._core.errors import InputError
from nearkin._core.types import Index, Mask
from nearkin._io.table import Table
from nearkin._labelling.label_files import DRAW_COLUMN
from nearkin._labelling.output import Output
from nearkin._labelling.preparing import earlier_results, without_columns
from nearkin._targets.predictions import Predictions, with_given


def draw_sample(
    table: Table, target: str, open_rows: Mask, count: int, seed: int
) -> Output:
    """Return some of the `open_rows` at random, with an empty column to type into.

    The draws of one seed follow one order of the rows, so a second goes on where the
    first ended.
    """
    order = np.random.default_rng(seed).permutation(len(open_rows))
    rows = order[open_rows[order]][:count]
    if not len(rows):
        raise InputError("Every row has a label or an answer, so none is left to draw.")
    columns = {
        "row": table.row_numbers[rows],
        DRAW_COLUMN: [f"{place} of {len(rows)}" for place in range(1, len(rows) + 1)],
        target: pl.Series(dtype=pl.String).clear(len(rows)),
    }
    # Someone who sees a prediction tends to agree with it.
    hidden = [target, *earlier_results(table.cells.columns, target)]
    return Output(without_columns(table, hidden), pl.DataFrame(columns), rows)


def with_answers(result: Predictions, rows: Index, answers: pl.Series) -> Predictions:
    """Return `result` with the audited rows certain to be as they were answered."""
    known = result.classes.tolist()
    classes = np.array(sorted({*known, *answers}), dtype=object)
    places = np.searchsorted(classes, known)
    probabilities = np.zeros((len(result.codes), len(classes)))
    probabilities[:, places] = result.probabilities
    result = replace(
        result, classes=classes, codes=places[result.codes], probabilities=probabilities
    )
    return with_given(result, rows, np.searchsorted(classes, answers.to_list()))


def audit_summary(audit: Audit) -> dict[str, Any]:
    """Return the results of an audit as plain values."""
    return {
        "n_audited": audit.n_audited,
        "accuracy": asdict(audit.accuracy),
        "counts": [{"label": k, **asdict(n)} for k, n in audit.counts.items()],
        "accept": audit.accept,
        "threshold": audit.threshold,
        "n_accepted": int(audit.accepted.sum()),
        "n_more": audit.n_more,
        "verdict": audit.verdict,
    }
