"""Read a folder of pictures, find the files that cells name, and sort them."""

import filecmp
import os
import re
import shutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import count, listed, quoted
from nearkin._embedding.pictures import SUFFIXES
from nearkin._io.cells import as_text
from nearkin._io.limits import check_shape
from nearkin._io.names import natural_order
from nearkin._io.table import Table

#: The format and the two columns of a folder's table.
FOLDER, IMAGE, CLASS = "pictures", "image", "class"
#: Subfolders of these names hold no class.
_UNLABELED = ("unlabelled", "unlabeled", "unsorted")
#: Subfolders of these names are parts of a data set, and hold folders for the classes.
_PART = re.compile(
    r"(?i)(?:.*[ _-])?(?:train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev|pred)"
    r"(?:[ _-]?(?:\d+|set|data|images))?"
)
#: What Label Studio and browsers put before the path of a file on this computer.
_ADDRESS = re.compile(r"^(?:.*/data/local-files/?\?d=|file://(?:/(?=[A-Za-z]:))?)")
#: Windows keeps these names for devices.
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?")
#: What operating systems and archivers leave beside people's files.
_LITTER = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")


def picture_paths(cells: pl.Series, folder: Path | None) -> list[Path | None]:
    """Return each cell's file: from `folder` if it is there, or else as it is typed."""

    def spellings(cell: str) -> Iterator[str]:
        yield cell
        # A table that was made on Windows has its slashes the other way round.
        name = cell.strip().replace("\\", "/")
        if _ADDRESS.match(name):
            name = unquote(_ADDRESS.sub("", name))
        # macOS stores an accent apart from its letter.
        yield from (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))

    def find(cell: str) -> Path:
        starts = folder or Path(), Path()
        paths = (start / name for start in starts for name in spellings(cell))
        return next(filter(os.path.isfile, paths), starts[0] / cell)

    return [find(cell) if cell and cell.strip() else None for cell in as_text(cells)]


def _files(folder: Path) -> Iterator[Path]:
    """Yield the files at any depth. Links are followed, but to no folder twice."""
    seen = {folder.resolve()}

    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        kept = []
        for name in sorted(name for name in folders if not name.startswith(_LITTER)):
            if (real := Path(parent, name).resolve()) not in seen:
                seen.add(real)
                kept.append(name)
        folders[:] = kept
        yield from (Path(parent, n) for n in names if not n.startswith(_LITTER))


def _parts_of_data(places: Sequence[tuple[str, ...]]) -> set[str]:
    """Return the subfolders, such as ``train``, that hold classes and are none."""
    inner: dict[str, set[str | None]] = defaultdict(set)
    for first, *rest in filter(None, places):
        if first.lower() not in _UNLABELED:
            inner[first].add(rest[0] if rest else None)
    parts = {name for name in inner if _PART.fullmatch(name)}
    if len(inner) == 1 and all(places):  # All lies in one folder, such as "images".
        parts = set(inner)
    if not any(len(inner[name] - {None}) > 1 for name in parts):
        return set()
    others = sorted(set(inner) - parts)
    if others and len(parts) == 1:  # A train is also a vehicle.
        raise InputError(
            f"The classes may be the folders inside {quoted(min(parts))}, or it may be "
            f"a class like {listed(others, 3)}. Give that folder alone, put pictures "
            "without a class in a folder 'unlabelled', or rename it."
        )
    return set(inner)


def _class_of(place: tuple[str, ...], parts: set[str]) -> str | None:
    place = place[1:] if place and place[0] in parts else place
    return place[0] if place and place[0].lower() not in _UNLABELED else None


def read_folder(folder: Path) -> Table:
    """Return a row for each picture, with the name of its subfolder as its class."""
    pictures, others = list[Path](), list[Path]()
    for path in sorted(_files(folder), key=lambda path: natural_order(str(path))):
        # A name that is not valid text could not be written to any table.
        is_text = str(path).encode(errors="replace").decode() == str(path)
        is_picture = is_text and path.suffix.lower() in SUFFIXES
        (pictures if is_picture else others).append(path)
    if not pictures:
        raise InputError(
            "The folder holds no pictures. A folder of Parquet files needs `scheduler`."
        )
    check_shape(len(pictures), 2)
    places = [path.relative_to(folder).parts[:-1] for path in pictures]
    parts = _parts_of_data(places)
    columns = {
        IMAGE: [path.as_posix() for path in pictures],
        CLASS: [_class_of(place, parts) for place in places],
    }
    inside = f" of {listed(sorted(parts))}" if parts else ""
    notes = [f"Subfolders{inside} name the classes, and loose pictures are unlabelled."]
    if others:
        names = listed((path.name for path in others), 3)
        notes.append(f"Passed over {count(len(others), 'other file')}: {names}.")
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    # From 2, so that a row has the same number in an output, below its header.
    return Table(cells, np.arange(len(cells)) + 2, FOLDER, tuple(notes), folder)


def _folder_names(classes: Sequence[Any]) -> dict[Any, str]:
    """Return a name for each class that any system allows, and that no other has."""
    names, taken = {None: _UNLABELED[0]}, set(_UNLABELED)
    for label in sorted(set(classes) - {None}, key=str):
        text = unicodedata.normalize("NFC", str(label))
        text = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text)
        text = text.encode(errors="replace")[:200].decode(errors="ignore").strip(". ")
        stem = f"_{text}" if not text or _DEVICE.fullmatch(text) else text
        name, number = stem, 1
        while name.casefold() in taken:  # Most disks do not tell AA from aa.
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names[label] = name
    return names


def _copy_beside(path: Path, folder: Path) -> Path:
    """Copy a file under a free name, unless the same picture is there already."""
    copy, number = folder / path.name, 1
    while os.path.lexists(copy):
        if copy.is_file() and filecmp.cmp(path, copy, shallow=False):
            return copy
        number += 1
        copy = folder / f"{path.stem}_{number}{path.suffix}"
    mode = path.stat().st_mode & 0o666  # A private picture stays private.
    with (
        path.open("rb") as old,
        open(copy, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as new,
    ):
        try:
            shutil.copyfileobj(old, new)
            new.flush()
        except BaseException:
            copy.unlink()
            raise
    return copy


def copy_into_classes(
    paths: Sequence[Path | None], classes: Sequence[Any], folder: Path
) -> list[Path | None]:
    """Copy each picture into the subfolder of its class, and return the copies.

    Nothing is moved or replaced. A picture whose class is None goes to ``unlabelled``,
    and a row without a file gives None.
    """
    names = _folder_names(classes)
    wanted = [
        (path, folder / names[label]) if path and os.path.isfile(path) else None
        for path, label in zip(paths, classes, strict=True)
    ]
    homes = defaultdict(list)
    for path, home in filter(None, wanted):
        homes[path.name].append((path, home))
    for old in _files(folder) if folder.is_dir() else ():
        alike = {
            home
            for path, home in homes.get(old.name, ())
            if filecmp.cmp(path, old, shallow=False)
        }
        if alike and old.parent not in alike:
            raise InputError(
                f"{old} is there already, and would then be in two classes. Give a new "
                "folder."
            )
    for home in {pair[1] for pair in wanted if pair}:
        home.mkdir(parents=True, exist_ok=True)
    return [pair and _copy_beside(*pair) for pair in wanted]
