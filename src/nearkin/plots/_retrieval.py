"""Strips of images: some queries, and what each metric finds for them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from sklearn.utils import check_consistent_length

from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels, labeled_mask
from nearkin._core.types import Data, Index
from nearkin._core.validation import check_names, check_rows
from nearkin._estimators.neighbors import NeighborIndex
from nearkin.plots._common import axes, check_metric, named


def plot_retrieval(
    metrics: Any,
    X: Data,
    y: Data = None,
    *,
    images: Data,
    queries: Data,
    unlabeled: Any = -1,
    ax: Axes | None = None,
) -> Axes:
    """Draw a strip of queries, and under it their nearest rows under each metric.

    Parameters
    ----------
    metrics : Metric or dict of str to Metric
        Fitted estimators' ``metric_``. None is the Euclidean distance.
    X : array-like of shape (n_rows, n_features)
        The queries and the rows to search: pixels, or any features of the images.
    y : array-like of shape (n_rows,), default=None
        Classes. A result whose class is not its query's is framed in red.
    images : array-like of shape (n_rows, height, width) or (n_rows, height, width, 3)
        The picture of each row, as Matplotlib's ``imshow`` takes it.
    queries : array-like of int
        Which rows are queries. All the others are searched.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.
    ax : matplotlib.axes.Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from nearkin import LMNN
    >>> from nearkin.plots import plot_retrieval
    >>> digits = load_digits()
    >>> X, y, images = digits.data[:99], digits.target[:99], digits.images[:99]
    >>> metrics = {"Euclidean": None, "LMNN": LMNN().fit(X[8:], y[8:]).metric_}
    >>> ax = plot_retrieval(metrics, X, y, images=images, queries=range(8))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['query', 'Euclidean', 'LMNN']
    """
    metrics = {"Euclidean": None} if metrics is None else named(metrics)
    for metric in metrics.values():
        check_names(X, getattr(metric, "feature_names", None))
    rows, pictures = check_rows(X), np.asarray(images)
    if pictures.ndim not in (3, 4):
        raise InputError(
            f"images must have shape (n_rows, height, width), got {pictures.shape}."
        )
    check_consistent_length(rows, pictures, y)
    asked = _positions(queries, len(rows))
    others = np.setdiff1d(np.arange(len(rows)), asked)
    strips = [asked]
    for metric in metrics.values():
        check_metric(metric)
        index = NeighborIndex(metric).fit(rows[others])
        strips.append(others[index.kneighbors(rows[asked], 1)[1][:, 0]])
    shown = np.array(strips)
    ax = axes(ax)
    ax.imshow(
        np.vstack([np.hstack(list(pictures[strip])) for strip in shown]),
        cmap="gray",
        extent=(-0.5, len(asked) - 0.5, len(shown) - 0.5, -0.5),
        aspect=pictures.shape[1] / pictures.shape[2],
    )
    if y is not None:
        known, labels = labeled_mask(y, unlabeled), as_labels(y)
        for (strip, place), row in np.ndenumerate(shown):
            query = asked[place]
            if known[row] and known[query] and labels[row] != labels[query]:
                corner = place - 0.46, strip - 0.46
                ax.add_patch(Rectangle(corner, 0.92, 0.92, fill=False, color="red"))
    ax.set_xticks([])
    ax.set_yticks(range(len(shown)), ["query", *metrics])
    return ax


def _positions(queries: Data, n_rows: int) -> Index:
    asked = np.asarray(queries)
    valid = asked.ndim == 1 and asked.dtype.kind in "iu" and len(asked) > 0
    if not (valid and asked.min() >= 0 and asked.max() < n_rows):
        raise InputError(
            f"queries must list positions of rows, from 0 to {n_rows - 1}; got "
            f"{queries!r}."
        )
    if len(np.unique(asked)) == n_rows:
        raise InputError("Every row is a query, which leaves none to search.")
    return asked
