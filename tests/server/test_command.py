"""``nearkin serve`` as a program: how it starts, is refused, and ends."""

import signal
import socket
import webbrowser
from queue import Queue
from urllib.parse import urlsplit

from benchmarks.serve.client import served
from nearkin._server import running


def test_it_prints_its_address_keeps_others_out_and_ends_on_ctrl_c(nearkin):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with served("birds.csv", "-t", "species", "--port", port) as server:
        assert server.address.startswith(f"http://127.0.0.1:{port}/")
        server.change("label", rows=[2, 30], name="owl")
        again = "serve birds.csv -t species --no-browser"
        assert "in use by another" in nearkin.error(again)
        assert f"port {port}" in nearkin.error(f"{again} --port {port}")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    found = nearkin.json(
        "label birds.csv -t species --labels birds.species.labels.csv -o out.csv"
    )
    assert {one["label"]: one["n_given"] for one in found["classes"]} == {
        "owl": 2,
        "robin": 5,
        "thrush": 5,
        "wren": 4,
    }


def test_it_opens_the_browser_unless_told_not_to(nearkin, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := Queue()).put)
    monkeypatch.setattr(running._Uvicorn, "run", lambda *_: None)
    line = "serve birds.csv -t size --classes small,large --save my.csv"
    nearkin.run(f"{line} --no-browser")
    found = nearkin.json(line)
    assert urlsplit(opened.get(timeout=30)).netloc == urlsplit(found["address"]).netloc
    assert opened.empty()
    assert found["labels"].endswith("my.csv")
