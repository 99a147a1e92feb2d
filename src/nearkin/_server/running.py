"""Listen on this computer alone, and serve until told to stop."""

import os
import secrets
import socket
import sys
import webbrowser
from contextlib import suppress
from threading import Thread
from typing import Self

import uvicorn
from starlette.concurrency import run_in_threadpool

from nearkin._core.errors import InputError
from nearkin._labelling.job import Labelling
from nearkin._labelling.workbench import Workbench
from nearkin._server.guard import HOST, Guard
from nearkin._server.routes import build_app

#: A request waits this long for Python's lock each time that a fit holds it, and needs
#: it dozens of times. The usual 5 ms would add up to a delay that people notice.
_SWITCH_SECONDS = 0.0005


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, bench: Workbench[Labelling]) -> None:
        super().__init__(config)
        self._bench = bench

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn waits for the open requests, and some of those wait for a fit.
        await run_in_threadpool(self._bench.close)
        await super().shutdown(sockets)


class Server:
    """Takes its port at once, so that a busy one is refused before any long work.

    Attributes
    ----------
    address : str
        The page's address. Whoever has it can read the table and change its labels.
    """

    def __init__(self, port: int) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(
                f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Set "
                "`port` to another, or leave it out."
            ) from None
        # Otherwise an answer's body waits up to 40 ms behind its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port, self._token = self._socket.getsockname()[1], secrets.token_hex(16)
        self.address = f"http://{HOST}:{self._port}/{self._token}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def run(self, bench: Workbench[Labelling], *, open_browser: bool) -> None:
        """Serve `bench` until Ctrl-C or a signal to end, and close it."""
        # Other users can read the browser's arguments, which must not hold the token.
        ticket = secrets.token_hex(16) if open_browser else None
        config = uvicorn.Config(
            Guard(build_app(bench, self._token), self._token, self._port, ticket),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            access_log=False,  # It would show the token.
            log_config=None,
        )
        if open_browser:  # A browser in the terminal would not return.
            address = f"http://{HOST}:{self._port}/{ticket}/"
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            with suppress(KeyboardInterrupt):
                _Uvicorn(config, bench).run([self._socket])
        finally:
            sys.setswitchinterval(usual)
