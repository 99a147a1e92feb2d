"""The page's descriptions of classes, and its offer to read text by meaning."""

from threading import Event

import numpy as np
import pytest
from playwright.sync_api import expect

from nearkin import Labelling
from nearkin._core.errors import InputError
from nearkin._embedding import hub, vectors
from nearkin._encoding.columns import text
from nearkin.tables import TableEncoder
from tests.media.samples import TOPICS, messages
from tests.server.conftest import in_a_thread
from tests.server.test_page import browser, page, pytestmark, type_class  # noqa: F401

BOOK = {"post": "a late parcel <b>or</b> courier", "money": "an invoice or a refund"}


@pytest.fixture
def table(tmp_path):
    messages(60)[0].write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def test_descriptions_show_and_can_be_edited(page, table):  # noqa: F811
    with in_a_thread(Labelling(table, "topic", classes=BOOK)) as server:
        page.goto(server.address)
        shown = page.locator(".picker:visible .description")
        expect(shown).to_have_text(list(BOOK.values()))
        page.get_by_role("button", name="Edit classes").click()
        page.get_by_label("Description of money").fill("fees, and 2 more")
        page.keyboard.press("Enter")
        expect(page.locator("#saved")).to_contain_text("Described 'money'")
        page.get_by_label("Description of post").fill("parcels")
        page.keyboard.press("Escape")
        expect(shown).to_have_text(["parcels", "fees, and 2 more"])
    with Labelling(table, "topic", classes=BOOK).workbench() as bench:
        assert bench.descriptions == {"post": "parcels", "money": "fees, and 2 more"}


def test_one_click_reads_by_meaning(page, table, monkeypatch):  # noqa: F811
    downloads, may_end = [], Event()

    def identify(name, *_):
        downloads.append(name)
        if len(downloads) == 1:
            raise InputError("Could not download the model.")
        return hub.Pretrained(name, "for the page", "")

    def network(texts, prefix):
        may_end.wait(30)
        counts = [[t.count(word) for word in TOPICS["billing"]] for t in texts]
        return np.array(counts, np.float32) + 1

    monkeypatch.setattr(hub, "find_spec", lambda name: True)
    monkeypatch.setattr(text, "model_for", lambda texts: ("someone/model", "it suits"))
    monkeypatch.setattr(text, "identify", identify)
    monkeypatch.setattr(vectors, "_network", lambda *_: network)
    with in_a_thread(Labelling(table, "topic", classes=BOOK)) as server:
        page.goto(server.address)
        expect(page.locator(".card h2")).to_be_visible()
        assert not downloads
        page.get_by_role("button", name="Read by meaning").click()
        expect(page.locator(".meaning .failure")).to_contain_text("Could not download")
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("Embedding the texts: 0 of 60")).to_be_visible()
        type_class(page, "post")
        may_end.set()
        expect(page.get_by_text("now read by its meaning")).to_be_visible()
        page.keyboard.press("?")
        expect(
            page.get_by_text("Embedded 'message' with someone/model")
        ).to_be_visible()

    with Labelling(table, "topic", classes=BOOK).workbench() as bench:
        bench.embed()
        switched = bench.result().predictions().probabilities
    with in_a_thread(Labelling(table, "topic", classes=BOOK)) as server:
        page.goto(server.address)
        expect(page.locator(".card h2")).to_be_visible()
        while server.get("state")["meaning"]["task"]:
            page.wait_for_timeout(50)
        assert not server.get("state")["meaning"]["by_words"], "A restart keeps it."
    job = Labelling(table, "topic", classes=BOOK, encoder=TableEncoder(embed=True))
    assert np.allclose(switched, job.predictions().probabilities)
