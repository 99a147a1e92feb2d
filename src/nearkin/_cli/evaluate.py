"""``nearkin evaluate``."""

from dataclasses import asdict, astuple
from types import SimpleNamespace

import polars as pl

from nearkin._cli import inputs, models, outputs
from nearkin._cli.session import Session
from nearkin._core.wording import count, quoted
from nearkin._labelling.output import write_frame


def run(args: SimpleNamespace, session: Session) -> None:
    """Print cross-validated scores beside those of logistic regression."""
    outputs.check_paths(args)
    is_chosen = args.method or args.parameters or args.class_weight
    names = dict.fromkeys(args.method) or [None] * bool(is_chosen)
    methods = [models.build(name, args) for name in names]
    job = inputs.learning_job(args, session)
    result = job.evaluate(methods, folds=args.folds)
    session.warn_of(result.warnings)
    commonest = result.commonest_class
    records = [asdict(scores) for scores in result.scores]
    if args.output:
        flat = pl.json_normalize(records, separator="_")
        frame = flat.select(
            pl.exclude("extra_error").name.map(lambda name: name.removesuffix("_value"))
        )
        session.warn_of(write_frame(frame, args.output))

    session.table(
        ["method", "error", "AUC", "F1"],
        [
            (s.method, f"{s.error:.1%}", f"{s.auc:.3f}", f"{s.f1:.3f}")
            for s in result.scores
        ]
        + [(f"always {quoted(commonest)}", f"{result.commonest_error:.1%}", "", "")],
    )
    session.say(
        f"{count(result.n_tested, 'labelled row')}, held out in {result.n_folds} "
        "folds; 95% intervals in brackets."
    )
    for scores in result.scores[:-1]:
        session.say(scores.verdict)
    if result.by_tag:
        session.say(
            "A row is an error unless its whole set is right; F1 pools all tags."
        )
        session.table(
            ["tag", "rows", "missed", "wrongly given"],
            [
                [tag, *(f"{n:,}" for n in rest)]
                for tag, *rest in map(astuple, result.by_tag)
            ],
        )
    session.finish(
        {
            "target": job.target,
            "n_tested": result.n_tested,
            "n_folds": result.n_folds,
            "scores": records,
            "commonest_class": {
                "label": commonest,
                "error": asdict(result.commonest_error),
            },
            **({"tags": [*map(asdict, result.by_tag)]} if result.by_tag else {}),
            **outputs.announce(args, session),
        }
    )
