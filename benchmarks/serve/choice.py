"""Error in % after 60 labels for the rows that the page offers, or for random ones."""

import io

import numpy as np
import polars as pl

from benchmarks import data, scenarios
from benchmarks.accuracy import summary, trials
from benchmarks.serve.client import served
from benchmarks.serve.tables import TARGET, as_frame, class_names, label_rows
from nearkin import load

N_LABELS = 60
#: The simulated person gives so many labels at once, and then waits for the model.
BURST = 5
#: A table has at most so many rows, and a fifth of the set is kept from it.
MOST_ROWS, MOST_UNSEEN = 1000, 500
#: Random labels are cheap to try, and their error varies more.
N_RANDOM = 3


def errors(server, truth, unseen, unseen_truth, folder):
    """Return the error on the table's other rows, and the model's on unseen rows."""
    table = pl.read_parquet(io.BytesIO(server.api("downloads/labelled.parquet")))
    wrong = table[f"predicted_{TARGET}"].to_numpy() != truth
    (path := folder / "model.nearkin").write_bytes(
        server.api("downloads/model.nearkin")
    )
    return (
        100 * wrong[table[TARGET].is_null().to_numpy()].mean(),
        100 * np.mean(load(path).predict(unseen) != unseen_truth),
    )


def trial(name, seed, folder):
    """Return both errors for the page's rows, and both for random rows."""
    X, codes = trials.load(name)
    rng, names = np.random.default_rng(seed), class_names(codes)
    unseen, rows = np.split(rng.permutation(len(X)), [min(len(X) // 5, MOST_UNSEEN)])
    rows = rows[:MOST_ROWS]
    frame, truth = as_frame(X[rows]), names[rows]
    frame.write_parquet(path := folder / f"{name}-{seed}.parquet")
    test = truth, as_frame(X[unseen]), names[unseen], folder
    with served(path, "--target", TARGET, "--seed", seed) as server:
        server.change("drop_goal")  # An easy table would be certified before the end.
        for done in range(N_LABELS):
            if done % BURST == 0:
                state = server.settled()
            row = state["card"]["row"]
            state = server.change("label", rows=[row], name=str(truth[row - 1]))
        offered, at_random = errors(server, *test), []
        for _ in range(N_RANDOM):
            server.change("unlabel", rows=list(range(1, len(rows) + 1)))
            drawn = rng.choice(len(rows), N_LABELS, replace=False)
            label_rows(server, drawn + 1, truth[drawn])
            at_random.append(errors(server, *test))
    return [*offered, *np.mean(at_random, axis=0)]


def _line(title, page, page_unseen, random, random_unseen):
    pairs = (page, random), (page_unseen, random_unseen)
    cells = [(f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}" if b else "") for a, b in pairs]
    return [title, *cells[0], *cells[1]]


def run(folder, args):
    # In a smaller set, 60 labels would leave too few rows to predict.
    names = [
        n for n in args.data or data.names() if len(data.load(n)[1]) >= 2.5 * N_LABELS
    ]
    found = []
    for name in names:
        found.append(np.mean([trial(name, s, folder) for s in range(args.draws)], 0))
        print(*_line(name, *found[-1]), flush=True)
    found, aside = np.array(found), np.isin(names, scenarios.held_out())
    lines = [_line(f"mean of {len(names)} sets", *found.mean(axis=0))]
    if aside.any():
        lines.append(_line(f"the {aside.sum()} set aside", *found[aside].mean(axis=0)))
    header = ["", "page", "random", "ratio", "unseen: page", "random", "ratio"]
    print(f"\n{summary.table(header, lines)}")
    ratios = found[:, 0][found[:, 2] > 0] / found[:, 2][found[:, 2] > 0]
    print(f"Mean of the sets' own ratios: {ratios.mean():.2f}")
    print(f"Sets on which random rows did better: {(ratios > 1).sum()}")
    return found[:, 0].mean() <= 0.85 * found[:, 2].mean()
