"""Find a class of one row in fifty, with and without class weights."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.problems import load
from benchmarks.accuracy.trials import balanced_error
from nearkin import FewLabelClassifier

DATA_SETS = (
    "magic",
    "pima",
    "spambase",
    "wdbc",
    "satimage",
    "pendigits",
    "telco churn",
)
SHARE, MOST_ROWS = 0.02, 2000
#: The numbers of labels of the common class and of the rare one.
LABELS = ((5, 5), (98, 2), (45, 5))
METHODS = {
    "FewLabelClassifier": FewLabelClassifier,
    "with balanced weights": lambda: FewLabelClassifier(class_weight="balanced"),
    "balanced logistic regression": lambda: Peer(
        LogisticRegression(max_iter=1000, class_weight="balanced")
    ),
}


def rare_trial(name, n_labels, seed):
    """Return each method's balanced error, with the smallest class thinned to 2%."""
    X, y = load(name)
    rng, is_rare = np.random.default_rng(seed), y == np.bincount(y).argmin()
    common = rng.permutation(np.flatnonzero(~is_rare))[:MOST_ROWS]
    n_rare = n_labels[1] + round(SHARE * len(common))
    rare = rng.permutation(np.flatnonzero(is_rare))[:n_rare]
    rows = np.concatenate([common, rare])
    given = np.isin(rows, [*common[: n_labels[0]], *rare[: n_labels[1]]])
    truth = is_rare[rows].astype(int)
    few = np.where(given, truth, -1)
    return {
        method: 100
        * balanced_error(truth[~given], make().fit(X[rows], few).transduction_[~given])
        for method, make in METHODS.items()
    }
