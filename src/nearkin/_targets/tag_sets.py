"""A set of tags as one text, which is how a ledger and its files hold it.

The tags are sorted and joined, as in ``delivery; price``, and the empty set is
``none``. A tag that the row may or may not have is written ``refund (?)``.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

NO_TAG = "none"
UNKNOWN_MARK = " (?)"
JOINER = "; "
#: A tag with a separator in it, or one that starts as a list does.
_AMBIGUOUS = re.compile(r"[;,|]|^[\[{(]")


class TagSet(NamedTuple):
    """The tags that a row has, and those of which that is not known."""

    present: frozenset[str] = frozenset()
    unknown: frozenset[str] = frozenset()

    @classmethod
    def of(cls, items: Iterable[str]) -> "TagSet":
        """Return the set of some tags, each perhaps with the mark of an unknown one."""
        given = {item for item in items if item.lower() != NO_TAG}
        present = {item for item in given if not item.endswith(UNKNOWN_MARK)}
        unknown = {item.removesuffix(UNKNOWN_MARK) for item in given - present}
        return cls(frozenset(present), frozenset(unknown - present))

    @property
    def items(self) -> list[str]:
        """The tags in order, and then the unknown ones with their marks."""
        return [
            *sorted(self.present),
            *(n + UNKNOWN_MARK for n in sorted(self.unknown)),
        ]

    @property
    def text(self) -> str:
        """The label. It is a JSON list where the joined tags would be ambiguous."""
        items = self.items
        if any(map(_AMBIGUOUS.search, items)):
            return json.dumps(items, ensure_ascii=False)
        return JOINER.join(items) or NO_TAG

    def with_tag(self, name: str, *, is_present: bool) -> "TagSet":
        """Return the set once it is known whether the row has one tag."""
        present = self.present | {name} if is_present else self.present - {name}
        return TagSet(present, self.unknown - {name})


@lru_cache(maxsize=2**16)
def tag_set(label: str) -> TagSet:
    """Return the set that has this `TagSet.text`."""
    return TagSet.of(json.loads(label) if label[0] == "[" else label.split(JOINER))
