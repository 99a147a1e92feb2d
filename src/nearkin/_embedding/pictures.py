"""Open any picture as the colours that a viewer would show."""

import io
import math
import sys
import warnings
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

#: For pictures of more than 8 bits, the values that are black and white, by the kind of
#: number that they hold: "I" for whole numbers, "F" for floats.
Levels = Mapping[str, tuple[float, float]]

#: Only these decoders ever see a file. Some others, such as EPS, start a program.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "PPM", "HEIF")
#: How the names of pictures end. Raw files are not decoded, but are counted as pictures
#: so that they are listed as unreadable, and not passed over in silence.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".avif", ".pgm", ".ppm", ".heic", ".heif", ".dng"),
)
#: Pillow takes up to four bytes for each, and makes a copy while it shrinks them.
MAX_PIXELS = 100_000_000
#: A stack is read from so many of its pages, and a column's levels from so many files.
_MOST_PAGES, _MOST_FILES = 16, 200
#: Before any arithmetic, a picture is thinned to about so many pixels.
_WORKING_PIXELS = 2**23
#: A long and narrow picture is opened with at most this ratio of its sides.
_LONGEST = 16
#: What is drawn in a grey as light as this would not show on white.
_NEARLY_WHITE = 224
#: Scientific cameras have a few dead or hot pixels, which must not set the range.
_RANGE_PERCENTILES = (0.1, 99.9)
#: The range is taken from about so many pixels along each side.
_RANGE_SAMPLE = 512


class UnreadableError(Exception):
    """A picture cannot be opened; the message says why in a few words."""


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Yield a picture that is not decoded yet, and explain whatever goes wrong."""
    if "HEIF" not in Image.OPEN:
        from pillow_heif import register_heif_opener

        register_heif_opener()
    if not path.is_file():
        raise UnreadableError("no such file")
    try:
        # Pillow warns of odd metadata, and of half the size that it refuses.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=_FORMATS) as picture,
        ):
            yield picture
    except (Image.DecompressionBombError, MemoryError) as error:
        raise UnreadableError("too many pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableError("not in a known format") from error
    except PermissionError as error:
        raise UnreadableError("no permission") from error
    # Each of the decoders has its own way of saying that a file is broken.
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        TypeError,
        RuntimeError,
    ) as error:
        raise UnreadableError("damaged") from error


def _upright(picture: Any) -> Any:
    if picture.width * picture.height > MAX_PIXELS:
        raise UnreadableError("too many pixels")
    ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _thinned(picture: Any) -> Any:
    step = math.isqrt(picture.width * picture.height // _WORKING_PIXELS) + 1
    size = (max(1, picture.width // step), max(1, picture.height // step))
    return picture.resize(size, Image.Resampling.NEAREST)


def _raw_mode(tile: Any) -> str:
    return tile.args if isinstance(tile.args, str) else str((tile.args or [""])[0])


def _has_deep_colour(picture: Any) -> bool:
    modes = (
        [_raw_mode(tile) for tile in picture.tile] if picture.mode[:3] == "RGB" else []
    )
    return bool(modes) and all(
        m.endswith((";16B", ";16L", ";16N")) and m[0] != "L" for m in modes
    )


def _low_bytes(path: Path, page: int) -> NDArray[Any]:
    """Decode 16-bit colour in the other byte order; Pillow keeps only the high byte."""
    other = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    with _opened(path) as picture:
        picture.seek(page)
        for place, tile in enumerate(picture.tile):
            mode = _raw_mode(tile)[:-1] + other[_raw_mode(tile)[-1]]
            args = mode if isinstance(tile.args, str) else (mode, *tile.args[1:])
            picture.tile[place] = tile._replace(args=args)
        return np.asarray(_thinned(_upright(picture)))[..., :3]


def _pages(picture: Any) -> list[int]:
    """Return some evenly spread pages of a stack; a preview has another size."""
    n_pages = picture.n_frames if picture.format == "TIFF" else 1
    most = min(_MOST_PAGES, max(1, MAX_PIXELS // (picture.width * picture.height)))
    first, pages = (picture.size, picture.mode), []
    if n_pages > 1:
        for page in (
            np.linspace(0, n_pages - 1, min(most, n_pages)).astype(int).tolist()
        ):
            picture.seek(page)
            pages += [page] if (picture.size, picture.mode) == first else []
        picture.seek(0)
    return pages or [0]


def _depth(picture: Any) -> str | None:
    """Return the key in `Levels` of a picture that has more than 8 bits."""
    if picture.mode.startswith(("I", "F")):
        return picture.mode[0]
    tags = getattr(picture, "tag_v2", {})
    if tags.get(Tag.PlanarConfiguration) == 2 and 16 in tags.get(Tag.BitsPerSample, ()):
        raise UnreadableError("16-bit colours in separate planes")  # Pillow garbles it.
    return "I" if _has_deep_colour(picture) else None


def _values(path: Path, picture: Any) -> NDArray[np.float32]:
    """Return the mean of a picture's pages, with all the bits that they have."""
    pages = _pages(picture)
    total: Any = 0
    for page in pages:
        picture.seek(page)
        is_deep_colour, is_deep = _has_deep_colour(picture), _depth(picture)
        small = _thinned(_upright(picture))
        if is_deep_colour:
            high = np.array(small, np.float32)[..., :3]
            total = total + 256 * high + _low_bytes(path, page)
        else:
            total = total + np.array(
                small if is_deep else small.convert("RGB"), np.float32
            )
    return total / len(pages)


def _own_levels(values: NDArray[np.float32]) -> tuple[float, float]:
    sample = values[:: 1 + len(values) // _RANGE_SAMPLE]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, _RANGE_PERCENTILES) if len(sample) else (0, 0)
    if low == high and len(sample):
        low, high = sample.min(), sample.max()
    return float(low), float(high)


def shared_levels(paths: Sequence[Path]) -> Levels:
    """Return levels that suit all these pictures, so that dim ones stay dim."""
    paths, found = sorted(set(paths)), dict[str, list[float]]()
    for path in paths[:: 1 + len(paths) // _MOST_FILES]:
        with suppress(UnreadableError), _opened(path) as picture:
            if depth := _depth(picture):
                found.setdefault(depth, []).extend(_own_levels(_values(path, picture)))
    levels = {}
    for depth, ends in found.items():
        # Rounded, so that a few more pictures seldom outdate the cached vectors.
        step = 2.0 ** math.ceil(math.log2((max(ends) - min(ends)) or 1)) / 16
        low, high = math.floor(min(ends) / step), math.floor(max(ends) / step) + 1
        levels[depth] = low * step, high * step
    return levels


def _stretched(values: NDArray[np.float32], low: float, high: float) -> Image.Image:
    values = np.nan_to_num(values, copy=False, nan=low).clip(low, high, out=values)
    values -= low
    values *= 255 / ((high - low) or 1)
    return Image.fromarray(values.round(out=values).astype(np.uint8))


def _background(picture: Image.Image) -> str:
    """Return white, unless what is drawn on the clear ground is itself white."""
    pixels = np.asarray(picture)
    drawn = pixels[pixels[..., 3] > pixels[..., 3].max() // 2][:, :3]
    is_white = len(drawn) and (drawn.min(axis=1) >= _NEARLY_WHITE).mean() > 0.99
    return "black" if is_white else "white"


def open_picture(
    path: Path, side: int, levels: Levels | None = None, *, plainly: bool = False
) -> Image.Image:
    """Return a picture upright and in RGB, large enough for a square of `side`.

    One of more than 8 bits is stretched over its `levels`, or else over its own range.
    `plainly` takes the first page, 8 bits of each colour and a white ground, as models
    were fitted that have no levels.
    """
    with _opened(path) as picture:
        picture.draft(None, (2 * side, 2 * side))  # A large JPEG is decoded small.
        depth = _depth(picture)
        if plainly and picture.mode.startswith(("I", "F")):
            values = np.array(_upright(picture), np.float32)
            picture = _stretched(values, *_own_levels(values))
        elif not plainly and (depth or len(_pages(picture)) > 1):
            values = _values(path, picture)
            ends = (
                ((levels or {}).get(depth) or _own_levels(values))
                if depth
                else (0, 255)
            )
            picture = _stretched(values, *ends)
        else:
            picture = _upright(picture)
        mode = "RGBA" if picture.has_transparency_data else "RGB"
        picture = picture if picture.mode == mode else picture.convert(mode)
        factor = max(1, min(picture.size) // (2 * side))
        across, down = (max(factor, n // (2 * side * _LONGEST)) for n in picture.size)
        picture = picture.reduce((across, down))
        if mode == "RGBA":
            colour = "white" if plainly else _background(picture)
            ground = Image.new("RGBA", picture.size, colour)
            picture = Image.alpha_composite(ground, picture).convert("RGB")
        return picture


def squared(picture: Image.Image, side: int) -> Image.Image:
    """Return the whole picture as a square; a crop might cut off what matters."""
    return picture.resize((side, side), Image.Resampling.BICUBIC)


def thumbnail(path: Path | None, side: int = 128) -> bytes | None:
    """Return a small JPEG, or None if there is no picture that can be read.

    It is drawn anew from the pixels, so it holds nothing else of the file.
    """
    if path is None:
        return None
    try:
        picture = ImageOps.contain(open_picture(path, side), (side, side))
    except (UnreadableError, ValueError):  # A mere line has no height when it is small.
        return None
    picture.info.clear()
    picture.save(content := io.BytesIO(), "JPEG", quality=80)
    return content.getvalue()


def thumbnail_address(path: Path | None, side: int = 128) -> str | None:
    """Return `thumbnail` as an address that a page can hold in itself."""
    content = thumbnail(path, side)
    return f"data:image/jpeg;base64,{b64encode(content).decode()}" if content else None
