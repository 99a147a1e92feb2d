"""The page on a table of tags."""

# ruff: noqa: F811
import polars as pl
import pytest
from playwright.sync_api import expect

from nearkin import Labelling
from tests.server.conftest import in_a_thread
from tests.server.test_page import (  # noqa: F401
    browser,
    download,
    fits_the_window,
    go,
    page,
    pytestmark,
    shown_row,
)
from tests.server.test_page_mistakes import saved
from tests.tags.survey import TAGS, TRUTH, frame, joined, share_right


@pytest.fixture
def server(tmp_path):
    frame().write_csv(tmp_path / "survey.csv")
    with in_a_thread(Labelling(tmp_path / "survey.csv", "topics")) as server:
        server.settled()
        yield server


def answers(server):
    return {line["row"]: line["label"] for line in server.get("history")["lines"]}


def ticked(page):
    return page.locator("[aria-checked=true]:visible .tag")


def test_keys_tick_tags_and_enter_saves_the_row(page, server):
    page.goto(server.address)
    first = shown_row(page)
    page.keyboard.type("124")
    page.keyboard.press("1")
    expect(ticked(page)).to_have_text(["price", "support"])
    assert answers(server) == {}
    # The second Enter must not say of the next row that it has no tag.
    page.keyboard.type("\n\n")
    saved(page, f"Labelled row {first} 'price; support'")
    expect(ticked(page)).to_have_count(0)
    assert answers(server) == {first: "price; support"}

    second = shown_row(page)
    page.get_by_role("button", name="Skip").click()
    saved(page, f"Skipped row {second}")
    third = shown_row(page)
    page.keyboard.type("3\n")
    saved(page, f"Labelled row {third} 'quality'")
    fourth = shown_row(page)
    page.keyboard.type(" \n")
    saved(page, f"Labelled row {fourth} ")
    fifth = shown_row(page)
    page.get_by_role("listbox").get_by_text("price").click()
    page.keyboard.press("2")
    page.get_by_role("button", name="No tag applies").click()
    saved(page, f"Labelled row {fifth} 'none'")
    assert answers(server)[fourth] == joined(sorted(TRUTH[fourth - 2]))
    assert fits_the_window(page)

    go(page, "History")
    page.get_by_role("button", name="Change").last.click()
    expect(ticked(page)).to_have_text(["price", "support"])
    page.keyboard.type("price\n\n")
    saved(page, f"Labelled row {first} 'support'")
    go(page, "Review")
    expect(page.get_by_role("heading", name="Suspect labels")).to_be_visible()
    go(page, "Download and audit")
    expect(page.get_by_role("button", name="Draw the sample")).to_be_hidden()
    assert share_right(pl.read_csv(download(page, "table"))["predicted_topics"]) > 0.9


def test_a_new_tag_brings_back_rows_with_their_ticks(page, tmp_path):
    write = lambda tags: joined([tag for tag in tags if tag != "support"])  # noqa: E731
    frame(write).write_csv(tmp_path / "survey.csv")
    with in_a_thread(Labelling(tmp_path / "survey.csv", "topics")) as server:
        page.goto(server.address)
        row = shown_row(page)
        page.keyboard.type("support\n")
        expect(ticked(page)).to_have_text(["support"])
        example = next(n + 2 for n in range(200, 240) if TRUTH[n] == ["support"])
        server.change("set_tags", rows=[example], names=["support"])
        server.settled()
        page.get_by_role("button", name="Skip").click()
        saved(page, f"Skipped row {row}")
        expect(page.get_by_text("You answered this row before")).to_contain_text(
            "support"
        )
        again = TRUTH[(row := shown_row(page)) - 2]
        assert "support" in again
        expect(ticked(page)).to_have_text(sorted({*again} - {"support"}))
        page.keyboard.type("4\n")
        saved(page, f"Labelled row {row} '{joined(sorted(again))}'")
        expect(page.get_by_text("Answered before a tag came")).to_contain_text(
            "59 rows"
        )
        page.get_by_role("button", name="They have no later tag").click()
        page.get_by_role("button", name="None applies").click()
        saved(page, "Changed the tags of 59 rows")
        assert server.get("state")["n_labelled"] == 61


def test_a_selection_gets_and_loses_one_tag(page, server):
    page.goto(f"{server.address}#explore")
    tally = page.locator(".selection p")
    expect(tally).to_have_text("240 rows")
    expect(page.locator("#line-0 .tag")).to_have_text(sorted(TRUTH[0]))
    expect(page.locator(".map .busy")).to_have_count(0)
    picture = "canvas => canvas.toDataURL()"
    before = page.locator("canvas").evaluate(picture)
    page.get_by_label("Tag that colours the map").select_option(TAGS[1])
    page.wait_for_function(
        "before => document.querySelector('canvas').toDataURL() !== before", arg=before
    )
    page.get_by_label("Confidence", exact=True).select_option("Given labels")
    page.get_by_label("Tag", exact=True).select_option("price")
    rows = [n + 2 for n, tags in enumerate(TRUTH[:60]) if "price" in tags]
    expect(tally).to_have_text(f"{len(rows)} of 240 rows")
    page.get_by_role("button", name="Select these").click()
    page.get_by_role("button", name="Add a tag").click()
    page.keyboard.type("quality\n")
    saved(page, f"{len(rows)} rows")
    page.get_by_role("button", name="Take a tag away").click()
    page.keyboard.type("price\n")
    expect(tally).to_contain_text("0 of 240 rows")
    assert answers(server) == {
        row: joined(sorted({*TRUTH[row - 2], "quality"} - {"price"})) for row in rows
    }
    assert fits_the_window(page)
