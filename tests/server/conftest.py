from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from benchmarks.serve.client import Served
from nearkin import Labelling
from nearkin._server import Server, running
from tests.labelling.conftest import nearkin, table  # noqa: F401


async def _is_closed(uvicorn, _):
    return uvicorn._bench._refitter._is_closed


@contextmanager
def in_a_thread(job, open_browser=False):
    """Yield a client of the real server. A process would take seconds to start."""
    with pytest.MonkeyPatch.context() as patch, Server(0) as server:
        # No signal reaches a thread, so this server ends with its workbench.
        patch.setattr(running._Uvicorn, "on_tick", _is_closed)
        with ThreadPoolExecutor(1) as pool, job.workbench() as bench:
            serving = pool.submit(server.run, bench, open_browser=open_browser)
            yield Served(None, server.address)
        serving.result()


@pytest.fixture
def server(table):  # noqa: F811
    with in_a_thread(Labelling(table, "species")) as server:
        yield server
