"""``nearkin evaluate``."""

from dataclasses import asdict
from types import SimpleNamespace

import polars as pl

from nearkin._cli import inputs, models, outputs
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, quoted
from nearkin._report.evaluation import cross_validate
from nearkin.tables._cells import tidy, value_keys
from nearkin.tables._names import find_column


def _groups(data: inputs.Dataset, args: SimpleNamespace) -> Index:
    name = find_column(args.group, data.table.cells.columns)
    keys = value_keys(tidy(data.table.cells[name]), match_case=args.match_case)
    assert data.labels is not None
    if len(gaps := (keys.is_null() & data.labels.is_not_null()).arg_true()):
        raise InputError(
            f"Row {data.table.row_numbers[gaps[0]]} has a label, but no group in "
            f"column {quoted(name)}."
        )
    return keys.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def run(args: SimpleNamespace, session: Session) -> None:
    """Print cross-validated scores beside those of logistic regression."""
    outputs.check_paths(args)
    methods = [
        models.build(name, args) for name in dict.fromkeys(args.method) or [None]
    ]
    if args.group is not None:
        args.ignore = (*args.ignore, args.group)
    data = inputs.prepare(args, session)
    groups = None if args.group is None else _groups(data, args)
    with session.progress("Cross-validating") as advance:
        result = cross_validate(
            methods,
            data.X,
            data.y,
            n_folds=args.folds,
            groups=groups,
            seed=args.seed,
            advance=advance,
        )
    records = [asdict(scores) for scores in result.scores]
    if args.output:
        flat = pl.json_normalize(records, separator="_")
        frame = flat.select(
            pl.exclude("extra_error").name.map(lambda name: name.removesuffix("_value"))
        )
        outputs.write(frame, args.output, None, session)

    session.table(
        ["method", "error", "AUC", "F1"],
        [
            (s.method, f"{s.error:.1%}", f"{s.auc:.3f}", f"{s.f1:.3f}")
            for s in result.scores
        ],
    )
    session.say(
        f"{count(result.n_tested, 'labelled row')}, held out in {result.n_folds} "
        "folds; 95% intervals in brackets."
    )
    for scores in result.scores[:-1]:
        session.say(scores.verdict)
    session.finish(
        {
            "target": data.encoder.target_name_,
            "n_tested": result.n_tested,
            "n_folds": result.n_folds,
            "scores": records,
            **outputs.announce(args, session),
        }
    )
