"""Deal labelled rows into stratified folds."""

import numpy as np

from nearkin._core.types import Index


def n_testable(codes: Index) -> int:
    """Return how many labels can be held out: all but the only one of a class."""
    sizes = np.bincount(codes[codes >= 0])
    return int(sizes[sizes > 1].sum())


def deal_folds(codes: Index, order: Index, n_folds: int) -> Index:
    """Return each row's fold, or -1 for a row that is never held out.

    `order` lists the labelled rows class by class, and they are dealt in turn like
    cards. The only row of a class is skipped, so each fold leaves every class a label.
    """
    dealt = order[np.bincount(codes[order])[codes[order]] > 1]
    folds = np.full(len(codes), -1)
    folds[dealt] = np.arange(len(dealt)) % n_folds
    return folds
