"""The data sets, the draws of their labels, and nearkin's error."""

import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import data
from nearkin import FewLabelClassifier
from nearkin.tables import TableEncoder

LABELS_A_CLASS = 5
_MAIN = ("banking77", "ag_news", "sms", "trec")
#: The defaults were chosen on these texts, and not on the others. Among the pictures,
#: ``cifar10`` only spoke against smaller pictures.
TUNING = (*_MAIN, "films", "xsid_it", "xsid_id", "xsid_ja")
REPORTED = ("clinc", "subj", "reviews", "xsid_de", "xsid_tr", "xsid_zh")
TEXTS = {
    name: f"{'text' if name in _MAIN else 'aside'}/{name}.csv"
    for name in (*TUNING, *REPORTED)
}
PICTURES = {"steel_defects": "images/steel_defects.zip", "cifar10": "aside/cifar10.zip"}


@cache
def texts(name):
    """Return a data set's texts and their classes."""
    text, classes = pl.read_csv(data.ensure(TEXTS[name]), infer_schema=False)
    return text.alias("text"), classes.to_numpy()


def draw(truth, seed, size=LABELS_A_CLASS):
    """Return a few labels of each class, and None for the other rows."""
    rng, y = np.random.default_rng(seed), np.full(len(truth), None)
    for label in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == label), size, False)] = label
    return y


def error(predicted, truth, y):
    """Return the percentage of the unlabelled rows that were predicted wrongly."""
    return 100 * (predicted != truth)[np.equal(y, None)].mean()


def nearkin_error(frame, truth, seeds, size=LABELS_A_CLASS, **options):
    """Return the mean error of `TableEncoder` followed by `FewLabelClassifier`."""
    encoder = TableEncoder(**options)
    encoded, errors = encoder.fit_encode(frame), []
    for y in (draw(truth, seed, size) for seed in seeds):
        model = FewLabelClassifier().fit(encoder.reweigh(encoded, y).X, y)
        errors.append(error(model.transduction_, truth, y))
    return np.mean(errors)


def picture_folder(name, folder: Path, seed):
    """Unpack pictures, the labelled ones into subfolders, and return their classes."""
    with zipfile.ZipFile(data.ensure(PICTURES[name])) as archive:
        files = sorted(archive.namelist())
        truth = np.array([file.rpartition("_")[0] for file in files], dtype=object)
        for file, label in zip(files, draw(truth, seed), strict=True):
            archive.extract(file, folder / (label or ""))
    return dict(zip(files, truth, strict=True))
