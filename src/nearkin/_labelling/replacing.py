"""Keep a copy of a file that an output replaces, if someone has worked on it.

To know its own untouched outputs again, nearkin sets the last digits of their time of
modification to a checksum of their content. That needs no second file, and any edit or
copy undoes it, which errs on the side of keeping.
"""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path

from nearkin._core.errors import InputError
from nearkin._io.names import match_names
from nearkin._io.read import read_table

#: The checksum takes up the digits of the time below 10 ms, in steps of 100 ns, which
#: is the finest that Windows keeps.
_SPAN_NS, _STEP_NS = 10**7, 100


def _checksum_ns(path: Path) -> int:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return int.from_bytes(digest) % (_SPAN_NS // _STEP_NS) * _STEP_NS


def mark_untouched(path: Path) -> None:
    """Mark a file that nearkin has just written."""
    times = path.stat()
    modified = times.st_mtime_ns // _SPAN_NS * _SPAN_NS + _checksum_ns(path)
    os.utime(path, ns=(times.st_atime_ns, modified))


def is_untouched(path: Path) -> bool:
    """Return whether a file is as nearkin wrote it."""
    return path.stat().st_mtime_ns % _SPAN_NS == _checksum_ns(path)


def _is_like_output(old: Path, columns: Collection[str]) -> bool:
    try:
        return bool(match_names(list(columns), read_table(old).cells.columns))
    except InputError:  # Typing may have made its rows ragged.
        return b"\n" in old.read_bytes().strip()


def keep_copy(old: Path) -> Path:
    """Copy `old` to a free name beside it, and return that."""
    names = (f"{old.stem}.kept-{number}{old.suffix}" for number in count(1))
    kept = next(path for path in map(old.with_name, names) if not path.exists())
    shutil.copyfile(old, kept)
    return kept


def holds_work(old: Path, new: Path, columns: Collection[str]) -> bool:
    """Return whether `old` is like an output with `columns`, but is not untouched."""
    return (
        old.is_file()
        and not filecmp.cmp(old, new, shallow=False)
        and not is_untouched(old)
        and _is_like_output(old, columns)
    )
