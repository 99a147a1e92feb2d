"""Learn what near means from a few labels, then label the rest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin._estimators.registry import ESTIMATORS as _ESTIMATORS

if TYPE_CHECKING:
    from nearkin._checking.audit import Audit, audit
    from nearkin._checking.explanation import Explanation, explain
    from nearkin._checking.suspects import suspect_labels
    from nearkin._choosing.informative import suggest
    from nearkin._estimators.kernel import ONJKL, ONKL
    from nearkin._estimators.linear.issml import ISSML
    from nearkin._estimators.linear.lmnn import LMNN
    from nearkin._estimators.linear.nca import NCA
    from nearkin._estimators.local.cmml import CMML
    from nearkin._estimators.local.gnsml import GNSML
    from nearkin._estimators.local.multi_metric_lmnn import MultiMetricLMNN
    from nearkin._estimators.local.plml import PLML
    from nearkin._estimators.local.pullmh import PULLMH
    from nearkin._estimators.local.pullms import PULLMS
    from nearkin._estimators.neighbors import NeighborIndex
    from nearkin._fewlabel.classifier import FewLabelClassifier
    from nearkin._labelling.job import Labelling
    from nearkin._persistence import load, save

__version__ = "0.1.0"
__all__ = [
    "CMML",
    "GNSML",
    "ISSML",
    "LMNN",
    "NCA",
    "ONJKL",
    "ONKL",
    "PLML",
    "PULLMH",
    "PULLMS",
    "Audit",
    "Explanation",
    "FewLabelClassifier",
    "Labelling",
    "MultiMetricLMNN",
    "NeighborIndex",
    "audit",
    "explain",
    "load",
    "save",
    "suggest",
    "suspect_labels",
]

# Names load on first use, which keeps the command line quick to start.
_HOMES = {
    **_ESTIMATORS,
    "Audit": "nearkin._checking.audit",
    "Explanation": "nearkin._checking.explanation",
    "Labelling": "nearkin._labelling.job",
    "NeighborIndex": "nearkin._estimators.neighbors",
    "audit": "nearkin._checking.audit",
    "explain": "nearkin._checking.explanation",
    "load": "nearkin._persistence",
    "save": "nearkin._persistence",
    "suggest": "nearkin._choosing.informative",
    "suspect_labels": "nearkin._checking.suspects",
}
_MODULES = ("kernels", "metric_learn", "model_selection", "parts", "plots", "tables")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in _MODULES:
        return import_module(f"nearkin.{name}")
    raise AttributeError(f"module 'nearkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
