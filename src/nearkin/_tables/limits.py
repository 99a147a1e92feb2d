"""The largest table that is read into memory."""

from nearkin._core.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000
MAX_BYTES = 2**30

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


def check_bytes(n_bytes: int) -> None:
    """Raise if this many unpacked bytes are beyond the limit."""
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"Unpacked, the file is larger than the limit of {MAX_BYTES:,} bytes. "
            f"{_SPLIT}"
        )
