"""What someone would write without nearkin."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.preprocessing import normalize

from benchmarks.media.problems import draw, error
from nearkin._core.tasks import no_progress
from nearkin._embedding.hub import identify
from nearkin._embedding.names import TEXT_MODEL
from nearkin._embedding.vectors import embed_texts
from nearkin._io.cells import tidy


def tfidf(text):
    """Return the weights of words, and of runs of 3 to 5 characters."""
    words = TfidfVectorizer(sublinear_tf=True)
    runs = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(3, 5))
    return normalize(make_union(words, runs).fit_transform(text.to_list()))


def minilm(text):
    """Return the model's own vectors, by way of nearkin's cache."""
    model = identify(TEXT_MODEL, "text_model", no_progress)
    return normalize(embed_texts(tidy(text, ()).fill_null("").to_list(), model))


def logistic_error(X, truth, seeds):
    """Return the mean error of logistic regression on rows of length one."""
    errors = []
    for y in (draw(truth, seed) for seed in seeds):
        known = np.not_equal(y, None)
        model = LogisticRegression(C=30, max_iter=1000).fit(X[known], y[known])
        errors.append(error(model.predict(X), truth, y))
    return np.mean(errors)


def setfit_error(text, truth, seed):
    """Fine-tune the same model for one epoch, on 20 pairs of each kind a label."""
    from tempfile import TemporaryDirectory

    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    y, (classes, codes) = draw(truth, seed), np.unique(truth, return_inverse=True)
    known = np.flatnonzero(np.not_equal(y, None))
    rows = Dataset.from_dict({"text": text[known].to_list(), "label": codes[known]})
    model = SetFitModel.from_pretrained(TEXT_MODEL)
    with TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, num_iterations=20, seed=seed, save_strategy="no", report_to="none"
        )
        Trainer(model, settings, rows).train()
    return error(classes[np.asarray(model.predict(text.to_list()))], truth, y)
