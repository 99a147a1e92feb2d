"""Cut a Parquet file, or a folder of them, into pieces that fit a worker's memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import first_line, listed
from nearkin._io.names import natural_order
from nearkin._io.parquet import ParquetFile, unpacked_size
from nearkin._io.table import Table

#: A piece takes about this much once unpacked, and as much again as numbers.
PIECE_BYTES = 2**24
#: Rows from which a file's bytes a row are estimated.
_PROBE_ROWS = 1024


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        InputError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(
            f"{path.name}: --scheduler reads Parquet, and this file is damaged or in "
            f"another format ({first_line(error)})."
        ) from None


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of one file."""

    file: ParquetFile
    #: The first row's position in the file, and in the whole table.
    start: int
    offset: int
    n_rows: int
    #: Columns that the file's folders give, as in ``year=2024/part.parquet``.
    constants: tuple[tuple[str, str | None], ...] = ()

    @property
    def path(self) -> Path:
        """Where the file is."""
        return self.file.path

    def cells(self, column: str | None = None) -> pl.DataFrame:
        """Read the piece, or one column of it."""
        if not self.path.is_file():
            raise InputError(
                f"A worker cannot find {self.path}. All workers need the table and the "
                "output's folder under the same paths as this machine."
            )
        with _reading(self.path):
            rows = (
                self.file.scan()
                .slice(self.start, self.n_rows)
                .with_columns(
                    pl.lit(value, pl.String).alias(name)
                    for name, value in self.constants
                )
            )
            if column is not None:
                rows = rows.select(pl.nth(rows.collect_schema().names().index(column)))
            return rows.collect()

    def table(self, rows: Index | None = None) -> Table:
        """Read the piece, or the rows at some positions in it."""
        cells = self.cells()
        if rows is None:
            rows = np.arange(self.n_rows)
        else:
            cells = cells[rows]
        index = tuple(name for name in self.file.index_columns if name in cells.columns)
        return Table(cells, self.offset + rows + 1, "parquet", annotations=index)

    def share(self, row_numbers: Index) -> slice:
        """Return which of some sorted row numbers lie in this piece."""
        ends = self.offset + 1, self.offset + self.n_rows + 1
        return slice(*np.searchsorted(row_numbers, ends).tolist())


def _files(source: Path) -> list[Path]:
    """Return the data files in order, without hidden ones such as ``_SUCCESS``."""
    if not source.is_dir():
        return [source]
    files = [
        path
        for path in source.rglob("*")
        if path.is_file()
        and not any(part[0] in "._" for part in path.relative_to(source).parts)
    ]
    return sorted(files, key=lambda path: (natural_order(str(path)), path))


def _constants(path: Path, source: Path) -> dict[str, str | None]:
    folders = (part.partition("=") for part in path.relative_to(source).parts[:-1])
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, equals, value in folders
        if equals
    }


def cut(source: Path, n_features: int = 0) -> tuple[list[Piece], list[str]]:
    """Return the table's pieces in order, and its columns.

    `n_features` is how many numbers each row will be turned into.
    """
    source = source.resolve()
    pieces: list[Piece] = []
    columns: list[str] = []
    offset = 0
    for path in _files(source):
        with _reading(path):
            file = ParquetFile.open(path)
            n_rows, head = file.footer.n_rows, file.scan().head(_PROBE_ROWS).collect()
        if not n_rows:
            continue
        constants = {
            name: value
            for name, value in _constants(path, source).items()
            if name not in head.columns
        }
        names = [*head.columns, *constants]
        columns = columns or names
        if odd := set(names).symmetric_difference(columns):
            raise InputError(
                f"{path.name} and {pieces[0].path.name} differ in their columns: "
                f"{listed(sorted(odd))}."
            )
        row_bytes = sum(map(unpacked_size, head)) / head.height
        width = max(row_bytes, 8 * n_features, 8 * len(names))
        n_pieces = min(n_rows, int(np.ceil(n_rows * width / PIECE_BYTES)))
        cuts = [n_rows * place // n_pieces for place in range(n_pieces + 1)]
        pieces += [
            Piece(file, start, offset + start, stop - start, tuple(constants.items()))
            for start, stop in pairwise(cuts)
        ]
        offset += n_rows
    if not pieces:
        raise InputError(f"{source.name}: The table has no data rows.")
    return pieces, columns


def joined(tables: Sequence[Table], source: Path) -> Table:
    """Return the rows of several pieces of `source` as one table."""
    try:
        cells = pl.concat([table.cells for table in tables], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The files differ in the types of their columns ({first_line(error)})."
        ) from None
    row_numbers = np.concatenate([table.row_numbers for table in tables])
    return Table(
        cells, row_numbers, "parquet", path=source, annotations=tables[0].annotations
    )
