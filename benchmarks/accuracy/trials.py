"""Run one method on the draws of one problem."""

import time

import numpy as np

from benchmarks import scenarios
from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.problems import load
from nearkin import FewLabelClassifier, suggest

OURS = "FewLabelClassifier"
METHODS = {OURS: FewLabelClassifier, **PEERS}


def balanced_error(truth, predicted):
    """Return the mean of the classes' error rates."""
    return np.mean([np.mean(predicted[truth == c] != c) for c in np.unique(truth)])


def calibration_error(confidence, right, n_bins=10):
    """Return the expected gap between confidence and accuracy, over equal bins."""
    bins = np.minimum(confidence * n_bins, n_bins - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def trial(method, X, y, scenario, seed):
    """Return one draw's figures, with errors in percent."""
    split, truth = scenarios.draw(X, y, scenario, seed)
    hidden = split.y < 0
    start = time.perf_counter()
    model = METHODS[method]().fit(split.X, split.y)
    seconds = time.perf_counter() - start
    truth, predicted = truth[hidden], model.transduction_[hidden]
    figures = {
        "error": 100 * np.mean(predicted != truth),
        "balanced": 100 * balanced_error(truth, predicted),
        "unseen": 100 * np.mean(model.predict(split.X_test) != split.y_test),
        "seconds": seconds,
    }
    if method == OURS:
        confidence = model.label_distributions_[hidden].max(axis=1)
        figures["calibration"] = calibration_error(confidence, predicted == truth)
        figures["flagged"] = 100 * model.unfamiliar_[hidden].mean()
    return figures


def active_trial(name, seed):
    """Return the errors after adding 8 labels a class to 2, in three ways.

    Each is scored on the rows that it left without labels. Sets of small classes get
    labels for at most half of their rows.
    """
    X, y = load(name)
    split, truth = scenarios.draw(X, y, "2", seed)
    X, start = split.X, split.y
    batch = min(2 * (y.max() + 1), (len(X) // 2 - np.sum(start >= 0)) // 4)
    rng = np.random.default_rng(seed)

    def error(*choices):
        few = start.copy()
        for choose in choices:
            rows = choose(few)
            few[rows] = truth[rows]
        predicted = FewLabelClassifier().fit(X, few).transduction_
        return 100 * np.mean((predicted != truth)[few < 0])

    def at_random(few):
        return rng.choice(np.flatnonzero(few < 0), 4 * batch, replace=False)

    return {
        "random": error(at_random),
        "one batch": error(lambda few: suggest(X, few, 4 * batch)),
        "four batches": error(*[lambda few: suggest(X, few, batch)] * 4),
    }
