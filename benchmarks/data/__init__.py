"""Find and load the benchmark data sets, and download those that are missing."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.data.catalog import FILES

ROOT = Path(__file__).resolve().parents[2]
#: The data sets, and the benchmarks' raw results. Git ignores both folders.
DATA = Path(os.environ.get("NEARKIN_DATA") or ROOT / "build" / "data")
RESULTS = ROOT / "build" / "benchmarks"

UCI = ("wine", "iris", "dermatology", "ionosphere", "balance", "heart")
IMAGES = ("usps", "orl", "coil20")


def _data_sets() -> dict[str, Path]:
    """Return each data set's file within `DATA`, whether or not it exists yet.

    A folder that holds any set from outside the catalog is the user's own collection,
    and is taken as it is.
    """
    known = {Path(file) for file in FILES if file.endswith(".npz")}
    present = {file.relative_to(DATA) for file in DATA.glob("*/*.npz")}
    return {file.stem: file for file in (known if present <= known else present)}


def names(folder: str | None = None) -> list[str]:
    """Return the names of the data sets in ``paper``, ``extra`` or both."""
    found = _data_sets().items()
    return sorted(name for name, file in found if folder in (None, file.parent.name))


def ensure(file: str) -> Path:
    """Return the path of a file of the catalog, making it first if it is missing."""
    target = DATA / file
    if not target.exists():
        from benchmarks.data.download import make

        make(FILES[file], target, DATA / "downloads")
    return target


def path(name: str) -> Path:
    """Return the file of a data set."""
    files = _data_sets()
    if name not in files:
        raise SystemExit(f"No data set is called {name}. Use {', '.join(names())}.")
    return ensure(files[name].as_posix())


def fetch(wanted: Iterable[str]) -> None:
    """Download data sets now, so that several processes do not each do it later."""
    for name in wanted:
        path(name)


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a data set's rows as floats, and its labels."""
    with np.load(path(name)) as file:
        return file["X"].astype(np.float64), file["y"]
