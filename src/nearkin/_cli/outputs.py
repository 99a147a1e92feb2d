"""Check where a command will write, write there, and say so."""

import os
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

from nearkin._cli.session import Session
from nearkin._cluster.folder import check_folder
from nearkin._core.errors import InputError
from nearkin._io.write import check_output
from nearkin._labelling.job import Labelling
from nearkin._labelling.output import Output
from nearkin._labelling.replacing import (
    check_destination,
    check_picture_folder,
    check_report_name,
    same_file,
    write_result,
)


def check_paths(args: SimpleNamespace, *, table_output: bool = True) -> None:
    """Raise before any work is done if the results could not or must not be written."""

    def given(*names: str) -> list[Path]:
        return [Path(path) for name in names if (path := getattr(args, name, None))]

    outputs, inputs = (
        given("output", "report", "save"),
        given("table", "model", "codebook"),
    )
    inputs += filter(os.path.exists, given("query"))  # It may be a sentence.
    inputs += [*getattr(args, "label_files", ()), *getattr(args, "audit_files", ())]
    for output in outputs:
        check_destination(output, inputs, overwrite=getattr(args, "overwrite", False))
    if any(same_file(a, b) for a, b in combinations(outputs, 2)):
        raise InputError("--output and --report name the same file.")
    for report in given("report"):
        check_report_name(report)
    for output in given("output", "save") if table_output else ():
        check_output(output.suffix)


def check_paths_again(job: Labelling, args: SimpleNamespace) -> None:
    """Raise if a result would replace saved labels, which only the job has found."""
    for name in ("output", "report"):
        if path := getattr(args, name, None):
            check_destination(path, job.files, overwrite=args.overwrite)


def check_labelled_table(args: SimpleNamespace) -> None:
    """Do as `check_paths`, for a command whose output may be a folder."""
    is_large = getattr(args, "scheduler", None) is not None
    check_paths(args, table_output=is_large or bool(args.output.suffix))
    if is_large:
        check_folder(args.output, args.table)
    elif not args.output.suffix:
        check_picture_folder(args.output, args.table)


def check_fits(job: Labelling, args: SimpleNamespace) -> None:
    """Raise before the fit if the output's format cannot hold the job's table."""
    if args.output.suffix or "image" not in job.encoder.kinds_.values():
        n_rows, n_columns = job.table.cells.shape
        check_output(args.output.suffix, n_rows, n_columns + 3, job.table)


def write(output: Output, args: SimpleNamespace, session: Session) -> None:
    """Pass on what `output` has to say, and write it if ``--output`` is given."""
    if output.notes:
        session.note("Prepared the columns as for the model.", output.notes)
    session.warn_of(output.warnings)
    if args.output:
        session.progress(f"Writing {args.output.name}", 0, 0)
        session.warn_of(output.write(args.output, overwrite=args.overwrite))


def write_report(job: Labelling, args: SimpleNamespace, session: Session) -> None:
    """Write the report, if it is asked for."""
    if args.report is not None:
        page = job.report().encode(errors="replace")
        session.warn_of(
            write_result(args.report, lambda draft: draft.write_bytes(page), args.table)
        )


def announce(args: SimpleNamespace, session: Session) -> dict[str, Path | None]:
    """Say which files were written, and return them for JSON."""
    paths: dict[str, Path | None] = {
        name: vars(args)[name] for name in ("output", "report") if name in vars(args)
    }
    if written := [str(path) for path in paths.values() if path]:
        session.say(f"Wrote {' and '.join(written)}.")
    return paths
