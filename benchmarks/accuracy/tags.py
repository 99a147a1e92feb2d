"""Compare FewLabelTagger with its peers."""

import json
import time

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import MultiLabelBinarizer, scale

from benchmarks import data
from benchmarks.accuracy import summary
from nearkin import FewLabelClassifier, FewLabelTagger

LABELS = 100


def read_arff(n_tags, *files):
    """Return the rows and the tags, which are the last columns."""
    rows = []
    for file in files:
        head, body = data.ensure(f"tags/{file}").read_text().lower().split("@data")
        for line in body.strip().splitlines():
            if line.startswith("{"):
                rows.append(np.zeros(head.count("@attribute")))
                for column, value in map(str.split, line.strip("{} ").split(",")):
                    rows[-1][int(column)] = float(value)
            else:
                rows.append(np.array(line.split(","), float))
    table = np.array(rows)
    return table[:, :-n_tags], table[:, -n_tags:].astype(int), None


def read_banking():
    files = [data.ensure(f"tags/fold{number}.json") for number in range(20)]
    rows = [row for file in files for row in json.loads(file.read_text())]
    words, tags = TfidfVectorizer(sublinear_tf=True), MultiLabelBinarizer()
    X = words.fit_transform([row["text"] for row in rows]).toarray()
    Y = tags.fit_transform([row.get("intents", []) for row in rows])
    return X, Y, words.transform([name.replace("_", " ") for name in tags.classes_])


SETS = {
    "emotions": lambda: read_arff(6, "emotions.arff"),
    "scene": lambda: read_arff(6, "scene-train.arff", "scene-test.arff"),
    "medical": lambda: read_arff(45, "medical.arff"),
    "NLU++ banking": read_banking,
}


def logistic(X, Y, rows, class_weight=None):
    found = np.tile(Y.mean(axis=0), (len(rows), 1))
    for tag in np.flatnonzero(np.ptp(Y, axis=0)):
        model = LogisticRegression(class_weight=class_weight, max_iter=1000)
        found[:, tag] = model.fit(X, Y[:, tag]).predict_proba(rows)[:, 1]
    return found


def trees(X, Y, rows):
    # On columns of 0 and 1, squared error picks the splits that Gini impurity does.
    model = ExtraTreesRegressor(max_features="sqrt", random_state=0)
    return model.fit(X, Y).predict(rows)


PEERS = {
    "logistic": logistic,
    "balanced logistic": lambda *arrays: logistic(*arrays, "balanced"),
    "extra trees": trees,
}


def tuned_threshold(peer, X, Y):
    """Return the threshold with the best cross-validated micro F1 on the labels."""
    found = np.empty(Y.shape)
    for train, test in KFold(5).split(X):
        found[test] = peer(X[train], Y[train], X[test])
    return max(
        np.arange(0.02, 0.9, 0.02),
        key=lambda t: Y[found > t].sum() / (Y.sum() + (found > t).sum()),
    )


def trial(X, Y, names, seed):
    """Return each method's micro and macro F1 on the rows that had no labels."""
    given, rest = np.split(np.random.default_rng(seed).permutation(len(X)), [LABELS])
    partial = np.full_like(Y, -1)
    partial[given] = Y[given]
    model = FewLabelTagger().fit(X, partial, name_rows=names)
    answers = {"FewLabelTagger": model.transduction_[rest]}
    Z = scale(X) if np.count_nonzero(X) > X.size / 10 else X
    for name, peer in PEERS.items():
        found = peer(Z[given], Y[given], Z[rest])
        answers[name] = found > 0.5
        answers[f"{name}, tuned"] = found > tuned_threshold(peer, Z[given], Y[given])
    return {
        name: [
            100 * f1_score(Y[rest], answer, average=average, zero_division=0)
            for average in ("micro", "macro")
        ]
        for name, answer in answers.items()
    }


def refit_seconds(model, X, y):
    model.fit(X, y)
    seconds = []
    for _ in range(3):
        start = time.process_time()
        model.fit(X, y)
        seconds.append(time.process_time() - start)
    return min(seconds)


def cost():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 50))
    scores, hidden = X @ rng.normal(size=(50, 50)), np.arange(len(X)) >= LABELS
    y = np.where(hidden, -1, scores[:, :10].argmax(axis=1))
    Y = np.where(hidden[:, None], -1, scores > 10)
    tags = refit_seconds(FewLabelTagger(), X, Y)
    classes = refit_seconds(FewLabelClassifier(), X, y)
    return f"A refit takes {tags:.2f} s with 50 tags, {classes:.2f} s with 10 classes."


def compare(draws):
    """Return a table of the scores, the lead over the peers, and the cost."""
    scores = {}
    for read in SETS.values():
        problem = read()
        trials = [trial(*problem, seed) for seed in range(draws)]
        for name in trials[0]:
            means = np.mean([each[name] for each in trials], axis=0)
            scores.setdefault(name, []).append(means)
    leads = []
    for suffix in ("", ", tuned"):
        best = scores[f"the best{suffix}"] = np.max(
            [scores[p + suffix] for p in PEERS], 0
        )
        micro, macro = (scores["FewLabelTagger"] - best).mean(axis=0)
        leads.append(f"Mean lead over the best{suffix}: {micro:.1f} / {macro:.1f}.")
    rows = [
        [name, *("{:.1f} / {:.1f}".format(*pair) for pair in pairs)]
        for name, pairs in scores.items()
    ]
    return "\n".join([summary.table(["", *SETS], rows), *leads, cost()])
