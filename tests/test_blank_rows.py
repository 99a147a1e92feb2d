"""A row with hardly a measurement is doubted, whichever classifier gets it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import nearkin
from nearkin._core.record import blank_rows, mark_blank
from nearkin._estimators.registry import ESTIMATORS
from nearkin.model_selection import hide_labels
from nearkin.tables import TableEncoder


def wines(n_gaps):
    """Return wines of which the last has so many gaps, and their labels."""
    X, y = (part[::2].copy() for part in load_wine(return_X_y=True, as_frame=True))
    X.iloc[-1, :n_gaps] = np.nan
    return X, [*hide_labels(y[:-1], 4, random_state=0), -1]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_classifier_doubts_a_row_that_the_encoder_found_blank(name):
    X, y = wines(12)
    model = make_pipeline(TableEncoder(), getattr(nearkin, name)()).fit(X, y)
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities[-1], 1 / 3, atol=1e-5)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(X))
    unmarked = model[-1].predict_proba(np.array(model[0].transform(X)))
    assert_array_equal(probabilities[:-1], unmarked[:-1])


@pytest.mark.parametrize(
    ("filler", "n_gaps", "flagged"),
    [(TableEncoder, 12, True), (TableEncoder, 3, False), (SimpleImputer, 13, True)],
)
def test_a_blank_row_is_unfamiliar(filler, n_gaps, flagged):
    X, y = wines(n_gaps)
    steps = make_pipeline(filler(), nearkin.FewLabelClassifier()).fit(X, y)
    model = steps[-1]
    assert model.unfamiliar_[-1] == flagged
    assert model.is_unfamiliar(steps[0].transform(X))[-1] == flagged
    assert (model.label_distributions_[-1].max() < 0.334) == flagged


def test_the_record_follows_the_rows_or_is_dropped():
    X = mark_blank(np.arange(9.0).reshape(3, 3), np.array([False, False, True]))
    for rows in (X[1:], X[[0, 2]], X[[1, 2], :], X[np.array([1, 2]), ...]):
        assert blank_rows(rows).tolist() == [False, True]
    assert blank_rows(pickle.loads(pickle.dumps(X))).tolist() == [False, False, True]
    for other in (X.T, X * 2, X[:, ::-1], X[2], X[None], X[X > 1], X.reshape(1, 9)):
        assert blank_rows(other) is None
    assert (type(X + 1), type(X.sum())) == (np.ndarray, np.float64)
    X[2] = 1
    assert blank_rows(X) is None
