"""Show a fit's progress on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from nearkin._core.errors import InputError
from nearkin._core.progress import Callback, Progress


@contextmanager
def monitored(
    name: str, callback: Callback | None, verbose: bool
) -> Iterator[Callback | None]:
    """Yield `callback`, joined to a progress bar on standard error if `verbose`."""
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be callable or None, got {callback!r}.")
    if not verbose:
        yield callback
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn(name, markup=False),
        progress.BarColumn(),
        progress.TextColumn("step {task.completed} {task.description}"),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
    ) as bar:
        task = bar.add_task("", total=None)

        def show(step: Progress) -> bool | None:
            text = f"objective {step.objective:.6g}"
            bar.update(
                task, completed=step.iteration, total=step.max_iter, description=text
            )
            return callback(step) if callback else None

        yield show
