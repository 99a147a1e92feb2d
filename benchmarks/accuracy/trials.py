"""Run one method on the draws of one problem."""

import time

import numpy as np

from benchmarks import scenarios
from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.problems import load
from nearkin import FewLabelClassifier, suggest

OURS = "FewLabelClassifier"
METHODS = {OURS: FewLabelClassifier, **PEERS}
#: `doubt_trial` measures after so many labels, in a table of so many rows.
CHECKED_AT, _ROWS = (60, 150, 400), 2000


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


def _smallest_margins(X, y, n_rows, model):
    second, first = np.sort(model.label_distributions_, axis=1)[:, -2:].T
    return np.where(y < 0, first - second, np.inf).argsort()[:n_rows]


def doubt_trial(name, way, seed):
    """Return the error and the model's own doubt, in percent, as chosen labels grow.

    After 20 random labels, each batch adds up to two thirds as many as there are.
    """
    X, truth = load(name)
    rows = np.random.default_rng(seed).permutation(len(X))[:_ROWS]
    X, truth, y = X[rows], truth[rows], np.full(len(rows), -1)
    n_labels = max(20, np.argmax(truth != truth[0]) + 1)
    y[:n_labels] = truth[:n_labels]
    choose = suggest if way == "suggest" else _smallest_margins
    model, figures = FewLabelClassifier().fit(X, y), {}
    for goal in CHECKED_AT:
        while n_labels < goal:
            batch = choose(X, y, min(goal - n_labels, 2 * n_labels // 3), model=model)
            y[batch], n_labels = truth[batch], n_labels + len(batch)
            model.fit(X, y)
        confidence = model.label_distributions_[y < 0].max(axis=1)
        right = (model.transduction_ == truth)[y < 0]
        # One more row of each keeps their ratio defined where no row is wrong.
        figures[f"error {goal}"] = 100 * (np.sum(~right) + 1) / len(right)
        figures[f"doubt {goal}"] = 100 * (np.sum(1 - confidence) + 1) / len(right)
        figures[f"calibration {goal}"] = calibration_error(confidence, right)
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
