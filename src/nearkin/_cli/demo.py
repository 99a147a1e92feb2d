"""``nearkin demo``."""

from types import SimpleNamespace

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from nearkin._checking.evaluation import BASELINE, baseline
from nearkin._cli import models, outputs
from nearkin._cli.next_steps import pasteable
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.wording import count
from nearkin._labelling.output import write_frame
from nearkin.model_selection import hide_labels


def run(args: SimpleNamespace, session: Session) -> None:
    """Hide most labels of a bundled table, and count the wrong predictions."""
    outputs.check_paths(args)
    model = models.build(args.method, args)
    bunch = getattr(datasets, f"load_{args.data}")()
    X, truth = bunch.data, bunch.target_names[bunch.target].astype(str)
    if args.labels >= (smallest := np.bincount(bunch.target).min()):
        raise InputError(
            f"--labels must be under {smallest}, the size of the smallest class."
        )
    rng = np.random.RandomState(args.seed)
    draws = [
        hide_labels(truth, args.labels, unlabeled=None, random_state=rng)
        for _ in range(args.draws)
    ]
    peers = {"Euclidean 1-NN": KNeighborsClassifier(1), BASELINE: baseline()}
    method, standardized = type(model).__name__, scale(X)
    errors: dict[str, list[float]] = {name: [] for name in (method, *peers)}
    for done, y in enumerate(draws):
        session.progress(f"Fitting {method}", done, len(draws))
        hidden = np.array([label is None for label in y])
        predicted = {method: model.fit(X, y).transduction_[hidden]}
        for name, peer in peers.items():
            peer.fit(standardized[~hidden], truth[~hidden])
            predicted[name] = peer.predict(standardized[hidden])
        for name, labels in predicted.items():
            errors[name].append(float(np.mean(labels != truth[hidden])))
    if args.save:
        frame = pl.DataFrame(
            X, schema=list(map(str, bunch.feature_names)), orient="row"
        )
        labels = pl.Series("class", draws[0].tolist(), pl.String)
        session.warn_of(write_frame(frame.with_columns(labels), args.save))

    n_hidden = int(hidden.sum())
    session.say(
        f"The {args.data} table has {len(X):,} rows, {X.shape[1]} columns and "
        f"{len(bunch.target_names)} classes. Kept {count(args.labels, 'label')} in "
        f"each class, and predicted the other {n_hidden:,}."
    )
    session.table(
        ["method", "error", "best draw", "worst draw"],
        [
            (k, f"{np.mean(v):.1%}", f"{min(v):.1%}", f"{max(v):.1%}")
            for k, v in errors.items()
        ],
    )
    session.say(
        f"Errors are means over {count(args.draws, 'random draw')} of the labels."
    )
    table, target = (
        ("TABLE", "COLUMN")
        if args.save is None
        else (pasteable([str(args.save)]), "class")
    )
    session.say(f"Next: nearkin finish {table} --target {target} --output labelled.csv")
    session.say(f"Or label in the browser: nearkin serve {table} --target {target}")
    session.finish(
        {
            "data": args.data,
            "n_rows": len(X),
            "n_given": len(X) - n_hidden,
            "n_draws": args.draws,
            "errors": {name: float(np.mean(values)) for name, values in errors.items()},
        }
    )
