"""The inputs that break other metric learners give finite, real results."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from nearkin import metric_learn as ml
from tests.metric_learn.samples import NAMES, ON_CLASSES, ON_ROWS, blobs, fitted, make

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, Y = blobs()
TABLES = {
    "duplicates": (np.tile(X[:5], (9, 1)), Y),
    "equal classmates": (X[Y], Y),
    "a class of one": (X, np.append(Y[:-1], 3)),
    "far apart": (X + 1e3 * Y[:, None], Y),
    "tiny": (X * 1e-6, Y),
    "huge": (X * 1e6, Y),
    "unequal units": (X * [1e-6, 1, 1e6], Y),
    "constant": (np.column_stack([X, np.full(len(X), 0.1)]), Y),
    "collinear": (np.column_stack([X, X[:, 0], X @ [1, 2, 3]]), Y),
    "the class as a column": (np.column_stack([X, Y]), Y),
    "grid": (X.round(), Y),
    "one column": (X[:, :1], Y),
    "more columns than rows": blobs(18, 25),
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", NAMES)
def test_a_hard_table_gives_a_finite_metric_that_is_not_zero(name, table):
    rows, y = TABLES[table]
    # These two are in the units of the columns.
    settings = {"SDML": {"balance_param": 1e-4 / rows.var(axis=0).max()}}
    settings["SCML"] = {"beta": 1e-5 * min(1, rows[:, 0].var())}
    model = fitted(name, rows, y, **settings.get(name[:4], {}))
    assert model.components_.shape == (rows.shape[1],) * 2
    assert model.components_.dtype == np.float64
    distances = model.metric_.pairwise(np.vstack([rows, rows[0] + 1e6 * rows.std()]))
    assert np.isfinite(distances).all()
    assert distances[:-1, :-1].max() > 0


@pytest.mark.parametrize("name", [n for n in NAMES if not n.startswith("SCML")])
def test_a_shift_changes_nothing(name):
    # Multiples of 1/1024 survive the shift exactly.
    rows = np.round(X * 1024) / 1024
    plain, shifted = (fitted(name, rows + shift, Y) for shift in (0, 1e8))
    assert_allclose(
        shifted.metric_.pairwise(rows + 1e8),
        plain.metric_.pairwise(rows),
        rtol=0.05,
        atol=1e-3,
    )


@pytest.mark.parametrize("name", ["Covariance", "RCA"])
def test_whitening_does_not_depend_on_the_units(name):
    scaled = X * [1e-6, 1, 1e6]
    assert_allclose(
        fitted(name, scaled, Y).metric_.pairwise(scaled),
        fitted(name, X, Y).metric_.pairwise(X),
    )


@pytest.mark.parametrize("name", NAMES)
def test_twenty_thousand_columns_need_no_square_matrix(name):
    rows, y = blobs(30, 20_000)
    if name.startswith("SDML"):
        with pytest.raises(ValueError, match="20,000 by 20,000"):
            fitted(name, rows, y)
        return
    fitted(name, X, Y)  # Imports and compilation are not the fit's memory.
    tracemalloc.start()
    model = fitted(name, rows, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert 0 < np.abs(model.transform(rows)).max() < np.inf


@pytest.mark.parametrize("name", ["ITML", "LSML", "Covariance"])
def test_the_span_of_wide_rows_gives_the_distances_of_the_whole_problem(name):
    rows, y = blobs(12, 11)
    wide = rows @ np.linalg.qr(np.random.default_rng(0).normal(size=(1200, 11))).Q.T
    assert_allclose(
        fitted(name, wide, y).metric_.pairwise(wide),
        fitted(name, rows, y).metric_.pairwise(rows),
        rtol=1e-2,
    )


@pytest.mark.parametrize("name", ON_ROWS)
def test_every_kind_of_array_gives_the_same_fit_and_is_not_changed(name):
    rows = np.round(X * 4)
    expected, frozen = make(name).fit(rows, Y).components_, rows.copy()
    frozen.flags.writeable = False
    kinds = [np.float32, np.int64, np.asfortranarray, sparse.csr_array, pd.DataFrame]
    for given in [frozen, rows.tolist(), *(kind(rows) for kind in kinds)]:
        assert_array_equal(make(name).fit(given, Y).components_, expected)


@pytest.mark.parametrize("name", ON_CLASSES)
def test_labels_of_any_kind(name):
    known = np.arange(len(Y)) % 7 > 0
    expected = make(name).fit(X[known], Y[known]).components_
    names = np.array(["ant", "bee", "cat"], object)[Y]
    for blank in (None, np.nan, pd.NA, "", "-1"):
        labels = np.where(known, names, blank)
        assert_array_equal(make(name).fit(X, labels).components_, expected)
    # As in metric-learn, -1 is no class only where the supervision is drawn.
    minus = make(name).fit(X, np.where(known, Y, -1)).components_
    assert np.array_equal(minus, expected) == name.endswith("_Supervised")
    two = [make(name).fit(X, np.where(Y, 1, low)).components_ for low in (0, -1)]
    assert_array_equal(*two)


@pytest.mark.parametrize("name", ON_CLASSES)
def test_too_few_classes_are_refused(name):
    with pytest.raises(ValueError, match="no labels"):
        make(name).fit(X, [None] * len(X))
    if name == "NCA":
        with pytest.warns(UserWarning, match="one class"):
            assert_array_equal(make(name).fit(X, 0 * Y).components_, np.eye(3))
    else:
        with pytest.raises(ValueError, match="one class"):
            make(name).fit(X, 0 * Y)


@pytest.mark.parametrize("name", NAMES)
def test_a_gap_is_refused_by_its_column(name):
    with pytest.raises(ValueError, match="NaN in column 2"):
        fitted(name, X * [1, 1, np.nan], Y)


@pytest.mark.parametrize("name", ["ITML", "LSML", "MMC", "LMNN", "NCA", "MLKR"])
def test_a_solver_at_its_limit_warns_at_the_callers_line(name):
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        model = fitted(name, X, Y, max_iter=1)
    assert caught[0].filename.endswith("samples.py")
    assert model.history_[1] <= model.history_[0]


@pytest.mark.parametrize("learner", [ml.ITML, ml.MMC, ml.SDML])
def test_pairs_of_equal_rows_say_nothing(learner):
    pairs, y = [[[0, 0], [0, 2]], [[0, 0], [1, 0]], [[0, 2], [1, 1]]], [1, -1, 1]
    equal = [[[0, 0], [0, 0]]] * 2
    assert_allclose(
        learner().fit(pairs + equal, [*y, 1, -1]).get_mahalanobis_matrix(),
        learner().fit(pairs, y).get_mahalanobis_matrix(),
    )


def test_itml_warns_when_few_rows_make_its_default_bound_zero():
    with pytest.warns(UserWarning, match="only 8 distinct rows") as caught:
        model = ml.ITML().fit(X[:8].reshape(4, 2, 3), [1, 1, -1, -1])
    assert model.bounds_[0] == 1e-9
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ON_CLASSES)
def test_renaming_the_classes_changes_nothing_even_with_ties(name):
    rows = X.round()
    first, renamed = (
        make(name).fit(rows, y).get_mahalanobis_matrix() for y in (Y, (Y + 1) % 3)
    )
    assert_allclose(renamed, first, atol=1e-6 * first.max())


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("LFDA", {"k": 9}, "k is 9"),
        ("RCA", {}, "vary in only 3 of 4"),
        ("MMC", {"init": "covariance"}, "without end"),
        ("SCML", {"beta": 1e6}, "Only 0 directions"),
        ("SCML_Supervised", {"n_basis": 2}, "few for 3 classes"),
    ],
)
def test_a_warning_about_the_data_points_at_the_callers_line(name, settings, words):
    with pytest.warns(UserWarning, match=words) as caught:
        fitted(name, np.column_stack([X, Y]), Y, **settings)
    assert all(warning.filename.endswith("samples.py") for warning in caught)


@pytest.mark.parametrize("learner", [ml.ITML, ml.MMC])
def test_a_threshold_holds_on_new_pairs_of_a_wide_table(learner):
    rng = np.random.default_rng(0)
    centers = 0.7 * rng.normal(size=(6, 100))

    def pairs(count):
        first, alike = rng.integers(6, size=count), np.arange(count) % 2 == 0
        second = np.where(alike, first, (first + rng.integers(1, 6, count)) % 6)
        middles = centers[np.c_[first, second]]
        return middles + rng.normal(size=middles.shape), np.where(alike, 1, -1)

    model = learner().fit(*pairs(120))
    new, marks = pairs(400)
    found = model.predict(new)
    for mark in (1, -1):
        assert (found[marks == mark] == mark).mean() > 0.6
