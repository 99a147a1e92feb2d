"""Start ``nearkin serve``, and use it as its page does. The tests use this too."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes


class Served:
    """A running server. A path that starts with a slash does not get the token."""

    def __init__(self, process, address):
        self.process, self.address = process, address
        self.port, self.prefix = urlsplit(address).port, urlsplit(address).path

    def request(self, path, body=None, headers=None):
        path = path if path.startswith("/") else self.prefix + path
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=600)) as link:
            link.request("GET" if body is None else "POST", path, body, headers or {})
            response = link.getresponse()
            return Answer(response.status, response.headers, response.read())

    def api(self, path, body=None):
        answer = self.request(f"api/{path}", body)
        if answer.status != 200:
            raise RuntimeError(f"{path}: {answer.status} {answer.body.decode()}")
        return answer.body

    def get(self, path):
        return json.loads(self.api(path))

    def change(self, action, **values):
        return json.loads(self.api("changes", json.dumps({"action": action, **values})))

    def settled(self):
        """Return the state once the model has caught up with the labels."""
        while (state := self.get("state"))["busy"]:
            time.sleep(0.05)
        return state


@contextmanager
def served(*arguments):
    """Yield a server that was started with these arguments, and then end it."""
    command = [sys.executable, "-m", "nearkin", "serve", "--no-browser", *arguments]
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as process:
        try:
            found = (re.search(rb"http://\S+", line) for line in process.stdout)
            if (address := next(filter(None, found), None)) is None:
                raise RuntimeError("The server did not start.")
            yield Served(process, address[0].decode())
        finally:
            process.kill()


def chromium_path():
    """Return the browser's program, or None if it is not installed."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    """Yield the browser."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium_path(),
            args=["--disable-quic", "--no-proxy-server"],
        )
