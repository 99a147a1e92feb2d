"""Merge the members' probabilities into one answer."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from nearkin._core.types import Array, Index
from nearkin._fewlabel.trials import Trials
from nearkin._fewlabel.whitening import TINY, normalized
from nearkin._learning.temperature import posterior_sharpness

#: Tuned: how strongly the held-out labels move the starting weights toward members that
#: do well alone.
_MERIT = 2
#: Added to a member's probability of a held-out label, which may itself be wrong.
_LABEL_NOISE = 0.05
#: Tuned: starting weights, and a class's starting offset, count as so many labels.
_PRIOR_LABELS = 5
#: Tuned: before any evidence, the power is log-normal with this median, and its
#: logarithm has this deviation.
_POWER, _POWER_DEVIATION = 0.7, 0.35
#: Tuned: the confidence rises with the labels' `hardness` to this power.
_HARDNESS_GAIN = 0.3
#: Tuned: trust in the estimated class sizes falls with `hardness` to this power.
_HARDNESS_DISTRUST = 8
#: Tuned: the most that the estimated sizes count. It is above one, since the few steps
#: of `class_shares` go only part of the way.
_MOST_SIZE_TRUST = 1.3
#: A smaller offset than the first would only hand every tie to one class. A larger one
#: than the second would keep a rare class from ever being chosen.
_LEAST_OFFSET, _MOST_OFFSET = 0.1, 2.5
#: Tuned: with two classes, confidence stays at most this far below one.
_MOST_MARGIN = 0.06
#: A member with less weight than this gets none, which saves asking it.
_LEAST_WEIGHT = 0.02
#: Added to a mean doubt, so that a ratio of two tiny ones is near one.
_LEAST_DOUBT = 0.005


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
    evidence = np.log(support).sum(axis=1) / np.sqrt(support.shape[1] + 1)
    return softmax(np.log(prior) + _MERIT * evidence)


def stacking_weights(prior: Array, support: Array, n_steps: int = 8) -> Array:
    """Return weights that raise ``sum(log(w @ support)) + prior @ log(w)``.

    ``support[m, i]`` is member m's probability of held-out label i. The prior counts
    as many labels as it sums to. The steps are expectation-maximisation.
    """
    weights = normalized(prior)
    for _ in range(n_steps):
        weights = normalized(weights * (support @ (1 / (weights @ support))) + prior)
    return weights


def hardness(held_out: Array, unlabeled: Array) -> float:
    """Return how many times more the held-out rows are doubted than unlabelled ones.

    It is near one for random labels, and far above for labels chosen by doubt. Those
    lie on the borders between classes, and say little about the other rows.
    """
    if not len(unlabeled):
        return 1.0
    hard, usual = (
        1 - p.max(axis=1).mean() + _LEAST_DOUBT for p in (held_out, unlabeled)
    )
    return float(hard / usual)


def unbiasing_offsets(probabilities: Array, truth: Index, n_steps: int = 6) -> Array:
    """Return the offsets of log-probabilities that expect each class as often as seen.

    Imaginary labels of each class, which need no offset, keep them finite.
    """
    odds = np.ones(probabilities.shape[1])
    seen = np.bincount(truth, minlength=len(odds)) + _PRIOR_LABELS
    for _ in range(n_steps):
        expected = normalized(probabilities * odds).sum(axis=0)
        odds *= seen / (expected + _PRIOR_LABELS * odds)
    return np.log(odds)


def class_shares(probabilities: Array, assumed: Array, n_steps: int = 2) -> Array:
    """Return the class shares that explain the rows (Saerens et al. 2002).

    The probabilities hold for the shares `assumed`, which stand if they say nothing.
    Every step also feeds on the probabilities' errors, so it takes few.
    """
    shares = assumed
    for _ in range(n_steps):
        posterior = normalized(probabilities * shares / assumed)
        # Imaginary rows keep a share from falling to zero, and stand in for few rows.
        shares = normalized(posterior.sum(axis=0) + len(assumed) * assumed)
    return shares


def size_offsets(probabilities: Array, counts: Index) -> Array:
    """Return the offsets from the classes' shares of the labels to those of the rows.

    With few labels, lopsided guesses are more often errors than sizes. So a change
    counts less when it is small beside what the labels leave to chance.
    """
    shares, labels_a_class = counts / counts.sum(), counts.mean()
    change = np.log(class_shares(probabilities, shares) / shares)
    variance = shares @ (change - shares @ change) ** 2
    clearness = variance / (variance + 0.5 / np.sqrt(labels_a_class))
    return _MOST_SIZE_TRUST * (1 - 1 / labels_a_class) * clearness * change


def overlap_noise(held_out: Array, truth: Index) -> float:
    """Return the `Pool.noise` for these probabilities of held-out labels.

    Where classes overlap, even the rows that lie deepest in a class are sometimes of
    another, and a few dozen labels seldom show it. So the more the held-out labels were
    doubted, the further below one the highest confidence stays.
    """
    n_classes = held_out.shape[1]
    doubt = 1 - held_out[np.arange(len(truth)), truth].mean()
    # With many classes, most of the doubt is about a few similar ones.
    margin = min(_MOST_MARGIN, doubt**2) / np.sqrt(n_classes - 1)
    return float(margin * n_classes / (n_classes - 1))


def fit_pool(prior: Array, trials: Trials, unlabeled: Array, counts: Index) -> Pool:
    """Fit the pool to the trials, and to the final opinions of the unlabelled rows.

    `prior` has the members' starting weights, and `counts` the labels of each class.
    """
    truth = trials.truth
    if not len(truth):
        return Pool(normalized(prior), np.zeros(len(counts)), _POWER, 0.0)
    support = trials.held_out[:, np.arange(len(truth)), truth]
    merit = by_merit(prior, support + _LABEL_NOISE)
    weights = stacking_weights(_PRIOR_LABELS * merit, support + TINY)
    weights = normalized(np.where(weights < _LEAST_WEIGHT, 0, weights))
    tested = _logs(weights, trials.held_out)
    power = posterior_sharpness(tested, truth, _POWER, _POWER_DEVIATION)

    def probabilities(opinions: Array, offsets: Array | float = 0.0) -> Array:
        return softmax(power * _logs(weights, opinions) + offsets, axis=1)

    held_out = probabilities(trials.held_out)
    harder = hardness(held_out, probabilities(trials.unlabeled))
    typical = min(1.0, 1 / harder)
    # The estimate of the sizes would take any lean toward a class for evidence, and
    # feed on it. So the lean that shows on the held-out labels is removed first.
    offsets = unbiasing_offsets(held_out, truth)
    offsets += size_offsets(probabilities(unlabeled, offsets), counts)
    offsets *= typical**_HARDNESS_DISTRUST / power
    offsets = np.clip(offsets - offsets.max() + _LEAST_OFFSET, -_MOST_OFFSET, 0)
    scores = tested + offsets
    # Errors on hard labels say little, but getting even those right says much.
    power = max(
        posterior_sharpness(scores, truth, _POWER, share * _POWER_DEVIATION)
        for share in (typical, 1)
    )
    power *= harder**_HARDNESS_GAIN
    noise = typical**2 * overlap_noise(softmax(power * scores, axis=1), truth)
    return Pool(weights, offsets, power, noise)
