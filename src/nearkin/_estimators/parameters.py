"""The allowed values of the parameters that several methods share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.utils import check_random_state

from nearkin._core.errors import InputError
from nearkin._core.validation import check_choice, check_count, check_number
from nearkin._learning.settings import regions_per_class

#: Takes a parameter's name and its value, and raises if the value is not allowed.
Check = Callable[[str, Any], None]


def _or_none(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _check_callable(name: str, value: Any) -> None:
    if not callable(value):
        raise InputError(f"{name} must be callable or None, got {value!r}.")


def _check_regions(name: str, value: Any) -> None:
    if not isinstance(value, str):
        check_count(name, value)
    elif regions_per_class(value) is None:
        raise InputError(
            f"{name} must be a count, 'auto', 'classes', or a number for each class "
            f"as in '2 per class'; got {value!r}."
        )


def _check_seed(name: str, value: Any) -> None:
    try:
        check_random_state(value)
    except ValueError as error:
        raise InputError(
            f"{name} must be an integer from 0 to 2**32 - 1, a RandomState or None, "
            f"got {value!r}."
        ) from error


_SHARE = partial(check_number, high=1)
#: It is exponentiated, so much more would overflow after a few steps.
_EXPONENT = partial(check_number, high=10, strict=True)

CHECKS: dict[str, Check] = {
    "anchor_weight": check_number,
    "bandwidth": check_number,
    "batch_size": _or_none(partial(check_count, minimum=100)),
    "callback": _or_none(_check_callable),
    "graph_weight": _SHARE,
    "max_iter": check_count,
    "max_rank": _or_none(check_count),
    "max_unlabeled": _or_none(partial(check_count, minimum=0)),
    "n_components": _or_none(check_count),
    "n_graph_neighbors": check_count,
    "n_impostors": _or_none(check_count),
    "n_neighbors": check_count,
    "n_rounds": check_count,
    "n_targets": check_count,
    "overshoot": _EXPONENT,
    "pooling": _SHARE,
    "push_weight": partial(_SHARE, strict=True),
    "random_state": _check_seed,
    "refinement": _or_none(partial(check_number, high=3)),
    "regions": _check_regions,
    "sharpness": partial(check_number, strict=True),
    "shrinkage": _or_none(_SHARE),
    "smoothing": _SHARE,
    "standardize": partial(check_choice, choices=(True, False)),
    "step_size": _EXPONENT,
    "strength": _EXPONENT,
    "tol": check_number,
}


def check_shared(estimator: object, *names: str) -> None:
    """Raise unless each of these parameters of `estimator` has an allowed value."""
    for name in names:
        CHECKS[name](name, getattr(estimator, name))
