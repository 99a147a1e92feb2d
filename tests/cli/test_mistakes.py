import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nearkin._cli import session
from tests.persistence.fixtures import FOLDER
from tests.tables.samples import HEADER, birds, changed, read_csv, write_csv

BIRDS = Path("birds.csv")
LABEL = "label birds.csv -t species -o out.csv"
MODEL = FOLDER / "PULLMS.nearkin"


def python(code, **settings):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, **settings)


@pytest.mark.parametrize(
    ("rows", "line", "message"),
    [
        (birds(), "label birds.csv -t specis -o out.csv", "Did you mean 'species'?"),
        (birds(), f"{LABEL} --ignore sight", "no column 'sight'"),
        (birds(45, 0), LABEL, "'species' has no labels"),
        (birds(45, 1), LABEL, "only one class, 'wren'"),
        (birds(45, 3), "evaluate birds.csv -t species", "two labels each"),
        (birds(45, 45), "suggest birds.csv -t species", "none is left"),
        ([*birds(), ["1", "2"]], LABEL, "Row 47 has 2 cells"),
        (birds(), "label birds.csv -t bill -o out.csv", "looks like a measurement"),
        (birds(), f"{LABEL} --ignore 2,3,4,5", "No column is left"),
        (
            changed(birds(), "seen", lambda _: "01/02/2024")[1:] + birds(1),
            LABEL,
            "--date-order",
        ),
        (birds(), f"{LABEL} --set standardize=no", "takes true or false"),
        (birds(), f"{LABEL} --set speed=3", "standardize"),
        (birds(), f"{LABEL} -m PULLMS --set max_iter=many", "max_iter must be"),
        (birds(), "evaluate birds.csv -t 6 --set max_unlabeled=x", "unlabeled must"),
        (birds(), f"{LABEL} --encoding klingon", "not a known --encoding"),
        (birds(), f"{LABEL} --format xlsx", "the file is text"),
        (birds(), f"{LABEL} --header-row 99", "that row is empty"),
        (birds(), f"{LABEL} --report out.csv", "the same file"),
        (birds(), "label birds.csv -t species -o out.txt", "use one of '.csv'"),
        (birds(), "label birds.csv -t species -o no/out.csv", "there is no folder"),
        (birds(), "fit birds.csv -t species -o out.csv", "fit writes a model"),
        (birds(), f"predict '{MODEL}' birds.csv -o out.csv", "lacks: 'note'"),
        (birds(), "predict birds.csv birds.csv -o out.csv", "not a nearkin model"),
        (birds(), f"neighbors birds.csv -t species --model {MODEL}", "either --target"),
        (birds(), "neighbors birds.csv -t species --row 1", "from 2 to 46"),
        (
            birds(),
            f"neighbors birds.csv --model '{MODEL}' --ignore site",
            "--ignore cannot",
        ),
        (birds(), "demo --labels 48", "must be under 48"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) and "/" not in value else "",
)
def test_one_message_status_2_and_no_output(nearkin, rows, line, message):
    write_csv(BIRDS, [HEADER, *rows])
    assert message in nearkin.error(line)
    assert os.listdir() == ["birds.csv"]


@pytest.mark.parametrize(
    ("label", "n_labels", "is_refused"),
    [
        (lambda i: f"{100 + 7.31 * i:.2f}", 15, True),
        (lambda i: f"${1000 + 37 * i:,}", 15, True),
        (lambda i: f"{1.5 + 0.37 * i:.2f} €".replace(".", ","), 15, True),
        (lambda i: 172 + 2 * (i // 2), 60, True),
        (lambda i: 2700 + i // 2, 50, False),
        (lambda i: 1 + 2 * i, 15, False),
        (lambda i: 0.5 + i % 4, 8, False),
    ],
)
def test_a_measurement_is_no_column_of_classes(nearkin, label, n_labels, is_refused):
    rows = [[i / 7, label(i) if i < n_labels else ""] for i in range(75)]
    write_csv(BIRDS, [["bill", "mass"], *rows])
    line = "suggest birds.csv -t mass -m LMNN"
    if is_refused:
        assert "measurement" in (message := nearkin.error(line))
        assert "--categorical" in message
    nearkin.run(line + " --categorical mass" * is_refused)


def test_an_input_is_replaced_only_when_asked(nearkin):
    before = read_csv(BIRDS)
    Path("link.csv").symlink_to(BIRDS)
    Path("twin.csv").hardlink_to(BIRDS)
    for output in (
        "-o ./birds.csv",
        "-o link.csv",
        "-o twin.csv",
        "-o a.csv --report birds.csv",
    ):
        assert "--overwrite" in nearkin.error(f"label birds.csv -t species {output}")
    assert read_csv(BIRDS) == before
    nearkin.run("label birds.csv -t species -o link.csv --overwrite")
    assert [row[:-3] for row in read_csv(BIRDS)] == before


@pytest.mark.parametrize(
    ("stop", "status"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), 130),
        (lambda: signal.raise_signal(signal.SIGTERM), 143),
        (lambda: Path("no/such/folder").read_text(), 2),
    ],
)
def test_an_interrupted_run_leaves_no_partial_output(
    nearkin, monkeypatch, stop, status
):
    def write_half(frame, path, *args, **kwargs):
        path.write_text("half")
        stop()

    Path("out.csv").write_text("earlier")
    monkeypatch.setattr("nearkin._labelling.output.write_table", write_half)
    # A test runner in the background starts with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        nearkin.run(f"{LABEL} -m PULLMS --report out.html", status)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert sorted(os.listdir()) == ["birds.csv", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"


def test_cells_cannot_style_or_command_the_terminal(nearkin):
    label = "[red]x[/b] :cat: \x1b]0;t\x07"
    write_csv(
        BIRDS,
        [HEADER, *changed(birds(), "species", lambda s: s.replace("wren", label))],
    )
    assert r"[red]x[/b] :cat: \x1b]0;t\x07" in nearkin.run(LABEL).stdout


def test_long_work_shows_progress(nearkin, monkeypatch):
    monkeypatch.setattr(session, "QUIET_SECONDS", 0)
    assert "Fitting PULLMS: step 1 of" in nearkin.run(f"{LABEL} -m PULLMS").stderr
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\u2501" in nearkin.run(f"{LABEL} -m PULLMS").stderr


def test_help_loads_nothing_heavy():
    result = python(
        "import sys; from nearkin._cli import main\n"
        "main(['label', '--help'], standalone_mode=False)\n"
        "print({'numpy', 'sklearn', 'polars', 'rich'} & set(sys.modules))"
    )
    assert result.stdout.endswith("set()\n")


@pytest.mark.slow
def test_every_command_runs_on_a_plain_install_in_an_ascii_locale(nearkin):
    write_csv(
        BIRDS,
        [HEADER, *changed(birds(), "species", lambda s: s.replace("e", "\u00e9"))],
    )
    result = python(
        "import sys\n"
        "from importlib.machinery import PathFinder\n"
        "find, absent = PathFinder.find_spec, ('pandas', 'openpyxl')\n"
        "PathFinder.find_spec = lambda n, *a: None if n in absent else find(n, *a)\n"
        "from nearkin._cli import main\n"
        "def run(line): main(line.split(), standalone_mode=False)\n"
        f"run('{LABEL}')\n"
        "lazy = {'matplotlib', 'jinja2', 'xlsxwriter', 'pyarrow', *absent}\n"
        "assert not lazy & set(sys.modules), lazy & set(sys.modules)\n"
        "run('label birds.csv -t species -o out.xlsx --report out.html')\n"
        "run('fit out.xlsx -t species -o m')\n"
        "run('predict m birds.csv -o out.parquet')\n"
        "run('neighbors out.parquet --model m')\n"
        "run('suggest birds.csv')\n"
        "run('evaluate birds.csv -t species --folds 2')\n"
        "run('demo --draws 1')\n",
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )
    assert result.returncode == 0, result.stderr
    assert "wr\u00e9n" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("fault", [ValueError, np.linalg.LinAlgError])
def test_a_fault_in_the_program_is_not_called_a_mistake(nearkin, monkeypatch, fault):
    def fail(*args, **kwargs):
        raise fault("not the user's doing")

    monkeypatch.setattr(np.linalg, "eigh", fail)
    with pytest.raises(fault, match="not the user's doing"):
        nearkin.run(LABEL)
