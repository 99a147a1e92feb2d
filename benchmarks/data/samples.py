"""Turn published texts into CSV files of ``text`` and ``class``, and zip pictures."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

_NEWS = {"1": "World", "2": "Sports", "3": "Business", "4": "Sci/Tech"}
_QUESTIONS = {
    **{"ABBR": "abbreviation", "DESC": "description", "ENTY": "entity"},
    **{"HUM": "person", "LOC": "location", "NUM": "number"},
}


def _sample(rows: list[tuple[str, str]], size: int) -> bytes:
    chosen = np.random.RandomState(0).permutation(len(rows))[:size]
    csv.writer(text := io.StringIO()).writerows(
        [("text", "class"), *(rows[i] for i in chosen)]
    )
    return text.getvalue().encode()


def _lines(file: Path, encoding: str = "utf-8") -> list[str]:
    return file.read_text(encoding).rstrip("\n").split("\n")


def ag_news(file: Path) -> bytes:
    rows = csv.reader(_lines(file))
    return _sample([(f"{title}. {text}", _NEWS[k]) for k, title, text in rows], 1200)


def sms(file: Path) -> bytes:
    rows = (line.split("\t", 1) for line in _lines(file))
    return _sample([(text, label) for label, text in rows], 1500)


def trec(file: Path) -> bytes:
    rows = (line.split(" ", 1) for line in _lines(file, "latin-1"))
    return _sample([(text, _QUESTIONS[k.split(":")[0]]) for k, text in rows], 1500)


def clinc(file: Path) -> bytes:
    """Keep every fifth of the 150 intents."""
    rows = json.loads(file.read_text("utf-8"))["test"]
    intents = sorted({intent for _, intent in rows})[::5]
    return _sample([(text, intent) for text, intent in rows if intent in intents], 900)


def xsid(file: Path) -> bytes:
    """Keep the intents that have at least ten requests."""
    rows = re.findall(r"^# text = (.*)\n# intent = (.*)", file.read_text("utf-8"), re.M)
    sizes = Counter(intent for _, intent in rows)
    return _sample([row for row in rows if sizes[row[1]] >= 10], 500)


def by_suffix(names: dict[str, str], *files: Path) -> bytes:
    """Read files of a text a line; `names` has the class for each file's suffix."""
    rows = [(t, names[f.suffix]) for f in files for t in _lines(f, "latin-1") if t]
    return _sample(rows, 800)


def pictures(*files: Path) -> bytes:
    """Zip pictures as ``class_number.jpg``; a bare number takes its folder's name."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for file in files:
            prefix = f"{file.parent.name}_" if file.stem.isdigit() else ""
            archive.writestr(prefix + file.name, file.read_bytes())
    return content.getvalue()
