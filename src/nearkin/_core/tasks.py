"""How a job of several tasks tells a front end what it is doing."""

from collections.abc import Callable

#: Gets the task's title, the steps done, and their total, which is 0 if unknown.
TaskProgress = Callable[[str, int, int], None]


def no_progress(task: str, done: int, total: int) -> None:
    """Ignore a report of progress."""
