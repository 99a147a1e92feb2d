"""Curves of a fit's objective, and of its error on labels that were hidden."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from nearkin._core.errors import InputError
from nearkin._core.labels import encode_labels
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import check_count, take_rows
from nearkin.model_selection import hide_labels
from nearkin.plots._common import axes, named


def plot_objective(estimators: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the objective of fitted estimators against the solver's steps.

    Parameters
    ----------
    estimators : estimator or dict of str to estimator
        Fitted, with a `history_`. Each gets a line.
    ax : matplotlib.axes.Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import NCA
    >>> from nearkin.plots import plot_objective
    >>> plot_objective(NCA().fit(*load_wine(return_X_y=True))).get_ylabel()
    'objective'
    """
    models = named(estimators)
    for name, model in models.items():
        check_is_fitted(model)
        if not hasattr(model, "history_"):
            raise TypeError(f"{name} records no history_ of its objective.")
    ax = axes(ax)
    for name, model in models.items():
        ax.plot(model.history_, marker=".", label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="step", ylabel="objective")
    ax.legend(fontsize="small")
    return ax


def plot_error_by_parameter(
    estimators: Any,
    X: Data,
    y: Data,
    parameter: str,
    values: Iterable[Any],
    *,
    per_class: int = 5,
    n_draws: int = 10,
    unlabeled: Any = -1,
    random_state: Any = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the error on hidden labels against the value of a parameter.

    Each draw keeps `per_class` labels of each class, fits on all rows, and scores the
    rows whose labels were hidden. A line is the mean over the draws, which are the
    same for every point, and a band holds the middle half of them.

    Parameters
    ----------
    estimators : estimator or dict of str to estimator
        Classifiers that take -1 for an unlabelled row. They are cloned.
    X : array-like of shape (n_rows, n_features)
        The rows.
    y : array-like of shape (n_rows,)
        Their classes.
    parameter : str
        The parameter to vary. With "max_iter", this is the error by iteration.
    values : iterable
        Its values.
    per_class : int, default=5
        Labels kept in each class.
    n_draws : int, default=10
        Random choices of those labels.
    unlabeled : object, default=-1
        The value of `y` that marks an unlabelled row, besides None and NaN.
    random_state : int, RandomState or None, default=0
        Seeds the draws.
    ax : matplotlib.axes.Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from nearkin import PULLMS
    >>> from nearkin.plots import plot_error_by_parameter
    >>> X, y = load_wine(return_X_y=True)
    >>> ax = plot_error_by_parameter(PULLMS(), X, y, "graph_weight", [0, 0.5])
    >>> without_graph, with_graph = ax.lines[0].get_ydata()
    >>> bool(with_graph < without_graph)
    True
    """
    values = _listed("values", values)
    truth, (draws,) = _hidden(X, y, [per_class], n_draws, unlabeled, random_state)
    curves = {
        name: [
            _errors(clone(model).set_params(**{parameter: value}), X, truth, draws)
            for value in values
        ]
        for name, model in named(estimators).items()
    }
    numeric = all(isinstance(v, Real) and not isinstance(v, bool) for v in values)
    return _draw(ax, values if numeric else list(map(str, values)), curves, parameter)


def plot_error_by_labels(
    estimators: Any,
    X: Data,
    y: Data,
    per_class: Iterable[int],
    *,
    n_draws: int = 10,
    unlabeled: Any = -1,
    random_state: Any = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the error on hidden labels against the share of rows that keep theirs.

    The method, and the parameters not listed here, are those of
    :func:`plot_error_by_parameter`.

    Parameters
    ----------
    per_class : iterable of int
        Labels kept in each class, for each point of the curves.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import LMNN
    >>> from nearkin.plots import plot_error_by_labels
    >>> ax = plot_error_by_labels(LMNN(), *load_iris(return_X_y=True), [5, 25])
    >>> ax.lines[0].get_xdata().tolist()
    [10.0, 50.0]
    """
    counts = _listed("per_class", per_class)
    truth, stages = _hidden(X, y, counts, n_draws, unlabeled, random_state)
    curves = {
        name: [_errors(clone(model), X, truth, draws) for draws in stages]
        for name, model in named(estimators).items()
    }
    shares = [100 * np.mean(draws[0] >= 0) for draws in stages]
    return _draw(ax, shares, curves, "labelled rows, %")


def _listed(name: str, values: Any) -> list[Any]:
    listed = list(values) if isinstance(values, Iterable) else []
    if not listed or isinstance(values, str):
        raise InputError(f"{name} must list at least one value, got {values!r}.")
    return listed


def _hidden(
    X: Data, y: Data, counts: list[int], n_draws: int, unlabeled: Any, seed: Any
) -> tuple[Index, list[list[Index]]]:
    """Return the class codes, and for each count the draws of partly hidden codes."""
    check_count("n_draws", n_draws)
    check_consistent_length(X, y)
    truth = encode_labels(y, unlabeled)[1]
    largest = np.bincount(truth[truth >= 0]).max()
    for count in counts:
        check_count("per_class", count)
        if count >= largest:
            raise InputError(
                f"per_class is {count}, but the largest class has {largest} labels, "
                "so none would be left to score."
            )
    seeds = check_random_state(seed).randint(2**31 - 1, size=n_draws)
    return truth, [
        [hide_labels(truth, count, random_state=s) for s in seeds] for count in counts
    ]


def _errors(model: Any, X: Data, truth: Index, draws: list[Index]) -> Array:
    if "unlabeled" in model.get_params():
        model.set_params(unlabeled=-1)
    errors = []
    for given in draws:
        rows = np.flatnonzero(given != truth)
        predicted = model.fit(X, given).predict(take_rows(X, rows))
        errors.append(100 * np.mean(predicted != truth[rows]))
    return np.array(errors)


def _draw(
    ax: Axes | None, places: Sequence[Any], curves: dict[str, list[Array]], title: str
) -> Axes:
    ax = axes(ax)
    for name, errors in curves.items():
        (line,) = ax.plot(places, np.mean(errors, axis=1), marker=".", label=name)
        low, high = np.percentile(errors, [25, 75], axis=1)
        # Many bands would hide one another.
        opacity = min(0.15, 0.4 / len(curves))
        ax.fill_between(places, low, high, color=line.get_color(), alpha=opacity, lw=0)
    ax.set(xlabel=title, ylabel="error, %")
    ax.legend(fontsize="small")
    return ax
