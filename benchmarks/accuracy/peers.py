"""The peers, each with its library's defaults on standardised columns."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.svm import SVC

BASELINE = "logistic regression"
N_NEIGHBORS = 10


class Peer:
    """Standardises on all rows; shows `model` the unlabelled ones if `semi`."""

    def __init__(self, model, *, semi: bool = False):
        self.model, self.semi = model, semi

    def fit(self, X, y):
        self.scaler_ = StandardScaler().fit(X)
        rows = slice(None) if self.semi else y >= 0
        with warnings.catch_warnings(action="ignore"):
            self.model.fit(self.scaler_.transform(X[rows]), y[rows])
        # Self-training's transduction_ leaves doubtful rows unlabelled.
        complete = isinstance(self.model, LabelSpreading | Poisson)
        self.transduction_ = self.model.transduction_ if complete else self.predict(X)
        return self

    def predict(self, X):
        with warnings.catch_warnings(action="ignore"):
            return self.model.predict(self.scaler_.transform(X))


class ShrinkageLDA(BaseEstimator):
    """Ledoit-Wolf LDA, in the span of the labelled rows if they have 1,000 columns.

    With one label a class it has no covariance, and is the nearest labelled row.
    """

    def fit(self, X, y):
        wide = X.shape[1] > max(1000, len(X))
        self.axes_ = np.linalg.svd(X, full_matrices=False)[2] if wide else None
        self.model_ = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        if len(y) == len(set(y)):
            self.model_ = KNeighborsClassifier(1)
        self.model_.fit(self._reduced(X), y)
        return self

    def _reduced(self, X):
        return X if self.axes_ is None else X @ self.axes_.T

    def predict(self, X):
        return self.model_.predict(self._reduced(X))


class Boosting(BaseEstimator):
    """Gradient boosting, by histograms from 300 labels on.

    That version is far quicker, but keeps 20 rows in a leaf, which is too many for few
    labels. Past 100 columns the other tries their square root at a split, for time.
    """

    def fit(self, X, y):
        tried = "sqrt" if X.shape[1] > 100 else None
        model = GradientBoostingClassifier(max_features=tried, random_state=0)
        if len(y) >= 300:
            model = HistGradientBoostingClassifier(random_state=0)
        self.model_ = model.fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class Poisson(BaseEstimator):
    """graphlearning's Poisson learning; new rows take their neighbours' vote."""

    def fit(self, X, y):
        import graphlearning

        search = NearestNeighbors(n_neighbors=N_NEIGHBORS + 1).fit(X)
        distances, rows = search.kneighbors(X)
        # Its weights divide by the last neighbour's distance, which duplicates make 0.
        W = graphlearning.weightmatrix.knn(
            None, N_NEIGHBORS, knn_data=(rows, distances + 1e-9)
        )
        labeled = np.flatnonzero(y >= 0)
        classes, codes = np.unique(y[labeled], return_inverse=True)
        # The default solver diverges on a graph in several pieces.
        learner = graphlearning.ssl.poisson(W, solver="gradient_descent")
        self.transduction_ = classes[learner.fit_predict(labeled, codes)]
        self.voters_ = KNeighborsClassifier(N_NEIGHBORS).fit(X, self.transduction_)
        return self

    def predict(self, X):
        return self.voters_.predict(X)


def _logistic():
    return LogisticRegression(max_iter=1000)


PEERS = {
    BASELINE: lambda: Peer(_logistic()),
    "SVC": lambda: Peer(SVC()),
    "extra trees": lambda: Peer(ExtraTreesClassifier(random_state=0)),
    "random forest": lambda: Peer(RandomForestClassifier(random_state=0)),
    "gradient boosting": lambda: Peer(Boosting()),
    "shrinkage LDA": lambda: Peer(ShrinkageLDA()),
    # Its default kernel underflows on standardised columns.
    "LabelSpreading": lambda: Peer(
        LabelSpreading("knn", n_neighbors=N_NEIGHBORS, alpha=0.8), semi=True
    ),
    "self-training": lambda: Peer(SelfTrainingClassifier(_logistic()), semi=True),
    "Poisson learning": lambda: Peer(Poisson(), semi=True),
}
