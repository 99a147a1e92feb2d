"""Pieces of messages.

A message names an option in backquotes, as in "set `decimal`". The command line
shows such a name as its flag, and "`tags=False`" as ``--no-tags``.
"""

import re
import textwrap
from collections.abc import Iterable


def plural(noun: str) -> str:
    """Return "rows" or "classes"."""
    return noun + ("es" if noun.endswith("s") else "s")


def count(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def quoted(value: object) -> str:
    """Return a user's value in quotes, short and free of control characters."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: Iterable[object], most: int = 6, *, quote: bool = True) -> str:
    """Return the first `most` items, and how many more there are."""
    values = list(items)
    shown = ", ".join(map(quoted if quote else str, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def with_flags(message: str) -> str:
    """Show the options that `message` names as the command line's flags."""
    # A user's value in quotes is matched first, so that it stays as it is.
    pattern = r"""(?<!\w)(['"])(?:(?!\1)[^\\]|\\.)*\1|`([a-z_]+)(=False)?`"""

    def flag(found: re.Match[str]) -> str:
        start = "--no-" if found[3] else "--"
        return start + found[2].replace("_", "-") if found[2] else found[0]

    return re.sub(pattern, flag, message)


def first_line(error: BaseException) -> str:
    """Return the gist of another library's error."""
    return textwrap.shorten(str(error).partition("\n")[0], 160) or type(error).__name__
