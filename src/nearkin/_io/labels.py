"""Turn a half-filled column into class labels."""

import difflib
import re
from collections.abc import Sequence

import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.wording import count, listed, quoted
from nearkin._io.cells import (
    as_text,
    blank_out,
    declared_keys,
    merged_spellings,
    spellings,
    tidy,
    unnamed,
    value_keys,
)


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


def _warn_of_typos(name: str, groups: pl.DataFrame, warnings: list[str]) -> None:
    """Point out a class with one label whose name is nearly that of a larger one."""
    words = groups.filter(~pl.col("key").str.contains("[0-9]")).head(200)
    shown = dict(zip(words["key"], words["spellings"].list.first(), strict=True))
    common = words.filter(pl.col("size") > 1)["key"].to_list()
    for key in words.filter(pl.col("size") == 1)["key"]:
        close = difflib.get_close_matches(key, common, n=1, cutoff=0.8)
        if close and key[-2:] != f" {key[-1]}":  # "type a" is no slip for "type b".
            warnings.append(
                f"In column {quoted(name)}, {quoted(shown[key])} occurs once and is a "
                f"class of its own. Should it be {quoted(shown[close[0]])}?"
            )


def _warn_of_lists(name: str, groups: pl.DataFrame, warnings: list[str]) -> None:
    """Point out classes such as "a;b", which seem to be several."""
    classes, lists = set(groups["key"]), []
    for key, shown in zip(groups["key"], groups["spellings"].list.first(), strict=True):
        parts = re.split(r" ?[;|,+/&] ?| and ", key)
        known = [part in classes for part in parts]
        joined = all(known) or re.search("[;|]", key) or ("," in key and any(known))
        if joined and len(parts) > 1 and all(parts):
            lists.append(shown)
    if lists:
        warnings.append(
            f"In column {quoted(name)}, some cells seem to hold several labels: "
            f"{listed(lists, 3)}. Each is read as a class of its own, since a row gets "
            "one class."
        )


def read_labels(
    cells: pl.Series, unlabeled: Sequence[str] | None, *, match_case: bool
) -> tuple[pl.Series, list[str]]:
    """Return one spelling for each class, null for unlabelled rows, and warnings."""
    warnings: list[str] = []
    unlabeled = [unlabeled] if isinstance(unlabeled, str) else unlabeled
    name, cells = cells.name, unnamed(cells)
    text = tidy(cells, unlabeled)
    if unlabeled is None:
        dashes = [] if (text == "+").any() else ["-", "--", "\u2013", "\u2014"]
        text = blank_out(text, [".", *dashes])  # Statistics packages write a period.
    keys = value_keys(text, match_case=match_case)
    if unlabeled is None and cells.dtype == pl.Enum:
        text = keys = declared_keys(cells)
    elif unlabeled is not None:
        markers = value_keys(pl.Series(unlabeled, dtype=pl.String), match_case=False)
        keys = blank_out(keys, markers.to_list())
    else:
        marked = tidy(cells.filter(keys.is_null()), ()).drop_nulls()
        if len(marked) and keys.null_count() > len(marked):
            warnings.append(
                f"In column {quoted(name)}, {listed(marked.unique().sort())} is read "
                f"as unlabelled ({count(len(marked), 'row')}), like the empty cells. "
                "If it is a class, set `unlabeled` to ''."
            )
        if (keys == "-1").any() and _minus_one_is_a_gap(name, keys, warnings):
            keys = blank_out(keys, ["-1"])

    groups = spellings(text, keys)
    if merged := merged_spellings(groups):
        warnings.append(
            f"In column {quoted(name)}, these are read as one class: "
            f"{listed(merged, quote=False)}. Set `match_case` if letter case matters."
        )
    _warn_of_typos(name, groups, warnings)
    _warn_of_lists(name, groups, warnings)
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
