"""The classifier for several tags a row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from nearkin._core.errors import InputError
from nearkin._core.floats import allow_underflow
from nearkin._core.labels import tag_cells
from nearkin._core.linalg import row_blocks
from nearkin._core.record import blank_rows, weighting_of
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data, Index, LabelArray, Mask
from nearkin._core.validation import check_rows
from nearkin._fewlabel.groundwork import Groundwork, groundwork_for
from nearkin._fewlabel.members import Member
from nearkin._fewlabel.new_tags import doubted, with_presumed
from nearkin._fewlabel.rows import Table, as_table, draw_sample, validate_table
from nearkin._fewlabel.sparse_views import SparseViews
from nearkin._fewlabel.tag_rule import best_threshold, evidence, fit_rule
from nearkin._fewlabel.tag_scores import (
    Smoother,
    fit_smoother,
    fit_tag_cues,
    fit_tag_forest,
    fit_tag_plane,
    fit_tag_ridge,
    frequencies,
)
from nearkin._fewlabel.views import Views
from nearkin._fewlabel.whitening import TINY, separating, whitening
from nearkin._geometry.metric import named_as
from nearkin._geometry.quadratic import LinearMetric

_MAX_RANK, _MAX_UNLABELED = 100, 5000
#: A table with values in under this share of its cells holds words or the like. To
#: standardise it would let the rarest columns decide every distance.
_FILLED_SHARE = 0.1
#: If so many rows all have a tag, every row is taken to have one.
_ROWS_FOR_NEVER = 10
#: The scorers, in the order of the coordinates that `TagViews` gives them.
_SCORERS: tuple[Callable[[Array, Index], tuple[Member, Array]], ...] = (
    fit_tag_ridge,
    fit_tag_ridge,
    fit_tag_ridge,
    fit_tag_cues,
    fit_tag_forest,
    fit_tag_plane,
)


@dataclass(frozen=True, eq=False)
class TagViews:
    """Gives rows in the coordinates of each scorer; none depends on the labels."""

    views: Views | SparseViews
    plain_factor: Array
    ranked_factor: Array
    smoother: Smoother

    def transform(self, X: Table) -> tuple[Array, ...]:
        """Return the rows whitened, smoothed, thrice as columns, and only scaled."""
        plain, ranked, columns = self.views.transform(X)
        smoothed = self.smoother.transform(plain @ self.plain_factor.T)
        whitened = ranked @ self.ranked_factor.T
        return whitened, smoothed, columns, columns, columns, plain


def _tag_views(ground: Groundwork) -> TagViews:
    W = ground.graph(ground.points[:0]).affinities()
    smoother = fit_smoother(ground.points, W, ground.n_links)
    ranked_factor = whitening(ground.neighbor_scatters[1])
    return TagViews(ground.views, ground.factor, ranked_factor, smoother)


def checked_tags(Y: Data, n_rows: int) -> Index:
    """Return `Y` as 1, 0 and -1."""
    if Y is None:
        raise InputError(
            "FewLabelTagger requires y to be passed, but the target y is None."
        )
    wanted = "Y must hold 1 (has the tag), 0 (lacks it), or -1, None or NaN (unknown)"
    shape = Y.shape if hasattr(Y, "shape") else np.asarray(Y, dtype=object).shape
    is_numeric = (cells := tag_cells(Y, shape[0] if shape else 0)) is not None
    holds_lists = len(shape) == 1 and any(np.ndim(v) or isinstance(v, set) for v in Y)
    if holds_lists or (len(shape) == 2 and shape[1] and not is_numeric):
        raise InputError(
            f"{wanted}. sklearn.preprocessing.MultiLabelBinarizer makes such columns "
            "from lists of tags."
        )
    if cells is None:
        raise InputError(
            f"Y must have a column for each tag, but has the shape {shape}. For one "
            "class a row, use FewLabelClassifier."
        )
    if len(cells) != n_rows:
        raise InputError(
            f"X and Y have inconsistent numbers of samples: {n_rows} and {len(cells)}. "
            "Fill rows without labels with -1 rather than leaving them out."
        )
    if len(bad := np.argwhere(~np.isin(cells, (-1, 0, 1)))):
        row, column = bad[0]
        raise InputError(
            f"{wanted}, but has {cells[row, column]:g} at row {row}, column {column}."
        )
    return cells.astype(np.intp)


def _name_scorer(X: Table, names: Data, n_tags: int) -> tuple[Array, Array] | None:
    """Return the slopes and intercepts of each name's standardised likeness to `X`."""
    if names is None:
        return None
    named = check_rows(names)
    if named.shape != (n_tags, X.shape[1]):
        raise InputError(
            "name_rows must have a row for each tag and the columns of X, so the shape "
            f"{(n_tags, X.shape[1])}, but has {named.shape}."
        )
    products = X @ named.T
    spreads = products.std(axis=0)
    slopes = named.T / np.where(spreads > TINY, spreads, np.inf)
    return slopes, -(X @ slopes).mean(axis=0)


class FewLabelTagger(ClassifierMixin, BaseEstimator):
    """Give each row any number of tags, from a few labelled rows, with no settings.

    Linear and kernel regressions and a forest score all tags at once, in coordinates
    learned from the unlabelled rows too. One logistic rule, fitted to their left-out
    scores and shared by the tags, gives the probabilities, so a rare tag borrows its
    calibration.

    Attributes
    ----------
    classes_ : ndarray of shape (n_tags,)
        The tags: the column names of `Y` if it had them, or else their positions.
    transduction_ : ndarray of shape (n_rows, n_tags)
        1 or 0 for every cell of the fit; known cells are kept.
    label_distributions_ : ndarray of shape (n_rows, n_tags)
        The probability of every cell of the fit; a known cell has 1 or 0.
    threshold_ : float
        The probability above which a tag is given. It maximises the expected micro F1.
    left_out_probabilities_, left_out_tags_ : ndarray of shape (n_labelled, n_tags)
        For labelled rows, the probabilities from scorers that did not see them, and
        their cells. These show how far the probabilities can be trusted.
    metric_ : LinearMetric
        The learned distance, for :class:`~nearkin.NeighborIndex`.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names, if `X` had them.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin import FewLabelTagger
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> truth = (X[:, :3] > 0.3).astype(int)
    >>> Y = np.where(np.arange(300)[:, None] < 60, truth, -1)
    >>> bool((FewLabelTagger().fit(X, Y).transduction_ == truth).mean() > 0.9)
    True
    """

    #: Whatever needs one class a row refuses a model with this mark.
    _gives_tags = True

    @allow_underflow
    def fit(self, X: Data, y: Data, name_rows: Data = None) -> Self:
        """Learn from all rows, and fill in the unknown cells.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Labelled and unlabelled rows.
        y : array-like of shape (n_rows, n_tags)
            1 where a row has a tag, 0 where it lacks it, and -1, None or NaN where that
            is unknown. A row of zeros says that no tag applies.
        name_rows : array-like of shape (n_tags, n_features), default=None
            For text: the tags' names, encoded as the rows of `X` were. The likeness to
            a name counts as far as the labels bear it out. After a
            :class:`~nearkin.tables.TableEncoder`, None takes the column names of `y`.
        """
        blank, weighting = blank_rows(X), weighting_of(X)
        X = as_table(validate_table(self, X, reset=True))
        Y = checked_tags(y, X.shape[0])
        is_labeled = Y.max(axis=1) >= 0
        if is_labeled.sum() < 2 or not (Y == 1).any():
            raise InputError(
                "FewLabelTagger needs two labelled rows, and a tag on one of them; got "
                f"{is_labeled.sum()} sample(s) with labels and {(Y == 1).sum()} tags."
            )
        tags = [*y.columns] if hasattr(y, "columns") else None
        if name_rows is None and tags and weighting is not None:
            name_rows = np.nan_to_num(weighting.rows_named(tags))
        names = _name_scorer(X, name_rows, Y.shape[1])
        codes = np.full(len(Y), -1)
        codes[is_labeled] = np.unique(Y[is_labeled], axis=0, return_inverse=True)[
            1
        ].flat
        filled = X.nnz if isinstance(X, sparse.csr_array) else np.count_nonzero(X)
        standardize = weighting is None and filled >= _FILLED_SHARE * np.prod(X.shape)
        with thread_pool():
            sample = draw_sample(X, codes, _MAX_UNLABELED)
            ground = groundwork_for(
                X[sample.base], 2, standardize=bool(standardize), max_rank=_MAX_RANK
            )
            self._views, self._kept[:] = _tag_views(ground), [ground]
            self._names = names
            taught = with_presumed(Y[sample.rows])
            is_taught = taught.max(axis=1) >= 0
            labeled, taught = sample.rows[is_taught], taught[is_taught]
            left_out = self._learn(X[labeled], taught)
            if (is_doubted := doubted(taught, Y[labeled], left_out)).any():
                taught[is_doubted] = -1
                left_out = self._learn(X[labeled], taught)
            probabilities = self._probabilities(X, blank)
        # A model is too sure of the cells that it learned from.
        probabilities[labeled] = np.where(taught >= 0, left_out, probabilities[labeled])
        # A row of which little is known was picked out for the tag that it has.
        is_typical = 2 * (Y[labeled] >= 0).sum(axis=1) > Y.shape[1]
        self.left_out_probabilities_ = left_out[is_typical]
        self.left_out_tags_ = Y[labeled][is_typical].astype(np.int8)
        is_whole = Y.min(axis=1) >= 0
        self._is_never_empty = bool(
            is_whole.sum() >= _ROWS_FOR_NEVER and Y[is_whole].any(axis=1).all()
        )
        self.threshold_ = best_threshold(probabilities)
        self.label_distributions_ = np.where(Y >= 0, Y, probabilities)
        memberships = self.label_distributions_[sample.base] + TINY
        plain = ground.views.in_plain(X[sample.base])
        factor = separating(ground.factor, plain, memberships)
        self.metric_ = named_as(LinearMetric(factor, ground.views.plain), self)
        self.classes_: LabelArray = (
            np.arange(Y.shape[1]) if tags is None else np.array(tags, dtype=object)
        )
        self.transduction_ = np.where(
            Y >= 0, Y, self.tags_for(self.label_distributions_)
        )
        return self

    def _learn(self, X: Table, Y: Index) -> Array:
        """Fit the scorers and the rule, and return the left-out probabilities."""
        views = self._views.transform(X)
        fits = [fit(Z, Y) for fit, Z in zip(_SCORERS, views, strict=True)]
        self._scorers = tuple(scorer for scorer, _ in fits)
        self._shares = frequencies(Y)
        has, known = Y == 1, Y >= 0
        shares = (has.sum(axis=0) - has + 0.5) / (known.sum(axis=0) - known + 1)
        left_out = evidence([scores for _, scores in fits], shares, self._likeness(X))
        self._rule = fit_rule(left_out, Y, len(fits))
        return expit(left_out @ self._rule)

    def _likeness(self, X: Table) -> Array:
        if self._names is None:
            return np.zeros((X.shape[0], len(self._shares)))
        return np.arcsinh(X @ self._names[0] + self._names[1])

    def _probabilities(self, X: Table, blank: Mask | None) -> Array:
        probabilities = np.empty((X.shape[0], len(self._shares)))
        width = max(X.shape[1], len(self._shares) * len(self._rule), _MAX_UNLABELED)
        for rows in row_blocks(X.shape[0], width):
            pairs = zip(self._scorers, self._views.transform(X[rows]), strict=True)
            scores = [scorer.predict(Z) for scorer, Z in pairs]
            found = evidence(scores, self._shares, self._likeness(X[rows]))
            probabilities[rows] = expit(found @ self._rule)
        if blank is not None:
            probabilities[blank] = self._shares
        return probabilities

    def tags_for(self, probabilities: Array) -> Index:
        """Return the 1 and 0 that `predict` would for these `probabilities`."""
        tags = probabilities > self.threshold_
        if self._is_never_empty:
            tags[np.arange(len(tags)), probabilities.argmax(axis=1)] = True
        return tags.astype(np.intp)

    @cached_property
    def _kept(self) -> list[Groundwork]:
        """The last fit's groundwork, which other fits find as long as it is held."""
        return []

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_kept"}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags

    @allow_underflow
    def predict_proba(self, X: Data) -> Array:
        """Return a calibrated probability for each tag, in the order of `classes_`.

        A row that a :class:`~nearkin.tables.TableEncoder` found blank gets the tags'
        frequencies.
        """
        return self._probabilities(validate_table(self, X), blank_rows(X))

    def predict(self, X: Data) -> Index:
        """Return 1 for each tag whose probability is above `threshold_`, or else 0.

        If ten or more rows are labelled and each has a tag, so has every other row.
        """
        return self.tags_for(self.predict_proba(X))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return the micro F1 on the known cells of `y`; 1 if neither side has tags."""
        predicted = self.predict(X)
        Y = checked_tags(y, len(predicted))
        if Y.shape != predicted.shape:
            raise InputError(
                f"Y has {Y.shape[1]} tags, but the model has {predicted.shape[1]}."
            )
        if not (known := Y >= 0).any():
            raise InputError("Y has no known cell to score.")
        counts = np.array([2 * predicted * Y, predicted + Y]) * known
        hits, total = np.average(counts.sum(axis=2), axis=1, weights=sample_weight)
        return float(hits / total) if total else 1.0
