"""Keep a fit up to date in the background."""

import logging
from collections.abc import Callable
from threading import Condition, Thread
from typing import NamedTuple

from nearkin._core.errors import InputError
from nearkin._core.wording import first_line
from nearkin._labelling.live.fits import Fit, Lesson

#: A fit starts once the labels have rested this long. So it does not slow the showing
#: of the next row, and labels that come together cost one fit.
_REST_SECONDS = 0.15


class Status(NamedTuple):
    """Where the background work stands."""

    #: The last fit that succeeded, which may be of earlier labels.
    fit: Fit | None = None
    is_busy: bool = False
    #: Why the last fit failed, if it did.
    problem: str | None = None
    n_finished: int = 0


class Refitter:
    """Runs one fit at a time. Of those asked for meanwhile, only the last is run."""

    def __init__(self) -> None:
        self.status = Status()
        self._changed = Condition()
        self._lesson: Lesson | None = None
        self._waiting: Callable[[], Fit] | None = None
        self._is_closed, self._n_waiters = False, 0
        self._thread = Thread(target=self._run, name="nearkin-refit", daemon=True)
        self._thread.start()

    def ask(self, lesson: Lesson, fit: Callable[[], Fit]) -> None:
        """Have `fit` run soon, unless its `lesson` is the one that was asked last."""
        with self._changed:
            if lesson != self._lesson:
                self._lesson, self._waiting = lesson, fit
                self.status = self.status._replace(is_busy=True)
                self._changed.notify_all()

    def wait(self) -> Status:
        """Return the status once nothing is left to fit."""
        with self._changed:
            self._n_waiters += 1
            self._changed.notify_all()
            try:
                self._changed.wait_for(
                    lambda: self._is_closed or not self.status.is_busy
                )
            finally:
                self._n_waiters -= 1
            self.stop_if_closed()
            return self.status

    def stop_if_closed(self, *_: object) -> None:
        """As a job's `progress`, end its work at the first step after `close`."""
        if self._is_closed:
            raise InputError("The labelling has been stopped.")

    def close(self) -> None:
        """Give up any fit, and end the thread."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self._waiting)
                while not (self._is_closed or self._n_waiters):
                    if not self._changed.wait(_REST_SECONDS):
                        break
                make, self._waiting = self._waiting, None
            if self._is_closed or make is None:
                return
            fit, problem = self.status.fit, None
            try:
                fit = make()
            except InputError as error:
                problem = str(error)
            # The labels are saved, and others may fit again, so the thread goes on.
            except Exception as error:
                logging.getLogger("nearkin").exception("The fit failed.")
                problem = f"The fit failed: {first_line(error)}"
            with self._changed:
                is_busy = self._waiting is not None
                self.status = Status(fit, is_busy, problem, self.status.n_finished + 1)
                self._changed.notify_all()
