"""What the methods with a glued metric share: settings that are given or chosen."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from nearkin._core.types import Array, Index
from nearkin._core.validation import check_choice
from nearkin._estimators.base import MetricClassifier
from nearkin._estimators.parameters import CHECKS
from nearkin._geometry.space import Space, fit_space
from nearkin._learning.choosing import choose_settings
from nearkin._learning.settings import GluedSettings

#: The parameters that may be "auto", in the order in which `settings_` lists them.
CHOOSABLE = (
    *("regions", "bandwidth", "pooling", "shrinkage", "strength", "overshoot"),
    *("max_rank", "graph_weight", "n_graph_neighbors", "n_targets"),
)
#: At ``max_rank="auto"``, the principal axes that are kept before any choice.
_FIXED_RANK = 100


def _is_auto(name: str, value: Any) -> bool:
    return name in CHOOSABLE and isinstance(value, str) and value == "auto"


class GluedClassifier(MetricClassifier):
    """A `MetricClassifier` that fills in the "auto" settings of a glued metric.

    A subclass implements `_given_settings`, and its `_learn` gets the completed
    `GluedSettings` from `_settings`. The parameters `settings` and `max_rank`, and the
    attribute `settings_`, are as in :class:`~nearkin.PULLMS`.
    """

    settings: str = "chosen"
    solver: str = "anchored"
    max_rank: Any = "auto"
    #: Whether to save time by trying fewer settings on wide rows.
    _quick_choice = False

    @abstractmethod
    def _given_settings(self) -> dict[str, Any]:
        """Return fields of `GluedSettings`; those missing or "auto" are chosen."""

    def _min_rank(self) -> int:
        """Return the fewest principal axes that a choice may keep."""
        return 2

    def _explicit_settings(self) -> dict[str, Any]:
        given = self._given_settings().items()
        return {name: value for name, value in given if not _is_auto(name, value)}

    def _settings(self) -> GluedSettings:
        chosen = {k: v for k, v in self.settings_.items() if k != "max_rank"}
        return GluedSettings(**chosen | self._explicit_settings())

    def _check_rank(self) -> None:
        if not _is_auto("max_rank", self.max_rank):
            super()._check_rank()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("settings", self.settings, ("chosen", "fixed"))
        for name, value in self._explicit_settings().items():
            CHECKS[name](name, value)

    def _unlabeled_limit(self) -> int | None:
        supervised = self._explicit_settings().get("graph_weight") == 0
        return 0 if supervised else self.max_unlabeled

    def _fit_space(self, X: Array, y: Index, last: Space | None) -> Space:
        """Also set `settings_`, since the choice of a rank decides the space."""
        if last is None:
            space, settings, rank = self._choose(X, y)
        else:
            space, settings, rank = last, self._settings(), self.settings_["max_rank"]
        values = vars(settings) | {"max_rank": rank}
        # What the method itself fixes, such as ISSML's one region, is left out.
        fixed = self._explicit_settings().keys() - self.get_params(deep=False).keys()
        self.settings_: dict[str, Any] = {
            name: values[name] for name in CHOOSABLE if name not in fixed
        }
        return space

    def _choose(self, X: Array, y: Index) -> tuple[Space, GluedSettings, int | None]:
        free_rank = _is_auto("max_rank", self.max_rank)
        rank = max(_FIXED_RANK, self._min_rank()) if free_rank else self.max_rank
        space = fit_space(X, standardize=self.standardize, max_rank=rank)
        given = self._explicit_settings()
        # The trials use the anchored closed form, which says little about the others.
        if self.settings == "fixed" or self.solver != "anchored":
            return space, GluedSettings(**given), rank
        min_rank = self._min_rank() if free_rank else None
        settings, fewer = choose_settings(
            space.transform(X), y, given, min_rank, quick=self._quick_choice
        )
        if fewer is None:
            return space, settings, rank
        if space.basis is None:
            space = fit_space(X, standardize=self.standardize, max_rank=fewer)
        else:
            # The coordinates are principal axes already, and those of wide rows cost.
            space = replace(space, basis=space.basis[:, :fewer].copy())
        return space, settings, fewer
