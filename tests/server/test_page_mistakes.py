"""The page saves no label that the user did not mean, and lets them mend any."""

# ruff: noqa: F811
import polars as pl
import pytest
from playwright.sync_api import expect

from nearkin import Labelling
from tests.labelling.rows import species
from tests.server.conftest import in_a_thread
from tests.server.test_page import (  # noqa: F401
    browser,
    download,
    fits_the_window,
    go,
    page,
    pytestmark,
    shown_row,
    type_class,
)
from tests.tables.samples import HEADER, birds, write_csv


def answers(server):
    """Return the label of each row that was answered on the page."""
    names = [one["name"] for one in server.get("state")["classes"]]
    return {line["row"]: names[line["code"]] for line in server.get("history")["lines"]}


def press_keys(page, text, gap=0.1):
    """Press keys that are `gap` seconds apart by their own clock, on any layout."""
    keyboard = page.context.new_cdp_session(page)
    start = page.evaluate("Date.now() / 1000")
    for place, key in enumerate(text):
        keyboard.send(
            "Input.dispatchKeyEvent",
            {
                "type": "keyDown",
                "key": key,
                "text": key,
                "timestamp": start + place * gap,
            },
        )


def saved(page, text):
    expect(page.locator("#saved")).to_contain_text(text)


def options(page):
    return page.locator(".picker:visible").get_by_role("option")


@pytest.mark.parametrize(
    ("classes", "typed"),
    [
        (["female", "not spam", "cats", "A-"], ["male", "spam", "cat", "A"]),
        ([str(n) for n in range(1, 13)], ["12", "1", "10", "3", "20"]),
        ([str(n) for n in range(1, 4)], ["12", "-1"]),
        (["a", "b"], ["2nd class", "=cmd", "7up", "Éclair", "ёж", "猫"]),
    ],
)
def test_enter_gives_exactly_what_was_typed(page, table, classes, typed):
    with in_a_thread(Labelling(table, "kind")) as server:
        for name in classes:
            server.change("add_class", name=name)
        page.goto(server.address)
        expected = {}
        for name in typed:
            expected[row := shown_row(page)] = name
            press_keys(page, name)
            expect(page.get_by_label("Find or add a class")).to_have_value(name)
            page.keyboard.press("Enter")
            saved(page, f"row {row} '{name}'")
        assert answers(server) == expected


def test_tab_completes_and_a_stray_digit_swallows_no_key(page, server):
    page.goto(server.address)
    first = shown_row(page)
    page.keyboard.type("ush")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    saved(page, f"row {first} 'thrush'")
    second = shown_row(page)
    press_keys(page, "73", gap=1)
    saved(page, f"row {second} 'wren'")
    assert answers(server) == {first: "thrush", second: "wren"}


def test_the_enter_that_ends_an_input_method_labels_nothing(page, server):
    page.goto(server.address)
    row, keyboard = shown_row(page), page.context.new_cdp_session(page)
    key = {"type": "rawKeyDown", "windowsVirtualKeyCode": 229}
    keyboard.send("Input.dispatchKeyEvent", key | {"key": "Process"})
    caret = {"selectionStart": 2, "selectionEnd": 2}
    keyboard.send("Input.imeSetComposition", {"text": "ねこ", **caret})
    keyboard.send("Input.dispatchKeyEvent", key | {"key": "Enter"})
    keyboard.send("Input.insertText", {"text": "猫"})
    page.keyboard.press("Enter")
    saved(page, f"row {row} '猫'")
    assert answers(server) == {row: "猫"}


def test_a_click_acts_once_and_only_on_what_it_began_on(page, server):
    page.goto(server.address)
    first, mouse = shown_row(page), page.mouse
    options(page).first.click()
    saved(page, f"row {first} 'robin'")
    second = shown_row(page)
    options(page).first.hover()
    mouse.down(click_count=2)  # The second half of a slow double click.
    mouse.up(click_count=2)

    page.get_by_role("button", name="Skip").hover()
    mouse.down()
    page.keyboard.press("3")
    saved(page, f"row {second} 'wren'")
    third = shown_row(page)
    mouse.up()
    assert type_class(page, "owl") == third
    assert answers(server) == {first: "robin", second: "wren", third: "owl"}
    assert server.get("state")["n_skipped"] == 0


def test_selected_rows_that_are_hidden_are_counted_and_left_out(page, server):
    page.goto(f"{server.address}#explore")
    tally = page.locator(".selection p")
    page.locator("#line-0 input").click()
    page.locator("#line-2 input").click(modifiers=["Shift"])
    page.get_by_label("Search the cells").fill("50")
    expect(tally).to_have_text("1 of 60 rows, 3 selected 3 of them hidden")
    page.get_by_role("button", name="Select these").click()
    page.get_by_role("button", name="Label the selection").click()
    expect(
        page.get_by_label("the 3 selected rows that the filters")
    ).not_to_be_checked()
    page.keyboard.type("12\n")
    saved(page, "row 50 '12'")
    assert answers(server) == {50: "12"}

    expect(tally).to_contain_text("3 selected")
    page.get_by_role("button", name="Label the selection").click()
    page.get_by_label("Also label").check()
    expect(page.locator("dialog")).to_contain_text("This replaces 3 labels")
    page.locator("dialog").get_by_role("option", name="wren").click()
    saved(page, "3 rows 'wren'")


def test_two_tabs_leave_each_others_work_alone(page, server):
    server.settled()
    page.goto(server.address)
    mine = shown_row(page)
    other = page.context.new_page()
    other.goto(server.address)
    theirs = shown_row(other)
    assert theirs != mine
    type_class(page, "owl")
    type_class(other, "kite")
    page.keyboard.press("Control+z")
    saved(page, f"Took back: Labelled row {mine} 'owl'")
    page.keyboard.press("Control+z")
    expect(page.locator("dialog")).to_contain_text(f"Labelled row {theirs} 'kite'")
    page.keyboard.press("Escape")

    page.keyboard.type("ro")
    server.change("label", rows=[mine], name="wren")
    expect(page.locator(".figures b").first).to_have_text("8")
    page.keyboard.type("bin\n")
    expect(page.get_by_role("alert")).to_contain_text(
        f"{mine} has been labelled 'wren'"
    )
    assert answers(server) == {mine: "wren", theirs: "kite"}


def test_undo_takes_back_one_change_and_says_which(page, server):
    page.goto(server.address)
    first, second = type_class(page, "owl"), type_class(page, "owl")
    page.keyboard.down("Control")
    page.keyboard.down("z")
    saved(page, f"Took back: Labelled row {second} 'owl'")
    page.keyboard.down("z")  # It is still held.
    page.keyboard.up("z")
    page.keyboard.press("y")
    page.keyboard.up("Control")
    saved(page, f"Did again: Labelled row {second} 'owl'")

    go(page, "History")
    page.get_by_role("button", name="Change").first.click()
    page.keyboard.type("owl\n")
    saved(page, "Nothing changed")
    page.keyboard.press("Control+z")
    saved(page, "nothing was undone")
    assert answers(server) == {first: "owl", second: "owl"}


def test_a_merge_is_confirmed_and_moves_no_other_key(page, server):
    page.goto(server.address)
    wren = options(page).filter(has_text="wren")
    looks = wren.locator(".marker").get_attribute("style")
    page.get_by_role("button", name="Edit classes").click()
    for answer, n_classes in (("Cancel", 3), ("Merge, and keep “thrush”", 2)):
        page.get_by_label("Name of robin").fill("THRUSH")
        page.keyboard.press("Enter")
        page.get_by_role("button", name=answer).click()
        expect(options(page)).to_have_count(n_classes)
    expect(page.get_by_label("Name of robin")).to_have_count(0)
    page.get_by_label("Name of thrush").fill("blackbird")
    page.keyboard.press("Escape")
    saved(page, "Renamed 'thrush' to 'blackbird'")
    expect(options(page).locator("kbd")).to_have_text(["2", "3"])
    expect(wren.locator(".marker")).to_have_attribute("style", looks)


def test_the_history_outlives_a_restart_and_mends_any_answer(page, table):
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(server.address)
        first, second = type_class(page, "robin"), type_class(page, "wren")
        skipped = shown_row(page)
        page.get_by_role("button", name="Note", exact=True).click()
        page.keyboard.type("<b>blurred</b>\n")
        expect(page.locator(".card .note")).to_have_text("Note: <b>blurred</b>")
        page.keyboard.press("ArrowRight")
        saved(page, f"Skipped row {skipped}")
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(server.address)
        page.get_by_role("button", name="1 skipped").click()
        page.get_by_role("button", name="Label", exact=True).click()
        page.keyboard.type("thrush\n")
        page.get_by_role("button", name="Answers (3)").click()
        listed = page.locator(".history .what b")
        expect(listed).to_have_text([f"Row {r}" for r in (skipped, second, first)])
        page.get_by_role("button", name="Change").last.click()
        page.keyboard.type("owl\n")
        expect(listed.first).to_have_text(f"Row {first}")
        assert answers(server) == {first: "owl", second: "wren", skipped: "thrush"}
        assert fits_the_window(page)
        go(page, "Download and audit")
        notes = pl.read_csv(download(page, "table"))["label_note"]
    assert (notes.count(), notes[skipped - 2]) == (1, "<b>blurred</b>")


def test_the_review_gives_no_all_clear_for_a_class_without_labels(page, tmp_path):
    rows = birds(60, 30)
    for number, row in enumerate(rows, 2):
        row[-1] = "" if species(number) == "wren" or number > 31 else row[-1]
        row[2:4] = rows[1][2:4] if species(number) == "wren" else row[2:4]
    table = write_csv(tmp_path / "birds.csv", [HEADER, *rows])
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(f"{server.address}#review")
        expect(page.get_by_text("does not show that every class has")).to_be_visible()
        expect(page.locator(".figures b").nth(1)).to_have_text("?")
