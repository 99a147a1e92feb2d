"""Read the classes that a user names, with any descriptions of them."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._io.cells import as_text
from nearkin._io.read import read_table

#: What `Labelling` takes as its classes.
ClassesLike = Sequence[str] | Mapping[Any, str | None] | os.PathLike[str] | str | None

MAX_DESCRIPTION_LENGTH = 2000
#: The headings that mark a column, the surest first.
_NAME_HEADINGS = (
    *("class", "label", "code", "category", "name", "topic", "theme", "tag", "intent"),
    *("kind", "type", "value"),
)
_DESCRIPTION_HEADINGS = ("description", "definition", "meaning", "explanation")
_HEADING_WORDS = 3


def tidy_description(text: object) -> str:
    """Return a description on one line, or raise if it is too long."""
    letters = "" if text is None else str(text)
    kept = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in letters)
    if len(line := " ".join("".join(kept).split())) > MAX_DESCRIPTION_LENGTH:
        raise InputError(
            f"A description has at most {MAX_DESCRIPTION_LENGTH:,} characters, and "
            f"{quoted(line)} has {len(line):,}."
        )
    return line


@dataclass(frozen=True)
class Codebook:
    """The names of classes, and the descriptions of those that came in a codebook."""

    names: tuple[str, ...] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, classes: "ClassesLike | Codebook") -> "Codebook":
        """Take a mapping, the path of a file, a list, or one text with commas."""
        if isinstance(classes, Codebook):
            return classes
        if isinstance(classes, os.PathLike):
            return read_codebook(Path(classes))
        if isinstance(classes, Mapping):
            described = _entries(classes.items())
            return cls(tuple(described), described)
        parts = classes.split(",") if isinstance(classes, str) else classes or ()
        return cls(tuple(dict.fromkeys(filter(None, (str(p).strip() for p in parts)))))

    def __or__(self, other: Self) -> Self:
        names = tuple(dict.fromkeys([*self.names, *other.names]))
        return type(self)(names, {**self.descriptions, **other.descriptions})


def _entries(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    entries: dict[str, str] = {}
    for typed, text in pairs:
        name = "" if typed is None else " ".join(str(typed).split())
        description = tidy_description(text)
        if not name and description:
            raise InputError(f"The description {quoted(description)} has no class.")
        if name and entries.setdefault(name, description) != description:
            raise InputError(f"The class {quoted(name)} has two descriptions.")
    return entries


def _headed(columns: Sequence[str], headings: Sequence[str]) -> str | None:
    """Return the column whose short name has the first of `headings` as a word."""
    words = {name: re.findall(r"[^\W_]+", name.lower()) for name in columns}
    short = [name for name in columns if len(words[name]) <= _HEADING_WORDS]
    found = (n for h in headings for n in short if {h, f"{h}s"} & {*words[n]})
    return next(found, None)


def _columns(cells: pl.DataFrame) -> tuple[str, str | None]:
    """Return the column of names, and that of descriptions if there is one."""
    described = _headed(cells.columns, _DESCRIPTION_HEADINGS)
    if not (others := [name for name in cells.columns if name != described]):
        raise InputError("It has no column of classes.")
    others.remove(named := _headed(others, _NAME_HEADINGS) or others[0])
    if described is None and others:
        described = max(others, key=lambda n: as_text(cells[n]).str.len_chars().sum())
    return named, described


def _table_pairs(path: Path) -> Iterable[tuple[Any, Any]]:
    cells = read_table(path).cells
    named, described = _columns(cells)
    is_headed = _headed(cells.columns, _DESCRIPTION_HEADINGS) or any(
        name.lower() in _NAME_HEADINGS for name in cells.columns
    )
    # A heading in another language is a word or two, and a description is longer.
    if not is_headed and (described is None or len(described.split()) > 2):
        cells = read_table(path, header_row=0).cells
        named, described = _columns(cells)
    texts = [None] * len(cells) if described is None else as_text(cells[described])
    return zip(as_text(cells[named]), texts, strict=True)


def _written_pairs(path: Path) -> Iterable[tuple[Any, Any]] | None:
    """Read a JSON object, or lines such as "name: description"; None for a table."""
    if path.suffix.lower() not in (".json", ".txt"):
        return None
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() == ".json":
            found = json.loads(text)
            is_flat = all(isinstance(v, str | None) for v in found.values())
            return found.items() if is_flat else None
    except (OSError, ValueError, AttributeError):  # `read_table` can say what it is.
        return None
    lines = [line.partition(":") for line in text.splitlines() if line.strip()]
    if any(not colon or "\t" in name for name, colon, _ in lines):
        return None
    return [(name, description) for name, _, description in lines]


def read_codebook(path: Path) -> Codebook:
    """Read a file with a line for each class: its name, and its description."""
    try:
        pairs = _written_pairs(path)
        if not (entries := _entries(_table_pairs(path) if pairs is None else pairs)):
            raise InputError("It names no class.")
    except InputError as error:
        raise InputError(f"{path.name} is no usable codebook. {error}") from None
    return Codebook(tuple(entries), entries)
