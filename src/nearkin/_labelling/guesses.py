"""Start from someone else's guesses, and overrule them as far as the answers show.

Three opinions are pooled for each row: its guess, what the guesses of other rows
suggest for it, and the model of the true labels. The model says how common each class
is, so the other two count only by how far they depart from the usual guess. Their
weights are fitted to the true labels twice: from trust in the guesses, and from trust
in the model alone. The two results count by how well each explains those labels.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from nearkin._checking.suspects import held_out_probabilities, taking_codes
from nearkin._core.errors import InputError
from nearkin._core.record import for_codes, is_scaled
from nearkin._core.sampling import learning_rows
from nearkin._core.types import Array, Index, Mask
from nearkin._core.wording import quoted
from nearkin._labelling.dataset import Dataset
from nearkin._targets.predictions import Predictions

#: What the other rows' guesses suggest is learned from at most so many of them.
_MOST_ROWS, _N_FOLDS = 5000, 4
#: The penalty of that logistic regression, for rows of variance one in all.
_INVERSE_PENALTY = 10.0
#: A class that has only guesses starts from so many of its likeliest rows.
_N_SEEDS = 3
#: Before any answer, a guess is taken to be right this often.
_TRUSTED = 0.8
#: With trust in the guesses: the starting weights of the other guesses and of the
#: model, and how far each of the three weights usually is from its start.
_START, _SPREADS = np.array([0.3, 1.0]), np.array([2.0, 0.5, 0.5])
#: The same with trust in the model alone, and the odds against that before any answer.
_MODEL_START, _MODEL_SPREADS = np.array([0.0, 0.0, 1.0]), np.array([0.5, 0.2, 0.2])
_ODDS_FOR_GUESSES = 4.0
#: With so many labels, the model counts as much as the guesses' own class sizes.
_LABELS_FOR_HALF = 10
#: The model's held-out fits get so many unlabelled rows, which keeps them quick.
_UNLABELED_ROWS = 1000
#: An opinion gives each class at least this share of an even chance.
_FLOOR = 0.02


class Guesses(NamedTuple):
    """A column of guesses."""

    classes: list[str]
    #: Each row's guess as a position in `classes`, or -1.
    codes: Index
    #: Each row's class probabilities, learned from the guesses of other rows.
    support: Array


_READ: WeakKeyDictionary[Dataset, Guesses] = WeakKeyDictionary()


def _cross_fitted(X: Array, codes: Index, n_classes: int) -> Array:
    spread = (
        np.sqrt(X.var(axis=0).sum())
        if is_scaled(X)
        else X.std(axis=0) * np.sqrt(X.shape[1])
    )
    X = ((np.asarray(X) - X.mean(axis=0)) / np.where(spread, spread, 1)).astype(
        np.float32
    )
    support = np.full((len(X), n_classes), 1 / n_classes)
    rng = np.random.default_rng(0)
    folds, order = rng.integers(_N_FOLDS, size=len(X)), rng.permutation(len(X))
    for fold in range(_N_FOLDS):
        rows = order[((folds != fold) & (codes >= 0))[order]][:_MOST_ROWS]
        tested = np.flatnonzero(folds == fold)
        if 1 < len(np.unique(codes[rows])) <= len(rows) / 2 and len(tested):
            model = LogisticRegression(C=_INVERSE_PENALTY, tol=1e-3, max_iter=1000)
            support[tested] = 0
            chances = model.fit(X[rows], codes[rows]).predict_proba(X[tested])
            support[np.ix_(tested, model.classes_)] = chances
    return support


def read_guesses(dataset: Dataset) -> Guesses:
    """Return the dataset's guesses. They are read once, as no answer changes them."""
    if dataset not in _READ:
        assert dataset.guess is not None
        target = replace(dataset.labelled, name=dataset.guess)  # type: ignore[type-var]
        labels, _ = target.parse(dataset.table.cells[dataset.guess])
        target.check(labels)
        if not (classes := labels.drop_nulls().unique().sort().to_list()):
            raise InputError(f"Column {quoted(dataset.guess)} holds no `guess`.")
        codes = labels.replace_strict(
            classes, range(len(classes)), default=-1
        ).to_numpy()
        support = _cross_fitted(dataset.encoded.X, codes, len(classes))
        _READ[dataset] = Guesses(classes, codes, support)
    return _READ[dataset]


def with_seeds(dataset: Dataset, labels: pl.Series) -> pl.Series:
    """Return `labels`, with a few rows for each class that only the guesses have."""
    guesses, known = read_guesses(dataset), labels.drop_nulls().unique().to_list()
    is_open = labels.is_null().to_numpy()
    for code, name in enumerate(dataset.labelled.spelled(guesses.classes, known)):
        rows = np.flatnonzero((guesses.codes == code) & is_open)
        if name not in known and len(rows):
            best = np.argsort(-guesses.support[rows, code], kind="stable")[:_N_SEEDS]
            labels = labels.clone().scatter(rows[best], name)
    return labels


def held_out(model: Any, X: Array, codes: Index, given: Mask) -> Array:
    """Return the model's probabilities for the `given` rows, had it not seen each.

    Rows whose absence would leave one class get even ones.
    """
    rows, n_classes = np.flatnonzero(given), len(model.classes_)
    chances = np.full((len(rows), n_classes), 1 / n_classes)
    if len(rows) < _N_FOLDS:
        return chances
    places = [
        test
        for _, test in KFold(_N_FOLDS, shuffle=True, random_state=0).split(rows)
        if len(np.unique(np.delete(codes, rows[test]).clip(min=-1))) > 2
    ]
    if places:
        chances[np.concatenate(places)] = held_out_probabilities(
            taking_codes(model, model.classes_),
            for_codes(X, model.classes_.tolist()),
            codes,
            [rows[test] for test in places],
            usable=learning_rows(codes, _UNLABELED_ROWS),
        )
    return chances


def _log(chances: Array) -> Array:
    return np.log(chances + _FLOOR / chances.shape[1])


def _weights(opinions: Array, truth: Index, start: Array, spreads: Array) -> Any:
    """Fit a weight for each of the `opinions`, which are shaped (3, rows, classes)."""
    is_true = np.eye(opinions.shape[2])[truth]

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_softmax(np.tensordot(weights, opinions, 1), axis=1)
        gradient = np.tensordot(opinions, np.exp(logs) - is_true, 2)
        moved = (weights - start) / spreads
        return moved @ moved / 2 - (logs * is_true).sum(), gradient + moved / spreads

    return minimize(loss, start, jac=True, bounds=[(0, None)] * len(start))


def combined(
    dataset: Dataset, names: Sequence[str], result: Predictions, unseen: Array
) -> Predictions:
    """Return `result` pooled with the guesses. `unseen` is what `held_out` gave."""
    guesses, given = read_guesses(dataset), result.given
    spelled = dataset.labelled.spelled(guesses.classes, names)
    same = np.array([[old == name for name in names] for old in spelled], float)
    said = np.vstack([same, np.zeros(len(names))])[guesses.codes]
    usual, n_given = said.mean(axis=0, keepdims=True) + 1 / len(said), given.sum()
    # The log-odds that a guess adds to its class, if it is either right or a usual one.
    odds = _TRUSTED / (1 - _TRUSTED)
    gains, trust = np.log1p(odds / usual), np.log1p(odds * len(names))
    own, weight = _log(result.probabilities), n_given / (n_given + _LABELS_FOR_HALF)
    own[given] = _log(unseen)
    opinions = [
        said * gains / trust,
        _log(guesses.support @ same) - _log(usual),
        weight * own + (1 - weight) * _log(usual),
    ]
    known = np.array([opinion[given] for opinion in opinions]), result.codes[given]
    fits = (
        _weights(*known, np.append(trust, _START), _SPREADS),
        _weights(*known, _MODEL_START, _MODEL_SPREADS),
    )
    shares = softmax([np.log(_ODDS_FOR_GUESSES) - fits[0].fun, -fits[1].fun])
    chances = np.zeros(result.probabilities.shape)
    for share, fit in zip(shares, fits, strict=True):
        chances += share * softmax(sum(map(np.multiply, fit.x, opinions)), axis=1)
    chances[given] = result.probabilities[given]
    codes = chances.argmax(axis=1)
    if not given.any():  # Nothing shows yet that overruling a guess helps.
        codes = np.where(said.any(axis=1), said.argmax(axis=1), codes)
    # A row that is unlike the labelled ones still has its guess to go by.
    unfamiliar = result.unfamiliar & ~said.any(axis=1)
    return replace(result, codes=codes, probabilities=chances, unfamiliar=unfamiliar)


def suspicion(dataset: Dataset, names: Sequence[str], result: Predictions) -> Array:
    """Return the chance that each row's guess is wrong; with none, its prediction."""
    guesses = read_guesses(dataset)
    spelled = dataset.labelled.spelled(guesses.classes, names)
    places = np.array([*(names.index(n) if n in names else -1 for n in spelled), -1])
    codes = np.where((own := places[guesses.codes]) < 0, result.codes, own)
    return 1 - result.probabilities[np.arange(len(codes)), codes]
