"""What someone would write without nearkin."""

from functools import partial
from uuid import uuid4

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.preprocessing import normalize

from benchmarks.media.problems import draw, error
from nearkin._core.tasks import no_progress
from nearkin._embedding.hub import identify, locate
from nearkin._embedding.languages import model_for
from nearkin._embedding.vectors import embed_texts
from nearkin._io.cells import tidy

#: The model of SetFit's paper and of its own examples.
SETFIT_MODEL = "sentence-transformers/paraphrase-mpnet-base-v2"


def tfidf(text):
    """Return the weights of words, and of runs of 3 to 5 characters."""
    words = TfidfVectorizer(sublinear_tf=True)
    runs = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(3, 5))
    return normalize(make_union(words, runs).fit_transform(text.to_list()))


def own_vectors(text):
    """Return the centred vectors of the model that nearkin chooses, from its cache."""
    cells = tidy(text, ()).fill_null("").to_list()
    model = identify(model_for(cells)[0], "text_model", no_progress)
    vectors = normalize(embed_texts(cells, model))
    return normalize(vectors - vectors.mean(axis=0))


def embedders(cells):
    """Return two functions that embed texts with a loaded model: ours, and plain."""
    from sentence_transformers import SentenceTransformer

    model = identify(model_for(cells)[0], "text_model", no_progress)
    folder = str(locate(model, "text_model", no_progress))
    plain = SentenceTransformer(folder, model_kwargs={"dtype": "float32"})
    embed_texts([str(uuid4())], model)  # A text that is in no cache loads the model.
    return (
        partial(embed_texts, cells, model),
        partial(plain.encode, cells, prompt=model.prefix),
    )


def logistic_error(X, truth, seeds):
    """Return the mean error of logistic regression on rows of length one."""
    errors = []
    for y in (draw(truth, seed) for seed in seeds):
        known = np.not_equal(y, None)
        model = LogisticRegression(C=30, max_iter=1000).fit(X[known], y[known])
        errors.append(error(model.predict(X), truth, y))
    return np.mean(errors)


def setfit_error(text, truth, seed):
    """Fine-tune with SetFit's default settings, and return the error."""
    from tempfile import TemporaryDirectory

    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    y, (classes, codes) = draw(truth, seed), np.unique(truth, return_inverse=True)
    known = np.flatnonzero(np.not_equal(y, None))
    rows = Dataset.from_dict({"text": text[known].to_list(), "label": codes[known]})
    model = SetFitModel.from_pretrained(SETFIT_MODEL)
    with TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, seed=seed, save_strategy="no", report_to="none"
        )
        Trainer(model, settings, rows).train()
    return error(classes[np.asarray(model.predict(text.to_list()))], truth, y)
