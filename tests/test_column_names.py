"""A metric learned on a data frame refuses a frame with other columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.datasets import load_iris

import nearkin
from nearkin import metric_learn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS, Y = (part[::3] for part in load_iris(return_X_y=True))
FRAME = pd.DataFrame(ROWS, columns=list("abcd"))
OTHERS = {
    "same order": FRAME[list("dcba")],
    "lacks": FRAME.rename(columns={"a": "z"}),
}
LEARNERS = [
    nearkin.LMNN,
    nearkin.MultiMetricLMNN,
    nearkin.ONJKL,
    nearkin.FewLabelClassifier,
    nearkin.FewLabelTagger,
    metric_learn.Covariance,
]


@pytest.fixture(scope="module", params=LEARNERS)
def model(request):
    tags = request.param is nearkin.FewLabelTagger
    return request.param().fit(FRAME, np.eye(3)[Y] if tags else Y)


@pytest.mark.parametrize("cause", OTHERS)
def test_every_entry_names_the_cause(model, cause, tmp_path):
    other = OTHERS[cause]
    nearkin.save(model, tmp_path / "model.nearkin")
    for metric in (model.metric_, nearkin.load(tmp_path / "model.nearkin").metric_):
        index = nearkin.NeighborIndex(metric)
        for call, arguments in [
            (metric.pairwise, [other]),
            (metric.pairwise, [FRAME, other]),
            (metric.paired, [other, other]),
            (index.fit, [other]),
            (nearkin.NeighborIndex(metric).fit(ROWS).kneighbors, [other]),
        ]:
            with pytest.raises(ValueError, match=cause):
                call(*arguments)


def test_the_same_columns_give_the_distances_of_the_array(model):
    assert_allclose(model.metric_.pairwise(FRAME), model.metric_.pairwise(ROWS))


@pytest.mark.parametrize("learner", [nearkin.LMNN, nearkin.ONJKL])
def test_scipy_takes_the_distances_within_a_table(learner):
    rows = ROWS + np.random.default_rng(0).normal(size=ROWS.shape)
    distances = learner().fit(rows, Y).metric_.pairwise(rows, rows.copy())
    assert_array_equal(squareform(squareform(distances)), distances)
