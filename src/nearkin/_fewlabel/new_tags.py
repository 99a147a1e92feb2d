"""Learn a tag that is known to few rows, and mostly where it applies."""

import numpy as np

from nearkin._core.types import Array, Index, Mask

#: So many rows are presumed to lack a new tag for each that has it, up to the second
#: number, and none once the third number of rows is known to lack it.
_PRESUMED_EACH, _MOST_PRESUMED, _ENOUGH_LACKING = 6, 200, 15
_GOLDEN_RATIO = (1 + 5**0.5) / 2
#: A presumption is dropped if the tag is likelier there than on this share of its rows.
_LEAST_LIKE = 0.1


def with_presumed(Y: Index) -> Index:
    """Return `Y`, where some unlabelled rows lack a tag that is known to few rows.

    A tag that is added late, or to rows picked out for it, is at first only known
    where it applies, and would be predicted everywhere. Most rows lack any one tag, so
    evenly spread ones are presumed to. They give way as real counterexamples come.
    """
    is_labeled = Y.max(axis=1) >= 0
    if (Y[is_labeled] >= 0).all() and (Y == 0).any(axis=0).all():
        return Y
    Y, spare = Y.copy(), np.flatnonzero(~is_labeled)
    # Any first few of this order are spread evenly, so the tags can share their rows.
    spare = spare[np.argsort(np.arange(len(spare)) * _GOLDEN_RATIO % 1, kind="stable")]
    for cells in Y.T:
        n_has, n_lacks = (cells == 1).sum(), (cells == 0).sum()
        wanted = min(_PRESUMED_EACH * max(n_has, 1), _MOST_PRESUMED, len(spare) // 4)
        fading = max(1 - n_lacks / _ENOUGH_LACKING, 0)
        cells[spare[: int(fading * max(wanted - n_lacks, 0))]] = 0
    return Y


def doubted(presumed: Index, Y: Index, left_out: Array) -> Mask:
    """Return the presumed cells whose rows look as much like the tag as its own do."""
    found = (presumed == 0) & (Y < 0)
    for tag in np.flatnonzero(found.any(axis=0)):
        own, others = left_out[Y[:, tag] == 1, tag], left_out[found[:, tag], tag]
        least = np.quantile(own, _LEAST_LIKE) if len(own) > 2 else np.inf
        found[:, tag] &= left_out[:, tag] > max(least, np.median(others))
    return found
