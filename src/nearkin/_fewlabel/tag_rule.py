"""One logistic rule, shared by all tags, that turns their scores into probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from nearkin._core.types import Array, Index

#: Before any label, the log-odds rise by this much from scores of 0 to scores of 1.
_PRIOR_SLOPE = 6.0
#: The precision of the weights' prior.
_PENALTY = 0.5


def _gaps(scores: Array) -> Array:
    """Return how far each score is below the best of its row."""
    return scores - scores.max(axis=1, keepdims=True)


def evidence(scores: list[Array], shares: Array, likeness: Array) -> Array:
    """Return what the rule reads, of shape ``(n_rows, n_tags, n_weights)``.

    That is each scorer's score, the gap to the row's best tag, the likeness to the
    tag's name and its gap, the tag's frequency, and a constant.
    """
    gaps = _gaps(np.mean(scores, axis=0))
    parts = *scores, gaps, likeness, _gaps(likeness), logit(shares), np.ones(())
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def fit_rule(left_out: Array, Y: Index, n_scorers: int) -> Array:
    """Return the weights of the `evidence`, fitted to the known cells.

    A left-out score leans away from its own label. With few labels a rule could learn
    to read it backwards, so no score or likeness may count against a tag.
    """
    features, truth = left_out[Y >= 0], Y[Y >= 0]
    prior = np.zeros(features.shape[1])
    prior[:n_scorers], prior[-1] = _PRIOR_SLOPE / n_scorers, -_PRIOR_SLOPE / 2

    def loss(weights: Array) -> tuple[float, Array]:
        odds, change = features @ weights, weights - prior
        value = (np.logaddexp(0, odds) - truth * odds).sum()
        gradient = features.T @ (expit(odds) - truth)
        return value + _PENALTY / 2 * change @ change, gradient + _PENALTY * change

    bounds = [(0, np.inf)] * (len(prior) - 2) + [(-np.inf, np.inf)] * 2
    options = {"ftol": 1e-12}
    return minimize(loss, prior, jac=True, bounds=bounds, options=options).x


def best_threshold(probabilities: Array) -> float:
    """Return the probability from which to give a tag, for the best expected micro F1.

    A cell raises the expected F1 if its probability is over half the best one.
    """
    found = np.sort(probabilities, axis=None)[::-1].cumsum()
    return float((found / (np.arange(1, len(found) + 1) + found[-1])).max())
