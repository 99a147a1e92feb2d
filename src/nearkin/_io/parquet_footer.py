"""Read what a Parquet file says of itself, and Polars does not pass on.

The footer is a Thrift structure in the compact protocol. Its fields are known by the
numbers that the format's ``parquet.thrift`` gives them.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearkin._core.errors import InputError

_INT96, _FIXED_LENGTH = 3, 7
_UUID = 14
_DELTA_BYTE_ARRAY = 7
#: Polars holds a decimal in 128 bits.
_MOST_DIGITS = 38


class _Thrift:
    """Reads structures as dictionaries from field numbers to values."""

    def __init__(self, data: bytes) -> None:
        self.read = io.BytesIO(data).read

    def unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self.read(1)[0]) & 127) << shift
            if byte < 128:
                break
        return value

    def signed(self) -> int:
        value = self.unsigned()
        return (value >> 1) ^ -(value & 1)

    def value(self, kind: int) -> Any:
        match kind:
            case 1 | 2 | 3:  # A boolean in a list, or a byte.
                return self.read(1)[0]
            case 4 | 5 | 6:
                return self.signed()
            case 7:  # A double, which no field of interest is.
                return self.read(8)[7]
            case 8:
                return self.read(self.unsigned())
            case 9 | 10:
                size, item = divmod(self.read(1)[0], 16)
                size = self.unsigned() if size == 15 else size
                return [self.value(item) for _ in range(size)]
            case 12:
                return self.structure()
        raise LookupError(kind)

    def structure(self) -> dict[int, Any]:
        fields, number = {}, 0
        while byte := self.read(1)[0]:
            step, kind = divmod(byte, 16)
            number = number + step if step else self.signed()
            fields[number] = kind == 1 if kind in (1, 2) else self.value(kind)
        return fields


@dataclass(frozen=True)
class Footer:
    """The size of a file's content, and the columns that need care."""

    n_rows: int
    #: Every item of every list counts.
    n_values: int
    #: The least that the cells take. Older writers do not count repeated text in full.
    n_bytes: int
    #: Whether some text is stored as a change to the one before, and grows when read.
    shares_prefixes: bool
    int96: tuple[str, ...]
    uuids: tuple[str, ...]
    long_decimals: tuple[str, ...]
    #: What pandas recorded of the frame, as JSON.
    pandas: bytes | None


def _columns(elements: Iterator[Any], n_columns: int) -> Iterator[tuple[str, Any]]:
    """Yield each column's name with each node of its type, from a flattened tree."""
    for _ in range(n_columns):
        name, n_left = None, 1
        while n_left > 0:
            element = next(elements)
            name = element[4].decode() if name is None else name
            n_left += element.get(5, 0) - 1
            yield name, element


def _least_bytes(chunk: dict[int, Any]) -> int:
    """Return the size of a column's chunk: decompressed, as text, or as list items."""
    is_nested = len(chunk[3]) > 1
    return max(chunk[6], chunk.get(16, {}).get(1, 0), 8 * chunk[5] * is_nested)


def _is_consistent(fields: dict[int, Any], file_size: int) -> bool:
    """Return whether the counts and offsets, which Polars trusts, can be true."""
    for group in fields[4]:
        for chunk in (column[3] for column in group[1]):
            start = chunk.get(11) or chunk[9]
            inside = (
                min(start, chunk[6], chunk[7]) >= 0 and start + chunk[7] <= file_size
            )
            if not (inside and 0 <= group[3] <= chunk[5]):
                return False
    return fields[3] >= 0


def _footer(fields: dict[int, Any], file_size: int) -> Footer:
    if not _is_consistent(fields, file_size):
        raise ValueError("The counts or offsets are impossible.")
    root, *elements = fields[2]
    nodes = list(_columns(iter(elements), root.get(5, 0)))
    plain = [(name, node) for name, node in nodes if node[4].decode() == name]
    chunks = [column[3] for group in fields[4] for column in group[1]]
    n_rows = max(fields[3], sum(group[3] for group in fields[4]))
    fixed = sum(node[2] for _, node in nodes if node.get(1) == _FIXED_LENGTH)
    return Footer(
        n_rows=n_rows,
        n_values=sum(chunk[5] for chunk in chunks),
        n_bytes=max(fixed * n_rows, sum(map(_least_bytes, chunks))),
        shares_prefixes=any(_DELTA_BYTE_ARRAY in chunk[2] for chunk in chunks),
        int96=tuple(name for name, node in plain if node.get(1) == _INT96),
        uuids=tuple(name for name, node in plain if _UUID in node.get(10, ())),
        long_decimals=tuple(n for n, node in nodes if node.get(8, 0) > _MOST_DIGITS),
        pandas={pair[1]: pair.get(2) for pair in fields.get(5, ())}.get(b"pandas"),
    )


def read_footer(path: Path) -> Footer:
    """Return the footer of the Parquet file at `path`."""
    with path.open("rb") as file:
        end = file.seek(max(0, path.stat().st_size - 8))
        length = int.from_bytes(file.read(4), "little")
        is_whole = file.read() == b"PAR1" and length < end
        file.seek(max(0, end - length))
        data = file.read(length) if is_whole else b""
    try:
        return _footer(_Thrift(data).structure(), end)
    except (
        *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
        RuntimeError,  # The tree of types ends early, or is nested without end.
    ):
        raise InputError(
            "The file is damaged or incomplete, or is not Parquet: its footer cannot "
            "be read."
        ) from None
