"""What the page shows, as plain values. Rows are numbers, and classes are codes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

import numpy as np

from nearkin._checking.certification import fewest_answers
from nearkin._checking.intervals import Estimate
from nearkin._core.errors import InputError
from nearkin._core.types import Index
from nearkin._core.wording import listed, with_flags
from nearkin._embedding.hub import has_extra
from nearkin._encoding.columns.text import read_by_words
from nearkin._labelling.dataset import positions
from nearkin._labelling.events import Answers, LabelOrigin, Marked, Noted
from nearkin._labelling.fit import Fit
from nearkin._labelling.job import Labelling
from nearkin._labelling.ledger import NO_CLASS
from nearkin._labelling.naming import class_called
from nearkin._labelling.results import Results
from nearkin._labelling.state import State
from nearkin._labelling.workbench import Workbench
from nearkin._server import similar
from nearkin._server.layout import place_rows
from nearkin._server.review import review
from nearkin._server.shown_cells import ShownCells
from nearkin._server.words import Vocabulary
from nearkin._targets.predictions import UNCERTAIN
from nearkin._targets.tags import Tags

Json = dict[str, Any]

#: Cells are cut to so many letters in a list of rows, and in a row shown alone.
_SHORT, _LONG = 240, 20_000
_N_NEAREST, _N_SIMILAR = 4, 8
#: The review lists at most so many suspects and groups, and so many confusions.
_MOST_LISTED, _MOST_CONFUSIONS = 30, 12
#: Words are counted in about so many rows.
_TEXTS_COUNTED = 3000
#: The history comes in pages of so many rows.
_HISTORY_PAGE = 50


def _floats(*columns: Any) -> bytes:
    """Return columns one after another, as a browser reads them without parsing."""
    return np.array(columns, "<f4").tobytes()


class Views:
    """Answers the page's questions about one workbench."""

    def __init__(self, bench: Workbench[Labelling]) -> None:
        self._bench, self._table = bench, bench.dataset.table
        self.cells = ShownCells(bench.dataset)
        self._has_extra = has_extra()
        #: Slow work takes turns, and the last result of each kind is kept.
        self.slow_work = Lock()
        # The map takes seconds, and must not wait for a review that takes minutes.
        self._mapping = Lock()
        self._review, self._map = lru_cache(1)(review), lru_cache(1)(self._places)
        self._reviewed: Results | None = None

    def _lines(
        self, state: State, rows: Sequence[int] | Index, longest: int = _SHORT
    ) -> list[Json]:
        lines, confidence = [], state.confidence
        for row, cells in zip(rows, self.cells.of(rows, longest), strict=True):
            codes, is_known = state.codes_in(row), bool(state.ledger.is_known[row])
            said = state.ledger.memberships[state.ledger.codes[row]]
            lines.append(
                {
                    "row": int(self._table.row_numbers[row]),
                    "cells": cells,
                    "code": next(iter(codes), NO_CLASS),
                    "codes": codes,
                    "label": state.ledger.label_of(row),
                    "answered": np.flatnonzero(said == 1).tolist(),
                    "known": is_known,
                    "confidence": confidence[row] if state.is_predicted[row] else None,
                }
            )
        return lines

    def _card(self, state: State, row: int) -> Json:
        """Return a row whole, with what the model makes of it unless that is hidden."""
        [card], fit = self._lines(state, [row], _LONG), state.fit
        chances = state.probabilities(row)
        card["probabilities"] = None if chances is None else chances.round(4).tolist()
        card["unfamiliar"] = bool(state.novelty()[row] > 1)
        said = state.ledger.memberships[state.ledger.codes[row]]
        is_late = (said < 0) & state.ledger.is_outdated[row]
        card["late"] = np.flatnonzero(is_late).tolist()
        card["hidden"] = bool(state.hidden[row])
        card["note"] = state.ledger.notes.get(row, "")
        card["telling_words"] = []
        if chances is not None and card["codes"] and "text" in self.cells.kinds:
            card["telling_words"] = self._vocabulary.telling(
                self._texts([row])[0], state.have(card["code"], self._counted)
            )
        card["nearest"] = []
        if fit is not None and not state.hidden[row]:
            labelled = np.flatnonzero(state.ledger.learned_codes != NO_CLASS)
            rows, _ = similar.nearest(fit, row, labelled, _N_NEAREST)
            card["nearest"] = self._lines(state, rows)
        return card

    def table(self) -> Json:
        """Return what no label changes."""
        job, cells = self._bench.job, self.cells
        later = [note for note in job.notes if note not in job.results.dataset.notes]
        notes = (*self._table.notes, *self._bench.dataset.notes, *later)
        return {
            "name": self._table.path.resolve().name if self._table.path else "a table",
            "target": job.target,
            "has_tags": isinstance(self._bench.dataset.target, Tags),
            "n_rows": len(self._table.cells),
            "columns": cells.names,
            "kinds": cells.kinds,
            "n_columns_left_out": cells.n_left_out,
            "match_case": self._bench.dataset.encoder.match_case,
            "labels_file": self._bench.path.name,
            "uncertain_below": UNCERTAIN,
            "notes": [with_flags(note) for note in notes],
        }

    def _meaning(self, state: State) -> Json:
        """Return whether text could be read by its meaning, and how far that is."""
        task, problem, _ = state.embedding
        return {
            "by_words": bool(read_by_words(self._bench.dataset.encoded.columns)),
            "installed": self._has_extra,
            "task": task,
            "problem": problem and with_flags(problem),
        }

    def state(self, state: State) -> Json:
        """Return the classes, the progress, and the row to label."""
        ledger, status, row = state.ledger, state.status, state.next_row
        n_labels = ledger.sizes(ledger.learned_codes).tolist()
        n_predicted = state.predicted_sizes().tolist()
        confidence = state.confidence[state.is_predicted]
        audit = ledger.audit and {
            "size": len(ledger.audit.rows),
            "n_answered": int(ledger.is_known[ledger.audit.rows].sum()),
            "accept": ledger.audit.accept,
        }
        return {
            "version": state.version,
            "classes": [
                {
                    "name": name,
                    "slot": ledger.slots[name],
                    "description": ledger.descriptions.get(name, ""),
                    "n_labels": given,
                    "n_predicted": predicted,
                }
                for name, given, predicted in zip(
                    ledger.classes, n_labels, n_predicted, strict=True
                )
            ],
            "n_labelled": int((ledger.is_known & (ledger.learned_codes >= 0)).sum()),
            "n_predicted": len(confidence),
            "n_uncertain": int((confidence < UNCERTAIN).sum()),
            "n_outdated": int(ledger.is_outdated.sum()),
            "n_skipped": int(ledger.is_skipped.sum()),
            "n_fits": status.n_finished,
            "busy": status.is_busy,
            "has_model": state.has_model,
            "problem": status.problem and with_flags(status.problem),
            "warnings": [
                *map(with_flags, status.ready.warnings if status.ready else [])
            ],
            "meaning": self._meaning(state),
            "last_change": state.last_change,
            "is_foreign": state.is_foreign,
            "last_undone": state.last_undone,
            "audit": audit,
            "goal": ledger.goal and asdict(ledger.goal),
            "checking": state.is_checking,
            "card": None if row is None else self._card(state, row),
        }

    def renamed(self, old: str, new: str) -> Json:
        """Return the name that renaming would give a class, and whether that merges."""
        others = [name for name in self._bench.classes if name != old]
        try:
            name = class_called(self._bench.dataset.labelled, new, others)
        except InputError:  # The change itself will say what is wrong with it.
            name = new
        return {"name": name, "is_merge": name in others}

    def rows(self, numbers: Sequence[int]) -> list[Json]:
        """Return some rows, for a list."""
        return self._lines(self._bench.state(), positions(numbers, self._table))

    def _texts(self, rows: Sequence[int] | Index) -> list[str]:
        is_text = [kind == "text" for kind in self.cells.kinds]
        return [
            " ".join(cell for cell, wanted in zip(row, is_text, strict=True) if wanted)
            for row in self.cells.of(rows, _LONG)
        ]

    @cached_property
    def _counted(self) -> Index:
        n_rows = len(self._table.cells) if "text" in self.cells.kinds else 0
        return np.arange(0, n_rows, 1 + n_rows // _TEXTS_COUNTED)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._texts(self._counted))

    def history(self, kind: str, first: int) -> Json:
        """Return a page of the rows that were answered, skipped or written about."""
        state = self._bench.state()
        ledger, newest_first = state.ledger, state.history.newest_first
        lists = {
            "answers": (rows := newest_first(Answers))[ledger.codes[rows] != NO_CLASS],
            "skipped": (rows := newest_first(Marked))[ledger.is_skipped[rows]],
            "notes": (rows := newest_first(Noted))[np.isin(rows, list(ledger.notes))],
        }
        if kind not in lists:
            raise InputError(f"The history has {listed(lists)}.")
        rows = lists[kind][first : first + _HISTORY_PAGE]
        lines = self._lines(state, rows)
        for row, line in zip(rows.tolist(), lines, strict=True):
            line["note"] = ledger.notes.get(row, "")
            line["checked"] = bool(ledger.origins[row] == LabelOrigin.CHECKED)
            line["in_audit"] = ledger.audit is not None and row in ledger.audit.rows
            # A check may have drawn a skipped row, and counts its answer if one comes.
            if not line["known"]:
                line |= {
                    "code": NO_CLASS,
                    "codes": line["answered"],
                    "confidence": None,
                }
        sizes = {name: len(rows) for name, rows in lists.items()}
        return {"sizes": sizes, "page_size": _HISTORY_PAGE, "lines": lines}

    def row(self, number: int) -> Json:
        """Return a row whole, with the most similar rows and why they are."""
        state, row = self._bench.state(), int(positions([number], self._table)[0])
        card, fit = self._card(state, row), state.fit
        card["similar"] = []
        if fit is not None and not state.hidden[row]:
            rows, distances = similar.nearest(fit, row, None, _N_SIMILAR)
            own, *texts = self._texts([row, *rows])
            card["similar"] = self._lines(state, rows)
            for place, line in enumerate(card["similar"]):
                line["distance"] = distances[place]
                line["columns"] = similar.shared_columns(fit, row, rows[place])
                line["words"] = self._vocabulary.shared(own, texts[place])
        return card

    def search(self, text: str) -> list[int]:
        """Return the numbers of the rows that have these words."""
        return self._table.row_numbers[self.cells.search(text)].tolist()

    def predictions(self) -> bytes:
        """Return every row's number, class, whether that is known, and two scores.

        A table of tags has further columns, for those.
        """
        state, numbers = self._bench.state(), self._table.row_numbers
        scores = state.confidence, state.novelty()
        is_known = state.ledger.is_known
        return _floats(numbers, state.shown(), is_known, *scores, *state.packed())

    @staticmethod
    def _places(fit: Fit) -> bytes:
        return _floats(*place_rows(fit.metric, fit.encoded.X).T)

    def map(self) -> bytes:
        """Return every row's two coordinates under the last fit's distance."""
        fit = self._bench.state().fit or self._bench.fitted_state().fit
        with self._mapping:
            return self._map(fit)

    def _results(self) -> Results:
        if not (state := self._bench.fitted_state()).has_model:
            is_tags = isinstance(state.ledger.target, Tags)
            what = "a few rows" if is_tags else "rows of at least two classes"
            raise InputError(f"Label {what} first.")
        return self._bench.results_of(state)

    def review(self, *, anew: bool) -> Json:
        """Return the last review or one made `anew`, less what has been dealt with."""
        results = self._results() if anew or self._reviewed is None else self._reviewed
        with self.slow_work:
            if self._reviewed is None or self._reviewed.fit is not results.fit:
                self._reviewed = results
            found, fit = self._review(self._reviewed), self._reviewed.fit
        state = self._bench.state()
        codes = state.ledger.places_of(fit.names).tolist()
        taught = state.ledger.codes_of(fit.taught.labels)
        suspects = [
            suspect
            for suspect in found.suspects
            if state.ledger.learned_codes[suspect.row]
            == taught[fit.taught.codes[suspect.row]]
            != NO_CLASS
            and suspect.row not in state.ledger.confirmed
        ]
        groups = [
            g for g in found.groups if (state.ledger.codes[g.rows] == NO_CLASS).all()
        ]
        return {
            "is_current": fit.taught == state.ledger.training_labels,
            "error": found.error and asdict(found.error),
            "obstacle": found.obstacle,
            "n_suspects": len(suspects),
            "suspects": [
                self._card(state, suspect.row)
                | {"likeliest": codes[suspect.likeliest], "chance": suspect.probability}
                for suspect in suspects[:_MOST_LISTED]
            ],
            "groups": [
                {
                    "n_rows": group.size,
                    "rows": self._table.row_numbers[group.rows].tolist(),
                    "examples": self._lines(state, group.examples),
                }
                for group in groups[:_MOST_LISTED]
            ],
            "confusions": [
                asdict(c) | {"truth": codes[c.truth], "predicted": codes[c.predicted]}
                for c in found.confusions[:_MOST_CONFUSIONS]
                if NO_CLASS not in (codes[c.truth], codes[c.predicted])
            ],
        }

    def audit(self) -> Json | None:
        """Return what the audit's answers show so far, if there are any."""
        results = self._results()
        if (found := results.audit) is None:
            return None
        drawn, ledger = results.ledger.audit, results.ledger
        assert drawn is not None
        is_final = ledger.is_known[drawn.rows].all() or found.verdict in found.warnings
        return {
            "n_answered": found.n_audited,
            "accuracy": asdict(found.accuracy),
            "counts": self._sizes(results, found.counts),
            "n_accepted": int(found.accepted.sum()),
            "n_more": found.n_more if is_final else None,
            "verdict": with_flags(found.verdict) if is_final else None,
            "warnings": [
                w
                for w in found.warnings
                if "got no answer" not in w and w != found.verdict
            ],
        }

    def _sizes(self, results: Results, counts: Mapping[Any, Estimate]) -> list[Json]:
        names = results.dataset.labelled.named(list(counts), results.ledger.classes)
        codes = results.ledger.places_of(name or "" for name in names).tolist()
        return [
            {"code": code, **asdict(estimate)}
            for code, estimate in zip(codes, counts.values(), strict=True)
            if code != NO_CLASS
        ]

    def audit_plan(self, accept: float) -> Json:
        """Return the fewest rows with which an audit can certify anything."""
        n_open = int((~self._bench.state().ledger.is_known).sum())
        return {"fewest": fewest_answers(n_open, accept) if n_open else 0}

    def verdict(self) -> Json | None:
        """Return where the table stands against its goal, and how it got there."""
        state = self._bench.state()
        if (
            state.fit is None
            or (found := (results := self._bench.results_of(state)).verdict) is None
        ):
            return None
        return found.summary() | {
            "counts": self._sizes(results, found.counts),
            "caveats": [*map(with_flags, found.caveats)],
            "forecasts": [astuple(forecast) for forecast in state.ledger.forecasts],
        }
