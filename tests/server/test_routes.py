"""What the page is told, beside what `Labelling` says of the same table."""

import errno
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.spatial.distance import cdist

from nearkin import Labelling
from nearkin._labelling.neighbors import plain_metric
from nearkin._server import layout
from nearkin._server.shown_cells import ShownCells
from nearkin._server.words import Vocabulary
from tests.labelling.rows import species
from tests.server.conftest import in_a_thread
from tests.tables.samples import HEADER, SPECIES, birds, write_csv


def columns(server, path, n_rows=60):
    return np.frombuffer(server.api(path), "<f4").reshape(-1, n_rows)


def test_rows_are_shown_as_the_job_sees_them(server, table):
    job, state = Labelling(table, "species"), server.settled()
    result, card = job.predictions(), state["card"]
    assert [(c["name"], c["n_labels"], c["n_predicted"]) for c in state["classes"]] == [
        (name, 2, 18) for name in sorted(SPECIES)
    ]
    assert server.get("table")["columns"] == HEADER[:-1]
    assert card["cells"] == birds(60)[card["row"] - 2][:-1]
    assert_allclose(
        card["probabilities"], result.probabilities[card["row"] - 2], atol=1e-4
    )
    ranked = job.neighbors([card["row"]], count=59).frame["neighbor_row"].to_list()
    assert [line["row"] for line in card["nearest"]] == [r for r in ranked if r < 8][:4]

    similar = server.get(f"rows/{card['row']}")["similar"]
    assert [line["row"] for line in similar] == ranked[:8]
    assert all(line["columns"][0] in ("bill", "mass") for line in similar)

    numbers, codes, known, confidence, _ = columns(server, "predictions")
    assert numbers[known == 1].tolist() == [2, 3, 4, 5, 6, 7]
    assert codes.tolist() == result.codes.tolist()
    assert_allclose(confidence, result.confidence, atol=1e-6)


def test_a_search_needs_every_word_and_takes_none_for_a_pattern(server):
    rows = dict(enumerate(birds(60), 2))
    expected = [n for n, row in rows.items() if row[1] == "north" and "-04-" in row[4]]
    assert expected
    assert server.get("rows?search=NORTH+2024-04") == expected
    assert server.get("rows?search=.*") == server.get("rows?search=wren") == []


@pytest.mark.parametrize("most_placed", [200, 40])
def test_the_map_puts_every_row_beside_its_own_kind(most_placed, monkeypatch):
    monkeypatch.setattr(layout, "MAX_POINTS", most_placed)
    kinds = np.arange(120) % 3
    X = np.random.default_rng(0).normal(size=(120, 3)) + 20 * np.eye(3)[kinds]
    places = layout.place_rows(plain_metric(X), X)
    assert places.min() >= 0
    assert places.max() <= 1
    assert len(np.unique(places, axis=0)) == 120
    assert (kinds[cdist(places, places).argsort(axis=1)[:, 1]] == kinds).all()


def test_a_tab_hears_only_of_changes_and_cannot_revive_a_renamed_class(server):
    version = server.settled()["version"]
    assert server.request(f"api/state?after={version}").status == 204
    server.change("rename_class", old="wren", new="owl")
    assert server.get(f"state?after={version}")["classes"][2]["name"] == "owl"
    with pytest.raises(RuntimeError, match="no class 'wren' any more"):
        server.change("label", rows=[20], name="wren", existing=True)


def test_the_review_finds_a_wrong_label_and_a_class_without_any(tmp_path):
    rows = birds(90, 45)
    rows[0][-1] = "thrush"
    rng = np.random.default_rng(0)
    for row in rows[70:]:
        row[2:4] = f"{rng.normal(60, 0.6):.2f}", f"{rng.normal(300, 50):.0f}"
    table = write_csv(tmp_path / "birds.csv", [HEADER, *rows])
    with in_a_thread(Labelling(table, "species")) as server:
        names = [one["name"] for one in server.settled()["classes"]]
        found = server.get("review")
        [suspect], [group] = found["suspects"], found["groups"]
        assert (suspect["row"], names[suspect["likeliest"]]) == (2, "wren")
        assert len(group["rows"]) > 10
        assert min(group["rows"]) >= 72
        first = found["confusions"][0]
        assert (names[first["truth"]], names[first["predicted"]]) == ("thrush", "wren")

        server.change("confirm", row=2)
        server.change("label", rows=group["rows"][:1], name="heron")
        found = server.get("review")
        assert (found["suspects"], found["groups"]) == ([], [])
        assert not found["is_current"]


def test_no_route_tells_the_prediction_of_a_row_to_be_audited(server):
    server.settled()
    card = server.change("start_audit", count=10, accept=0.9)["card"]
    row = card["row"]
    for shown in (card, server.get(f"rows/{row}"), *server.get(f"rows?row={row}")):
        assert (shown["code"], shown["confidence"]) == (-1, None)
        assert not any(map(shown.get, ("probabilities", "nearest", "similar")))
    _, codes, _, confidence, novelty = columns(server, "predictions")
    assert (codes == -1).sum() == 10
    assert (codes[row - 2], confidence[row - 2], novelty[row - 2]) == (-1, 0, 0)

    assert server.get("audit") is None
    server.change("answer", row=row, name=species(row))
    found = server.get("audit")
    assert (found["accuracy"]["value"], found["verdict"]) == (1, None)
    assert found["accuracy"]["low"] < 0.01


def test_the_downloads_are_what_the_commands_write(server, table, tmp_path):
    server.change("label", rows=[20], name="=1+1")
    job = Labelling(table, "species").set_labels({20: "=1+1"})
    job.output().write(expected := tmp_path / "expected.csv")
    assert server.api("downloads/labelled.csv") == expected.read_bytes()
    workbook = io.BytesIO(server.api("downloads/labelled.xlsx"))
    sheet = pd.read_excel(workbook, engine="openpyxl")
    assert sheet["species"][18] == "=1+1"
    (model := tmp_path / "m.nearkin").write_bytes(server.api("downloads/model.nearkin"))
    assert_frame_equal(
        Labelling.from_model(model, table).output().frame,
        Labelling.from_model(job.pipeline(), table).output().frame,
    )


def test_without_two_classes_there_is_a_map_but_no_result(table):
    with in_a_thread(Labelling(table, "kind")) as server:
        server.change("label", rows=[2], name="small")
        assert not server.settled()["has_model"]
        assert np.isfinite(columns(server, "map")).all()
        for path in ("review", "audit", "downloads/labelled.csv"):
            answer = server.request(f"api/{path}")
            assert (answer.status, b"two classes" in answer.body) == (400, True)


def test_a_full_disk_is_named_and_the_label_is_not_confirmed(server, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    change = {"action": "label", "rows": [20], "name": "wren"}
    answer = server.request("api/changes", json.dumps(change))
    assert (answer.status, b"No space left" in answer.body) == (507, True)
    assert not server.get("rows/20")["known"]


@pytest.mark.parametrize(
    ("search", "rows"),
    [
        ("male", [2, 6]),
        ("MALE old", [2, 6]),
        ('"old male"', [2]),
        ("fem*", [3]),
        ("éclair", [4]),
        ("clair", []),
        ("東京", [5]),
        ("c++", [4]),
    ],
)
def test_a_search_finds_whole_words_and_phrases(search, rows, tmp_path):
    texts = ["an old  male.", "female", "Éclair in c++", "私は東京に", "male_bird, old"]
    table = write_csv(
        tmp_path / "t.csv", [["text", "x"], *zip(texts, "01010", strict=True)]
    )
    cells = ShownCells(Labelling(table, "kind").results.dataset)
    assert (cells.search(search) + 2).tolist() == rows


def test_the_telling_words_are_those_of_one_class():
    texts = ["the parcel is late", "the refund is late"] * 20
    is_post = np.arange(40) % 2 == 0
    assert Vocabulary(texts).telling("The late Parcel refund", is_post) == ["parcel"]


def test_a_change_is_refused_if_its_tab_saw_something_else(server):
    assert server.change("label", rows=[20], name="wren", seen=None)["changed"]
    assert not server.change("label", rows=[20], name="wren")["changed"]
    with pytest.raises(RuntimeError, match="20 has been labelled 'wren' in another"):
        server.change("label", rows=[20], name="robin", seen=None)
    with pytest.raises(RuntimeError, match="changed what there is to undo"):
        server.change("undo", seen="Skipped row 9")
    assert [line["row"] for line in server.get("history")["lines"]] == [20]
