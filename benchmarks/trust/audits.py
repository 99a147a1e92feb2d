"""Audit many random samples, and compare what each claims with the truth."""

import numpy as np
from scipy import stats

from benchmarks.trust.problems import random_labels, shuffled, suggested_labels
from nearkin import FewLabelClassifier
from nearkin._checking.audit import audit_predictions
from nearkin._targets.predictions import fitted_rows

SETS = (
    *("titanic", "telco", "digits", "pendigits", "satimage", "spambase", "splice"),
    *("magic", "mfeat", "usps", "german", "wdbc", "letter", "shuttle"),
)
LABELS = {"suggested": suggested_labels, "random": random_labels}
MOST_ROWS, SAMPLE, ACCEPT, N_SAMPLES = 2000, 200, 0.9, 40


def fitted(name, how, seed):
    """Return a fit's predictions, and the true classes."""
    X, truth = shuffled(name, seed, MOST_ROWS)
    y = LABELS[how](X, truth, seed)
    return fitted_rows(FewLabelClassifier().fit(X, y), X, y >= 0), truth


def _most_acceptable(confidence, right):
    """Return the most rows that any threshold could rightly accept."""
    running = np.cumsum(right[np.argsort(-confidence)]) / np.arange(1, len(right) + 1)
    return np.flatnonzero(running >= ACCEPT).max(initial=-1) + 1


def _sample_alone(n_members, n_rows):
    """Return the width of Wilson's interval for a count, from the sample alone."""
    z, share = stats.norm.ppf(0.975), n_members / SAMPLE
    spread = np.sqrt(share * (1 - share) / SAMPLE + z**2 / (4 * SAMPLE**2))
    return n_rows * 2 * z * spread / (1 + z**2 / SAMPLE)


def simulate(result, truth, seed):
    """Return means over samples: short, accepted, acceptable, covered and width."""
    rng, open_rows = np.random.default_rng(seed), np.flatnonzero(~result.given)
    right = result.labels == truth
    most = _most_acceptable(result.confidence[open_rows], right[open_rows])
    figures = []
    for _ in range(N_SAMPLES):
        rows = rng.choice(open_rows, SAMPLE, replace=False)
        audit = audit_predictions(result, rows, truth[rows], ACCEPT)
        covered, widths = [], []
        for label, count in audit.counts.items():
            covered.append(count.low <= np.sum(truth == label) <= count.high)
            alone = _sample_alone(np.sum(truth[rows] == label), len(open_rows))
            widths.append((count.high - count.low) / alone)
        short = audit.accepted.any() and right[audit.accepted].mean() < ACCEPT
        shares = audit.accepted.sum() / len(open_rows), most / len(open_rows)
        figures.append([short, *shares, np.mean(covered), np.mean(widths)])
    return np.mean(figures, axis=0)


def run(n_draws):
    print(f"{'data':10} {'labels':10}  short  accepted  acceptable  covered  width")
    rows = {
        (name, how): np.mean(
            [simulate(*fitted(name, how, seed), seed) for seed in range(n_draws)], 0
        )
        for name in SETS
        for how in LABELS
    }
    rows["mean", ""] = np.mean(list(rows.values()), axis=0)
    for (name, how), (short, accepted, acceptable, covered, width) in rows.items():
        print(
            f"{name:10} {how:10} {short:6.1%} {accepted:9.0%} {acceptable:11.0%} "
            f"{covered:8.1%} {width:6.2f}"
        )
    print(f"Accepted {accepted / acceptable:.2f} of the rows that could be.")
