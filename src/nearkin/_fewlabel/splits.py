"""How strongly the labels say that one threshold on a column decides the class."""

import numpy as np
from scipy.special import gammaln, logsumexp

from nearkin._core.linalg import row_blocks
from nearkin._core.types import Array, Index
from nearkin._fewlabel.whitening import TINY
from nearkin._learning.graphs import one_hot

#: Each side of a threshold starts with this many imaginary labels of each class.
PRIOR_COUNT = 0.5


def _log_evidence(counts: Array) -> Array:
    """Return the log probability of a sequence of labels with these class counts."""
    totals, n_classes = counts.sum(axis=-1), counts.shape[-1]
    steps = np.arange(totals.max() + 1)
    of_class = gammaln(steps + PRIOR_COUNT) - gammaln(PRIOR_COUNT)
    of_all = gammaln(steps + n_classes * PRIOR_COUNT) - gammaln(n_classes * PRIOR_COUNT)
    return of_class[counts].sum(axis=-1) - of_all[totals]


def split_evidence(Z: Array, y: Index) -> Array:
    """Return each column's log Bayes factor for a threshold, against no effect.

    It is the mean over the thresholds between the labelled rows `Z`. Each side has
    class shares of its own, with a Dirichlet prior.
    """
    given = one_hot(y).astype(np.intp)
    totals, evidence = given.sum(axis=0), np.empty(Z.shape[1])
    for columns in row_blocks(Z.shape[1], given.size):
        order = Z[:, columns].argsort(axis=0)
        between = np.diff(np.take_along_axis(Z[:, columns], order, 0), axis=0) > TINY
        below = given[order[:-1]].cumsum(axis=0)
        logs = _log_evidence(below) + _log_evidence(totals - below)
        shares = between / np.maximum(between.sum(axis=0), 1)
        evidence[columns] = logsumexp(logs, axis=0, b=shares)
    return evidence - _log_evidence(totals)
