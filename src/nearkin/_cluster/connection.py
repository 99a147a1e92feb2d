"""Start or join a Dask cluster, and run tasks on it."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from joblib import cpu_count

from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress
from nearkin._core.wording import first_line, quoted


@dataclass(frozen=True)
class Cluster:
    """Runs delayed tasks and reports their progress."""

    client: Any
    progress: TaskProgress

    @property
    def has_workers(self) -> bool:
        """Whether tasks can start now; if not, they wait."""
        return bool(self.client.nthreads())

    def run(self, title: str, tasks: Sequence[Any]) -> list[Any]:
        """Return the tasks' results. Dask repeats the work of a worker that dies."""
        from distributed import KilledWorker, as_completed

        with warnings.catch_warnings():
            # The model travels in the graph so that no worker holds its only copy.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self.client.compute(list(tasks))
        places = {future.key: place for place, future in enumerate(futures)}
        results = [None] * len(futures)
        try:
            self.progress(title, 0, 0)
            finished = as_completed(futures, loop=self.client.loop)
            for done, future in enumerate(finished, 1):
                results[places[future.key]] = future.result()
                self.progress(title, done, len(futures))
        except KilledWorker as error:
            raise InputError(
                "Several workers died on the same part of the table. Give each worker "
                "more memory or fewer threads."
            ) from error
        finally:
            if self.client.status == "running":
                self.client.cancel(futures)
        return results


@contextmanager
def connect(address: str, progress: TaskProgress) -> Iterator[Cluster]:
    """Yield the cluster at `address`, or a new one on this machine for "local"."""
    if not address.strip():
        raise InputError("--scheduler needs an address, or 'local'.")
    if not (all(map(find_spec, ("dask", "distributed", "cryptography")))):
        raise InputError(
            "--scheduler needs Dask. Install nearkin with its dask extra: "
            "pip install '.[dask]' in its folder."
        )
    from concurrent.futures import CancelledError

    import dask
    from distributed import Client, LocalCluster
    from distributed.comm.core import CommClosedError

    with ExitStack() as stack:
        target: Any = address
        if address == "local":
            # Any user of this computer can reach its ports. So the cluster talks only
            # to holders of a key that is made for this run, and serves no web pages.
            pages = (
                f"distributed.{part}.http.routes" for part in ("scheduler", "worker")
            )
            stack.enter_context(dask.config.set({name: [] for name in pages}))
            target = stack.enter_context(
                LocalCluster(
                    n_workers=cpu_count(),
                    host="127.0.0.1",
                    security=True,
                    threads_per_worker=1,
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            client = stack.enter_context(Client(target, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {quoted(address)} "
                f"({first_line(error)}). Give its address, such as tcp://HOST:8786, or "
                "'local'."
            ) from error
        try:
            yield Cluster(client, progress)
        except (CancelledError, CommClosedError) as error:
            raise InputError(
                f"Lost the scheduler at {quoted(address)}, or it cancelled the work."
            ) from error
