"""Read a Parquet file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from nearkin._core.errors import InputError
from nearkin._core.wording import first_line, listed
from nearkin._io.cells import unnamed
from nearkin._io.limits import check_bytes, check_shape, check_values
from nearkin._io.table import Origin, Table

#: Pages are checked in batches of so many rows.
_BATCH_ROWS = 2**14
#: Text that is stored as a change to the one before grows when it is read, in the worst
#: case by the number of rows in a batch.
_PREFIX_BATCH_ROWS = 32
#: Without this, Polars panics on a time zone that it does not know, such as +05:30.
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
#: Polars holds a decimal in 128 bits.
_MOST_DIGITS = 38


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


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):  # The file is absent or forbidden.
            raise
        raise InputError(
            "The file is damaged or incomplete, or is not standard Parquet "
            f"({first_line(error)})."
        ) from None


@dataclass(frozen=True)
class Footer:
    """The size of a file's content, and the columns that need care."""

    n_rows: int
    #: Every item of every list counts.
    n_values: int
    #: The least that the cells take; repeated text may count only once.
    n_bytes: int
    #: Whether some text is stored as a change to the one before, and grows when read.
    shares_prefixes: bool
    #: The paths of the columns that can be read without repeating their text.
    dictionaries: tuple[str, ...]
    int96: tuple[str, ...]
    uuids: tuple[str, ...]
    long_decimals: tuple[str, ...]
    #: What pandas recorded of the frame, as JSON.
    pandas: bytes | None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the footer of the file at `path`."""
        found = pq.read_metadata(path)
        groups = [found.row_group(i) for i in range(found.num_row_groups)]
        chunks = [g.column(i) for g in groups for i in range(g.num_columns)]
        leaves = [found.schema.column(i) for i in range(found.num_columns)]
        n_rows = max(found.num_rows, sum(group.num_rows for group in groups))
        chunk_bytes = (
            max(c.total_uncompressed_size, 8 * c.num_values * ("." in c.path_in_schema))
            for c in chunks
        )
        fixed_bytes = n_rows * sum(max(leaf.length, 0) for leaf in leaves)
        long = [leaf.path for leaf in leaves if leaf.precision > _MOST_DIGITS]
        deltas = {c.path_in_schema for c in chunks if "BYTE_ARRAY" in str(c.encodings)}
        return cls(
            n_rows=n_rows,
            n_values=sum(chunk.num_values for chunk in chunks),
            n_bytes=max(fixed_bytes, sum(chunk_bytes)),
            shares_prefixes=any("DELTA_BYTE_ARRAY" in c.encodings for c in chunks),
            dictionaries=tuple(
                leaf.path
                for leaf in leaves
                if leaf.physical_type == "BYTE_ARRAY" and leaf.path not in deltas
            ),
            int96=tuple(c.path for c in leaves if c.physical_type == "INT96"),
            uuids=tuple(c.path for c in leaves if c.logical_type.type == "UUID"),
            long_decimals=tuple(
                name
                for name in found.schema.to_arrow_schema().names
                if any(f"{leaf}.".startswith(f"{name}.") for leaf in long)
            ),
            pandas=(found.metadata or {}).get(b"pandas"),
        )


@dataclass(frozen=True)
class ParquetFile:
    """A file whose footer has been read, so that any of its rows can be."""

    path: Path
    footer: Footer

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read the footer of the file at `path`."""
        with _refusing_damage():
            return cls(path.resolve(), Footer.read(path))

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


def _batch_bytes(values: Any) -> int:
    """Do as `unpacked_size`, for a PyArrow array."""
    import pyarrow.compute as pc

    kind = values.type
    if isinstance(values, pa.ExtensionArray):
        return _batch_bytes(values.storage)
    if pa.types.is_struct(kind):
        return sum(map(_batch_bytes, values.flatten()))
    if pa.types.is_nested(kind):
        return _batch_bytes(values.values)
    if pa.types.is_dictionary(kind):
        lengths = pc.binary_length(values.dictionary).take(values.indices)
        return pc.sum(lengths, min_count=0).as_py() + 4 * len(values)
    return values.nbytes


def _check_pages(file: ParquetFile, file_size: int) -> None:
    """Read each page with PyArrow, which raises where Polars would end the process."""
    step = _PREFIX_BATCH_ROWS if file.footer.shares_prefixes else _BATCH_ROWS
    size = n_rows = 0
    with pq.ParquetFile(
        file.path,
        read_dictionary=file.footer.dictionaries,
        page_checksum_verification=True,
    ) as pages:
        for batch in pages.iter_batches(step):
            batch.validate(full=True)
            size += sum(map(_batch_bytes, batch.columns))
            n_rows += batch.num_rows
            check_bytes(size, file_size)
    if n_rows != file.footer.n_rows:
        raise InputError("The file is damaged: some of its rows are missing.")


def _origin(path: Path, cells: pl.DataFrame) -> Origin:
    """Keep the columns of which Polars holds less, such as ordered categories."""
    schema = pq.read_schema(path)
    special = [
        field.name
        for field in schema
        if field.name in cells.columns
        and (
            pa.types.is_dictionary(field.type)
            or pa.types.is_map(field.type)
            or isinstance(field.type, pa.BaseExtensionType)
            or (getattr(field.type, "tz", None) or "x")[0] in "+-"
        )
    ]
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        stored = file.read(special)
    values = dict(zip(stored.column_names, stored.columns, strict=True))
    return Origin(cells, values, schema=schema)


def read_parquet(path: Path, notes: list[str]) -> Table:
    """Return the table with its own column types."""
    check_bytes(file_size := path.stat().st_size)
    file = ParquetFile.open(path)
    scan = file.scan()
    check_shape(file.footer.n_rows, sum(map(_width, scan.collect_schema().dtypes())))
    check_values(file.footer.n_values)
    check_bytes(file.footer.n_bytes, file_size)
    with _refusing_damage():
        _check_pages(file, file_size)
        cells = scan.collect()
        origin = _origin(path, cells)
    return Table(
        cells,
        np.arange(1, len(cells) + 1),
        "parquet",
        (*notes, *file.notes),
        partial=bool(file.notes),
        annotations=tuple(n for n in file.index_columns if n in cells.columns),
        origin=origin,
    )
