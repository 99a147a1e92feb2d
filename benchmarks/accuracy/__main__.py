"""Compare FewLabelClassifier with its peers: ``python -m benchmarks.accuracy``.

Results are kept as they come, so a run resumes. nearkin's own are computed again when
its source changes.
"""

import argparse

import numpy as np

from benchmarks import data, scenarios
from benchmarks.accuracy import rare, summary, tags
from benchmarks.accuracy.ablation import WHOLE, ablation_trial
from benchmarks.accuracy.cost import cost
from benchmarks.accuracy.problems import KINDS, LARGE, TUNED_ON
from benchmarks.accuracy.runs import run_methods, run_trial
from benchmarks.accuracy.trials import (
    CHECKED_AT,
    METHODS,
    OURS,
    active_trial,
    doubt_trial,
)
from benchmarks.reproduce.store import Store

#: The labels with which each kind of problem is run.
KIND_LABELS = {
    "Mixed tables": ("20 random", "150 random"),
    "Rules": ("20 random", "150 random"),
    "Curved clusters": ("2",),
    "Noise columns": ("5",),
}
#: With dozens of classes and few labels, boosting outlasts all other peers together.
QUICK = [method for method in METHODS if method != "gradient boosting"]
#: The peers that lead once labels are many, and the numbers of labels to meet them at.
TREES, MANY_LABELS = ("extra trees", "gradient boosting"), (100, 300, 1000)


def stacked(records):
    """Turn a list of like dictionaries into a dictionary of arrays."""
    if not isinstance(records[0], dict):
        return np.array(records)
    return {key: stacked([record[key] for record in records]) for key in records[0]}


def compare(store, names, args):
    results = {}
    for scenario in args.scenarios:
        tasks = [(store, name, scenario, args.draws, QUICK) for name in names]
        means = results[scenario] = stacked(store.map(run_methods, tasks))
        print(f"## Labels: {scenario}\n\n{summary.comparison(means)}")
        print(summary.by_data_set(names, means), flush=True)
    rows = [summary.headline(scenario, means) for scenario, means in results.items()]
    print(f"## All data sets\n\n{summary.table(summary.HEADLINE, rows)}")


def grow(store, _, args):
    rows = []
    for count in MANY_LABELS:
        methods = [OURS, *TREES]
        tasks = [(store, n, f"{count} random", args.draws, methods) for n in LARGE]
        means = stacked(store.map(run_methods, tasks))
        print(f"## {count} labels\n\n{summary.by_data_set(LARGE, means)}", flush=True)
        ours, *peers = (means[method]["error"].mean() for method in methods)
        errors = (f"{error:.1f}" for error in (ours, *peers))
        calibration = f"{means[OURS]['calibration'].mean():.3f}"
        rows.append([str(count), *errors, f"{ours / min(peers):.2f}", calibration])
    header = ["labels", *methods, "ratio to the better", "calibration error"]
    print(f"## Many labels\n\n{summary.table(header, rows)}")


def check_doubt(store, _, args):
    rows = []
    for way in ("suggest", "margin"):
        found = run_all(store, doubt_trial, [(name, way) for name in LARGE], args)
        for count in CHECKED_AT:
            errors, doubt, calibration = (
                found[f"{figure} {count}"]
                for figure in ("error", "doubt", "calibration")
            )
            low, middle, high = np.quantile(doubt / errors, [0.1, 0.5, 0.9])
            ratios = f"{middle:.1f} ({low:.1f} to {high:.1f})"
            rows.append(
                [
                    way,
                    str(count),
                    f"{errors.mean():.1f}",
                    f"{calibration.mean():.3f}",
                    ratios,
                ]
            )
    header = "chosen by|labels|error|calibration error|doubt / errors (10% to 90%)"
    print(
        f"## Confidence after chosen labels\n\n{summary.table(header.split('|'), rows)}"
    )


def compare_kinds(store, _, args):
    rows = []
    for kind, problems in KINDS.items():
        for scenario in KIND_LABELS[kind]:
            tasks = [
                (store, name, scenario, args.draws, [*METHODS]) for name in problems
            ]
            means, title = stacked(store.map(run_methods, tasks)), f"{kind}, {scenario}"
            print(f"## {title}\n\n{summary.by_data_set(problems, means)}", flush=True)
            rows.append(summary.headline(title, means))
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
    cases = {"Data sets": [(n, "5") for n in names]}
    cases["300 labels"] = [(name, "300 random") for name in LARGE]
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
    means = [e.mean() for e in errors.values()]
    rows = [["All data sets", *(f"{e:.1f} ({e / means[0]:.2f})" for e in means)]]
    print(f"## Rows to label\n\n{summary.table(['', *errors], rows)}")


def give_tags(_, __, args):
    print(f"## Tags: micro / macro F1\n\n{tags.compare(args.draws)}")


def time_it(*_):
    print(f"## Time and memory\n\n{cost()}")


PARTS = {
    "compare": compare,
    "many": grow,
    "doubt": check_doubt,
    "kinds": compare_kinds,
    "rare": find_rare,
    "suggest": choose_rows,
    "tags": give_tags,
    "cost": time_it,
    "ablation": ablate,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="all but ablation by default")
    parser.add_argument(
        "--data", nargs="+", help="data sets; by default all not tuned on"
    )
    parser.add_argument("--scenarios", nargs="+", choices=scenarios.SCENARIOS)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.set_defaults(scenarios=scenarios.SCENARIOS)
    args = parser.parse_args()
    store, names = (
        Store(data.RESULTS / "accuracy", args.jobs),
        args.data or [name for name in data.names() if name not in TUNED_ON],
    )
    for part in [args.only] if args.only else [p for p in PARTS if p != "ablation"]:
        if part in ("compare", "suggest", "ablation"):
            data.fetch(names)
        PARTS[part](store, names, args)


if __name__ == "__main__":
    main()
