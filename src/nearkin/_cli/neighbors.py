"""``nearkin neighbors``."""

from pathlib import Path
from types import SimpleNamespace

from nearkin._cli import inputs, models, outputs
from nearkin._cli.listing import list_rows
from nearkin._cli.options import MODELS
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._encoding.kinds import column_options
from nearkin._labelling.queries import query_kind

_FITTING = (
    "method",
    "parameters",
    "class_weight",
    "label_files",
    "key",
    "saved",
    "unlabeled",
    "tags",
    "match_case",
    "classes",
    "codebook",
    *MODELS,
    *column_options(),
)


def _check_options(args: SimpleNamespace) -> None:
    """Raise unless the options say where the distance comes from."""
    n_given = (args.target is not None) + (args.model is not None)
    if n_given > 1 or (args.scheduler is not None and not n_given):
        raise InputError(
            "Give either --target, to learn the distance from labels, or --model, to "
            "take it from a saved model."
        )
    used = next((name for name in _FITTING if getattr(args, name)), None)
    if args.model and used:
        flag = {"parameters": "set", "label_files": "labels", "saved": "save"}.get(
            used, used
        )
        flag = flag.replace("_", "-")
        raise InputError(f"`{flag}` cannot change a saved model; use it with --target.")
    if args.scheduler is not None and not (args.rows or args.query):
        raise InputError(
            "With --scheduler, say whose neighbours to find: give --row or --query."
        )


def run(args: SimpleNamespace, session: Session) -> None:
    """List the rows that are nearest to each query row."""
    _check_options(args)
    outputs.check_paths(args)
    rows, query = args.rows or None, args.query
    if query is not None and query_kind(query) == "table":
        query = inputs.read(Path(query), args, session)
    elif query is not None and args.scheduler is not None:
        raise InputError("With --scheduler, --query must be a table.")
    with inputs.on_cluster(args, session) as large:
        if large is None:
            open_job = inputs.saved_job if args.model else inputs.learning_job
            job = open_job(args, session)
            found = job.neighbors(rows, query=query, count=args.count)
            encoder = job.encoder
            method = type(job.model).__name__ if hasattr(job.model, "metric_") else None
        else:
            if args.model:
                model = models.saved(args.model)
            else:
                model = inputs.learning_job(args, session, large).pipeline()
            encoder, method = model[0], type(model[-1]).__name__
            found = large.neighbors(model, rows, query=query, count=args.count)
    list_rows(found, encoder.target_name_, encoder.kinds_, args, session)
    session.finish(
        {
            "method": method,
            "neighbors": found.results.to_dicts() if args.as_json else None,
            **outputs.announce(args, session),
        }
    )
