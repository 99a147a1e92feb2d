"""What a program written for metric-learn relies on."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, fbeta_score, recall_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import nearkin
from nearkin import metric_learn as ml
from nearkin._core.errors import InputError
from nearkin.metric_learn._starts import initial_factor
from nearkin.metric_learn.exceptions import NonPSDError, PreprocessorError
from tests.metric_learn.samples import NAMES, ON_ROWS, arguments, blobs, fitted, make

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, Y = blobs()
#: The parameters of metric-learn 0.7.0, in its order.
PARAMETERS = {
    "Covariance": "preprocessor=None",
    "LFDA": "n_components=None k=None embedding_type=weighted preprocessor=None",
    "ITML": (
        "gamma=1.0 max_iter=1000 tol=0.001 prior=identity verbose=False "
        "preprocessor=None random_state=None convergence_threshold=deprecated"
    ),
    "ITML_Supervised": (
        "gamma=1.0 max_iter=1000 tol=0.001 n_constraints=None prior=identity "
        "verbose=False preprocessor=None random_state=None "
        "num_constraints=deprecated convergence_threshold=deprecated"
    ),
    "LMNN": (
        "init=auto n_neighbors=3 min_iter=50 max_iter=1000 learn_rate=1e-07 "
        "regularization=0.5 convergence_tol=0.001 verbose=False preprocessor=None "
        "n_components=None random_state=None k=deprecated"
    ),
    "LSML": (
        "tol=0.001 max_iter=1000 prior=identity verbose=False preprocessor=None "
        "random_state=None"
    ),
    "LSML_Supervised": (
        "tol=0.001 max_iter=1000 prior=identity n_constraints=None weights=None "
        "verbose=False preprocessor=None random_state=None "
        "num_constraints=deprecated"
    ),
    "SDML": (
        "balance_param=0.5 sparsity_param=0.01 prior=identity verbose=False "
        "preprocessor=None random_state=None"
    ),
    "SDML_Supervised": (
        "balance_param=0.5 sparsity_param=0.01 prior=identity n_constraints=None "
        "verbose=False preprocessor=None random_state=None "
        "num_constraints=deprecated"
    ),
    "NCA": (
        "init=auto n_components=None max_iter=100 tol=None verbose=False "
        "preprocessor=None random_state=None"
    ),
    "RCA": ("n_components=None preprocessor=None"),
    "RCA_Supervised": (
        "n_components=None n_chunks=100 chunk_size=2 preprocessor=None "
        "random_state=None num_chunks=deprecated"
    ),
    "MLKR": (
        "n_components=None init=auto tol=None max_iter=1000 verbose=False "
        "preprocessor=None random_state=None"
    ),
    "MMC": (
        "max_iter=100 max_proj=10000 tol=0.001 init=identity diagonal=False "
        "diagonal_c=1.0 verbose=False preprocessor=None random_state=None "
        "convergence_threshold=deprecated"
    ),
    "MMC_Supervised": (
        "max_iter=100 max_proj=10000 tol=1e-06 n_constraints=None init=identity "
        "diagonal=False diagonal_c=1.0 verbose=False preprocessor=None "
        "random_state=None num_constraints=deprecated "
        "convergence_threshold=deprecated"
    ),
    "SCML": (
        "beta=1e-05 basis=triplet_diffs n_basis=None gamma=0.005 max_iter=10000 "
        "output_iter=500 batch_size=10 verbose=False preprocessor=None "
        "random_state=None"
    ),
    "SCML_Supervised": (
        "k_genuine=3 k_impostor=10 beta=1e-05 basis=lda n_basis=None gamma=0.005 "
        "max_iter=10000 output_iter=500 batch_size=10 verbose=False "
        "preprocessor=None random_state=None"
    ),
}


def test_the_module_is_loaded_on_first_use():
    code = (
        "import sys, nearkin; assert 'sklearn' not in sys.modules; "
        "nearkin.metric_learn.exceptions.NonPSDError; "
        "nearkin.metric_learn.constraints.wrap_pairs; "
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_keep_their_order_and_defaults(name):
    parameters = inspect.signature(getattr(ml, name)).parameters.values()
    assert " ".join(f"{p.name}={p.default}" for p in parameters) == PARAMETERS[name]
    assert {p.kind for p in parameters} == {inspect.Parameter.POSITIONAL_OR_KEYWORD}


@pytest.mark.filterwarnings("ignore:.*is now called")  # A check sets every parameter.
@pytest.mark.parametrize("name", ON_ROWS)
def test_scikit_learns_checks(name):
    quick = {"n_chunks": 2, "balance_param": 1e-6, "n_constraints": 20}
    settings = {k: v for k, v in quick.items() if k in make(name).get_params()}
    if name in ("LMNN", "NCA", "MLKR"):
        settings["max_iter"] = 3
    # Like metric-learn's, RCA.fit calls its second argument chunks.
    known = {"check_fit_score_takes_y": "chunks"} if name == "RCA" else None
    check_estimator(make(name, **settings), on_skip=None, expected_failed_checks=known)


@pytest.mark.parametrize("name", NAMES)
def test_every_form_of_the_distance_agrees(name):
    with pytest.raises(NotFittedError):
        make(name).get_metric()
    assert not hasattr(make(name), "metric_")
    model = fitted(name, X + 5, Y)
    assert model.n_features_in_ == 3
    assert_array_equal(model.transform(X), X @ model.components_.T)
    expected = cdist(X, X[:1], "mahalanobis", VI=model.get_mahalanobis_matrix()).ravel()
    pairs = np.stack([X, X[[0] * len(X)]], axis=1)
    function = pickle.loads(pickle.dumps(model.get_metric()))
    index = nearkin.NeighborIndex(model.metric_).fit(X[:1])
    with pytest.warns(FutureWarning, match="pair_distance"):
        old = model.score_pairs(pairs)
    for distances in (
        old,
        model.pair_distance(pairs),
        -model.pair_score(pairs),
        [function(u, v) for u, v in pairs],
        [function(u, v, squared=True) ** 0.5 for u, v in pairs],
        index.kneighbors(X, 1)[0].ravel(),
    ):
        assert_allclose(distances, expected, atol=1e-7)


@pytest.mark.parametrize("name", ["LMNN", "NCA", "ISSML"])
def test_nearkins_own_linear_learners_export_their_distance(name):
    model = getattr(nearkin, name)(n_components=2).fit(X * [1, 10, 100], Y)
    function, expected = model.get_metric(), model.metric_.pairwise(X[:4], X)
    matrix = model.get_mahalanobis_matrix()
    assert_allclose(cdist(X[:4], X, "mahalanobis", VI=matrix), expected, atol=1e-7)
    model.fit(X, Y)
    assert_allclose(cdist(X[:4], X, function), expected, atol=1e-7)
    with pytest.raises(InputError, match="two rows of 3"):
        function(X[:2], X[:2])


def test_replaced_components_reach_the_metric_and_the_plots():
    from nearkin.plots import plot_ellipses

    model = fitted("ITML", X[:, :2], Y)
    before = model.metric_
    model.components_ = np.eye(2)
    assert_allclose(model.metric_.paired([[0, 0]], [[3, 4]]), 5)
    assert not np.allclose(before.paired([[0, 0]], [[3, 4]]), 5)
    assert plot_ellipses(before, X[:, :2], Y).patches


@pytest.mark.parametrize("name", NAMES)
def test_indices_give_the_same_fit_as_rows(name):
    rows, rest = arguments(name, Y)
    expected = fitted(name, X, Y)
    names = np.array([f"{row}.png" for row in range(len(X))])
    by_name = dict(zip(names, X, strict=True))
    for preprocessor, keys in (
        (X, rows),
        (X.tolist(), rows.tolist()),
        (pd.DataFrame(X, index=names), rows),
        (lambda found: [by_name[key] for key in found], names[rows]),
    ):
        model = make(name, preprocessor=preprocessor).fit(keys, *rest)
        assert_array_equal(model.components_, expected.components_)
    assert_array_equal(model.transform(names), expected.transform(X))
    assert model.pair_distance([names[:2]]) == expected.pair_distance([X[:2]])


@pytest.mark.parametrize("name", ["ITML", "MMC", "SDML"])
def test_a_twin_is_its_learner_on_drawn_pairs(name):
    drawn = ml.Constraints(Y).positive_negative_pairs(180, random_state=0)
    twin = make(f"{name}_Supervised", **{"tol": 1e-3} if name == "MMC" else {}).fit(
        X, Y
    )
    model = make(name).fit(*ml.constraints.wrap_pairs(X, drawn))
    assert_array_equal(twin.components_, model.components_)


def test_verdicts_on_tuples():
    line = np.array([[0.0], [1], [2], [4]])
    pairs, triplets, quadruplets = (
        fitted(name, X[:, :1], Y).set_params(preprocessor=line)
        for name in ("ITML", "SCML", "LSML")
    )
    for model in (pairs, triplets, quadruplets):
        model.components_ = np.eye(1)
    given, marks = [[0, 1], [0, 2], [1, 3], [0, 3]], [1, -1, 1, -1]
    assert pairs.decision_function(given).tolist() == [-1, -2, -3, -4]
    assert pairs.set_threshold(2).predict(given).tolist() == [1, 1, -1, -1]
    assert pairs.score(given, marks) == roc_auc_score(marks, [4, 3, 2, 1])
    given = [[0, 1, 3], [1, 0, 2], [0, 2, 1], [3, 2, 0]]
    assert triplets.decision_function(given).tolist() == [3, 0, -1, 2]
    assert triplets.predict(given).tolist() == [1, -1, -1, 1]
    assert triplets.score(given) == 0.5
    given = [[0, 1, 2, 3], [0, 1, 1, 2], [0, 3, 1, 2], [1, 2, 0, 3]]
    assert quadruplets.decision_function(given).tolist() == [1, 0, -3, 3]
    assert quadruplets.predict(given).tolist() == [1, 0, -1, 1]
    assert quadruplets.score(given) == 0.625


@pytest.mark.parametrize("scoring", [None, "f1", "average_precision"])
def test_pairs_can_be_cross_validated(scoring):
    rows, (marks,) = arguments("ITML", Y, 60)
    scores = cross_val_score(
        ml.ITML(preprocessor=X), rows, marks, scoring=scoring, cv=3
    )
    assert scores.min() > 0.6


def _score(strategy, rate, y, verdicts):
    if strategy == "accuracy":
        return accuracy_score(y, verdicts)
    if strategy == "f_beta":
        return fbeta_score(y, verdicts, beta=2 * rate, zero_division=0)
    rates = recall_score(y, verdicts, average=None)
    held, wanted = rates if strategy == "max_tpr" else rates[::-1]
    return wanted if held >= rate else -1


@given(
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from([1, -1])), max_size=12),
    st.sampled_from(["accuracy", "f_beta", "max_tpr", "max_tnr"]),
    st.sampled_from([0, 0.3, 0.5, 1]),
)
def test_no_threshold_beats_the_calibrated_one_even_with_ties(marked, strategy, rate):
    lengths, y = np.array([*marked, (2, 1), (2, -1)]).T
    pairs = np.column_stack([0 * lengths, lengths])[..., None]
    model = ml.ITML()
    model.components_ = np.eye(1)
    model.calibrate_threshold(pairs, y, strategy, rate, 2 * rate)
    best = max(
        _score(strategy, rate, y, np.where(lengths <= t, 1, -1)) for t in range(-1, 5)
    )
    assert _score(strategy, rate, y, model.predict(pairs)) == pytest.approx(best)


def test_a_fit_calibrates_as_it_is_told():
    rows, (marks,) = arguments("MMC", Y)
    wanted = {"strategy": "max_tnr", "min_rate": 1.0}
    model = ml.MMC().fit(X[rows], marks, calibration_params=wanted)
    assert model.threshold_ == model.pair_distance(X[rows])[marks == 1].max()


def test_named_starts():
    def start(init, count):
        context = nearkin.parts.FitContext()
        return initial_factor(init, count, X - X.mean(axis=0), Y, context, 0)

    scalings = LinearDiscriminantAnalysis().fit(X, Y).scalings_.T
    lda = start("lda", 3)
    assert_allclose(np.abs(lda[:2]), np.abs(scalings), rtol=0.05)
    assert not lda[2].any()
    axes = np.linalg.svd(X - X.mean(axis=0)).Vh
    assert_allclose(np.abs(start("pca", 2)), np.abs(axes[:2]))
    assert_array_equal(start("auto", 2), lda[:2])
    assert_array_equal(start("auto", None), np.eye(3))
    assert_array_equal(start("random", 2), np.random.RandomState(0).randn(2, 3))


def test_a_covariance_prior_counts_each_row_once():
    rows, (marks,) = arguments("ITML", Y)
    model = ml.ITML(prior="covariance").fit(X[rows], marks, bounds=[1e9, 0])
    inverse = np.linalg.inv(np.cov(X[np.unique(rows)].T))
    assert_allclose(model.get_mahalanobis_matrix(), inverse)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("LMNN", "k", "n_neighbors"),
        ("ITML", "convergence_threshold", "tol"),
        ("MMC_Supervised", "convergence_threshold", "tol"),
        ("LSML_Supervised", "num_constraints", "n_constraints"),
        ("RCA_Supervised", "num_chunks", "n_chunks"),
    ],
)
def test_old_names_still_work(name, old, new):
    with pytest.warns(FutureWarning, match=f"{old} is now called {new}"):
        model = getattr(ml, name)(**{old: 7})
    assert clone(model).get_params()[new] == 7


@pytest.mark.parametrize(
    ("name", "settings", "error", "words"),
    [
        ("ITML", {"prior": np.eye(2)}, InputError, "X has 3 columns"),
        ("ITML", {"prior": np.triu(np.ones((3, 3)))}, InputError, "symmetric"),
        ("LSML", {"prior": np.ones((3, 3))}, np.linalg.LinAlgError, "rank is 1"),
        ("MMC", {"init": -np.eye(3)}, NonPSDError, "init has a negative"),
        ("SDML", {"prior": "pca"}, InputError, "prior must be 'identity'"),
        ("ITML", {"gamma": 0}, InputError, "gamma"),
        ("ITML", {"preprocessor": 3}, InputError, "preprocessor"),
        ("MLKR", {"init": "lda"}, InputError, "init must be"),
        ("NCA", {"init": np.eye(4)}, InputError, "init has 4 columns"),
        ("NCA", {"init": np.eye(3), "n_components": 2}, InputError, "init has 3 rows"),
        ("LFDA", {"n_components": 4}, InputError, "n_components is 4"),
        ("LFDA", {"embedding_type": "raw"}, InputError, "embedding_type"),
        ("SCML", {"basis": "lda"}, InputError, "basis must be"),
        ("SCML", {"output_iter": 999}, InputError, "output_iter"),
        ("SCML_Supervised", {"n_basis": 999}, InputError, "n_basis is 999"),
        ("RCA_Supervised", {"n_chunks": 99}, InputError, "Lower n_chunks"),
        ("LSML_Supervised", {"weights": [1, 2]}, InputError, "weights must be 180"),
    ],
)
def test_a_wrong_parameter_is_named(name, settings, error, words):
    with pytest.raises(error, match=words):
        fitted(name, X, Y, **settings)


@pytest.mark.parametrize(
    ("preprocessor", "pairs", "y", "words"),
    [
        (None, [[0, 1], [2, 3]], [1, -1], "with a preprocessor"),
        (None, X[:6].reshape(2, 3, 3), [1, -1], "tuples of 2 rows"),
        (None, [[[0], [1]], [[0], [1, 2]]], [1, -1], "differ in length"),
        (X, [[0, 1], [2, 3]], [1, 0], "it holds 0"),
        (X, [[0, 1], [2, 3]], ["yes", "no"], "it holds 'yes'"),
        (X, [[0, 1], [2, 3]], [1], "2 pairs and 1 labels"),
        (lambda rows: X[:1], [[0, 1], [2, 3]], [1, -1], "one row for each of 4"),
    ],
)
def test_wrong_pairs_are_explained(preprocessor, pairs, y, words):
    with pytest.raises(InputError, match=words):
        ml.ITML(preprocessor=preprocessor).fit(pairs, y)


def test_a_failing_preprocessor_keeps_its_cause_across_processes():
    with pytest.raises(PreprocessorError, match="IndexError") as caught:
        ml.Covariance(X).fit([0, 99])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_pandas_output_has_named_columns():
    model = ml.LFDA(2).set_output(transform="pandas")
    frame = model.fit_transform(pd.DataFrame(X, columns=list("abc")), Y)
    assert list(frame.columns) == ["lfda0", "lfda1"]


@pytest.mark.filterwarnings("error:X has feature names")
@pytest.mark.parametrize("name", ["ITML", "SCML", "LSML", "NCA"])
def test_a_frame_as_preprocessor_gives_its_column_names(name):
    frame, (rows, rest) = pd.DataFrame(X, columns=list("abc")), arguments(name, Y)
    model = make(name, preprocessor=frame).fit(rows, *rest)
    assert_array_equal(model.transform([0, 1]), model.transform(frame[:2]))
    with pytest.raises(ValueError, match="same order"):
        model.transform(frame[list("cba")])


@pytest.mark.parametrize("threshold", [np.nan, "near", None, [1, 2]])
def test_a_threshold_that_is_no_number_leaves_the_old_one(threshold):
    model = fitted("ITML", X, Y).set_threshold(2)
    with pytest.raises(InputError, match="threshold must be a number"):
        model.set_threshold(threshold)
    assert model.threshold_ == 2


def test_a_learner_goes_into_every_plot_of_a_metric_or_a_fit():
    model, plots = fitted("ITML", X, Y), nearkin.plots
    assert_array_equal(plots.plot_objective(model).lines[0].get_ydata(), model.history_)
    points = plots.plot_embedding(model.metric_, X[:12], Y[:12], perplexity=3)
    assert sum(len(dots.get_offsets()) for dots in points.collections) == 12
    pictures = np.zeros((len(X), 2, 2))
    strip = plots.plot_retrieval(
        {"ITML": model.metric_}, X, images=pictures, queries=[0]
    )
    assert [label.get_text() for label in strip.get_yticklabels()] == ["query", "ITML"]
