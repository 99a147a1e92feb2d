"""Find the confidence above which a random sample shows enough rows to be right.

This is "Learn then Test" (Angelopoulos et al. 2021). The thresholds are fixed without
looking at the answers, and each gets a binomial test. Testing them in a fixed order,
and stopping at a failure, needs no correction for their number.
"""

import numpy as np
from scipy import stats

from nearkin._core.types import Array, Index, Mask

#: The chance that the accepted rows fall short of the asked share is at most this.
RISK = 0.05
#: The thresholds accept one, two, ... of so many equal parts of the rows.
_N_THRESHOLDS = 25
#: A run of tests that starts with few rows fails on one wrong answer, and one that
#: starts with many may be past the right threshold. So several runs share the risk.
#: Each starts at the first threshold with enough rows to bear so many wrong answers.
#: Chosen with ``python -m benchmarks.trust audits``.
_STARTS = (0, 2, 6)
#: A sample is never said to need more rows than this multiple of the fewest possible.
_MOST_GROWTH = 50


def _p_values(n_wrong: Index | Array, n_rows: Index | Array, accept: float) -> Array:
    """Return the chance of so few wrong rows, were only the asked share right."""
    return stats.binom.cdf(n_wrong, n_rows, 1 - accept)


def _last_passed(n_wrong: Index, n_rows: Index, accept: float) -> int | None:
    """Return the loosest certified threshold, given each one's rows and wrong rows."""
    share, risks = RISK / len(_STARTS), np.zeros(len(n_rows))
    for bearable in _STARTS:
        enough = np.flatnonzero(_p_values(np.array(bearable), n_rows, accept) <= share)
        # A run for which the sample is too small gives its risk to the last threshold.
        risks[enough[0] if len(enough) else -1] += share
    passed, risk = None, 0.0
    for place, p_value in enumerate(_p_values(n_wrong, n_rows, accept)):
        risk += risks[place]
        # A test that passes hands its risk to the next, and one that fails spends it.
        if risk and p_value <= risk:
            passed = place
        else:
            risk = 0.0
    return passed


def _tallies(
    confidence: Array, sample: Index, right: Mask
) -> tuple[Array, Index, Index]:
    """Return the thresholds, strict first, and each one's wrong rows and rows."""
    shares = np.arange(1, _N_THRESHOLDS + 1) / _N_THRESHOLDS
    eligible = confidence[confidence > 0] if confidence.any() else np.ones(1)
    thresholds = np.quantile(eligible, 1 - shares, method="lower")
    above = confidence[sample] >= thresholds[:, None]
    return thresholds, (above & ~right).sum(axis=1), above.sum(axis=1)


def certified_threshold(
    confidence: Array, sample: Index, right: Mask, accept: float
) -> float | None:
    """Return the lowest confidence that can be accepted, or None if none can.

    `sample` holds positions in `confidence`, drawn at random, and `right` tells which
    of those rows were predicted rightly. A row of confidence zero is never accepted.
    """
    thresholds, n_wrong, n_rows = _tallies(confidence, sample, right)
    place = _last_passed(n_wrong, n_rows, accept)
    return None if place is None else float(thresholds[place])


def rows_needed(
    confidence: Array, sample: Index, right: Mask, accept: float
) -> int | None:
    """Return about how many more rows would certify some, if they went as these did.

    None means that no sample would, because too many of these were wrong.
    """
    _, n_wrong, n_rows = _tallies(confidence, sample, right)
    fewest = int(np.ceil(np.log(RISK) / np.log(accept)))
    total = max(len(sample) + 1, fewest)
    while total <= min(_MOST_GROWTH * fewest, len(confidence)):
        grown = [
            np.rint(n * total / len(sample)).astype(np.intp) for n in (n_wrong, n_rows)
        ]
        if _last_passed(grown[0], grown[1], accept) is not None:
            return total - len(sample)
        total += 1 + total // 20
    # So small a sample says little about the share of wrong rows.
    return fewest - len(sample) if len(sample) < fewest <= len(confidence) else None
