"""Folders and columns of pictures, read as pixels."""

import io
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from nearkin import PULLMS, Labelling, explain
from nearkin._embedding.pictures import UnreadableError, open_picture, thumbnail
from nearkin.tables import TableEncoder, read_table
from tests.media.samples import picture_folder

RAMP = np.tile(np.linspace(0, 255, 16).round().astype(np.uint8), (8, 1))
PIXELS = "--image-model pixels"


@pytest.fixture
def photos(nearkin):
    return picture_folder(Path("photos"))


def _turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(path, exif=exif)


def _transparent(path):
    Image.fromarray(np.dstack([0 * RAMP] * 3 + [255 - RAMP])).save(path)


WAYS = {
    "grey.png": Image.fromarray(RAMP).save,
    "palette.gif": Image.fromarray(RAMP).save,
    "inks.tif": Image.fromarray(RAMP).convert("CMYK").save,
    "twelve-bit.png": Image.fromarray(RAMP.astype(np.uint16) * 16).save,
    "big-endian.tif": Image.fromarray((RAMP * 257.0).astype(">u2")).save,
    "float.tif": Image.fromarray(RAMP.astype(np.float32) / 255).save,
    "turned.png": _turned,
    "transparent.png": _transparent,
}


@pytest.mark.parametrize("name", WAYS)
def test_any_file_opens_as_a_viewer_shows_it(name, tmp_path):
    WAYS[name](tmp_path / name)
    found = np.array(open_picture(tmp_path / name, 16), dtype=int)
    assert_allclose(found, np.dstack([RAMP] * 3), atol=1)


def test_a_large_picture_is_made_small_and_a_vast_one_refused(tmp_path, monkeypatch):
    Image.new("L", (900, 600)).save(path := tmp_path / "large.png")
    assert open_picture(path, 30).size == (90, 60)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(UnreadableError, match="too many pixels"):
        open_picture(path, 30)


def test_a_thumbnail_holds_only_pixels(tmp_path):
    Image.new("RGB", (400, 200)).save(path := tmp_path / "a.jpg", comment="private")
    assert Image.open(io.BytesIO(thumbnail(path))).size == (128, 64)
    assert b"private" in path.read_bytes()
    assert b"private" not in thumbnail(path)
    assert thumbnail(tmp_path / "absent.jpg") is thumbnail(Path(__file__)) is None


def test_a_folder_is_labelled_past_its_broken_files(nearkin, photos):
    (photos / "cut.png").write_bytes((photos / "red-5.png").read_bytes()[:200])
    (photos / "notes.txt").write_text("")
    (photos / "._red-5.png").write_text("")
    (photos / "red" / "loop").symlink_to(photos.resolve())
    result = nearkin.json(f"label photos -o out.csv --report r.html {PIXELS}")
    assert "'photos/cut.png' (damaged)" in result["warnings"][0]
    assert any("notes.txt" in note for note in result["notes"])
    rows = {row["image"]: row for row in pl.read_csv("out.csv").to_dicts()}
    assert rows.pop("photos/cut.png")["confidence"] == 0.5
    assert (len(rows), result["n_given"]) == (16, 6)
    assert all(Path(k).name.startswith(v["predicted_class"]) for k, v in rows.items())
    assert Path("r.html").read_text().count('<img src="data:image/jpeg') > 16


def test_every_command_takes_a_folder(nearkin, photos):
    nearkin.run(f"fit photos -o model.nearkin {PIXELS}")
    shutil.copytree(photos / "red", "new")
    nearkin.run("predict model.nearkin new -o new.csv")
    assert pl.read_csv("new.csv")["predicted_class"].to_list() == ["red"] * 3
    assert nearkin.json(f"evaluate photos --folds 2 {PIXELS}")["n_tested"] == 6
    assert len(nearkin.json(f"audit photos -n 2 -o check.csv {PIXELS}")["rows"]) == 2
    nearkin.run(f"suggest photos -n 2 -o next.csv {PIXELS}")
    typed = pl.col("image").str.extract(r"(\w+)-").alias("class")
    pl.read_csv("next.csv").with_columns(typed).write_csv("next.csv")
    line = f"label photos --labels next.csv -o out.csv {PIXELS}"
    assert nearkin.json(line)["n_given"] == 8
    nearkin.run(f"neighbors new --query photos/red/red-1.png -o near.csv {PIXELS}")
    assert pl.read_csv("near.csv")["image"][0] == "new/red-1.png"
    Path("empty").mkdir()
    assert "no pictures" in nearkin.error("label empty -o out.csv")


def test_paths_start_at_their_table(tmp_path):
    cells = read_table(picture_folder(tmp_path / "photos")).cells
    relative = cells["image"].str.strip_prefix(f"{tmp_path}/").str.replace("/", "\\")
    cells.with_columns(relative).write_csv(table := tmp_path / "table.csv")
    job = Labelling(table, "class", encoder=TableEncoder(image_model="pixels"))
    assert job.pictures() == [Path(path) for path in cells["image"]]
    assert not job.encoded.blank.any()


def test_names_of_absent_pictures_stay_identifiers():
    names = [f"scan{i}.png" for i in range(30)]
    encoder = TableEncoder().fit(pl.DataFrame({"f": names, "x": np.sqrt(range(30))}))
    assert encoder.kinds_["f"] == "identifier"
    assert "not beside the table" in encoder.notes_[-1]


def test_explain_shows_thumbnails_and_keeps_names_as_text(photos):
    (photos / "red").rename(photos / "<b>red")
    job = Labelling(photos, model=PULLMS(), encoder=TableEncoder(image_model="pixels"))
    X, y = job.table.split("class")
    page = explain(job.pipeline(), X, y, X[:1], n_neighbors=2)._repr_html_()
    assert page.count("<img") == 3
    assert "&lt;b&gt;red" in page
    assert "<b>" not in page
