"""Measure what docs/text-and-pictures.md reports. Errors are in percent."""

import argparse
import os
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.media import peers
from benchmarks.media.codebooks import CODEBOOKS
from benchmarks.media.problems import (
    PICTURES,
    TEXTS,
    TUNING,
    nearkin_error,
    picture_folder,
    texts,
)
from nearkin import Labelling
from nearkin.tables import TableEncoder

#: The candidates for the default. The first was the default of version 0.1.
MODELS = {
    "MiniLM": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "paraphr.": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "granite": "ibm-granite/granite-embedding-107m-multilingual",
}
#: SetFit is compared on so many rows, since it needs minutes for each thousand.
_SETFIT_ROWS = 300


def _line(name, *figures):
    print(f"{name:15}", *(f"{figure:9.2f}" for figure in figures), flush=True)


def _against(features, names, seeds, **options):
    print(f"{'':15}   nearkin  logistic     ratio")
    results = {}
    for name in (name for name in TEXTS if name in names):
        text, truth = texts(name)
        ours = nearkin_error(text.to_frame(), truth, seeds, **options)
        theirs = peers.logistic_error(features(text), truth, seeds)
        results.setdefault("tuning" if name in TUNING else "others", []).append(
            (ours, theirs)
        )
        _line(name, ours, theirs, ours / theirs)
    for group, errors in results.items():
        ours, theirs = np.mean(errors, axis=0)
        _line(f"mean of {group}", ours, theirs, ours / theirs)


def words(names, seeds):
    """Text with no model, against TF-IDF and logistic regression."""
    _against(peers.tfidf, names, seeds)


def embed(names, seeds):
    """Text with --embed, against logistic regression on the same model's vectors."""
    _against(peers.own_vectors, names, seeds, embed=True)


def earlier(names, seeds):
    """The default against all-MiniLM-L6-v2, with 5 and with 10 labels a class."""
    print(f"{'':15}   default    MiniLM     ratio   default    MiniLM     ratio")
    for name in (name for name in TEXTS if name in names):
        (text, truth), figures = texts(name), []
        for size in (5, 10):
            measure = partial(nearkin_error, text.to_frame(), truth, seeds, size)
            ours, theirs = measure(embed=True), measure(text_model=MODELS["MiniLM"])
            figures += [ours, theirs, ours / theirs]
        _line(name, *figures)


def models(names, seeds):
    """The candidates for the default model, on the sets that it was chosen on."""
    print(f"{'':15}", *(f"{name:>9}" for name in MODELS))
    for name in (name for name in TUNING if name in names):
        text, truth = texts(name)
        measure = partial(nearkin_error, text.to_frame(), truth, seeds)
        _line(name, *(measure(text_model=model) for model in MODELS.values()))


def beside(names, seeds):
    """Words beside a random category and number, and beside a useful number."""
    print(f"{'':15}      text  + random    useful      both")
    for name in (name for name in TEXTS if name in names):
        (text, truth), rng = texts(name), np.random.default_rng(0)
        codes = np.unique(truth, return_inverse=True)[1]
        useless = {
            "branch": rng.choice(list("abcde"), len(text)),
            "minutes": rng.normal(9, 2, len(text)),
        }
        # It tells the odd classes from the even ones in five rows of six.
        useful = {"amount": 2 * (codes % 2) + rng.normal(size=len(text))}
        alone = {"text": text}
        tables = alone, alone | useless, useful, alone | useful
        _line(name, *(nearkin_error(pl.DataFrame(t), truth, seeds) for t in tables))


def classes(names, seeds):
    """No labels, by words and with --embed; the last one's accuracy and confidence."""
    print(f"{'':15}     names  codebook     names  codebook  accuracy confidence")
    for name in (name for name in CODEBOOKS if name in names):
        (text, truth), errors = texts(name), []
        for encoder in (TableEncoder(), TableEncoder(embed=True)):
            for given in (sorted(CODEBOOKS[name]), CODEBOOKS[name]):
                job = Labelling(text.to_frame(), classes=given, encoder=encoder)
                errors.append(100 * (job.predictions().labels != truth).mean())
        _line(
            name, *errors, 100 - errors[-1], 100 * job.predictions().confidence.mean()
        )


def _folder_error(name, seed, model):
    with TemporaryDirectory() as folder:
        truth = picture_folder(name, Path(folder), seed)
        job = Labelling(folder, encoder=TableEncoder(image_model=model))
        result = job.predictions()
    wrong = result.labels != [truth[path.name] for path in job.pictures()]
    return 100 * wrong[~result.given].mean()


def pictures(names, seeds):
    """A folder of pictures, with the default model and with --image-model pixels."""
    print(f"{'':15}   default    pixels")
    for name in (name for name in PICTURES if name in names):
        errors = [[_folder_error(name, s, m) for m in (None, "pixels")] for s in seeds]
        _line(name, *np.mean(errors, axis=0))


def _timed(measure, *arguments, **options):
    """Return a result and its seconds of CPU time, with nothing in nearkin's cache."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, NEARKIN_CACHE=folder):
        start = time.process_time()
        return measure(*arguments, **options), time.process_time() - start


def setfit(names, seeds):
    """--embed against SetFit: errors, and seconds of CPU time to fit and predict."""
    print(f"{'':15}   nearkin   seconds    SetFit   seconds     ratio")
    for name in (name for name in ("sms", "subj", "reviews") if name in names):
        text, truth = (part[:_SETFIT_ROWS] for part in texts(name))
        ours = partial(nearkin_error, text.to_frame(), truth, embed=True)
        ours(seeds[:1])  # Neither side's imports are timed.
        import_module("setfit")
        runs = [
            (*_timed(ours, [seed]), *_timed(peers.setfit_error, text, truth, seed))
            for seed in seeds
        ]
        means = np.mean(runs, axis=0)
        _line(name, *means, means[1] / means[3])


def speed(names, seeds):
    """Texts a second of CPU time, and the time against Sentence Transformers' own."""
    print(f"{'':15}   nearkin   library     ratio")
    for name in (name for name in ("clinc", "reviews", "xsid_de") if name in names):
        cells = texts(name)[0].to_list()
        ours, theirs = (_timed(run)[1] for run in peers.embedders(cells))
        _line(name, len(cells) / ours, len(cells) / theirs, ours / theirs)


PARTS = (words, embed, earlier, beside, classes, speed, pictures)
#: These take long, and run only when they are named.
SLOW_PARTS = (models, setfit)


def main():
    parts = {part.__name__: part for part in (*PARTS, *SLOW_PARTS)}
    names = [*TEXTS, *PICTURES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}")
    parser.add_argument("--data", nargs="+", choices=names, default=names)
    parser.add_argument("--draws", type=int, default=3, help="draws of the labels")
    args = parser.parse_args()
    if unknown := set(args.parts) - parts.keys():
        parser.error(f"there is no part called {min(unknown)}")
    for name in args.parts or [part.__name__ for part in PARTS]:
        print(f"\n{parts[name].__doc__}\n")
        parts[name](args.data, range(args.draws))


if __name__ == "__main__":
    main()
