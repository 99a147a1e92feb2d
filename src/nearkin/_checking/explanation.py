"""Show which labelled rows a row is near, and which columns make it so."""

import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels, scorable
from nearkin._core.linalg import row_blocks
from nearkin._core.pipelines import earlier_steps, refuse_tagger
from nearkin._core.types import Array, Data, Index, LabelArray
from nearkin._core.validation import check_count
from nearkin._estimators.fitted import checked, classifier_of, column_names
from nearkin._estimators.neighbors import NeighborIndex
from nearkin._geometry.metric import Metric
from nearkin._geometry.quadratic import LinearMetric

_ROWS_SHOWN, _COLUMNS_SHOWN = 10, 3
#: How the names of a block's features end, as in "message:topic12".
_IN_A_BLOCK = re.compile(r":(?:topic|meaning|look|pixel)\d+$")


@dataclass(frozen=True, eq=False)
class Explanation:
    """What `explain` found. Printing it gives a summary of the first rows.

    A notebook shows their pictures too, if they have any.

    Attributes
    ----------
    predicted : ndarray of shape (n_rows,)
        The model's class for each row. Its nearest row may be of another.
    neighbors : ndarray of shape (n_rows, n_neighbors)
        Positions in the training table of the nearest labelled rows, nearest first.
    labels, distances : ndarray of shape (n_rows, n_neighbors)
        Their labels, and their distances under the learned metric.
    rivals : ndarray of shape (n_rows, n_neighbors)
        For each neighbour, the nearest labelled row of any other class.
    contributions : ndarray of shape (n_rows, n_neighbors, n_features)
        How much nearer each column makes the neighbour than its rival, in squared
        distance. Under a linear metric they sum to the whole difference.
    columns : tuple of str
        The columns' names.
    words : dict
        If the rows have free text, the words that set each class apart.
    pictures : list of list
        If they have pictures, each row's file and then those of its neighbours.
    """

    predicted: LabelArray
    neighbors: Index
    labels: LabelArray
    distances: Array
    rivals: Index
    contributions: Array
    columns: tuple[str, ...]
    words: dict[Any, list[str]] = field(default_factory=dict)
    pictures: list[list[Path | None]] = field(default_factory=list)

    def __str__(self) -> str:
        lines = []
        sources = [_IN_A_BLOCK.sub("", name) for name in self.columns]
        columns = list(dict.fromkeys(sources))
        places = {name: place for place, name in enumerate(columns)}
        owners = [places[name] for name in sources]
        for row, predicted in enumerate(self.predicted[:_ROWS_SHOWN]):
            lines.append(f"Row {row} is predicted {predicted}. Nearest labelled rows:")
            for place, parts in enumerate(self.contributions[row]):
                shares = np.bincount(owners, parts)
                best = np.argsort(-shares, kind="stable")[:_COLUMNS_SHOWN]
                names = ", ".join(columns[j] for j in best if shares[j] > 0)
                lines.append(
                    f"  {self.neighbors[row, place]} ({self.labels[row, place]}) at "
                    f"{self.distances[row, place]:.3g}"
                    + (f", near by {names}" if names else "")
                )
            if words := self.words.get(predicted):
                lines.append(f"  Words that set {predicted} apart: {', '.join(words)}")
        if (more := len(self.predicted) - _ROWS_SHOWN) > 0:
            lines.append(f"... and {more} more.")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from nearkin._embedding.pictures import thumbnail_address

        def cell(path: Path | None, caption: str) -> str:
            address = thumbnail_address(path)
            picture = f'<img src="{address}" alt=""><br>' if address else ""
            return f"<td>{picture}{escape(caption)}</td>"

        lines = []
        for row, paths in enumerate(self.pictures[:_ROWS_SHOWN]):
            near = zip(self.neighbors[row], self.labels[row], strict=True)
            captions = [f"Row {row}: {self.predicted[row]}"]
            captions += [f"near {place} ({label})" for place, label in near]
            lines.append(f"<tr>{''.join(map(cell, paths, captions))}</tr>")
        return f"<table>{''.join(lines)}</table><pre>{escape(str(self))}</pre>"


def explain(
    model: Any, X_train: Data, y_train: Data, X: Data, n_neighbors: int = 3
) -> Explanation:
    """Return each row's nearest labelled rows, and the columns that make them near.

    Parameters
    ----------
    model : fitted classifier or pipeline
        Any nearkin classifier with a ``metric_``.
    X_train, y_train : array-like
        The rows and labels that it was fitted on.
    X : array-like of shape (n_rows, n_features)
        The rows to explain.
    n_neighbors : int, default=3
        Labelled rows to find for each, if there are so many.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import FewLabelClassifier, explain
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FewLabelClassifier().fit(X, y)
    >>> explain(model, X, y, [[5.0, 3.3, 1.5, 0.3]]).labels
    array([[0, 0, 0]])
    """
    refuse_tagger(model)
    check_count("n_neighbors", n_neighbors)
    final = classifier_of(model)
    train, rows = checked(model, X_train), checked(model, X)
    check_consistent_length(train, y_train := as_labels(y_train))
    places, labels = scorable(y_train, final.classes_, final.unlabeled)
    train, metric = train[places], final.metric_
    codes = np.unique(labels, return_inverse=True)[1]
    if not codes.any():
        raise InputError("y_train has labels of one class only; pass those of the fit.")
    index = NeighborIndex(metric).fit(train)
    distances, nearest = index.kneighbors(rows, min(n_neighbors, len(train)))
    rivals = np.empty_like(nearest)
    for code in np.unique(codes[nearest]):
        others, (i, j) = (
            np.flatnonzero(codes != code),
            np.nonzero(codes[nearest] == code),
        )
        found = index.fit(train[others]).kneighbors(rows[i], 1, return_distance=False)
        rivals[i, j] = others[found[:, 0]]
    contributions = [
        _split_by_column(metric, rows, train[near], train[rival])
        for near, rival in zip(nearest.T, rivals.T, strict=True)
    ]
    return Explanation(
        model.predict(X),
        places[nearest],
        labels[nearest],
        distances,
        places[rivals],
        np.stack(contributions, axis=1),
        column_names(model),
        *_words_and_pictures(model, X_train, X, places[nearest]),
    )


def _words_and_pictures(
    model: Any, X_train: Data, X: Data, nearest: Index
) -> tuple[dict[Any, list[str]], list[list[Path | None]]]:
    """Ask the pipeline's `TableEncoder`, if it starts with one."""
    steps = earlier_steps(model)
    if steps is None or not hasattr(encoder := steps[0], "class_words"):
        return {}, []
    words, pictures, kinds = {}, [], encoder.kinds_.values()
    if "text" in kinds:
        words = encoder.class_words(X_train, model.predict(X_train))
    if "image" in kinds:
        known = encoder.pictures(X_train)
        pairs = zip(encoder.pictures(X), nearest, strict=True)
        pictures = [[own, *(known[i] for i in near)] for own, near in pairs]
    return words, pictures


def _split_by_column(metric: Metric, X: Array, near: Array, rival: Array) -> Array:
    """Return what each column adds to the squared distance, from `near` to `rival`.

    It is the mean of the change when that column is swapped first and when it is
    swapped last: under a linear metric, its Shapley value.
    """
    if isinstance(metric, LinearMetric):
        L = metric.factor
        L = L if metric.space is None else metric.space.pull_back(L)
        return (rival - near) * (((rival - X) + (near - X)) @ L.T @ L)
    n, d = X.shape
    swaps = np.empty(n * d)
    for block in row_blocks(n * d, d):
        i, j = np.divmod(np.arange(block.start, block.stop), d)
        swapped = j[:, None] == np.arange(d)
        first, last = (
            metric.squared_paired(X[i], np.where(mask, rival[i], near[i]))
            for mask in (swapped, ~swapped)
        )
        swaps[block] = first - last
    whole = metric.squared_paired(X, rival) - metric.squared_paired(X, near)
    return (swaps.reshape(n, d) + whole[:, None]) / 2
