"""Decide where it means something that a cell is empty."""

import numpy as np

from nearkin._core.labels import labeled_mask, tag_cells
from nearkin._core.types import Data, Mask

#: Fewer gaps than this, or fewer filled cells, are accidents and not a pattern.
_LEAST_CELLS = 5
#: Gaps follow the labels if their shares among the labelled and the other rows differ
#: by this much, and by so many standard errors that chance does not explain it.
_SHARE_APART, _STANDARD_ERRORS = 0.5, 4.0
#: Columns of numbers get an indicator if they have this share of gaps, but only so
#: many of them: on the horse colic data, nine indicators cost several points of
#: accuracy with 5 labels a class, and three about none.
_MARKED_SHARE, _MOST_MARKED = 0.2, 3


def is_common(sizes: Data, n_rows: int) -> Data:
    """Return whether values that fill `sizes` rows deserve an indicator.

    Once standardised, a rare value's indicator would outweigh every measurement.
    """
    return sizes >= min(0.01 * n_rows, 50)


def labeled_rows(y: Data, n_rows: int) -> Mask | None:
    """Return which rows have a label, or None if `y` does not tell."""
    if (cells := tag_cells(y, n_rows)) is not None:
        return cells.max(axis=1) >= 0
    if y is None or np.asarray(y, dtype=object).shape != (n_rows,):
        return None
    return labeled_mask(y, strict=True)


def follow_labels(gaps: Mask, labeled: Mask | None) -> bool:
    """Return whether `gaps` mostly tell which rows somebody has labelled.

    An indicator of them would set the labelled rows apart from all those to predict.
    """
    if labeled is None or labeled.all() or not labeled.any():
        return False
    apart = abs(gaps[labeled].mean() - gaps[~labeled].mean())
    variance = gaps.var() * (1 / labeled.sum() + 1 / (~labeled).sum())
    beyond_chance = apart > _STANDARD_ERRORS * np.sqrt(variance)
    return bool(apart == 1 or (apart > _SHARE_APART and beyond_chance))


def are_informative(gaps: Mask, labeled: Mask | None, least_share: float) -> bool:
    """Return whether a column's `gaps` should be learned from."""
    n_gaps, n_filled = int(gaps.sum()), int((~gaps).sum())
    return (
        min(n_gaps, n_filled) >= _LEAST_CELLS
        and n_gaps >= least_share * len(gaps)
        and is_common(n_filled, len(gaps))
        and not follow_labels(gaps, labeled)
    )


def worth_marking(gaps: dict[str, Mask], labeled: Mask | None) -> list[str]:
    """Return the columns of numbers whose `gaps` get an indicator, the emptiest first.

    Columns that have the same gaps share one.
    """
    patterns: dict[bytes, str] = {}
    for name, mask in gaps.items():
        if are_informative(mask, labeled, _MARKED_SHARE):
            patterns.setdefault(np.packbits(mask).tobytes(), name)
    return sorted(patterns.values(), key=lambda n: -gaps[n].sum())[:_MOST_MARKED]
