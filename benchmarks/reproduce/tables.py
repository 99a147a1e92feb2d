"""Tables 2 and 3: the measured errors, each beside the published one."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from scipy.stats import rankdata

from benchmarks.reproduce.errors import Bench
from benchmarks.reproduce.methods import ROWS
from benchmarks.reproduce.published import ERRORS, METHODS


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def average_ranks(errors: np.ndarray) -> np.ndarray:
    """Return each row's mean rank over the columns; the lowest error has rank 1."""
    return rankdata(errors.round(9), axis=0).mean(axis=1)


def error_table(bench: Bench, names: Sequence[str], tuned: bool) -> str:
    """Return mean (deviation) / published mean (deviation) for every method."""
    tasks = [(name, row, tuned) for row in ROWS for name in names]
    found = iter(bench.store.map(bench.cell, tasks))
    errors = [[next(found) for _ in names] for _ in ROWS]
    means = np.array([[draws.mean() for draws in line] for line in errors])
    printed = np.array([[ERRORS[name, m][0] for name in names] for m in METHODS])
    published = dict(zip(METHODS, average_ranks(printed), strict=True))
    # The printed pair is ranked in the place of the anchored pair.
    swapped = average_ranks(np.vstack([means[: len(METHODS) - 2], means[-2:]]))
    ranks = [*average_ranks(means[: len(METHODS)]), *swapped[-2:]]
    lines = []
    for row, line, rank in zip(ROWS, errors, ranks, strict=True):
        method = row.partition(",")[0]
        cells = [
            "{:.2f} ({:.2f}) *{:.2f} ({:.2f})*".format(
                draws.mean(), draws.std(ddof=1), *ERRORS[name, method]
            )
            for name, draws in zip(names, line, strict=True)
        ]
        lines.append([row, *cells, f"{rank:.2f} *{published[method]:.2f}*"])
    return markdown(["method", *names, "rank"], lines)


def verdict(bench: Bench, row: str, name: str) -> list[str]:
    """Return a line of `verdicts`."""
    settings = bench.tune(name, row)
    error, fresh = (
        bench.errors(name, row, settings, fresh=fresh).mean() for fresh in (False, True)
    )
    limit = sum(ERRORS[name, row])
    return [
        *(row, name, f"{error:.2f}", f"{limit:.2f}"),
        "yes" if error <= limit else f"no, by {error - limit:.2f}",
        f"{fresh:.2f}",
        ", ".join(f"{k}={value}" for k, value in settings.items() if k != "settings"),
    ]


def verdicts(bench: Bench, names: Sequence[str]) -> str:
    """Return the tuned settings of the paper's methods, and whether they reach it."""
    lines = bench.store.map(verdict, product([bench], ("PULLMS", "PULLMH"), names))
    header = ["method", "data", "error", "published + 1 sd", "within"]
    return markdown([*header, "on fresh draws", "settings"], lines)
