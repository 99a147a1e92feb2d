"""Count the answers until a table of 2,000 rows is certified as 95% right."""

import warnings

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks import data
from benchmarks.trust.problems import shuffled
from nearkin import Labelling, parts
from nearkin.tables import TableEncoder

N_ROWS = 2000
#: The constants of the plan were tried on these tables alone.
TUNED_ON = ("cells", "elevators", "kin8nm", "mlc_churn", "pol", "usps", "waveform")
TUNED_ON += ("cal.housing", "hpc_data")
#: In the first six, the classes overlap.
TABLES = (
    *("letter", "magic", "phoneme", "satimage", "spambase", "white wine"),
    *("kr.vs.kp", "mfeat", "page.blocks", "pendigits", "segment", "splice"),
)
TEXTS = ("ag_news", "sms", "trec")


class Peer(ClassifierMixin, BaseEstimator):
    """Lets `Labelling` fit a classifier of scikit-learn on the labelled rows."""

    def __init__(self, estimator=None, unlabeled=None, callback=None):
        self.estimator, self.unlabeled, self.callback = estimator, unlabeled, callback

    def fit(self, X, y):
        X, known = np.asarray(X), np.array([label is not None for label in y])
        # With a label or two a class, scikit-learn suspects a measurement.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self.fitted_ = self.estimator.fit(X[known], y[known].tolist())
        self.classes_, self.n_features_in_ = self.fitted_.classes_, X.shape[1]
        self.metric_ = parts.LinearMetric(np.diag(1 / (X.std(axis=0) + 1e-9)))
        self.transduction_ = self.predict(X)
        self.transduction_[known] = y[known]
        return self

    def predict(self, X):
        return self.fitted_.predict(X)

    def predict_proba(self, X):
        return self.fitted_.predict_proba(X)


def problem(name, seed):
    """Return a table without labels, the options that read it, and the true classes."""
    if name in TEXTS:
        table = pl.read_csv(data.ensure(f"text/{name}.csv"))
        table = table.sample(fraction=1, shuffle=True, seed=seed)
        return table.select("text"), {}, table["class"].to_numpy()
    X, truth = shuffled(name, seed, N_ROWS)
    table = pl.DataFrame(np.asarray(X))
    return table, {"encoder": TableEncoder(numeric=table.columns)}, truth


def finished(table, options, truth, model=None):
    """Return the answers that `finish` took, and the share that is then right."""
    job = Labelling(table, "kind", model=model, **options)
    verdict = job.finish(lambda rows: truth[rows["row"] - 1], accuracy=0.95)
    assert verdict.certified
    return verdict.n_answered, np.mean(job.predictions().labels == truth)


def audited(table, options, truth):
    """Return the answers for 200 suggested rows, 200 audited, and all not accepted."""
    job, labels = Labelling(table, "kind", **options), {}
    for _ in range(10):
        labels |= {int(row) + 1: truth[row] for row in job.suggest(20).rows}
        job.set_labels(labels)
    sample = job.draw_audit(200)
    answers = sample.frame.with_columns(kind=pl.Series(truth[sample.rows].tolist()))
    lines = pl.DataFrame({"row": list(labels), "kind": np.array([*labels.values()])})
    job = Labelling(table, "kind", labels=lines, audit=answers, **options)
    return 400 + int((~job.output().frame["accepted"]).sum())


def run(n_draws, names=(*TABLES, *TEXTS)):
    print(f"{'data':12} finish   right  with extra trees  suggest and audit")
    lines = {}
    for name in names:
        draws = []
        for seed in range(n_draws):
            given = problem(name, seed)
            trees = Peer(ExtraTreesClassifier(random_state=seed))
            draws.append(
                [*finished(*given), finished(*given, trees)[0], audited(*given)]
            )
        lines[name] = ours, right, trees, old = np.mean(draws, axis=0)
        print(
            f"{name:12} {ours:6.0f} {right:7.1%} {trees:17.0f} {old:18.0f}", flush=True
        )
    for title, group in (("tables", TABLES), ("texts", TEXTS)):
        if chosen := [lines[name] for name in group if name in lines]:
            ours, _, trees, old = np.mean(chosen, axis=0)
            print(
                f"Mean of the {title}: {ours:.0f} answers, which is {ours / trees:.2f} "
                f"times {trees:.0f} and {ours / old:.2f} times {old:.0f}."
            )
