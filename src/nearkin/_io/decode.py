"""From the bytes of a text file to its text."""

import re

from charset_normalizer import CharsetMatch, from_bytes

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
#: What Windows saves in Western and in Central Europe.
_LATIN = ["cp1252", "cp1250"]
#: The same, and in Russia, Japan, China, Korea, Taiwan and Greece.
_WINDOWS = [*_LATIN, "cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253"]
#: The library scores how messy each reading looks, and drops those above this. Tables
#: full of signs score far above its default of 0.2. UTF-16 read as UTF-8 scores 4.
_MESSIEST = 3.7
_SAMPLE = 2**16
_NOT_TEXT = (
    "The file is not text, nor in another format that is read; it may be damaged."
)


def _word_at(text: str, place: int) -> str:
    around = text[max(0, place - 20) : place], text[place : place + 20]
    before, after = (re.split(r"[^\w\x80-\U0010ffff]", part) for part in around)
    return quoted(before[-1] + after[0])


def _detected(data: bytes, notes: list[str]) -> tuple[str, str]:
    matches = from_bytes(
        data,
        cp_isolation=_UNICODE + _WINDOWS,
        threshold=_MESSIEST,
        preemptive_behaviour=False,
    )
    by_name: dict[str, CharsetMatch] = {
        name: match for match in matches for name in match.could_be_from_charset
    }
    # Text in another encoding is hardly ever valid UTF-8, however odd that looks. The
    # library's best for one accented letter is often Chinese, so Latin wins a tie.
    ranked = [by_name[name] for name in _LATIN if name in by_name] + list(matches)
    best = by_name.get("utf_8", min(ranked, key=lambda m: m.chaos, default=None))
    if best is None:
        raise InputError(_NOT_TEXT)
    text = str(best)
    encoding = min(best.could_be_from_charset, key=(_UNICODE + _WINDOWS).index)
    if encoding in _LATIN:
        # The library ranks these two at random, so only what both agree on is sure.
        west, central = (str(by_name.get(name, best)) for name in _LATIN)
        if re.search("[\u02c7-\u02dd]", central):  # Nobody types an accent alone.
            text, encoding = west, _LATIN[0]
        elif west != central:
            place = next(i for i, letter in enumerate(west) if letter != central[i])
            raise InputError(
                f"The file is not UTF-8, and does not say what it is. Set `encoding` "
                f"to cp1252 if it holds {_word_at(west, place)}, or to cp1250 if it "
                f"holds {_word_at(central, place)}. Or save it as UTF-8."
            )
    if encoding in _WINDOWS and (sign := re.search(r"[^\x00-\x7f]", text)):
        notes.append(
            f"The file is not UTF-8. Read it as {encoding}, which gives "
            f"{_word_at(text, sign.start())} (`encoding`)."
        )
    return text, encoding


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


def decode(
    data: bytes, encoding: str | None, notes: list[str]
) -> tuple[str, bool, bool]:
    """Return a file's text, whether its encoding is a guess, and if it needs a mark.

    A spreadsheet shows the same text as UTF-8 rightly only after a byte-order mark,
    unless the file was UTF-8 without one already.
    """
    text, found = (_decoded(data, encoding), "") if encoding else _detected(data, notes)
    head = text[:_SAMPLE]
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", head)) > len(head) / 50 or (
        head.count("\0") > len(head) / 2
    ):
        raise InputError(_NOT_TEXT)
    # DOS programs end a file with Ctrl-Z.
    text = text.removeprefix("\ufeff")
    mark = len(data) != len(text.encode(errors="replace"))
    return text.removesuffix("\x1a"), found in _WINDOWS, mark
