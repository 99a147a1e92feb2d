"""Write a folder of Parquet files completely or not at all."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._labelling.replacing import (
    digest_of,
    free_name,
    is_untouched,
    kept_warning,
    remember,
)

_PART = re.compile(r"part-[0-9]{8}\.parquet")
#: What a file manager leaves in a folder that somebody has looked at.
_LITTER = re.compile(r"\.DS_Store|\._.+|\.directory|Thumbs\.db|desktop\.ini", re.I)


def part_name(place: int) -> str:
    """Return a file name that sorts in the order of the pieces."""
    return f"part-{place:08}.parquet"


def check_folder(output: Path, source: Path) -> None:
    """Raise unless `output` can become a folder of results for the table `source`."""
    if output.suffix.lower() != ".parquet":
        raise InputError(
            "With --scheduler the output is a folder of Parquet files. Name it "
            f"{output.with_suffix('.parquet').name}."
        )
    inner, outer = output.resolve(), source.resolve()
    if outer in inner.parents or inner in outer.parents:
        raise InputError(f"{output} and {source} must not lie one inside the other.")
    if output.is_dir():
        for path in output.iterdir():
            may_go = _PART.fullmatch(path.name) or _LITTER.fullmatch(path.name)
            if not (path.is_file() and may_go):
                raise InputError(
                    f"The folder {output} holds {path.name}, which nearkin did not "
                    "write, so it is not replaced. Choose another name."
                )
    elif output.exists() and not output.is_file():
        raise InputError(f"{output} is not a file or folder, so it cannot be replaced.")


@contextmanager
def atomic_folder(output: Path, warnings: list[str]) -> Iterator[Path]:
    """Yield a folder to write parts in, which replaces `output` on success.

    An old output that is not as nearkin left it is kept, and named in `warnings`.
    """
    target = output.resolve()
    scratch = target.with_name(f".nearkin-{secrets.token_hex(6)}.tmp")
    draft, old = scratch / "new", scratch / "old"
    draft.mkdir(parents=True)
    try:
        yield draft
        for path in draft.iterdir():
            if not _PART.fullmatch(path.name):  # Left by a worker that died.
                path.unlink()
        if target.exists() and not is_untouched(target):
            old = free_name(target, "kept")
            warnings.append(kept_warning(target, old))
        if target.exists():
            target.rename(old)
        draft.rename(target)
        remember(target, digest_of(target))
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)
