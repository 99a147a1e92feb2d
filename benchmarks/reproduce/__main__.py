"""Reproduce Peng et al. 2020. An interrupted run resumes where it stopped."""

import argparse
from pathlib import Path

from benchmarks import data
from benchmarks.reproduce import diagnosis, letter, tables
from benchmarks.reproduce.errors import Bench
from benchmarks.reproduce.figures import FIGURES, TABLES, draw
from benchmarks.reproduce.store import Store

PARTS = ("defaults", "tuned", "table4", "letter", "figures")
QUICK_DATA = ("wine", "iris")
QUICK_FIGURES = ("figure-02", "figure-06", "figure-07")

LEGEND = """\
1-NN test error in percent: mean (standard deviation), then *the published figures*.
PULLMH, PULLMS, ISSML and GNSML use nearkin's anchored objectives, and all but GNSML
spread labels over the graph. The rows marked "printed" use the paper's own objectives
and steps, and are ranked in the place of the two above them."""
VERSIONS = {
    "defaults": "No test label was used: the glued metrics choose their settings from "
    "each draw's training labels. Images are not standardised.",
    "tuned": "Settings were chosen for each data set ON THE TEST LABELS of some "
    "of the draws, so these errors are optimistic.",
}


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.reproduce", None, __doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="two draws, two data sets, tiny searches")
    add("--only", nargs="+", choices=PARTS, help="parts to run (default: all)")
    add("--data", nargs="+", choices=data.UCI + data.IMAGES, help="for Tables 2 and 3")
    add("--table", help="run only Table 4's protocol, on this file or data set")
    add("--target", help="the column of that file with the classes")
    add("--jobs", type=int, default=-1, help="processes (default: one for each core)")
    add(
        "--results",
        type=Path,
        default=data.RESULTS / "reproduce",
        help="folder of stored results and figures; delete it to start afresh",
    )
    return parser


def show(title: str, *paragraphs: str) -> None:
    print(f"## {title}", *paragraphs, sep="\n\n", end="\n\n", flush=True)


def error_tables(bench: Bench, names: list[str], version: str) -> None:
    show(f"Version: {version}", VERSIONS[version], LEGEND)
    for number, group in ((2, data.UCI), (3, data.IMAGES)):
        if chosen := [name for name in group if name in names]:
            table = tables.error_table(bench, chosen, version == "tuned")
            show(f"Table {number}, {version}", table)
    if version == "tuned":
        show("Tuned settings", tables.verdicts(bench, names))


def main(words: list[str] | None = None) -> None:
    parser = arguments()
    options = parser.parse_args(words)
    parts = options.only or (["table4"] if options.table else PARTS)
    quick, store = options.quick, Store(options.results, options.jobs)
    names = options.data or (QUICK_DATA if quick else data.UCI + data.IMAGES)
    if quick:
        print("Quick mode: too few draws to compare with the paper.\n")
    for version in VERSIONS:
        if version in parts:
            data.fetch(names)
            error_tables(Bench(store, quick), names, version)
    if "table4" in parts:
        table = options.table or "parkinsons"
        try:
            X, y = diagnosis.read(table, options.target)
        except (OSError, ValueError) as error:
            parser.error(str(error))
        scores = diagnosis.score_table(store, X, y, 2 if quick else 30)
        show(f"Table 4's protocol on {table}, defaults", scores)
    if "letter" in parts:
        show("letter, defaults", letter.letter_table(store, 1 if quick else 10))
    if "figures" in parts:
        chosen = QUICK_FIGURES if quick else FIGURES
        data.fetch(TABLES if quick else (*data.UCI, "usps", "coil20"))
        paths = store.map(draw, [(name, store.folder, quick) for name in chosen])
        show("Figures", "\n".join(map(str, paths)))


if __name__ == "__main__":
    main()
