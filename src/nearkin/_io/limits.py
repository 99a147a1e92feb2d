"""The largest table that is read into memory."""

from nearkin._core.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000
MAX_BYTES = 2**30
#: Tables seldom pack to under a hundredth of their size. So that a small file cannot
#: take gigabytes, it may grow by that factor, or else to this size.
MAX_GROWTH, SMALL_FILE_BYTES = 100, 2**27
#: A line of text, and so any one cell in it.
MAX_LINE_BYTES = 2**24

_SPLIT = "Split it: fit a model on one part, then predict the others."
_NARROW = "Keep fewer columns, or transpose it if it has a column for each sample."


def check_shape(n_rows: int, n_columns: int) -> None:
    """Raise if a table of this shape is beyond the limits."""
    for size, limit, unit, advice in (
        (n_rows, MAX_ROWS, "rows", _SPLIT),
        (n_columns, MAX_COLUMNS, "columns", _NARROW),
        (n_rows * n_columns, MAX_CELLS, "cells (rows times columns)", _SPLIT),
    ):
        if size > limit:
            # Readers stop counting once they are past the limit.
            raise InputError(
                f"The table has at least {size:,} {unit}, and the limit is {limit:,}. "
                f"{advice}"
            )


def check_values(n_values: int) -> None:
    """Raise if cells that hold lists have too many values in all."""
    if n_values > MAX_CELLS:
        raise InputError(
            f"The table's cells hold {n_values:,} values, and the limit is "
            f"{MAX_CELLS:,}. {_SPLIT}"
        )


def most_bytes(file_size: int) -> int:
    """Return how many bytes a file of this size may unpack to."""
    return min(MAX_BYTES, max(SMALL_FILE_BYTES, MAX_GROWTH * file_size))


def check_bytes(n_bytes: int, file_size: int = MAX_BYTES) -> None:
    """Raise if a file of `file_size` bytes may not unpack to `n_bytes`."""
    if n_bytes > (limit := most_bytes(file_size)):
        advice = (
            _SPLIT
            if limit == MAX_BYTES
            else "That is the limit for a file so small; if the table is sound, save "
            "it as plain CSV."
        )
        raise InputError(
            f"Unpacked, the file is larger than the limit of {limit:,} bytes. {advice}"
        )
