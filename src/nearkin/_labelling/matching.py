"""Find the row of a table that each line of a file of labels is about.

A row is known by its cells. Its number is only a hint, since the table may have been
sorted or extended since the file was written.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import count, listed, quoted
from nearkin._io.cells import as_text, tidy, unnamed
from nearkin._io.folders import IMAGE
from nearkin._io.names import match_names
from nearkin._io.table import Table
from nearkin._labelling.comparing import ROUNDING, plain_text, same_cells
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.row_ids import Ids

#: A line that is about no row of the table gets this position.
UNKNOWN = -1
#: So many pairs of a line and a row are compared cell by cell, at most.
_MOST_PAIRS = 1_000_000
#: Lines whose cells fit several rows keep their numbers only if a shuffled table would
#: fit them all with less than this chance.
_CHANCE = 1e-3
#: A column is a renamed copy of one that holds at least this share of its values.
_COPIED_SHARE = 0.8


class _Copy(NamedTuple):
    """A column of the table, and its cells in the lines of a file."""

    ours: pl.Series
    theirs: pl.Series


def _copies(dataset: Dataset, lines: pl.DataFrame) -> list[_Copy]:
    """Pair the table's columns with the file's, by name or else by their values."""
    own = [c for c in dataset.content if not c.dtype.is_nested()]
    found = match_names([c.name for c in own], lines.columns)
    copies = [_Copy(c, lines[found[c.name]]) for c in own if c.name in found]
    if not (strays := [c for c in lines if c.name not in found.values() and c.count()]):
        return copies
    values = [(c, plain_text(c).implode()) for c in own if c.name not in found]
    for stray in strays:
        text = plain_text(stray).drop_nulls()
        shares = [
            int(text.is_in(cells).sum()) / max(len(text), 1) for _, cells in values
        ]
        if shares and max(shares) >= _COPIED_SHARE:
            copies.append(_Copy(values.pop(int(np.argmax(shares)))[0], stray))
    return copies


def _hashes(columns: Sequence[pl.Series], n_rows: int) -> Ids:
    frame = pl.DataFrame({f"c{place}": cells for place, cells in enumerate(columns)})
    return frame.hash_rows().to_numpy() if columns else np.zeros(n_rows, np.uint64)


class _Ranges(NamedTuple):
    """For each line, the rows that may fit it are ``order[start : start + size]``."""

    order: Index
    start: Index
    size: Index

    @classmethod
    def between(cls, values: Ids, low: Ids, high: Ids) -> "_Ranges":
        order = np.argsort(values, kind="stable")
        start = np.searchsorted(values[order], low, "left")
        return cls(order, start, np.searchsorted(values[order], high, "right") - start)


def _narrowest(ours: list[pl.Series], theirs: list[pl.Series]) -> _Ranges:
    """Narrow the search by the columns that came through unchanged, or by a number."""
    pairs = list(zip(ours, theirs, strict=True))
    intact = [(a, b) for a, b in pairs if b.is_in(a.implode()).fill_null(False).all()]
    keys = _hashes([b for _, b in intact], len(theirs[0]))
    options = [
        _Ranges.between(_hashes([a for a, _ in intact], len(ours[0])), keys, keys)
    ]
    for pair in pairs:
        a, b = (c.str.replace(",", ".").cast(pl.Float64, strict=False) for c in pair)
        if a.count() == pair[0].count() and b.count() == len(b):
            slack = ROUNDING * b.abs()
            ends = (b - slack).to_numpy(), (b + slack).to_numpy()
            options.append(_Ranges.between(a.to_numpy(), *ends))
    return min(options, key=lambda ranges: ranges.size.sum())


def _search(copies: list[_Copy], rows: Index) -> tuple[Index, Index]:
    """Return, for each line, one of the `rows` that fit it and how many do.

    Rows with exactly the line's cells rule out those that a spreadsheet could have
    turned into them.
    """
    ours = [plain_text(unnamed(copy.ours)[rows]) for copy in copies]
    theirs = [plain_text(copy.theirs) for copy in copies]
    keys = _hashes(theirs, 0)
    equal = _Ranges.between(_hashes(ours, 0), keys, keys)
    found, sizes = rows[equal.order[equal.start.clip(max=len(rows) - 1)]], equal.size
    if len(rest := np.flatnonzero(sizes == 0)):
        near = _narrowest(ours, [cells[rest] for cells in theirs])
        is_tried = np.cumsum(near.size) <= _MOST_PAIRS
        n_tried = near.size * is_tried
        lines = np.repeat(rest, n_tried)
        offsets = np.repeat(near.start - np.cumsum(n_tried) + n_tried, n_tried)
        tried = rows[near.order[offsets + np.arange(len(lines))]]
        for own, copy in copies:
            fits = same_cells(unnamed(own)[tried], unnamed(copy)[lines])
            lines, tried = lines[fits], tried[fits]
        found[lines] = tried
        sizes[rest] = np.bincount(lines, minlength=len(sizes))[rest]
        sizes[rest[~is_tried]] = np.maximum(near.size[~is_tried], 2)
    return found, sizes


class Matcher:
    """Matches the lines of any number of files to the rows of one table."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._table = dataset, dataset.table
        #: Which of several identical rows an old number was taken for. The files share
        #: this, so that two answers for two such rows do not land on one.
        self._twins: dict[tuple[int, int], int] = {}
        self._taken: set[int] = set()
        #: The rows that were found where they stood, before any had to be looked for.
        self._stayed: list[Index] = []

    def at_numbers(self, numbers: Index) -> Index:
        """Return where the rows with these numbers stand now, or `UNKNOWN`."""
        known = self._table.row_numbers
        rows = np.searchsorted(known, numbers).clip(max=len(known) - 1)
        return np.where(known[rows] == numbers, rows, UNKNOWN)

    def _staying(self, rows: Index) -> Index:
        """Return the rows that some lines fit, unless other lines have taken them."""
        if self._twins:
            return self.by_ids(
                self.dataset.row_ids[rows], self._table.row_numbers[rows]
            )
        self._stayed.append(rows)
        return rows

    def by_ids(self, ids: Ids, numbers: Index, own: pl.Series | None = None) -> Index:
        """Return the rows with these ids, or `UNKNOWN`.

        `numbers` are those that the rows had, and `own` their cells in the column of
        labels. Both only choose among identical rows.
        """
        every, rows = self.dataset.row_ids, self.at_numbers(numbers)
        if not self._twins and ((rows != UNKNOWN) & (every[rows] == ids)).all():
            return self._staying(rows)
        while self._stayed:
            stayed = self._stayed.pop()
            keys = zip(
                every[stayed].tolist(),
                self._table.row_numbers[stayed].tolist(),
                strict=True,
            )
            self._twins |= zip(keys, stayed.tolist(), strict=True)
            self._taken.update(stayed.tolist())
        order, start, size = _Ranges.between(every, ids, ids)
        found = np.where(size == 1, order[start.clip(max=len(order) - 1)], UNKNOWN)
        groups = defaultdict(list)
        for line in np.flatnonzero(size > 1).tolist():
            groups[start[line]].append(line)
        ours = plain_text(self.dataset.own_cells) if groups else pl.Series()
        theirs = None if own is None or not groups else plain_text(own)
        for first, lines in groups.items():
            twins = order[first : first + size[lines[0]]]
            found[lines] = self._among_twins(
                [(int(ids[line]), int(numbers[line])) for line in lines],
                rows[lines].tolist(),
                [None] * len(lines) if theirs is None else theirs[lines].to_list(),
                dict(zip(twins.tolist(), ours[twins], strict=True)),
            )
        return found

    def _among_twins(
        self,
        keys: list[tuple[int, int]],
        places: list[int],
        labels: list[str | None],
        twins: dict[int, str | None],
    ) -> list[int]:
        """Deal identical rows to lines. `twins` holds each row's label in the table."""
        free: dict[str | None, dict[int, None]] = defaultdict(dict)
        for row, label in twins.items():
            if row not in self._taken:
                free[label][row] = None
        # A line takes a row with its own label if it can, and else one with none.
        for choice in ("same place", "same label", "no label", "any"):
            for key, place, label in zip(keys, places, labels, strict=True):
                if key in self._twins:
                    continue
                pool = free[label if choice == "same label" else None]
                if choice == "same place":
                    pool = free[label] if place in free[label] else pool
                    if place not in pool:
                        continue
                elif choice == "any":
                    pool = max(free.values(), key=len)
                if pool:
                    row = place if choice == "same place" else next(iter(pool))
                    del pool[row]
                    self._twins[key] = row
                    self._taken.add(row)
        return [self._twins.get(key, UNKNOWN) for key in keys]

    def by_cells(
        self,
        lines: Table,
        numbers: Index,
        own: pl.Series,
        ids: Ids | None = None,
    ) -> Index:
        """Return the row of each line, whose columns are copies of the table's.

        `numbers` and `own` are as for `by_ids`. A line whose id is not found, since
        its row has been edited or saved in another way, is matched by its cells.
        """
        places = self.at_numbers(numbers)
        rows = (
            np.full(len(places), UNKNOWN)
            if ids is None
            else self.by_ids(ids, numbers, own)
        )
        if not len(rest := np.flatnonzero(rows == UNKNOWN)):
            return rows
        has_moved = (rows != places)[rows != UNKNOWN].any()
        places, is_placed = places[rest], places[rest] != UNKNOWN
        copies = _copies(self.dataset, lines.cells[rest]) if lines.cells.width else []
        if not copies and (has_moved or not is_placed.all() or ids is not None):
            raise self._unplaced(int(numbers[rest[np.argmin(is_placed)]]))
        pairs = [(unnamed(ours)[places], theirs) for ours, theirs in copies]
        may_stay = not has_moved and is_placed.all()
        if may_stay and all(_are_equal(*pair) for pair in pairs):
            rows[rest] = self._staying(places)
            return rows
        every = self.dataset.row_ids
        distinct = np.unique(every, return_index=True)[1]
        found, sizes = _search(copies, distinct)
        if may_stay and all(same_cells(*pair).all() for pair in pairs):
            is_sure = sizes == 1
            chance = np.prod(sizes.clip(min=1) / len(distinct))
            stay = every[found[is_sure]] == every[places[is_sure]]
            if stay.all() and (is_sure.any() or chance < _CHANCE):
                rows[rest] = self._staying(places)
                return rows
        rows[rest] = np.where(
            sizes == 1, self.by_ids(every[found], numbers[rest], own[rest]), UNKNOWN
        )
        if len(failed := np.flatnonzero(rows[rest] == UNKNOWN)):
            line = int(failed[0])
            number = int(lines.row_numbers[rest[line]])
            raise self._unmatched(number, sizes[line], copies, line, places[line])
        return rows

    def _unplaced(self, number: int) -> InputError:
        known = self._table.row_numbers
        return InputError(
            f"It names row {number}, and repeats no cells by which to find that. The "
            f"table's rows are numbered from {known[0]} to {known[-1]}. If the table "
            "has changed, use it as it was, or set `key`."
        )

    def _unmatched(
        self, number: int, n_fitting: int, copies: list[_Copy], line: int, place: int
    ) -> InputError:
        advice = "set `key` to a column that identifies the rows"
        if n_fitting > 1:
            return InputError(
                f"Its row {number} fits several rows of the table, which may have been "
                f"sorted. Use the table as it was, or {advice}."
            )
        cause = ""
        for ours, theirs in copies if place != UNKNOWN else ():
            old, new = as_text(ours[[place]]), as_text(theirs[[line]])
            if not cause and not same_cells(old, new)[0]:
                cause = (
                    f": it has {quoted(new[0])} in column {quoted(ours.name)}, where "
                    f"row {self._table.row_numbers[place]} has {quoted(old[0] or '')}"
                )
        return InputError(
            f"Its row {number} fits no row of the table{cause}. Mend the cell that was "
            f"changed, delete that line if its row has gone, or {advice}."
        )


def _are_equal(ours: pl.Series, theirs: pl.Series) -> bool:
    ours, theirs = as_text(ours), as_text(theirs)
    differs = ours.ne_missing(theirs)
    return plain_text(ours.filter(differs)).equals(plain_text(theirs.filter(differs)))


def by_picture(table: Table, paths: pl.Series) -> Index:
    """Match paths to the pictures of a folder, wherever they were written from."""
    assert table.path is not None
    start, names = len(table.path.parts), (table.path.name, table.path.resolve().name)
    exact = {PurePosixPath(p).parts: row for row, p in enumerate(table.cells[IMAGE])}
    within = {parts[start:]: row for parts, row in exact.items()}

    def find(path: str) -> int:
        if (parts := PurePosixPath(path).parts) in exact:
            return exact[parts]
        for cut in range(len(parts)):
            if (not cut or parts[cut - 1] in names) and parts[cut:] in within:
                return within[parts[cut:]]
        raise InputError(
            f"The folder has no picture {quoted(path)} any more. Put it back, or "
            "correct or delete its line."
        )

    return np.array([find(path or "") for path in as_text(paths)], np.intp)


def by_key(keys: pl.Series, wanted: pl.Series, warnings: list[str]) -> Index:
    """Return where in `keys` each of `wanted` is, or `UNKNOWN`."""
    rows = np.full(len(wanted), UNKNOWN)
    # A key that is not there as it stands may have lost its zeros in a spreadsheet.
    for spell in (lambda cells: tidy(cells, ()), plain_text):
        ours, theirs = spell(keys), spell(wanted)
        lines = np.flatnonzero((rows == UNKNOWN) & theirs.is_not_null().to_numpy())
        theirs = theirs[lines]
        if len(
            twice := theirs.filter(
                theirs.is_in(ours.filter(ours.is_duplicated()).implode())
            )
        ):
            raise InputError(
                f"Several rows of the table have {quoted(twice[0])} in column "
                f"{quoted(keys.name)}, so it cannot be the `key`."
            )
        first = ours.arg_unique()
        rows[lines] = theirs.replace_strict(
            ours[first], first, default=UNKNOWN, return_dtype=pl.Int64
        ).to_numpy()
    if len(strays := as_text(wanted).filter(rows == UNKNOWN).fill_null("")):
        message = f"not in the table's column {quoted(keys.name)}: {listed(strays, 3)}."
        if len(strays) == len(wanted):
            raise InputError(f"Its keys are {message}")
        warnings.append(
            f"Left out {count(len(strays), 'label')} with a key that is {message}"
        )
    return rows
