"""Work out the verdict on a table that is being finished."""

import numpy as np
import polars as pl

from nearkin._checking.counts import class_count
from nearkin._checking.intervals import Estimate
from nearkin._checking.verdict import Verdict
from nearkin._core.types import Index
from nearkin._labelling.finishing import Finishing
from nearkin._labelling.ledger import NO_CLASS


def _guessed(state: Finishing) -> Index:
    """Return how many rows without an answer are predicted to have each name."""
    ledger, evidence, fit = state.ledger, state.evidence, state.fit
    if evidence is not None:
        return ledger.sizes(evidence.predicted[evidence.truth == NO_CLASS])
    # The spare last place takes the classes that have gone since the fit.
    sizes = np.zeros(len(ledger.classes) + 1, int)
    if fit.best_guess is not None:
        found = fit.best_guess.sizes(~ledger.is_known)
        np.add.at(sizes, ledger.places_of(fit.names), found)
    return sizes[:-1]


def _class_sizes(state: Finishing) -> dict[str, Estimate]:
    """Count each class: its known rows, and those among the others by the sample."""
    ledger, evidence = state.ledger, state.evidence
    n_unknown, sizes = int((~ledger.is_known).sum()), {}
    n_known, guessed = ledger.sizes(ledger.codes[ledger.is_known]), _guessed(state)
    drawn = np.empty(0, np.intp)
    if evidence is not None:
        drawn = np.flatnonzero(evidence.truth[: evidence.n_drawn] != NO_CLASS)
    for code, name in enumerate(ledger.classes):
        value, low, high = float(guessed[code]), 0.0, float(n_unknown)
        if state.goal.find is None:
            low, high = (
                max(value - state.most_errors, 0),
                min(value + state.most_errors, high),
            )
        elif name == state.goal.find:
            high = state.most_errors
        if evidence is not None and len(drawn):
            is_member = ledger.have(name, evidence.truth)
            found = class_count(
                ledger.have(name, evidence.predicted).astype(float),
                drawn,
                is_member[drawn],
            )
            unsure = evidence.n_uncovered + evidence.n_drawn - len(drawn)
            seen = int(is_member.sum())
            value = found.value - seen
            low = float(np.clip(found.low - seen - unsure, low, high))
            high = float(np.clip(found.high - seen + unsure, low, high))
        ends = np.array([np.clip(value, low, high), low, high]) + n_known[code]
        if n_known[code] or guessed[code]:
            sizes[name] = Estimate(*ends.tolist())
    return sizes


def verdict_of(state: Finishing) -> Verdict:
    """Return what can be said of a table on the way to its goal."""
    ledger, sizes = state.ledger, _class_sizes(state)
    target, n_known = state.fit.dataset.labelled, int(ledger.is_known.sum())
    labels = target.typed(pl.Series(list(sizes), dtype=pl.String), ledger.dtype)
    return Verdict(
        goal=state.goal,
        certified=state.is_certified,
        n_answered=n_known,
        n_predicted=len(ledger.codes) - n_known,
        n_skipped=int(ledger.is_skipped.sum()),
        most_wrong=state.most_errors,
        counts=dict(zip(labels, sizes.values(), strict=True)),
        answers_left=state.answers_left,
        n_found=state.n_found,
        expected_wrong=state.expected_errors,
        noun=target.noun,
    )
