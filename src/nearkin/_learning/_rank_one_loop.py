"""The steps of dual averaging. Importing this loads Numba."""

import numpy as np

from nearkin._core.compiling import compiled
from nearkin._core.types import Array, Index

#: Keeps the rate finite for a weight whose gradient has been zero. It is metric-learn's
#: value, so that its `gamma` means the same here.
_LEAST_NORM = 1e-3


@compiled(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
def take_steps(
    projected: Array,
    batches: Index,
    done: int,
    penalties: Array,
    damping: float,
    weights: Array,
    sums: Array,
    squares: Array,
) -> Array:
    """Update the weights, and the gradients' sums and squares, once for each batch.

    `projected` holds each row's coordinate along each vector of the basis, and `done`
    counts the earlier steps. Returns the mean of the weights over these steps.
    """
    size = len(weights)
    gaps, gradient, total = np.empty(size), np.zeros(size), np.zeros(size)
    rates = 1 / (damping * (_LEAST_NORM + np.sqrt(squares)))
    for step in range(len(batches)):
        violated = False
        for i, j, k in batches[step]:
            row, near, far = projected[i], projected[j], projected[k]
            excess = 1.0
            for b in range(size):
                gaps[b] = (near[b] - far[b]) * (near[b] + far[b] - 2 * row[b])
                excess += weights[b] * gaps[b]
            if excess > 0:
                violated = True
                for b in range(size):
                    gradient[b] += gaps[b]
        if violated:
            share = 1 / batches.shape[1]
            for b in range(size):
                sums[b] += share * gradient[b]
                squares[b] += (share * gradient[b]) ** 2
                rates[b] = 1 / (damping * (_LEAST_NORM + np.sqrt(squares[b])))
                gradient[b] = 0
        count = done + step + 1
        for b in range(size):
            weights[b] = rates[b] * max(-sums[b] - count * penalties[b], 0.0)
            total[b] += weights[b]
    return total / len(batches)
