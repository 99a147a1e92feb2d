"""Rows in the plane: a metric's ellipses, and its t-SNE map."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from sklearn.manifold import TSNE
from sklearn.utils import check_consistent_length

from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels, labeled_mask, plain_labels
from nearkin._core.types import Array, Data
from nearkin._core.validation import check_number, check_rows
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._geometry.metric import Metric
from nearkin._geometry.quadratic import QuadraticMetric
from nearkin.plots._common import axes, check_metric

#: No ellipse is drawn longer than this many times its width.
_MAX_ASPECT = 20
#: More classes than this would make a legend hide the rows.
_MAX_LEGEND = 10


def _scatter(ax: Axes, points: Array, y: Data, unlabeled: Any) -> None:
    labels = np.full(len(points), None) if y is None else as_labels(y)
    known = labeled_mask(labels, unlabeled)
    style: dict[str, Any] = {"s": 14, "linewidths": 0}
    if not known.all():
        ax.scatter(*points[~known].T, color="0.7", label="unlabelled", **style)
    if known.any():
        classes, codes = np.unique(plain_labels(labels[known]), return_inverse=True)
        few = len(classes) <= _MAX_LEGEND
        for code, name in enumerate(classes):
            color = f"C{code}" if few else colormaps["turbo"](code / len(classes))
            members = points[known][codes == code]
            ax.scatter(*members.T, color=color, label=str(name), **style)
        if few:
            ax.legend(fontsize="small")


def plot_ellipses(
    metric: Metric,
    X: Data,
    y: Data = None,
    *,
    at: Data = None,
    unlabeled: Any = -1,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows of two columns, with the shape of the metric's balls among them.

    An ellipse is long in the direction that the metric discounts at its centre. Every
    one is drawn equally long, so they compare shapes and not sizes.

    Parameters
    ----------
    metric : LinearMetric or LocalMetric
        A fitted estimator's ``metric_``.
    X : array-like of shape (n_rows, 2)
        The rows.
    y : array-like of shape (n_rows,), default=None
        Classes, shown as colours. Unlabelled rows are grey.
    at : array-like of shape (n_ellipses, 2), default=None
        The ellipses' centres. None chooses up to 20 rows that are far apart.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.
    ax : matplotlib.axes.Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from nearkin import PULLMS
    >>> from nearkin.plots import plot_ellipses
    >>> X, y = make_moons(noise=0.1, random_state=0)
    >>> len(plot_ellipses(PULLMS(regions=4).fit(X, y).metric_, X, y).patches)
    20
    """
    if not isinstance(metric, QuadraticMetric):
        raise TypeError(
            "Ellipses need the metric_ attribute of a fitted linear or local method, "
            f"got {type(metric).__name__}."
        )
    if metric.n_features != 2:
        raise InputError(
            f"Ellipses need a metric on 2 columns, but this one has "
            f"{metric.n_features}. Try plot_embedding."
        )
    rows = metric.checked(X)
    check_consistent_length(rows, y)
    spans = np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1.0)
    centers = rows[_spread_out(rows / spans, 20)] if at is None else metric.checked(at)
    values, vectors = np.linalg.eigh(metric.matrices_at(centers))
    ax = axes(ax)
    _scatter(ax, rows, y, unlabeled)
    for center, (low, high), frame in zip(centers, values, vectors, strict=True):
        thinness = np.sqrt(max(low / high, _MAX_ASPECT**-2)) if high > 0 else 1.0
        shape = frame * [1, thinness]
        length = 0.12 / np.linalg.norm(shape / spans[:, None], 2)
        angle = np.degrees(np.arctan2(frame[1, 0], frame[0, 0]))
        ax.add_patch(
            Ellipse(center, length, length * thinness, angle=angle, fill=False)
        )
    ax.autoscale_view()
    return ax


def _spread_out(points: Array, count: int) -> list[int]:
    """Choose rows one by one, each the farthest from those before."""
    chosen: list[int] = []
    gaps = np.full(len(points), np.inf)
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return chosen


def plot_embedding(
    metric: Metric | None,
    X: Data,
    y: Data = None,
    *,
    perplexity: float = 30.0,
    unlabeled: Any = -1,
    random_state: Any = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw a t-SNE map of rows, from their sparse neighbour graph under a metric.

    Parameters
    ----------
    metric : Metric or None
        A fitted estimator's ``metric_``. None is the Euclidean distance.
    X : array-like of shape (n_rows, n_features)
        At least five rows.
    y : array-like of shape (n_rows,), default=None
        Classes, shown as colours. Unlabelled rows are grey.
    perplexity : float, default=30.0
        About how many neighbours each row keeps near; lowered if rows are few.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.
    random_state : int, RandomState or None, default=0
        Seeds t-SNE.
    ax : matplotlib.axes.Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import LMNN
    >>> from nearkin.plots import plot_embedding
    >>> X, y = load_wine(return_X_y=True)
    >>> ax = plot_embedding(LMNN().fit(X, y).metric_, X[::3], y[::3])
    >>> ax.get_legend_handles_labels()[1]
    ['0', '1', '2']
    """
    check_metric(metric)
    check_number("perplexity", perplexity, 1)
    rows = check_rows(X) if metric is None else metric.checked(X)
    check_consistent_length(rows, y)
    if len(rows) < 5:
        raise InputError(f"A t-SNE map needs at least 5 rows, got {len(rows)}.")
    perplexity = min(perplexity, (len(rows) - 2) / 3)
    # scikit-learn asks for this many neighbours, counting the row itself.
    count = min(len(rows), int(3 * perplexity + 1) + 1)
    graph = NeighborIndex(metric).fit(rows).kneighbors_graph(rows, count)
    graph.data /= graph.data.mean() or 1.0
    tsne = TSNE(
        metric="precomputed",
        init="random",
        perplexity=perplexity,
        random_state=random_state,
    )
    ax = axes(ax)
    _scatter(ax, tsne.fit_transform(graph), y, unlabeled)
    ax.set(xticks=[], yticks=[])
    return ax
