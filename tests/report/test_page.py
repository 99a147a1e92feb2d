import re
import shutil
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from nearkin import PULLMS, Labelling
from nearkin._cli import main
from nearkin._report import embedding
from tests.tables.samples import HEADER, birds, changed, read_csv, write_csv

SCRIPT = "<script>document.title='x'</script>"
IMAGE = '"><img src=x> {{7*7}}'


def report(folder, header, rows, *options):
    table = write_csv(folder / "birds.csv", [header, *rows])
    page, output = folder / "report.html", folder / "out.csv"
    line = ["label", table, "-t", len(header), "-o", output, "--report", page, *options]
    result = CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return page


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A report with markup in every place, in which row 5 has the wrong label."""
    rows = birds(60, 24)
    rows[3][-1] = "thrush"
    names = {"wren": SCRIPT, "robin": "=1+1"}
    rows = changed(rows, "species", lambda name: names.get(name, name))
    rows = changed(rows, "ring id", lambda ring: f"<b>{ring}")
    header = [f"{name}{IMAGE}" for name in HEADER]
    return report(tmp_path_factory.mktemp("report"), header, rows, "--ignore", "2,5")


def test_cells_add_no_element_and_nothing_is_fetched(hostile):
    tags, attributes = set(), set()

    class Parser(HTMLParser):
        def handle_starttag(self, tag, pairs):
            tags.add(tag)
            attributes.update(name for name, _ in pairs)

    Parser().feed(text := hostile.read_text(encoding="utf-8"))
    assert {"svg", "table"} <= tags
    assert not tags & {"script", "img", "link", "iframe"}
    assert not attributes & {"src", "href"}
    assert "{{7*7}}" in text


def test_the_page_in_a_browser(hostile):
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-quic"]
        )
        page = browser.new_page(offline=True)
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(hostile.as_uri())

        assert (requests, messages) == ([hostile.as_uri()], [])
        assert page.title() == f"species{IMAGE} in birds.csv"
        assert page.locator(".legend td.left").all_inner_texts() == [
            SCRIPT,
            "=1+1",
            "thrush",
        ]
        assert page.locator(".map circle").count() == 60
        assert page.locator(".map circle.given").count() == 24
        assert page.locator("#columns article").count() == 3
        assert "logistic regression" in page.inner_text("#accuracy")
        assert page.locator("#suspects .subject td").first.inner_text() == "5"

        written = read_csv(hostile.with_name("out.csv"))
        shown = page.locator("#uncertain .subject td:first-child").all_inner_texts()
        lowest = sorted(float(row[-2]) for row in written[1:])[:8]
        assert [float(written[int(number) - 1][-2]) for number in shown] == lowest
        assert page.locator("#uncertain tbody tr").count() == 8 * 4

        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[1.5, "a"], [2.5, "b"], [2.4, ""]], "too few labels"),
        (
            [[i % 2 + 0.5, "ab"[i % 2]] for i in range(20)],
            "Every row with measurements",
        ),
        (
            [[i + 0.5, f"k{i // 2}" if i < 44 else ""] for i in range(50)],
            "What sets each class apart in the only column",
        ),
    ],
)
def test_extreme_tables_get_a_report(tmp_path, rows, expected):
    text = report(tmp_path, ["x", "kind"], rows).read_text(encoding="utf-8")
    assert expected in text
    assert '"nan"' not in text


def test_a_large_table_is_sampled_for_the_map(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "MAX_POINTS", 30)
    text = report(tmp_path, HEADER, birds(), "-m", "PULLMS").read_text(encoding="utf-8")
    assert "A sample of 30 rows" in text


def section(page, name):
    text = page.partition(f'<section id="{name}">')[2].partition("</section>")[0]
    return " ".join(re.sub("<[^>]*>", " ", text).split())


def test_explanations_say_something_where_the_usual_values_are_equal():
    rng, kind = np.random.default_rng(0), np.arange(400) % 2
    rare = rng.random((3, 400)) < 0.05 + 0.4 * kind
    frame = pl.DataFrame(
        {
            "children": rare[0] * rng.integers(1, 4, 400),
            "senior": rare[1].astype(int),
            "support": np.where(rare[2], "Yes", "No"),
            "kind": np.array(["stays", "leaves"])[kind],
        }
    )
    text = section(Labelling(frame, "kind", model=PULLMS()).report(), "columns")
    stays, leaves = (~rare[:, kind == code] for code in range(2))
    assert f"0 in {stays[1].mean():.0%} vs {leaves[1].mean():.0%}" in text
    assert f"No in {stays[2].mean():.0%} vs {leaves[2].mean():.0%}" in text
    assert f"mean {frame['children'][::2].mean():.4g} vs" in text


def test_a_text_is_shown_whole_with_the_words_of_each_class():
    rng, filler = np.random.default_rng(0), "and so on for quite a while longer " * 4
    topics = [["rain", "cloud", "wind"], ["goal", "team", "match"]]
    texts = [
        f"{' '.join(rng.choice(topics[i % 2], 2))} {filler}n{i}" for i in range(40)
    ]
    frame = pl.DataFrame({"text": texts, "kind": ["sky", "sport"] * 4 + [None] * 32})
    page = Labelling(frame, "kind", model=PULLMS()).report()
    assert sum(text in page for text in texts) >= 8
    sky, _, sport = section(page, "columns").partition("sport")
    assert all(
        w in part for part, ws in zip((sky, sport), topics, strict=True) for w in ws
    )


def test_the_audit_gives_the_confusions_and_the_accuracy_by_confidence():
    frame = pl.DataFrame(birds(), HEADER, orient="row")[:, [2, 3, 5]]
    answers = {"row": range(16, 28), "species": ["robin", "robin", "thrush"] * 4}
    job = Labelling(frame, "species", audit=pl.DataFrame(answers), model=PULLMS())
    page = job.report()
    assert "66.7%" in section(page, "audit")
    assert section(page, "confusions").endswith("robin wren 4 of 8")
    assert "95% to 100% 18 12 67%" in section(page, "confidence")


def test_many_classes_show_the_largest():
    rows = [[i + 0.5, i * i / 7, f"k{i // 2}" if i < 44 else None] for i in range(50)]
    frame = pl.DataFrame(rows, ["x", "z", "kind"], orient="row")
    assert "12 largest classes" in Labelling(frame, "kind", model=PULLMS()).report()
