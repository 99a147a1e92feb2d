"""Measure what docs/text-and-pictures.md reports. Errors are in percent."""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.media import peers
from benchmarks.media.problems import (
    PICTURES,
    TEXTS,
    nearkin_error,
    picture_folder,
    texts,
)
from nearkin import Labelling
from nearkin.tables import TableEncoder


def _line(name, *figures):
    print(f"{name:14}", *(f"{figure:9.2f}" for figure in figures), flush=True)


def _against(features, names, seeds, **options):
    print(f"{'':14}   nearkin  logistic     ratio")
    results = {}
    for name in (name for name in TEXTS if name in names):
        text, truth = texts(name)
        ours = nearkin_error(text.to_frame(), truth, seeds, **options)
        theirs = peers.logistic_error(features(text), truth, seeds)
        results.setdefault(TEXTS[name].partition("/")[0], []).append((ours, theirs))
        _line(name, ours, theirs, ours / theirs)
    for folder, errors in results.items():
        ours, theirs = np.mean(errors, axis=0)
        _line(f"mean of {folder}", ours, theirs, ours / theirs)


def words(names, seeds):
    """Text with no model, against TF-IDF and logistic regression."""
    _against(peers.tfidf, names, seeds)


def embed(names, seeds):
    """Text with --embed, against logistic regression on all-MiniLM-L6-v2."""
    _against(peers.minilm, names, seeds, embed=True)


def beside(names, seeds):
    """Words beside a random category and number, and beside a useful number."""
    print(f"{'':14}      text  + random    useful      both")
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
    """Text with no labels and only the classes' names, by words and with --embed."""
    print(f"{'':14}     words     embed")
    for name in (name for name in TEXTS if name in names):
        text, truth = texts(name)
        start = partial(Labelling, text.to_frame(), classes=sorted(set(truth)))
        jobs = (start(encoder=TableEncoder(embed=flag)) for flag in (False, True))
        _line(name, *(100 * (j.predictions().labels != truth).mean() for j in jobs))


def _folder_error(name, seed, model):
    with TemporaryDirectory() as folder:
        truth = picture_folder(name, Path(folder), seed)
        job = Labelling(folder, encoder=TableEncoder(image_model=model))
        result = job.predictions()
    wrong = result.labels != [truth[path.name] for path in job.pictures()]
    return 100 * wrong[~result.given].mean()


def pictures(names, seeds):
    """A folder of pictures, with the default model and with --image-model pixels."""
    print(f"{'':14}   default    pixels")
    for name in (name for name in PICTURES if name in names):
        errors = [[_folder_error(name, s, m) for m in (None, "pixels")] for s in seeds]
        _line(name, *np.mean(errors, axis=0))


def setfit(names, seeds):
    """SetFit on the first draw: its error and its seconds, with predicting."""
    for name in (name for name in TEXTS if name in names):
        start = time.process_time()
        error = peers.setfit_error(*texts(name), seeds[0])
        _line(name, error, time.process_time() - start)


PARTS = {part.__name__: part for part in (words, embed, beside, classes, pictures)}


def main():
    parts, names = PARTS | {"setfit": setfit}, [*TEXTS, *PICTURES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"some of {', '.join(PARTS)}; or setfit, if installed"
    )
    parser.add_argument("--data", nargs="+", choices=names, default=names)
    parser.add_argument("--draws", type=int, default=3, help="draws of the labels")
    args = parser.parse_args()
    if unknown := set(args.parts) - parts.keys():
        parser.error(f"there is no part called {min(unknown)}")
    for name in args.parts or PARTS:
        print(f"\n{parts[name].__doc__}\n")
        parts[name](args.data, range(args.draws))


if __name__ == "__main__":
    main()
