"""Loops over listed pairs. Importing this loads Numba, so small fits avoid it."""

from nearkin._core.compiling import compiled
from nearkin._core.types import Array, Index


@compiled(fastmath={"reassoc", "contract"})
def fill_squares(Z: Array, left: Index, right: Index, out: Array) -> None:
    """Write ``|Z[left] - Z[right]|^2`` to `out`."""
    for pair in range(len(out)):
        a, b = Z[left[pair]], Z[right[pair]]
        squared = 0.0
        for column in range(len(a)):
            squared += (a[column] - b[column]) ** 2
        out[pair] = squared


@compiled(fastmath={"reassoc", "contract"})
def add_forces(Z: Array, left: Index, right: Index, weights: Array, out: Array) -> None:
    """Add each pair's weighted difference to its left row; take it from its right."""
    for pair in range(len(weights)):
        weight = weights[pair]
        if weight != 0:
            a, b = Z[left[pair]], Z[right[pair]]
            onto_a, onto_b = out[left[pair]], out[right[pair]]
            for column in range(len(a)):
                onto_a[column] += weight * (a[column] - b[column])
            for column in range(len(a)):
                onto_b[column] -= weight * (a[column] - b[column])
