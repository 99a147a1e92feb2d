"""The stored draws of one data set: the unit of work of a process."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

import nearkin
from benchmarks.accuracy import trials
from benchmarks.accuracy.problems import load


@cache
def source_digest():
    files = sorted(Path(nearkin.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def mean_of_draws(store, key, run, n_draws):
    draws = store.get([*key, n_draws], lambda: [run(seed) for seed in range(n_draws)])
    return {name: np.mean([draw[name] for draw in draws]) for name in draws[0]}


def run_methods(store, name, scenario, n_draws, methods):
    return {
        method: mean_of_draws(
            store,
            [name, scenario, method, source_digest() if method == trials.OURS else ""],
            lambda seed, m=method: trials.trial(m, *load(name), scenario, seed),
            n_draws,
        )
        for method in methods
    }


def run_trial(store, trial, arguments, n_draws):
    """Return the means of ``trial(*arguments, seed)``, which depend on nearkin."""
    key = [trial.__name__, repr(arguments), source_digest()]
    return mean_of_draws(store, key, lambda seed: trial(*arguments, seed), n_draws)
