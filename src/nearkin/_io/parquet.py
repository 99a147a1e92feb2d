"""Read a Parquet file."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from nearkin._core.wording import listed
from nearkin._io.cells import unnamed
from nearkin._io.limits import check_bytes, check_shape, check_values
from nearkin._io.parquet_footer import Footer, read_footer
from nearkin._io.table import Table

#: Rows are unpacked in batches that grow to about this size.
_BATCH_BYTES = 2**26
#: Without this, Polars panics on a time zone that it does not know, such as +05:30.
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def _width(dtype: pl.DataType) -> int:
    return int(np.prod(dtype.shape)) if isinstance(dtype, pl.Array) else 1


def unpacked_size(cells: pl.Series) -> int:
    """Return the bytes that cells take with every repeated text written out."""
    cells = unnamed(cells)
    if cells.dtype in (pl.List, pl.Array):
        return unpacked_size(cells.explode())
    if cells.dtype == pl.Struct:
        return sum(map(unpacked_size, cells.struct.unnest()))
    if cells.dtype in (pl.Categorical, pl.Enum):
        return int(cells.cat.len_bytes().cast(pl.Int64).sum()) + 4 * len(cells)
    return int(cells.estimated_size())


def _has_offset_zone(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime) and (dtype.time_zone or "x")[0] in "+-"


@dataclass(frozen=True)
class ParquetFile:
    """A file whose footer has been read, so that any of its rows can be."""

    path: Path
    footer: Footer

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read the footer of the file at `path`."""
        return cls(path.resolve(), read_footer(path))

    @property
    def index_columns(self) -> tuple[str, ...]:
        """The columns with names of their own that were a pandas frame's index."""
        try:
            names = json.loads(self.footer.pandas or "")["index_columns"]
            return tuple(
                name
                for name in names
                if isinstance(name, str) and not name.startswith("__index_level_")
            )
        except (ValueError, LookupError, TypeError, RecursionError):
            return ()

    @property
    def notes(self) -> list[str]:
        """What `scan` leaves out."""
        if not (names := self.footer.long_decimals):
            return []
        return [
            f"Left out {listed(names)}, also of the output: decimals of over 38 digits "
            "cannot be read."
        ]

    def scan(self) -> pl.LazyFrame:
        """Return the rows, with UUIDs as text and moments in a zone that is known."""
        os.environ.setdefault(_ANY_ZONE, "1")
        rows = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        schema = dict(rows.collect_schema())
        # As nanoseconds, these would end in the year 2262.
        wider = {
            name: pl.Datetime("us")
            for name in self.footer.int96
            if schema.get(name) == pl.Datetime("ns", None)
        }
        if wider:
            rows = pl.scan_parquet(
                self.path, glob=False, hive_partitioning=False, schema=schema | wider
            )
        columns = []
        for place, (name, dtype) in enumerate(schema.items()):
            column = pl.nth(place)
            if name in self.footer.uuids and dtype == pl.Binary:
                column = column.bin.encode("hex").str.replace(
                    "(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-"
                )
            elif isinstance(dtype, pl.Datetime) and _has_offset_zone(dtype):
                column = column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
            if name not in self.footer.long_decimals:
                columns.append(column)
        return rows.select(columns)


def read_parquet(path: Path, notes: list[str]) -> Table:
    """Return the table with its own column types."""
    check_bytes(file_size := path.stat().st_size)
    file = ParquetFile.open(path)
    n_rows, scan = file.footer.n_rows, file.scan()
    check_shape(n_rows, sum(map(_width, scan.collect_schema().dtypes())))
    check_values(file.footer.n_values)
    check_bytes(file.footer.n_bytes, file_size)
    # The footer may not tell how long repeated text is once it is written out.
    batches, start, size = [scan.clear().collect()], 0, 0
    step = 1 if file.footer.shares_prefixes else 2**10
    while start < n_rows:
        batches.append(scan.slice(start, step).collect())
        batch_size = max(1, sum(map(unpacked_size, batches[-1])))
        start, size = start + step, size + batch_size
        check_bytes(size, file_size)
        step = max(1, min(32 * step, step * _BATCH_BYTES // batch_size))
    cells = pl.concat(batches)
    return Table(
        cells,
        np.arange(1, len(cells) + 1),
        "parquet",
        (*notes, *file.notes),
        partial=bool(file.notes),
        annotations=tuple(n for n in file.index_columns if n in cells.columns),
    )
