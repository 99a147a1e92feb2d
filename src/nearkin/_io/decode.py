"""From the bytes of a text file to its text."""

import re

from charset_normalizer import CharsetMatch, from_bytes

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
#: What Windows saves in Western Europe, Russia, Japan, China, Korea, Taiwan and Greece.
_WINDOWS = ["cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253"]
#: The library scores how messy each reading looks, and drops those above this. Tables
#: full of signs score far above its default of 0.2. UTF-16 read as UTF-8 scores 4.
_MESSIEST = 3.7
_SAMPLE = 2**16
_NOT_TEXT = (
    "The file is not text, nor in another format that is read; it may be damaged."
)


def _preference(match: CharsetMatch) -> tuple[bool, float, bool]:
    """Put UTF-8 first, then the tidiest reading; the Western one wins a tie."""
    names = match.could_be_from_charset
    return "utf_8" not in names, match.chaos, "cp1252" not in names


def _detected(data: bytes, notes: list[str]) -> str:
    matches = from_bytes(
        data,
        cp_isolation=_UNICODE + _WINDOWS,
        threshold=_MESSIEST,
        preemptive_behaviour=False,
    )
    if not matches:
        raise InputError(_NOT_TEXT)
    best = min(matches, key=_preference)
    text = str(best)
    encoding = min(best.could_be_from_charset, key=(_UNICODE + _WINDOWS).index)
    if encoding in _WINDOWS and (sign := re.search(r"[^\x00-\x7f]\w{0,20}", text)):
        before = re.split(r"\W", text[max(0, sign.start() - 20) : sign.start()])[-1]
        notes.append(
            f"The file is not UTF-8. Read it as {encoding}, which gives "
            f"{quoted(before + sign[0])} (`encoding`)."
        )
    return text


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
    text = _decoded(data, encoding) if encoding else _detected(data, notes)
    head = text[:_SAMPLE]
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", head)) > len(head) / 50 or (
        head.count("\0") > len(head) / 2
    ):
        raise InputError(_NOT_TEXT)
    # DOS programs end a file with Ctrl-Z.
    return text.removeprefix("\ufeff").removesuffix("\x1a")
