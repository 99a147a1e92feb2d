"""Choose which rows to label next."""

from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length, check_random_state

from nearkin._core.errors import InputError
from nearkin._core.labels import as_labels, labeled_mask, marks_class
from nearkin._core.linalg import row_blocks
from nearkin._core.pipelines import gives_tags, prepared
from nearkin._core.record import with_record
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_count, check_rows, take_rows
from nearkin._estimators.fitted import checked, classifier_of
from nearkin._fewlabel.classifier import FewLabelClassifier
from nearkin._fewlabel.tagger import checked_tags
from nearkin._fewlabel.whitening import edge_scatter, whitening
from nearkin._geometry.metric import Metric
from nearkin._geometry.quadratic import LinearMetric
from nearkin._geometry.space import fit_space
from nearkin._learning.graphs import neighbor_graph

#: Rows are chosen from random samples of this size, at most a third of each.
_CANDIDATES = 3000
#: Added to each row's disagreement and closeness, so that a model that is sure of
#: every row still spreads the batch over the table.
_LEAST_DISAGREEMENT, _LEAST_CLOSENESS = 1e-4, 1e-6
#: Distances to labelled rows are measured for so many of them at a time.
_LABELED_BLOCK = 1000


def suggest(
    X: Data,
    y: Data = None,
    n_rows: int = 10,
    *,
    model: Any = None,
    unlabeled: Any = -1,
    random_state: Any = 0,
) -> Index:
    """Return a varied batch of rows whose labels would help most.

    Each row stands for many doubtful rows that are far from the labelled ones and from
    the rest of the batch. Until two classes have labels, all rows count as doubtful.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Labelled and unlabelled rows.
    y : array-like of shape (n_samples,), default=None
        The labels so far. None means that there are none. With a tagger as `model`,
        they have a column for each tag.
    n_rows : int, default=10
        How many rows to choose.
    model : fitted classifier or pipeline, default=None
        Gives the metric and the doubt. None fits a `FewLabelClassifier`.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN. Here -1
        beside one other number is unlabelled too, unless it is a class of `model`.
    random_state : int, RandomState or None, default=0
        Seeds the sample of candidates, in tables of over 3,000 unlabelled rows.

    Returns
    -------
    ndarray of shape (n_rows,)
        Positions in `X`, the most useful first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import suggest
    >>> X, y = load_iris(return_X_y=True)
    >>> set(y[suggest(X, n_rows=6)].tolist())
    {0, 1, 2}
    """
    check_count("n_rows", n_rows)
    if model is None:
        X = rows = with_record(check_rows(X), X)
    else:
        model, X = classifier_of(model), prepared(model, X)
        rows = checked(model, X)
    known = np.zeros(len(rows), bool)
    if y is not None and gives_tags(model):
        known = checked_tags(y, len(rows)).min(axis=1) >= 0
    elif y is not None:
        y = as_labels(y)
        check_consistent_length(rows, y)
        if model is not None and marks_class(unlabeled, model.classes_):
            unlabeled = None
        known = labeled_mask(y, unlabeled, strict=True)
    if n_rows > (n_open := np.count_nonzero(~known)):
        raise InputError(f"n_rows is {n_rows}, but only {n_open} rows have no label.")
    rng = check_random_state(random_state)

    def candidates() -> Index:
        found = np.flatnonzero(~known)
        if len(found) > _CANDIDATES:
            found = np.sort(rng.choice(found, _CANDIDATES, replace=False))
        return found

    sample = candidates()
    pool = np.concatenate([sample, np.flatnonzero(known)])
    if model is None and known.any() and len(set(y[known].tolist())) > 1:
        model = FewLabelClassifier(unlabeled=None)
        model.fit(rows[pool], np.where(known, y.astype(object), None)[pool])
    if model is None:
        metric: Metric = _metric_without_labels(rows[pool])
    else:
        metric = model.metric_
    batches = []
    for done in range(0, n_rows, step := _CANDIDATES // 3):
        doubt = _doubt(model, take_rows(X, sample))
        size = min(step, n_rows - done)
        batches.append(sample[_cover(metric, rows[sample], rows[known], doubt, size)])
        known[batches[-1]] = True
        sample = candidates()
    return np.concatenate(batches)


def _metric_without_labels(X: Array) -> LinearMetric:
    space = fit_space(X, standardize=True, max_rank=100)
    Z = space.transform(X)
    if len(Z) < 2:
        return LinearMetric(np.eye(space.n_dims), space)
    return LinearMetric(whitening(edge_scatter(Z, neighbor_graph(Z))), space)


def _doubt(classifier: Any, X: Data) -> Array:
    """Return how much a label is wanted near each row."""
    if classifier is None:
        return np.ones(len(X))
    if gives_tags(classifier):
        closeness = 1 - np.abs(2 * classifier.predict_proba(X) - 1)
        return (closeness**2).sum(axis=1) + _LEAST_CLOSENESS
    if not hasattr(classifier, "predict_with_disagreement"):
        return _closeness(classifier.predict_proba(X))
    probabilities, disagreement = classifier.predict_with_disagreement(X)
    # Where all members doubt alike, the classes overlap and labels help little.
    return _closeness(probabilities) * (disagreement + _LEAST_DISAGREEMENT)


def _closeness(probabilities: Array) -> Array:
    """Return how close each row's two likeliest classes are."""
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return (1 - (first - second)) ** 2 + _LEAST_CLOSENESS


def _cover(
    metric: Metric, X: Array, labeled: Array, doubt: Array, n_rows: int
) -> Index:
    """Greedily lower the doubt-weighted sum of distances to the nearest label."""
    between = metric.pairwise(X).astype(np.float32)
    gaps = np.full(len(X), between.max())
    for block in row_blocks(len(labeled), 1, _LABELED_BLOCK):
        nearest = metric.pairwise(X, labeled[block]).min(axis=1)
        gaps = np.minimum(gaps, nearest.astype(np.float32))
    weights = doubt.astype(np.float32)
    gains = weights @ np.maximum(gaps[:, None] - between, 0)
    chosen: list[int] = []
    for _ in range(n_rows):
        chosen.append(best := int(gains.argmax()))
        near = np.flatnonzero(between[:, best] < gaps)
        old, new = gaps[near, None], between[near, best, None]
        gains -= weights[near] @ (old - np.clip(between[near], new, old))
        gaps[near] = new[:, 0]
        gains[best] = -np.inf
    return np.array(chosen, np.intp)
