"""Rank all rows by how likely they are to be of one rare class."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.svm import LinearSVC

from nearkin._core.types import Array, Mask

#: So many unread rows are taken to be of other classes, as nearly all of them are.
_PRESUMED_OTHERS = 100
#: The share of a row's place that its words decide, beside the model.
_WORD_SHARE = 0.7
#: With so few examples of the class, a strong penalty ranks better than the usual 1.
_INVERSE_PENALTY = 0.1


def word_weights(texts: Sequence[str]) -> sparse.csr_array:
    """Return the TF-IDF of each word that two texts share, however rare it is."""
    counts = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32)
    found = counts.transform(texts)
    found = found[:, np.flatnonzero(np.bincount(found.indices) > 1)]
    if found.shape[1]:
        found = TfidfTransformer(sublinear_tf=True).fit_transform(found)
    return sparse.csr_array(found)


def likeliness(
    chances: Array, words: sparse.csr_array | None, is_known: Mask, is_found: Mask
) -> Array:
    """Return a score for each row, highest where the class is likeliest.

    `chances` are the model's probabilities of the class. With `words`, a linear SVM on
    those has a say too.
    """
    if words is None or not words.shape[1] or is_found.sum() in (0, len(is_found)):
        return chances
    rng = np.random.default_rng(is_known.sum())
    unread = rng.permutation(np.flatnonzero(~is_known))[:_PRESUMED_OTHERS]
    rows = np.append(np.flatnonzero(is_known), unread)
    model = LinearSVC(C=_INVERSE_PENALTY, class_weight="balanced", random_state=0)
    by_words = model.fit(words[rows], is_found[rows]).decision_function(words)
    return _WORD_SHARE * rankdata(by_words) + (1 - _WORD_SHARE) * rankdata(chances)
