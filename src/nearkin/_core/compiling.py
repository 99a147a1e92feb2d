"""Compile loops. Importing this loads Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like ``njit`` that frees the GIL, and caches if it can."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        # Where neither the package's folder nor home is writable, as in many
        # containers, Numba would make the import itself fail.
        except RuntimeError:
            return njit(nogil=True, **options)(function)

    return decorate
