"""The cache and the messages around pretrained models, and the real models."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._core.tasks import no_progress
from nearkin._embedding import hub, vectors
from nearkin._embedding.names import ENGLISH_MODEL, IMAGE_MODEL
from nearkin.tables import TableEncoder, read_table
from tests.media.samples import messages, picture_folder, with_labels

MODEL = hub.Pretrained("someone/model", "1" * 40)
TEXTS = [f"text {i}" for i in range(300)]
needs_extra = pytest.mark.skipif(not hub.has_extra(), reason="needs the extra embed")
one_process = pytest.mark.xdist_group("pretrained")


class Network:
    """Stands in for a model, and is interrupted after `limit` texts."""

    def __init__(self):
        self.seen, self.limit = [], np.inf

    def __call__(self, texts, prefix):
        if len(self.seen) >= self.limit:
            raise KeyboardInterrupt
        self.seen += texts
        return np.array([[float(t.split()[1]), 1] for t in texts], np.float32)


@pytest.fixture
def network(monkeypatch, tmp_path):
    monkeypatch.setenv("NEARKIN_CACHE", str(tmp_path))
    monkeypatch.setattr(vectors, "_network", lambda *_: fake)
    return (fake := Network())


def test_an_interrupted_run_resumes_and_each_model_has_its_own_vectors(network):
    network.limit = 100
    with pytest.raises(KeyboardInterrupt):
        vectors.embed_texts(TEXTS, MODEL)
    network.limit, steps = np.inf, []
    found = vectors.embed_texts(TEXTS[::-1] * 2, MODEL, lambda *s: steps.append(s[1:]))
    assert_array_equal(np.array(found)[:, 0], [*range(299, -1, -1)] * 2)
    assert sorted(network.seen) == sorted(TEXTS)
    assert steps == [(128, 300), (256, 300)]
    vectors.embed_texts(TEXTS[:1], hub.Pretrained(MODEL.name, "2" * 40))
    assert len(network.seen) == 301


def test_a_damaged_cache_costs_only_time(network, tmp_path):
    (tmp_path / "embeddings.sqlite").write_text("no database " * 100)
    with pytest.warns(UserWarning, match="Delete it") as caught:
        assert len(vectors.embed_texts(TEXTS, MODEL)) == 300
    assert len(caught) == 1


def test_without_the_extra_one_message_says_what_to_do(nearkin, monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    frame, _, y = messages(40)
    with_labels(frame, y).write_csv("in.csv")
    assert "nearkin[embed]" in nearkin.error("label in.csv -t topic --embed -o o.csv")
    cells = read_table(picture_folder(Path("photos"))).cells
    assert "--image-model to pixels" in nearkin.error("label photos -o o.csv")
    # Measurements beside the paths were labelled before pictures could be read.
    cells.with_columns(x=np.sqrt(range(16))).write_csv("in.csv")
    result = nearkin.json("label in.csv -t class -o o.csv")
    assert result["columns"] == {"image": "unread", "x": "number"}
    assert "nearkin[embed]" in result["warnings"][0]


def test_a_folder_that_changed_is_not_taken_for_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda name: True)
    (tmp_path / "model.safetensors").write_text("one")
    model = hub.identify(str(tmp_path), "text_model", no_progress)
    assert hub.locate(model, "text_model", no_progress) == tmp_path
    (tmp_path / "model.safetensors").write_text("two")
    with pytest.raises(InputError, match="has changed"):
        hub.locate(model, "text_model", no_progress)


def _download(name, option):
    try:
        hub.identify(name, option, no_progress)
    except InputError as error:
        if "Could not download" not in str(error):
            raise
        pytest.skip(f"the Hugging Face Hub cannot be reached for {name}")


def _run(folder, *words, **environment):
    """Run a command; its last line of output tells whether it loaded PyTorch."""
    script = (
        "import atexit, sys; from nearkin._cli import main;"
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *words],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@needs_extra
@one_process
@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Downloading")
def test_the_default_model_reads_meaning_and_a_second_run_loads_nothing(tmp_path):
    from sentence_transformers import SentenceTransformer

    _download(ENGLISH_MODEL, "text_model")
    frame, truth, y = messages(40, 6)
    with_labels(frame, y).write_csv(table := tmp_path / "in.csv")
    job = Labelling(table, "topic", encoder=TableEncoder(embed=True))
    assert (job.predictions().labels == truth).all()
    found = job.neighbors(query="I want money back", count=3).rows
    assert set(truth[found]) == {"billing"}
    # Asking the hub could fetch a newer revision than the one that the job used.
    network = SentenceTransformer(ENGLISH_MODEL, local_files_only=True)
    own = network.encode(frame["message"].to_list(), prompt="query: ")
    assert_allclose(job.encoded.plain[:, :384], own, atol=1e-5)

    job.save(path := tmp_path / "model.nearkin")
    assert path.stat().st_size < 5_000_000
    with zipfile.ZipFile(path) as archive:
        assert ENGLISH_MODEL in archive.read("model.json").decode()
    assert (Labelling.from_model(path, table).predictions().labels == truth).all()
    words = "label", "in.csv", "-t", "topic", "--embed", "-o", "out.csv"
    again = _run(tmp_path, *words, HF_HUB_OFFLINE="1")
    assert (again.returncode, again.stdout.split()[-1]) == (0, "False")
    absent = _run(tmp_path, *words, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    assert absent.returncode == 2
    assert "Could not download" in absent.stderr


@needs_extra
@one_process
@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Downloading")
def test_dinov2_labels_a_folder(tmp_path):
    _download(IMAGE_MODEL, "image_model")
    job = Labelling(picture_folder(tmp_path / "photos", n_each=5))
    assert job.encoded.X.shape == (10, 384)
    expected = [path.name.partition("-")[0] for path in job.pictures()]
    assert job.predictions().labels.tolist() == expected


@needs_extra
@one_process
@pytest.mark.parametrize("kind", ["text", "image"])
def test_code_that_comes_with_a_model_is_not_run(kind, tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = dict.fromkeys(
        ("AutoConfig", "AutoModel", "AutoImageProcessor"), "own.Own"
    )
    for name in ("config.json", "preprocessor_config.json"):
        (model / name).write_text(
            json.dumps({"model_type": "own", "auto_map": classes})
        )
    table = messages(40)[0] if kind == "text" else picture_folder(tmp_path / "photos")
    with pytest.raises(InputError, match="no code of its own"):
        Labelling(table, encoder=TableEncoder(**{f"{kind}_model": model}))
    assert not (tmp_path / "ran").exists()
