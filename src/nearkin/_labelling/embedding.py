"""Read a table's text by its meaning in the background, while labelling goes on."""

import logging
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Thread
from typing import NamedTuple

from sklearn.base import clone

from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress
from nearkin._core.wording import first_line
from nearkin._labelling.dataset import Dataset, without_columns

#: Closing waits so long for a batch to end. A download is left to itself.
_CLOSING_SECONDS = 20


def with_meaning(dataset: Dataset, progress: TaskProgress) -> Dataset:
    """Return the dataset as it would have been read with ``embed=True``."""
    table, target = dataset.table, dataset.labelled
    encoder = clone(dataset.encoder).set_params(embed=True)
    encoded = encoder.fit_encode(
        without_columns(table, target.column_names).cells,
        target.parse(dataset.own_cells)[0].alias(target.name),
        annotations=table.annotations,
        folder=table.folder,
        progress=progress,
    )
    others = [note for note in dataset.notes if note not in dataset.encoder.notes_]
    notes = (*encoder.notes_, *others)
    return replace(dataset, encoder=encoder, encoded=encoded, notes=notes)


class EmbeddingStatus(NamedTuple):
    """Where the work stands."""

    #: The title of the current task, its steps done and their total; None at rest.
    task: tuple[str, int, int] | None = None
    #: Why the last attempt failed, if it did.
    problem: str | None = None
    n_changes: int = 0


class Embedder:
    """Runs `with_meaning` in a thread, and hands its result to `take`."""

    def __init__(self, take: Callable[[Dataset], None]) -> None:
        self.status, self._take = EmbeddingStatus(), take
        self._closed = Event()
        self._thread: Thread | None = None

    def start(self, dataset: Dataset) -> None:
        """Begin, unless the work is under way."""
        if self.status.task is None:
            self._report("Choosing a model", 0, 0)
            self._thread = Thread(
                target=self._run, args=[dataset], name="nearkin-embed", daemon=True
            )
            self._thread.start()

    def wait(self, seconds: float | None = None) -> None:
        """Return when the work has ended, or after so many seconds."""
        if self._thread is not None:
            self._thread.join(seconds)

    def close(self) -> None:
        """Stop after the current batch. The cache keeps what is done."""
        self._closed.set()
        self.wait(_CLOSING_SECONDS)

    def _report(self, title: str, done: int, total: int) -> None:
        if self._closed.is_set():
            raise InputError("The labelling has been stopped.")
        task = title, done, total
        self.status = EmbeddingStatus(task, None, self.status.n_changes + 1)

    def _run(self, dataset: Dataset) -> None:
        problem = None
        try:
            self._take(with_meaning(dataset, self._report))
        except InputError as error:
            problem = str(error)
        # Labelling goes on by words, so the page must learn that this has ended.
        except Exception as error:
            logging.getLogger("nearkin").exception("The embedding failed.")
            problem = f"The embedding failed: {first_line(error)}"
        self.status = EmbeddingStatus(None, problem, self.status.n_changes + 1)
