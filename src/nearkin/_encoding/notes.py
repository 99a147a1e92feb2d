"""Say what an encoder made of a table's columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from nearkin._core.wording import count, listed
from nearkin._embedding.hub import has_extra
from nearkin._encoding.columns.base import Column
from nearkin._encoding.columns.text import read_by_words
from nearkin._encoding.encoded import Encoded
from nearkin._encoding.kinds import LEFT_OUT, Kind
from nearkin._encoding.parse import ColumnReader

#: Columns that are left out on these guesses are the likeliest to be wanted back.
_GUESSED = ("identifier", "sparse", "annotation")


def kind_notes(found: Mapping[str, str], kinds: Mapping[str, Kind]) -> list[str]:
    """List the columns by the kind that each was `found` to be."""
    names = defaultdict(list)
    for name, kind in found.items():
        names[kind].append(name)
    return [
        f"{kind.noun.capitalize()}: {listed(names[kind.name])}."
        for kind in kinds.values()
        if names[kind.name]
    ] + [
        f"Left out as {reason}: {listed(names[kind])}"
        + (" (`numeric`, `categorical`)." if kind in _GUESSED else ".")
        for kind, reason in LEFT_OUT.items()
        if names[kind]
    ]


def decimal_notes(numbers: Sequence[ColumnReader]) -> list[str]:
    """Say so if these columns were found to have decimal commas."""
    has_commas = any(
        (cells.numbers.decimal or cells.conventions.usual_decimal) == ","
        for cells in numbers
        if cells.conventions.decimal is None
    )
    return ["Numbers have decimal commas (`decimal`)."] if has_commas else []


def words_only_notes(columns: Sequence[Column]) -> list[str]:
    """Say so if free text is read with no pretrained model."""
    if not (names := read_by_words(columns)):
        return []
    install = "" if has_extra() else "; first run pip install 'nearkin[embed]'"
    return [
        f"Read {listed(names)} by words alone. `embed` reads the meaning too, and "
        f"usually does much better{install}."
    ]


def gap_notes(encoded: Encoded) -> list[str]:
    """Say where gaps were filled, and where they were learned from."""
    notes, gaps = [], encoded.gaps
    if gaps.any():
        sources = dict.fromkeys(encoded.sources[gaps.any(axis=0)])
        notes.append(
            f"Filled gaps in {count(int(gaps.any(axis=1).sum()), 'row')} with the "
            f"column's mean: {listed(sources)} (`missing`)."
        )
    marked = [c.name for c in encoded.columns if f"{c.name}=(blank)" in c.feature_names]
    if marked:
        notes.append(f"Learned also from which cells are empty: {listed(marked)}.")
    return notes
