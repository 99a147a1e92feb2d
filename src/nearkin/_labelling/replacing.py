"""Write a result without losing what was there before.

A file is replaced outright only if nearkin wrote it and nobody has changed it since.
To know that, the cache folder keeps a digest of each result under its path. Any other
file is first copied to a name of its own.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._embedding.cache import cache_file
from nearkin._io.write import SUFFIXES
from nearkin._persistence.atomic import atomic_path, draft_for, publish


def same_file(a: Path, b: Path) -> bool:
    """Return whether two paths lead to one file, also through links."""
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def check_destination(
    path: Path, inputs: Iterable[Path | None] = (), *, overwrite: bool = False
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


def check_picture_folder(folder: Path, source: Path | None) -> None:
    """Raise unless pictures from `source` can be sorted into `folder`."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, so pictures cannot be sorted into it.")
    if source is not None and folder.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"{folder} lies in {source}, where its predictions would be read as labels "
            "next time. Choose a folder outside it."
        )


def check_report_name(path: Path) -> None:
    """Raise if a report would be written where a table is expected."""
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"The report is an HTML page, but {path.name} is named like a table. Name "
            f"it {path.with_suffix('.html').name}."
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


def digest_of(path: Path) -> str | None:
    """Return what changes with a file's content, or None if there is no such file.

    Of a folder, the Parquet files count.
    """
    if path.is_dir():
        parts = [
            (part.name, digest_of(part)) for part in sorted(path.glob("*.parquet"))
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return cache_file().with_name("written") / name


def remember(path: Path, digest: str | None) -> None:
    """Record that nearkin wrote `path`. Failing to only costs a needless copy later."""
    with suppress(OSError):
        cache_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _record(path).parent.mkdir(exist_ok=True)
        _record(path).write_text(str(digest))


def is_untouched(path: Path) -> bool:
    """Return whether a file is provably as nearkin wrote it."""
    with suppress(OSError, ValueError):
        return _record(path).read_text() == digest_of(path)
    return False


def free_name(path: Path, word: str) -> Path:
    """Return the first free one of ``NAME.word-1.csv``, ``NAME.word-2.csv``, ..."""
    names = (f"{path.stem}.{word}-{number}{path.suffix}" for number in count(1))
    return next(free for free in map(path.with_name, names) if not free.exists())


def write_result(
    path: Path,
    write: Callable[[Path], object],
    source: Path | None,
    *,
    keep: bool = False,
) -> list[str]:
    """Have `write` fill a file that becomes `path`, and warn of any copy that is kept.

    The file is as private as `source`. With `keep`, even an untouched one is copied.
    """
    with draft_for(path, source) as draft:
        write(draft)
        # Looked at last, since someone may have saved the old file in the meantime.
        new, old, kept = digest_of(draft), digest_of(path), None
        if old not in (None, new) and (keep or not is_untouched(path)):
            with atomic_path(kept := free_name(path, "kept"), path) as copy:
                shutil.copyfile(path, copy)
        try:
            publish(draft, path)
        except PermissionError:  # As on Windows, while a spreadsheet has the file open.
            publish(draft, other := free_name(path, "new"))
            if kept is not None:
                kept.unlink()
            raise InputError(
                f"{path.name} cannot be replaced, perhaps since it is open in another "
                f"program. The result is in {other}."
            ) from None
    remember(path, new)
    return [] if kept is None else [kept_warning(path, kept)]


def kept_warning(path: Path, kept: Path) -> str:
    """Return the sentence that says where a replaced file went."""
    return (
        f"{path.name} may hold work that its replacement lacks, so it is kept as "
        f"{kept.name}."
    )
