"""Read the npy format without trusting its header."""

import math
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from nearkin._core.errors import InputError


def read_array(file: IO[bytes], size: int) -> NDArray[Any]:
    """Return the array in a file of `size` bytes, never unpickling anything."""
    try:
        first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    except (TokenError, SyntaxError, ValueError) as error:
        raise InputError("An array's header is damaged.") from error
    if dtype.hasobject:
        raise InputError(
            "An array holds Python objects, which only pickle can read. Save it as "
            "numbers or strings."
        )
    # NumPy would set aside the memory that the header asks for before reading.
    if math.prod(shape) * max(1, dtype.itemsize) > size - file.tell():
        raise InputError(
            f"An array of shape {shape} is cut short; the file is damaged."
        )
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)
