"""Everything that a command prints: progress, notes, warnings, results and errors."""

import json
import os
import re
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from nearkin._core.errors import InputError
from nearkin._core.wording import with_flags

#: Without a terminal, long work prints a line this often.
QUIET_SECONDS = 10.0

#: These command the terminal, or turn the rest of a line from right to left.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class UserError(click.ClickException):
    """Something that the user can put right."""

    exit_code = 2


def _printable(value: object) -> str:
    """Keep a cell from sending commands to the terminal."""
    text = "" if value is None else str(value)
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


class _Console(Console):
    """Lets the work go on when nobody reads any more, as after ``| head``."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Session:
    """Collects what a command has to say, and prints it as text or as JSON."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._out = _Console(markup=False, highlight=False, emoji=False)
        self._err = _Console(markup=False, highlight=False, emoji=False, stderr=True)
        # Held back until the input has proved usable, so that an error stands alone.
        self._pending: list[tuple[Console, str, str]] = []
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    def note(self, heading: str, notes: Iterable[str]) -> None:
        """Say what was read and what was guessed."""
        lines = [with_flags(note) for note in notes]
        self.notes += lines
        if not self.as_json:
            self._pending.append((self._out, heading, "bold"))
            self._pending += [(self._out, f"  {line}", "") for line in lines]

    def warn(self, message: object, *_: Any, **__: Any) -> None:
        """Record a warning, once. Takes the arguments of `warnings.showwarning`."""
        text = with_flags(str(message))
        if text not in self.warnings:
            self.warnings.append(text)
            self._pending.append((self._err, f"Warning: {text}", "yellow"))

    def warn_of(self, messages: Iterable[str]) -> None:
        """Record each of these warnings."""
        for message in messages:
            self.warn(message)

    def flush(self) -> None:
        """Print the notes and warnings so far."""
        self.hide_bar()
        for console, text, style in self._pending:
            console.print(Text(_printable(text), style), soft_wrap=True)
        self._pending.clear()

    def say(self, text: str = "") -> None:
        """Print a line of the summary."""
        self.flush()
        if not self.as_json:
            self._out.print(_printable(text), soft_wrap=True)

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[Any]], *, left: int = 1
    ) -> None:
        """Print a table whose first `left` columns are text."""
        self.say()
        if self.as_json:
            return
        table = Table(box=None, padding=(0, 1))
        for place, name in enumerate(header):
            side: Any = "left" if place < left else "right"
            table.add_column(Text(_printable(name)), justify=side, overflow="fold")
        for row in rows:
            table.add_row(*(Text(_printable(cell)) for cell in row))
        if not self._out.is_terminal:
            self._out.width = 200
        self._out.print(table)
        self.say()

    def finish(self, result: dict[str, Any]) -> None:
        """End the command; with ``--json``, print its result."""
        self.flush()
        if self.as_json:
            result = {**result, "notes": self.notes, "warnings": self.warnings}
            click.echo(json.dumps(result, indent=2, default=str, allow_nan=False))

    def progress(self, task: str, done: int, total: int) -> None:
        """Show how far a task is; a `total` of 0 is unknown."""
        if total and self._pending:  # Work is under way, so the input was usable.
            self.flush()
        task = _printable(task)
        if not self._err.is_terminal:
            if done and time.monotonic() - self._last_line >= QUIET_SECONDS:
                self._last_line = time.monotonic()
                self._err.print(f"{task}: step {done:,} of at most {total:,}")
            return
        if self._bar is None or self._bar.tasks[0].description != task:
            self.hide_bar()
            self._bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TimeElapsedColumn(),
                console=self._err,
                transient=True,
            )
            self._bar.add_task(task, total=None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total or None)

    def hide_bar(self) -> None:
        """Take the progress bar off the terminal."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def _terminate(number: int, _: Any) -> NoReturn:
    raise SystemExit(128 + number)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let a killed run remove its unfinished files, as Ctrl-C does."""
    names = (
        ("SIGTERM", "SIGHUP")
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [n for n in numbers if signal.getsignal(n) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def open_session(*, as_json: bool) -> Iterator[Session]:
    """Yield a session in which bad input ends as one message and status 2."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    session = Session(as_json=as_json)
    with warnings.catch_warnings(), _unwinding_on_signals():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = session.warn
        try:
            yield session
        except InputError as error:
            raise UserError(_printable(with_flags(str(error)))) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise UserError(_printable(f"{where}{error.strerror or error}.")) from error
        except MemoryError as error:
            raise UserError(
                "There is not enough memory. Fit on fewer rows, then predict the "
                "others."
            ) from error
        except KeyboardInterrupt:
            session.hide_bar()
            click.echo("Interrupted.", err=True)
            raise SystemExit(130) from None
        finally:
            session.hide_bar()
