"""A row with hardly a measurement is doubted, whichever classifier gets it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import nearkin
from nearkin._core.record import blank_rows, mark_blank
from nearkin._estimators.registry import ESTIMATORS
from nearkin.model_selection import hide_labels
from nearkin.tables import TableEncoder
from tests.media.samples import messages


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


def _wrapped(way, columns):
    encoder = TableEncoder()
    if way in ("pandas", "polars"):
        return encoder.set_output(transform=way)
    both = make_column_transformer((encoder, columns), remainder="passthrough")
    return both.set_output(transform="pandas") if "as a frame" in way else both


@pytest.mark.parametrize("method", [nearkin.FewLabelClassifier, nearkin.LMNN])
@pytest.mark.parametrize("way", ["pandas", "polars", "all", "most", "most as a frame"])
def test_a_blank_row_stays_doubted_when_scikit_learn_repacks_it(way, method):
    X, y = wines(12)
    columns = list(X)[: -1 if "most" in way else None]
    model = make_pipeline(_wrapped(way, columns), method()).fit(X, y)
    assert_allclose(model.predict_proba(X)[-1], 1 / 3, atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", ["pandas", "polars", "all", "all as a frame"])
def test_repacking_changes_no_probability_of_a_text(way):
    frame, _, y = messages(60)
    plain, wrapped = (
        make_pipeline(step, nearkin.FewLabelClassifier()).fit(frame, y)
        for step in (TableEncoder(), _wrapped(way, ["message"]))
    )
    assert_allclose(wrapped.predict_proba(frame), plain.predict_proba(frame), atol=1e-6)


def test_a_frame_that_was_changed_has_no_record():
    frame = TableEncoder().set_output(transform="pandas").fit_transform(wines(12)[0])
    assert blank_rows(frame)[-1]
    frame.iloc[-1] = 1.0
    assert blank_rows(frame) is None
