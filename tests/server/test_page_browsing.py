"""Working quickly on the page: keys, searches, the gallery, and what a reload keeps."""

# ruff: noqa: F811
import re

import pytest
from playwright.sync_api import expect

from nearkin import Labelling
from nearkin.tables import TableEncoder
from tests.media.samples import TOPICS, messages, picture_folder
from tests.server.conftest import in_a_thread
from tests.server.test_page import (  # noqa: F401
    browser,
    fits_the_window,
    go,
    page,
    pytestmark,
    shown_row,
)
from tests.server.test_page_mistakes import answers, options, saved


def test_class_keys_label_the_chosen_row_and_keep_the_place(page, server):
    server.settled()
    page.goto(f"{server.address}#explore")
    grid, tally = page.get_by_role("grid"), page.locator(".selection p")
    expect(grid.get_by_role("columnheader", name="Confidence")).to_be_visible()
    page.get_by_label("Confidence", exact=True).select_option("Without a label")
    expect(tally).to_have_text("54 of 60 rows")
    grid.evaluate("grid => grid.scrollTo(0, 29 * 30)")
    page.locator("#line-38").click()
    page.keyboard.press("3")
    expect(tally).to_have_text("53 of 60 rows")
    page.keyboard.press("ArrowDown")
    page.keyboard.type("owl\n")
    expect(tally).to_have_text("52 of 60 rows")
    assert answers(server) == {40: "wren", 41: "owl"}
    expect(grid).to_have_js_property("scrollTop", 29 * 30)

    page.keyboard.press("Control+a")
    expect(tally).to_contain_text("52 selected")
    page.keyboard.press("Escape")
    page.locator(".similar input").first.check()
    expect(tally).to_contain_text(", 1 selected")
    page.get_by_label("Order").select_option("Least sure first")
    expect(grid).to_have_js_property("scrollTop", 0)


def test_the_map_outlives_other_views_and_the_search_a_reload(page, server):
    server.settled()
    page.goto(f"{server.address}#explore")
    tally, canvas = page.locator(".selection p"), page.locator("canvas")
    expect(tally).to_have_text("60 rows")
    expect(page.locator(".map .busy")).to_have_count(0)
    tools = page.locator(".map .tools").bounding_box()
    assert tools["y"] + tools["height"] <= canvas.bounding_box()["y"]
    for key in "++\n":
        canvas.press(key)
    in_view = tally.inner_text()
    assert "60 selected" not in in_view
    page.keyboard.press("Escape")
    go(page, "Label")
    server.change("label", rows=[20], name="owl")
    server.settled()
    go(page, "Explore")
    expect(page.get_by_role("button", name="Redraw")).to_be_visible()
    canvas.press("Enter")
    expect(tally).to_have_text(in_view)

    page.get_by_label("Search the cells").fill("NORTH")
    expect(page.locator(".grid mark").first).to_have_text("north")
    page.get_by_role("button", name="Select these").click()
    before = tally.inner_text()
    page.reload()
    expect(tally).to_have_text(before)
    expect(page.get_by_label("Search the cells")).to_have_value("NORTH")


def test_of_many_classes_the_likeliest_has_a_key_also_from_a_menu(page, table):
    gulls = [f"gull {number}" for number in range(12)]
    with in_a_thread(Labelling(table, "kind")) as server:
        for name in gulls:
            server.change("add_class", name=name)
        server.change("label", rows=[2, 5], name="gull 11")
        server.change("label", rows=[3, 4], name="gull 10")
        card = server.settled()["card"]
        page.goto(server.address)
        expect(options(page).first.locator("kbd").last).to_have_text("Space")
        page.keyboard.press("Space")
        saved(page, f"row {card['row']} '{gulls[card['code']]}'")
        row = shown_row(page)
        page.get_by_label("Goal", exact=True).press("2")
        saved(page, f"row {row} 'gull 1'")


def test_the_words_that_speak_for_a_class_are_marked_unless_hidden(page, tmp_path):
    frame, truth, _ = messages(200)
    frame.write_csv(table := tmp_path / "messages.csv")
    with in_a_thread(Labelling(table, "topic")) as server:
        for row in range(2, 22):
            server.change("label", rows=[row], name=truth[row - 2])
        state = server.settled()
        page.goto(server.address)
        marks = page.locator(".card mark")
        expect(marks.first).to_be_visible()
        likeliest = state["classes"][state["card"]["code"]]["name"]
        assert set(marks.all_inner_texts()) <= set(TOPICS[likeliest])
        go(page, "Explore")
        expect(page.locator("#line-0")).to_contain_text(frame[0, "message"])
        assert page.get_by_role("grid").evaluate("g => g.scrollWidth <= g.clientWidth")
        card = server.change("start_audit", count=20, accept=0.8)["card"]
        assert server.get(f"rows/{card['row']}")["telling_words"] == []


def test_the_gallery_lists_pictures_by_class_and_labels_them(page, tmp_path):
    photos = picture_folder(tmp_path / "photos", 40, 0)
    job = Labelling(photos, "colour", encoder=TableEncoder(image_model="pixels"))
    truth = [path.name.split("-")[0] for path in job.pictures()]
    with in_a_thread(job) as server:
        for row in (2, 3, 80, 81):
            server.change("label", rows=[row], name=truth[row - 2])
        server.settled()
        lines = server.get(
            "rows?"
            + "&".join(f"row={n}" for n in job.results.dataset.table.row_numbers)
        )
        page.goto(f"{server.address}#explore")
        tiles = page.locator(".pictures figure")
        expect(tiles.first.locator("img")).to_have_js_property("naturalWidth", 200)
        expect(page.locator(".pictures h3")).to_have_count(1)
        shown = [lines[int(tile.get_attribute("id")[5:])] for tile in tiles.all()]
        sure = sorted(
            s["confidence"] for s in lines if s["code"] == 0 and not s["known"]
        )
        assert 12 <= len(shown) < 40
        assert {line["code"] for line in shown} == {0}
        assert [line["confidence"] for line in shown] == pytest.approx(
            sure[: len(shown)], abs=1e-6
        )
        assert fits_the_window(page)

        tiles.first.dblclick()
        expect(page.locator("dialog img")).to_have_attribute("src", re.compile("full"))
        page.keyboard.press("ArrowRight")
        page.keyboard.press("2")
        saved(page, f"Labelled row {shown[1]['row']} ")
        assert server.get(f"rows/{shown[1]['row']}")["code"] == 1
        assert server.get("rows?search=photos") == []


def test_a_new_fit_does_not_swap_the_similar_rows(page, server):
    server.settled()
    page.goto(f"{server.address}#explore")
    page.locator("#line-1").click()
    listed = page.locator(".similar .heading > .soft")
    expect(listed).to_have_count(8)
    before = listed.all_inner_texts()
    nearest = [int(text.split()[1]) for text in before]
    # Labels that part the row from its neighbours give it others.
    server.change("label", rows=nearest[::2], name="owl")
    server.change("label", rows=[3, 30, 41, 52], name="emu")
    server.settled()
    assert [line["row"] for line in server.get("rows/3")["similar"]] != nearest
    expect(page.locator(".similar li").first).to_contain_text("owl")
    expect(page.locator("#fitting")).to_have_text("Model up to date")
    expect(page.locator(".detail[aria-busy]")).to_have_count(0)
    assert listed.all_inner_texts() == before
