"""Measure the error with 40 true labels and a column of someone else's guesses."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.trust.finish import TEXTS, problem
from nearkin import Labelling

SETS, N_LABELS = (*TEXTS, "magic", "satimage", "splice"), 40


def _slips(share):
    """Return guesses of which a share are another class at random."""

    def guess(job, truth, rng):
        classes, codes = np.unique(truth, return_inverse=True)
        shifts = rng.integers(1, len(classes), len(truth)) * (
            rng.random(len(truth)) < share
        )
        return classes[(codes + shifts) % len(classes)]

    return guess


def _old_system(job, truth, rng):
    """Return the guesses of a linear model from 100 labels, whose errors cluster."""
    X, rows = (
        scale(np.asarray(job.encoded.X)),
        rng.choice(np.arange(N_LABELS, len(truth)), 100, False),
    )
    return LogisticRegression(C=0.1, max_iter=1000).fit(X[rows], truth[rows]).predict(X)


GUESSES = {
    "8% slips": _slips(0.08),
    "25% slips": _slips(0.25),
    "old system": _old_system,
    "shuffled": lambda job, truth, rng: rng.permutation(truth),
}


def errors(name, seed):
    """Return for each kind of guess: its error, that of the labels, and of both."""
    table, options, truth = problem(name, seed)
    labels, rng = dict(enumerate(truth[:N_LABELS], 1)), np.random.default_rng(seed)
    alone, found = Labelling(table, "kind", **options).set_labels(labels), []
    for make in GUESSES.values():
        hints = make(alone, truth, rng)
        job = Labelling(table.with_columns(hint=hints), "kind", guess="hint", **options)
        results = (
            hints,
            alone.predictions().labels,
            job.set_labels(labels).predictions().labels,
        )
        found.append([100 * np.mean((r != truth)[N_LABELS:]) for r in results])
    return found


def run(n_draws):
    print(f"{'data':10} {'guesses':11} guesses  labels   both")
    found = {
        n: np.mean([errors(n, seed) for seed in range(n_draws)], axis=0) for n in SETS
    }
    found["mean"] = np.mean(list(found.values()), axis=0)
    for name, lines in found.items():
        for kind, (guessed, labelled, both) in zip(GUESSES, lines, strict=True):
            print(f"{name:10} {kind:11} {guessed:7.1f} {labelled:7.1f} {both:6.1f}")
