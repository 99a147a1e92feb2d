"""Columns of paths to pictures."""

from collections.abc import Collection
from dataclasses import dataclass
from os.path import isfile
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Array
from nearkin._core.wording import count, listed, quoted
from nearkin._embedding.cache import Vector
from nearkin._embedding.hub import MissingExtraError, Pretrained, identify
from nearkin._embedding.names import IMAGE_MODEL, PIXELS
from nearkin._embedding.pictures import SUFFIXES, Levels, UnreadableError, shared_levels
from nearkin._embedding.vectors import embed_pictures
from nearkin._encoding.columns.base import Block, Column
from nearkin._encoding.parse import ColumnReader
from nearkin._encoding.words import unit_rows
from nearkin._io.folders import picture_paths

#: A warning names so many of the files that cannot be read.
_FILES_SHOWN = 20
#: A column is recognised from so many of its first cells.
_CELLS_TRIED = 200


@dataclass(frozen=True, eq=False)
class ImageColumn(Column):
    """Pictures, as one block: a `model`'s vectors or, without one, a few pixels."""

    model: Pretrained | None
    width: int
    #: None in models of nearkin 0.1.0, which stretched each picture on its own.
    levels: Levels | None

    @classmethod
    def recognize(cls, cells: ColumnReader) -> str | None:
        """Answer for the names of pictures, if some of the files are there."""
        if cells.series.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return None
        names = cells.series.drop_nulls().head(_CELLS_TRIED)
        is_picture = [name.strip().lower().endswith(SUFFIXES) for name in names]
        if 2 * sum(is_picture) <= len(names):
            return None
        if any(p and isfile(p) for p in picture_paths(names, cells.context.folder)):
            return "image"
        # Measurements often come with the bare name of the file that they were made in.
        if cells.context.image_model or _is_path(names[0], cells.context.folder):
            raise InputError(
                f"Column {quoted(cells.name)} names pictures such as "
                f"{quoted(names[0])}, but they are not found. A path starts at the "
                "table's folder. Put them there, or leave the column out with `ignore`."
            )
        cells.notes.append(
            f"Column {quoted(cells.name)} names pictures such as {quoted(names[0])}, "
            "but they are not beside the table, so only their names can be used."
        )
        return None

    @classmethod
    def fit(cls, cells: ColumnReader, table_kinds: Collection[str]) -> Self | None:
        """Find the model, and see that some picture can be read."""
        context, model = cells.context, None
        name = context.image_model or IMAGE_MODEL
        if name != PIXELS:
            try:
                model = identify(name, "image_model", context.progress)
            except MissingExtraError as error:
                # Measurements beside a column of file names need no pictures.
                if context.image_model or len(table_kinds) == 1:
                    raise
                cells.warnings.append(
                    f"The pictures in {quoted(cells.name)} are left out. {error}"
                )
                return None
        cells.notes.append(
            f"Read the pictures in {quoted(cells.name)} with {name} (`image_model`)."
        )
        levels = shared_levels(list(_paths(cells).values()))
        found, failures = _vectors(cells, model, levels)
        if not found:
            raise InputError(
                f"No picture in column {quoted(cells.name)} can be read: "
                f"{listed(failures, 3, quote=False) or 'it is empty'}."
            )
        return cls(cells.name, model, len(next(iter(found.values()))), levels)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The one block."""
        return (Block("look" if self.model else "pixel", self.width),)

    def encode(self, cells: ColumnReader) -> Array:
        """Return the vectors, with NaN for gaps and for files that cannot be read."""
        found, failures = _vectors(cells, self.model, self.levels)
        if failures:
            cells.warnings.append(
                f"Could not read {count(len(failures), 'picture')}, so the rows count "
                f"as having none: {listed(failures, _FILES_SHOWN, quote=False)}."
            )
        block = np.full((len(cells.series), self.width), np.nan)
        if found:
            block[list(found)] = list(found.values())
        return unit_rows(block) if self.model else block


def _is_path(cell: str, folder: Path | None) -> bool:
    """Return whether a cell names a folder too, or a file in a folder nearby."""
    if "/" in cell or "\\" in cell:
        return True
    return folder is not None and any(isfile(near / cell) for near in folder.iterdir())


def _paths(cells: ColumnReader) -> dict[int, Path]:
    paths = picture_paths(cells.series, cells.context.folder)
    return {
        row: path for row, path in enumerate(paths) if path and not cells.empty[row]
    }


def _vectors(
    cells: ColumnReader, model: Pretrained | None, levels: Levels | None
) -> tuple[dict[int, Vector], list[str]]:
    """Return the vectors by row, and a few words on each file that gave none."""
    paths, progress = _paths(cells), cells.context.progress
    results = embed_pictures(list(paths.values()), model, levels, progress)
    found, failures = {}, []
    for (row, path), result in zip(paths.items(), results, strict=True):
        if isinstance(result, UnreadableError):
            failures.append(f"{str(path)!r} ({result})")
        else:
            found[row] = result
    cells.broken = [row for row in paths if row not in found]
    return found, list(dict.fromkeys(failures))
