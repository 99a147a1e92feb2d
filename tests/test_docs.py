"""Run the examples in the README and the manual.

Each page runs from top to bottom in an empty folder. Python blocks share their names,
and shell blocks run their ``nearkin`` lines. ``<!-- not run -->`` on the line above a
block exempts it.
"""

import doctest
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest
from click.testing import CliRunner

from nearkin._cli import main
from nearkin._io import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^(<!-- not run -->\n+)?```(python|pycon|sh|bash|shell|console)\n(.*?)^```",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^(?:\$ )?(?:\.venv/bin/)?nearkin (.*)", re.MULTILINE)


def run_examples(text, names):
    for exempt, language, code in BLOCK.findall(text):
        if exempt:
            continue
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, names, "example", None, 0)
            assert not doctest.DocTestRunner().run(test, clear_globs=False).failed
            names.update(test.globs)
        elif language == "python":
            exec(code, names)
        else:
            for line in COMMAND.findall(code.replace("\\\n", " ")):
                words = shlex.split(line, comments=True)
                result = CliRunner().invoke(main, words, catch_exceptions=False)
                assert result.exit_code == 0, f"nearkin {line}\n{result.output}"


def run_page(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    # Pickle finds an example's classes only in a module that can be imported.
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    run_examples(page.read_text(encoding="utf-8"), vars(module))


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    run_page(page, tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "block", ["python\nassert 1 == 2", "pycon\n>>> 1\n2", "sh\nnearkin lable"]
)
def test_a_broken_example_is_noticed(block):
    with pytest.raises(AssertionError):
        run_examples(f"```{block}\n```", {})


def test_the_manual_names_every_option_and_limit():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    flags = {f for c in main.commands.values() for p in c.params for f in p.opts}
    assert [f for f in flags if f.startswith("--") and f"`{f}" not in manual] == []
    for name in ("MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"):
        assert f"| {getattr(limits, name):,} |" in manual


@pytest.mark.parametrize(
    "name", ["", ".tables", ".model_selection", ".metric_learn", ".parts", ".plots"]
)
def test_the_api_page_lists_each_public_name_and_nothing_wholesale(name):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\.\. auto\w+:: (\w+)$", page, re.MULTILINE)
    assert set(import_module(f"nearkin{name}").__all__) <= set(listed)
    assert not re.search(r"automodule|members:$", page, re.MULTILINE)
