"""Draw the rows of an audit, and tell later whether a sample is such a draw.

Each drawn row has a mark such as ``17 of 200 (draw 3fa9c1d2.0.1000.5be21c07)``. From it
the draw can be made again: it holds the seed, how many rows were drawn with that seed
before, the table's length, and a digest of the table's rows with their labels.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index, Mask
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.events import AuditDrawn
from nearkin._labelling.ledger import NO_CLASS, Ledger
from nearkin._labelling.row_ids import mixed, text_ids

#: A drawn sample has this column of marks.
DRAW_COLUMN = "audit_draw"
#: What a target of tags refuses.
AN_AUDIT = "Unlike 'nearkin finish', an audit"
_MARK = re.compile(
    r"\d+ of (\d{1,9})"
    r"(?: \(draw ([0-9a-f]{8})\.(\d{1,9})\.(\d{1,12})\.([0-9a-f]{8})\))?"
)
#: The page of the first release counted its seeds up, one for each audit.
_FIRST_RELEASE_SEEDS = 20


class _Draw(NamedTuple):
    size: int
    #: The other fields are not in a mark of the first release.
    seed: int | None = None
    start: int = 0
    n_rows: int = 0
    digest: str = ""


class Sample(NamedTuple):
    """An audit's rows, also those whose lines were deleted, and all it drew from."""

    rows: Index
    population: Mask


def _read_mark(mark: str | None) -> _Draw | None:
    if not (found := _MARK.fullmatch((mark or "").strip())):
        return None
    size, seed, start, n_rows, digest = found.groups()
    if seed is None:
        return _Draw(int(size))
    return _Draw(int(size), int(seed, 16), int(start), int(n_rows), digest)


def _digest(dataset: Dataset, ledger: Ledger, n_rows: int) -> str:
    """Return what changes with the first rows or their labels, but not their order."""
    labels = text_ids([*(name.lower() for name in ledger.labels), ""])
    rows = dataset.row_ids[:n_rows] ^ labels[ledger.learned_codes[:n_rows]]
    return f"{int(mixed(rows).sum()) >> 32:08x}"


def shuffled(dataset: Dataset, among: Mask, seed: int) -> Index:
    """Return some rows in a random order that does not depend on the table's."""
    rows = np.flatnonzero(among)
    ids = dataset.row_ids[rows]
    repeats = pl.DataFrame({"id": ids}).select(pl.int_range(pl.len()).over("id"))
    keys = mixed(
        mixed(ids ^ np.uint64(seed)) + repeats.to_numpy()[:, 0].astype(np.uint64)
    )
    return rows[np.argsort(keys, kind="stable")]


def _population(ledger: Ledger, n_rows: int) -> Mask:
    return (ledger.learned_codes == NO_CLASS) & (np.arange(len(ledger.codes)) < n_rows)


def draw_audit(
    dataset: Dataset, ledger: Ledger, count: int, accept: float, seed: int
) -> AuditDrawn:
    """Draw unlabelled rows at random, or go on with the audit that is under way."""
    dataset.labelled.need_classes(AN_AUDIT)
    digest, start = _digest(dataset, ledger, len(dataset)), 0
    seed ^= int(digest, 16)  # Other labels give another sample.
    among, held = _population(ledger, len(dataset)), np.empty(0, np.intp)
    if ledger.audit is not None:
        held, draws = (
            ledger.audit.rows,
            map(_read_mark, dict.fromkeys(ledger.audit.marks)),
        )
        if earlier := [d for d in draws if d and d.digest == digest]:
            last = max(earlier, key=lambda draw: draw.start + draw.size)
            seed, start = last.seed or 0, last.start + last.size
    order = shuffled(dataset, among, seed)[start:]
    # Rows that have an answer from another draw stay in this one, so that it can be
    # made again, but they are not asked twice.
    is_new = ~np.isin(order, held)
    size = int(np.searchsorted(np.cumsum(is_new), min(count, is_new.sum()))) + 1
    if not is_new.any():
        raise InputError("Every row has a label or an answer, so none is left to draw.")
    places = np.flatnonzero(is_new[:size])
    draw = f"(draw {seed:08x}.{start}.{len(dataset)}.{digest})"
    marks = tuple(f"{place + 1} of {size} {draw}" for place in places)
    return AuditDrawn(order[places], marks, accept)


def _first_release_draw(ledger: Ledger, rows: Index, size: int, seed: int) -> Index:
    """Return the draw by position that holds all of `rows`, or else any other."""
    among = ledger.learned_codes == NO_CLASS
    for tried in range(seed, seed + _FIRST_RELEASE_SEEDS):
        order = np.random.default_rng(tried).permutation(len(among))
        if np.isin(rows, drawn := order[among[order]][:size]).all():
            break
    return drawn


def verified_sample(dataset: Dataset, ledger: Ledger, seed: int) -> Sample | str:
    """Return the sample of the ledger's audit, or why it is no random sample."""
    assert ledger.audit is not None
    rows, draws = ledger.audit.rows, [*map(_read_mark, ledger.audit.marks)]
    not_drawn = "its rows were not drawn by 'nearkin audit' from the table as it is now"
    if None in draws:
        return "not all its rows were drawn at random by 'nearkin audit'"
    distinct = [draw for draw in dict.fromkeys(draws) if draw]
    lengths = {draw.n_rows or len(dataset) for draw in distinct}
    if len(lengths) > 1:
        return "the table grew between two of its draws"
    population, parts = _population(ledger, n_rows := lengths.pop()), []
    for draw in (draw for draw in distinct if draw.seed is not None):
        if draw.digest != _digest(dataset, ledger, n_rows):
            return "the rows or their labels have changed since it was drawn"
        order = shuffled(dataset, population, draw.seed or 0)
        parts.append(order[draw.start : draw.start + draw.size])
    if old := [place for place, draw in enumerate(draws) if draw and draw.seed is None]:
        # Each of those lists went on where the last had ended.
        firsts = sum(
            str(ledger.audit.marks[place]).startswith("1 of ") for place in old
        )
        sizes = [draw.size for draw in distinct if draw.seed is None]
        size = max(sum(sizes), len(old), firsts * min(sizes))
        parts.append(_first_release_draw(ledger, rows[old], size, seed))
    drawn = np.unique(np.concatenate(parts))
    # In a sorted table, an answer may stand on a row identical to the drawn one.
    ids, deleted = dataset.row_ids, []
    unmatched = Counter(ids[np.setdiff1d(rows, drawn)].tolist())
    for row in np.setdiff1d(drawn, rows).tolist():
        if unmatched[int(ids[row])]:
            unmatched[int(ids[row])] -= 1
        else:
            deleted.append(row)
    if unmatched.total() or not population[rows].all():
        return not_drawn
    return Sample(np.append(rows, np.array(deleted, np.intp)), population)
