"""How a learner's input reaches `MetricLearner`: as rows, as classes or as tuples."""

import copy
import warnings
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin import parts
from nearkin._core.errors import InputError
from nearkin._core.labels import encode_labels
from nearkin._core.threads import thread_pool
from nearkin._core.types import Array, Data, Index
from nearkin._core.validation import validate_rows
from nearkin._estimators.parameters import CHECKS
from nearkin._geometry.space import fit_space
from nearkin.metric_learn._inputs import (
    check_preprocessor,
    distinct_rows,
    formed_rows,
    known_labels,
    read_similar,
    read_targets,
    read_tuples,
)
from nearkin.metric_learn._thresholds import Calibration
from nearkin.metric_learn.base_metric import MahalanobisMixin, _PairsClassifierMixin
from nearkin.metric_learn.constraints import Constraints

#: With more columns than this, and than rows, a learner works in the span of the rows.
WIDE = 1000
#: A learner that must keep the columns refuses more than this (200 MB a matrix).
MAX_SQUARE = 5000
#: A threshold is set on held-out pairs only with more columns than this, and with at
#: least so many pairs of each kind.
_FEW_COLUMNS, _FEWEST_PAIRS = 10, 10
_N_FOLDS = 5
#: Pairs that share a row with a held-out one go too, if this share of all is left.
_FEWEST_LEFT = 0.5
#: Within both sizes, BLAS gets one thread. More would save microseconds a call, and
#: lose milliseconds whenever one of them has to wait for a core.
_SERIAL_COLUMNS, _SERIAL_CELLS = 128, 2**16


class Recipe(MahalanobisMixin, parts.MetricLearner):
    """A `MetricLearner` that centres the columns but keeps their units."""

    n_components: int | None
    random_state: Any
    #: Whether the objective is about single columns, so that no other axes will do.
    _keeps_columns = False

    def _check_parameters(self) -> None:
        check_preprocessor(self.preprocessor)
        for name in ("n_components", "random_state", "max_iter"):
            if hasattr(self, name):
                CHECKS[name](name, getattr(self, name))

    def _fit_space(self, X: Array, y: Any, last: parts.Space | None) -> parts.Space:
        n, d = X.shape
        if (getattr(self, "n_components", None) or 0) > d:
            raise InputError(
                f"n_components is {self.n_components}, but X has only n_features = {d} "
                "columns."
            )
        if self._keeps_columns and d > MAX_SQUARE:
            raise InputError(
                f"{type(self).__name__} needs a matrix of {d:,} by {d:,} columns, and "
                f"the limit is {MAX_SQUARE:,}. Select or reduce the columns first."
            )
        wide = d > max(n, WIDE) and not self._keeps_columns
        # A constant column's mean may be off by rounding, which would look like data.
        center = np.where(np.ptp(X, axis=0) > 0, X.mean(axis=0), X[0])
        basis = fit_space(X, standardize=False).basis if wide else None
        return parts.Space(center, np.ones(d), basis)

    def _fit(self, X: Array, y: Any) -> Self:
        """Run the recipe. `fit` calls this directly, so warnings point at the user."""
        is_small = X.shape[1] <= _SERIAL_COLUMNS and X.size <= _SERIAL_CELLS
        with np.errstate(under="ignore"), thread_pool() if is_small else nullcontext():
            result = self._fit_metric(X, y)
        self._warn_at_limit(result)
        return self

    def _read_tuples(self, tuples: Data, size: int) -> tuple[Array, Index]:
        """Check the parameters, and return the distinct rows and the tuples of them."""
        self._check_parameters()
        rows, places = read_tuples(tuples, size, self.preprocessor)
        return distinct_rows(validate_rows(self, rows, reset=True), places)


class PairsRecipe(_PairsClassifierMixin, Recipe):
    """A learner that is fitted on marked pairs, and then calibrated on them."""

    def fit(  # type: ignore[override]
        self, pairs: Data, y: Data, calibration_params: dict[str, Any] | None = None
    ) -> Self:
        """Learn from marked pairs, and calibrate `threshold_` on them.

        In a wide table with few pairs, the threshold is set on held-out pairs, which
        takes five more fits.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2, n_features) or (n_pairs, 2)
            Pairs of rows, or of indices for the `preprocessor`.
        y : array-like of shape (n_pairs,)
            1 for a pair that is alike, and -1 for one that is not.
        calibration_params : dict, default=None
            Arguments for `calibrate_threshold`.
        """
        X, told, calibration = self._read_pairs(pairs, y, calibration_params)
        self._fit(X, told)
        return self._calibrate(X, told, calibration)

    def _read_pairs(
        self, pairs: Data, y: Data, calibration_params: dict[str, Any] | None
    ) -> tuple[Array, parts.Constraints, Calibration]:
        calibration = Calibration(**calibration_params or {})
        X, places = self._read_tuples(pairs, 2)
        told = parts.Constraints.from_pairs(places, read_similar(y, len(places)))
        return X, told, calibration

    def _calibrate(
        self, X: Array, told: parts.Constraints, calibration: Calibration
    ) -> Self:
        distances, width = self._lengths(X, told.pairs), X.shape[1]
        n_rarer = min(told.similar.sum(), (~told.similar).sum())
        # With more free numbers than pairs, a fit can put its own pairs anywhere.
        is_overfitted = width > _FEW_COLUMNS and width * (width + 1) / 2 > len(
            distances
        )
        if is_overfitted and n_rarer >= _FEWEST_PAIRS:
            distances = self._held_out_lengths(X, told)
        self.threshold_ = calibration.threshold(distances, told.similar)
        return self

    def _held_out_lengths(self, X: Array, told: parts.Constraints) -> Array:
        """Return each pair's distance under a fit that did not see it."""
        lengths = np.empty(len(told.pairs))
        # Pairs with the same first row, such as an anchor's, are held out together.
        folds = (
            np.random.default_rng(0).permutation(len(X))[told.pairs[:, 0]] % _N_FOLDS
        )
        for fold in np.unique(folds):
            test = folds == fold
            # A fit learns its own rows' noise, so it should not see these rows at all.
            train = ~np.isin(told.pairs, told.pairs[test]).any(axis=1)
            train = train if train.mean() > _FEWEST_LEFT else ~test
            if len(np.unique(told.similar[train])) < 2:
                return self._lengths(X, told.pairs)
            kept = parts.Constraints.from_pairs(told.pairs[train], told.similar[train])
            with warnings.catch_warnings(action="ignore"):  # The main fit has warned.
                other = copy.copy(self)._fit(X, kept)  # noqa: SLF001
            # Fits differ in scale. This much shows in how they stretch unseen noise.
            own, theirs = (
                np.linalg.norm(m.components_ * X.std(axis=0)) for m in (self, other)
            )
            steps = steps_of(X, told)[test] @ other.components_.T
            lengths[test] = np.linalg.norm(steps, axis=1) * own / (theirs or 1)
        return lengths


class RowsRecipe(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Recipe):
    """A learner that is fitted on rows, and so is a scikit-learn transformer."""

    def _read_rows(self, X: Data) -> Array:
        """Check the parameters, and return the rows."""
        self._check_parameters()
        rows = validate_rows(self, formed_rows(X, self.preprocessor), reset=True)
        if len(rows) == 1:
            raise InputError("A metric needs at least two rows, but X has 1 sample.")
        return rows

    def _read_classes(
        self, X: Data, y: Data, *, negative_is_unknown: bool, one_class: bool = False
    ) -> tuple[Array, Index]:
        """Return the labelled rows and their codes; `one_class` allows just one."""
        rows = self._read_rows(X)
        labels = read_targets(y, len(rows))
        known = known_labels(labels, negative_is_unknown=negative_is_unknown)
        if not known.any():
            raise InputError("y has no labels. Label rows of at least two classes.")
        if one_class and known.sum() > 1 and (labels[known] == labels[known][0]).all():
            return rows[known], np.zeros(known.sum(), np.intp)
        return rows[known], encode_labels(labels[known], None)[1]

    # scikit-learn's set_output wraps only a method that the transformer itself defines.
    def transform(self, X: Data) -> Array:
        """Return ``X @ components_.T``, for rows or for the preprocessor's indices."""
        return super().transform(X)

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self)
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class DrawsPairs(RowsRecipe):
    """The supervised twin of a learner from pairs or quadruplets."""

    n_constraints: int | None

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn from rows and their classes. A negative class marks a row with none."""
        return self._fit(*self._draw(X, y))

    def _draw(
        self, X: Data, y: Data, *, quadruplets: bool = False
    ) -> tuple[Array, parts.Constraints]:
        """Return distinct rows, and random pairs of them within and across classes."""
        rows, codes = self._read_classes(X, y, negative_is_unknown=True)
        count = self.n_constraints
        a, b, c, d = Constraints(codes).positive_negative_pairs(
            20 * (codes.max() + 1) ** 2 if count is None else count,
            same_length=quadruplets,
            random_state=self.random_state,
        )
        if not len(a):
            raise InputError("No pair was drawn within a class. Label more classmates.")
        if quadruplets:
            rows, tuples = distinct_rows(rows, np.column_stack([a, b, c, d]))
            return rows, parts.Constraints.from_quadruplets(tuples)
        rows, tuples = distinct_rows(rows, np.hstack([[a, b], [c, d]]).T)
        return rows, parts.Constraints.from_pairs(
            tuples, np.arange(len(tuples)) < len(a)
        )


def steps_of(X: Array, told: parts.Constraints) -> Array:
    """Return the difference of each pair's two rows."""
    return X[told.pairs[:, 0]] - X[told.pairs[:, 1]]
