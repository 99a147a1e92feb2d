"""The contestants, and the settings among which the tuned version searches."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import nearkin
from benchmarks.reproduce.published import METHODS
from nearkin.parts import LinearMetric, MetricClassifier

#: The paper's two methods, with its own objectives and steps.
PRINTED = ("PULLMH, printed", "PULLMS, printed")
#: The methods that choose their own settings, unless told not to.
CHOOSERS = ("ISSML", "GNSML", "PULLMH", "PULLMS")
ROWS = (*METHODS, *PRINTED)


class Euclidean(MetricClassifier):
    """The baseline: columns are scaled over all rows, and nothing is learned."""

    max_unlabeled = None

    def __init__(self, *, n_neighbors=1, standardize=True):
        self.n_neighbors = n_neighbors
        self.standardize = standardize

    def _learn(self, X, y, context):
        return LinearMetric(np.eye(X.shape[1]))


def build(row: str, **settings):
    """Return the estimator of a row of the tables."""
    name, _, variant = row.partition(", ")
    if variant == "fixed":
        settings = {"settings": "fixed", **settings}
    elif variant == "unrefined":
        settings = {"refinement": 0, **settings}
    elif variant:
        # The printed objectives need a stopping point, and the paper gives none.
        settings = {"solver": variant, "max_iter": 10, **settings}
    return (Euclidean if name == "Euclidean" else getattr(nearkin, name))(**settings)


def step_limits_allowed() -> warnings.catch_warnings:
    """Return a context without the warning that the printed solvers always give."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


_ANCHOR = {"anchor_weight": (2.0, 10.0, 50.0, 250.0)}
_GRAPH = {
    "graph_weight": (0.02, 0.1, 0.5, 0.9),
    "sharpness": (1.0, 5.0, 15.0),
    "n_graph_neighbors": (3, 10),
}
_REGIONS = {"bandwidth": (0.3, 0.5, 0.85, 1.5)}
_WHITENING = {
    "shrinkage": (None, 0.02, 0.15, 0.5, 0.8),
    "strength": (0.75, 2.0, 4.0),
}
_ROUNDS = {"n_rounds": (1, 3, 6), "n_targets": (1, 3, 10)}
_GLUED = {
    **_WHITENING,
    **_REGIONS,
    "pooling": (0.0, 0.5, 0.9),
    **_GRAPH,
    **_ROUNDS,
}
_STEPS = {"max_iter": (3, 10, 30), "step_size": (0.03, 0.1, 0.3)}
_AS_PRINTED = {**_STEPS, **_REGIONS, **_GRAPH, "n_targets": (1, 3, 10)}

#: Besides these, every method tries each scaling and, on images, each rank.
GRIDS = {
    "Euclidean": {},
    "LMNN": {**_ANCHOR, "n_targets": (1, 3, 10), "push_weight": (0.1, 0.5, 0.9)},
    "ISSML": {**_WHITENING, **_GRAPH, **_ROUNDS},
    "MultiMetricLMNN": {**_ANCHOR, "n_targets": (1, 3, 10)},
    "PLML": {**_ANCHOR, "graph_weight": (1.0, 100.0), "pull_weight": (0.1, 1.0)},
    "GNSML": {**_WHITENING, **_REGIONS, "pooling": (0.0, 0.5, 0.9)},
    "CMML": {**_ANCHOR, "regions": (2, 3, 6), "trace_weight": (0.001, 0.1)},
    "PULLMH": _GLUED,
    "PULLMS": _GLUED,
    "PULLMH, printed": _AS_PRINTED,
    "PULLMS, printed": {"solver": ("printed", "intrinsic"), **_AS_PRINTED},
}
RANKS = (25, 35, 60)
#: Values between and beyond those, for where the published error is not reached.
FINER = {
    "n_graph_neighbors": (2, 5, 20, 30),
    "graph_weight": (0.05, 0.75, 0.95),
    "strength": (1.25, 2.5, 3.0),
    "shrinkage": (0.08, 0.2, 0.35),
    "pooling": (0.25, 0.75, 1.0),
    "bandwidth": (0.15, 0.4, 0.65),
    "max_rank": (15, 30, 45),
    "n_rounds": (2, 4, 10),
}
