"""Every learner in a model file. ``saved/`` holds files that must always open.

``python -m tests.metric_learn.test_saving`` writes those that are missing.
"""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from nearkin import load, save
from tests.metric_learn.samples import NAMES, ON_TUPLES, arguments, blobs, make
from tests.persistence.test_stored_classes import assert_every_field_is_needed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FOLDER = Path(__file__).parent / "saved"
X, Y = blobs(24)


def on_indices(name):
    rows, rest = arguments(name, Y)
    return make(name, preprocessor=X).fit(rows, *rest)


def results(model):
    """Return the distances of some pairs, and then any verdicts on tuples."""
    name = type(model).__name__
    distances = model.pair_distance(np.arange(12).reshape(6, 2))
    if name not in ON_TUPLES:
        return distances
    return np.append(
        distances, model.predict(np.arange(24).reshape(-1, ON_TUPLES[name]))
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_learner_comes_back_whole(name, tmp_path):
    save(model := on_indices(name), path := tmp_path / "model.nearkin")
    loaded = load(path)
    assert type(loaded) is type(model)
    assert_equal(vars(loaded), vars(model))
    assert_equal(loaded.metric_.pairwise(X), model.metric_.pairwise(X))
    assert_every_field_is_needed(path)


@pytest.mark.parametrize("name", NAMES)
def test_a_kept_file_still_gives_its_results(name):
    path = FOLDER / f"{name}.nearkin"
    assert_allclose(results(load(path)), np.loadtxt(path.with_suffix(".txt")))


def test_a_function_as_preprocessor_is_named(tmp_path):
    model = make("Covariance", preprocessor=lambda rows: X[rows]).fit(range(9))
    with pytest.raises(TypeError, match=r"Covariance\.preprocessor is a function"):
        save(model, tmp_path / "model.nearkin")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in NAMES:
        if not (path := FOLDER / f"{name}.nearkin").exists():
            save(model := on_indices(name), path)
            np.savetxt(path.with_suffix(".txt"), results(model), "%.12g")
