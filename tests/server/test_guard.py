"""Nobody else gets in. Every request here goes to the test's own server."""

import json
import webbrowser
from contextlib import closing
from http.client import HTTPConnection
from queue import Queue
from urllib.parse import urlsplit

import pytest
from PIL import Image

from nearkin import Labelling
from nearkin._server import Server
from nearkin._server.routes import MAX_REQUEST_BYTES
from nearkin.tables import TableEncoder
from tests.media.samples import picture_folder
from tests.server.conftest import in_a_thread
from tests.tables.samples import HEADER, birds, write_csv

LABEL = json.dumps({"action": "label", "rows": [20], "name": "wren"})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One for all the tests, none of which may get a change through."""
    table = write_csv(tmp_path_factory.mktemp("guard") / "b.csv", [HEADER, *birds()])
    with in_a_thread(Labelling(table, "species")) as server:
        yield server
    assert not list(table.parent.glob("*.labels.csv"))


def test_it_listens_on_this_computer_alone_under_a_new_token_each_time():
    with Server(0) as first, Server(0) as second:
        assert first._socket.getsockname()[0] == "127.0.0.1"
        tokens = {server.address.split("/")[3] for server in (first, second)}
    assert [len(token) for token in tokens] == [32, 32]


@pytest.mark.parametrize("path", ["", "main.js", "api/rows/2", "api/changes"])
def test_the_whole_token_is_needed(server, path):
    token, body = server.prefix.strip("/"), LABEL if "changes" in path else None
    for wrong in ("", "0" * 32 + "/", f"{token[:-1]}/", f"{token}0/", "%ff/"):
        answer = server.request(f"/{wrong}{path}", body)
        assert answer.status == 403
        assert answer.body.startswith(b"Open the whole address")


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "other.invalid:{port}"),
        ("Host", "127.0.0.1.other.invalid:{port}"),
        ("Host", "127.0.0.1"),
        ("Host", ""),
        ("Origin", "http://other.invalid"),
        ("Origin", "http://127.0.0.1:{port}0"),
        ("Origin", "https://127.0.0.1:{port}"),
        ("Origin", "null"),
    ],
)
def test_another_host_or_origin_is_refused(server, header, value):
    headers = {header: value.format(port=server.port)}
    assert server.request("api/state", None, headers).status == 403
    assert server.request("api/changes", LABEL, headers).status == 403


def test_the_browser_gets_an_address_that_works_once(table, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := Queue()).put)
    with in_a_thread(Labelling(table, "kind"), open_browser=True) as server:
        path = urlsplit(opened.get(timeout=30)).path
        assert server.request(path).headers["Location"] == server.prefix != path
        assert server.request(path).status == 403


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_its_own_page_is_let_in(server, name):
    host = f"{name}:{server.port}"
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert server.request("api/state", None, headers).status == 200


@pytest.mark.parametrize("path", ["", "api/state", "api/rows/x", "nothing", "/"])
def test_every_answer_has_the_strict_policy(server, path):
    headers = server.request(path).headers
    policy = headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in headers


@pytest.mark.parametrize(
    "path",
    [
        "b.csv",
        "../routes.py",
        "..%2Froutes.py",
        "api/downloads/b.csv",
        "api/downloads/..%2Fb.csv",
        "api/rows/2/picture",
    ],
)
def test_no_request_names_a_file(server, path):
    assert server.request(path).status == 404


def test_a_cell_that_names_another_kind_of_file_gives_nothing(tmp_path):
    pictures = sorted(picture_folder(tmp_path / "photos", 4, 0).glob("*.png"))
    (tmp_path / "photos" / "notes.png").write_text("private")
    Image.new("RGB", (9, 9)).save(tmp_path / "tagged.jpg", comment=b"private")
    names = [*(f"photos/{p.name}" for p in pictures), "photos/notes.png", "tagged.jpg"]
    table = write_csv(tmp_path / "list.csv", [["photo"], *zip(names)])
    encoder = TableEncoder(images=["photo"], image_model="pixels")
    with in_a_thread(Labelling(table, "class", encoder=encoder)) as server:
        assert server.request("api/rows/10/picture").status == 404
        answer = server.request("api/rows/11/picture?large")
    assert answer.headers["Content-Type"] == "image/jpeg"
    assert b"private" not in answer.body


def test_a_request_past_the_limit_is_refused_before_it_is_read(server):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=30)) as link:
        link.putrequest("POST", f"{server.prefix}api/changes")
        link.putheader("Content-Length", str(MAX_REQUEST_BYTES + 1))
        link.endheaders()
        assert link.getresponse().status == 413
    assert server.request("api/changes", b" " * MAX_REQUEST_BYTES).status == 400


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "JSON object"),
        ("[]", "JSON object"),
        pytest.param("[" * 100_000, "JSON object", id="deep"),
        ('{"action": "close"}', "JSON object"),
        ('{"action": "label", "rows": [20]}', "takes"),
        ('{"action": "label", "rows": [true], "name": "a"}', "not usable as rows"),
        ('{"action": "label", "rows": [20], "name": 1}', "not usable as name"),
        ('{"action": "label", "rows": [1], "name": "a"}', "Row 1 holds no data"),
        ('{"action": "add_class", "name": "\\ud800"}', "control character"),
        ('{"action": "start_audit", "count": 0, "accept": 0.9}', "count"),
        ('{"action": "start_audit", "count": 9, "accept": NaN}', "accept"),
    ],
)
def test_a_bad_change_is_told_what_is_wrong(server, body, cause):
    answer = server.request("api/changes", body)
    assert (answer.status, cause in answer.body.decode()) == (400, True)


@pytest.mark.parametrize(
    "path",
    [
        "rows/-1",
        "rows/99",
        "rows/%D9%A3",
        pytest.param("rows/" + "9" * 5000, id="long number"),
        pytest.param("rows?" + "row=2&" * 201, id="many rows"),
        pytest.param("rows?search=" + "a" * 201, id="long search"),
    ],
)
def test_a_bad_question_is_refused(server, path):
    assert server.request(f"api/{path}").status == 400
