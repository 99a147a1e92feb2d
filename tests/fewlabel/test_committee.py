"""Members can be dropped from the committee's table, and added to it."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.datasets import make_blobs

from nearkin import FewLabelClassifier
from nearkin._fewlabel.members import MEMBERS, MemberSpec
from nearkin._fewlabel.views import PLAIN
from nearkin.model_selection import hide_labels

X, TRUTH = make_blobs(90, 4, random_state=0)
Y = hide_labels(TRUTH, 2, random_state=0)


def fitted(specs, **settings):
    variant = type("Variant", (FewLabelClassifier,), {"_member_specs": specs})
    return variant(**settings).fit(X, Y)


@dataclass
class Constant:
    probabilities: list

    def predict(self, Z):
        return np.tile(self.probabilities, (len(Z), 1))

    def fit(self, data):
        self.guess = data.guess
        return self


def test_names_are_distinct():
    assert len({spec.name for spec in MEMBERS}) == len(MEMBERS)


@pytest.mark.parametrize("spec", MEMBERS, ids=lambda s: s.name)
def test_each_member_can_stand_alone(spec):
    assert fitted([spec]).score(X, TRUTH) > 0.85


@pytest.mark.parametrize("stage", sorted({spec.stage for spec in MEMBERS}))
def test_a_whole_stage_can_be_dropped(stage):
    specs, steps = [spec for spec in MEMBERS if spec.stage != stage], []
    model = fitted(specs, callback=steps.append)
    names = tuple(s.name for s in specs)
    assert vars(model)["_committee"].names == names
    assert steps[-1].iteration == steps[-1].max_iter == len(names) + 1
    assert model.score(X, TRUTH) > 0.9


def test_a_useless_member_is_voted_down():
    useless = MemberSpec("useless", PLAIN, 3, 1, Constant([0.98, 0.01, 0.01]).fit)
    model = fitted([*MEMBERS, useless])
    assert vars(model)["_committee"].pool.weights[-1] == 0
    assert model.score(X, TRUTH) > 0.9


def test_only_a_later_stage_learns_from_a_members_opinion():
    guide, peer, pupil = (Constant([0, 0, 1.0]) for _ in range(3))
    stages = [(1, guide), (1, peer), (2, pupil)]
    fitted([MemberSpec("", PLAIN, stage, 1, one.fit) for stage, one in stages])
    assert_array_equal(peer.guess, guide.guess)
    assert set(peer.guess.argmax(axis=1)) == {0, 1, 2}
    assert (pupil.guess.argmax(axis=1) == 2).all()


@pytest.mark.parametrize("second", [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]])
def test_disagreement_is_the_jensen_shannon_divergence(second):
    opinions = np.array([[0.8, 0.1, 0.1], second])
    model = fitted([MemberSpec("", PLAIN, 1, 1, Constant(p).fit) for p in opinions])
    rows = np.vstack([X[Y >= 0], np.full(4, 1e3)])
    probabilities, disagreement = model.predict_with_disagreement(rows)
    assert_array_equal(probabilities, model.predict_proba(rows))
    expected = entropy(opinions, opinions.mean(axis=0), axis=1).mean()
    assert_allclose(disagreement, [*[expected] * 6, np.log(2)], atol=1e-12)
