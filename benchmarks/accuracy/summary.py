"""Turn the draws' figures into Markdown tables."""

import numpy as np
from scipy import stats

from benchmarks.accuracy.peers import BASELINE
from benchmarks.accuracy.trials import OURS


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines) + "\n"


def _interval(differences):
    half = stats.sem(differences) * stats.t.ppf(0.975, len(differences) - 1)
    return f"{differences.mean():+.1f} ± {half:.1f}"


def comparison(means):
    """Return each method's means over data sets, from ``means[method][figure]``."""
    errors = np.array([figures["error"] for figures in means.values()])
    ranks = stats.rankdata(errors, axis=0).mean(axis=1)
    ours = means[OURS]["error"]
    rows = [
        [
            method,
            *(f"{figures[k].mean():.1f}" for k in ("error", "balanced", "unseen")),
            f"{rank:.1f}",
            "" if method == OURS else _interval(figures["error"] - ours),
            f"{figures['seconds'].mean():.2f}",
        ]
        for (method, figures), rank in zip(means.items(), ranks, strict=True)
    ]
    header = "method|error|balanced|unseen rows|rank|extra error, 95%|seconds"
    return table(header.split("|"), rows)


def headline(title, means):
    """Return a row of `HEADLINE`."""
    errors = {method: figures["error"] for method, figures in means.items()}
    ours = errors.pop(OURS)
    best = min(errors, key=lambda method: errors[method].mean())
    return [
        title,
        f"{ours.mean():.1f}",
        f"{ours.mean() / errors[BASELINE].mean():.2f}",
        f"{ours.mean() / errors[best].mean():.2f} ({best})",
        f"{(ours - errors[BASELINE]).max():+.1f}",
        f"{means[OURS]['calibration'].mean():.3f}",
        f"{means[OURS]['flagged'].mean():.1f}",
    ]


HEADLINE = [
    "labels",
    "error",
    "× logistic regression",  # noqa: RUF001
    "× best peer",  # noqa: RUF001
    "worst gap to logistic regression",
    "calibration error",
    "flagged",
]


def by_data_set(names, means):
    """Return every method's error on every data set."""
    errors = np.array([figures["error"] for figures in means.values()]).T
    rows = [
        [n, *(f"{e:.1f}" for e in row)] for n, row in zip(names, errors, strict=True)
    ]
    return table(["data", *means], rows)
