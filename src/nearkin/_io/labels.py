"""Turn a half-filled column into class labels."""

import re
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import count, listed, quoted
from nearkin._io.cells import (
    as_text,
    blank_out,
    declared_keys,
    distinct_keys,
    merged_spellings,
    spellings,
    tidy,
    unnamed,
    value_keys,
)

#: Words that tools and people write where there is no label yet.
_STAND_INS = [
    *("unknown", "unlabelled", "unlabeled", "unassigned", "unclassified"),
    *("unannotated", "tbd", "todo", "to do"),
]


def _minus_one_is_a_gap(name: str, keys: pl.Series, warnings: list[str]) -> bool:
    """Decide whether -1 is scikit-learn's marker or a class, and say which."""
    others = keys.filter(keys != "-1").unique()
    numeric = others.cast(pl.Float64, strict=False).null_count() == 0
    if others.to_list() == ["1"]:
        return False
    if numeric and len(others) and (keys.has_nulls() or len(others) == 1):
        warnings.append(
            f"In column {quoted(name)}, -1 is read as a class. If it marks unlabelled "
            "rows, set `unlabeled` to -1."
        )
        return False
    if set(others) == {"0", "1"}:
        raise InputError(
            f"Column {quoted(name)} holds -1, 0 and 1, so -1 may be a class or may "
            "mark unlabelled rows. Set `unlabeled` to -1 if it marks them, or to '' "
            "if it is a class."
        )
    warnings.append(
        f"In column {quoted(name)}, -1 is read as unlabelled. If it is a class, set "
        "`unlabeled` to ''."
    )
    return True


def _is_slip(typed: str, meant: str) -> bool:
    """Return whether two names differ by one letter, or by a swap of two."""
    start = len(list(takewhile(bool, map(eq, typed, meant))))
    end = len(list(takewhile(bool, map(eq, typed[start:][::-1], meant[start:][::-1]))))
    a, b = (name[start : len(name) - end] for name in (typed, meant))
    is_near = max(len(a), len(b)) == 1 or (len(a) == 2 and a == b[::-1])
    # "type a" is no slip for "type b".
    return is_near and len(meant) > 3 and typed[-2:-1] not in (" ", "_", "-")


def likely_typos(labels: pl.Series, noun: str = "class") -> dict[str, str]:
    """Return a warning for each lone label that is nearly a larger class's name."""
    text = as_text(labels).drop_nulls().alias("name")
    counts = text.filter(~text.str.contains("[0-9]")).value_counts().sort("name")
    sizes = counts.sort("count", descending=True, maintain_order=True).head(200).rows()
    common = [name for name, size in sizes if size > 1]
    return {
        name: f"In column {quoted(labels.name)}, {quoted(name)} occurs once and is a "
        f"{noun} of its own. Should it be {quoted(close[0])}?"
        for name, size in sizes
        if size == 1
        and (close := [k for k in common if _is_slip(name.lower(), k.lower())])
    }


def without_lists(cells: pl.Series) -> pl.Series:
    """Return a list of one label as that label, and an empty one as no label."""
    if isinstance(cells.dtype, pl.List):
        if (cells.list.len() > 1).any():
            return as_text(cells).set(cells.list.len().fill_null(0) == 0, None)
        return cells.list.first()
    if cells.dtype == pl.String:
        return cells.set(cells.str.contains(r"^\s*\[\s*\]\s*$").fill_null(False), None)
    return cells


def _stand_in(
    name: str, keys: pl.Series, text: pl.Series, warnings: list[str]
) -> list[str]:
    """Return the word that stands in for an empty cell in most rows, if one does."""
    is_stand_in = keys.str.to_lowercase().is_in(_STAND_INS).fill_null(False)
    if 2 * is_stand_in.sum() <= len(keys):
        return []
    warnings.append(
        f"In column {quoted(name)}, {quoted(text.filter(is_stand_in)[0])} fills most "
        "rows, and is read as unlabelled. If it is a class, set `unlabeled` to ''."
    )
    return _STAND_INS


def seeming_lists(labels: pl.Series) -> list[str]:
    """Return a warning about classes such as "a;b", which seem to be several."""
    names = as_text(labels).drop_nulls().unique(maintain_order=True)
    keys, lists = value_keys(tidy(names, ()), match_case=False).to_list(), []
    classes = set(keys)
    for key, shown in zip(keys, names, strict=True):
        parts = re.split(r" ?[;|,+/&] ?| and ", key)
        known = [part in classes for part in parts]
        joined = all(known) or re.search("[;|]", key) or ("," in key and any(known))
        if joined and len(parts) > 1 and all(parts):
            lists.append(shown)
    warning = (
        f"In column {quoted(labels.name)}, some cells seem to hold several labels: "
        f"{listed(lists, 3)}. Each is read as a class of its own."
    )
    return [warning] if lists else []


def cased_classes(cells: pl.Series) -> tuple[str, ...]:
    """Return, in lower case, the classes whose spellings differ, as AA and Aa may."""
    keys = distinct_keys(tidy(without_lists(unnamed(cells))), match_case=False)
    folded = keys.drop_nulls().unique().str.to_lowercase()
    return tuple(folded.filter(folded.is_duplicated()).unique().sort())


def label_keys(
    cells: pl.Series, unlabeled: Sequence[str] | None, warnings: list[str]
) -> pl.Series:
    """Return a key for each cell's spellings, and null where a row is unlabelled."""
    unlabeled = [unlabeled] if isinstance(unlabeled, str) else unlabeled
    name, cells = cells.name, unnamed(cells)
    if unlabeled is None and cells.dtype == pl.Enum:
        return declared_keys(cells)
    text = tidy(cells, unlabeled)
    if unlabeled is not None:
        markers = value_keys(pl.Series(unlabeled, dtype=pl.String), match_case=False)
        return blank_out(value_keys(text, match_case=False), markers.to_list())
    dashes = [] if (text == "+").any() else ["-", "--", "\u2013", "\u2014"]
    text = blank_out(text, [".", *dashes])  # Statistics packages write a period.
    keys = value_keys(text, match_case=False)
    marked = tidy(cells.filter(keys.is_null()), ()).drop_nulls()
    if len(marked) and keys.null_count() > len(marked):
        warnings.append(
            f"In column {quoted(name)}, {listed(marked.unique().sort())} is read "
            f"as unlabelled ({count(len(marked), 'row')}), like the empty cells. "
            "If it is a class, set `unlabeled` to ''."
        )
    keys = blank_out(keys, _stand_in(name, keys, text, warnings))
    if (keys == "-1").any() and _minus_one_is_a_gap(name, keys, warnings):
        keys = blank_out(keys, ["-1"])
    return keys


def read_labels(
    cells: pl.Series,
    unlabeled: Sequence[str] | None,
    *,
    match_case: bool,
    cased: Sequence[str] | None = None,
) -> tuple[pl.Series, list[str]]:
    """Return one spelling for each class, null for unlabelled rows, and warnings.

    Letter case matters in the classes of `cased`, by default the `cased_classes`.
    """
    warnings: list[str] = []
    name, cells = cells.name, without_lists(unnamed(cells))
    text = keys = label_keys(cells.alias(name), unlabeled, warnings)
    if unlabeled is not None or cells.dtype != pl.Enum:
        text = tidy(cells, ()).set(keys.is_null(), None)
        cased = cased_classes(cells) if cased is None else cased
        if match_case or cased:
            is_cased = keys.is_in(cased).fill_null(False) | match_case
            keys = value_keys(text, match_case=True).zip_with(is_cased, keys)

    groups = spellings(text, keys)
    if merged := merged_spellings(groups):
        warnings.append(
            f"In column {quoted(name)}, these are read as one class: "
            f"{listed(merged, quote=False)}. Set `match_case` if letter case matters."
        )
    # Each class comes back as it was typed, in the column's own type.
    typed = cells.dtype.is_integer() or cells.dtype == pl.Boolean
    source = cells if typed else as_text(cells).str.strip_chars()
    usual = text.is_in(groups["spellings"].list.first().implode())
    pairs = pl.DataFrame({"key": keys, "label": source}).filter(usual).drop_nulls()
    chosen = pairs.group_by("key").agg(pl.col("label").mode().min())
    labels = keys.replace_strict(
        chosen["key"], chosen["label"], default=None, return_dtype=source.dtype
    )
    if cells.dtype.is_float():
        whole = labels.cast(pl.Int64, strict=False)
        labels = whole if whole.null_count() == labels.null_count() else labels
    return labels.alias(name), warnings
