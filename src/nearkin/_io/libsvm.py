"""Read LIBSVM's ``label index:value`` lines.

scikit-learn's reader needs a number for every label, so it cannot leave one out.
"""

import re

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import quoted
from nearkin._io.delimited import split_lines
from nearkin._io.limits import check_bytes, check_shape
from nearkin._io.table import Table

_PAIR = r"[0-9]{1,18}:[-+.0-9][-+.0-9eE]*"
#: What Polars takes for each pair, however short, once the lines are split.
_WORD_BYTES = 16
_LABEL = r"^([^\s:]+)(?:\s|$)"


def is_libsvm(text: str) -> bool:
    """Return whether most of the first lines are a label and ``index:value`` pairs."""
    lines = [line.partition("#")[0] for line in text[: 2**20].splitlines()[:50]]
    starts = [line.split()[:4] for line in lines if line.strip()]
    fits = [
        len(words) > 1 and all(re.fullmatch(rf"{_PAIR}|qid:\d+", w) for w in words[1:])
        for words in starts
        if len(words) > 1 or re.search("[,;|]", words[0])
    ]
    return 2 * sum(fits) > len(fits)


def read_libsvm(text: str, file_size: int, notes: list[str]) -> Table:
    """Return the columns ``label``, ``feature_1``, ``feature_2`` and so on."""
    check_bytes(_WORD_BYTES * (text.count(" ") + text.count("\t")), file_size)
    lines = split_lines(text).str.replace(r"#.*", "").str.replace(r"\bqid:\d+", "")
    lines = lines.str.strip_chars()
    rows = np.flatnonzero((lines != "").to_numpy())
    lines = lines.gather(rows)
    words = lines.str.replace(_LABEL, "").str.extract_all(r"\S+")
    row_of = np.repeat(np.arange(len(rows)), words.list.len().to_numpy().astype(int))
    pairs = words.explode().drop_nulls()
    if not len(pairs):
        raise InputError("The file has no index:value pairs.")
    parts = pairs.str.splitn(":", 2).struct.unnest()
    indices = parts[:, 0].cast(pl.UInt32, strict=False)
    values = parts[:, 1].cast(pl.Float64, strict=False)
    repeated = ~pl.DataFrame({"row": row_of, "index": indices}).is_unique()
    if len(bad := (indices.is_null() | values.is_null() | repeated).arg_true()):
        raise InputError(
            f"Row {rows[row_of[bad[0]]] + 1:,} has {quoted(pairs[bad[0]])}, which is "
            "not an index:value pair, or repeats an index."
        )
    columns = indices.to_numpy().astype(np.intp)
    first, last = min(1, int(columns.min())), int(columns.max())
    check_shape(len(rows), last - first + 2)
    dense = np.zeros((len(rows), last - first + 1), order="F")
    dense[row_of, columns - first] = values.to_numpy()
    names = [f"feature_{i}" for i in range(first, last + 1)]
    cells = pl.DataFrame(dense, schema=names, orient="row")
    cells.insert_column(0, lines.str.extract(_LABEL).alias("label"))
    notes.append("Read as LIBSVM, with the labels in column 'label' (`format`).")
    return Table(cells, rows + 1, "libsvm", tuple(notes))
