"""From a command's options to its table and its `Labelling`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from nearkin._checking.audit import DEFAULT_ACCEPT
from nearkin._cli import label_options, models
from nearkin._cli.options import LAYOUT, MODELS
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.wording import count
from nearkin._encoding.kinds import column_options
from nearkin._labelling.job import Labelling
from nearkin.tables import Table, TableEncoder, read_table

if TYPE_CHECKING:
    from nearkin._cluster.large_table import LargeTable


def read(path: Path, args: SimpleNamespace, session: Session) -> Table:
    """Read a table as the options say, and note what was guessed."""
    session.progress(f"Reading {path.name}", 0, 0)
    layout = {name: getattr(args, name) for name in LAYOUT}
    table = read_table(path, format=args.format, **layout)
    rows, columns = table.cells.shape
    session.note(
        f"Read {path.name}: {count(rows, 'row')}, {count(columns, 'column')}.",
        table.notes,
    )
    return table


def _conventions(args: SimpleNamespace) -> dict[str, Any]:
    return {
        "missing": list(args.missing) or None,
        "decimal": args.decimal,
        "date_order": args.date_order,
    }


@contextmanager
def on_cluster(
    args: SimpleNamespace, session: Session
) -> Iterator["LargeTable | None"]:
    """Yield the command's table on the cluster of ``--scheduler``, or else None."""
    if args.scheduler is None:
        yield None
        return
    from nearkin._cluster.connection import connect

    if any(getattr(args, name, None) for name in (*label_options.NAMES, "classes")):
        raise InputError(
            "With --scheduler the labels must be in the table, so --labels, --key, "
            "--audit, --classes and --replace do not apply."
        )
    if not getattr(args, "query", None):
        values = {name: getattr(args, name) for name in LAYOUT}
        unused = [k for k, v in values.items() if v is not None and v is not False]
        if unused or args.format not in (None, "parquet"):
            flag = unused[0] if unused else "format"
            raise InputError(f"--scheduler reads Parquet, so `{flag}` does not apply.")
    with connect(args.scheduler, session.progress) as cluster:
        # This needs Dask, which `connect` has found.
        from nearkin._cluster.large_table import LargeTable

        if not cluster.has_workers:
            session.warn("The scheduler has no workers yet; waiting for one.")
            session.flush()
        large = LargeTable(args.table, cluster, **_conventions(args))
        session.note(
            f"Found {args.table.name}: {count(large.n_rows, 'row')}, "
            f"{count(len(large.columns), 'column')}.",
            [],
        )
        yield large


def learning_job(
    args: SimpleNamespace, session: Session, large: "LargeTable | None" = None
) -> Labelling:
    """Return the job for the command's table, or for a sample of a `large` one."""
    # `evaluate` has several methods, and passes them itself.
    model = None if isinstance(args.method, tuple) else models.build(args.method, args)
    unlabeled = args.unlabeled or None
    if large is None:
        table = read(args.table, args, session)
    else:
        table = large.sample(
            args.target, model, unlabeled=unlabeled, match_case=args.match_case
        )
        if len(table.cells) < large.n_rows:
            session.note(
                f"Fitting on {count(len(table.cells), 'row')}.",
                ["These are all labelled rows, and a random sample of the others."],
            )
    encoder = TableEncoder(
        **{option: getattr(args, option) for option in (*column_options(), *MODELS)},
        **_conventions(args),
        match_case=args.match_case,
    )
    audit, accept = getattr(args, "audit_files", ()), getattr(args, "accept", None)
    if accept is not None and not audit:
        raise InputError("--accept needs --audit; 'nearkin audit' draws the sample.")
    # An earlier output is a file of labels for itself, if it has been typed over.
    itself = [table] if getattr(args, "replace", False) else []
    job = Labelling(
        table,
        args.target,
        classes=args.classes,
        labels=[*args.label_files, *itself] or None,
        audit=audit or None,
        key=args.key,
        accept=accept or DEFAULT_ACCEPT,
        model=model,
        encoder=encoder,
        unlabeled=unlabeled,
        group=getattr(args, "group", None),
        random_state=args.seed,
        progress=session.progress,
    )
    n_columns = len(job.encoded.columns)
    session.note(f"Learning from {count(n_columns, 'column')}.", job.notes)
    session.warn_of(job.warnings)
    return job


def saved_job(args: SimpleNamespace, session: Session) -> Labelling:
    """Return the job of labelling the command's table with its saved model."""
    model, table = models.saved(args.model), read(args.table, args, session)
    job = Labelling.from_model(
        model, table, **_conventions(args), progress=session.progress
    )
    if job.notes:
        session.note("Prepared the columns as for the model.", job.notes)
    session.warn_of(job.warnings)
    return job
