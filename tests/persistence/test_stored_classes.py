"""The table of stored classes, its required fields and its migrations."""

import dataclasses
import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris

from nearkin import ONJKL, ONKL, NeighborIndex, load, save
from nearkin._estimators.registry import ESTIMATORS
from nearkin._fewlabel.spreading import Spreader
from nearkin._persistence import classes
from nearkin._persistence.classes import STORED_CLASSES, find_class, stored_as
from nearkin._persistence.migrations import added, renamed
from nearkin._persistence.state import Packer, unpack
from nearkin._persistence.stored import StoredClass
from tests.persistence.fixtures import FOLDER, MODELS, fitted

X, Y = (part[::5] for part in load_iris(return_X_y=True))
GRAM = X @ X.T
#: Models whose classes or fields no fixture has, and the rows that each takes.
OTHERS = {
    "index": (NeighborIndex(), X),
    "laplacian": (ONKL(kernel="laplacian"), X),
    "linear": (ONKL(kernel="linear"), X),
    "precomputed": (ONKL(kernel="precomputed"), GRAM),
    "stack": (ONJKL(kernel="precomputed"), np.dstack([GRAM, GRAM**2])),
    "bank": (ONJKL(kernel="bank"), X),
    "borrowed": (ONKL(kernel=ONKL().fit(X, Y).metric_.kernel), X),
}


def objects(node):
    """Yield every object of a manifest."""
    if isinstance(node, dict):
        if node.get("type") == "object":
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from objects(item)


def assert_every_field_is_needed(path):
    """Delete each field in turn. Only parameters and column names may be absent."""
    with zipfile.ZipFile(path) as archive:
        model = json.loads(archive.read("model.json"))["model"]
    with np.load(path) as archive:
        arrays = {int(k[7:]): archive[k] for k in archive if k.startswith("arrays/")}
    nodes = list(objects(model))
    assert nodes
    for node in nodes:
        row, _ = find_class(node["class"])
        spared = set()
        if issubclass(row.cls, BaseEstimator):
            parameters = row.cls().get_params().keys() - row.fields.split()
            spared = {*parameters, *row.optional.split()}
        for name in list(node["fields"]):
            value = node["fields"].pop(name)
            if name in spared:
                assert type(unpack(node, arrays.get)) is row.cls
            else:
                with pytest.raises(ValueError, match=f"its {row.tag} lacks"):
                    unpack(node, arrays.get)
            node["fields"][name] = value


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.nearkin")), ids=lambda p: p.stem)
def test_a_fixture_that_lacks_any_field_is_refused(path):
    assert_every_field_is_needed(path)


@pytest.mark.parametrize("name", MODELS)
def test_the_table_lists_every_attribute_of_a_fit(name, tmp_path):
    save(fitted(name), path := tmp_path / "model.nearkin")
    assert_every_field_is_needed(path)


@pytest.mark.parametrize("name", OTHERS)
def test_other_settings_come_back_whole_or_not_at_all(name, tmp_path):
    model, rows = OTHERS[name]
    save(model.fit(rows, Y), path := tmp_path / "model.nearkin")
    method = "kneighbors" if name == "index" else "predict_proba"
    assert_equal(getattr(load(path), method)(rows), getattr(model, method)(rows))
    assert_every_field_is_needed(path)


def test_tags_are_distinct_and_cover_every_estimator():
    tags = [row.tag for row in STORED_CLASSES]
    assert len(set(tags)) == len(tags)
    assert {row.cls.__name__ for row in STORED_CLASSES} >= ESTIMATORS.keys()


@pytest.mark.parametrize("row", STORED_CLASSES, ids=lambda row: row.tag)
def test_a_row_agrees_with_its_class(row):
    assert stored_as(row.cls) is row
    if dataclasses.is_dataclass(row.cls):
        assert set(row.fields.split()) == {f.name for f in dataclasses.fields(row.cls)}


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_only_a_precomputed_kernel_needed_its_layers_in_state_version_1(kernel):
    rows, packer = GRAM if kernel == "precomputed" else X, Packer()
    node = packer.pack(model := ONKL(kernel=kernel).fit(rows, Y), "model")
    node["class"], fields = "ONKL", node["fields"]
    fields["_anchors"] = fields.pop("_support_vectors")
    if kernel == "rbf":
        del fields["_n_layers"]
    old = unpack(node, packer.arrays.__getitem__)
    assert_array_equal(old.predict_proba(rows), model.predict_proba(rows))
    if fields.pop("_n_layers", None):
        with pytest.raises(ValueError, match="lacks _n_layers"):
            unpack(node, packer.arrays.__getitem__)


def is_graph(member):
    return isinstance(getattr(member, "member", member), Spreader)


def test_renamed_fields_of_a_released_file_keep_their_values():
    path = FOLDER / "FewLabelClassifier.nearkin"
    with zipfile.ZipFile(path) as archive:
        nodes = objects(json.loads(archive.read("model.json")))
    written = {node["class"]: node["fields"] for node in nodes}
    state = vars(load(path)[-1])
    familiarity, committee = state["_familiarity"], state["_committee"]
    assert familiarity.cluster_limit == written["Familiarity"]["strict"]
    assert familiarity.outlier_limit == written["Familiarity"]["lenient"]
    assert "_blank" in written["FewLabelClassifier"].keys() - state.keys()
    members = dict(zip(committee.names, committee.members, strict=True))
    graphs = [name for name, one in members.items() if is_graph(one)]
    assert graphs == ["plain graph", "ranked graph", "column graph"]
    last = members["column covariances"].member
    assert last.degrees_of_freedom == written["ClassDensities"]["freedom"]


@dataclasses.dataclass(frozen=True)
class Ruler:
    length: float
    unit: str


def test_each_version_passes_through_the_later_migrations_only(monkeypatch):
    steps = renamed(size="length"), added(unit="inch")
    row = StoredClass("Stick", f"{__name__}:Ruler", "length unit", migrations=steps)
    monkeypatch.setattr(classes, "STORED_CLASSES", [row])

    def read(name, **fields):
        return unpack({"type": "object", "class": name, "fields": fields}, None)

    assert read("Stick", size=3) == read("Stick@2", length=3) == Ruler(3, "inch")
    written = Packer().pack(Ruler(3, "cm"), "ruler")
    assert written["class"] == "Stick@3"
    assert unpack(written, None) == Ruler(3, "cm")
    with pytest.raises(ValueError, match="lacks unit"):
        read("Stick@3", length=3)
    with pytest.raises(classes.UnknownClassError):
        read("Stick@4", length=3, unit="cm")


@pytest.mark.parametrize("name", ["iris", "moons", "sparse"])
def test_a_model_of_the_second_committee_predicts_as_it_did(name):
    path = FOLDER.with_name("committees") / f"second-{name}.nearkin"
    model, expected = load(path), json.loads(path.with_suffix(".json").read_text())
    rows = np.array(expected.pop("rows"), float)
    found = {
        "predict": model.predict(rows),
        "predict_proba": model.predict_proba(rows),
        "disagreement": model.predict_with_disagreement(rows)[1],
        "novelty": model.novelty(rows),
        "is_unfamiliar": model.is_unfamiliar(rows),
        "pairwise": model.metric_.pairwise(rows[:2], rows[2:]),
    }
    for key, values in expected.items():
        assert_allclose(found[key], values, rtol=1e-6, atol=1e-9, err_msg=key)
