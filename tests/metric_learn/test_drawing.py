"""Pairs, triplets and chunks drawn from labels."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin.metric_learn import Constraints
from tests import oracles

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LABELS = st.lists(st.integers(-2, 3), max_size=7).map(
    lambda more: np.array([0, *more, 2, 0])
)


@given(LABELS)
def test_enough_draws_give_every_allowed_pair_once(y):
    a, b, c, d = Constraints(y).positive_negative_pairs(500, random_state=0)
    known = list(permutations(np.flatnonzero(y >= 0), 2))
    assert sorted(zip(a, b, strict=True)) == [(i, j) for i, j in known if y[i] == y[j]]
    assert sorted(zip(c, d, strict=True)) == [(i, j) for i, j in known if y[i] != y[j]]


def test_too_few_pairs_give_a_warning_and_equal_lengths_on_request():
    with pytest.warns(UserWarning, match="only 2 distinct pairs within"):
        drawn = Constraints(["a", "a", "b", None]).positive_negative_pairs(3, True, 0)
    assert [len(rows) for rows in drawn] == [2] * 4


@given(LABELS)
def test_triplets_cross_the_nearest_classmates_with_the_nearest_others(y):
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    distances = oracles.euclidean(X)
    expected = [
        [i, j, k]
        for i in np.flatnonzero(y >= 0)
        for j in oracles.nearest(distances, i, np.flatnonzero(y == y[i]), 2)
        for k in oracles.nearest(
            distances, i, np.flatnonzero((y != y[i]) & (y >= 0)), 3
        )
    ]
    assert Constraints(y).generate_knntriplets(X, 2, 3).tolist() == expected


@given(LABELS, st.integers(1, 2))
def test_chunks_are_whole_and_of_one_class_until_the_rows_run_out(y, size):
    most = int((np.bincount(y[y >= 0]) // size).sum())
    chunks = Constraints(y).chunks(most, size, random_state=0)
    for number in range(most):
        members = y[chunks == number]
        assert members.tolist() == [max(0, members[0])] * size
    with pytest.raises(ValueError, match=f"only {most} chunks"):
        Constraints(y).chunks(most + 1, size)


def test_every_class_gets_its_share_of_the_chunks():
    y = np.repeat([0, 1, 2], [100, 30, 20])
    chunks = Constraints(y).chunks(12, random_state=0)
    assert np.bincount(y[chunks >= 0]).tolist() == [8, 8, 8]
