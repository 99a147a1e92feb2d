"""Undo the shrinking of a column whose spread is mostly one empty gap."""

import numpy as np

from nearkin._core.types import Array
from nearkin._fewlabel.views import value_steps

#: A gap counts if it is over this share of the column's span, with at least this share
#: of the rows on either side.
_GAP_SHARE, _SIDE_SHARE = 0.5, 0.1
#: Two sides that hardly vary are a yes and a no, so the stretch has a limit.
_MOST_STRETCH = 100


def gap_stretches(Z: Array) -> Array:
    """Return each column's deviation, over that within the two sides of its gap.

    Scaling a column of two distant groups to unit variance makes the differences inside
    each group too small to see. Columns without such a gap get 1.
    """
    ordered, stretches = np.sort(Z.T, axis=1), np.ones(Z.shape[1])
    gaps = np.diff(ordered, axis=1)
    for j in np.flatnonzero(gaps.max(axis=1) > _GAP_SHARE * gaps.sum(axis=1)):
        sides = np.split(ordered[j], [gaps[j].argmax() + 1])
        if min(map(len, sides)) < _SIDE_SHARE * len(Z):
            continue
        if all(
            np.ptp(side) > 0 and not value_steps(side[:, None])[0] for side in sides
        ):
            within = sum(len(side) * side.var() for side in sides) / len(Z)
            stretches[j] = np.sqrt(ordered[j].var() / within)
    return np.minimum(stretches, _MOST_STRETCH)
