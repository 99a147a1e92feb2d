"""The page in Chromium, used as a person would."""

import re
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.serve.client import chromium, chromium_path, served
from nearkin import Labelling, load
from nearkin.tables import TableEncoder
from tests.labelling.rows import species
from tests.media.samples import messages, picture_folder
from tests.server.conftest import in_a_thread
from tests.tables.samples import HEADER, SPECIES, birds, write_csv

pytestmark = [
    pytest.mark.skipif(not chromium_path(), reason="Chromium is not on the PATH"),
    pytest.mark.xdist_group("page"),
    pytest.mark.slow,
]
expect.set_options(timeout=30_000)

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A narrow window, in which no script may fail or break the policy."""
    context, faults = browser.new_context(viewport={"width": 1024, "height": 700}), []

    def note(message):
        # A test may stop the server, or have it refuse a change.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    context.on("console", note)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", faults.append)
    yield context.new_page()
    context.close()
    assert faults == []


def shown_row(page):
    return int(page.locator(".card:visible h2").inner_text().split()[1])


def type_class(page, name):
    """Give the shown row a class by keyboard, and return that row once it is saved."""
    row = shown_row(page)
    page.keyboard.type(f"/{name}\n")
    expect(page.locator("#saved")).to_contain_text(re.compile(rf"row {row}\b"))
    return row


def label(page, truth, n_rows):
    return [type_class(page, truth(shown_row(page))) for _ in range(n_rows)]


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.locator("nav [aria-current]")).to_have_text(view)


def download(page, what):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download the {what}").click()
    return started.value.path()


def fits_the_window(page):
    return page.evaluate(
        "[...document.querySelectorAll('html, main')]"
        ".every((box) => box.scrollWidth <= box.clientWidth)"
    )


def test_a_table_from_no_labels_to_an_audited_download(page, tmp_path):
    table = write_csv(tmp_path / "birds.csv", [HEADER, *birds(60, 0)])
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(f"{server.address}#review")
        expect(page.get_by_text("Nothing to review yet")).to_be_visible()
        page.keyboard.press("[")
        page.keyboard.press("[")
        expect(page.locator(".card dd")).to_have_text(
            birds(60)[shown_row(page) - 2][:5]
        )
        label(page, species, 6)
        expect(page.locator("#fitting")).to_have_text("Model up to date")
        expect(page.locator(".figures b")).to_contain_text(["6", "3", "54"])
        assert fits_the_window(page)

        go(page, "Download and audit")
        page.get_by_label("Share that must be right").select_option("80%")
        expect(page.get_by_text("Certifying takes at least 1")).to_be_visible()
        page.get_by_label("Rows to check").fill("5")
        page.keyboard.press("Enter")
        assert server.get("state")["audit"] is None, "So few could certify nothing."
        page.get_by_label("Rows to check").fill("20")
        page.keyboard.press("Enter")
        expect(page.get_by_text("its prediction is hidden")).to_be_visible()
        expect(page.locator(".chance")).to_have_count(0)
        label(page, species, 20)
        # The exact interval for 20 of 20 starts at 0.025 ** (1 / 20).
        expect(page.get_by_text("predicted rightly (83% to 100%)")).to_be_visible()
        assert fits_the_window(page)

        frame = pl.read_csv(download(page, "table"))
        assert frame["predicted_species"].to_list() == SPECIES * 20
        assert (frame["species"].count(), frame["accepted"].sum() > 26) == (26, True)
        assert load(download(page, "model")).classes_.tolist() == sorted(SPECIES)
        assert "20 " in download(page, "report").read_text().split('id="audit"')[1]


def test_a_goal_leads_from_no_labels_to_a_certified_download(page, tmp_path):
    table = write_csv(tmp_path / "birds.csv", [HEADER, *birds(150, 0)])
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(server.address)
        page.get_by_label("Goal", exact=True).select_option("of all rows right")
        page.get_by_label("Share that the goal asks for").select_option("80%")
        expect(page.get_by_text("Too early to estimate")).to_be_visible()
        n_checked = 0
        while (state := server.settled())["card"]:
            expect(page.locator(".card:visible h2")).to_have_text(
                f"Row {state['card']['row']}"
            )
            if state["checking"]:
                n_checked += 1
                expect(page.get_by_text("its prediction is hidden")).to_be_visible()
                expect(page.locator(".chance")).to_have_count(0)
            label(page, species, 1)
        assert n_checked > 10
        sentence = "With 95% certainty, at least 80% of the 150 rows are right."
        expect(page.get_by_text(sentence)).to_be_visible()
        expect(page.locator(".goal progress")).to_have_js_property("value", 1)
        assert len(page.locator(".goal polyline").get_attribute("points").split()) > 5
        assert fits_the_window(page)
        go(page, "Download and audit")
        frame = pl.read_csv(download(page, "table"))
    assert frame["predicted_species"].to_list() == SPECIES * 50
    assert (
        "30 wrong, at most" in frame.filter(pl.col("species").is_null())["verdict"][0]
    )


def test_messages_from_no_labels_to_a_download(page, tmp_path):
    frame, truth, _ = messages(60)
    frame[0, "message"] = frame[2, "message"] = frame[0, "message"] + " abroad"
    frame.write_csv(table := tmp_path / "messages.csv")
    with in_a_thread(Labelling(table, "topic")) as server:
        page.goto(server.address)
        expect(page.locator(".card dd")).to_have_text(frame[shown_row(page) - 2, 0])
        label(page, lambda row: truth[row - 2], 8)
        go(page, "Explore")
        page.locator("#line-0").click()
        expect(page.locator(".why").first).to_contain_text("both say “abroad”")
        go(page, "Download and audit")
        predicted = pl.read_csv(download(page, "table"))["predicted_topic"]
    assert (predicted.to_numpy() == truth).mean() > 0.9


def test_pictures_from_no_labels_to_a_download(page, tmp_path):
    photos = picture_folder(tmp_path / "photos", 8, 0)
    job = Labelling(photos, "colour", encoder=TableEncoder(image_model="pixels"))
    truth = [path.name.split("-")[0] for path in job.pictures()]
    with in_a_thread(job) as server:
        page.goto(server.address)
        expect(page.locator(".card img")).to_have_js_property("naturalWidth", 720)
        expect(page.locator(".card dt")).to_have_text(["image"])
        shown = job.pictures()[shown_row(page) - 2]
        expect(page.locator(".card dd")).to_have_text(shown.name)
        label(page, lambda row: truth[row - 2], 4)
        expect(page.locator(".gallery img")).to_have_count(4)
        go(page, "Download and audit")
        frame = pl.read_csv(download(page, "table"))
    assert [Path(path).name for path in frame["image"]] == [
        path.name for path in job.pictures()
    ]
    assert frame["predicted_colour"].to_list() == truth


def test_a_key_a_skip_undo_a_reload_and_a_second_tab(page, server):
    page.goto(server.address)
    other = page.context.new_page()
    other.goto(server.address)
    first, saved = shown_row(page), page.locator("#saved")
    page.keyboard.press("3")
    expect(saved).to_have_text(f"✓ Saved. Labelled row {first} 'wren'.")
    second = shown_row(page)
    page.keyboard.press("ArrowRight")
    expect(saved).to_contain_text(f"Skipped row {second}")
    third = shown_row(page)
    assert len({first, second, third}) == 3

    page.reload()
    expect(page.locator(".card h2")).to_have_text(f"Row {third}")
    for tab in (page, other):
        expect(tab.locator(".figures b").first).to_have_text("7")
    for row in (second, first):
        page.keyboard.press("Control+z")
        expect(page.locator(".card h2")).to_have_text(f"Row {row}")
    expect(other.locator(".figures b").first).to_have_text("6")
    expect(other.locator("#undo")).to_be_disabled()


def test_a_click_labels_and_the_next_row_is_shown_from_its_top(page, tmp_path):
    rows = [[f"{row}.{column}" for column in range(1, 150, 2)] for row in range(2, 30)]
    header = [f"measurement number {column}" for column in range(len(rows[0]))]
    table = write_csv(tmp_path / "wide.csv", [header, *rows])
    with in_a_thread(Labelling(table, "kind")) as server:
        for name in ("owl", "tern"):
            server.change("add_class", name=name)
        page.goto(server.address)
        cells = page.locator(".card dl")
        for name, scrolled in (("tern", 0), ("owl", 200)):
            row = shown_row(page)
            cells.evaluate("(cells, top) => (cells.scrollTop = top)", scrolled)
            expect(cells).to_have_js_property("scrollTop", scrolled)
            page.locator(".picker").get_by_role("option", name=name).click()
            expect(page.locator("#saved")).to_contain_text(f"row {row} '{name}'")
            expect(cells.locator("dd")).to_have_text(rows[shown_row(page) - 2])
            expect(cells).to_have_js_property("scrollTop", 0)


def test_classes_are_found_among_many_renamed_and_merged(page, server):
    for number in range(12):
        server.change("add_class", name=f"gull_{number}")
    page.goto(server.address)
    row = shown_row(page)
    expect(page.locator(".picker").get_by_role("option")).to_have_count(15)
    page.keyboard.type("gull 11\n")
    expect(page.locator("#saved")).to_contain_text(f"row {row} 'gull_11'")

    page.get_by_role("button", name="Edit classes").press("Enter")
    page.get_by_label("Name of gull_11").fill("?")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .failure")).to_contain_text("read as no label")
    page.get_by_label("Name of gull_11").fill("tern")
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_contain_text("Renamed 'gull_11' to 'tern'")
    page.get_by_label("Class to merge").select_option("tern")
    page.get_by_label("Class to keep").select_option("wren")
    page.get_by_role("button", name="Merge").press("Enter")
    page.get_by_role("button", name="Merge, and keep “wren”").press("Enter")
    expect(page.locator("#saved")).to_contain_text("Merged 'tern' into 'wren'")
    assert server.get("state")["classes"][2]["n_labels"] == 3


def test_rows_are_filtered_selected_and_labelled_at_once(page, server):
    server.settled()
    page.goto(f"{server.address}#explore")
    tally, grid = page.locator(".selection p"), page.get_by_role("grid")
    expect(page.locator("#line-0")).to_contain_text(birds(60)[0][1])
    for first in (40, 38, 39):
        grid.evaluate("(grid, rows) => grid.scrollTo(1e4, 29 * rows)", first)
        expect(grid.locator("tbody tr").first).to_have_id(f"line-{first}")
        seen = [row[4] for row in birds(60)[first : first + 5]]
        expect(
            grid.locator("tbody tr:nth-child(-n + 5) td:nth-child(10)")
        ).to_have_text(seen)

    page.get_by_label("Class", exact=True).select_option("robin")
    page.get_by_label("Confidence").select_option("Without a label")
    expect(tally).to_have_text("18 of 60 rows")
    page.get_by_label("Search the cells").fill("north")
    rows = [n for n, r in enumerate(birds(60), 2) if n > 7 and r[1] == "north"]
    rows = [row for row in rows if species(row) == "robin"]
    expect(tally).to_have_text(f"{len(rows)} of 60 rows")
    grid.press("ArrowDown")
    expect(page.locator(".detail h2")).to_have_text(f"Row {rows[0]}")
    expect(page.locator(".why").first).to_contain_text("alike in")
    assert fits_the_window(page)

    expect(page.locator(".map .busy")).to_have_count(0)
    for key in "+" * 17 + "\n":  # So near, no row is left in view.
        page.locator("canvas").press(key)
    expect(tally).not_to_contain_text("selected")
    # In one script, so that no frame is drawn between the two keys.
    page.locator("canvas").evaluate(
        "map => ['0', 'Enter'].map(key => "
        "map.dispatchEvent(new KeyboardEvent('keydown', {key})))"
    )
    expect(tally).to_contain_text(f"{len(rows)} selected")
    page.get_by_role("button", name="Label the selection").press("Enter")
    page.keyboard.type("owl\n")
    expect(page.locator("#saved")).to_contain_text(f"{len(rows)} rows 'owl'")
    assert server.get("rows?row=" + str(rows[-1]))[0]["code"] == 3


def test_markup_in_a_cell_a_column_or_a_class_stays_text(page, tmp_path):
    rows = [[SCRIPT, *row[1:]] for row in birds(45, 36)]
    rows = [[*row[:-1], row[-1].replace("wren", SCRIPT)] for row in rows]
    rows[0][-1] = "thrush"
    table = write_csv(tmp_path / "birds.csv", [[SCRIPT, *HEADER[1:]], *rows])
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(server.address)

        def shows_it(*places):
            for place in places:
                expect(page.locator(place).first).to_contain_text(SCRIPT[:45])
            expect(page.locator("body script, body img")).to_have_count(0)
            assert page.title() == "species in birds.csv"
            assert fits_the_window(page)

        shows_it(".card dt", ".card dd", ".picker li")
        page.keyboard.press("?")
        shows_it("dialog")
        page.keyboard.press("Escape")
        go(page, "Explore")
        page.locator("#line-3").click()
        shows_it("#line-3", ".detail dd", ".similar")
        go(page, "Review")
        shows_it(".case", ".confusions")
        page.get_by_role("button", name=f"Change to {SCRIPT}").click()
        expect(page.get_by_text("No label looks wrong")).to_be_visible()


def test_no_token_another_host_and_another_origin_are_kept_out(page, server):
    body = page.locator("body")
    assert page.goto(server.address.removesuffix(server.prefix)).status == 403
    expect(body).to_contain_text("Open the whole address")
    # Chromium leads every such name to this computer, as another site could its own.
    other = server.address.replace("127.0.0.1", "other.localhost")
    assert page.goto(other).status == 403
    expect(body).to_contain_text("served only as 127.0.0.1")

    # A form may post to any site, and as plain text this one is a valid change.
    page = page.context.new_page()
    page.set_content(
        f"""<form action="{server.address}api/changes" method=post enctype=text/plain>
        <button name='{{"action": "add_class", "name": "a' value='b"}}'>Send</button>"""
    )
    with page.expect_request("**/changes") as sent:
        page.get_by_role("button").click()
    expect(page.locator("body")).to_contain_text("Other sites may not use this page")
    assert len(server.get("state")["classes"]) == 3
    server.api("changes", sent.value.post_data)
    assert server.get("state")["classes"][3]["name"] == "a=b"


def test_a_confirmed_label_outlives_a_killed_server(page, table):
    before = table.read_bytes()
    with served(table, "-t", "species") as server:
        page.goto(server.address)
        row = type_class(page, "owl")
        server.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("server does not answer")
    with in_a_thread(Labelling(table, "species")) as server:
        page.goto(server.address)
        expect(page.locator(".figures b")).to_contain_text(["7", "4"])
        assert server.get(f"rows/{row}")["known"]
    assert table.read_bytes() == before
