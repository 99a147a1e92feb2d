"""Leave out of pickles and model files what can be computed again."""

from functools import cached_property
from typing import Any


def uncached(instance: Any) -> dict[str, Any]:
    """Return the attributes of `instance`, without its cached properties."""
    return {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(getattr(type(instance), name, None), cached_property)
    }


class DropsCaches:
    """Pickles and copies of a subclass leave its cached properties behind."""

    def __getstate__(self) -> dict[str, Any]:
        return uncached(self)
