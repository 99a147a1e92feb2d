"""Give cells back in the form that they came in."""

import json
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin._core.types import Index
from nearkin._io.cells import unnamed
from nearkin._io.table import Origin, Table


@dataclass(frozen=True, eq=False)
class Restorer:
    """Finds the cells of a frame that are still those of the table it was made from."""

    origin: Origin
    #: The position in that table of each row of the frame.
    rows: Index

    @classmethod
    def of(
        cls, frame: pl.DataFrame, source: Table | None, rows: Index | None
    ) -> "Restorer":
        """Line up `frame` with `source`; None for `rows` means all, in their order."""
        origin = source.origin if source else Origin()
        rows = np.arange(len(frame)) if rows is None else np.asarray(rows)
        if len(rows) != len(frame) or (len(rows) and rows.max() >= len(origin.cells)):
            origin = Origin(mark=origin.mark)
        return cls(origin, rows)

    @property
    def has_types(self) -> bool:
        """Whether the source has types and metadata of its own, for `arrow`."""
        return self.origin.schema is not None or self.origin.pandas is not None

    def _read(self, column: pl.Series) -> pl.Series | None:
        found = self.origin.cells.get_column(column.name, default=None)
        is_alike = found is not None and found.dtype == column.dtype != pl.Object
        return unnamed(found).gather(self.rows) if is_alike else None

    def is_unchanged(self, column: pl.Series) -> bool:
        """Return whether `column` holds what the source's column of that name does."""
        read = self._read(column)
        return read is not None and read.equals(unnamed(column))

    def _zoned(self, column: pl.Series) -> list[Any] | None:
        """Return moments in their own zone, which Polars may have had to make UTC."""
        origin = self.origin
        if not (getattr(column.dtype, "time_zone", None) and self.is_unchanged(column)):
            return None
        if column.name in origin.values:
            return origin.values[column.name].take(self.rows).to_pylist()
        place = origin.cells.columns.index(column.name)
        if origin.pandas is None or place >= origin.pandas.shape[1]:
            return None
        moments = origin.pandas.iloc[self.rows, place]
        return moments.astype(object).where(moments.notna(), None).tolist()

    def with_zones(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return `frame` with such moments as text, for formats that know no zones."""
        columns = []
        for column in frame:
            if (moments := self._zoned(column)) is not None:
                texts = [moment and str(moment) for moment in moments]
                column = pl.Series(column.name, texts, pl.String)
            columns.append(column)
        return pl.DataFrame(columns)

    def values(self, column: pl.Series, usual: list[Any]) -> list[Any]:
        """Return a column's `usual` values, but each mixed cell in its own type."""
        own, read = self.origin.values.get(column.name), self._read(column)
        if not isinstance(own, list) or read is None:
            return usual
        cells = zip(self.rows, read.eq_missing(unnamed(column)), usual, strict=True)
        return [own[row] if is_same else value for row, is_same, value in cells]

    def arrow(self, frame: pl.DataFrame) -> Any:
        """Return a PyArrow table with the types and the metadata of the source."""
        import pyarrow as pa

        if self.origin.pandas is not None:
            # Arrow has no columns of mixed types, and warns of names that are no text.
            with suppress(pa.ArrowException), warnings.catch_warnings(action="ignore"):
                return pa.Table.from_pandas(self.pandas(frame))
        table, schema = frame.to_arrow(), self.origin.schema
        if schema is None:
            return table
        unchanged = {column.name for column in frame if self.is_unchanged(column)}
        for place, name in enumerate(frame.columns):
            if name in self.origin.values and name in unchanged:
                stored = self.origin.values[name].take(self.rows)
                field = schema.field(name).with_type(stored.type)
                table = table.set_column(place, field, stored)
            elif name in unchanged:
                with suppress(pa.ArrowException):  # It stays as Polars holds it.
                    stored = table[place].cast(schema.field(name).type)
                    table = table.set_column(place, schema.field(name), stored)
        # Metadata that describes absent columns would mislead its readers.
        if not set(self.origin.cells.columns) <= set(frame.columns):
            return table
        metadata = dict(schema.metadata or {})
        with suppress(ValueError, LookupError, TypeError):
            pandas = json.loads(metadata.pop(b"pandas"))
            pandas["columns"] = [
                entry for entry in pandas["columns"] if entry["field_name"] in unchanged
            ]
            metadata[b"pandas"] = json.dumps(pandas)
        return table.replace_schema_metadata(metadata)

    def pandas(self, frame: pl.DataFrame) -> Any:
        """Return a pandas frame with the index, names and types of the source."""
        import pandas as pd

        given, names = self.origin.pandas, self.origin.cells.columns
        if given is None:
            return self.arrow(frame).to_pandas(integer_object_nulls=True)
        given = given.iloc[self.rows]
        places = {name: place for place, name in enumerate(names)}
        columns, labels = [], []
        for column in frame:
            place = places.get(column.name)
            if place is None or place < given.shape[1]:
                labels.append(column.name if place is None else given.columns[place])
                if self.is_unchanged(column):
                    columns.append(given.iloc[:, place].array)
                else:
                    has_gaps = column.dtype.is_integer() and column.has_nulls()
                    converted = column.to_pandas(use_pyarrow_extension_array=has_gaps)
                    columns.append(converted.array)
        result = pd.DataFrame(dict(enumerate(columns)), given.index)
        return result.set_axis(pd.Index(labels, name=given.columns.name), axis=1)


def to_pandas(
    frame: pl.DataFrame, source: Table | None = None, rows: Index | None = None
) -> Any:
    """Return `frame` as pandas, with the index and types that `source` came with.

    `rows` is the position in `source` of each row of `frame`; None means all of them.
    """
    return Restorer.of(frame, source, rows).pandas(frame)
