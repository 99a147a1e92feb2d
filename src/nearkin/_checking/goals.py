"""What must be true of a table for it to be finished."""

from dataclasses import dataclass
from math import floor

from nearkin._core.errors import InputError
from nearkin._core.validation import check_number

DEFAULT_SHARE = 0.95
#: Added before rounding down, since 2,000 * (1 - 0.9) is just under 200 in floats.
_ROUNDING = 1e-9


def percent(share: float) -> str:
    """Return a share that someone asked for, such as "95%" or "99.5%"."""
    return f"{100 * share:g}%"


@dataclass(frozen=True)
class Goal:
    """At least `share` of all rows are right, or of the class `find` are found."""

    share: float = DEFAULT_SHARE
    find: str | None = None

    def allowed(self, n_rows: int, n_found: float) -> int:
        """Return how many errors may be left, with so many rows of `find` known."""
        whole = n_rows if self.find is None else n_found / self.share
        return floor(whole * (1 - self.share) + _ROUNDING)


def goal_of(accuracy: float | None, find: str | None, recall: float | None) -> Goal:
    """Return the goal that a user's options state."""
    if find is None and recall is not None:
        raise InputError("`recall` needs `find`, the class to search for.")
    if find is not None and accuracy is not None:
        raise InputError("Give either `accuracy`, or `find` with `recall`.")
    name, share = ("accuracy", accuracy) if find is None else ("recall", recall)
    share = DEFAULT_SHARE if share is None else share
    check_number(name, share, 0, 1, strict=True)
    if share == 1:
        raise InputError(f"No sample can rule out every error; set `{name}` below 1.")
    return Goal(float(share), find)
