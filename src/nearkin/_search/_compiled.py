"""The selection loop. Importing this loads Numba, so small searches avoid it."""

from nearkin._core.compiling import compiled
from nearkin._core.types import Array, Index

_RUN = 64


@compiled(error_model="numpy")
def merge_smallest(tile: Array, offset: int, values: Array, columns: Index) -> None:
    """Merge each row of `tile` into that row's sorted smallest `values`."""
    last = values.shape[1] - 1
    for i in range(tile.shape[0]):
        best, where = values[i], columns[i]
        for start in range(0, tile.shape[1], _RUN):
            run = tile[i, start : start + _RUN]
            limit = best[last]
            # Nearly all runs hold no winner, and this test is vectorised.
            found = False
            for j in range(len(run)):
                found |= run[j] < limit
            if not found:
                continue
            for j in range(len(run)):
                value = run[j]
                if value < best[last]:
                    slot = last
                    while slot > 0 and best[slot - 1] > value:
                        best[slot], where[slot] = best[slot - 1], where[slot - 1]
                        slot -= 1
                    best[slot], where[slot] = value, offset + start + j
