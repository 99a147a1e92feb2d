"""The steps of dual averaging. Importing this loads Numba."""

import numpy as np

from nearkin._core.compiling import compiled
from nearkin._core.types import Array, Index

#: Keeps the rate finite for a weight whose gradient has been zero. It is metric-learn's
#: value, so that its `gamma` means the same here.
_LEAST_NORM = 1e-3
#: Zero weights are skipped if at most one in this many is positive.
_SPARSE = 8


@compiled(inline="always")
def _gap(projected: Array, i: int, j: int, k: int, b: int) -> float:
    """Return ``D_ij - D_ik`` along one vector of the basis."""
    near, far = projected[j, b] - projected[i, b], projected[k, b] - projected[i, b]
    return near * near - far * far


@compiled(inline="always")
def _list_positive(weights: Array, out: Index) -> int:
    """Write the places of the positive `weights` to `out`, and return their number."""
    count = np.uint32(0)
    for b in range(len(weights)):
        out[count] = b
        count = np.uint32(count + (weights[b] > 0))
    return int(count)


@compiled(fastmath={"reassoc", "contract"})
def _weighted_gap(projected: Array, i: int, j: int, k: int, weights: Array) -> float:
    """Return ``D_ij - D_ik`` under all the `weights`."""
    total = np.float32(0)
    for b in range(len(weights)):
        total += weights[b] * _gap(projected, i, j, k, b)
    return total  # type: ignore[return-value]


# If sums could be reordered, the short ones would get vector gathers, which are slower.
@compiled(error_model="numpy", fastmath={"contract", "nsz"})
def take_steps(
    projected: Array,
    triplets: Index,
    batches: Index,
    done: int,
    penalties: Array,
    speeds: Array,
    weights: Array,
    sums: Array,
    squares: Array,
) -> Array:
    """Update the weights, and the gradients' sums and squares, once for each batch.

    `projected` holds each row's coordinate along each vector of the basis, `batches`
    holds positions in `triplets`, and `done` counts the earlier steps. `speeds`
    multiply the rates. The numbers are float32. Returns the mean of the weights over
    these steps.
    """
    size, (n_steps, batch_size) = len(weights), batches.shape
    zero, least = np.float32(0), np.float32(_LEAST_NORM)
    share = np.float32(1 / batch_size)
    gradient, total = np.zeros_like(weights), np.zeros_like(weights)
    rates = speeds / (least + np.sqrt(squares))
    # Few weights are above zero, and only a violated triplet can raise another.
    used = np.empty(size, np.uint32)
    n_used = _list_positive(weights, used)
    for step in range(n_steps):
        violated = False
        for member in range(batch_size):
            triplet = batches[step, member]
            i, j, k = triplets[triplet, 0], triplets[triplet, 1], triplets[triplet, 2]
            lead = zero
            if _SPARSE * n_used > size:
                lead = _weighted_gap(projected, i, j, k, weights)
            else:
                for place in range(n_used):
                    u = used[place]
                    lead += weights[u] * _gap(projected, i, j, k, u)
            if lead > -1:
                violated = True
                for b in range(size):
                    gradient[b] += share * _gap(projected, i, j, k, b)
        count = np.float32(done + step + 1)
        if violated:
            for b in range(size):
                sums[b] += gradient[b]
                squares[b] += gradient[b] * gradient[b]
                gradient[b] = zero
            for b in range(size):
                rates[b] = speeds[b] / (least + np.sqrt(squares[b]))
            for b in range(size):
                weights[b] = rates[b] * max(-sums[b] - count * penalties[b], zero)
                total[b] += weights[b]
            n_used = _list_positive(weights, used)
        else:
            for place in range(n_used):
                u = used[place]
                weights[u] = rates[u] * max(-sums[u] - count * penalties[u], zero)
                total[u] += weights[u]
    return total.astype(np.float64) / n_steps


@compiled(fastmath={"reassoc", "contract"})
def mean_hinge(X: Array, mapped: Array, pairs: Index, sides: Index) -> float:
    """Return the mean of ``max(0, 1 + D_near - D_far)``, where `mapped` is ``X M``.

    Each row of `sides` holds the positions of a near and a far pair in `pairs`.
    """
    squared = np.empty(len(pairs))
    for pair in range(len(pairs)):
        i, j, length = pairs[pair, 0], pairs[pair, 1], 0.0
        for c in range(X.shape[1]):
            length += (mapped[i, c] - mapped[j, c]) * (X[i, c] - X[j, c])
        squared[pair] = length
    total = 0.0
    for row in range(len(sides)):
        total += max(1 + squared[sides[row, 0]] - squared[sides[row, 1]], 0.0)
    return total / len(sides)
