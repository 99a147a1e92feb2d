"""Metrics learned without classes: from given tuples, or in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import nearkin
from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._estimators.registry import ESTIMATORS
from nearkin.parts import Constraints

RNG = np.random.default_rng(0)
# Only the first column decides what is near; the others are in much larger units.
X = RNG.normal(size=(150, 4)) * [1, 50, 50, 50] + 7


def gaps(first, second):
    return np.abs(X[first, 0] - X[second, 0])


class Compared(parts.LinearMapMixin, parts.MetricLearner):
    def __init__(self, *, max_iter=200, warm_start=False):
        self.max_iter = max_iter
        self.warm_start = warm_start

    def _learn(self, X, y, context):
        pairs = parts.PairOperator(X, y.pairs, np.ones((len(X), 1)))
        hinge = parts.TripletHinge(pairs, y.near, y.far, smoothing=0.5)
        anchor = parts.FactorAnchor(np.eye(X.shape[1])[None], 0.1)
        result = parts.lbfgs(
            [parts.Factored([hinge]), anchor],
            anchor.start(context.matrices),
            max_iter=self.max_iter,
            tol=1e-3,
        )
        return parts.LinearMetric(result.point[0]), result


class Whitened(parts.LinearMapMixin, parts.MetricLearner):
    """Whitens the steps between similar rows or, without any, all rows."""

    def _learn(self, X, y, context):
        if isinstance(y, Constraints):
            first, second = y.pairs[y.similar].T
            X = X[first] - X[second]
        scatter = X.T @ X / len(X) + 1e-12 * np.eye(X.shape[1])
        return parts.LinearMetric(np.linalg.inv(np.linalg.cholesky(scatter)))


def triplets():
    i, j, k = RNG.integers(len(X), size=(3, 400))
    swap = gaps(i, j) > gaps(i, k)
    return np.column_stack([i, np.where(swap, k, j), np.where(swap, j, k)])


def quadruplets():
    rows = RNG.integers(len(X), size=(400, 4))
    swap = gaps(*rows.T[:2]) > gaps(*rows.T[2:])
    return np.where(swap[:, None], rows[:, [2, 3, 0, 1]], rows)


@pytest.mark.parametrize(
    "told",
    [
        Constraints.from_triplets(triplets()),
        Constraints.from_quadruplets(quadruplets()),
    ],
)
def test_comparisons_teach_which_column_matters(told):
    model = Compared().fit(X, told)
    unseen = quadruplets().T
    near, far = (model.metric_.paired(X[a], X[b]) for a, b in (unseen[:2], unseen[2:]))
    assert np.mean(near < far) > 0.95
    assert model.history_.shape == (model.n_iter_ + 1,)
    assert not hasattr(model, "predict")


@pytest.mark.parametrize("marks", [(False, True), (0, 1), (-1, 1)])
def test_pairs_point_at_the_users_rows(marks):
    pairs = RNG.integers(len(X), size=(300, 2))
    alike = gaps(*pairs.T) < 0.3
    model = Whitened().fit(X, Constraints.from_pairs(pairs, np.take(marks, alike)))
    steps = X[pairs[alike, 0]] - X[pairs[alike, 1]]
    matrix = np.linalg.inv(steps.T @ steps / len(steps))
    assert_allclose(model.metric_.pairwise(X), cdist(X, X, "mahalanobis", VI=matrix))


def test_a_closed_form_needs_no_supervision_and_no_solver():
    model = Whitened().fit(X)
    assert_allclose(np.cov(model.transform(X).T, ddof=0), np.eye(4), atol=1e-9)
    assert not hasattr(model, "history_")
    check_estimator(Whitened(), on_skip=None)


def test_a_learner_warns_at_its_limit_and_resumes():
    told = Constraints.from_triplets(triplets())
    model = Compared(max_iter=3, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        reached = model.fit(X, told).history_[-1]
    assert caught[0].filename == __file__
    assert model.set_params(max_iter=200).fit(X, told).history_[0] <= reached * 1.0001


@given(st.integers(0, 2**16), st.integers(3, 12), st.booleans())
def test_a_prior_measures_alike_in_the_coordinates(seed, n_rows, standardize):
    rng = np.random.default_rng(seed)
    rows, root = rng.normal(size=(n_rows, 6)) * [1, 9, 0, 0.1, 1, 1], rng.random((6, 6))
    prior = root @ root.T + np.eye(6)

    class Prior(parts.MetricLearner):
        def _learn(self, X, y, context):
            return parts.LinearMetric(np.linalg.cholesky(context.in_coordinates(y)).T)

    model = Prior()
    model.standardize = standardize
    found = model.fit(rows, prior).metric_.pairwise(rows)
    assert_allclose(found, cdist(rows, rows, "mahalanobis", VI=prior), rtol=1e-6)
    with pytest.raises(InputError, match="X has 6 columns"):
        model.fit(rows, np.eye(5))


def test_constraints_from_classes_mark_the_classmates():
    y = np.array([0, 0, 0, 1, 1, -1])
    told = Constraints.from_classes(X[:6], y, n_targets=1)
    assert_array_equal(np.unique(told.near), np.flatnonzero(told.similar))
    assert_array_equal(np.unique(told.far), np.flatnonzero(~told.similar))
    assert len(told.near) == 3 * 2 + 2 * 3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Constraints.from_triplets([[0, 1]]), r"3 row numbers .* \(1, 2\)"),
        (lambda: Constraints.from_triplets([]), "at least one row"),
        (lambda: Constraints.from_triplets([[0, 1, 2], [0]]), "differ in length"),
        (lambda: Constraints.from_quadruplets([[0, 1, 2, 3.5]]), "integers"),
        (lambda: Constraints.from_pairs([[0, -1]], [1]), "from 0, but hold -1"),
        (lambda: Constraints.from_pairs([[0, 1]], [1, 1]), "each of the 1 pairs"),
        (lambda: Constraints.from_pairs([[0, 1]], ["yes"]), "True or 1"),
        (lambda: Constraints.from_triplets([[0, 1, 150]]), "only 150 rows"),
    ],
)
def test_bad_tuples_are_explained(build, message):
    with pytest.raises(InputError, match=message):
        Compared().fit(X, build())


@pytest.mark.parametrize(
    "method",
    [
        method
        for method in (getattr(nearkin, name) for name in ESTIMATORS)
        if issubclass(method, parts.MetricLearner)
    ],
)
def test_every_parameter_is_checked_before_the_data_is_read(method):
    for name in method().get_params().keys() - {"unlabeled", "verbose", "warm_start"}:
        with pytest.raises(InputError, match=name):
            method(**{name: "many"}).fit(object(), object())
