"""Where each estimator is defined, so that it is imported only when used."""

from typing import Literal, NamedTuple

#: A classifier is fitted on partly labelled rows and predicts classes. A learner
#: only has to give a metric, so the command line and Dask cannot use it.
Kind = Literal["classifier", "learner"]


class Entry(NamedTuple):
    """The module that defines an estimator, and what the estimator does."""

    module: str
    kind: Kind


REGISTRY = {
    "FewLabelClassifier": Entry("nearkin._fewlabel.classifier", "classifier"),
    "PULLMS": Entry("nearkin._estimators.local.pullms", "classifier"),
    "PULLMH": Entry("nearkin._estimators.local.pullmh", "classifier"),
    "LMNN": Entry("nearkin._estimators.linear.lmnn", "classifier"),
    "NCA": Entry("nearkin._estimators.linear.nca", "classifier"),
    "ISSML": Entry("nearkin._estimators.linear.issml", "classifier"),
    "MultiMetricLMNN": Entry(
        "nearkin._estimators.local.multi_metric_lmnn", "classifier"
    ),
    "GNSML": Entry("nearkin._estimators.local.gnsml", "classifier"),
    "PLML": Entry("nearkin._estimators.local.plml", "classifier"),
    "CMML": Entry("nearkin._estimators.local.cmml", "classifier"),
    "ONKL": Entry("nearkin._estimators.kernel", "classifier"),
    "ONJKL": Entry("nearkin._estimators.kernel", "classifier"),
}

#: The module of each classifier.
ESTIMATORS = {
    name: entry.module for name, entry in REGISTRY.items() if entry.kind == "classifier"
}
