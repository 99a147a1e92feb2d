"""Model files that every later version must still read.

``python -m tests.persistence.fixtures`` writes those that are missing, and records
their checksums. A file that exists is never written again: it stands for the files that
users hold.
"""

import hashlib
import json
from pathlib import Path

import polars as pl
from sklearn.pipeline import make_pipeline

import nearkin
from nearkin._estimators.registry import ESTIMATORS
from nearkin._persistence import save
from nearkin.tables import TableEncoder
from tests.tables.samples import HEADER, birds

FOLDER = Path(__file__).parent / "version-1"
CHECKSUMS = Path(__file__).parent / "checksums.json"
#: Every estimator, and the settings whose fitted state has other classes in it.
MODELS = {name: (name, {}) for name in ESTIMATORS} | {
    "ONJKL-views": (
        "ONJKL",
        {"kernel": ["rbf", "poly"], "views": {"a": slice(2), "b": [2, 3]}},
    ),
}


def table(n_rows, seed):
    """Return columns of every kind, and labels."""
    frame = pl.DataFrame(birds(n_rows, 12, seed), HEADER, orient="row")
    notes = ["long song", "short song", "long call", "no call"]
    frame = frame.with_columns(note=pl.Series(notes * n_rows)[:n_rows])
    return frame.drop("species"), frame["species"].replace("", None)


def fitted(name):
    method, parameters = MODELS[name]
    estimator = getattr(nearkin, method)(**parameters)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return make_pipeline(TableEncoder(text=["note"]), estimator).fit(*table(24, 0))


def results(model, rows):
    frame = pl.DataFrame(rows)
    X = model[0].transform(frame)
    return {
        "predict": model.predict(frame).tolist(),
        "predict_proba": model.predict_proba(frame).tolist(),
        "pairwise": model[-1].metric_.pairwise(X[:2], X[2:]).tolist(),
    }


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def main():
    rows = table(6, 1)[0].to_dict(as_series=False)
    for name in MODELS:
        path = FOLDER / f"{name}.nearkin"
        if not path.exists():
            save(model := fitted(name), path)
            expected = {"rows": rows, **results(model, rows)}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            print(f"{path.name}: {path.stat().st_size:,} bytes")
    recorded = json.loads(CHECKSUMS.read_text())
    found = {path.name: checksum(path) for path in sorted(FOLDER.iterdir())}
    CHECKSUMS.write_text(json.dumps(found | recorded, indent=1) + "\n")


if __name__ == "__main__":
    main()
