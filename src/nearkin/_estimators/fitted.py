"""Reach the metric of a fitted classifier, also at the end of a pipeline."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from nearkin._core.pipelines import earlier_steps, last_step, prepared
from nearkin._core.record import with_record
from nearkin._core.types import Array, Data
from nearkin._core.validation import validate_rows
from nearkin._geometry.metric import Metric


def classifier_of(model: Any) -> Any:
    """Return `model` or its last step, which must be fitted and have a metric."""
    final = last_step(model)
    if hasattr(final, "fit"):
        check_is_fitted(final)
    if not isinstance(getattr(final, "metric_", None), Metric):
        raise TypeError(
            "model must be a fitted nearkin classifier with a metric_, or a pipeline "
            f"that ends in one; got {final!r}."
        )
    return final


def checked(model: Any, X: Data) -> Array:
    """Return the rows as the classifier's metric takes them."""
    final, rows = classifier_of(model), prepared(model, X)
    return with_record(validate_rows(final, rows), rows)


def column_names(model: Any) -> tuple[str, ...]:
    """Return the names of the columns that the metric reads, or ``x0``, ``x1``, ..."""
    final = classifier_of(model)
    names = getattr(final, "feature_names_in_", None)
    if names is None and (steps := earlier_steps(model)) is not None:
        try:
            names = steps.get_feature_names_out()
        except AttributeError:  # A step does not name its output.
            names = None
    if names is None:
        names = [f"x{column}" for column in range(final.n_features_in_)]
    return tuple(map(str, names))
