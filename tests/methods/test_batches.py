"""Mini-batches for large labelled sets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from nearkin import LMNN, NCA, MultiMetricLMNN
from nearkin._learning import margins
from nearkin.parts import mini_batches, target_pairs


@given(st.lists(st.integers(1, 400), min_size=1, max_size=8), st.integers(100, 900))
def test_batches_share_out_the_rows_and_keep_small_classes_whole(sizes, batch_size):
    y = np.random.default_rng(0).permutation(np.arange(len(sizes)).repeat(sizes))
    order, batches = mini_batches(y, batch_size)
    assert_array_equal(
        np.sort(np.concatenate([order[b] for b in batches])), range(len(y))
    )
    counts = np.array([np.bincount(y[order[b]], minlength=len(sizes)) for b in batches])
    assert counts.sum(axis=1).max() <= batch_size + 32
    for size, shares in zip(sizes, counts.T, strict=True):
        assert shares[shares > 0].min() >= min(size, 16)
        assert np.ptp(shares[shares > 0]) <= 1
    if len(y) <= batch_size:
        assert_array_equal(order, range(len(y)))


@pytest.mark.parametrize("per_class", [False, True])
def test_the_loss_is_the_formula_within_each_batch(per_class):
    rng = np.random.default_rng(0)
    # The second batch lacks the last class.
    X, y = rng.normal(size=(50, 3)), np.r_[np.arange(30) % 3, np.arange(20) % 2]
    batches = [slice(0, 30), slice(30, 50)]
    factors = rng.normal(size=(3 if per_class else 1, 3, 3))

    def squared(i, j):
        return np.sum((factors[y[j] * per_class] @ (X[i] - X[j])) ** 2)

    expected = 0.0
    for rows in (range(30), range(30, 50)):
        for i in rows:
            nearest = rows.start + cdist(X[[i]], X[rows])[0].argsort()[1:]
            for j in nearest[y[nearest] == y[i]][:2]:
                gaps = [squared(i, j) - squared(i, k) for k in rows if y[k] != y[i]]
                expected += 0.7 * squared(i, j) + 0.3 * sum(max(0, 1 + g) for g in gaps)
    loss = margins.LargeMarginLoss(
        X,
        y,
        target_pairs(X, y, 2, batches=batches),
        push_weight=0.3,
        smoothing=0,
        per_class=per_class,
        batches=batches,
    )
    loss.refresh(factors)
    assert_allclose(loss.value_and_gradient(factors)[0], expected)


@pytest.mark.parametrize("method", [LMNN, MultiMetricLMNN, NCA])
def test_batches_learn_nearly_as_well_as_all_rows(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 10))
    y = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
    whole, batched = (
        method(batch_size=size).fit(X[:900], y[:900]) for size in (None, 300)
    )
    plain = np.mean(y[cdist(X[900:], X[:900]).argmin(axis=1)] == y[900:])
    gains = [model.score(X[900:], y[900:]) - plain for model in (whole, batched)]
    assert whole.history_[-1] != batched.history_[-1]
    assert gains[1] > 0.8 * gains[0] > 0.05


@pytest.mark.parametrize("size", [0, 99, 1e4, "all"])
def test_a_bad_batch_size_is_named(size):
    with pytest.raises(ValueError, match="batch_size must be an integer"):
        LMNN(batch_size=size).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
