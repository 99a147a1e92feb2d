import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import ONJKL, ONKL, PULLMS, NeighborIndex, load, save
from nearkin._core.progress import StopReason
from nearkin._persistence.state import Packer, unpack
from nearkin.tables import TableEncoder
from tests.persistence.fixtures import (
    CHECKSUMS,
    FOLDER,
    MODELS,
    checksum,
    fitted,
    results,
    table,
)

X, Y = (part[::5] for part in load_iris(return_X_y=True))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.nearkin"


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.nearkin"
    save(PULLMS(random_state=0).fit(X, Y), path)
    return path.read_bytes()


def rewrite(path, content, change):
    path.write_bytes(content)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(manifest := json.loads(members["model.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


@pytest.mark.parametrize("name", MODELS)
def test_every_estimator_comes_back_the_same(name, path):
    model, rows = fitted(name), table(6, 1)[0].to_dict(as_series=False)
    expected = results(model, rows)  # Fills the caches, which must not be saved.
    save(model, path)
    loaded = load(path)
    assert results(loaded, rows) == expected
    assert loaded[-1].get_params() == model[-1].get_params()
    assert_array_equal(loaded[-1].transduction_, model[-1].transduction_)
    assert loaded[0].target_name_ == "species"
    loaded.fit(*table(24, 2))


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_still_predict_the_same(name):
    path = FOLDER / f"{name}.nearkin"
    assert path.exists(), "write it with: python -m tests.persistence.fixtures"
    expected = json.loads(path.with_suffix(".json").read_text())
    actual = results(load(path), expected["rows"])
    assert actual["predict"] == expected["predict"]
    for key in ("predict_proba", "pairwise"):
        assert_allclose(actual[key], expected[key], rtol=1e-6, atol=1e-9)


def test_no_fixture_was_changed():
    recorded = json.loads(CHECKSUMS.read_text())
    assert {path.name: checksum(path) for path in FOLDER.iterdir()} == recorded


def test_an_index_is_saved_too(path):
    index = NeighborIndex(PULLMS().fit(X, Y).metric_).fit(X)
    expected = index.kneighbors(X[:3])
    save(index, path)
    assert_equal(load(path).kneighbors(X[:3]), expected)


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from([StopReason.MAX_ITER, np.float32(0.1), np.str_("a"), range(3)])
    | hnp.arrays(hnp.floating_dtypes() | hnp.unicode_string_dtypes(), (2, 1))
    | st.just(np.array([None, "a", (1, 2)], dtype=object))
)


@given(
    st.recursive(
        LEAVES,
        lambda inner: (
            st.lists(inner)
            | st.tuples(inner, inner)
            | st.dictionaries(st.sampled_from(["type", "items", 1, (2, 3)]), inner)
        ),
        max_leaves=8,
    )
)
def test_values_survive_strict_json(value):
    packer = Packer()
    text = json.dumps(packer.pack(value, "value"), allow_nan=False)
    assert repr(unpack(json.loads(text), packer.arrays.__getitem__)) == repr(value)


def test_sparse_arrays_and_random_states_survive():
    packer, rng = Packer(), np.random.RandomState(3)
    node = packer.pack([sparse.csc_array(X), rng], "value")
    matrix, copy = unpack(node, packer.arrays.__getitem__)
    assert type(matrix) is sparse.csc_array
    assert_array_equal(matrix.toarray(), X)
    assert copy.rand() == rng.rand()


def test_callbacks_are_dropped_and_other_code_is_refused(path):
    save(PULLMS(callback=lambda step: None).fit(X, Y), path)
    assert load(path).callback is None
    before = path.read_bytes()
    with pytest.raises(TypeError, match=r"ONKL\.kernel is a function"):
        save(ONKL(kernel=lambda A, B: A @ B.T).fit(X, Y), path)
    with pytest.raises(TypeError, match="is a StandardScaler"):
        save(make_pipeline(StandardScaler(), PULLMS()).fit(X, Y), path)
    with pytest.raises(NotFittedError):
        save(ONJKL(), path)
    assert path.read_bytes() == before


class Mine(PULLMS):
    pass


def test_a_class_of_the_users_own_is_refused_for_that_reason(path):
    with pytest.raises(TypeError, match=r"^Mine cannot be saved.*pickle") as error:
        save(Mine().fit(X, Y), path)
    assert "kernel" not in str(error.value)
    namesake = type("PULLMS", (PULLMS,), {"__module__": "lab"})
    with pytest.raises(TypeError, match=r"lab\.PULLMS is not one of them"):
        save(namesake().fit(X, Y), path)


def test_a_pipeline_with_an_unfitted_step_is_refused(path):
    with pytest.raises(NotFittedError, match=r"\['tableencoder'\] is not fitted"):
        save(make_pipeline(TableEncoder(), PULLMS().fit(X, Y)), path)


def test_attributes_of_the_users_own_are_kept(path):
    model = PULLMS().fit(X, Y)
    model.batch = "spring"
    save(model, path)
    assert load(path).batch == "spring"


def test_an_interrupted_save_leaves_the_old_file(path, content, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    path.write_bytes(content)
    model = load(path)
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(model, path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == content


def test_any_changed_byte_is_refused_or_harmless(path, content):
    path.write_bytes(content)
    expected, messages = load(path).predict_proba(X), []
    for place in range(0, len(content), len(content) // 150):
        flipped = (
            content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        )
        for damaged in (flipped, content[:place]):
            path.write_bytes(damaged)
            try:
                model = load(path)
            except ValueError as error:
                messages.append(str(error))
            else:
                assert_array_equal(model.predict_proba(X), expected)
    assert len(messages) > 250
    assert all(message.startswith("model.nearkin is damaged") for message in messages)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=2), "format version 2.*Upgrade nearkin"),
        (lambda m: m.update(format="other"), "not a nearkin model"),
        (lambda m: m.update(model=[1]), "not a nearkin model"),
        (lambda m: m["model"].update(fields={}), "damaged"),
        (lambda m: m["model"]["fields"]["metric_"]["fields"].clear(), "damaged"),
        (lambda m: m["model"]["fields"]["classes_"].update(shape=[9]), "wrong shape"),
        (lambda m: m["model"]["fields"].update(__class__=1), "damaged"),
        # Real classes that nearkin imports, but does not define.
        (lambda m: m["model"].update({"class": "Path"}), "'Path'.*does not know"),
        (lambda m: m["model"].update({"class": "BaseEstimator"}), "does not know"),
        (lambda m: m["model"].update({"class": "pathlib.Path"}), "does not know"),
        (lambda m: m["model"].update({"class": "PULLMS@99"}), "Upgrade nearkin"),
        (
            lambda m: m["model"]["fields"].pop("_voters"),
            "PULLMS lacks _voters",
        ),
        (lambda m: m["model"]["fields"]["metric_"]["fields"].update(a=1), "no field a"),
    ],
)
def test_newer_and_foreign_files_are_refused(path, content, change, message):
    rewrite(path, content, change)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_parameters_added_later_take_their_defaults(path, content):
    rewrite(path, content, lambda manifest: manifest["model"]["fields"].pop("max_iter"))
    assert load(path).max_iter == PULLMS().max_iter


@pytest.mark.parametrize(
    "node",
    [
        {"type": "range", "items": [0, 10**12, 1]},
        {"type": "set", "items": {"type": "range", "items": [0, 10, 1]}},
        [{"type": "range", "items": [0, 10**6, 1]}] * 1000,
        {"type": "scalar", "dtype": "V8", "value": 10**12},
        {"type": "sparse_array", "items": [[], [], [0, 0], [1, 10**11], "csc"]},
    ],
    ids=["range", "set", "ranges", "bytes", "sparse"],
)
def test_a_few_numbers_cannot_describe_gigabytes(path, content, node):
    rewrite(path, content, lambda manifest: manifest["model"]["fields"].update(x=node))
    with pytest.raises(ValueError, match=r"far more values|no list|scalar cannot"):
        load(path)
