"""Count a class among predicted rows, corrected by a random sample of answers.

This is prediction-powered inference with a tuned weight (PPI++, Angelopoulos et al.
2023), for a table of known size.
"""

import numpy as np

from nearkin._checking.intervals import Z_95, Estimate
from nearkin._core.types import Array, Index, Mask

#: The weight of the probabilities is drawn toward one by this much made-up evidence,
#: since a sample holds few rows of a rare class. It stays below the second number.
_WEIGHT_PRIOR, _MOST_WEIGHT = 0.5, 2.0


def class_count(
    probabilities: Array, sample: Index, is_member: Mask, n_beyond: int = 0
) -> Estimate:
    """Return how many rows are of a class, with a 95% interval.

    `probabilities` holds each row's probability of the class, `sample` the positions
    that were drawn at random, and `is_member` which of those are of the class. If
    the rows are themselves a random sample, `n_beyond` counts those outside it.
    """
    n, n_others = len(sample), len(probabilities) - len(sample)
    n_seen, drawn = int(is_member.sum()), probabilities[sample]
    if not n_others:
        return Estimate(n_seen, n_seen, n_seen)
    centered = drawn - drawn.mean()
    weight = (centered @ is_member + _WEIGHT_PRIOR) / (
        centered @ centered + _WEIGHT_PRIOR
    )
    weight = np.clip(weight, 0, _MOST_WEIGHT)
    residuals = is_member - weight * drawn
    others_mean = (probabilities.sum() - drawn.sum()) / n_others
    share = np.clip(weight * others_mean + residuals.mean(), 0, 1)

    # The sample's own count is known, so only the share among the others is uncertain.
    variance = residuals.var() * n / max(n - 2, 1)
    scale = Z_95**2 * (1 / n + 1 / n_others)
    if n_beyond:  # The mean probability is then an estimate as well.
        variance += (weight * probabilities).var() * n / n_others
    # The normal interval is too short where the sample shows few mistakes. As in
    # Wilson's, each end uses the variance that would hold if that end were true: a
    # share that is off by d takes d more mistakes a row.
    margin = scale / 2 + np.sqrt(scale**2 / 4 + scale * variance)
    shares = np.clip([share, share - margin, share + margin], 0, 1)
    return Estimate(*(n_seen + (n_others + n_beyond) * shares).tolist())


def tag_counts(
    probabilities: Array, known: Mask, left_out: Array, truth: Index
) -> list[Estimate]:
    """Return how many rows have each tag: the `known` cells, and the others' estimate.

    The labelled rows stand in for a random sample. `left_out` has their probabilities
    from fits that did not see them, and `truth` their cells, with -1 for unknown.
    """
    counts = []
    for chances, is_known, seen, cells in zip(
        probabilities.T, known.T, left_out.T, truth.T, strict=True
    ):
        has, n_open = cells[cells >= 0] == 1, int((~is_known).sum())
        ends = np.array([chances[~is_known].sum(), 0, n_open])
        if len(has):
            every = np.append(seen[cells >= 0], chances[~is_known])
            found = class_count(every, np.arange(len(has)), has)
            ends = np.array([found.value, found.low, found.high]) - has.sum()
        counts.append(Estimate(*(ends + chances[is_known].sum()).tolist()))
    return counts
