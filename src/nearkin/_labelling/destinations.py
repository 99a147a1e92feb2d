"""Check where results will be written, before any work is done."""

import os
from collections.abc import Iterable
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._tables.write import SUFFIXES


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


def check_model_name(path: Path) -> None:
    """Raise if a model would be written where a table is expected."""
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"fit writes a model, but {path.name} is named like a table. Name it "
            "model.nearkin, or use 'nearkin label' to write a table."
        )
