"""Which model reads a text, and how. The networks are tiny and made on the spot."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._embedding import hub
from nearkin._embedding.languages import model_for
from nearkin._embedding.names import ENGLISH_MODEL, MULTILINGUAL_MODEL
from nearkin._embedding.vectors import embed_texts
from nearkin._encoding import notes
from nearkin.tables import TableEncoder
from tests.media.samples import FILLER, TOPICS, messages, picture_folder

pytestmark = pytest.mark.xdist_group("pretrained")
needs_extra = pytest.mark.skipif(not hub.has_extra(), reason="needs the extra embed")

ENGLISH = ["Where is my parcel?", "pls call me asap thx", "Refund the invoice", "4711"]
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


@needs_extra
@pytest.mark.parametrize(
    "other",
    [
        "Ich warte seit zwei Wochen auf mein Paket",
        "Siparişim hâlâ gelmedi, nerede?",
        "Paket saya belum sampai juga",
        "我的包裹还没有到",
        "พัสดุของฉันอยู่ที่ไหน",
    ],
)
def test_the_model_follows_the_language_also_in_a_mixed_table(other):
    assert model_for([other])[0] == MULTILINGUAL_MODEL
    assert model_for(ENGLISH * 20 + [other] * 10)[0] == MULTILINGUAL_MODEL
    assert model_for(ENGLISH * 20 + [other])[0] == ENGLISH_MODEL


@pytest.mark.parametrize("is_installed", [True, False])
def test_reading_by_words_points_to_embed(monkeypatch, is_installed):
    monkeypatch.setattr(notes, "has_extra", lambda: is_installed)
    [note] = [n for n in TableEncoder().fit(messages(40)[0]).notes_ if "`embed`" in n]
    assert ("pip install 'nearkin[embed]'" in note) != is_installed


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of a network that reads 12 tokens and, as many do, has no pooler."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models") / "tiny"
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", ":"]
    words = [*special, *FILLER, *TOPICS["billing"], *TOPICS["delivery"]]
    vocabulary = {word: place for place, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, model_max_length=12).save_pretrained(folder)
    config = BertConfig(vocab_size=len(words), intermediate_size=16, **TINY)
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    return folder


def own_vectors(folder, texts):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder)).encode(texts, prompt="")


def meaning(folder, texts):
    encoder = TableEncoder(text=["text"], text_model=folder)
    return encoder.fit_encode(pl.DataFrame({"text": texts})).plain[:, :16]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


@needs_extra
@pytest.mark.parametrize(
    ("name", "prefix"),
    [("e5-small-v2", "query: "), ("multilingual-e5-large-instruct", ""), ("a", "why ")],
)
def test_a_model_gets_the_prefix_of_its_makers(tiny, tmp_path, name, prefix):
    folder = shutil.copytree(tiny, tmp_path / name)
    if name == "a":
        settings = json.dumps({"prompts": {"Classification": prefix}})
        (folder / "config_sentence_transformers.json").write_text(settings)
    texts = ["my parcel", "my invoice"]
    expected = unit(own_vectors(tiny, [prefix + text for text in texts]))
    assert_allclose(meaning(folder, texts), expected, atol=1e-5)


@needs_extra
def test_a_long_text_is_read_to_its_end_but_an_old_model_file_cuts_it(tiny):
    start, end = " ".join(["hello"] * 8), " ".join(["refund"] * 7)
    expected = unit(own_vectors(tiny, [start, end]).mean(axis=0))
    assert_allclose(meaning(tiny, [f"{start} {end}"])[0], expected, atol=1e-5)
    texts = ["hello " * 100 + word for word in ("parcel", "invoice")]
    assert not np.allclose(*meaning(tiny, texts), atol=1e-4)
    now = hub.identify(str(tiny), "text_model", lambda *_: None)
    old = embed_texts(texts, hub.Pretrained(now.name, now.revision))
    assert_allclose(old, own_vectors(tiny, texts), atol=1e-5)
    assert_allclose(*old, atol=1e-6)


def drop_weights(folder, part):
    from safetensors.torch import load_file, save_file

    weights = load_file(path := folder / "model.safetensors")
    kept = {name: w.clone() for name, w in weights.items() if part not in name}
    assert len(kept) < len(weights)
    save_file(kept, path, {"format": "pt"})


@needs_extra
def test_a_model_that_lacks_weights_is_refused(tiny, tmp_path):
    from transformers import ViTConfig, ViTImageProcessorPil, ViTModel

    drop_weights(folder := shutil.copytree(tiny, tmp_path / "text"), "intermediate")
    with pytest.raises(InputError, match="do not match"):
        meaning(folder, ["my parcel", "my invoice"])

    photos, folder = picture_folder(tmp_path / "photos"), tmp_path / "image"
    config = ViTConfig(intermediate_size=16, image_size=32, **TINY)
    ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
    encoder = TableEncoder(image_model=folder)
    assert Labelling(photos, encoder=encoder).encoded.X.shape == (16, 16)
    drop_weights(folder, "cls_token")
    with pytest.raises(InputError, match="do not match"):
        Labelling(photos, encoder=encoder)
