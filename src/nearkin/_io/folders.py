"""Read a folder of pictures as a table, and find the files that cells name."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import count, listed
from nearkin._embedding.pictures import SUFFIXES
from nearkin._io.cells import as_text
from nearkin._io.limits import check_shape
from nearkin._io.names import natural_order
from nearkin._io.table import Table

#: The format and the two columns of a folder's table.
FOLDER, IMAGE, CLASS = "pictures", "image", "class"
#: Subfolders of these names hold no class.
_UNLABELED = ("unlabelled", "unlabeled", "unsorted")
#: What operating systems and archivers leave beside people's files.
_LITTER = (".", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")


def picture_paths(cells: pl.Series, folder: Path | None) -> list[Path | None]:
    """Return each cell's file: from `folder` if it is there, or else as it is typed."""

    def find(cell: str) -> Path:
        # A table that was made on Windows has its slashes the other way round.
        names = dict.fromkeys([cell, cell.strip().replace("\\", "/")])
        paths = [start / name for start in (folder or Path(), Path()) for name in names]
        return next(filter(os.path.isfile, paths), paths[0])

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


def _class_of(path: Path, folder: Path) -> str | None:
    first, *rest = path.relative_to(folder).parts
    return first if rest and first.lower() not in _UNLABELED else None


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
    columns = {
        IMAGE: [path.as_posix() for path in pictures],
        CLASS: [_class_of(path, folder) for path in pictures],
    }
    notes = ["Subfolders name the classes, and loose pictures are unlabelled."]
    if others:
        names = listed((path.name for path in others), 3)
        notes.append(f"Passed over {count(len(others), 'other file')}: {names}.")
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    # From 2, so that a row has the same number in an output, below its header.
    return Table(cells, np.arange(len(cells)) + 2, FOLDER, tuple(notes), folder)
