"""Read a Parquet file."""

from pathlib import Path

import numpy as np
import polars as pl

from nearkin._tables.limits import check_bytes, check_shape
from nearkin._tables.table import Table

#: Rows are unpacked in batches that grow to about this size.
_BATCH_BYTES = 2**27


def _width(dtype: pl.DataType) -> int:
    return int(np.prod(dtype.shape)) if isinstance(dtype, pl.Array) else 1


def read_parquet(path: Path, notes: list[str]) -> Table:
    """Return the table with its own column types."""
    check_bytes(path.stat().st_size)
    scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    n_rows = scan.select(pl.len()).collect().item()
    check_shape(n_rows, sum(map(_width, scan.collect_schema().dtypes())))
    # The metadata does not tell how long text is once unpacked.
    batches, start, step, size = [scan.clear().collect()], 0, 2**10, 0
    while start < n_rows:
        batches.append(scan.slice(start, step).collect())
        batch_size = max(1, int(batches[-1].estimated_size()))
        start, size = start + step, size + batch_size
        check_bytes(size)
        step = max(1, min(32 * step, step * _BATCH_BYTES // batch_size))
    return Table(pl.concat(batches), np.arange(1, n_rows + 1), "parquet", tuple(notes))
