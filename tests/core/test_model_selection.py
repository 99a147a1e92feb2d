import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, cross_validate

from nearkin import ONKL, load, save
from nearkin.model_selection import PartlyLabeledKFold, hide_labels, labeled_scorer

X, TRUTH = load_iris(return_X_y=True)
Y = hide_labels(TRUTH, 15, random_state=0)
GROUPS = np.random.default_rng(0).integers(12, size=150)
WEIGHTS = np.random.default_rng(1).random(150)


@pytest.mark.parametrize("shuffle", [False, True])
def test_the_labels_of_a_group_are_held_out_together(shuffle):
    folds = list(
        PartlyLabeledKFold(3, shuffle=shuffle, random_state=0).split(X, Y, GROUPS)
    )
    held = np.concatenate([test for _, test in folds])
    assert_array_equal(np.sort(held), np.flatnonzero(Y >= 0))
    for train, test in folds:
        assert set(GROUPS[test]).isdisjoint(GROUPS[train][Y[train] >= 0])
        assert set(Y[train]) == {-1, 0, 1, 2}


def test_a_group_with_all_the_labels_of_a_class_is_never_held_out():
    groups = np.where(TRUTH == 2, 99, GROUPS)
    assert all(
        2 not in Y[test] for _, test in PartlyLabeledKFold(3).split(X, Y, groups)
    )
    with pytest.raises(ValueError, match="only 0 groups"):
        next(PartlyLabeledKFold(3).split(X, Y, TRUTH))


def test_the_scorer_weighs_the_labelled_rows():
    model, y = ONKL().fit(X, Y), np.where(Y < 0, -1, GROUPS % 3)
    expected = accuracy_score(
        y[y >= 0], model.predict(X[y >= 0]), sample_weight=WEIGHTS[y >= 0]
    )
    assert labeled_scorer()(model, X, y, sample_weight=WEIGHTS) == pytest.approx(
        expected
    )


@pytest.mark.filterwarnings("error")
def test_groups_and_weights_reach_their_places_with_and_without_routing(tmp_path):
    scorers, folds = {"a": labeled_scorer()}, PartlyLabeledKFold(2)
    search = GridSearchCV(ONKL(), {}, scoring=scorers, cv=folds, refit=False)
    search.fit(X, Y, groups=GROUPS, sample_weight=WEIGHTS)
    with config_context(enable_metadata_routing=True):
        model = ONKL().set_fit_request(sample_weight=True)
        scorer = labeled_scorer().set_score_request(sample_weight=True)
        params = {"groups": GROUPS, "sample_weight": WEIGHTS}
        scores = cross_validate(model, X, Y, scoring=scorer, cv=folds, params=params)
        save(model.fit(X, Y), tmp_path / "a")
    assert scores["test_score"].mean() == pytest.approx(
        search.cv_results_["mean_test_a"][0]
    )
    assert_array_equal(load(tmp_path / "a").predict(X), model.predict(X))
