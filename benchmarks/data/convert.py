"""Turn published files into the rows `X`, class codes `y` and names `classes`.

Rows keep their order and their units. Each reader imports its own libraries, so that
a data set needs only those of its format.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

N_OBJECTS = 20
VIEWS = ("fou", "fac", "kar", "pix", "zer", "mor")
_ATTRIBUTE = re.compile(r"@attribute\s+('[^']+'|\S+)\s*(?:\{(.*)\})?", re.I)


def _data_set(X, labels, order: Iterable, classes=None, dtype="float64") -> dict:
    """Number the labels that occur, in the given order; `classes` renames them."""
    occurring = set(labels)
    kept = [label for label in order if label in occurring]
    return {
        "X": np.asarray(X, dtype=float).astype(dtype),
        "y": np.array([kept.index(label) for label in labels], dtype=np.int64),
        "classes": np.array(list(classes or kept), dtype=str),
    }


def _cells(lines: Iterable[str], **dialect) -> np.ndarray:
    rows = csv.reader(lines, skipinitialspace=True, **dialect)
    return np.array([[cell.strip() for cell in row] for row in rows if row])


def _csv(file: Path, **dialect) -> tuple[list[str], np.ndarray]:
    with file.open(encoding="utf-8", newline="") as lines:
        cells = _cells(lines, **dialect)
    return cells[0].tolist(), cells[1:]


def _arff_cells(file: Path) -> tuple[dict[str, list[str]], np.ndarray]:
    """Return each column's declared categories, and all rows."""
    lines = [line.strip() for line in file.read_text("latin-1").splitlines()]
    columns = {}
    for line in lines:
        if found := _ATTRIBUTE.match(line):
            listed = _cells([found[2] or ""], quotechar="'")
            columns[found[1].strip("'")] = listed.ravel().tolist()
    rows = (line for line in lines if line and line[0] not in "%@")
    return columns, _cells(rows, quotechar="'")


def _arff(file: Path) -> tuple[dict[str, list[str]], np.ndarray]:
    """Return each column's declared categories, and the rows that have no gap."""
    columns, cells = _arff_cells(file)
    return columns, cells[(cells != "?").all(axis=1)]


def _r_object(file: Path):
    import rdata

    [value] = rdata.read_rda(file, default_encoding="ascii").values()
    return value


def frame(file: Path):
    """Return a published table as a pandas frame, with its categories and gaps."""
    import pandas as pd

    if file.suffix == ".csv":
        return pd.read_csv(file, header=None).rename(columns=str)
    if file.suffix != ".arff":
        return _r_object(file).rename(columns=str)
    columns, cells = _arff_cells(file)
    table = pd.DataFrame(cells, columns=list(columns)).replace("?", None)
    return table.astype(
        {name: "category" if listed else float for name, listed in columns.items()}
    )


def bundled(loader: str) -> dict:
    from sklearn import datasets

    bunch = getattr(datasets, loader)()
    names = bunch.target_names.tolist()
    return _data_set(bunch.data, bunch.target, range(len(names)), names)


def arff(file: Path, classes: Sequence[str] | None = None, dtype="float64") -> dict:
    """Read numeric columns, and then the class."""
    columns, cells = _arff(file)
    *_, order = columns.values()
    return _data_set(cells[:, :-1], cells[:, -1], order, classes, dtype)


def german(file: Path) -> dict:
    """Give every category that occurs a column of its own."""
    columns, cells = _arff(file)
    *features, (_, order) = columns.items()
    encoded = {}
    for (name, categories), values in zip(features, cells.T[:-1], strict=True):
        indicators = {f"{name}={c}": values == c for c in categories if c in values}
        encoded |= indicators or {name: values.astype(float)}
    X = np.column_stack(list(encoded.values()))
    return _data_set(X, cells[:, -1], order) | {"feature_names": list(encoded)}


def splice(file: Path) -> dict:
    """Drop the names, and give each position a column for A, C, G and T."""
    columns, cells = _arff(file)
    X = cells[:, 1:-1, None] == np.array(list("ACGT"))
    return _data_set(X.reshape(len(X), -1), cells[:, -1], columns["Class"])


def coil20(*pictures: Path) -> dict:
    from PIL import Image

    X = [np.asarray(Image.open(picture)).ravel() for picture in pictures]
    labels = [picture.name.partition("__")[0] for picture in pictures]
    order = [f"obj{number}" for number in range(1, N_OBJECTS + 1)]
    return _data_set(X, labels, order, dtype="uint8")


def orl(file: Path) -> dict:
    from scipy.io import loadmat

    faces = loadmat(file)
    return {"X": faces["X"].astype(np.uint8), "y": faces["Y"][:, 0].astype(int) - 1}


def usps(*parts: Path) -> dict:
    table = np.vstack([_r_object(part) for part in parts])
    return _data_set(table[:, 1:], table[:, 0], range(10), dtype="float32")


def colon(file: Path) -> dict:
    study = _r_object(file)
    return _data_set(study["X"], np.asarray(study["Y"]), (1, 2), ("normal", "tumor"))


def mlbench(file: Path) -> dict:
    frame = _r_object(file)
    labels = frame.iloc[:, -1]
    return _data_set(frame.iloc[:, :-1], labels, labels.cat.categories)


def magic(file: Path) -> dict:
    _, cells = _csv(file)
    return _data_set(cells[:, :-1], cells[:, -1], "gh", ("gamma", "hadron"))


def mfeat(*files: Path) -> dict:
    """Put the views side by side; each file ends with the same column of digits."""
    views = [np.loadtxt(file, delimiter=",", skiprows=1) for file in files]
    X = np.hstack([view[:, :-1] for view in views])
    return _data_set(X, views[0][:, -1], range(10)) | {
        "view_names": VIEWS,
        "view_sizes": [view.shape[1] - 1 for view in views],
    }


def parkinsons(file: Path) -> dict:
    """Replace the recordings' names by `groups`, which numbers their speakers."""
    header, cells = _csv(file)
    status = header.index("status")
    speakers = [name.rpartition("_")[0] for name in cells[:, 0]]
    X = np.delete(cells, [0, status], axis=1)
    return _data_set(X, cells[:, status], "01", ("healthy", "parkinsons")) | {
        "groups": np.unique(speakers, return_inverse=True)[1]
    }


def wine_quality(file: Path) -> dict:
    _, cells = _csv(file, delimiter=";")
    good = cells[:, -1].astype(int) >= 7
    return _data_set(cells[:, :-1], good, (False, True), ("not good", "good"))


def banking77(sentences: Path, vocabulary: Path, network: Path) -> dict:
    """Embed each sentence as the mean of its tokens' vectors."""
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(vocabulary)).compile()
    model = InferenceSession(network)

    def embed(text: str) -> np.ndarray:
        tokens = tokenizer.encode(text, padding=None)
        inputs = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        return model.run(None, inputs)[0][0].mean(axis=0)

    texts, labels = _csv(sentences)[1].T.tolist()
    X = [embed(text) for text in texts]
    return _data_set(X, labels, sorted(set(labels)), dtype="float16")
