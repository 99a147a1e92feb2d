"""Merge the members' probabilities into one answer."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from nearkin._core.types import Array, Index
from nearkin._fewlabel.members import normalized
from nearkin._fewlabel.whitening import TINY
from nearkin._learning.temperature import posterior_sharpness

#: Empirical: added to each probability of a held-out label, which may itself be wrong.
_LABEL_NOISE = 0.003
#: Empirical: how strongly the held-out labels move the starting weights toward members
#: that do well alone, and what is added to a probability before its logarithm counts.
_MERIT, _MERIT_FLOOR = 1.7, 0.06
#: Empirical: in stacking, those weights count as so many labels.
_PRIOR_LABELS = 7.0
#: Empirical: before any evidence, the power is log-normal with this median, and its
#: logarithm has this deviation.
_POWER, _POWER_DEVIATION = 0.8, 0.4
#: Empirical: class sizes are estimated from probabilities raised to this power.
_SIZE_POWER = 1.25
#: Empirical: the lean that so many held-out labels show counts half.
_LEAN_LABELS = 30
#: Steps that bring the mean probabilities to given shares.
_MATCHING_STEPS = 20
#: Empirical: the most that the estimated sizes count, and how soon they reach that as
#: they grow unequal; see `_size_trust`.
_MOST_SIZE_TRUST, _SIZE_CONTRAST = 1.0, 1.1
#: No class counts as rarer than this beside the largest, or it would never be chosen.
_LEAST_SIZE = 1 / 30
#: With two classes, confidence stays this multiple of the squared held-out doubt below
#: one, and at most that far. Chosen by the log loss of ``benchmarks.trust confidence``.
_MARGIN_FACTOR, _MOST_MARGIN = 1.5, 0.08
#: Empirical: steps of expectation-maximisation for the weights, and for class sizes.
_WEIGHT_STEPS, _SIZE_STEPS = 8, 5


@dataclass(frozen=True, eq=False)
class Pool:
    """``softmax(power * (log(weights @ opinions) + offsets))``, and then `noise`."""

    weights: Array
    #: What the estimated class sizes add to each class's log-probability.
    offsets: Array
    power: float
    #: The share of each row's probability that is spread evenly over the classes.
    noise: float

    def merge(self, opinions: Array) -> Array:
        """Return probabilities from opinions of shape (members, rows, classes)."""
        logs = _logs(self.weights, opinions) + self.offsets
        sharp = softmax(self.power * logs, axis=1)
        return (1 - self.noise) * sharp + self.noise / sharp.shape[1]


def _logs(weights: Array, opinions: Array) -> Array:
    return np.log(np.tensordot(weights, opinions, 1) + TINY)


def by_merit(prior: Array, support: Array) -> Array:
    """Return weights that favour the members that were right more often, each alone."""
    # The labels' errors are not independent, so their evidence grows only as a root.
    evidence = np.log(support + _MERIT_FLOOR).sum(axis=1) / np.sqrt(
        support.shape[1] + 1
    )
    return softmax(np.log(prior) + _MERIT * evidence)


def stacking_weights(
    prior: Array, support: Array, n_steps: int = _WEIGHT_STEPS
) -> Array:
    """Return weights that raise ``sum(log(w @ support)) + prior @ log(w)``.

    ``support[m, i]`` is member m's probability of held-out label i. The prior counts
    as many labels as it sums to. The steps are expectation-maximisation.
    """
    weights = normalized(prior)
    for _ in range(n_steps):
        weights = normalized(weights * (support @ (1 / (weights @ support))) + prior)
    return weights


def class_shares(probabilities: Array, assumed: Array) -> Array:
    """Return the class shares that explain the rows (Saerens et al. 2002).

    The probabilities hold for the shares `assumed`, which stand if they say nothing.
    """
    shares = assumed
    for _ in range(_SIZE_STEPS):
        # Each class starts with one imaginary row, so that no share falls to zero.
        posterior = normalized(probabilities * shares / assumed)
        shares = normalized(posterior.sum(axis=0) + 1)
    return shares


def _size_trust(shares: Array, labels_a_class: float) -> float:
    """Return how far estimated class sizes should shift the probabilities.

    With few labels, lopsided guesses are more often errors than sizes. Nearly equal
    sizes are left alone, or the slightly larger class would win every tie.
    """
    contrast = _SIZE_CONTRAST * np.sqrt(labels_a_class) * np.log(shares).var()
    return float(_MOST_SIZE_TRUST * (1 - 1 / labels_a_class) * -np.expm1(-contrast))


def overlap_noise(held_out: Array, truth: Index) -> float:
    """Return the `Pool.noise` for these probabilities of held-out labels.

    Where classes overlap, even the rows that lie deepest in a class are sometimes of
    another, and a few dozen labels seldom show it. So the more the held-out labels were
    doubted, the further below one the highest confidence stays.
    """
    if not len(truth):
        return 0.0
    n_classes = held_out.shape[1]
    doubt = 1 - held_out[np.arange(len(truth)), truth].mean()
    # With many classes, most of the doubt is about a few similar ones.
    margin = min(_MOST_MARGIN, _MARGIN_FACTOR * doubt**2) / np.sqrt(n_classes - 1)
    return float(margin * n_classes / (n_classes - 1))


def matching_offsets(logs: Array, shares: Array) -> Array:
    """Return the offsets under which the rows' mean probabilities are `shares`."""
    offsets = np.zeros(len(shares))
    for _ in range(_MATCHING_STEPS):
        offsets += np.log(
            shares / (softmax(logs + offsets, axis=1).mean(axis=0) + TINY)
        )
    return offsets


def fit_pool(
    prior: Array, opinions: Array, y: Index, held_out: Array, truth: Index
) -> Pool:
    """Fit the pool to opinions of the training rows, and of the trials' rows.

    `truth` is -1 for those of the trials' rows that have no label.
    """
    others = held_out[:, truth < 0] if len(truth) else opinions[:, y < 0]
    held_out, truth = held_out[:, truth >= 0], truth[truth >= 0]
    support = held_out[:, np.arange(len(truth)), truth]
    prior = _PRIOR_LABELS * by_merit(prior, support)
    weights = stacking_weights(prior, support + _LABEL_NOISE)
    unlabeled, tested = _logs(weights, others), _logs(weights, held_out)
    counts = np.bincount(y[y >= 0])
    shares, lean = counts / counts.sum(), np.zeros(len(counts))
    seen = len(truth) / (len(truth) + _LEAN_LABELS)
    power = posterior_sharpness(tested, truth, _POWER, _POWER_DEVIATION)
    power = seen * power + (1 - seen) * _SIZE_POWER
    if len(truth):
        # The estimate of the sizes takes any lean toward a class for evidence, and
        # feeds on it. So first remove the lean that shows on the held-out labels.
        lean = seen * matching_offsets(power * tested, shares)
    logs = power * np.vstack([unlabeled, tested]) + lean
    sizes = class_shares(softmax(logs, axis=1), shares)
    sizes = np.maximum(sizes, _LEAST_SIZE * sizes.max())
    change = _size_trust(sizes, counts.mean()) * np.log(sizes / shares)
    # Offsets within the chance variation of the label counts would only decide ties.
    chance = np.mean(1 / counts) / 2 * seen
    offsets = (lean + change) / power
    offsets *= max(0, 1 - chance / (offsets.var() + TINY))
    power = posterior_sharpness(tested + offsets, truth, _POWER, _POWER_DEVIATION)
    noise = overlap_noise(softmax(power * (tested + offsets), axis=1), truth)
    return Pool(weights, offsets, power, noise)
