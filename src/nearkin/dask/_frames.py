"""The public functions, on Dask data frames."""

from typing import Any, TypeVar

import numpy as np
from dask.base import compute
from dask.delayed import delayed
from sklearn.utils.validation import check_is_fitted

from nearkin._cluster.nearest import Nearest, merged, search_piece
from nearkin._cluster.sample import (
    Choice,
    choose,
    chosen_rows,
    count_values,
    unlabeled_limit,
)
from nearkin._core.errors import InputError
from nearkin._core.labels import UNLABELED, labeled_mask, marks_class, plain_labels
from nearkin._core.pipelines import last_step, prepared, refuse_tagger
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_count, validate_rows
from nearkin._core.wording import listed
from nearkin._targets.classes import Classes
from nearkin._targets.predictions import predict_rows

Model = TypeVar("Model")


def _check_table(table: Any, wanted: list[str]) -> None:
    if not (hasattr(table, "to_delayed") and hasattr(table, "columns")):
        raise TypeError(
            "table must be a Dask data frame, such as dask.dataframe.read_parquet "
            f"returns; got {type(table).__name__}."
        )
    if absent := [name for name in wanted if name not in table.columns]:
        raise InputError(
            f"The table lacks {listed(absent)}. Its columns are "
            f"{listed(list(table.columns), 20)}."
        )


def _features(model: Any, table: Any, target: str | None = None) -> list[str] | None:
    """Return the columns that `model` was fitted on, or None if they had no names."""
    check_is_fitted(model)
    names = getattr(model, "feature_names_in_", None)
    if names is not None:
        # A model knows its columns by their text, also those that are numbers here.
        by_text = {str(name): name for name in getattr(table, "columns", ())}
        names = [by_text.get(name, name) for name in names]
    _check_table(table, [*(names or ()), *([] if target is None else [target])])
    return names


def _inputs(frame: Any, features: list[str] | None) -> Data:
    return frame.to_numpy() if features is None else frame[features]


def _sampled(frame: Any, target: str, choice: Choice) -> Any:
    return frame.iloc[chosen_rows(frame, target, choice)]


def fit(model: Model, table: Any, target: str) -> Model:
    """Fit on a table's labelled rows and a sample of the others.

    The sample holds the classifier's ``max_unlabeled`` rows, however the table is
    partitioned. The table is read twice.

    Parameters
    ----------
    model : classifier or Pipeline
        A classifier of this package, alone or as the last step.
    table : dask.dataframe.DataFrame
        The features and the target. Its labelled rows must fit in memory.
    target : str
        The column of labels.

    Returns
    -------
    classifier or Pipeline
        `model`, fitted. Its ``transduction_`` covers the gathered rows only.
    """
    import pandas as pd

    refuse_tagger(model)
    _check_table(table, [target])
    classifier = last_step(model)
    marker = getattr(classifier, "unlabeled", UNLABELED)
    pieces = table.to_delayed()
    choices, _ = choose(
        compute(*(delayed(count_values)(piece, target) for piece in pieces)),
        target,
        lambda values: labeled_mask(np.array(values, dtype=object), marker),
        unlabeled_limit(classifier),
    )
    parts = [
        delayed(_sampled)(piece, target, choice)
        for piece, choice in zip(pieces, choices, strict=True)
        if choice.labels or len(choice.ranks)
    ]
    sample = pd.concat(compute(*parts))
    fitted: Any = model
    return fitted.fit(sample.drop(columns=target), sample[target])


def _given_labels(model: Any, cells: Any) -> tuple[Index, Index]:
    """Return the rows of `cells` that have a label, and its position in the classes."""
    classes, marker = model.classes_, getattr(last_step(model), "unlabeled", UNLABELED)
    marker = None if marks_class(marker, classes) else marker
    given = labeled_mask(cells, marker, strict=True)
    known = plain_labels(cells[given].to_numpy(dtype=object))
    if strangers := set(known.tolist()).difference(classes.tolist()):
        raise InputError(
            f"Column {cells.name!r} has labels that the model was not fitted on: "
            f"{listed(sorted(strangers))}. Fit again, or leave out target."
        )
    return np.flatnonzero(given), np.searchsorted(classes, known)


def _label_piece(
    frame: Any,
    model: Any,
    features: list[str] | None,
    target: str | None,
    details: bool,
) -> Any:
    X = _inputs(frame if target is None else frame.drop(columns=target), features)
    result = predict_rows(model, X)
    if target is not None and len(frame):
        result = result.with_given(*_given_labels(model, frame[target]))
    name = "label" if target is None else str(target)
    [first], others = Classes(name).predicted(result), result.scores(details=details)
    added = {first.name: result.labels} | {c.name: c.to_numpy() for c in others}
    if taken := [name for name in added if name in frame.columns]:
        raise InputError(f"The table has {listed(taken)} already; drop or rename it.")
    frame = frame.assign(**added)
    # Without rows, pandas could not tell that the classes are text.
    is_text = isinstance(result.classes[0], str)
    return frame.astype({first.name: "string"}) if is_text else frame


def label(
    model: Any, table: Any, target: str | None = None, *, details: bool = False
) -> Any:
    """Add a predicted class and its confidence to each row, lazily.

    Parameters
    ----------
    model : classifier or Pipeline
        A fitted model.
    table : dask.dataframe.DataFrame
        Rows with the columns that `model` was fitted on; others pass through. For a
        model fitted on an array, all columns but `target` are used, in order.
    target : str, default=None
        A column of labels. Those given come back as given, with confidence 1.
    details : bool, default=False
        Whether to add ``unfamiliar`` and each class's probability too.

    Returns
    -------
    dask.dataframe.DataFrame
        `table` with two more columns: ``predicted_<target>``, or ``predicted_label``
        without a target, and ``confidence``.
    """
    refuse_tagger(model)
    features = _features(model, table, target)
    from dask.dataframe.dispatch import make_meta

    meta = _label_piece(make_meta(table), model, features, target, details)
    shared = delayed(model, traverse=False)
    return table.map_partitions(
        _label_piece, shared, features, target, details, meta=meta
    )


def _numbers(model: Any, X: Data) -> Array:
    """Return the rows that the classifier's metric measures."""
    return validate_rows(last_step(model), prepared(model, X))


def _search_piece(
    frame: Any, model: Any, features: list[str] | None, queries: Array, k: int
) -> Nearest:
    X = _numbers(model, _inputs(frame, features)) if len(frame) else queries[:0]
    return search_piece(last_step(model).metric_, X, queries, k)


def kneighbors(
    model: Any, table: Any, queries: Data, n_neighbors: int = 5
) -> tuple[Array, Index]:
    """Find the rows of a table that are nearest to each query, exactly.

    Parameters
    ----------
    model : classifier or Pipeline
        A fitted model, whose ``metric_`` is the distance.
    table : dask.dataframe.DataFrame
        The rows to search, with columns as for `label`.
    queries : data frame or array-like of shape (n_queries, n_features)
        Rows in memory, as ``model.predict`` takes them.
    n_neighbors : int, default=5
        How many to find.

    Returns
    -------
    distances : ndarray of shape (n_queries, n_neighbors)
        Distances, not squared, nearest first.
    rows : ndarray of shape (n_queries, n_neighbors)
        Positions in `table`, counting from 0 across its partitions.
    """
    check_count("n_neighbors", n_neighbors)
    features = _features(model, table)
    if not hasattr(last_step(model), "metric_"):
        raise TypeError(f"{type(last_step(model)).__name__} has no metric_.")
    shared = delayed(model, traverse=False)
    points = delayed(_numbers(model, queries))
    parts = [
        delayed(_search_piece)(piece, shared, features, points, n_neighbors)
        for piece in (table if features is None else table[features]).to_delayed()
    ]
    nearest = merged(parts, n_neighbors).compute()
    if nearest.n_rows < n_neighbors:
        raise InputError(
            f"n_neighbors is {n_neighbors}, but the table has {nearest.n_rows} rows."
        )
    return np.sqrt(nearest.squared), nearest.rows
