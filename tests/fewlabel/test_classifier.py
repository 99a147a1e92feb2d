"""What FewLabelClassifier promises about graphs, confidence and large tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from nearkin import FewLabelClassifier, save
from nearkin.model_selection import hide_labels
from nearkin.tables import TableEncoder


def clusters(sizes, gap=5.0, d=5, labels=5, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(truth), d))
    X[np.arange(len(X)), truth] += gap
    return X, hide_labels(truth, labels, random_state=seed), truth


def error(X, y, truth):
    return np.mean((FewLabelClassifier().fit(X, y).transduction_ != truth)[y < 0])


def test_it_beats_logistic_regression_on_digits():
    X, truth = load_digits(return_X_y=True)
    X, truth = X[:700], truth[:700]
    y = hide_labels(truth, 3, random_state=0)
    peer = LogisticRegression().fit(scale(X)[y >= 0], y[y >= 0])
    assert error(X, y, truth) < 0.7 * (1 - peer.score(scale(X)[y < 0], truth[y < 0]))


def test_a_labelled_row_that_is_nobodys_neighbour_spreads_its_label():
    X, y, truth = clusters([100, 100], gap=8, labels=1)
    X[y == 1, 1] += 20
    assert not kneighbors_graph(scale(X), 10)[:, y == 1].nnz
    assert error(X, y, truth) < 0.02


def test_a_graph_in_pieces_is_as_accurate_as_each_piece_alone():
    together, alone = [], []
    for seed in range(3):
        pieces = [clusters([100, 100], gap=3, seed=2 * seed + s) for s in range(2)]
        alone.append(np.mean([error(*piece) for piece in pieces]))
        (A, a, first), (B, b, second) = pieces
        X, truth = np.vstack([A, B + 50]), np.concatenate([first, second + 2])
        together.append(error(X, np.concatenate([a, np.where(b < 0, b, b + 2)]), truth))
    assert np.mean(together) < np.mean(alone) + 0.01


def test_pieces_that_share_their_classes_are_as_accurate_as_alone():
    together, alone = [], []
    for seed in range(3):
        pieces = [clusters([100, 100], gap=4, seed=2 * seed + s) for s in range(2)]
        alone.append(np.mean([error(*piece) for piece in pieces]))
        (A, a, first), (B, b, second) = pieces
        # The classes swap places in the second piece.
        X = np.vstack([A, 50 - B])
        together.append(
            error(X, np.concatenate([a, b]), np.concatenate([first, second]))
        )
    assert np.mean(together) < np.mean(alone) + 0.01


@pytest.mark.parametrize("in_fit", [True, False])
def test_a_row_far_from_all_others_is_flagged_and_doubtful(in_fit):
    X, y, _ = clusters([80, 80, 80])
    far = np.array([[60.0, 0, 0, 0, 0]])
    model = FewLabelClassifier()
    model.fit(np.vstack([X, far]), [*y, -1]) if in_fit else model.fit(X, y)
    assert model.is_unfamiliar(far)[0]
    assert_allclose(model.predict_proba(far), 1 / 3, atol=0.05)
    assert model.is_unfamiliar(X).mean() < 0.02


def test_a_row_of_gaps_is_flagged_and_doubtful():
    # The mean of all rows lies inside the large class.
    X, y, _ = clusters([200, 20])
    X[np.flatnonzero(y < 0)[0]] = np.nan
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = make_pipeline(TableEncoder(), FewLabelClassifier()).fit(frame, y)[-1]
    blank = np.isnan(X[:, 0])
    assert_array_equal(model.unfamiliar_, blank)
    assert_allclose(model.label_distributions_[blank], 0.5, atol=0.01)


def test_the_centre_of_a_grid_is_not_taken_for_a_row_of_gaps():
    X = np.array(list(np.ndindex(5, 5, 5)), float)
    y = hide_labels((X[:, 0] > 0).astype(int), 8, random_state=0)
    assert not FewLabelClassifier().fit(X, y).is_unfamiliar([[2, 2, 2]])[0]


@pytest.mark.parametrize(("d", "gap"), [(3, 8), (10, 8), (50, 12)])
def test_a_cluster_whose_class_has_no_label_is_flagged(d, gap):
    X, y, truth = clusters([100, 100, 100], gap, d)
    y[truth == 2] = -1
    X = X @ np.linalg.qr(np.random.default_rng(0).normal(size=(d, d)))[0]
    model = FewLabelClassifier().fit(X[::2], y[::2])
    for flags, classes in (
        (model.unfamiliar_, truth[::2]),
        (model.is_unfamiliar(X), truth),
    ):
        assert flags[classes == 2].mean() > 0.95
        assert flags[classes < 2].mean() < 0.03


@pytest.mark.parametrize("absent", range(3))
def test_a_class_without_labels_stands_out_though_it_touches_the_others(absent):
    X, truth = load_wine(return_X_y=True)
    y = hide_labels(truth, 5, random_state=1)
    assert FewLabelClassifier().fit(X, y).unfamiliar_.mean() < 0.03
    y[y == absent] = -1
    model, is_new = FewLabelClassifier().fit(X, y), truth == absent
    assert roc_auc_score(is_new[y < 0], model.novelty_[y < 0]) > 0.95
    assert model.unfamiliar_[is_new].mean() > 0.5
    assert model.unfamiliar_[~is_new].mean() < 0.03
    assert_allclose(model.novelty(X)[y < 0], model.novelty_[y < 0])
    assert_array_equal(model.is_unfamiliar(X)[y < 0], model.unfamiliar_[y < 0])


def test_no_row_is_called_sure_where_a_fifth_of_the_labels_are_arbitrary():
    X, y, truth = clusters([200, 200], gap=4, labels=30)
    assert FewLabelClassifier().fit(X, y).predict_proba(X).max(axis=1).mean() > 0.95
    flipped = (np.random.default_rng(0).random(len(y)) < 0.2) & (y >= 0)
    noisy = np.where(flipped, 1 - truth, y)
    assert FewLabelClassifier().fit(X, noisy).predict_proba(X).max() < 0.95


@pytest.mark.parametrize("seed", range(3))
def test_a_small_class_does_not_swallow_a_large_one(seed):
    X, y, truth = clusters([1000, 20], gap=2.5, seed=seed)
    predicted = FewLabelClassifier().fit(X, y).transduction_
    assert np.mean(predicted[truth == 0] == 1) < 0.04
    assert np.mean(predicted[(truth == 1) & (y < 0)] == 1) > 0.4


def test_classes_that_differ_only_in_spread_are_told_apart():
    truth = np.arange(600) % 2
    X = np.random.default_rng(0).normal(size=(600, 15)) * (1 + 1.5 * truth[:, None])
    assert error(X, hide_labels(truth, 10, random_state=0), truth) < 0.1


def test_confidence_is_low_on_noise_and_high_on_clear_classes():
    for gap, low, high in (0, 0.5, 0.7), (6, 0.95, 1):
        X, y, _ = clusters([200, 200], gap, labels=20)
        confidence = FewLabelClassifier().fit(X, y).label_distributions_[y < 0]
        assert low < confidence.max(axis=1).mean() < high


def test_rows_beyond_the_sample_get_what_predict_gives():
    X, y, truth = clusters([300, 300])
    model = FewLabelClassifier(max_unlabeled=100).fit(X, y)
    hidden = y < 0
    assert_allclose(model.label_distributions_[hidden], model.predict_proba(X[hidden]))
    assert_array_equal(model.unfamiliar_, model.is_unfamiliar(X) & hidden)
    assert_array_equal(model.label_distributions_[~hidden], np.eye(2)[y[~hidden]])
    assert np.mean(model.transduction_ == truth) > 0.98
    assert len(pickle.dumps(vars(model)["_committee"])) < len(pickle.dumps(X)) * 2


@pytest.mark.parametrize("settings", [{"max_unlabeled": 0}, {"max_rank": 2}])
def test_limits_on_rows_and_rank(settings):
    X, truth = make_blobs(150, 8, random_state=0)
    y = hide_labels(truth, 3, random_state=0)
    assert FewLabelClassifier(**settings).fit(X, y).score(X, truth) > 0.95


@pytest.mark.parametrize("last", [1, 4, 7, None])
def test_a_callback_sees_each_step_and_can_stop_the_fit(last):
    X, y, truth = clusters([50, 50])
    seen = []

    def callback(step):
        seen.append(step)
        return step.iteration == last

    model = FewLabelClassifier(callback=callback).fit(X, y)
    assert [s.iteration for s in seen] == list(range(1, (last or seen[0].max_iter) + 1))
    assert model.score(X, truth) > 0.9


@pytest.mark.parametrize(
    "settings",
    [{"max_rank": 0}, {"max_unlabeled": -1}, {"standardize": "no"}, {"callback": 1}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        FewLabelClassifier(**settings).fit(*clusters([10, 10])[:2])


def test_categories_unrelated_to_the_classes_do_not_mislead():
    errors = []
    for seed in range(3):
        X, y, truth = clusters([150] * 3, gap=3.5, labels=3, seed=seed)
        rng = np.random.default_rng(seed)
        batch, flags = rng.integers(4, size=450), rng.integers(2, size=(450, 2))
        errors.append(error(np.column_stack([X, np.eye(4)[batch], flags]), y, truth))
    assert np.mean(errors) < 0.04


def test_the_few_columns_that_matter_are_found():
    assert error(*clusters([200] * 3, gap=3.5, d=40)) < 0.06


def test_stray_rows_do_not_tie_a_new_cluster_to_a_labelled_one():
    X, y, truth = clusters([100, 100, 100], gap=9)
    y[truth == 2] = -1
    bridge = np.linspace(X[truth == 0].mean(axis=0), X[truth == 2].mean(axis=0), 5)
    model = FewLabelClassifier().fit(np.vstack([X, bridge]), [*y, *[-1] * 5])
    assert model.unfamiliar_[:300][truth == 2].mean() > 0.95


def test_confidence_matches_accuracy_with_labels_of_uneven_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 6))
    truth = np.digitize(X[:, 0] + rng.normal(size=900), [-2.5, -0.2, 1.6])
    model = FewLabelClassifier().fit(X, np.where(np.arange(900) < 250, truth, -1))
    confidence = model.label_distributions_[250:].max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[250:], truth[250:]), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_many_labels_of_overlapping_classes_keep_the_smaller_class(seed):
    rng = np.random.default_rng(seed)
    truth = (rng.random(1500) < 0.3).astype(int)
    X = rng.normal(size=(1500, 20))
    X[:, :4] += 0.55 * truth[:, None]
    model = FewLabelClassifier().fit(X, np.where(np.arange(1500) < 700, truth, -1))
    # The best rule gives the smaller class to 18% of the rows.
    assert 0.1 < model.transduction_[700:].mean() < 0.3


def test_confidence_stays_true_after_labels_chosen_by_doubt():
    X, truth = load_breast_cancer(return_X_y=True)
    y = hide_labels(truth, 10, random_state=0)
    model = FewLabelClassifier().fit(X, y)
    for _ in range(4):
        rows = model.label_distributions_.max(axis=1).argsort()[:20]
        y[rows] = truth[rows]
        model.fit(X, y)
    confidence = model.label_distributions_[y < 0].max(axis=1)
    n_errors = np.sum(model.transduction_ != truth)
    assert np.mean(confidence > 0.95) > 0.8
    assert np.sum(1 - confidence) < 3 * (n_errors + 1)


def test_with_many_labels_it_beats_trees_on_a_slanted_curved_border():
    X = np.random.default_rng(0).normal(size=(1200, 12))
    truth = (np.abs(X[:, 0] + X[:, 1]) > np.abs(X[:, 2] - X[:, 3])).astype(int)
    peer = ExtraTreesClassifier(random_state=0).fit(X[:400], truth[:400])
    y = np.where(np.arange(1200) < 400, truth, -1)
    assert error(X, y, truth) < 0.7 * (1 - peer.score(X[400:], truth[400:]))


def test_the_file_of_a_wide_table_is_a_few_times_its_size(tmp_path):
    X, y, _ = clusters([100, 115], d=500)
    save(FewLabelClassifier().fit(X, y), path := tmp_path / "model.nearkin")
    assert path.stat().st_size < 2 * X.nbytes
