"""Check where results will be written, before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._io.write import SUFFIXES


def same_file(a: Path, b: Path) -> bool:
    """Return whether two paths lead to one file, also through links."""
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_destination(
    path: Path, inputs: Iterable[Path | None], *, overwrite: bool
) -> None:
    """Raise if `path` could not be written, or would replace one of `inputs`."""
    if not overwrite and any(source and same_file(path, source) for source in inputs):
        raise InputError(
            f"{path} is an input. Choose another name, or set `overwrite` to replace "
            "it."
        )
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(folder, os.W_OK) or (
        path.exists() and not os.access(path, os.W_OK)
    ):
        raise InputError(f"Cannot write {path}: it or its folder is read-only.")


def check_report_name(path: Path) -> None:
    """Raise if a report would be written where a table or other work is."""
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"The report is an HTML page, but {path.name} is named like a table. Name "
            f"it {path.with_suffix('.html').name}."
        )
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        with path.open("rb") as file:
            if file.read(1) not in (b"", b"<"):
                raise InputError(
                    f"{path.name} is not an HTML page, so the report does not replace "
                    "it. Choose another name."
                )


def check_model_name(path: Path, table: Path | None) -> None:
    """Raise if a model would be written over `table`, or where one is expected."""
    if table is not None and same_file(path, table):
        raise InputError(f"{path.name} is the table, which a model must not replace.")
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"fit writes a model, but {path.name} is named like a table. Name it "
            "model.nearkin, or use 'nearkin label' to write a table."
        )
