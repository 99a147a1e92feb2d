"""Choose the rows of a job that teach its model most."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy import sparse

from nearkin._choosing.informative import suggest
from nearkin._choosing.rare import likeliness, word_weights
from nearkin._core.types import Array, Index, Mask
from nearkin._io.cells import as_text
from nearkin._labelling.dataset import Dataset
from nearkin._labelling.fit import Fit
from nearkin._labelling.guesses import suspicion
from nearkin._labelling.ledger import Ledger

#: Toward a goal, the first so many labels are spread over the table, so that each class
#: is met. After that a label does most good where the model is least sure.
_SPREAD_LABELS = 60
#: An answered row is offered again if a later tag has this chance there.
_WORTH_REVISITING = 0.25

_WORDS: WeakKeyDictionary[Dataset, sparse.csr_array | None] = WeakKeyDictionary()


def _highest(scores: Array, among: Mask, count: int) -> Index:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def informative_rows(fit: Fit, among: Mask, count: int, seed: int) -> Index:
    """Return a varied batch of doubtful rows or, with guesses, the most suspect."""
    # A label for a row without measurements teaches nothing.
    among = among & ~fit.encoded.blank & ~fit.is_settled
    if not among.any():
        return np.empty(0, np.intp)
    if fit.dataset.guess is not None and fit.has_model:
        return _highest(
            suspicion(fit.dataset, fit.names, fit.predictions), among, count
        )
    usable = np.flatnonzero(among | fit.is_settled)
    model = fit.model if fit.has_model else None
    fit.progress("Choosing rows", 0, 0)
    chosen = suggest(
        fit.encoded.X[usable],
        fit.answers[usable],
        min(count, int(among.sum())),
        model=model,
        unlabeled=None,
        random_state=seed,
    )
    return usable[chosen]


def _words(dataset: Dataset) -> sparse.csr_array | None:
    if dataset not in _WORDS:
        kinds = dataset.encoder.kinds_
        texts = [as_text(c) for c in dataset.content if kinds.get(c.name) == "text"]
        joined = texts and pl.select(
            pl.concat_str(texts, separator=" ", ignore_nulls=True)
        )
        _WORDS[dataset] = word_weights(joined.to_series().to_list()) if texts else None  # type: ignore[union-attr]
    return _WORDS[dataset]


def error_chances(fit: Fit, find: str | None) -> Array:
    """Return what the model thinks each row's chance is of being an error."""
    result = fit.best_guess
    assert result is not None
    if find is None:
        return 1 - result.confidence
    if find not in fit.names:
        return np.full(len(result.codes), 1 / (2 + fit.is_labelled.sum()))
    return result.probabilities[:, fit.names.index(find)]


def teaching_order(fit: Fit, find: str | None) -> Index:
    """Return all rows, first those whose answers bring a goal nearest."""
    assert fit.best_guess is not None
    if find is None:
        scores = fit.dataset.labelled.doubt(fit.best_guess)
    else:
        labels = [*fit.taught.labels, None]
        said = fit.dataset.labelled.memberships(labels, [find])[fit.taught.codes, 0]
        chances = error_chances(fit, find)
        scores = likeliness(chances, _words(fit.dataset), said >= 0, said == 1)
    return np.argsort(-scores, kind="stable")


def rows_to_revisit(fit: Fit, ledger: Ledger) -> Index:
    """Return the answered rows that may well have a tag which came after them."""
    rows = np.flatnonzero(ledger.is_outdated & ledger.is_open)
    if not (len(rows) and fit.has_model):
        return rows[:0]
    labels = [ledger.label_of(row) for row in rows.tolist()]
    is_unknown = ledger.target.memberships(labels, fit.names) < 0
    chances = (fit.predictions.probabilities[rows] * is_unknown).max(axis=1)
    return rows[_highest(chances, chances >= _WORTH_REVISITING, len(rows))]


def should_spread(fit: Fit, ledger: Ledger) -> bool:
    """Return whether the model knows too little yet to go by its doubt alone."""
    if ledger.goal is None or not fit.has_model:
        return True
    if ledger.goal.find is not None:
        return ledger.goal.find not in fit.names
    return int(fit.is_labelled.sum()) < _SPREAD_LABELS
