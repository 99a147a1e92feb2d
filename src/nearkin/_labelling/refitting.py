"""Keep a fit up to date in the background."""

import logging
from dataclasses import replace
from threading import Condition, Thread
from typing import NamedTuple

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import first_line
from nearkin._labelling.choosing import informative_rows, rows_to_revisit
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import Forecast
from nearkin._labelling.finishing import Finishing, forecast_due
from nearkin._labelling.fit import Fit
from nearkin._labelling.ledger import Ledger
from nearkin._labelling.results import Results

#: Each fit suggests so many rows, which lasts until the next unless that is very slow.
_QUEUE_LENGTH = 50
#: A fit starts once the labels have rested this long. So it does not slow the showing
#: of the next row, and labels that come together cost one fit.
_REST_SECONDS = 0.15


class Ready(NamedTuple):
    """A fit whose slow parts are all worked out, so that any thread may read them."""

    fit: Fit
    #: The positions of the rows to label next, the most useful first.
    queue: Index
    warnings: list[str]
    #: As in `Finishing`, if there is a goal.
    wants_check: bool = False
    answers_left: int | None = None

    def forecast(self, ledger: Ledger) -> list[Forecast]:
        """Return the estimate for `ledger` to keep, if a new one is due."""
        if self.answers_left is None or not forecast_due(ledger):
            return []
        return [Forecast(int(ledger.is_known.sum()), self.answers_left)]


def make_ready(results: Results) -> Ready:
    """Fit the model, and choose the next rows."""
    ledger, fit, warnings = results.ledger, results.fit, results.input_warnings
    _ = fit.metric, fit.best_guess
    again = rows_to_revisit(fit, ledger)
    if ledger.goal is None or ledger.audit is not None:
        rows = informative_rows(fit, ~ledger.is_known, _QUEUE_LENGTH, results.seed)
        return Ready(fit, np.append(again, rows), warnings)
    state = Finishing(ledger, fit, results.seed)
    rows = np.append(again, state.teaching(_QUEUE_LENGTH).rows)
    wants_check = state.wants_check and not len(again)
    return Ready(fit, rows, warnings, wants_check, state.answers_left)


class Status(NamedTuple):
    """Where the background work stands."""

    #: The last fit that succeeded, which may be of earlier labels.
    ready: Ready | None = None
    is_busy: bool = False
    #: Why the last fit failed, if it did.
    problem: str | None = None
    n_finished: int = 0


class Refitter:
    """Runs one fit at a time. Of those asked for meanwhile, only the last is run."""

    def __init__(self, start: Results) -> None:
        self._results = replace(start, fit=start.fit.reporting_to(self.stop_if_closed))
        self._dataset, self.status = start.dataset, Status()
        self._changed = Condition()
        self._asked: object = None
        self._waiting: Ledger | None = None
        self._is_closed, self._n_waiters = False, 0
        self._thread = Thread(target=self._run, name="nearkin-refit", daemon=True)
        self._thread.start()

    def ask(self, ledger: Ledger) -> None:
        """Have `ledger` fitted soon, unless it teaches the same as the last one did."""
        with self._changed:
            if (asked := (ledger.training_labels, ledger.goal)) != self._asked:
                self._asked, self._waiting = asked, ledger
                self.status = self.status._replace(is_busy=True)
                self._changed.notify_all()

    def use(self, dataset: Dataset, ledger: Ledger) -> None:
        """Fit `ledger` soon, and all later ones, on another encoding of the table."""
        with self._changed:
            self._dataset, self._asked = dataset, None
            self.ask(ledger)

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
                ledger, self._waiting = self._waiting, None
            if self._is_closed or ledger is None:
                return
            ready, problem = self.status.ready, None
            try:
                if (dataset := self._dataset) is not self._results.dataset:
                    fit = replace(self._results.fit, dataset=dataset)
                    self._results = replace(self._results, fit=fit)
                self._results = self._results.of(ledger)
                ready = make_ready(self._results)
            except InputError as error:
                problem = str(error)
            # The labels are saved, and others may fit again, so the thread goes on.
            except Exception as error:
                logging.getLogger("nearkin").exception("The fit failed.")
                problem = f"The fit failed: {first_line(error)}"
            with self._changed:
                is_busy = self._waiting is not None
                self.status = Status(
                    ready, is_busy, problem, self.status.n_finished + 1
                )
                self._changed.notify_all()
