"""An audit's results at any point, such that stopping there cannot flatter them.

The sample was fixed before the first answer. Each range holds however the rows that
are left will be answered, so it holds whenever someone stops. With the last answer the
results are those of `nearkin.audit`.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from nearkin._checking.audit import Audit, audit_predictions
from nearkin._checking.counts import class_count
from nearkin._checking.intervals import Estimate
from nearkin._labelling.live.fits import Fit
from nearkin._labelling.live.work import Sample


def audit_so_far(fit: Fit, sample: Sample) -> Audit:
    """Return the results of a sample with at least one answer, by class names."""
    assert fit.predictions is not None
    result = replace(fit.predictions, classes=np.array(fit.names, dtype=object))
    rows = np.array(sample.rows)
    # None is no class, so a row without an answer counts as predicted wrongly.
    answers = np.array([sample.answers.get(row) for row in sample.rows], dtype=object)
    worst = audit_predictions(result, rows, answers, sample.accept, 0)
    is_open = np.isin(rows, sample.unanswered)
    if not is_open.any():
        return worst

    seen = audit_predictions(
        result, rows[~is_open], answers[~is_open], sample.accept, 0
    )
    n_right = int((answers == result.labels[rows]).sum())
    best = stats.binomtest(n_right + int(is_open.sum()), len(rows)).proportion_ci()
    places = (np.cumsum(~result.given) - 1)[rows]
    counts = {}
    for code, (name, now) in enumerate(seen.counts.items()):
        column, n_given = np.zeros(np.count_nonzero(~result.given)), 0
        if code < len(fit.names):  # The other classes are new in the answers.
            column = result.probabilities[~result.given, code]
            n_given = int((result.codes[result.given] == code).sum())
        most = class_count(column, places, (answers == name) | is_open).high + n_given
        least = worst.counts[name].low
        counts[name] = Estimate(now.value, min(least, now.low), max(most, now.high))
    return replace(
        worst,
        accuracy=Estimate(seen.accuracy.value, worst.accuracy.low, float(best.high)),
        counts=counts,
        n_audited=seen.n_audited,
        n_more=None,
        warnings=seen.warnings,
    )
