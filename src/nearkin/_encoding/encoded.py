"""A table as numbers, with where they came from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin._core.types import Array, LabelArray, Mask
from nearkin._encoding.columns.base import Column


@dataclass(frozen=True, eq=False)
class Encoded:
    """What :meth:`TableEncoder.encode` made of some rows.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        Finite numbers, as `transform` returns them.
    gaps : ndarray of shape (n_rows, n_features)
        Which of them were filled in, because their cell was blank or unreadable.
    blank : ndarray of shape (n_rows,)
        Which rows have under a quarter of the usual number of measurements.
    warnings : tuple of str
        What looked wrong in the cells.
    """

    X: Array
    gaps: Mask
    blank: Mask
    warnings: tuple[str, ...]
    #: The fitted encodings, in the order of their blocks in `X`. They are not public.
    columns: tuple[Column, ...]
    #: `X` before its blocks were weighted. It is not public either.
    plain: Array
    #: The rows with a file that could not be read, whatever else they have.
    broken: tuple[int, ...] = ()

    @property
    def unreadable(self) -> Mask:
        """Which rows have no evidence but a picture that could not be read."""
        return self.blank & np.isin(np.arange(len(self.blank)), self.broken)

    @cached_property
    def sources(self) -> LabelArray:
        """The name of the table's column behind each column of `X`."""
        names = [column.name for column in self.columns for _ in column.feature_names]
        return np.array(names, dtype=object)
