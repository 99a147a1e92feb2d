"""What the methods with a glued metric's settings share."""

from abc import abstractmethod
from typing import Any

from nearkin._estimators.base import MetricClassifier
from nearkin._estimators.parameters import CHECKS
from nearkin._learning.settings import GluedSettings


class GluedClassifier(MetricClassifier):
    """Checks a glued metric's settings, and hands them to the recipe."""

    @abstractmethod
    def _given_settings(self) -> dict[str, Any]:
        """Return the fields of `GluedSettings` that the user or the method sets."""

    def _settings(self) -> GluedSettings:
        return GluedSettings(**self._given_settings())

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name, value in self._given_settings().items():
            CHECKS[name](name, value)

    def _unlabeled_limit(self) -> int | None:
        return self.max_unlabeled if self._given_settings()["graph_weight"] else 0
