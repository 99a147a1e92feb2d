"""Compare FewLabelClassifier with its peers: ``python -m benchmarks.accuracy``.

Results are kept as they come, so a run resumes. nearkin's own are computed again when
its source changes.
"""

import argparse

import numpy as np

from benchmarks import data, scenarios
from benchmarks.accuracy import rare, summary
from benchmarks.accuracy.ablation import WHOLE, ablation_trial
from benchmarks.accuracy.cost import cost
from benchmarks.accuracy.problems import KINDS
from benchmarks.accuracy.runs import run_methods, run_trial
from benchmarks.accuracy.trials import active_trial
from benchmarks.reproduce.store import Store

#: The labels with which each kind of problem is run.
KIND_LABELS = {
    "Mixed tables": ("20 random", "150 random"),
    "Rules": ("20 random", "150 random"),
    "Curved clusters": ("2",),
    "Noise columns": ("5",),
}
#: Left out on the numeric sets: with dozens of classes, it outlasts all other peers.
TOO_SLOW = ("gradient boosting",)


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
        tasks = [(store, name, scenario, args.draws, TOO_SLOW) for name in names]
        means = results[scenario] = stacked(store.map(run_methods, tasks))
        print(f"## Labels: {scenario}\n\n{summary.comparison(means)}")
        print(summary.by_data_set(names, means), flush=True)
    for title, sets in groups(names).items():
        rows = [summary.headline(s, means, sets) for s, means in results.items()]
        print(f"## {title}\n\n{summary.table(summary.HEADLINE, rows)}")


def compare_kinds(store, _, args):
    rows = []
    for kind, problems in KINDS.items():
        for scenario in KIND_LABELS[kind]:
            tasks = [(store, name, scenario, args.draws) for name in problems]
            means, title = stacked(store.map(run_methods, tasks)), f"{kind}, {scenario}"
            print(f"## {title}\n\n{summary.by_data_set(problems, means)}", flush=True)
            rows.append(summary.headline(title, means, slice(None)))
    print(f"## Kinds of problem\n\n{summary.table(summary.HEADLINE, rows)}")


def run_all(store, trial, arguments, args):
    tasks = [(store, trial, each, args.draws) for each in arguments]
    return stacked(store.map(run_trial, tasks))


def find_rare(store, _, args):
    rows = []
    for labels in rare.LABELS:
        errors = run_all(
            store, rare.rare_trial, [(n, labels) for n in rare.DATA_SETS], args
        )
        rows.append([*map(str, labels), *(f"{e.mean():.1f}" for e in errors.values())])
    header = ["common labels", "rare labels", *rare.METHODS]
    print(f"## A rare class: balanced error\n\n{summary.table(header, rows)}")


def ablate(store, names, args):
    cases = {"Data sets": [(n, "5") for n in names if n not in scenarios.held_out()]}
    for kind in ("Mixed tables", "Rules", "Noise columns"):
        cases[kind] = [(name, KIND_LABELS[kind][0]) for name in KINDS[kind]]
    results = [run_all(store, ablation_trial, each, args) for each in cases.values()]
    rows = [
        [name, *(f"{(e[name] - e[WHOLE]).mean():+.2f}" for e in results)]
        for name in results[0]
        if name != WHOLE
    ]
    print(f"## Extra error without a member\n\n{summary.table(['', *cases], rows)}")


def choose_rows(store, names, args):
    errors = run_all(store, active_trial, [(name,) for name in names], args)
    rows = []
    for title, sets in groups(names).items():
        means = [e[sets].mean() for e in errors.values()]
        rows.append([title, *(f"{e:.1f} ({e / means[0]:.2f})" for e in means)])
    print(f"## Rows to label\n\n{summary.table(['', *errors], rows)}")


def time_it(*_):
    print(f"## Time and memory\n\n{cost()}")


PARTS = {
    "compare": compare,
    "kinds": compare_kinds,
    "rare": find_rare,
    "suggest": choose_rows,
    "cost": time_it,
    "ablation": ablate,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="all but ablation by default")
    parser.add_argument("--data", nargs="+", help="data sets; all by default")
    parser.add_argument("--scenarios", nargs="+", choices=scenarios.SCENARIOS)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.set_defaults(scenarios=scenarios.SCENARIOS)
    args = parser.parse_args()
    store, names = (
        Store(data.RESULTS / "accuracy", args.jobs),
        args.data or data.names(),
    )
    for part in [args.only] if args.only else [p for p in PARTS if p != "ablation"]:
        if part in ("compare", "suggest", "ablation"):
            data.fetch(names)
        PARTS[part](store, names, args)


if __name__ == "__main__":
    main()
