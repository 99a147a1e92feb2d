"""The labelled rows of a fit: weighted, merged and put in a canonical order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight

from nearkin._core.errors import InputError
from nearkin._core.labels import keyed_by_class
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._geometry.kernels import Kernel
from nearkin._geometry.space import Space, column_deviations
from nearkin._learning.svm.cache import KernelCache


def row_weights(
    classes: LabelArray, codes: Index, sample_weight: Data, class_weight: Any
) -> Array:
    """Return sample weights times class weights, and 0 for unlabelled rows."""
    weights = np.ones(len(codes))
    if sample_weight is not None:
        weights = check_array(
            np.full(len(codes), sample_weight)
            if np.isscalar(sample_weight)
            else sample_weight,
            ensure_2d=False,
            dtype=np.float64,
            copy=True,
            input_name="sample_weight",
        )
        if weights.shape != codes.shape:
            raise InputError(
                f"sample_weight has shape {weights.shape}, but there are "
                f"{len(codes)} rows."
            )
        if weights.min() < 0:
            raise InputError(f"sample_weight is negative at row {weights.argmin()}.")
    weights[codes < 0] = 0
    used = weights > 0
    if isinstance(class_weight, dict):
        class_weight = keyed_by_class(class_weight, classes)
    if class_weight is not None and used.any():
        present, inverse = np.unique(codes[used], return_inverse=True)
        factors = compute_class_weight(
            class_weight,
            classes=classes[present],
            y=classes[codes[used]],
            sample_weight=weights[used],
        )
        if not (np.isfinite(factors).all() and factors.min() >= 0):
            raise InputError(
                f"class_weight must be finite and not negative, got {class_weight!r}."
            )
        weights[used] *= factors[inverse]
    if len(np.unique(codes[weights > 0])) < 2:
        raise InputError(
            "The weights are zero for all labelled rows, or for all but one class. "
            "Give positive weight to rows of at least two classes."
        )
    return weights


def moments(X: Array, weights: Array) -> tuple[Array, Array]:
    """Return each column's weighted mean and deviation, which is 0 if constant."""
    shares = weights / weights.sum()
    center = X[0] + shares @ (X - X[0])
    # Dividing by a rough scale first keeps squares of extreme units in range.
    rough = column_deviations(X, center)
    scaled = (X - center) / np.where(rough > 0, rough, 1)
    return center, rough * np.sqrt(shares @ scaled**2)


def standard_space(X: Array, weights: Array) -> Space:
    """Return the map to weighted mean 0 and variance 1, column by column."""
    center, scale = moments(X, weights)
    return Space(center, np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0))


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows with positive weight, grouped where both values and label are the same.

    Groups and classes are numbered by the rows' values. The solver then sees the very
    same problem when rows are shuffled, classes renamed or repeats given as weights,
    and a row that is held out leaves no copy of itself behind.

    Parameters
    ----------
    rows, group_of : ndarray of shape (n_used,)
        Positions of the rows with positive weight, and the group of each.
    first, codes, weights : ndarray of shape (n_groups,)
        Each group's first row, its class in the new numbering, and its total weight.
    class_order : ndarray of shape (n_classes,)
        The original code of each class in the new numbering.
    """

    rows: Index
    group_of: Index
    first: Index
    codes: Index
    weights: Array
    class_order: Index

    @classmethod
    def of(cls, X: Array | None, codes: Index, weights: Array) -> "Groups":
        """Group the rows of `X`; with None, every row is distinct."""
        rows = np.flatnonzero(weights)
        ranks = np.arange(len(rows))
        if X is not None:
            ranks = np.unique(X[rows], axis=0, return_inverse=True)[1].ravel()
        in_order = codes[rows][np.argsort(ranks, kind="stable")]
        class_order = in_order[np.sort(np.unique(in_order, return_index=True)[1])]
        renumber = np.zeros(codes.max() + 1, dtype=np.intp)
        renumber[class_order] = np.arange(len(class_order))
        keys = ranks * len(class_order) + renumber[codes[rows]]
        _, first, group_of = np.unique(keys, return_index=True, return_inverse=True)
        return cls(
            rows,
            group_of,
            rows[first],
            renumber[codes[rows[first]]],
            np.bincount(group_of, weights[rows]).astype(np.float64),
            class_order,
        )


@dataclass(frozen=True, eq=False)
class Inputs:
    """Training rows as the two arguments of a kernel.

    Both are the rows' coordinates, unless the kernel is precomputed: then `left` holds
    kernel values and `right` the rows' positions.
    """

    left: Array
    right: Data

    def __getitem__(self, rows: Index) -> "Inputs":
        return Inputs(self.left[rows], self.right[rows])

    def gram(self, kernel: Kernel, megabytes: float) -> KernelCache:
        """Return the matrix of `kernel` on these rows."""
        return KernelCache(
            lambda rows: kernel(self.left[rows], self.right), len(self.left), megabytes
        )
