"""FewLabelTagger, and its parts against scikit-learn and brute force."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from nearkin import (
    FewLabelTagger,
    NeighborIndex,
    audit,
    explain,
    load,
    save,
    suggest,
)
from nearkin._core.record import mark_blank
from nearkin._fewlabel.kernels import PENALTY
from nearkin._fewlabel.tag_rule import best_threshold
from nearkin._fewlabel.tag_scores import (
    fit_tag_cues,
    fit_tag_forest,
    fit_tag_plane,
    fit_tag_ridge,
)
from nearkin.tables import TableEncoder
from tests.persistence.test_stored_classes import assert_every_field_is_needed
from tests.tags.survey import TAGS, survey

RNG = np.random.default_rng(0)
X = RNG.normal(size=(700, 6))
#: The true probabilities, which no model can beat.
CHANCES = expit(4 * X[:, :4] - [0, 1, 3, 4])
TRUTH = (RNG.random(CHANCES.shape) < CHANCES).astype(int)
Y = np.where(np.arange(len(X))[:, None] < 100, TRUTH, -1)


@pytest.fixture(scope="module")
def model():
    return FewLabelTagger().fit(X, Y)


def test_the_ridge_and_its_left_out_scores_are_those_of_separate_fits():
    Z, cells = X[:20], TRUTH[:20].copy()
    cells[:5, 1] = cells[8:12, 2] = -1
    ridge, left_out = fit_tag_ridge(Z, cells)
    K = 1 + np.exp(-cdist(Z, Z) / ridge.width)

    def expected(tag, rows):
        peer = KernelRidge(alpha=PENALTY, kernel="precomputed")
        return peer.fit(K[rows][:, rows], cells[rows, tag]).predict(K[:, rows])

    for row, tag in np.ndindex(cells.shape):
        known = cells[:, tag] >= 0
        assert_allclose(ridge.predict(Z)[:, tag], expected(tag, known), atol=1e-3)
        known[row] = False
        assert_allclose(left_out[row, tag], expected(tag, known)[row], atol=1e-3)


@pytest.mark.parametrize("fit", [fit_tag_ridge, fit_tag_cues, fit_tag_forest])
def test_left_out_scores_know_nothing_of_random_tags(fit):
    cells = np.random.default_rng(1).integers(2, size=(200, 5))
    assert abs(np.corrcoef(fit(X[:200], cells)[1].flat, cells.flat)[0, 1]) < 0.15


def test_the_threshold_picks_the_best_of_all_subsets():
    chances = np.random.default_rng(2).random(10) ** 2
    subsets = np.array(list(product([0, 1], repeat=10)))
    f1 = subsets @ chances / (subsets.sum(axis=1) + chances.sum())
    assert_array_equal(chances > best_threshold(chances), subsets[f1.argmax()])


def test_it_comes_near_the_true_probabilities(model):
    found, truth = model.label_distributions_[100:], TRUTH[100:]
    best = f1_score(truth, CHANCES[100:] > 0.5, average="micro")
    assert f1_score(truth, model.transduction_[100:], average="micro") > best - 0.05
    bins = (5 * found).astype(int).ravel()
    assert np.abs(np.bincount(bins, (found - truth).ravel())).sum() < 0.05 * found.size


def test_known_cells_are_kept_and_the_others_predicted(model):
    assert_array_equal(model.transduction_[:100], Y[:100])
    assert_array_equal(model.transduction_[100:], model.predict(X[100:]))
    assert_allclose(model.label_distributions_[100:], model.predict_proba(X[100:]))


def test_a_late_tag_is_unknown_and_not_absent_on_earlier_rows():
    late = Y.copy()
    late[:70, 0] = -1
    found = FewLabelTagger().fit(X, late).transduction_
    assert f1_score(TRUTH[:70, 0], found[:70, 0]) > 0.75


def test_the_order_of_the_rows_does_not_matter(model):
    found = FewLabelTagger().fit(X[::-1], Y[::-1]).label_distributions_[::-1]
    assert_allclose(found, model.label_distributions_, atol=1e-6)


def test_unlabelled_rows_carry_tags_along_a_curve():
    angles = np.tile(np.linspace(0, 2 * np.pi, 300, endpoint=False), 2)
    outer = np.arange(600) >= 300
    rings = np.c_[np.cos(angles), np.sin(angles)] * (1 + outer[:, None])
    truth = np.c_[outer, ~outer].astype(int)
    given = np.arange(600) % 25 == 0
    both = FewLabelTagger().fit(rings, np.where(given[:, None], truth, -1))
    alone = FewLabelTagger().fit(rings[given], truth[given])
    assert both.score(rings, truth) >= max(alone.score(rings, truth), 0.95)


def words():
    """Return texts whose first words are their tags."""
    present = np.random.default_rng(3).random((300, 1100)) < 0.004
    present[:, :12] = np.random.default_rng(4).random((300, 12)) < 0.08
    truth = present[:, :12].astype(int)
    cells = np.where(np.arange(300)[:, None] < 40, truth, -1)
    return sparse.csr_array(present.astype(float)), cells, truth


def test_a_name_finds_a_tag_that_no_row_has_yet():
    rows, cells, truth = words()
    cells[:, 0] = -1
    named = FewLabelTagger().fit(rows, cells, name_rows=np.eye(12, 1100))
    found, has = named.label_distributions_[:, 0], truth[:, 0] == 1
    assert found[has].min() > np.quantile(found[~has], 0.95)


@pytest.mark.parametrize("text", [False, True])
def test_it_is_saved_and_loaded(text, model, tmp_path):
    rows = X
    if text:
        rows, cells, _ = words()
        frame = pd.DataFrame(cells, columns=list("abcdefghijkl"))
        model = FewLabelTagger().fit(rows, frame, name_rows=np.eye(12, 1100))
    save(model, path := tmp_path / "tags.nearkin")
    for copy in load(path), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.predict_proba(rows), model.predict_proba(rows))
        assert_array_equal(copy.predict(rows), model.predict(rows))
        assert_array_equal(copy.classes_, model.classes_)
    assert_every_field_is_needed(path)


def test_a_frame_names_the_tags_and_may_have_gaps(model):
    frame = pd.DataFrame(Y, columns=list("abcd")).astype("Int64").mask(Y < 0)
    named = FewLabelTagger().fit(X, frame)
    assert named.classes_.tolist() == list("abcd")
    assert_allclose(named.label_distributions_, model.label_distributions_)


def test_the_metric_brings_rows_with_the_same_tags_closer(model):
    def agreement(distances):
        return (TRUTH[distances.argsort(axis=1)[:, 1:6]] == TRUTH[:, None]).mean()

    assert agreement(model.metric_.pairwise(X, X)) > agreement(cdist(X, X))
    assert NeighborIndex(model.metric_).fit(X).kneighbors(X[:1])[1][0, 0] == 0


def test_the_score_is_the_micro_f1_of_the_known_cells(model):
    cells, weights = TRUTH.copy(), np.linspace(1, 3, len(X))
    cells[:, 0] = -1
    expected = f1_score(
        TRUTH[:, 1:], model.predict(X)[:, 1:], average="micro", sample_weight=weights
    )
    assert model.score(X, cells, weights) == pytest.approx(expected)
    scores = cross_val_score(model, X[:90], TRUTH[:90], cv=2, scoring="f1_micro")
    assert scores.min() > 0.6


def test_a_blank_row_gets_the_frequencies(model):
    found = model.predict_proba(mark_blank(X[:2], np.array([True, False])))
    assert_allclose(found[0], TRUTH[:100].mean(axis=0), atol=0.01)


@pytest.mark.parametrize(
    ("rows", "cells"),
    [
        (X[:2], [[1, 0], [0, 1]]),
        (X[:3, :1], [[1], [0], [None]]),
        (X[:4], [[1, 0, -1]] * 4),
        (np.ones((4, 2)), [[1, 0], [0, 1], [0, 0], [-1, -1]]),
    ],
)
def test_the_least_input_gives_probabilities(rows, cells):
    found = FewLabelTagger().fit(rows, cells).predict_proba(rows)
    assert found.shape == np.shape(cells)
    assert ((found > 0) & (found < 1)).all()


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (None, {}, "requires y"),
        (Y[:, 0], {}, "use FewLabelClassifier"),
        (Y[:9], {}, "inconsistent numbers"),
        (2 * TRUTH, {}, "has 2 at row"),
        ([["a", "b"]] * len(X), {}, "MultiLabelBinarizer"),
        (np.minimum(Y, 0), {}, "a tag on one"),
        (Y, {"name_rows": X[:3]}, "a row for each tag"),
    ],
)
def test_bad_input_is_refused(cells, options, message):
    with pytest.raises(ValueError, match=message):
        FewLabelTagger().fit(X, cells, **options)


def test_what_needs_one_class_a_row_refuses_it(model):
    for call in (
        lambda: explain(model, X, Y, X[:2]),
        lambda: audit(model, X, Y, [200], TRUTH[[200]]),
    ):
        with pytest.raises(ValueError, match="several tags"):
            call()


def test_dask_refuses_it(model):
    frames = pytest.importorskip("dask.dataframe")
    from nearkin.dask import fit, label

    table = frames.from_pandas(pd.DataFrame(X, columns=list("abcdef")), npartitions=2)
    with pytest.raises(ValueError, match="several tags"):
        label(model, table)
    with pytest.raises(ValueError, match="several tags"):
        fit(FewLabelTagger(), table, "a")


def test_the_linear_scorer_leaves_each_row_out():
    Z, cells = (
        X[:25],
        np.where(np.arange(25)[:, None] < [25, 25, 12], TRUTH[:25, :3], -1),
    )
    model, left_out = fit_tag_plane(Z, cells)
    for tag, n_known in enumerate((25, 25, 12)):
        rows, y = Z[:n_known], cells[:n_known, tag]
        penalties = rows.var(axis=0).sum() * np.geomspace(0.03, 10, 6)
        [ridge] = [
            fit
            for alpha in penalties
            if np.allclose(
                (fit := Ridge(alpha).fit(rows, y)).coef_, model.slopes[:, tag]
            )
        ]
        wanted = cross_val_predict(ridge, rows, y, cv=LeaveOneOut())
        np.testing.assert_allclose(
            left_out[:n_known, tag], wanted.clip(0, 1), atol=1e-8
        )


def test_a_pipeline_learns_from_the_tags_names():
    texts, truth = survey(120)
    cells = pl.DataFrame(
        {
            tag: [tag in tags if row < 12 else None for row, tags in enumerate(truth)]
            for tag in TAGS
        }
    )
    words = dict(
        zip(
            TAGS,
            ["parcel courier", "expensive money", "flimsy broke", "rude answered"],
            strict=True,
        )
    )
    wanted = np.array([[tag in tags for tag in TAGS] for tags in truth])

    def n_wrong(names):
        model = make_pipeline(TableEncoder(text=["answer"]), FewLabelTagger())
        model.fit(pl.DataFrame({"answer": texts}), cells.rename(names))
        return (model[-1].transduction_ != wanted).sum()

    assert n_wrong(words) < n_wrong({tag: str(n) for n, tag in enumerate(TAGS)})


def test_suggest_takes_a_tagger(model):
    rows = suggest(X, Y, 10, model=model)
    doubt = 1 - np.abs(2 * model.label_distributions_ - 1).min(axis=1)
    assert (Y[rows] < 0).any(axis=1).all()
    assert doubt[rows].mean() > doubt[(Y < 0).any(axis=1)].mean()


@pytest.mark.slow
def test_scikit_learn_s_checks_pass_unless_they_need_classes():
    # These fit on a vector of classes, or on numbers other than 0 and 1, or expect
    # probabilities with a column for each of two classes.
    need_classes = {
        "check_classifier_data_not_an_array",
        "check_classifier_not_supporting_multiclass",
        "check_classifiers_classes",
        "check_classifiers_regression_target",
        "check_classifiers_train",
        "check_estimator_sparse_array",
        "check_estimator_sparse_matrix",
        "check_estimators_dtypes",
        "check_fit2d_1feature",
    }
    results = check_estimator(FewLabelTagger(), on_fail=None, on_skip=None)
    failed = {
        result["check_name"] for result in results if result["status"] == "failed"
    }
    assert failed <= need_classes
    assert sum(result["status"] == "passed" for result in results) > 40
