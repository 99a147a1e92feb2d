"""Write a file completely or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nearkin._core.errors import InputError


def _mode(models: list[Path]) -> int:
    """Return permissions that give others nothing that one of `models` denies them."""
    mode = 0o666
    for model in models:
        mode &= model.stat().st_mode
    return mode | 0o600


def _sync_folder(folder: Path) -> None:
    """Make a new name survive a power cut, on the systems and disks that can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def draft_for(path: Path, source: Path | None) -> Iterator[Path]:
    """Yield an empty file beside `path`, as private as that and as `source`.

    It is removed at the end of the block, unless `publish` has renamed it.
    """
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a regular file, so it cannot be replaced.")
    draft = target.with_name(f".nearkin-{secrets.token_hex(6)}.tmp")
    mode = _mode([model for model in (target, source) if model and model.exists()])
    try:
        draft.touch(mode, exist_ok=False)
        if target.exists():
            # A file that colleagues may write stays so, whatever the umask. Shared
            # drives refuse this, and have no use for it.
            with suppress(OSError):
                draft.chmod(mode)
        yield draft
    except OSError as error:
        if error.filename == str(draft):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    """Give a finished draft its name, and return once that is on disk."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(path.resolve())
    _sync_folder(draft.parent)


@contextmanager
def atomic_path(
    path: str | os.PathLike[str], source: Path | None = None
) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds.

    `source` is the file whose content goes into it.
    """
    with draft_for(Path(path), source) as draft:
        yield draft
        publish(draft, Path(path))
