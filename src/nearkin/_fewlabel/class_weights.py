"""Tilt a committee's probabilities toward the classes that the user must find."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from nearkin._core.errors import InputError
from nearkin._core.labels import keyed_by_class
from nearkin._core.types import Array, LabelArray
from nearkin._core.validation import check_choice, check_number
from nearkin._core.wording import listed
from nearkin._fewlabel.committee import Committee

#: Stands in for a weight of zero, whose logarithm a model file could not hold.
_LEAST_WEIGHT = 1e-300


def checked_weights(
    class_weight: Any, classes: LabelArray
) -> Array | Literal["balanced"] | None:
    """Return the parameter `class_weight`, with a dictionary turned into an array."""
    if isinstance(class_weight, Mapping):
        return weights_of(classes, class_weight)
    check_choice("class_weight, if not a dict,", class_weight, (None, "balanced"))
    return class_weight


def weights_of(classes: LabelArray, class_weight: Mapping[Any, float]) -> Array:
    """Return the weight of each class, which is 1 unless the dictionary names it."""
    names, class_weight = classes.tolist(), keyed_by_class(class_weight, classes)
    unknown = [name for name in class_weight if name not in names]
    # As in scikit-learn, a full dictionary may also serve data with fewer classes.
    if unknown and any(name not in class_weight for name in names):
        raise InputError(
            f"class_weight names {unknown[0]!r}, which is not a class. The classes are "
            f"{listed([repr(name) for name in names], quote=False)}."
        )
    for name, weight in class_weight.items():
        check_number(f"The class_weight of {name!r}", weight)
    weights = np.array([class_weight.get(name, 1) for name in names], float)
    if not weights.any():
        raise InputError("class_weight is zero for every class.")
    return weights


def weighted(
    committee: Committee, weights: Array | Literal["balanced"], opinions: Array
) -> Committee:
    """Return the committee with each class's probability multiplied by its weight.

    "balanced" is one over the class's mean probability in these `opinions`. The
    numbers of labels would not do, since people often label each class equally.
    """
    pool = committee.pool
    if isinstance(weights, str):
        probabilities = replace(pool, noise=0).merge(opinions)
        weights = 1 / probabilities.mean(axis=0)
    tilt = np.log(np.maximum(weights / weights.max(), _LEAST_WEIGHT)) / pool.power
    return replace(committee, pool=replace(pool, offsets=pool.offsets + tilt))
