"""Sum up a job, cross-validate it, and make its report."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin._checking.audit import Audit
from nearkin._checking.evaluation import (
    Evaluation,
    TooFewLabelsError,
    joined_groups,
)
from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import listed, quoted
from nearkin._io.cells import tidy, value_keys
from nearkin._labelling import leaks
from nearkin._labelling.results import Results
from nearkin._labelling.summary import Summary, summarize


def audit_summary(audit: Audit) -> Summary:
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


def summary(results: Results) -> Summary:
    """Return the counts that ``nearkin label --json`` prints."""
    dataset, totals = results.dataset, results.fit.totals
    counts = summarize(results.predictions, dataset.table.row_numbers)
    if totals:
        counts["tags"] = [{"label": k, **asdict(n)} for k, n in totals.items()]
    return {
        "method": type(results.fit.estimator).__name__,
        "target": dataset.encoder.target_name_,
        **counts,
        "columns": dataset.encoder.kinds_,
        "unreached_groups": results.groups,
        "audit": results.audit and audit_summary(results.audit),
        "verdict": results.verdict and results.verdict.summary(),
    }


def _groups(results: Results, warnings: list[str]) -> Index | None:
    """Return a code for each row, which the rows to hold out together share."""
    dataset, labelled = results.dataset, results.fit.is_labelled
    cells, names = dataset.table.cells, [dataset.group or ""]
    if dataset.group is None:
        if not (names := dataset.encoder.repeated_identifiers(cells)):
            return None
        warnings.append(
            f"Rows with the same {listed(names)} are held out together, since that "
            "identifier repeats. To choose another column, set `group`."
        )
    groups = np.arange(len(cells))
    for name in names:
        keys = value_keys(tidy(cells[name]), match_case=dataset.encoder.match_case)
        gaps = np.flatnonzero(keys.is_null().to_numpy() & labelled)
        if dataset.group is not None and len(gaps):
            raise InputError(
                f"Row {dataset.table.row_numbers[gaps[0]]} has a label, but no group "
                f"in column {quoted(name)}."
            )
        rows = pl.DataFrame({"key": keys}).with_row_index()
        firsts = pl.when(pl.col("key").is_not_null()).then(
            pl.first("index").over("key")
        )
        groups = joined_groups(
            groups, rows.select(firsts.otherwise("index")).to_numpy()[:, 0]
        )
    return groups


def evaluate(
    results: Results, models: Sequence[Any] | None = None, folds: int = 5
) -> Evaluation:
    """Cross-validate on the labelled rows, beside logistic regression."""
    fit = results.fit
    fit.check_classes()
    warnings: list[str] = []
    result = fit.cross_validated(
        models or [fit.estimator],
        n_folds=folds,
        groups=_groups(results, warnings),
        seed=results.seed,
        advance=partial(fit.progress, "Cross-validating"),
    )
    result.warnings.extend(warnings + leaks.following_row_order(fit.encoded))
    return result


def report(results: Results, notes: list[str], warnings: list[str]) -> str:
    """Return the report, as one HTML page that needs no other file."""
    # Jinja and t-SNE are slow to import, and few runs need them.
    from nearkin._report.page import render
    from nearkin._report.run import Run

    fit, evaluation, obstacle = results.fit, None, ""
    try:
        evaluation = evaluate(results.learning)
    except TooFewLabelsError as error:
        obstacle = str(error)
    fit.progress("Making the report", 0, 0)
    run = Run(
        table=results.table,
        encoder=fit.encoder,
        encoded=fit.encoded,
        model=fit.model,
        result=results.predictions,
        evaluation=evaluation,
        obstacle=obstacle,
        audit=results.audit,
        audited=results.audited,
        verdict=results.verdict,
        totals=fit.totals,
        noun=results.dataset.labelled.noun,
        confirmed=results.ledger.confirmed,
        notes=[*results.table.notes, *notes],
        warnings=warnings + (evaluation.warnings if evaluation else []),
        seed=results.seed,
    )
    return render(run)
