"""Glued metrics on data beyond the paper's: ``python -m benchmarks.glued``."""

import argparse
from functools import partial

import numpy as np

from benchmarks import data, protocol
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
FIXED = "PULLMS, fixed"


def _table(name: str, seed: int, share: float | None) -> protocol.Split:
    return protocol.draw(name, *data.load(name), seed, share)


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
    parser = argparse.ArgumentParser("python -m benchmarks.glued", None, __doc__)
    parser.add_argument("--only", choices=("few", "many", "uneven"))
    parser.add_argument("--data", nargs="+", help="tables; all extra ones by default")
    parser.add_argument("--draws", type=int, help="default: 10, and 3 for `many`")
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
    if args.only in (None, "uneven"):
        print(f"## Uneven data\n\n{uneven(store, args.draws or 10)}")


if __name__ == "__main__":
    main()
