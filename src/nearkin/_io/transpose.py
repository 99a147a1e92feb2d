"""Turn a table with a column for each sample into one with a row for each."""

from dataclasses import replace

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._io.cells import as_text
from nearkin._io.formats import WORKBOOKS
from nearkin._io.limits import check_shape
from nearkin._io.names import numbered, unique_names
from nearkin._io.table import Origin, Table

_SAMPLES = "sample"


def _turned(columns: list[pl.Series], names: list[str]) -> pl.DataFrame:
    if not columns:
        raise InputError("The table has one column, so `transpose` leaves no rows.")
    check_shape(len(columns), len(names))
    if not all(column.dtype.is_numeric() for column in columns):
        columns = [as_text(column) for column in columns]
    grid = pl.DataFrame(dict(zip(numbered(len(columns)), columns, strict=True)))
    return grid.transpose(column_names=names)


def transposed(table: Table) -> Table:
    """Return the table whose rows are the columns of `table`, numbered as those.

    Text and workbooks come with their top row among the cells, so that it is turned as
    it was typed. In other formats the names of the columns name the samples.
    """
    columns = table.cells.get_columns()
    is_grid = table.format in ("csv", *WORKBOOKS)
    first = as_text(columns[0])
    has_names = first.cast(pl.Float64, strict=False).count() < len(first)
    if has_names and (is_grid or not columns[0].dtype.is_numeric()):
        names, columns = first.fill_null("").to_list(), columns[1:]
    else:
        names = numbered(len(first))
    # A corner such as "#OTU ID" heads the names below it, and not the samples.
    if is_grid and names[0].strip()[:1] in ("", "#"):
        names[0] = _SAMPLES
    names = unique_names(names if is_grid else [_SAMPLES, *names])
    cells = _turned(columns, names if is_grid else names[1:])
    if not is_grid and table.cells.columns != numbered(table.cells.width):
        cells.insert_column(0, pl.Series(names[0], [c.name for c in columns]))

    samples = as_text(cells[:, 0])
    are_names = samples.is_unique().all() and (
        names[0] == _SAMPLES or not samples.cast(pl.Float64, strict=False).count()
    )
    named = are_names and cells.columns[0] == names[0]
    first_number = table.cells.width - len(columns) + 1
    return replace(
        table,
        cells=cells,
        row_numbers=np.arange(first_number, first_number + len(columns)),
        notes=(*table.notes, "Read each column as a row, numbered as that column."),
        annotations=(names[0],) if named else (),
        origin=Origin(mark=table.origin.mark),
    )
