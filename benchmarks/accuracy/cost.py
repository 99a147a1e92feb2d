"""Time and memory, each beside its peer in the same run, as the best of three.

Calls are timed by the processor's clock, and commands by the wall's.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import kneighbors_graph

from benchmarks import measure
from benchmarks.accuracy.summary import table
from nearkin import FewLabelClassifier
from nearkin.model_selection import hide_labels

N_FIT, N_NEW = 10_000, 50_000


def _cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def _best(*rivals, clock=_cpu_seconds):
    """Return each rival's best time of three, in turn, after a warm-up."""
    rounds = [[clock(work) for work in rivals] for _ in range(4)]
    return np.min(rounds[1:], axis=0)


def _ratio(ours, peer):
    return f"{ours / peer:.1f} ({ours:.2f} s)"


def _library_row(n_classes, n_labels):
    rows, truth = make_classification(
        N_FIT + N_NEW, 50, n_informative=20, n_classes=n_classes, random_state=0
    )
    X, new = rows[:N_FIT], rows[N_FIT:]
    y = hide_labels(truth[:N_FIT], n_labels, random_state=0)
    graph = partial(kneighbors_graph, X, 10)

    def fit():
        return FewLabelClassifier().fit(X, y)

    def label_one_more():
        row = np.flatnonzero(y < 0)[0]
        y[row] = truth[row]
        return fit()

    # No model is alive yet, so each of these fits starts from nothing.
    cells = [_ratio(*_best(fit, graph))]
    model, trees = fit(), ExtraTreesClassifier().fit(X[y >= 0], y[y >= 0])
    cells.append(_ratio(*_best(label_one_more, graph)))
    for method in ("predict", "predict_proba"):
        rivals = (partial(getattr(m, method), new) for m in (model, trees))
        cells.append(_ratio(*_best(*rivals)))
    return [str(n_classes), str(n_labels), *cells]


def library():
    header = "classes|labels a class|fit / graph|refit / graph|predict / trees"
    rows = [_library_row(*size) for size in ((2, 5), (4, 25), (10, 10), (10, 100))]
    return table([*header.split("|"), "predict_proba / trees"], rows)


def commands():
    X, truth = make_classification(
        3000, 20, n_informative=10, n_classes=3, random_state=0
    )
    kinds = pd.Series(np.array([*"abc"])[truth])
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=kinds[:60])
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "rows.csv"), index=False)

        def command(words):
            line = [
                sys.executable,
                "-m",
                "nearkin",
                *words.split(),
                "rows.csv",
                "-t",
                "kind",
            ]
            return partial(
                subprocess.run, line, cwd=folder, check=True, capture_output=True
            )

        label = "label -o labelled.csv"
        plain, *others = _best(
            *map(command, (label, "evaluate", f"{label} --report r.html")),
            clock=measure.seconds,
        )
    header = ["label", "evaluate / label", "label --report / label"]
    return table(header, [[f"{plain:.1f} s", *(_ratio(t, plain) for t in others)]])


def _fit_sparse():
    X = sparse.random_array((3000, 5000), density=0.01, rng=np.random.default_rng(0))
    y = hide_labels(np.arange(3000) % 3, 10, random_state=0)
    return measure.seconds(lambda: FewLabelClassifier().fit(X, y))


def memory():
    seconds, peak = measure.in_new_process(_fit_sparse)
    row = ["3,000 rows of 5,000 sparse columns", f"{seconds:.1f}", f"{peak / 1e9:.2f}"]
    return table(["fit", "seconds", "peak of the process, GB"], [row])


def cost():
    return "\n".join([library(), commands(), memory()])
