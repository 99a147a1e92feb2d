"""Refuse to use Polars where it would hang.

A forked process inherits Polars' pool of threads without the threads, and then waits
for them for ever.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class _Pool:
    runs_here: bool = False
    is_lost: bool = False


_pool = _Pool()


def _before_fork() -> None:
    # Only Linux forks by default, and it lists the threads by name.
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # The thread has just ended.
            name = (thread / "comm").read_text(errors="replace").strip()
            _pool.runs_here |= name == "polars-0"


def _in_child() -> None:
    _pool.is_lost |= _pool.runs_here


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def check_not_forked() -> None:
    """Raise in a process that was forked after Polars had started its threads."""
    if _pool.is_lost:
        raise RuntimeError(
            "This process was forked from one that had used Polars, which then hangs. "
            "Start processes with multiprocessing.get_context('spawn'), or with "
            "joblib's default backend."
        )
