"""The graphical lasso, for a matrix that need not be positive definite.

scikit-learn's solver starts from the matrix itself, so it fails on an indefinite one
whether or not there is a minimum. This one finds the minimum or shows there is none.
"""

import numpy as np
from scipy import linalg

from nearkin._core.linalg import symmetrize
from nearkin._core.progress import Callback, Progress, StopReason
from nearkin._core.types import Array
from nearkin._learning.logdet import newton_step
from nearkin._learning.solvers import SolverResult

#: The duality gap, for each column, at which the solver stops.
_GAP = 1e-9
_MAX_STEPS, _MAX_HALVINGS = 500, 30
#: A matrix with a unit diagonal counts as definite above this eigenvalue.
_DEFINITE = 1e-10


def _log_det(matrix: Array) -> float:
    """Return minus infinity unless the matrix is positive definite."""
    try:
        return 2 * float(np.log(np.diag(np.linalg.cholesky(matrix))).sum())
    except np.linalg.LinAlgError:
        return -np.inf


def _lowest(matrix: Array) -> float:
    return float(np.linalg.eigvalsh(matrix)[0])


def _ascend(base: Array, offset: Array, box: Array, inverse: Array) -> Array | None:
    """Return an offset in the box that raises ``log det(base + offset)``, or None."""
    current = base + offset
    # An entry that pushes at a wall, or is about to, goes straight to it.
    reach = inverse / np.outer(np.diag(inverse), np.diag(inverse))
    walls = box * np.sign(inverse)
    free = np.abs(walls - offset) > np.minimum(np.abs(reach), 1e-3 * box)
    step = newton_step(
        lambda move: free * (inverse @ move @ inverse),
        lambda rest: free * (current @ rest @ current),
        free * inverse,
    )
    step, before = np.where(free, symmetrize(step), walls - offset), _log_det(current)
    for halvings in range(_MAX_HALVINGS):
        trial = np.clip(offset + step / 2**halvings, -box, box)
        if _log_det(base + trial) > before:
            return trial
    return None


def sparse_precision(
    matrix: Array, penalty: float, callback: Callback | None = None
) -> SolverResult | None:
    """Minimise ``tr(matrix M) - log det M + penalty * sum |M_ij|``, over ``i != j``.

    The dual problem maximises ``log det(matrix + offset)`` over offsets with a zero
    diagonal and no entry beyond `penalty`, and ``M`` is that sum's inverse. It is
    solved by projected Newton steps. Until the sum is definite, a shrinking multiple
    of the identity is added to it.

    Returns
    -------
    SolverResult or None
        Its point is a factor ``L`` of ``M = L'L``. None if there is no minimum.
    """
    if np.diag(matrix).min() <= 0:
        return None
    scales, identity = np.sqrt(np.diag(matrix)), np.eye(len(matrix))
    units = np.outer(scales, scales)
    matrix, box = matrix / units, penalty * (1 - identity) / units
    # Two ways toward the identity. The second keeps a definite matrix definite.
    share = (box / np.maximum(np.abs(matrix), _DEFINITE))[identity == 0].min(initial=1)
    starts = -np.clip(matrix, -box, box), -share * (1 - identity) * matrix
    offset = max(starts, key=lambda start: _lowest(matrix + start))
    lowest = _lowest(matrix + offset)
    shift = 0.0 if lowest > _DEFINITE else 0.1 - lowest
    history: list[float] = []
    reason = None
    while reason is None:
        base = matrix + shift * identity
        root = np.linalg.cholesky(base + offset)
        factor = linalg.solve_triangular(root, identity, lower=True)
        inverse = factor.T @ factor
        cost = np.vdot(box, np.abs(inverse))
        linear, gap = np.vdot(matrix, inverse) + cost, cost - np.vdot(offset, inverse)
        if linear <= 0:  # The objective falls without end along multiples of this.
            return None
        history.append(linear + 2 * np.log(np.diag(root) * scales).sum())
        if shift == 0 and gap <= _GAP * len(matrix):
            reason = StopReason.CONVERGED
        elif len(history) > _MAX_STEPS:
            reason = StopReason.MAX_ITER
        elif callback and callback(Progress(len(history), _MAX_STEPS, history[-1])):
            reason = StopReason.CALLBACK
        elif shift > 0 and gap <= 1:
            if (lowest := _lowest(base + offset)) < _DEFINITE:
                return None
            shift = max(0.0, shift - lowest / 2)
        elif (better := _ascend(base, offset, box, inverse)) is None:
            reason = StopReason.NO_DESCENT
        else:
            offset = better
    return None if shift else SolverResult(factor / scales, np.array(history), reason)
