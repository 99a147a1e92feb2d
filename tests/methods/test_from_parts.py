"""The shipped methods, written again from ``nearkin.parts`` alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from nearkin import LMNN, NCA, PULLMS, parts
from nearkin.model_selection import hide_labels


class Smooth(parts.MetricClassifier):
    """As a closed form, where the shipped method takes one step to the same point."""

    max_unlabeled = None

    def _learn(self, X, y, context):
        problem = parts.anchored_problem(X, y, parts.GluedSettings())
        return parts.LocalMetric(problem.frame.partition, problem.minimizer())


class Chosen(parts.GluedClassifier):
    max_unlabeled = None

    def _given_settings(self):
        return {}

    def _learn(self, X, y, context):
        problem = parts.anchored_problem(X, y, self._settings())
        return parts.LocalMetric(problem.frame.partition, problem.minimizer())


class LargeMargin(parts.LinearMapMixin, parts.MetricClassifier):
    def _learn(self, X, y, context):
        targets = parts.target_pairs(X, y, 3)
        loss = parts.LargeMarginLoss(X, y, targets, push_weight=0.5, smoothing=0.5)
        anchor = parts.FactorAnchor(parts.euclidean_factor(X, y, targets), 50.0)
        result = parts.lbfgs(
            [loss, anchor],
            anchor.factors,
            preconditioner=anchor.preconditioner(X, targets),
            refresh=loss.refresh,
            tol=5e-4,
        )
        return parts.LinearMetric(result.point[0]), result


class SoftNeighbors(parts.LinearMapMixin, parts.MetricClassifier):
    def _learn(self, X, y, context):
        nearest = parts.target_pairs(X, y, 1)
        anchor = parts.FactorAnchor(parts.euclidean_factor(X, y, nearest), 2.0)
        result = parts.lbfgs(
            [parts.SoftNeighborLoss(X, y), anchor],
            anchor.factors,
            preconditioner=anchor.preconditioner(X, nearest),
            tol=1e-3,
        )
        return parts.LinearMetric(result.point[0]), result


@pytest.mark.parametrize(
    ("mine", "shipped"),
    [
        (Smooth(), PULLMS(settings="fixed")),
        (Chosen(), PULLMS()),
        (LargeMargin(), LMNN()),
        (SoftNeighbors(), NCA()),
    ],
)
def test_a_recipe_from_parts_learns_the_same_metric(mine, shipped):
    X, truth = load_wine(return_X_y=True)
    y = hide_labels(truth, 12, random_state=0)
    distances = mine.fit(X, y).metric_.pairwise(X)
    assert_allclose(distances, shipped.fit(X, y).metric_.pairwise(X), rtol=1e-8)
    assert_array_equal(mine.transduction_, shipped.transduction_)
    assert np.mean(mine.transduction_ == truth) > 0.9
