"""Glued metrics on data beyond the paper's: ``python -m benchmarks.glued``."""

import argparse
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks import data, protocol
from benchmarks.data import convert
from benchmarks.data.tables import MORE_TABLES, TABLES
from benchmarks.reproduce.figures import stripes
from benchmarks.reproduce.methods import build, step_limits_allowed
from benchmarks.reproduce.store import Store
from benchmarks.reproduce.tables import markdown
from benchmarks.speed import synthetic

#: Besides the paper's sets, the rule that chooses settings was tuned on these.
DEVELOPED_ON = (
    *("banking77", "colon", "ecoli", "glass", "letter", "magic", "parkinsons"),
    *("pima", "satimage", "shuttle", "spambase", "wdbc"),
)
#: Published tables, dealt alternately in alphabetical order. The rule was tuned on the
#: first half, and the second was kept aside to check it.
_PUBLISHED = (
    *("ad_data", "anneal", "arrhythmia", "attrition", "authorship", "banknote"),
    *("biomed", "cal.housing", "cars", "cells", "column3C", "cpu.act", "crabs"),
    *("credit_data", "elevators", "eucalyptus", "fried", "hall of fame", "house8L"),
    *("hpc_data", "kin8nm", "leaves", "mlc_churn", "oils", "parabolic", "pd_speech"),
    *("penguins", "pol", "puma8NH", "scat", "seeds", "soil", "soybean", "space_ga"),
    *("steroids", "stroke", "synth", "tecator", "waveform", "wind"),
)
DEVELOPMENT, KEPT_ASIDE = _PUBLISHED[::2], _PUBLISHED[1::2]
FIXED, UNREFINED = "PULLMS, fixed", "PULLMS, unrefined"


@cache
def published(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a table with a column for each category and medians in its gaps."""
    source = (TABLES | MORE_TABLES)[name]
    table = convert.frame(data.ensure(source.file)).drop(columns=list(source.dropped))
    target = table.pop(source.target or table.columns[-1])
    table, target = table[target.notna()], target.dropna()
    if source.cuts:
        target = np.digitize(target, target.quantile(source.cuts), right=True)
    numbers = pd.get_dummies(table).astype(float).dropna(axis=1, how="all")
    X = numbers.fillna(numbers.median()).to_numpy()
    return X, np.unique(np.asarray(target), return_inverse=True)[1]


def _table(name: str, seed: int, share: float | None) -> protocol.Split:
    return protocol.draw(name, *data.load(name), seed, share)


def _published(name: str, seed: int) -> protocol.Split:
    return protocol.draw(name, *published(name), seed, 0.3)


def _stripes(seed: int) -> protocol.Split:
    return protocol.Split(*stripes(100, seed), *stripes(2000, 1000))


def _mixture(seed: int) -> protocol.Split:
    X, y = synthetic.table(12_000, 50, seed)
    given = np.where(np.arange(10_000) < 100, y[:10_000], -1)
    return protocol.Split(X[:10_000], given, X[10_000:], y[10_000:])


def mean_error(store, problem, draw, method, n_draws, standardize=True) -> float:
    """Return a method's error in percent, over the splits that `draw` makes."""
    model = build(method, standardize=standardize)

    def error(seed):
        with step_limits_allowed():
            return 100 * draw(seed).error(model)

    key = [problem, method, model.get_params()]
    return np.mean([store.get([*key, s], partial(error, s)) for s in range(n_draws)])


def _cells(title, numbers, decimals=1):
    return [title, *(f"{number:.{decimals}f}" for number in numbers)]


def tables(store, names, share, methods, n_draws) -> str:
    """Return each table's errors, and their means; the first method is the baseline."""
    data.fetch(names)
    tasks = [
        (store, [name, share], partial(_table, name, share=share), method, n_draws)
        for name in names
        for method in methods
    ]
    errors = np.reshape(store.map(mean_error, tasks), (len(names), -1))
    lines = [_cells(name, row) for name, row in zip(names, errors, strict=True)]
    seen = np.isin(names, DEVELOPED_ON)
    for title, rows in (
        ("developed on", seen),
        ("set aside", ~seen),
        ("all", seen | True),
    ):
        if rows.any():
            lines.append(_cells(f"mean, {title}", errors[rows].mean(axis=0), 2))
    lines.append(_cells("most behind Euclidean", (errors - errors[:, :1]).max(axis=0)))
    return markdown(["data", *methods], lines)


def against_lmnn(store, names, n_draws) -> str:
    """Return errors on published tables, and their ratios to `MultiMetricLMNN`'s."""
    methods = ("MultiMetricLMNN", "Euclidean", UNREFINED, "PULLMS")
    for name in names:
        data.ensure((TABLES | MORE_TABLES)[name].file)
    tasks = [
        (store, [name, "published"], partial(_published, name), method, n_draws)
        for name in names
        for method in methods
    ]
    errors = np.reshape(store.map(mean_error, tasks), (len(names), -1))
    means, ratios = errors.mean(axis=0), errors / errors[:, :1]
    lines = [
        *(_cells(name, row) for name, row in zip(names, errors, strict=True)),
        _cells("mean", means, 2),
        _cells("ratio of means", means / means[0], 3),
        _cells("geometric mean of ratios", np.exp(np.log(ratios).mean(axis=0)), 3),
        _cells("tables with a lower error", (ratios < 1).sum(axis=0), 0),
    ]
    return markdown(["data", *methods], lines)


def uneven(store, n_draws) -> str:
    """Return the errors on two problems for which one matrix is not enough."""
    methods = ("Euclidean", "LMNN", FIXED, "PULLMS", "PULLMH")
    problems = {
        "stripes, as drawn": (_stripes, False),
        "stripes, standardised": (_stripes, True),
        "mixture": (_mixture, True),
    }
    lines = []
    for title, (draw, scaled) in problems.items():
        tasks = [(store, title, draw, method, n_draws, scaled) for method in methods]
        lines.append(_cells(title, store.map(mean_error, tasks)))
    return markdown(["data", *methods], lines)


def main() -> None:
    groups = {"development": DEVELOPMENT, "kept-aside": KEPT_ASIDE}
    parser = argparse.ArgumentParser("python -m benchmarks.glued", None, __doc__)
    parser.add_argument("--only", choices=("few", "many", *groups, "uneven"))
    parser.add_argument("--data", nargs="+", help="tables; all extra ones by default")
    parser.add_argument("--draws", type=int, help="default: 10; with 30%% labelled, 3")
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    args = parser.parse_args()
    store = Store(data.RESULTS / "glued", args.jobs)
    names = args.data or data.names("extra")
    if args.only in (None, "few"):
        methods = ("Euclidean", FIXED, "PULLMS", "PULLMH")
        found = tables(store, names, None, methods, args.draws or 10)
        print(f"## 5 labels a class\n\n{found}\n", flush=True)
    if args.only in (None, "many"):
        methods = ("Euclidean", "MultiMetricLMNN", FIXED, "PULLMS")
        found = tables(store, names, 0.3, methods, args.draws or 3)
        print(f"## 30% labelled\n\n{found}\n", flush=True)
    for title, group in groups.items():
        if args.only in (None, title):
            found = against_lmnn(store, group, args.draws or 3)
            print(f"## 30% labelled, {title} tables\n\n{found}\n", flush=True)
    if args.only in (None, "uneven"):
        print(f"## Uneven data\n\n{uneven(store, args.draws or 10)}")


if __name__ == "__main__":
    main()
