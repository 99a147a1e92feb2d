"""From the bytes of a text file to its text."""

import codecs
import re

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
#: What spreadsheets save in other scripts than the Latin one.
_LEGACY = ["cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253"]
_SAMPLE = 2**16


def _unicode_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:_SAMPLE]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 > 8 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _legacy_encoding(sample: bytes) -> str:
    """Guess from the words that are not ASCII; the numbers around them say nothing."""
    # Accents and signs such as the micro sign stand alone; other scripts come in runs.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if 2 * sum(len(run) for run in runs if len(run) > 2) > sum(map(len, runs)):
        from charset_normalizer import from_bytes

        fields = dict.fromkeys(re.split(rb"[,;\t\r\n]", sample)[:-1])
        words = b" ".join(field for field in fields if not field.isascii())
        if best := from_bytes(words, cp_isolation=_LEGACY).best():
            # Chinese read as Korean is full of Han characters, which Korean avoids.
            han = best.encoding == "cp949" and re.search("[\u4e00-\u9fff]", str(best))
            return "gb18030" if han else best.encoding
    return "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample) else "cp1252"


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise InputError(
            f"{quoted(encoding)} is not a known `encoding`; try utf-8 or cp1252."
        ) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line:,} is not valid {encoding} text. Set `encoding`, or save the "
            "file as UTF-8."
        ) from None


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Return the text of a file, and note an encoding that had to be guessed."""
    certain = encoding or _unicode_encoding(data)
    if encoding or certain != "utf-8":
        text = _decoded(data, certain)
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            start = data.rfind(b"\n", 0, error.start) + 1
            encoding = _legacy_encoding(data[start : start + _SAMPLE])
            text = _decoded(data, encoding)
            around = data[start : error.start + 40].decode(encoding, "ignore")
            word = re.search(r"\w{0,20}[^\x00-\x7f]\w*", around)
            notes.append(
                f"The file is not UTF-8. Read it as {encoding}, which gives "
                f"{quoted(word[0] if word else around)} (`encoding`)."
            )
    head = text[:_SAMPLE]
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", head)) > len(head) / 50 or (
        head.count("\0") > len(head) / 2
    ):
        raise InputError(
            "The file is not text, nor an xlsx, Parquet, npy or npz file; it may be "
            "damaged."
        )
    # DOS programs end a file with Ctrl-Z.
    return text.removeprefix("\ufeff").removesuffix("\x1a")
