"""Open any picture as the colours that a viewer would show."""

import io
import warnings
from base64 import b64encode
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

#: Only these decoders ever see a file. Some others, such as EPS, start a program.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "PPM")
#: How the names of pictures end. HEIC and raw files are not decoded, but are counted
#: as pictures so that they are listed as unreadable, and not passed over in silence.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".avif", ".pgm", ".ppm", ".heic", ".heif", ".dng"),
)
#: Scientific cameras have a few dead or hot pixels, which must not set the range.
_RANGE_PERCENTILES = (0.1, 99.9)
#: The range is taken from about so many pixels along each side.
_RANGE_SAMPLE = 512


class UnreadableError(Exception):
    """A picture cannot be opened; the message says why in a few words."""


def _stretched(picture: Image.Image) -> Image.Image:
    """Spread the grey values of a 16-bit or floating-point picture over 0 to 255."""
    values = np.array(picture, dtype=np.float32)
    sample = values[:: 1 + len(values) // _RANGE_SAMPLE]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, _RANGE_PERCENTILES) if len(sample) else (0, 0)
    if low == high and len(sample):
        low, high = sample.min(), sample.max()
    values = np.nan_to_num(values, copy=False, nan=low).clip(low, high, out=values)
    values -= low
    values *= 255 / ((high - low) or 1)
    return Image.fromarray(values.round(out=values).astype(np.uint8))


def _as_shown(picture: Image.Image, side: int) -> Image.Image:
    picture.draft(None, (2 * side, 2 * side))  # A large JPEG is decoded small.
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):
        picture = _stretched(picture)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture = picture.reduce(max(1, min(picture.size) // (2 * side)))
    if picture.mode == "RGBA":
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture).convert("RGB")
    return picture


def open_picture(path: Path, side: int) -> Image.Image:
    """Return a picture upright and in RGB, large enough for a square of `side`."""
    if not path.is_file():
        raise UnreadableError("no such file")
    try:
        # Pillow warns of odd metadata, and of half the size that it refuses.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=_FORMATS) as picture,
        ):
            return _as_shown(picture, side)
    except Image.DecompressionBombError as error:
        raise UnreadableError("too many pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadableError("not in a known format") from error
    except PermissionError as error:
        raise UnreadableError("no permission") from error
    # Each of Pillow's decoders has its own way of saying that a file is broken.
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise UnreadableError("damaged") from error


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
