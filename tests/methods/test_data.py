"""``make data``, against a local server."""

import hashlib
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat
from sklearn.datasets import load_wine

from benchmarks import data
from benchmarks.data import convert, download
from benchmarks.data.__main__ import main
from benchmarks.data.catalog import FILES, SOURCES

GLASS = """% A comment
@relation glass
@attribute 'RI' real
@ATTRIBUTE Na integer [1,20]
@attribute 'Type' { 'wind float', unused, lamp}
@data

1.5, 12,lamp
1.6,?,lamp
1.7,13,'wind float'
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serve a small ``glass``, and point an empty data folder at the server."""
    [name] = FILES["extra/glass.npz"].downloads
    file = tmp_path / "site" / name
    file.parent.mkdir(parents=True)
    file.write_text(GLASS)
    checksums = tmp_path / "sha256.txt"
    checksums.write_text(f"{name} {hashlib.sha256(file.read_bytes()).hexdigest()}\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("NEARKIN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "CHECKSUMS", checksums)
        monkeypatch.setattr(download, "_RETRIES", 0)
        monkeypatch.setattr(data, "DATA", tmp_path / "data")
        yield file
        server.shutdown()


def test_a_missing_set_is_downloaded_once_and_converted(site):
    main(["glass"])
    site.unlink()
    with np.load(data.path("glass")) as file:
        assert_array_equal(file["X"], [[1.5, 12], [1.7, 13]])
        assert_array_equal(file["classes"][file["y"]], ["lamp", "wind float"])
    data.path("glass").unlink()
    assert_array_equal(data.load("glass")[1], [1, 0])


@pytest.mark.parametrize(
    ("text", "cause"), [(GLASS + "1,2,lamp", "SHA256"), (0, "404")]
)
def test_a_changed_or_missing_source_leaves_no_file(site, text, cause):
    site.write_text(text) if text else site.unlink()
    with pytest.raises(SystemExit, match=f"Could not get .*glass.arff: .*{cause}"):
        data.load("glass")
    assert not [path for path in data.DATA.rglob("*") if path.is_file()]


def test_bundled_sets_need_no_download(site):
    for ours, theirs in zip(data.load("wine"), load_wine(return_X_y=True), strict=True):
        assert_array_equal(ours, theirs)
    assert [path.name for path in data.DATA.iterdir()] == ["paper"]
    assert len(data.names()) == 29
    with pytest.raises(SystemExit, match=r"No data set is called vine.* wine"):
        data.load("vine")


def test_every_download_has_a_fixed_address_and_a_checksum(monkeypatch):
    monkeypatch.delenv("NEARKIN_MIRROR", raising=False)
    sums = dict(line.split() for line in download.CHECKSUMS.read_text().splitlines())
    assert sums.keys() == {name for made in FILES.values() for name in made.downloads}
    assert {name.partition("/")[0] for name in sums} == SOURCES.keys()
    for name, digest in sums.items():
        assert re.fullmatch("[0-9a-f]{64}", digest)
        assert re.match("https://.*/[0-9a-f]{40}/", download.address(name))


def test_categories_and_letters_get_a_column_each(tmp_path):
    file = tmp_path / "table.arff"
    file.write_text(
        "@attribute job {'a b',none,c}\n@attribute age real\n"
        "@attribute class {good,bad}\n@data\nc,30,bad\n'a b',40,good\n"
    )
    found = convert.german(file)
    assert_array_equal(found["X"], [[0, 1, 30], [1, 0, 40]])
    assert found["feature_names"] == ["job=a b", "job=c", "age"]
    file.write_text("@attribute 'Class' {EI,N}\n@data\nname,G,D,A,N\n")
    assert_array_equal(convert.splice(file)["X"], [np.isin(range(12), [2, 8])])


def test_pictures_become_rows_in_the_order_of_their_objects(tmp_path):
    pixels = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    files = [tmp_path / "obj10__0.png", tmp_path / "obj2__0.png"]
    for picture, file in zip(pixels, files, strict=True):
        Image.fromarray(picture).save(file)
    savemat(
        faces := tmp_path / "faces.mat", {"X": pixels.reshape(2, 4), "Y": [[2], [1]]}
    )
    for found in (convert.coil20(*files), convert.orl(faces)):
        assert_array_equal(found["X"], pixels.reshape(2, 4))
        assert_array_equal(found["y"], [1, 0])
