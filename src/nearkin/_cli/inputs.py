"""From a command's options to its table and its `Labelling`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from nearkin._cli import models, outputs
from nearkin._cli.options import LAYOUT, MODELS
from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.wording import count
from nearkin._encoding.kinds import column_options
from nearkin._io.folders import CLASS
from nearkin._labelling.codebook import Codebook
from nearkin._labelling.conflicts import ConflictError
from nearkin._labelling.job import Labelling
from nearkin._labelling.replacing import free_name, is_untouched
from nearkin._labelling.results import Results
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
    args: SimpleNamespace, session: Session, *, uses_audit: bool = False
) -> Iterator["LargeTable | None"]:
    """Yield the command's table on the cluster of ``--scheduler``, or else None."""
    if args.scheduler is None:
        yield None
        return
    from nearkin._cluster.connection import connect

    if any(
        getattr(args, name, None)
        for name in ("classes", "codebook", "guess", "saved", "replace")
    ):
        raise InputError(
            "--classes, --codebook, --guess, --save and --replace need the whole table "
            "in memory, so they do not apply with --scheduler."
        )
    if isinstance(getattr(args, "target", None), tuple) or getattr(args, "tags", None):
        raise InputError("--scheduler needs one class a row, and not several tags.")
    if getattr(args, "audit_files", ()) and (
        getattr(args, "report", None) or not uses_audit
    ):
        raise InputError(
            "With --scheduler, --audit goes only with 'nearkin audit', and with "
            "'nearkin label' without --report."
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
        large = LargeTable(
            args.table, cluster, getattr(args, "without", ()), **_conventions(args)
        )
        session.note(
            f"Found {args.table.name}: {count(large.n_rows, 'row')}, "
            f"{count(len(large.columns), 'column')}.",
            [],
        )
        yield large


def named_classes(args: SimpleNamespace) -> Codebook:
    """Return the classes of ``--codebook`` and of every ``--classes``."""
    return Codebook.of(args.codebook) | Codebook.of(",".join(args.classes))


def take_classes(args: SimpleNamespace) -> Codebook:
    """Return the named classes to be offered, in any table, and not fitted at once."""
    book, args.classes, args.codebook = named_classes(args), (), None
    if book.names and args.target is None:
        args.target = CLASS
    return book


def _with_sheet(error: ConflictError, args: SimpleNamespace) -> InputError:
    """Write the rows on which files disagree, and return an error that points there."""
    beside = getattr(args, "output", None) or args.table.resolve()
    path = beside.with_name(f"{args.table.resolve().stem}.conflicts.csv")
    # Someone may be half-way through an earlier one.
    if path.exists() and not is_untouched(path):
        path = free_name(path, "new")
    error.sheet.write(path)
    return InputError(
        f"{error} Correct the wrong cells, or type the right classes into "
        f"{os.path.relpath(path)}, which lists them all, and add it as --labels."
    )


def learning_job(
    args: SimpleNamespace, session: Session, large: "LargeTable | None" = None
) -> Labelling:
    """Return the job for the command's table, or for a sample of a `large` one."""
    # `evaluate` has several methods, and passes them itself.
    is_chosen = not isinstance(args.method, tuple) and (
        args.method or args.parameters or args.class_weight
    )
    model = models.build(args.method, args) if is_chosen else None
    unlabeled = args.unlabeled or None
    if large is None:
        table = read(args.table, args, session)
    else:
        table = large.sample(
            args.target,
            model or models.build(None, args),
            unlabeled=unlabeled,
            match_case=args.match_case,
            named=large.named_in(args.label_files, args.key),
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
    # An earlier output is a file of labels for itself, if it has been typed over.
    itself = [table] if getattr(args, "replace", False) else []
    uses_saved = large is None and not getattr(args, "ignore_saved", False)
    try:
        job = Labelling(
            table,
            args.target,
            tags=args.tags,
            classes=named_classes(args),
            labels=[*args.label_files, *itself] or None,
            audit=(large is None and getattr(args, "audit_files", ())) or None,
            save=uses_saved and (args.saved or True),
            guess=getattr(args, "guess", None),
            key=args.key,
            accept=getattr(args, "accept", None),
            model=model,
            encoder=encoder,
            unlabeled=unlabeled,
            group=getattr(args, "group", None),
            random_state=args.seed,
            progress=session.progress,
        )
    except ConflictError as error:
        raise _with_sheet(error, args) from None
    if getattr(args, "accept", None) and not (
        args.audit_files or job.results.ledger.audit
    ):
        raise InputError("--accept needs --audit; 'nearkin audit' draws the sample.")
    if large is not None:
        job.results.dataset.labelled.need_classes("--scheduler")
    outputs.check_paths_again(job, args)
    n_columns = len(job.encoded.columns)
    session.note(f"Learning from {count(n_columns, 'column')}.", job.notes)
    session.warn_of(job.input_warnings)
    return job


def audit_pool(job: Labelling, large: "LargeTable", args: SimpleNamespace) -> Results:
    """Return the results for the rows of a large table that its audits draw from."""
    return large.pool(
        job, args.label_files, args.audit_files, getattr(args, "accept", None)
    )


def saved_job(args: SimpleNamespace, session: Session) -> Labelling:
    """Return the job of labelling the command's table with its saved model."""
    model, table = models.saved(args.model), read(args.table, args, session)
    job = Labelling.from_model(
        model,
        table,
        **_conventions(args),
        without=args.without,
        progress=session.progress,
    )
    if job.notes:
        session.note("Prepared the columns as for the model.", job.notes)
    session.warn_of(job.input_warnings)
    return job
