"""Steps that bring the fields of a stored object from one state version to the next.

A migration takes the fields as the older version wrote them, with the objects inside
them already rebuilt and migrated, and returns the fields of the next version. It must
never change once it is released, so it uses no constant that may be tuned later.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

Fields = dict[str, Any]
Migration = Callable[[Fields], Fields]


def renamed(**new_names: str) -> Migration:
    """Return the migration that gives fields new names: ``renamed(old="new")``."""
    return lambda fields: {new_names.get(name, name): fields[name] for name in fields}


def added(**values: Any) -> Migration:
    """Return the migration that gives new fields the values that older files imply."""
    return lambda fields: fields | values


def kernel_layers(fields: Fields) -> Fields:
    """Add `_n_layers`, which ONKL and ONJKL once set only for precomputed kernels."""
    precomputed = fields["_space"] is None
    return fields if precomputed else fields | {"_n_layers": None}


def member_names(fields: Fields) -> Fields:
    """Name the members of a committee, which were always these, in this order."""
    names = (
        *("first plain ridge", "first ranked ridge", "linear", "plain graph"),
        *("ranked ridge", "ranked Manhattan", "plain means", "plain scales"),
        *("ranked scales", "ranked covariances", "ranked graph", "last plain scales"),
        *("column Manhattan", "column graph", "column ridge", "column covariances"),
    )
    # A callback may have stopped the fit before the last member.
    return fields | {"names": names[: len(fields["members"])]}


def workbook_times(fields: Fields) -> Fields:
    """Keep times of day on the day where an encoder saw them.

    A workbook's times were once read as moments on 31 December 1899 or 1 January 1904,
    if their column held text too. Only the column's mean shows it.
    """
    columns, start = [], 0
    for column in fields["_columns"]:
        for day in (-25_568.0, -24_107.0) if hasattr(column, "first_day") else ():
            if 0 <= fields["_means"][start] - day < 366:
                column = replace(column, first_day=day)
        columns.append(column)
        start += len(column.feature_names)
    return fields | {"_columns": tuple(columns)}


def term_digests(fields: Fields) -> Fields:
    """Replace the words of a text column by their digests."""

    def digests(terms: tuple[str, ...]) -> Any:
        found = (hashlib.blake2b(t.encode(), digest_size=8).digest() for t in terms)
        return np.frombuffer(b"".join(found), "<u8")

    return fields | {"terms": tuple(map(digests, fields["terms"]))}


def novelty_from_flags(fields: Fields) -> Fields:
    """Add `novelty_`, of which older files recorded only whether it was above one."""
    return fields | {"novelty_": 2.0 * fields["unfamiliar_"]}


def glued_settings(fields: Fields) -> Fields:
    """Mark a glued metric's settings as fixed, since none used to be chosen."""
    names = (
        *("regions", "bandwidth", "pooling", "shrinkage", "strength", "overshoot"),
        *("max_rank", "graph_weight", "n_graph_neighbors", "n_targets"),
    )
    fields = fields | {"overshoot": 1.6}
    used = {name: fields[name] for name in names if name in fields}
    return fields | {"settings": "fixed", "settings_": used}


def spreader_neighbors(fields: Fields) -> Fields:
    """Record the number of neighbours, which was half a mean class, from 2 to 10."""
    n_rows, n_classes = fields["scores"].shape
    return fields | {"n_neighbors": min(max(n_rows // (2 * n_classes), 2), 10)}


def sharpened_coefficients(fields: Fields) -> Fields:
    """Take into a kernel's coefficients the factor that sharpened its scores."""
    coefficients = fields["coefficients"]
    sharpness = 3 + 2 * math.log(coefficients.shape[1])
    return fields | {"coefficients": sharpness * coefficients}
