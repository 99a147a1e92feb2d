"""Turn what someone searches with into numbers: a table, a sentence or a picture."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.tasks import TaskProgress
from nearkin._core.types import Array, Data
from nearkin._core.wording import quoted
from nearkin._embedding.pictures import SUFFIXES as PICTURE_SUFFIXES
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.encoder import TableEncoder
from nearkin._io.formats import FORMATS
from nearkin._io.table import Table
from nearkin._io.write import SUFFIXES as TABLE_SUFFIXES
from nearkin._labelling.dataset import as_table
from nearkin._labelling.saved import encode_other

_FILE_ENDINGS = (*PICTURE_SUFFIXES, *TABLE_SUFFIXES, *(f".{f}" for f in FORMATS), ".gz")
_NOUNS = {"text": "free text", "image": "pictures"}


def query_kind(query: Data) -> str:
    """Return "image" for a picture's path, "text" for a sentence, or else "table"."""
    if not isinstance(query, str | os.PathLike):
        return "table"
    name = str(query).lower()
    if os.path.exists(query):
        return "image" if name.endswith(PICTURE_SUFFIXES) else "table"
    if not isinstance(query, str) or name.endswith(_FILE_ENDINGS):
        raise InputError(
            f"`query` names the file {quoted(query)}, which does not exist."
        )
    return "text"


def _single_query(
    query: str | os.PathLike[str],
    encoder: TableEncoder,
    encoded: Encoded,
    progress: TaskProgress,
) -> Array:
    """Return the row that has this sentence or picture, and is otherwise average."""
    kind, names = query_kind(query), [column.name for column in encoded.columns]
    asked = [name for name in names if encoder.kinds_[name] == kind]
    if not asked:
        what = (
            "a picture" if kind == "image" else "no file, so it is read as a sentence"
        )
        raise InputError(
            f"`query` is {what}, but the table has no column of {_NOUNS[kind]}."
        )
    cells = {name: [str(query) if name in asked else None] for name in names}
    frame = pl.DataFrame(cells, schema=dict.fromkeys(names, pl.String))
    row, own = encoder.encode(frame, progress=progress), np.isin(encoded.sources, asked)
    if row.gaps[0, own].all():
        raise InputError(
            f"The picture {Path(query).name} cannot be read."
            if kind == "image"
            else "No text in the table has a word like those of `query`."
        )
    return np.where(own, row.X, encoded.X.mean(axis=0))


def encode_query(
    query: Data, encoder: TableEncoder, encoded: Encoded, progress: TaskProgress
) -> tuple[Table, Array, list[str], list[str]]:
    """Return a query as a table and as numbers, with notes and warnings."""
    if query_kind(query) != "table":
        table = as_table(pl.DataFrame({"query": [str(query)]}))
        return table, _single_query(query, encoder, encoded, progress), [], []
    rows, notes = encode_other(encoder, table := as_table(query), progress)
    return table, rows.X, notes, list(rows.warnings)
