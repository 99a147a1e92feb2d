"""Folders and columns of pictures, read as pixels."""

import io
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import polars as pl
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from nearkin import PULLMS, Labelling, explain
from nearkin._embedding.pictures import UnreadableError, open_picture, thumbnail
from nearkin._io.folders import copy_into_classes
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
    broken = rows.pop("photos/cut.png")
    assert (broken["predicted_class"], broken["confidence"]) == (None, None)
    near = nearkin.json(f"neighbors photos -n 16 {PIXELS}")["neighbors"]
    assert len(near) == 16 * 15
    assert len({line[key] for line in near for key in ("row", "neighbor_row")}) == 16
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


def _pixels(folder):
    cells = read_table(folder).cells.select("image")
    return TableEncoder(image_model="pixels").fit(cells), cells


@pytest.mark.parametrize(("dtype", "top"), [("u2", 4095), ("u2", 65535), ("f4", 1e-3)])
def test_deep_pictures_keep_their_brightness(tmp_path, dtype, top):
    for name, share in (("a", 0.25), ("b", 1)):
        values = (RAMP / 255 * share * top).astype(dtype)
        Image.fromarray(values).save(tmp_path / f"{name}.tif")
    encoder, cells = _pixels(tmp_path)
    dim, bright = (encoder.transform(cells[i]).mean() for i in (0, 1))
    assert_allclose(dim / bright, 0.25, atol=0.01)
    assert 0.44 < bright < 0.51  # White is rounded up by at most an eighth.


def test_ten_bits_of_colour_in_sixteen_are_all_read(tmp_path):
    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    colours = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2])
    rows = b"".join(b"\0" + row.tobytes() for row in (colours * 4.0).astype(">u2"))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16, 8, 16, 2, 0, 0, 0))
    content = header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    (path := tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + content)
    assert_allclose(np.array(open_picture(path, 16), int), colours, atol=1)


def test_white_icons_stacks_and_heic_are_not_blank(tmp_path):
    Image.fromarray(np.dstack([0 * RAMP + 255] * 3 + [RAMP])).save(tmp_path / "a.png")
    dark, ramp = Image.fromarray(0 * RAMP), Image.fromarray(RAMP)
    pages = [ramp, ramp.reduce(2)]  # The last is a preview.
    dark.save(tmp_path / "a.tif", save_all=True, append_images=pages)
    pillow_heif.from_pillow(ramp.convert("RGB")).save(tmp_path / "a.heic", quality=95)
    for name, expected in (("a.png", RAMP), ("a.tif", RAMP / 2), ("a.heic", RAMP)):
        found = np.array(open_picture(tmp_path / name, 16), int)
        assert_allclose(found, np.dstack([expected] * 3), atol=6)


def test_a_long_picture_is_made_short_and_a_vast_one_never_decoded(tmp_path):
    Image.new("1", (20, 100_000)).save(path := tmp_path / "a.png")
    assert max(open_picture(path, 32).size) < 2048
    (path := tmp_path / "a.ppm").write_bytes(b"P6 170 1000000 255 ")
    with pytest.raises(UnreadableError, match="too many pixels"):
        open_picture(path, 32)


def test_only_a_broken_picture_makes_a_row_unreadable(tmp_path):
    encoder, cells = _pixels(picture_folder(tmp_path))
    new = pl.DataFrame({"image": [cells["image"][0], "absent.png", None]})
    assert encoder.encode(new).unreadable.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "cell",
    ["/data/local-files/?d=my%20caf%C3%A9/{}", "my cafe\u0301/{}", "{uri}/{}"],
)
def test_paths_are_found_as_other_programs_write_them(tmp_path, cell):
    folder = picture_folder(tmp_path / "my café")
    files = sorted(folder.glob("*.png"))
    frame = pl.DataFrame(
        {"f": [cell.format(f.name, uri=folder.as_uri()) for f in files]}
    )
    encoder = TableEncoder(image_model="pixels")
    assert not encoder.fit_encode(frame, folder=tmp_path).gaps.any()
    assert all(map(Path.samefile, files, encoder.pictures(frame, folder=tmp_path)))


@pytest.mark.parametrize("cell", ["/data/upload/1/{}.png", "red-{}.png"])
def test_paths_that_are_not_found_stop_the_fit(tmp_path, cell):
    picture_folder(tmp_path / "photos")
    frame = pl.DataFrame({"f": [cell.format(i) for i in (3, 4, 5)], "x": [0.5, 2, 3]})
    with pytest.raises(ValueError, match=r"'f' names pictures .* not found.*`ignore`"):
        TableEncoder().fit_encode(frame, folder=tmp_path)


@pytest.mark.parametrize(
    "classes",
    [
        {"train/cat": "cat", "train/dog/old": "dog", "test": None},
        {"seg_train/cat": "cat", "seg_train/dog": "dog", "val/cat": "cat", "": None},
        {"images/cat": "cat", "images/dog": "dog", "images/unsorted": None},
        {"train": "train", "car/2023": "car", "car/2024": "car"},
    ],
)
def test_the_parts_of_a_data_set_are_no_classes(tmp_path, classes):
    for place in classes:
        (tmp_path / place).mkdir(parents=True, exist_ok=True)
        (tmp_path / place / "a.png").touch()
    assert dict(read_table(tmp_path).cells.rows()) == {
        (tmp_path / place / "a.png").as_posix(): name for place, name in classes.items()
    }


def test_sorting_copies_under_safe_names_and_replaces_nothing(tmp_path):
    classes = ["../up", "AA", "aa", "con", "unlabelled", None, "AA"]
    paths = [tmp_path / str(i) / "a.png" for i in range(len(classes))]
    for path in paths:
        path.parent.mkdir()
        path.write_text(path.parent.name)
    folder = tmp_path / "sorted"
    copies = copy_into_classes([*paths, None], [*classes, "AA"], folder)
    assert [copy.relative_to(folder).as_posix() for copy in copies[:-1]] == [
        *("_up/a.png", "AA/a.png", "aa_2/a.png", "_con/a.png", "unlabelled_2/a.png"),
        *("unlabelled/a.png", "AA/a_2.png"),
    ]
    assert list(map(Path.read_text, copies[:-1])) == list(map(Path.read_text, paths))
    assert copy_into_classes(paths, classes, folder) == copies[:-1]
    with pytest.raises(ValueError, match="in two classes"):
        copy_into_classes(paths[:1], ["other"], folder)
    assert len(list(folder.rglob("*.png"))) == 7
