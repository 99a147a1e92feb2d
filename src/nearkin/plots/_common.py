"""Read the arguments that several plots share."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from nearkin._core.errors import InputError
from nearkin._geometry.metric import Metric


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or else the axes of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def named(things: Any) -> dict[str, Any]:
    """Return a mapping as it is, and anything else under the name of its class."""
    if not isinstance(things, Mapping):
        return {type(things).__name__: things}
    if not things:
        raise InputError("There is nothing to plot: the mapping is empty.")
    return dict(things)


def check_metric(metric: Any) -> None:
    """Raise unless `metric` is a learned distance or None."""
    if not (metric is None or isinstance(metric, Metric)):
        raise TypeError(
            f"Expected a fitted estimator's metric_ attribute or None, got {metric!r}."
        )
