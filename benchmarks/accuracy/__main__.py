"""Compare FewLabelClassifier with its peers: ``python -m benchmarks.accuracy``.

Results are kept as they come, so a run resumes. nearkin's own are computed again when
its source changes.
"""

import argparse

import numpy as np

from benchmarks import data, scenarios
from benchmarks.accuracy import summary
from benchmarks.accuracy.cost import cost
from benchmarks.accuracy.runs import run_active, run_methods
from benchmarks.reproduce.store import Store


def stacked(records):
    """Turn a list of like dictionaries into a dictionary of arrays."""
    if not isinstance(records[0], dict):
        return np.array(records)
    return {key: stacked([record[key] for record in records]) for key in records[0]}


def groups(names):
    aside = np.isin(names, scenarios.held_out())
    found = {"All data sets": np.ones(len(names), bool)}
    return found | ({"Set aside during design": aside} if aside.any() else {})


def compare(store, names, args):
    results = {}
    for scenario in args.scenarios:
        tasks = [(store, name, scenario, args.draws) for name in names]
        means = results[scenario] = stacked(store.map(run_methods, tasks))
        print(f"## Labels: {scenario}\n\n{summary.comparison(means)}")
        print(summary.by_data_set(names, means), flush=True)
    for title, sets in groups(names).items():
        rows = [summary.headline(s, means, sets) for s, means in results.items()]
        print(f"## {title}\n\n{summary.table(summary.HEADLINE, rows)}")


def choose_rows(store, names, args):
    errors = stacked(store.map(run_active, [(store, n, args.draws) for n in names]))
    rows = []
    for title, sets in groups(names).items():
        means = [e[sets].mean() for e in errors.values()]
        rows.append([title, *(f"{e:.1f} ({e / means[0]:.2f})" for e in means)])
    print(f"## Rows to label\n\n{summary.table(['', *errors], rows)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("compare", "suggest", "cost"))
    parser.add_argument("--data", nargs="+", help="data sets; all by default")
    parser.add_argument("--scenarios", nargs="+", choices=scenarios.SCENARIOS)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.set_defaults(scenarios=scenarios.SCENARIOS)
    args = parser.parse_args()
    store = Store(data.RESULTS / "accuracy", args.jobs)
    for part, run in ("compare", compare), ("suggest", choose_rows):
        if args.only in (None, part):
            data.fetch(names := args.data or data.names())
            run(store, names, args)
    if args.only in (None, "cost"):
        print(f"## Time\n\n{cost()}")


if __name__ == "__main__":
    main()
