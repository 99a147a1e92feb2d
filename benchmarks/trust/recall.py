"""Measure the share of the rows that is read until 95% of a rare class is found."""

from contextlib import suppress

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks import data
from benchmarks.data.catalog import REVIEWS
from benchmarks.trust.false_certificates import Stopped
from nearkin import Labelling

#: In each of these, one class is thinned to so many rows.
THINNED, N_RARE = {"ag_news": 1, "banking77": 5, "sms": 1, "trec": 4}, 40


def problem(name):
    """Return a table of texts, and which of its rows are wanted."""
    if name in REVIEWS:
        table = pl.read_csv(data.ensure(f"aside/{name}.csv"), infer_schema=False)
        return table.select("title", "abstract"), (
            table["label_included"] == "1"
        ).to_numpy()
    table = pl.read_csv(data.ensure(f"text/{name}.csv"))
    wanted = (
        table["class"] == table["class"].unique().sort()[THINNED[name]]
    ).to_numpy()
    kept = ~wanted | (np.cumsum(wanted) <= N_RARE)
    return table.select("text").filter(kept), wanted[kept]


def share_read(order, wanted):
    return (np.argmax(np.cumsum(wanted[order]) >= 0.95 * wanted.sum()) + 1) / len(
        wanted
    )


def by_nearkin(table, wanted, start):
    order, answers = list(start), np.where(wanted, "wanted", "other")
    job = Labelling(table, "kind").set_labels({int(r) + 1: answers[r] for r in start})

    def ask(frame):
        if wanted[order].sum() >= 0.95 * wanted.sum():
            raise Stopped
        order.extend(rows := frame["row"] - 1)
        return answers[rows]

    with suppress(Stopped):
        job.finish(ask, find="wanted", recall=0.95)
    # A certificate that came too early counts as having to read everything.
    return (
        share_read(order, wanted) if wanted[order].sum() >= 0.95 * wanted.sum() else 1
    )


def by_svm(table, wanted, start):
    texts = table.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True))
    X, order = TfidfVectorizer().fit_transform(texts.to_series()), list(start)
    while wanted[order].sum() < 0.95 * wanted.sum():
        model = LinearSVC(class_weight="balanced").fit(X[order], wanted[order])
        scores = model.decision_function(X)
        scores[order] = -np.inf
        order.extend(
            np.argsort(-scores)[
                : min(max(10, len(order) // 10), len(wanted) - len(order))
            ]
        )
    return share_read(order, wanted)


def run(n_draws):
    print("The ranking's constants were chosen on the four reviews.")
    print("Each run starts from one wanted row and one other.")
    print(f"{'data':22} nearkin  linear SVM")
    for group in (REVIEWS, THINNED):
        lines = []
        for name in group:
            (table, wanted), rng = problem(name), np.random.default_rng(0)
            sides = [np.flatnonzero(side) for side in (wanted, ~wanted)]
            starts = [[rng.choice(side) for side in sides] for _ in range(n_draws)]
            lines.append(
                [
                    np.mean([way(table, wanted, s) for s in starts])
                    for way in (by_nearkin, by_svm)
                ]
            )
            print(f"{name:22} {lines[-1][0]:7.2f} {lines[-1][1]:11.2f}", flush=True)
        ours, theirs = np.mean(lines, axis=0)
        print(f"{'mean':22} {ours:7.2f} {theirs:11.2f}")
