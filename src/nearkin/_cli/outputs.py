"""Check where a command will write, and write there completely or not at all."""

import os
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import polars as pl

from nearkin._cli.session import Session
from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._persistence.atomic import atomic_path
from nearkin.tables import Table
from nearkin.tables._names import unique_names
from nearkin.tables._write import check_output, write_table


def _same(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_paths(args: SimpleNamespace, *, table_output: bool = True) -> None:
    """Raise before any work is done if the results could not or must not be written."""

    def given(*names: str) -> list[Path]:
        return [path for name in names if (path := getattr(args, name, None))]

    outputs = given("output", "report", "save")
    for output in outputs:
        for source in given("table", "model", "query"):
            if _same(output, source) and not args.overwrite:
                raise InputError(
                    f"{output} is an input. Choose another name, or add --overwrite to "
                    "replace it."
                )
        folder = output.resolve().parent
        if not folder.is_dir():
            raise InputError(
                f"Cannot write {output}: there is no folder {output.parent}."
            )
        if not os.access(folder, os.W_OK) or (
            output.exists() and not os.access(output, os.W_OK)
        ):
            raise InputError(f"Cannot write {output}: it or its folder is read-only.")
    if any(_same(a, b) for a, b in combinations(outputs, 2)):
        raise InputError("--output and --report name the same file.")
    for output in given("output", "save") if table_output else ():
        check_output(output.suffix)


def beside(
    cells: pl.DataFrame, added: Sequence[pl.Series], session: Session
) -> list[pl.Series]:
    """Return the `added` columns under names that `cells` does not have."""
    names = unique_names([*cells.columns, *(column.name for column in added)])
    renamed = [c.alias(n) for c, n in zip(added, names[cells.width :], strict=True)]
    for before, after in zip(added, renamed, strict=True):
        if before.name != after.name:
            session.warn(
                f"The table has a column {quoted(before.name)} already, so the new one "
                f"is {quoted(after.name)}."
            )
    return renamed


def write(
    frame: pl.DataFrame, path: Path, source: Table | None, session: Session
) -> None:
    """Write a table whose cells came from `source`."""
    text_file = source is not None and source.format in ("csv", "arff")
    with session.progress(f"Writing {path.name}"), atomic_path(path) as draft:
        write_table(frame, draft, path.suffix, text_file=text_file)


def announce(args: SimpleNamespace, session: Session) -> dict[str, Path | None]:
    """Say which files were written, and return them for JSON."""
    paths: dict[str, Path | None] = {
        name: vars(args)[name] for name in ("output", "report") if name in vars(args)
    }
    if written := [str(path) for path in paths.values() if path]:
        session.say(f"Wrote {' and '.join(written)}.")
    return paths
